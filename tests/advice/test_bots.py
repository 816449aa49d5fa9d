"""What is found, on both runners. tests/stages/test_findings.py has the rules of judging."""

import json

from revtide.model.rules import Rules
from tests.support.habits import BUILD_REPORT, comments, graduating
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.traffic import AS_OF, event, shuffled, traffic


def test_findings_are_applied_and_withdrawn_as_the_evidence_comes_in(runner):
    named = [event("opened", actor="dependabot[bot]", number=90), event("comment", actor="Release-Bot")]
    letters, prose = comments("Maria", BUILD_REPORT, 200), comments("Maria", "{prose}", 215)[200:]
    seen, listed = [], []
    for arriving in (named + traffic(2, 120, repos=["acme/widgets"]), letters[:25], prose, letters[25:]):
        seen += graduating(arriving)
        runner.write(shuffled(1, graduating(arriving)))
        if runner.name == "kafka" and arriving is prose:
            runner.add_worker()
        assert_same_rows(rows := runner.all_rows(AS_OF), expected_rows(seen, AS_OF, Rules()))
        listed.append("bot:maria" in rows["findings"])
    assert listed == [False, True, False, True]
    assert "renamed:acme/incubator-widgets" in rows["findings"]

    shown = runner.run("bots", "--format", "jsonl", *runner.day_flags()).stdout.splitlines()
    why = {row["login"]: row["evidence"] for row in map(json.loads, shown)}
    assert next(iter(why)) == "maria"
    assert "form letters" in why["maria"]
    assert (why["release-bot"], why["dependabot[bot]"]) == ("bot_logins has *-bot", "the login ends in [bot]")


def test_the_printed_command_makes_a_bot_a_person(embedded):
    embedded.write(comments("Maria", BUILD_REPORT))
    advice = embedded.run("bots", env={"COLUMNS": "500"}).stdout.split("`")[1].replace("LOGIN", "@Maria")
    embedded.run(*advice.split()[1:])
    assert embedded.run("bots").stdout.strip() == "Nobody here is counted as a bot."
    assert not embedded.rows("reviewers")["maria"]["is_bot"]


def test_workers_that_take_over_from_a_recomputation_know_its_findings(kafka):
    events = graduating(comments("Maria", BUILD_REPORT, 40) + traffic(3, 100, repos=["acme/widgets"]))
    kafka.write(events[5:])
    kafka.catch_up(AS_OF)
    kafka.stop_workers()
    kafka.run("rebuild")
    kafka.catch_up(AS_OF)
    kafka.write(events[:5])
    assert_same_rows(kafka.all_rows(AS_OF), expected_rows(events, AS_OF, Rules()))
