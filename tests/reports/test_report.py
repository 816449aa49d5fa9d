from datetime import date, timedelta
from itertools import count
from pathlib import Path

import pytest

from revtide.model.events import API_FORMAT, Provenance
from revtide.model.rejected import Rejected
from revtide.reports.charts import axis_top
from revtide.reports.measures import Measure, percent
from revtide.reports.periods import Period
from revtide.runners import open_sink
from revtide.support.errors import RevtideError
from tests.reports.reading import Page, at
from tests.support.processes import complete
from tests.support.traffic import event

MAY = ("--from", "2024-05-01", "--to", "2024-05-31")
IDS = count(100)


def opened(number, when, **fields):
    return event("opened", number=number, actor="author", time=at(when), **fields)


def said(actor, number, when, **fields):
    return event("comment", number=number, actor=actor, time=at(when), comment_id=next(IDS), **fields)


@pytest.fixture
def report(command, embedded):
    def read(events, *flags):
        embedded.write(events)
        return Page.of_markdown(command("report", *flags).out)

    return read


def two_months():
    return [
        *(opened(1, "2024-04-01"), said("ann", 1, "2024-04-01 02:00"), said("gone", 1, "2024-04-20")),
        *(opened(2, "2024-05-02"), said("ann", 2, "2024-05-02 01:00"), said("newcomer", 2, "2024-05-03")),
        *(opened(3, "2024-05-10"), said("newcomer", 1, "2024-05-30"), said("author", 2, "2024-05-04")),
        said("lint[bot]", 3, "2024-05-11"),
    ]


def test_two_whole_months_are_compared_and_turnover_is_named(report):
    page = report(two_months(), *MAY)

    assert page.tables["Activity"][0] == {
        "Measure": "Pull requests opened", "May 2024": "2", "April 2024": "1", "Change": "+1 (+100%)",
    }  # fmt: skip
    assert page.measures("Response times", 3)["First response, median"] == "−1.0 h (−50%)"
    assert page.column("Who reviewed", "Share") == ["67%", "33%"]
    assert page.column("New", "Reviewer") == ["newcomer"]
    assert "starts only 30 days before" in page.text["New"]
    assert page.column("Departed", "Reviewer") == ["gone"]
    assert page.headings[-1] == "Coverage"
    assert "https://github.com/acme/widgets/pull/2" in page.links


def test_wait_for_a_first_review_runs_from_the_opening_though_the_author_asks_again(report):
    events = [*two_months(), said("author", 3, "2024-05-29"), opened(9, "2023-01-01")]
    page, heading = report(events, *MAY), "Waiting on a reviewer on 2024-05-31"

    assert [(row["Pull request"], row["Reviewed by"], row["Days"]) for row in page.tables[heading]] == [
        ("widgets#2", "ann, newcomer", "27"),
        ("widgets#3", "none seen", "21"),
    ]
    assert "Left out: 1 open pull request" in page.text[heading]


def test_first_month_of_an_archive_compares_nothing_and_calls_nobody_new(report):
    page = report(two_months(), "--from", "2024-04-01", "--to", "2024-04-30")

    assert list(page.tables["Activity"][0]) == ["Measure", "April 2024"]
    assert "no mail from the period before (March 2024)" in page.all_text
    assert "everyone would look new" in page.text["New"]
    assert page.tables["New"] == page.tables["Departed"] == []


def test_period_before_with_months_missing_is_shown_without_a_change(report):
    events = [opened(7, "2023-11-05"), opened(8, "2024-02-10"), *two_months(), opened(9, "2024-06-30")]
    page = report(events, "--quarter", "2024Q2")

    assert list(page.tables["Activity"][0]) == ["Measure", "2024 Q2", "2024 Q1 (in part)"]
    assert page.measures("Coverage")["Months without mail"] == "2023-12 to 2024-01, 2024-03"


