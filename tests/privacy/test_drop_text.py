"""The setting that stores no comment text."""

from revtide.model.records import EventRecord
from revtide.model.rules import Rules
from revtide.privacy.register import NOBODY
from revtide.privacy.scrubber import Scrubber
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


def test_suggest_says_what_it_lacks(embedded, cli):
    embedded.configure(drop_text=True)
    opening, comment = story(1, "bob: opened", "carol: Why?")
    embedded.write([opening.model_copy(update={"text": "See main.py"}), comment])
    assert "Its description was not stored" in cli("suggest", "1").err
    assert "1 description was not stored" in cli("suggest", "--backtest").err
