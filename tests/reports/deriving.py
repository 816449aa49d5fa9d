"""Derives a report's tables from an export with DuckDB, and holds the printed ones against them."""

import re
from datetime import date
from pathlib import Path

import duckdb

from revtide.reports.measures import duration, number, percent

FIGURES = Path(__file__).with_name("figures.sql").read_text()
EVERY_ROW = ("--limit", 10_000)
SHOWN_AS = {"Median response": duration, "Median first response": duration, "Waited": duration}
SHOWN_AS["Median wait, where a comment or review came first"] = duration
WORDS = {"Title", "Most comments on", "Most often", "Reviewed by", "Answered by", "Author"}
"""Columns that hold no figure."""

PERSON = """actor AS "Reviewer", review_comments AS "Review comments", share AS "Share",
    pull_requests AS "Pull requests", merges AS "Merges", author_unknown AS "Author unknown",
    opened AS "Own opened", merged AS "Own merged", median_response AS "Median response",
    first_review AS "First review", last_review AS "Last review\""""
BUSIEST = "ORDER BY review_comments DESC, actor"
ORGANISATIONS = """SELECT organisation AS "Organisation", people AS "People",
    review_comments AS "Review comments", review_share AS "Share of reviews", merges AS "Merges",
    merge_share AS "Share of merges", inside AS "On own people's work", across AS "On others' work",
    undecided AS "Cannot be told"
    FROM organisations ORDER BY organisation = '(unknown)', review_comments DESC, merges DESC, organisation"""
HISTORY = """SELECT *, (
    SELECT count(*) FROM (
        SELECT repo FROM exported WHERE day IS NULL AND kind IN ('opened', 'reopened', 'closed', 'merged')
            AND target != 'issue'
        GROUP BY repo, number HAVING arg_max(kind, position) LIKE '%opened' AND NOT bool_or(kind = 'merged')
    ) WHERE repo NOT IN (SELECT repo FROM 'data/history.parquet' WHERE period = h.period)
) AS before_their_first_row FROM 'data/history.parquet' h"""
"""What was opened on no known day is open in a repository before any of its months."""
NEWCOMERS = "Newcomers and regulars"
BY_NUMBER = "repo, split_part(pr, '#', 2)::INT"


class Derived:
    """One period of the export in the folder ``data``."""

    def __init__(self, first, last, where="true"):
        self.last, self.sql = last, duckdb.connect(config={"threads": 1})
        self.sql.execute(f"CREATE VIEW exported AS FROM 'data/events.parquet' WHERE {where}")
        self.sql.execute(f"SET VARIABLE first_day = DATE '{first}'; SET VARIABLE last_day = DATE '{last}'")
        self.sql.execute(FIGURES)

    def rows(self, query, show=None):
        """As a report prints them."""
        found = self.sql.sql(query)
        return [
            {name: _printed(name, value, show) for name, value in zip(found.columns, row, strict=True)}
            for row in found.fetchall()
        ]

    def measures(self):
        kinds = (("counts", number), ("durations", duration), ("shares", percent))
        return {
            name: cell for table, show in kinds for name, cell in self.rows(f"FROM {table}", show)[0].items()
        }

    def people(self, condition="true"):
        return self.rows(f"SELECT {PERSON} FROM people WHERE {condition} {BUSIEST}")


def _printed(name, value, show):
    if isinstance(value, str | date):
        return str(value)
    return (show or SHOWN_AS.get(name) or (percent if name.startswith("Share") else number))(value)


def printed_measures(page, column=1):
    """Without "at least" and "at most"."""
    tables = (page.measures(heading, column) for heading in ("Activity", "Response times", "Organisations"))
    return {name: re.sub("^at (least|most) ", "", cell) for table in tables for name, cell in table.items()}


def assert_agrees(page, now, other, before=None, committers=()):
    """Every column of figures in every table. Returns the headings of the tables that had rows."""
    assert printed_measures(page).items() <= now.measures().items()
    if other:
        assert printed_measures(page, 2).items() <= other.measures().items()
    coverage = page.measures("Coverage")
    shared = coverage.keys() & now.measures().keys()
    assert [coverage[name] for name in shared] == [now.measures()[name] for name in shared] and len(
        shared
    ) == 4
    (span,) = now.rows("SELECT min(day) || ' to ' || max(day) AS dates FROM exported WHERE target != 'issue'")
    assert coverage["Dates of the mail"] == span["dates"]

    for column, is_new in ((1, "true"), (2, "false")):
        shown = {name: cell.partition(" (")[0] for name, cell in page.measures(NEWCOMERS, column).items()}
        for derived in now.rows(f"SELECT * EXCLUDE is_new FROM welcomes WHERE is_new = {is_new}"):
            assert shown.items() <= derived.items(), (shown, derived)

    expected, checked = _tables(now, other, before or other, committers), set()
    compared = {row["Reviewer"]: row["Review comments"] for row in other.people()} if other else {}
    for heading in page.tables.keys() - {
        "Activity",
        "Response times",
        "Organisations",
        "Coverage",
        NEWCOMERS,
    }:
        rows = expected[re.sub(r"^(By organisation,|In|Waiting) .*", r"\1", heading)]
        assert len(page.tables[heading]) == len(rows), heading
        for shown, derived in zip(page.tables[heading], rows, strict=True):
            for name in shown.keys() - WORDS:
                if name == "Period before" or name.startswith("In "):
                    assert shown[name] == compared.get(shown["Reviewer"], "0")
                elif name == "Pull request":
                    assert derived[name].endswith(shown[name]), heading
                else:
                    assert re.sub(r"^at least | \((in part|no mail)\)$", "", shown[name]) == derived[name], (
                        heading, name, shown,
                    )  # fmt: skip
            checked.add(heading)
    return checked