def test_period_that_is_not_over_counts_waits_up_to_today(report, monkeypatch):
    monkeypatch.setattr("revtide.cli.report.today", lambda: date(2024, 5, 12))
    page = report(two_months(), *MAY)

    assert page.column("Waiting on a reviewer on 2024-05-12", "Days") == ["8", "2"]
    assert "The period is not over" in page.all_text
    assert "Change" not in page.tables["Activity"][0]


def test_period_without_mail_gets_the_coverage_and_no_zeros(command, embedded):
    embedded.write(two_months())
    result = command("report", "--quarter", "2025Q1")

    assert Page.of_markdown(result.out).headings == ["", "Coverage"]
    assert "the mail runs from 2024-04-01 to 2024-05-30" in result.err


@pytest.mark.parametrize(("year", "why"), [(2017, "Mail from before 2019"), (2024, "where a script merges")])
def test_merges_are_unknown_rather_than_zero_where_every_end_reads_closed(report, year, why):
    events = [opened(1, f"{year}-05-01"), said("ann", 1, f"{year}-05-02")]
    page = report([*events, event("closed", time=at(f"{year}-05-03"))])

    assert page.measures("Activity")["Merged or closed"] == "1"
    assert "Of these, reported as merged" not in page.measures("Activity")
    assert "Merges" not in page.tables["Who reviewed"][0]
    assert why in page.all_text
    assert "Approvals" not in page.measures("Activity")


def test_silent_merger_is_named_and_a_merge_is_a_first_response(report):
    page = report([*two_months(), event("merged", number=3, actor="quiet", time=at("2024-05-12"))], *MAY)

    assert page.tables["Who merged"] == [
        {"Person": "quiet", "Merges": "1", "Share": "100%", "Review comments": "0"}
    ]
    assert page.measures("Activity", 2)["Of these, reported as merged"] == "0"
    assert page.tables["Slowest first responses"][0]["Answered by"] == "quiet"


def test_backlog_is_a_lower_bound_without_a_change_once_an_opening_is_missing(report):
    assert report(two_months(), *MAY).measures("Activity")["Open at the end"] == "3"
    page = report([said("ann", 50, "2024-05-05")], *MAY)

    assert list(page.tables["Activity"][3].values()) == ["Open at the end", "at least 3", "1", "–"]
    assert page.column("Trend", "Open at the end") == ["1", "at least 3"]
    assert "which left at least 3 open" in page.text["Summary"]


def test_trend_has_the_backlog_that_a_report_on_each_month_has(report):
    undated = [event("opened", repo="acme/gears", time=None), said("ann", 1, "2024-05-09", repo="acme/gears")]
    page = report([*two_months(), *undated], *MAY)

    assert [page.measures("Activity", column)["Open at the end"] for column in (2, 1)] == ["2", "4"]
    assert page.column("Trend", "Open at the end") == ["2", "4"]


def test_summary_gives_the_main_figures_and_names_nobody(report):
    assert report(two_months(), *MAY).text["Summary"].strip() == (
        "In May 2024, acme/widgets had 2 pull requests opened (April 2024: 1) and 0 merged or closed"
        " (April 2024: 0), which left 3 open. 2 people (April 2024: 2) wrote 3 review comments"
        " (April 2024: 2), and 1 of them wrote at least half. The median wait for a first response was 1.0 h"
        " (April 2024: 2.0 h). The figures come from events that name no source. They do not show silent"
        " approvals."
    )


def test_report_names_its_witnesses_and_drops_the_caveats_that_github_answers(report):
    api, mail = Provenance(format=API_FORMAT), Provenance(format="G5", list="dev.example.org")
    page = report([one.model_copy(update={"provenance": api}) for one in two_months()], *MAY)

    assert page.text["Summary"].strip().endswith("The figures come from GitHub's API.")
    assert page.measures("Activity")["Approvals"] == "0"
    assert "mail" not in page.all_text.lower()

    page = report([opened(7, "2024-05-20", provenance=mail)], *MAY)

    assert "from GitHub's API and the notifications on mailing lists. They do not show every" in page.all_text
    assert "For 1 of the 4 active pull requests, no source reports approvals" in page.text[""]
    assert page.measures("Activity")["Approvals"] == "at least 0"
    assert page.measures("Coverage")["Active pull requests that rest on GitHub's API"] == "3"


