"""What a report prints equals what DuckDB derives from the export, and what the history topic holds."""

import re
from datetime import date
from pathlib import Path

import duckdb
import pytest

from revtide.reports.measures import duration, number
from tests.reports.deriving import EVERY_ROW, Derived, assert_agrees, printed_measures
from tests.reports.reading import Page, at
from tests.support.processes import ROOT
from tests.support.traffic import AS_OF, PEOPLE, event, traffic

CROWD = (*PEOPLE, *(f"guest{n}" for n in range(200)))
SYNTHETIC = "# Synthetic: these organisations are invented.\nlogin,organisation,from,to\n"


def export(command, last_day, *flags):
    """Whose turn it was rests on the texts, so that comes from the pull requests as of the period's end."""
    command("export", "--format", "parquet", "-o", "data", *flags)
    command("export", "pull-requests", "-o", "waiting.parquet", "--as-of", last_day, *flags)


def selected(sql, query):
    return [tuple(map(str, row)) for row in sql.sql(query).fetchall()]


def write_people(affiliations, committers):
    """The flags that name the two files."""
    Path("people.csv").write_text(SYNTHETIC + "".join(f"{line}\n" for line in affiliations))
    Path("committers.txt").write_text("\n".join(committers))
    return ("--affiliations", "people.csv"), ("--committers", "committers.txt")


def crowd_files():
    movers = ["alice,North,,2024-06-15", "alice,South,2024-06-16,", "bob,Independent", "carol,independent"]
    return write_people([*movers, *(f"guest{n},Firm {n % 5}" for n in range(150))], ["alice", "guest3"])


def test_two_repositories_as_one_project_against_the_year_before_follow_from_one_export(command, embedded):
    last_year = traffic(7, 500, as_of=date(2023, 6, 30), people=CROWD)
    renumbered = [one.model_copy(update=_higher(one)) for one in last_year]
    reused = [
        event("opened", number=900, actor="erin", time=at("2023-05-01")),
        event("comment", number=900, actor="guest1", time=at("2023-05-02")),
        event("merged", number=900, actor="alice", time=at("2023-05-03")),
        event("opened", number=900, actor="guest2", time=at("2024-05-01")),
    ]
    embedded.write([*traffic(1, 900, people=CROWD), *renumbered, *reused])
    Path("my.toml").write_text('[projects]\nAcme = ["acme/widgets", "acme/gears"]')
    project, (affiliations, committers) = ("--config", "my.toml", "--project", "acme"), crowd_files()

    period = ("--quarter", "2024Q2", "--against", "year-before")
    page = Page.of_markdown(command("report", *project, *period, *affiliations, *committers, *EVERY_ROW).out)
    export(command, "2024-06-30", *project, *affiliations)

    now, then = Derived("2024-04-01", "2024-06-30"), Derived("2023-04-01", "2023-06-30")
    assert len(assert_agrees(page, now, then, committers=["alice", "guest3"])) == 16
    assert len(printed_measures(page)) == 26


def _higher(one):
    return {"number": one.number + 1000, "id": one.id.replace(f"#{one.number}/", f"#{one.number + 1000}/")}


@pytest.mark.parametrize(
    ("seed", "now", "before", "flags"),
    [
        (2, ("2024-06-17", "2024-06-30"), ("2024-06-03", "2024-06-16"), ("--repo", "acme/widgets")),
        (3, ("2024-06-01", "2024-06-30"), ("2024-05-01", "2024-05-31"), ("--aliases", "carol=bob")),
    ],
)
def test_report_on_awkward_traffic_equals_duckdb_in_both_periods(command, embedded, seed, now, before, flags):
    embedded.write(traffic(seed, 900, people=CROWD))
    page = Page.of_markdown(command("report", "--from", now[0], "--to", now[1], *EVERY_ROW, *flags).out)
    export(command, now[1], *flags)

    assert {"Who reviewed", "New", "Departed"} <= assert_agrees(page, Derived(*now), Derived(*before))
    assert len(printed_measures(page)) == 19


def test_another_project_stands_beside_it_while_turnover_stays_with_its_own_past(command, embedded):
    embedded.write(traffic(8, 900, people=CROWD))
    june, (affiliations, _) = ("2024-06-01", "2024-06-30"), crowd_files()
    flags = ("--from", june[0], "--to", june[1], "--repo", "acme/*", "--against", "other/tools.js")
    page = Page.of_markdown(command("report", *flags, *affiliations, *EVERY_ROW).out)
    export(command, june[1], *affiliations)

    ours, theirs = "repo LIKE 'acme/%'", "repo = 'other/tools.js'"
    sides = Derived(*june, ours), Derived(*june, theirs), Derived("2024-05-01", "2024-05-31", ours)
    assert {"In other/tools.js", "Departed"} <= assert_agrees(page, *sides)
    assert list(page.tables["Activity"][0]) == ["Measure", "acme/*", "other/tools.js", "Difference"]


def test_report_on_the_real_month_equals_duckdb_over_the_export(command, embedded, shared_data):
    embedded.run("ingest", *sorted((shared_data / "maven-dev-2017-11").glob("*.mbox")))
    november = ("--from", "2017-11-01", "--to", "2017-11-30")
    page = Page(command("report", *november, *EVERY_ROW, "--format", "html").out)
    export(command, "2017-11-30")

    assert "By repository" in assert_agrees(page, Derived("2017-11-01", "2017-11-30"), None)
    assert len(printed_measures(page)) == 13
    assert page.measures("Coverage")["Events in the period"] == "120"


