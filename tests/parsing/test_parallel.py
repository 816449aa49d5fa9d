import os
from contextlib import ExitStack
from itertools import count

import psutil
import pytest

from revtide.mail import streams
from revtide.producer.intake import Account, Parsed, parallel, read_path
from revtide.producer.intake.files import split_path
from revtide.support import helper
from revtide.support.helper import Helper
from tests.support.processes import ROOT
from tests.support.traffic import traffic

HAS_ROOM = Helper.has_room


def has_room_once_loaded(process, most):
    """Otherwise so small an input would be over first."""
    process._greeting.result()
    return HAS_ROOM(process, most)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Mboxes, events, rejected input and files that hold no mail, in many small jobs on two cores."""
    monkeypatch.setattr(parallel, "START_BYTES", 1)
    monkeypatch.setattr(parallel, "JOB_BYTES", 10_000)
    monkeypatch.setattr(parallel, "JOBS_AHEAD", 2)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 10_000)
    monkeypatch.setattr(Helper, "has_room", has_room_once_loaded)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _process: {0, 1}, raising=False)
    sample = (ROOT / "sample" / "reviews.mbox").read_bytes()
    other_list = sample.replace(b"List-Id: <", b"List-Id: <other.")
    records = b"".join(one.model_dump_json().encode() + b"\n" for one in traffic(1, 100)) + b"{}\n"
    contents = [sample * 2, b"", b"From: git@apache.org\n\nodd", b"text", other_list + sample, records]
    for number, content in enumerate(contents):
        (tmp_path / str(number)).write_bytes(content)
    return tmp_path


def each_event(items):
    """Each event with its origin, whatever else there was, and the account."""
    found, account = [], Account()
    for item in items:
        for one in item.outcomes() if isinstance(item, parallel.Parsing) else [item]:
            account.add(one)
            found += (
                [(one.sender, one.list_id, event) for event in one.records]
                if isinstance(one, Parsed)
                else [one]
            )
    return found, account.lines()


@pytest.fixture
def in_parallel(folder):
    with ExitStack() as started:
        yield parallel.parse_in_parallel(split_path(folder), started)
    assert helpers() == []


def helpers():
    return [child for child in psutil.Process().children() if parallel.__name__ in _command(child)]


def _command(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def test_helpers_give_the_same_outcomes_in_the_same_order(folder, in_parallel):
    items = list(in_parallel)
    assert any(isinstance(one, parallel.Parsing) and one.answer.result() for one in items)
    assert any(isinstance(one, Parsed) and one.mails > 1 for one in items)
    assert each_event(items) == each_event(read_path(folder))


def test_the_mail_of_a_helper_that_dies_is_not_lost(folder, in_parallel):
    items = []
    while not helpers():
        items.append(next(in_parallel))
    helpers()[0].kill()
    assert each_event([*items, *in_parallel]) == each_event(read_path(folder))


def test_a_job_that_cannot_be_sent_is_not_lost(folder, in_parallel, monkeypatch):
    sent, send = count(), helper._send

    def fails_once(pipe, job):
        if next(sent) == 1:
            raise MemoryError
        send(pipe, job)

    monkeypatch.setattr(helper, "_send", fails_once)
    assert each_event(in_parallel) == each_event(read_path(folder))