def test_deleted_accounts_comments_count_but_are_not_ranked(report):
    page = report([*two_months(), *(said("ghost", 2, "2024-05-20") for _ in range(5))], *MAY)

    assert page.measures("Activity")["Review comments"] == "8"
    assert page.column("Who reviewed", "Reviewer") == ["newcomer", "ann"]
    assert page.column("New", "Reviewer") == ["newcomer"]
    assert "include 5 from deleted accounts" in page.text["Who reviewed"]


def test_a_quick_close_does_not_make_newcomers_look_quickly_answered(report):
    events = two_months()
    for n, who in enumerate(("spam1", "spam2", "dee", "lint[bot]"), 20):
        events.append(event("opened", number=n, actor=who, time=at("2024-05-15")))
    events += [event("closed", number=n, actor="ann", time=at("2024-05-15 00:01")) for n in (20, 21)]
    page = report([*events, said("ann", 22, "2024-05-15 09:00")], *MAY)

    assert [list(row.values()) for row in page.tables["Newcomers and regulars"]] == [
        ["Pull requests opened", "3", "2"],
        ["First answered by a comment or review", "1 (33%)", "1 (50%)"],
        ["Closed without a word", "2 (67%)", "0 (0%)"],
        ["No response from anyone else", "0 (0%)", "1 (50%)"],
        ["Median wait, where a comment or review came first", "9.0 h", "1.0 h"],
    ]


def crowd(numbers):
    return [said(f"guest{n}", number, "2024-05-20") for n, number in enumerate(numbers)]


@pytest.mark.parametrize(
    ("more", "explained"),
    [
        (
            crowd([2] * 7 + [3] * 7 + [*range(30, 36)]),
            [
                "21 people reviewed for the first time, but 14 of them on just one of 2 pull requests"
                " (widgets#2, widgets#3).",
                "rise in reviewers comes from just 2 pull requests (widgets#2, widgets#3), with 15 in May",
            ],
        ),
        (
            [said("ann", 2, "2024-05-20") for _ in range(20)],
            ["rise in review comments comes from just 1 pull request (widgets#2), with 22 in May 2024."],
        ),
        (
            [said("gone", n, "2024-04-20") for n in range(30, 50)],
            ["fall in review comments comes from just 1 account, with 21 in April 2024 and 0 in May 2024."],
        ),
        (
            [opened(n, "2024-05-20") for n in range(30, 50)],
            ["rise in pull requests opened comes from just 1 account, with 22 in May 2024 and 1 in April"],
        ),
        (crowd(range(30, 50)), []),
    ],
)
def test_summary_says_when_a_few_pull_requests_or_people_explain_a_change(report, more, explained):
    summary = report([opened(9, "2023-01-01"), *two_months(), *more], *MAY).text["Summary"]

    assert [sentence for sentence in explained if sentence not in summary] == []
    assert ("just" in summary) == bool(explained)


def test_report_says_only_what_the_mail_shows(report):
    page = report([opened(1, "2024-05-01"), opened(2, "2024-05-31")], "--quarter", "2024Q2")

    assert "nobody" not in page.all_text.lower()
    assert "The mail shows no review comment" in page.text["Who reviewed"]
    assert page.measures("Coverage")["Months without mail"] == "2024-06"


