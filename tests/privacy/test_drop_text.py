"""The setting that stores no comment text."""

import shlex

import pytest

from revtide.model.records import EventRecord
from revtide.model.rules import Rules
from revtide.privacy.register import NOBODY
from revtide.privacy.scrubber import Scrubber
from revtide.support.errors import RevtideError
from tests.privacy.traces import rows_of, traces
from tests.support.mails import mbox, notification
from tests.support.stories import story
from tests.support.traffic import traffic


def test_the_rows_are_the_same_without_the_text_and_other_phrases_no_longer_reach_it():
    events, rules = traffic(5, 600), Rules()
    scrubber = Scrubber(NOBODY, rules, drop_text=True)
    bare = [scrubber.event(EventRecord.of(one)).public() for one in events]
    assert {one.text for one in bare} == {None}
    assert rows_of(bare, rules) == rows_of(events, rules)
    other = Rules(endorsements="ship it")
    assert rows_of(bare, other) == rows_of(bare, rules) != rows_of(events, other)


def test_no_text_is_stored_not_even_that_of_rejected_mail(runner, cli, tmp_path):
    readable = notification("comment", actor="bob", comment_id=1, text="LGTM. Private words for @carol")
    (tmp_path / "list.mbox").write_bytes(
        mbox([readable, readable.replace(b"github.com", b"elsewhere.example")])
    )

    runner.run("ingest", tmp_path / "list.mbox", "--drop-text")

    assert traces(runner, "private words") == []
    ((_, stored),) = runner.read("events")
    assert stored["text"] is None
    assert stored["reading"].items() >= {"endorses": True, "mentions": ["carol"], "length": 30}.items()
    assert "1 still rejected" in cli("rejected", "--retry", on=runner).err
    (listed,) = cli("rejected", "--format", "jsonl", on=runner).rows
    assert "no link" in listed["reason"]
    assert "not kept" in listed["reason"]


@pytest.mark.usefixtures("no_waiting")
def test_turning_it_on_gives_the_command_that_erases_earlier_text(runner, cli, tmp_path):
    readable = notification("comment", actor="bob", comment_id=1, text="LGTM. Private words for @carol")
    (path := tmp_path / "list.mbox").write_bytes(
        mbox([readable, readable.replace(b"github.com", b"x.example")])
    )
    cli("ingest", path, on=runner)
    rows = runner.all_rows("now")
    with pytest.raises(RevtideError, match="name the login"):
        cli("forget", "--yes", on=runner)

    advice = shlex.split(cli("init", "--drop-text", on=runner).err.split("`")[1])[1:]
    with pytest.raises(RevtideError, match="is not a GitHub login"):
        cli("forget", "", "--yes", on=runner)
    assert "1 event: without text 1 rejected mail: erased" in cli("forget", on=runner).words
    assert len(traces(runner, "private words")) >= 2
    cli(*advice, on=runner)

    assert traces(runner, "private words") == []
    assert runner.all_rows() == rows
    assert "No text is stored" in cli("forget", on=runner).out


def test_suggest_says_what_it_lacks(embedded, cli):
    embedded.configure(drop_text=True)
    opening, comment = story(1, "bob: opened", "carol: Why?")
    embedded.write([opening.model_copy(update={"text": "See main.py"}), comment])
    assert "Its description was not stored" in cli("suggest", "1").err
    assert "1 description was not stored" in cli("suggest", "--backtest").err
