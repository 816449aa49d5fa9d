"""What a subscriber sees of the history, and of the figures that are read from comments."""

from datetime import timedelta

from revtide.model.rules import Rules
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.publications import Publications
from tests.support.traffic import AS_OF, NOON, event


def did(actor, kind, days_ago, **fields):
    return event(kind, actor=actor, time=NOON - timedelta(days=days_ago), **fields)


def test_late_mail_corrects_old_periods_and_live_mail_sends_only_its_own(runner, cli):
    events = []

    def periods_sent_for(*mail):
        before = Publications(runner)
        events.extend(mail)
        runner.write(mail)
        assert_same_rows(runner.all_rows(), expected_rows(events, AS_OF, Rules()))
        return {key.partition("@")[2] for topic, key, _ in before.since() if topic == "history"}

    if runner.name == "embedded":
        runner.configure(as_of=AS_OF)
    runner.write([])
    runner.catch_up(AS_OF)
    years = periods_sent_for(did("ann", "opened", 1000), did("bob", "comment", 999, text="Why, @carol?"))
    assert years == {"2021-10", "2021-W40"}

    assert periods_sent_for(did("bob", "comment", 0, text="LGTM")) == {"2024-06", "2024-W26"}
    row = runner.rows("pull-requests")["acme/widgets#1"]
    assert (row["needs"], row["endorsed_by"], row["asked"]) == ("merge", ["bob"], ["carol"])

    runner.stop_workers()
    runner.catch_up()
    assert periods_sent_for(did("carol", "comment", 500)) == {"2023-02", "2023-W07"}
    assert periods_sent_for(did("maud", "merged", 7)) == {"2024-06", "2024-W25", "2024-W26"}

    rows = runner.all_rows()
    row, june = rows["pull-requests"]["acme/widgets#1"], rows["history"]["acme/widgets@2024-06"]
    assert (row["needs"], row["asked"], row["ended_by"]) == (None, [], "maud")
    assert (june["backlog"], june["mergers"], rows["reviewers"]["maud"]["merges"]) == (0, {"maud": 1}, 1)
    weeks = cli(
        "show", "history", "--every", "week", "--format", "jsonl", *runner.day_flags(), on=runner
    ).rows
    assert [week["backlog"] for week in weeks] == [1] * 141 + [0, 0]
