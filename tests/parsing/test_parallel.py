import os
from itertools import count

import psutil
import pytest

from revtide.mail import streams
from revtide.model.events import pack
from revtide.producer.intake import Account, Parsed, parallel, read_path
from revtide.producer.intake.files import split_path
from revtide.producer.intake.records import Records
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


def packed(outcomes):
    """Each event with its origin, whatever else there was, and the account."""
    found, account = [], Account()
    for one in outcomes:
        account.add(one)
        if isinstance(one, Parsed):
            found += [(one.sender, one.list_id, pack(event)) for event in one.events or one.packed]
        else:
            found.append(one)
    return found, account.lines()


def helpers():
    return [child for child in psutil.Process().children() if parallel.__name__ in _command(child)]


def _command(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def test_helpers_give_the_same_outcomes_in_the_same_order_and_then_end(folder, monkeypatch):
    done_here, parse = [], parallel._parse
    monkeypatch.setattr(parallel, "_parse", lambda job: done_here.append(job) or parse(job))
    outcomes = list(parallel.parse_in_parallel(split_path(folder)))
    assert 0 < len(done_here) < len(list(parallel._jobs(split_path(folder))))
    assert any(isinstance(one, Parsed) and one.mails > 1 for one in outcomes)
    assert packed(outcomes) == packed(read_path(folder))
    assert helpers() == []


def test_the_mail_of_a_helper_that_dies_is_not_lost(folder):
    remaining, outcomes = parallel.parse_in_parallel(split_path(folder)), []
    while not helpers():
        outcomes.append(next(remaining))
    helpers()[0].kill()
    assert packed([*outcomes, *remaining]) == packed(read_path(folder))


def test_a_job_that_cannot_be_sent_is_not_lost(folder, monkeypatch):
    sent, send = count(), helper._send

    def fails_once(pipe, job):
        if next(sent) == 1:
            raise MemoryError
        send(pipe, job)

    monkeypatch.setattr(helper, "_send", fails_once)
    assert packed(parallel.parse_in_parallel(split_path(folder))) == packed(read_path(folder))


@pytest.mark.parametrize("lines", [1, 2000], ids=["trickle", "blank lines"])
def test_lines_of_events_do_not_wait_for_later_ones(folder, lines):
    def blocks():
        yield from split_path(folder)
        yield Records([b""] * (lines - 1) + [b"last"], "input", 1)
        pytest.fail("it read on")

    places = (getattr(one, "place", None) for one in parallel.parse_in_parallel(blocks()))
    assert f"input, line {lines}" in places
    places.close()


def test_a_small_input_that_may_stall_has_no_job_waiting_with_a_helper(folder):
    assert not any(helpers() for _ in parallel.parse_in_parallel(split_path(folder), may_stall=True))
