"""``revtide forget`` on both runners."""

import asyncio
import base64
import json
import sqlite3
from contextlib import aclosing, closing

import pytest

from revtide.model.events import Provenance
from revtide.model.rejected import Rejected
from revtide.runners import forget_person, open_reader, open_sink, open_store
from revtide.support.errors import RevtideError
from tests.privacy.traces import renamed, rows_of, the_anonymous_login, traces, unordered
from tests.support.processes import complete
from tests.support.released import RELEASES, release
from tests.support.stories import story
from tests.support.traffic import AS_OF, event, traffic, write_events

PEOPLE = ("Zelda", "bob", "quux-work", "carol")
STORY = story(1, "bob: opened", "Zelda: LGTM, with secret words", "carol: Thanks @zelda")


def history(seed):
    """But for addresses such as dev@zelda.example, which are no mentions and so would stay."""
    events = traffic(seed, 300, people=PEOPLE)
    return [one for one in events if "dev@" not in (one.text or "")]


def write(runner, events=(), rejected=(), cursors=None):
    async def work():
        async with open_sink(runner.settings()) as sink:
            await sink.write(events, rejected, cursors)
            return await sink.kept()

    return complete(work())


@pytest.mark.usefixtures("no_waiting")
def test_the_person_is_gone_and_stays_gone_while_the_settings_still_name_them(runner, cli):
    events = [
        *history(1),
        event("comment", actor="bob", provenance=Provenance(format="G5", message_id="<zelda@x>")),
    ]
    excluded = next(one.id for one in events if "/zelda@" in one.id)
    runner.configure(aliases="quux-work=zelda", people="zelda", excluded_events=excluded)
    theirs, others = (
        Rejected(base64.b64encode(b"From " + who), "a file", "odd") for who in (b"ZELDA", b"bob")
    )
    note = {"health:list": json.dumps({"error": "no mail from zelda"})}
    write(runner, events, [theirs, others], note)
    before = runner.all_rows(AS_OF)
    assert len(traces(runner, "zelda")) > 4

    assert cli("forget", "@Quux-Work", "--yes", on=runner).out.startswith("Forgot quux-work and zelda:")

    after = runner.all_rows()
    assert unordered(after) == renamed(before, "zelda", anonymous := the_anonymous_login(after))
    assert traces(runner, "zelda", "quux") == []
    assert write(runner) == [others]

    assert write(
        runner, events + story(999, "Zelda: opened", "bob: Can you look, @QUUX-work?"), [theirs], note
    ) == [others]
    again = runner.rows("pull-requests")
    assert again.pop("acme/widgets#999")["asked"] == [anonymous]
    assert again == after["pull-requests"]
    assert traces(runner, "zelda", "quux") == []
    assert runner.status().caught_up


@pytest.mark.usefixtures("no_waiting")
@pytest.mark.slow
def test_what_an_earlier_release_stored_is_cleaned_too(runner, cli, tmp_path):
    events = [one.model_copy(update={"reading": None}) for one in history(2)]
    mail = write_events(tmp_path / "events.jsonl", events)
    mail.write_text(mail.read_text() + '{"actor": "zelda"}\n')
    runner.configure(aliases="quux-work=zelda")
    runner.ingest_with(release(RELEASES[0]), AS_OF, mail)
    if runner.name == "kafka":
        with pytest.raises(RevtideError, match="stop the workers of the earlier release"):
            cli("forget", "zelda", "--yes", on=runner)
    runner.stop_workers()

    assert "1 rejected mail: erased" in cli("forget", "zelda", "--yes", on=runner).words

    after, rules = runner.all_rows(), runner.settings().rules()
    wanted = renamed(rows_of(events, rules), "zelda", the_anonymous_login(after))
    assert unordered(after["pull-requests"]) == wanted["pull-requests"]
    assert after["reviewers"].keys() == wanted["reviewers"].keys()
    assert traces(runner, "zelda", "quux") == []


@pytest.mark.usefixtures("no_waiting")
def test_a_running_producer_cleans_what_it_writes_next(runner):
    async def work():
        async with open_sink(runner.settings(people="zelda"), live=True) as sink:
            await sink.write(STORY[:2])
            await forget_person(runner.settings(), "zelda", for_real=True)
            await sink.write(STORY)
            return await asyncio.to_thread(traces, runner, "zelda", "secret words")

    assert complete(work()) == []
    assert len({value["id"] for _, value in runner.read("events")}) == len(STORY)


@pytest.mark.usefixtures("no_waiting")
def test_quotations_of_them_go_and_stay_gone_in_whatever_order_mail_comes_later(runner, cli):
    def thread(number, words):
        steps = (
            f"Zelda: {words}",
            "carol: Keep it simple",
            f"bob: > {words}\n\nRight",
            "dan: > Keep it simple\n\nOK",
        )
        return story(number, *steps)

    stored, later = thread(1, "These secret words are mine"), thread(2, "And so are those secret words")
    runner.write(stored)

    assert (
        "1 comment of other people: without the quotation" in cli("forget", "zelda", "--yes", on=runner).words
    )
    assert traces(runner, "secret words") == []

    async def one_by_one():
        async with open_sink(runner.settings()) as sink:
            for one in (
                *reversed(stored),
                *reversed(later),
                *later,
                *story(1, "erin: > These secret words\n\nHm"),
            ):
                await sink.write([one])

    complete(one_by_one())
    assert traces(runner, "secret words") == []
    texts = [row["text"] for row in cli("export", "events", "--format", "jsonl", on=runner).rows]
    assert texts.count("> […]\n\nRight") == texts.count("> Keep it simple\n\nOK") == 2


