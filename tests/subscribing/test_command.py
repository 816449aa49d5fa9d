import json

import jsonschema
import pytest

from revtide.stages.topology import TOPICS
from revtide.support.errors import RevtideError
from tests.support.broker import produce, records
from tests.support.runners import eventually
from tests.support.traffic import AS_OF, event
from tools.schemas import FOLDER

REVIEWS = [
    event("opened", title="数据 \x1b[2J \x9b2J"),
    event("comment", actor="Bob", comment_id=1, title=None),
    event("comment", actor="carol", comment_id=2, repo="acme/gears"),
]


def lines(text):
    return [json.loads(line) for line in text.split("\n")[:-1]]


def test_subscribers_get_current_rows_then_changes_and_a_group_resumes(runner, cli):
    def once(topic, *flags):
        return lines(cli("subscribe", topic, "--once", *flags, on=runner).out)

    runner.write(REVIEWS)
    reviewers = runner.rows("reviewers", AS_OF)
    assert sorted(once("reviewers", "--group", "g"), key=str) == [reviewers["bob"], reviewers["carol"]]
    (chosen,) = once("pull-requests", "--key", "https://github.com/Acme/widgets/pull/1")
    assert chosen["title"] == REVIEWS[0].title

    follower = runner.spawn("subscribe", "reviewers", "--repo", "ACME/widgets", *runner.day_flags())
    assert eventually(lambda: lines(follower.out)) == [reviewers["bob"]]
    runner.write([event("comment_removed", actor="carol", comment_id=2, repo="acme/gears")])
    runner.catch_up()
    runner.write([event("comment_removed", actor="Bob", comment_id=1)])
    deleted = [{"key": login, "deleted": True} for login in ("bob", "carol")]
    eventually(lambda: deleted[0] in lines(follower.out))
    assert follower.stop() == 0
    assert "carol" not in follower.out
    assert follower.err == ""

    runner.catch_up()
    assert once("reviewers") == []
    assert sorted(once("reviewers", "--group", "g"), key=str) == deleted
    assert once("reviewers", "--group", "g") == []


def test_past_day_on_the_embedded_store_leaves_later_comments_out(embedded, cli):
    embedded.write([*REVIEWS, event("comment", actor="dave", comment_id=3, time=AS_OF.replace(day=1))])
    shown = cli("subscribe", "reviewers", "--once", "--as-of", AS_OF.replace(day=2)).out
    assert [row["login"] for row in lines(shown)] == ["dave"]


def test_lines_are_the_topics_bytes_and_headers_are_as_documented(kafka, cli):
    kafka.write([*REVIEWS, event("opened", number=2, time=AS_OF.replace(day=1))])
    foreign = [(b"a/b#1", b"junk", 0), (b"a/b#2", b'{\r\n"a":1\n}', 0)]
    for topic in ("events", "repositories"):
        produce(kafka.address, kafka.topic(topic), foreign)
        kafka.catch_up(AS_OF)

    current = {record.key: record.value for record in records(kafka.address, kafka.topic("pull-requests"))}
    printed = cli("subscribe", "pull-requests", "--once", on=kafka).out.encode()
    assert sorted(printed.splitlines()) == sorted(current.values())

    mixed = cli("subscribe", "repositories", "--once", on=kafka)
    assert len(lines(mixed.out)) == 3
    assert {"a": 1} in lines(mixed.out)
    assert "not JSON" in mixed.err
    shown = cli("show", "repositories", "--format", "jsonl", on=kafka)
    assert (len(shown.rows), shown.err.count("skipped")) == (2, 2)

    channels = json.loads((FOLDER / "asyncapi.json").read_text())["channels"]
    for topic in set(TOPICS) - {"findings"}:  # Nobody here acts like a bot.
        (message,) = channels[topic]["messages"].values()
        ours = [one for one in records(kafka.address, kafka.topic(topic)) if not one.key.startswith(b"a/b")]
        assert ours, topic
        for record in ours:
            headers = {name: value.decode() for name, value in record.headers}
            jsonschema.validate(headers, message["headers"] | {"additionalProperties": False})
            assert headers["ce_subject"] == record.key.decode()
            assert headers["ce_source"] == f"/revtide/{kafka.prefix}"
            assert ("ce_time" in headers) == (topic == "events" and bool(json.loads(record.value)["time"]))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["reviewer"], "choose from events, pull-requests, "),
        (["reviewers", "--repo", "widgets"], "write owner/repo"),
        (["rejected", "--repo", "acme/widgets"], "leave out --repo"),
    ],
)
def test_a_mistake_is_named(cli, arguments, complaint):
    with pytest.raises(RevtideError, match=complaint):
        cli("subscribe", *arguments)