def _tables(now, other, before, committers):
    listed = f"list_contains({[*committers, '']}, actor)"
    candidate = f"""NOT {listed}
        AND actor NOT IN (SELECT merged_by FROM pull_requests WHERE merged_by NOT NULL)
        AND (people.pull_requests >= 2 OR people.review_comments >= 3)"""
    sure = f"{candidate} AND author_unknown < people.review_comments"
    waiting = "SELECT key FROM 'waiting.parquet' WHERE waiting_on = 'reviewer'"
    here = {row["Reviewer"] for row in now.people()}
    return {
        "By repository": now.rows("""SELECT repo AS "Repository", opened AS "Opened",
            ended AS "Merged or closed", unanswered AS "Still without a review", reviewers AS "Reviewers",
            review_comments AS "Review comments", median_response AS "Median first response"
            FROM repositories WHERE opened + ended + review_comments > 0
            ORDER BY review_comments DESC, opened DESC, repo"""),
        "Trend": now.rows(f"""SELECT period AS "Month", sum(opened) AS "Opened",
            sum(merged + closed) AS "Merged or closed",
            sum(backlog) + any_value(before_their_first_row) AS "Open at the end",
            sum(review_comments) AS "Review comments",
            len(list_distinct(flatten(list(json_keys(reviewers))))) AS "Reviewers",
            list_median(flatten(list(first_response_seconds::JSON::INT[]))) AS "Median first response"
            FROM ({HISTORY}) WHERE unit = 'month' AND repo IN (SELECT repo FROM exported)
                AND last_day <= '{now.last}' AND date_diff('month', first_day, DATE '{now.last}') < 12
                AND first_day <= (SELECT max(day) FROM exported WHERE target != 'issue')
            GROUP BY period ORDER BY period"""),
        "Who reviewed": now.people(),
        "In": other and other.people(),
        "Who merged": now.rows("""SELECT actor AS "Person", count(*) AS "Merges",
            count(*) / sum(count(*)) OVER () AS "Share",
            coalesce(max(review_comments), 0) AS "Review comments"
            FROM merges LEFT JOIN people USING (actor) GROUP BY actor ORDER BY 2 DESC, actor"""),
        "By organisation": now.rows(ORGANISATIONS),
        "By organisation,": other and other.rows(ORGANISATIONS),
        "New": now.people("is_new"),
        "Departed": before and [row for row in before.people() if row["Reviewer"] not in here],
        "Reviewers who are not yet committers": now.people(sure),
        "Cannot be judged from the mail": now.people(f"{candidate} AND author_unknown = review_comments"),
        "Their whole record": now.rows(f"""SELECT actor AS "Reviewer", first_seen AS "First seen",
            months AS "Months active", c.review_comments AS "Review comments", authors AS "Authors reviewed",
            c.pull_requests AS "Pull requests", c.opened AS "Own opened", c.merged AS "Own merged"
            FROM careers c JOIN people USING (actor) WHERE {sure}
            ORDER BY people.review_comments DESC, actor"""),
        "Evidently committers, but not on the list": now.rows(f"""SELECT actor AS "Person",
            count(*) AS "Merges so far", coalesce(max(review_comments), 0) AS "Review comments in the period"
            FROM (SELECT merged_by AS actor FROM pull_requests) LEFT JOIN people USING (actor)
            WHERE actor NOT NULL AND NOT {listed} GROUP BY actor ORDER BY 2 DESC, actor"""),
        "Waiting": now.rows(f"""SELECT pr AS "Pull request",
            coalesce(CASE WHEN last_answer IS NULL THEN opened_on END, quiet_since) AS "Since",
            DATE '{now.last}' - "Since" AS "Days" FROM pull_requests
            WHERE pr IN ({waiting})
            AND (in_period(quiet_since) OR DATE '{now.last}' - quiet_since <= 90)
            ORDER BY "Since", {BY_NUMBER}"""),
        "Slowest first responses": now.rows(f"""SELECT pr AS "Pull request", opened_on AS "Opened",
            response AS "Waited" FROM pull_requests WHERE in_period(answered_on) AND response NOT NULL
            ORDER BY response DESC, {BY_NUMBER}"""),
        "Pull requests without an opening mail": now.rows(f"""SELECT pr AS "Pull request",
            (SELECT count(*) FROM reviews r WHERE r.pr = p.pr AND in_period(day)) AS "Review comments"
            FROM pull_requests p WHERE opening IS NULL AND in_period(last_day)
            ORDER BY 2 DESC, {BY_NUMBER}"""),
        "Numbers that were used again": now.rows(f"""SELECT pr AS "Pull request", opened_on AS "Opened anew"
            FROM pull_requests WHERE number_reused ORDER BY opened_on DESC, {BY_NUMBER}"""),
    }