@pytest.mark.parametrize(
    ("against", "heading"),
    [
        ("year-before", "May 2023"),
        ("Last year", "May 2023"),
        ("2023-05", "May 2023"),
        ("May 2023", "May 2023"),
        ("2023-05-01..2023-05-31", "May 2023"),
        ("q2 2023", "2023 Q2 (in part)"),
        ("2023", "2023 (in part)"),
        ("2023-05-02 to 2023-05-20", "2023-05-02 to 2023-05-20"),
        ("old", "Old"),
        ("https://github.com/acme/gears", "acme/gears"),
    ],
)
def test_against_takes_a_period_or_a_project_as_people_write_them(report, against, heading):
    Path("my.toml").write_text('[projects]\nOld = ["acme/g*"]')
    gears = [opened(n, f"2024-05-{day}", repo="acme/gears") for n, day in enumerate(("01", "02", "31"), 1)]
    events = [*two_months(), *gears, *(opened(10 + day, f"2023-05-{day:02}") for day in (2, 10, 20))]
    flags = ("--repo", "acme/widgets", "--config", "my.toml", "--against", against)
    opening = report([*events, said("ann", 12, "2023-05-31")], *MAY, *flags).tables["Activity"][0]

    assert list(opening.items())[2] == (heading, "3")
    assert list(opening.values())[3:] == (["−1 (−33%)"] if not heading.startswith("2023") else [])


def test_project_counts_a_person_once_and_takes_the_median_of_all_its_pull_requests(report):
    events = [opened(1, "2024-05-01", repo="acme/other"), said("bob", 1, "2024-05-02", repo="acme/other")]
    for repo, number, hour in (("acme/gears", 1, 1), ("acme/gears", 2, 2), ("acme/widgets", 1, 20)):
        events += [
            opened(number, "2024-05-01", repo=repo),
            said("ann", number, f"2024-05-01 {hour:02}", repo=repo),
        ]
    page = report(events, "--repo", "acme/g*", "--repo", "acme/widgets")

    assert page.measures("Activity")["Reviewers"] == "1"
    assert page.measures("Response times")["First response, median"] == "2.0 h"


def test_repository_whose_archive_starts_between_the_periods_is_pointed_out(report):
    page = report([*two_months(), *(opened(n, "2024-05-15", repo="acme/late") for n in range(1, 9))], *MAY)

    assert "The mail of acme/late (2024-05-15) does not reach over both periods" in page.text[""]
    assert "April 2024" not in page.text["Summary"]


def test_number_that_was_used_again_is_said(report):
    earlier = [opened(3, "2023-01-01"), event("merged", number=3, time=at("2023-01-02"))]
    page = report([*earlier, *two_months()], *MAY)

    assert "1 number was used again" in page.text[""]
    assert page.column("Numbers that were used again", "Pull request") == ["widgets#3"]


def test_candidates_record_is_given_and_whoever_merged_is_no_candidate(report):
    Path("committers.txt").write_text("author\n")
    own = [
        event("opened", number=n, actor="newcomer", time=at(day))
        for n, day in ((5, "2024-01-09"), (6, "2024-05-09"))
    ]
    merge = event("merged", number=5, actor="ann", time=at("2024-02-01"))
    page = report(
        [*two_months(), *own, merge, said("ann", 6, "2024-05-10")], *MAY, "--committers", "committers.txt"
    )

    (now,) = page.tables["Reviewers who are not yet committers"]
    assert (now["Reviewer"], now["Own opened"], now["Own merged"]) == ("newcomer", "1", "0")
    assert page.tables["Their whole record"] == [{
        "Reviewer": "newcomer", "First seen": "2024-01", "Months active": "2", "Review comments": "2",
        "Pull requests": "2", "Own opened": "2", "Own merged": "1", "Authors reviewed": "1",
        "Most often": "author",
    }]  # fmt: skip
    assert page.column("Evidently committers, but not on the list", "Person") == ["ann"]