def test_without_yes_it_says_what_it_would_do_and_changes_nothing(embedded, cli):
    embedded.write([*STORY, *story(2, "zeldas: The Legend of Zelda", repo="zelda/game")])
    stored = embedded.db.read_bytes()

    said = cli("forget", "https://github.com/Zelda").words

    assert "Forgetting zelda would change: 1 event of theirs" in said
    assert "1 event of other people" in said
    assert (
        "other logins: zeldas other people's text: zelda/game#2 the names of repositories: zelda/game" in said
    )
    assert said.endswith("Add --yes to do it. That cannot be undone.")
    assert embedded.db.read_bytes() == stored


def test_a_login_that_nothing_names_is_registered_but_exits_1_and_a_repeat_exits_0(embedded, cli):
    embedded.write(STORY[:1])
    first, again = (embedded.run("forget", "zelda", "--yes", check=False) for _ in range(2))
    embedded.write(STORY)

    assert (first.returncode, again.returncode) == (1, 0)
    assert "check the spelling" in first.stdout
    assert "they were forgotten before" in again.stdout
    assert traces(embedded, "zelda") == []
    with pytest.raises(RevtideError, match="is not a GitHub login"):
        cli("forget", "Zelda Smith")


def test_it_makes_no_store(embedded, cli):
    with pytest.raises(RevtideError, match="there is no store"):
        cli("forget", "zelda", "--yes")
    assert not embedded.db.exists()


def test_an_alias_that_is_named_later_joins_the_same_anonymous_login(embedded, cli):
    embedded.write([*STORY, *story(2, "quux: Why?")])
    cli("forget", "zelda", "--yes")
    cli("forget", "zelda", "--yes", "--aliases", "quux=zelda")
    reviewers = embedded.rows("reviewers")
    assert reviewers[the_anonymous_login(reviewers)]["review_comments"] == 2
    assert traces(embedded, "quux") == []


def test_bookmarks_hold_even_where_two_copies_become_the_same(embedded, cli):
    for actor in ("zelda", "ZELDA"):
        embedded.write([event("comment", actor=actor, comment_id=1)])
    assert len(embedded.read("events", "bot")) == 2
    embedded.read("reviewers", "bot")

    cli("forget", "zelda", "--yes")
    embedded.write(story(2, "bob: Hello"))

    assert [value["actor"] for _, value in embedded.read("events", "bot")] == ["bob"]
    assert len(dict(embedded.read("reviewers", "bot"))) == 2
    assert embedded.status().events == 3


def test_it_names_the_stopped_groups_that_may_hold_a_row_of_theirs(embedded, cli):
    embedded.write(STORY)
    for topic, group in (("reviewers", "sql"), ("events", "log"), ("pull-requests", "board")):
        embedded.read(topic, group)
    assert "start it under a new name: sql." in cli("forget", "zelda", "--yes").words


@pytest.mark.parametrize(
    "own", [{}, {"windows": "3d", "aliases": "quux=zelda"}], ids=["published", "own rules"]
)
def test_a_running_subscriber_is_told_to_drop_the_person(embedded, own):
    embedded.write(STORY)

    async def work():
        rows, settings = {}, embedded.settings(**own)
        async with open_reader(settings) as reader, aclosing(reader.read(["reviewers"], follow=True)) as news:
            async for batch in news:
                rows = {
                    key: value
                    for key, value in (rows | {one.key: one.value for one in batch.changes}).items()
                    if value
                }
                if any(key.startswith("anonymous") for key in rows):
                    with open_store(settings, ()) as store:
                        return sorted(rows)[1:], store.rules.aliases
                if batch.current and not batch.changes:
                    assert "zelda" in rows
                    await forget_person(settings, "zelda", for_real=True)
        return None

    assert complete(work()) == (["carol"], {})


def test_a_reader_that_pins_old_pages_is_reported_and_a_second_run_wipes_them(embedded, cli, monkeypatch):
    monkeypatch.setattr("revtide.store.forgetting._READERS_MAY_TAKE_SECONDS", 0)
    embedded.write(STORY)
    with closing(sqlite3.connect(embedded.db, isolation_level=None)) as other:
        other.execute("BEGIN")
        other.execute("SELECT count(*) FROM events").fetchall()
        with pytest.raises(RevtideError, match="still reading old pages"):
            cli("forget", "zelda", "--yes")
        other.rollback()
        cli("forget", "zelda", "--yes")
        assert traces(embedded, "zelda") == []
