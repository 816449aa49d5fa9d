"""The topics, the dashboard's /activity, reports and exports give one answer for one run of days."""

import json
import statistics
from collections import Counter
from datetime import timedelta

import pytest

from revtide.model.rules import Rules
from revtide.reports.measures import duration, number
from tests.reports.reading import Page
from tests.support.oracle import expected_rows
from tests.support.processes import eventually
from tests.support.traffic import AS_OF, PEOPLE, REPOS, traffic
from tests.web.serving import serving

COUNTS = {
    "opened": "Pull requests opened",
    "merged": "Of these, reported as merged",
    "closed": "Merged or closed",
    "review_comments": "Review comments",
    "author_replies": "Author replies",
    "active_reviewers": "Reviewers",
    "contributor_absence_factor": "Fewest who wrote half the reviews",
}
TIMES = {
    "median_first_response_seconds": "First response, median",
    "p90_first_response_seconds": "First response, 90th percentile",
    "median_merge_seconds": "Time to merge, median",
    "p90_merge_seconds": "Time to merge, 90th percentile",
}
"""Each figure, with its name in a report."""
FIGURES = (*COUNTS, *TIMES, "reviewers", "mergers")
PERIODS = {(7, AS_OF): "2024-W26", (30, AS_OF): "2024-06", (7, AS_OF - timedelta(7)): "2024-W25"}
"""The windows that are also a period of the history, by their length and last day."""


def of_window(window):
    return picked(window | {"reviewers": window["top_reviewers"], "mergers": window["top_mergers"]})


def picked(figures, names=FIGURES):
    return {name: figures[name] for name in names}


def of_activity(activity):
    people = activity["reviewers"] + activity["mergers"]
    reviewers = {one["login"]: one["review_comments"] for one in activity["reviewers"]}
    mergers = {one["login"]: one["merges"] for one in people if one["merges"]}
    return picked(activity["window"] | {"reviewers": reviewers, "mergers": mergers})


def of_export(folder, repos, first):
    """Counted anew from the exported events and pull requests, as a researcher would."""

    def table(name, day):
        rows = map(json.loads, (folder / f"{name}.jsonl").read_text().splitlines())
        return [row for row in rows if row["repo"] in repos and (row[day] or "") >= str(first)]

    events, states = (
        table("events", "day"),
        Counter(row["state"] for row in table("pull-requests", "closed_day")),
    )
    waits = [row["first_response_seconds"] for row in table("pull-requests", "first_response_day")]
    waits = [seconds for seconds in waits if seconds is not None]
    return {
        "opened": len(table("pull-requests", "opened_day")),
        "merged": states["merged"],
        "closed": states["closed"],
        "author_replies": sum(one["role"] == "author_reply" for one in events),
        "reviewers": Counter(one["actor"] for one in events if one["role"] == "review_comment"),
        "median_first_response_seconds": statistics.median(waits) if waits else None,
    }


def assert_report_shows(page, figures, backlog):
    activity, times = page.measures("Activity"), page.measures("Response times")
    assert activity["Open at the end"].removeprefix("at least ") == number(backlog)
    counts = figures | {"closed": figures["merged"] + figures["closed"]}
    assert {name: activity[label] for name, label in COUNTS.items()} == {
        name: number(counts[name]) for name in COUNTS
    }
    assert {name: times.get(label, duration(None)) for name, label in TIMES.items()} == {
        name: duration(figures[name]) for name in TIMES
    }
    for name, heading, column in (
        ("reviewers", "Who reviewed", "Review comments"),
        ("mergers", "Who merged", "Merges"),
    ):
        assert {next(iter(row.values())): int(row[column]) for row in page.tables[heading]} == figures[name]


@pytest.mark.parametrize(
    ("store", "seed"),
    [("embedded", 41), ("embedded", 42), pytest.param("kafka", 43, marks=pytest.mark.kafka)],
)
def test_all_four_agree_on_histories_with_closes_reopenings_and_removals(request, cli, tmp_path, store, seed):
    runner, events = request.getfixturevalue(store), traffic(seed, 900, repos=REPOS[:2])
    assert {"closed", "reopened", "comment_removed"} <= {one.kind for one in events}
    runner.configure(
        people=",".join(PEOPLE)
    )  # On some past days their synthetic remarks would pass for a bot's.
    runner.write(events)
    topics = runner.all_rows(AS_OF)
    as_one = Rules(people=PEOPLE, renamed_repos={REPOS[1]: REPOS[0]})
    scopes = ((REPOS[:1], Rules(people=PEOPLE)), (REPOS[:2], as_one))

    with serving(runner.settings(as_of=AS_OF if store == "embedded" else None)) as api:
        eventually(lambda: api.get("status")["events_loaded"])
        activities = {
            (repos, days): api.get("activity", repo=repos, window=f"{days}d")
            for repos, _ in scopes
            for days in (7, 30)
        }

    for days, last in (*PERIODS, (30, AS_OF - timedelta(30))):
        first, window, folder = last - timedelta(days - 1), f"{days}d", tmp_path / str(last)
        if not folder.exists() and (store == "embedded" or last == AS_OF):  # Kafka has only the workers' day.
            cli(
                "export",
                *["--as-of", last] * (store == "embedded"),
                "--format",
                "jsonl",
                "-o",
                folder,
                on=runner,
            )
        for repos, rules in scopes:
            row = expected_rows(events, last, rules)["repositories"][REPOS[0]]
            figures, activity = of_window(row["windows"][window]), activities[repos, days]

            if len(repos) == 1 and last == AS_OF:
                assert of_window(topics["repositories"][REPOS[0]]["windows"][window]) == figures
            if len(repos) == 1 and (days, last) in PERIODS:
                assert picked(topics["history"][f"{REPOS[0]}@{PERIODS[days, last]}"]) == figures

            if last == AS_OF:
                assert (of_activity(activity), activity["backlog"]) == (figures, row["backlog"])
            else:
                assert picked(activity["before"], (*COUNTS, *TIMES)) == picked(figures, (*COUNTS, *TIMES))

            flags = [word for repo in repos for word in ("--repo", repo)]
            report = cli("report", "--from", first, "--to", last, "--limit", 100, *flags, on=runner).out
            assert_report_shows(Page.of_markdown(report), figures, row["backlog"])

            if folder.exists():
                exported = of_export(folder, repos, first)
                assert exported == picked(figures, exported)