def test_coverage_counts_undated_events_missing_openings_and_distinct_rejections(report, embedded):
    async def reject():
        large, small = Rejected(b"x" * 300_000, "a.mbox", "too <large>"), Rejected(b"y", "a.mbox", "no URL")
        async with open_sink(embedded.settings()) as sink:
            await sink.write([], [large, small, small])

    complete(reject())
    page = report([said("ann", 5, "2024-05-02"), event("comment", number=6, time=None)], *MAY)

    coverage = page.measures("Coverage")
    assert coverage["Events without a date, in no period"] == "1"
    assert coverage["Mail rejected, in the whole store"] == "2"
    assert page.measures("Mail rejected") == {"no URL": "1", "too <large>": "1"}
    assert page.column("Pull requests without an opening mail", "Pull request") == ["widgets#5"]
    assert "Of 1 review comment, 1 may be an author's own" in page.all_text


def test_committers_are_left_out_under_any_alias_and_possible_authors_are_set_apart(report):
    Path("committers.txt").write_text("@Old-Ann\nauthor\n")
    busy = [said(who, number, "2024-05-20") for who, number in 3 * [("ann", 2), ("self", 77)]]
    events = [*two_months(), *busy, said("once", 2, "2024-05-21")]
    page = report(events, *MAY, "--committers", "committers.txt", "--aliases", "old-ann=ann")

    assert page.column("Reviewers who are not yet committers", "Reviewer") == ["newcomer"]
    assert page.column("Cannot be judged from the mail", "Reviewer") == ["self"]


def test_list_of_committers_that_matches_nobody_is_doubted(report):
    Path("ids.txt").write_text("jdoe\n")
    assert "Check that it holds GitHub logins" in report(two_months(), "--committers", "ids.txt").all_text


def test_renamed_repository_is_one_under_either_name(report):
    events = [opened(1, "2024-05-01", repo="acme/old"), said("author", 1, "2024-05-02")]
    others = [opened(1, "2024-05-01", repo="acme/gears")]
    page = report(events + others, "--repo", "Acme/Old", "--renamed-repos", "acme/old=acme/widgets")

    assert [page.measures("Activity")[name] for name in ("Pull requests opened", "Author replies")] == [
        "1"
    ] * 2


def test_period_may_be_longer_than_any_stored_window(report):
    page = report([opened(1, "2010-01-01"), said("ann", 1, "2010-01-02"), said("ann", 1, "2024-01-01")])
    assert page.measures("Activity")["Review comments"] == "2"


def test_cut_table_says_how_many_rows_there_were(report):
    page = report(two_months(), *MAY, "--limit", 1)

    assert page.column("Who reviewed", "Reviewer") == ["newcomer"]
    assert "The first 1 of 2." in page.text["Who reviewed"]


@pytest.mark.parametrize("file_format", ["markdown", "html"])
def test_titles_stay_text_and_links_lead_only_to_github(command, embedded, file_format):
    titles = [
        "a | b \\| `c` *d* _e_ ~~f~~ &amp; \\",
        "x](http://example.org) ![i](http://example.org/i.png) <http://example.org>",
        '</a></td><script>alert(1)</script><img src="x"> {{ 7 * 7 }}',
    ]
    events = [
        opened(n, "2024-05-01", title=one, url="javascript:alert(1)") for n, one in enumerate(titles, 1)
    ]
    embedded.write([*events, opened(9, "2024-05-01", title="two\nlines \x1b[2J \u202e", repo="a_/_b_")])
    out = command("report", "--format", file_format).out
    page = Page(out) if file_format == "html" else Page.of_markdown(out)

    assert page.column("Waiting on a reviewer on 2024-05-01", "Title") == [
        r"two\nlines \x1b[2J \u202e",
        *titles,
    ]
    assert all(link.startswith("https://github.com/") for link in page.links)
    assert page.tags.isdisjoint({"script", "img", "code", "s", "link"})


def test_html_is_told_by_the_suffix_and_draws_the_counts_of_both_periods(command, embedded):
    embedded.write(two_months())
    command("report", *MAY, "-o", "may.HTML")
    html = Path("may.HTML").read_text(encoding="utf-8")
    reviews = html.split("Review comments per day")[2].split("</svg>")[0]

    assert reviews.count('class="earlier"') == 30
    assert reviews.count(": 1</title>") == 5
    assert "<title>30 May: 1</title>" in reviews
    assert "url(" not in html