@pytest.mark.slow
def test_two_real_histories_against_the_year_before_follow_from_one_export(command, embedded, shared_data):
    embedded.run("ingest", *sorted((shared_data / "histories").glob("*.mbox.xz")))
    busy = [row["login"] for row in embedded.show("reviewers") if row["review_comments"] > 100]
    stints = [
        f"{login},Firm {n % 4},,2023-02-14\n{login},Firm {n % 3},2023-02-15," for n, login in enumerate(busy)
    ]
    affiliations, committers = write_people(stints, busy[:3])

    flags = (
        "--quarter",
        "2023Q1",
        "--against",
        "year-before",
        "--repo",
        "bitcoin*/*",
        *affiliations,
        *committers,
    )
    page = Page(command("report", *flags, *EVERY_ROW, "--format", "html").out)
    export(command, "2023-03-31", *affiliations)

    now, then = Derived("2023-01-01", "2023-03-31"), Derived("2022-01-01", "2022-03-31")
    assert len(assert_agrees(page, now, then, committers=busy[:3])) == 13
    assert "Change" in page.tables["Activity"][0]


def test_every_month_and_some_weeks_of_the_history_topic_equal_the_report_for_that_period(command, embedded):
    embedded.write(traffic(9, 500, repos=["acme/widgets"]))
    rows = [row for row in embedded.rows("history").values() if row["review_comments"]]
    months, weeks = ([row for row in rows if row["unit"] == unit] for unit in ("month", "week"))
    assert len(months) >= 5

    for row in (*months, *weeks[::4]):
        page = Page.of_markdown(command("report", "--from", row["first_day"], "--to", row["last_day"]).out)
        assert {
            "Pull requests opened": number(row["opened"]),
            "Merged or closed": number(row["merged"] + row["closed"]),
            "Open at the end": "at least " * row["backlog_is_lower_bound"] + number(row["backlog"]),
            "Review comments": number(row["review_comments"]),
            "Author replies": number(row["author_replies"]),
            "Reviewers": number(row["active_reviewers"]),
            "Fewest who wrote half the reviews": number(row["contributor_absence_factor"]),
        }.items() <= page.measures("Activity").items()
        for label, field in (("First response", "first_response"), ("Time to merge", "merge")):
            for statistic, prefix in (("median", "median"), ("90th percentile", "p90")):
                shown = page.measures("Response times").get(f"{label}, {statistic}", "–")
                assert shown == duration(row[f"{prefix}_{field}_seconds"])
        for heading, column, field in (
            ("Who reviewed", "Review comments", "reviewers"),
            ("Who merged", "Merges", "mergers"),
        ):
            counts = {next(iter(one.values())): int(one[column]) for one in page.tables[heading]}
            assert counts == row[field]


def test_stored_facts_give_the_same_report_as_the_events(command, embedded):
    events, rules = traffic(10, 500), ("--renamed-repos", "acme/gears=acme/widgets", "--aliases", "carol=bob")
    embedded.write(events)
    from_events = command("report", "--quarter", "2024Q2", "--repo", "acme/gears", *rules).out
    command("rebuild", *rules)

    assert command("report", "--quarter", "2024Q2", "--repo", "acme/gears").out == from_events
    assert "dev.example.org" in Page.of_markdown(from_events).measures("Coverage")["Lists"]


def test_exported_events_give_the_exported_aggregates_again(command, embedded):
    embedded.write(traffic(4, 1500))
    command("export", "--as-of", AS_OF, "--format", "parquet", "-o", "data")
    sql = duckdb.connect()
    from_events = """
        SELECT repo, number, arg_max_null(author, position), count(*) FILTER (role = 'review_comment'),
            count(*) FILTER (role = 'author_reply'), count(*) FILTER (role = 'bot_comment'),
            count(role) FILTER (day > DATE '2024-06-30' - 7)
        FROM 'data/events.parquet' WHERE target = 'pull_request' AND kind != 'comment_removed'
        GROUP BY ALL ORDER BY ALL"""
    published = """SELECT repo, number, author, review_comments, author_replies, bot_comments, comments_7d
        FROM 'data/pull-requests.parquet'"""

    assert selected(sql, from_events) == selected(sql, published)
    total, distinct, hidden, last = sql.sql(
        "SELECT count(*), count(DISTINCT id), sum(hidden::INT), max(day) FROM 'data/events.parquet'"
    ).fetchall()[0]
    assert (total, last) == (distinct, date(2024, 6, 30))
    assert hidden > 0


def test_manuals_query_gives_the_table_of_who_reviewed(command, embedded):
    manual = (ROOT / "docs" / "reports.md").read_text()
    export, query = re.search(
        r"### Check a report.*?sh\nrevtide (.*?)\n.*?sql\n(.*?)```", manual, re.S
    ).groups()
    embedded.write(traffic(5, 400))
    command(*export.split())
    page = Page.of_markdown(command("report", "--quarter", "2024Q2", "--as-of", "2024-06-30").out)

    shown = [
        (row["Reviewer"], row["Review comments"], row["Pull requests"]) for row in page.tables["Who reviewed"]
    ]
    assert shown == selected(duckdb.connect(), query)
    assert len(shown) == len(PEOPLE)
