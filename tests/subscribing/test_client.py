import gzip
import io
import subprocess
import sys

import pytest

import revtide
from tests.support.mails import mbox, notification
from tests.support.processes import ROOT, complete
from tests.support.traffic import AS_OF, event

MAILS = [notification("comment", comment_id=number) for number in range(1, 200)]
UNREADABLE = b"From: GitBox <git@apache.org>\nSubject: [GitHub] bob frobbed pull request #1: x\n\nNew.\n"


def subscribed(runner, topic, **options):
    async def collect():
        return [value async for value in revtide.subscribe(topic, db=runner.db, once=True, **options)]

    return complete(collect())


def test_importing_the_package_loads_no_library():
    code = "import sys, revtide; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = {name for name in loaded if name.startswith(("revtide", "pydantic", "faust"))}
    assert ours == {"revtide"}


def test_every_exported_name_resolves_and_no_other_does():
    assert [getattr(revtide, name).__name__ for name in revtide.__all__] == revtide.__all__
    assert not hasattr(revtide, "load_settings")


def test_each_topic_gives_its_own_model(embedded):
    embedded.write([event("opened", time=AS_OF.replace(day=1)), event("comment", actor="bob", number=2)])
    models = {
        "events": revtide.Event,
        "pull-requests": revtide.PullRequest,
        "reviewers": revtide.Reviewer,
        "repositories": revtide.Repository,
        "history": revtide.History,
        "alerts": revtide.Alert,
    }
    for topic, model in models.items():
        assert {type(value) for value in subscribed(embedded, topic, as_of=AS_OF)} == {model}
    assert [row.number for row in subscribed(embedded, "pull-requests", key="Acme/Widgets#2")] == [2]


def test_several_repositories_a_pattern_or_a_project_can_be_chosen(embedded, tmp_path):
    embedded.write([event("comment", repo=repo) for repo in ("a/one", "a/two", "b/one")])
    (config := tmp_path / "revtide.toml").write_text('projects = { ones = ["*/one"] }')

    def repos(**options):
        return sorted(row.repo for row in subscribed(embedded, "history", key="2024-06", **options))

    assert repos(repo="a/*") == ["a/one", "a/two"]
    assert repos(repo=["a/one", "b/one"]) == repos(project="ones", config=config) == ["a/one", "b/one"]


def test_deletions_come_only_when_asked_for(embedded):
    embedded.write([event("comment", actor="bob", comment_id=1)])
    for group in ("plain", "told"):
        assert [row.login for row in subscribed(embedded, "reviewers", group=group)] == ["bob"]
    embedded.write([event("comment_removed", actor="bob", comment_id=1)])
    assert subscribed(embedded, "reviewers", group="plain") == []
    assert subscribed(embedded, "reviewers", group="told", deletions=True) == [revtide.Deleted("bob")]


def test_group_gets_a_row_again_if_handling_it_failed(embedded):
    async def fail():
        async for _ in revtide.subscribe("reviewers", db=embedded.db, once=True, group="g"):
            raise ZeroDivisionError

    embedded.write([event("comment", actor="bob")])
    with pytest.raises(ZeroDivisionError):
        complete(fail())
    assert [row.login for row in subscribed(embedded, "reviewers", group="g")] == ["bob"]


def test_missing_store_raises_an_error_that_names_it(embedded):
    with pytest.raises(revtide.RevtideError, match=r"no store at .*revtide\.db"):
        subscribed(embedded, "reviewers")


def test_misspelt_option_is_refused_by_name(embedded):
    with pytest.raises(TypeError, match="'brokers'"):
        subscribed(embedded, "reviewers", brokers="localhost:1")


def test_type_checker_knows_what_each_topic_gives(tmp_path):
    (tmp_path / "user.py").write_text("""
from typing import assert_type
import revtide

async def main() -> None:
    assert_type(await anext(revtide.subscribe("reviewers", db="a.db", once=True)), revtide.Reviewer)
    assert_type(await anext(revtide.subscribe("alerts", deletions=True)), revtide.Alert | revtide.Deleted)
    assert_type(await anext(revtide.subscribe("history", repo=["a/b"], project="p")), revtide.History)
    assert_type(next(revtide.parse(b"")), revtide.Event)
    assert_type(await anext(revtide.subscribe("queue", key="bob")), revtide.QueueRow)
    revtide.subscrbe  # type: ignore[attr-defined]
""")
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", tmp_path / "user.py"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_path_bytes_and_stream_give_the_same_events(tmp_path):
    (path := tmp_path / "dev.mbox").write_bytes(raw := mbox(MAILS[:3]))
    events = list(revtide.parse(path))
    assert [one.id[-1] for one in events] == ["1", "2", "3"]
    for source in (str(path), tmp_path, raw, io.BytesIO(raw), gzip.compress(raw)):
        assert list(revtide.parse(source)) == events


def test_unreadable_notification_is_logged_or_handed_over_whole(caplog):
    raw, kept = mbox([UNREADABLE, MAILS[0]]), []
    assert len(list(revtide.parse(raw, on_rejected=kept.append))) == 1
    assert [UNREADABLE in one.raw for one in kept] == [True]
    assert caplog.text == ""
    assert len(list(revtide.parse(raw))) == 1
    assert kept[0].reason in caplog.text


def test_half_downloaded_archive_gives_its_whole_mails_and_then_raises(tmp_path):
    packed, events = gzip.compress(mbox(MAILS)), []
    (tmp_path / "dev.gz").write_bytes(packed[: len(packed) // 2])
    with pytest.raises(revtide.RevtideError, match=r"dev\.gz"):
        events.extend(revtide.parse(tmp_path / "dev.gz"))
    assert 0 < len(events) < len(MAILS)


def test_missing_file_and_text_stream_are_errors(tmp_path):
    with pytest.raises(revtide.RevtideError, match="nothing"):
        list(revtide.parse(tmp_path / "nothing"))
    with pytest.raises(TypeError, match="'rb'"):
        list(revtide.parse(io.StringIO("From ")))