def test_from_is_also_a_variable_and_a_key_in_the_file(command, embedded, monkeypatch):
    embedded.write(two_months())
    Path("my.toml").write_text("[report]\nfrom = 2024-05-03\nto = '2024-05-31'\n")
    assert "# Code review, 2024-05-03 to 2024-05-31" in command("report", "--config", "my.toml").out
    monkeypatch.setenv("REVTIDE_FROM", "2024-05-01")
    assert "# Code review, May 2024" in command("report", "--config", "my.toml").out
    assert "# Code review, 2024-05-02 to" in command("report", "--from", "2024-05-02").out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--from 2024-06-01 --to 2024-05-01", "is after --to"),
        ("--from 01/05/2024", "--from: '01/05/2024' is not a day"),
        ("--to 0001-01-01", "between the years"),
        ("--from 2024-07-01", "the mail runs from 2024-04-01 to 2024-05-30"),
        ("--quarter 2024Q5", "not a quarter"),
        ("--quarter 2999Q1", "starts on 2999-01-01"),
        ("--quarter 2024Q2 --to 2024-05-01", "either --quarter"),
        ("--against 2023Q5", "'2023Q5' is neither a period nor a project"),
        ("--against 01/02/2023", "neither a period nor a project"),
        ("--against 2023..2022", "ends before it starts"),
        ("--against 2999", "starts on 2999-01-01"),
        ("--format pdf", "choose markdown or html"),
        ("-o report.pdf", r"does not write \.pdf"),
        ("-o missing/report.md", "cannot write missing/report.md"),
        ("--repo acme/nothing", "no dated event of acme/nothing"),
    ],
)
def test_mistaken_flags_are_named(command, embedded, flags, message):
    embedded.write(two_months())
    with pytest.raises(RevtideError, match=message):
        command("report", *flags.split())


@pytest.mark.parametrize(
    ("first", "last", "name", "before"),
    [
        ("2024-01-01", "2024-03-31", "2024 Q1", "2023 Q4"),
        ("2024-10-01", "2024-12-31", "2024 Q4", "2024 Q3"),
        ("2024-03-01", "2024-03-31", "March 2024", "February 2024"),
        ("2024-01-01", "2024-12-31", "2024", "2023"),
        ("2024-02-01", "2024-04-30", "2024-02-01 to 2024-04-30", "2023-11-01 to 2024-01-31"),
        ("2024-03-01", "2024-03-30", "2024-03-01 to 2024-03-30", "2024-01-31 to 2024-02-29"),
        ("2024-03-01", "2024-03-01", "2024-03-01", "2024-02-29"),
    ],
)
def test_period_before_ends_the_day_before_and_matches_in_months_or_days(first, last, name, before):
    period = Period(date.fromisoformat(first), date.fromisoformat(last))

    assert (period.name, period.before().name) == (name, before)
    assert period.before().last + timedelta(days=1) == period.first


def test_year_before_keeps_whole_months_whole_across_a_leap_day():
    assert Period(date(2025, 2, 1), date(2025, 2, 28)).year_before().last == date(2024, 2, 29)
    assert Period(date(2024, 2, 29), date(2024, 3, 2)).year_before().dates == "2023-02-28 to 2023-03-02"


def test_axis_holds_the_highest_bar_without_dwarfing_it_and_halves_evenly():
    for highest in range(3000):
        top = axis_top(highest)
        assert highest <= top <= max(2, highest * 1.5)
        assert top % 2 == 0


def test_small_change_is_never_a_signed_zero():
    assert Measure(999).change_from(Measure(1000)) == "−1 (under 1%)"
    assert Measure(0.003, percent).change_from(Measure(0.004, percent)) == "under 1 pp"
    assert Measure(0.35, percent).change_from(Measure(0.58, percent)) == "−23 pp"
