"""The page says what each figure rests on, and leads from it to the pull requests behind it."""

import math
import re
from datetime import timedelta
from pathlib import Path
from typing import get_args

import pytest
from playwright.sync_api import expect

from revtide.model.events import API_FORMAT, Provenance
from revtide.questions.periods import Figure
from tests.support.runners import EmbeddedRunner
from tests.support.traffic import AS_OF, NOON, event, traffic
from tests.web.serving import serving


def ago(days, minutes=0):
    return NOON - timedelta(days, minutes=-minutes)


def busy():
    """Maria merges without a word, and zoe has more to look at than bob."""
    for n in range(1, 31):
        yield event("opened", number=n, time=ago(20))
        yield event("merged", number=n, actor="maria", time=ago(19))
    for n in range(31, 61):
        yield event("opened", number=n, time=ago(3))
        yield event("changes_requested" if n % 2 else "comment", number=n, actor="zoe", time=ago(2))
        if n < 43:
            yield event("comment", number=n, actor="bob", time=ago(2, 1))
        yield event("comment", number=n, time=ago(1, n))
    yield event("opened", number=61, time=ago(8), title="Unreviewed", text="cc @carol")
    yield event("opened", number=62, time=ago(1500), title="Ancient")
    yield event("opened", number=63, time=ago(400), title="First life", actor="ivan")
    yield event("merged", number=63, time=ago(399), title="First life", actor="maria")
    yield event("opened", number=63, time=ago(5), title="Second life")


def scripted():
    """Its mail began late and says only "closed", and its one open pull request has gone silent."""
    yield event("comment", repo="acme/gears", number=1, actor="bob", time=ago(2))
    yield event("closed", repo="acme/gears", number=1, actor="asfgit", time=ago(1))
    yield event("inline_comment", repo="acme/gears", number=3, actor="undated", time=None)
    yield event("opened", repo="acme/gears", number=2, time=ago(200), title="Forgotten")


def witnessed():
    """GitHub itself tells of this repository."""
    github = {"repo": "other/tools", "provenance": Provenance(format=API_FORMAT)}
    acts = [
        ("opened", "alice", {}),
        ("converted_to_draft", "alice", {}),
        ("pushed", "alice", {}),
        ("ready_for_review", "alice", {}),
        ("review_requested", "alice", {"reviewer": "erin"}),
        ("approved", "bobby", {"comment_id": 7, "text": "Nice work"}),
    ]
    for minute, (kind, actor, fields) in enumerate(acts):
        yield event(kind, actor=actor, time=ago(1, minute), **fields, **github)
    yield event("opened", number=2, time=ago(2), **github)
    yield event("converted_to_draft", number=2, time=ago(2, 1), **github)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    runner = EmbeddedRunner(tmp_path_factory.mktemp("figures"))
    runner.write([*busy(), *scripted(), *witnessed()])
    with serving(runner.settings(projects={"Acme": ["acme/*"]})) as client:
        yield client.url


def tile(page, label):
    return page.locator(".tile").filter(has=page.get_by_text(label, exact=True)).locator("dd")


def cell(page, login, heading):
    expect(row := page.locator(f"tr[data-key='{login}']")).to_be_visible()
    return row.locator("td").nth(page.locator("table").first.locator("th").all_text_contents().index(heading))


def test_project_is_chosen_in_the_picker_and_counts_a_person_once(page, url):
    page.goto(url)
    page.get_by_label("Repository", exact=True).select_option(label="Acme")
    expect(page.locator("h1")).to_have_text("Acme · 2 repositories")
    expect(page.locator("#reviewing tbody .person")).to_have_text(["zoe", "bob", "maria"])
    expect(cell(page, "bob", "Comments")).to_have_text("13")
    expect(cell(page, "maria", "Merges")).to_have_text("30")
    expect(page.locator("#overloaded .person")).to_have_text(["zoe", "bob"])


def test_headline_figure_leads_to_its_pull_requests_page_by_page(page, url):
    page.goto(url + "?repo=acme/widgets")
    page.get_by_role("link", name="Merged: 30").click()
    expect(page.locator("h1")).to_have_text("Merged, last 30 days")
    expect(page.locator(".pager span")).to_have_text("1–25 of 30")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("tbody td > .pill")).to_have_text(["Merged"] * 5)
    page.get_by_role("link", name="7d", exact=True).click()
    expect(page.locator("h1")).to_have_text("Merged, last 7 days")
    expect(page.locator(".total")).to_have_text("0 pull requests in acme/widgets")


def test_period_on_the_chart_of_all_the_years_leads_to_its_pull_requests(page, url):
    page.goto(url + "?project=Acme")
    (canvas := page.locator("#history canvas")).scroll_into_view_if_needed()
    labels = canvas.evaluate("canvas => Chart.getChart(canvas).data.labels")
    assert (labels[0], labels[-1], len(labels)) == ("2020-05", "2024-06", 50)
    place = "(canvas, at) => ({x: Chart.getChart(canvas).getDatasetMeta(0).data[at].x, y: 100})"
    canvas.click(position=canvas.evaluate(place, labels.index("2023-12")))
    expect(page.locator("h1")).to_have_text("Opened, December 2023")
    expect(page.locator("tbody .title")).to_have_text(["Forgotten"])
    page.go_back()
    page.get_by_role("link", name="Show as a table").click()
    page.get_by_role("link", name="May 2020").click()
    expect(page.locator("tbody .title")).to_have_text(["Ancient"])


def test_what_the_mail_cannot_tell_is_said_and_an_empty_list_is_no_all_clear(page, url):
    page.goto(url + "?repo=acme/gears")
    expect(tile(page, "Merged")).to_have_text("–merges are reported as “closed”")
    expect(page.locator(".legend", has_text="Opened")).to_have_text(["OpenedClosed"] * 2)
    expect(tile(page, "Open now")).to_contain_text("≥\u202f1a lower bound")
    expect(cell(page, "bob", "Merges")).to_have_text("–")
    expect(cell(page, "bob", "Reviewer")).to_have_text("bob1 with author unknown")
    expect(cell(page, "bob", "Awaiting")).to_have_text("0")
    expect(page.locator("#attention")).to_contain_text("but 1 open pull request has gone silent")
    page.get_by_role("link", name="Show the dormant ones").click()
    expect(page.locator("tbody .title")).to_have_text(["Forgotten"])


def test_mail_from_before_merges_were_reported_never_shows_none_as_zero(page, embedded):
    then = NOON.replace(year=2017)
    embedded.write([event("opened", time=then), event("comment", actor="bob", time=then)])
    with serving(embedded.settings(as_of="latest")) as api:
        page.goto(api.url + "?more=history")
        expect(tile(page, "Merged").locator(".figure")).to_have_text("–")
        expect(cell(page, "bob", "Merges")).to_have_text("–")
        expect(page.locator("#history td")).to_contain_text(["June 2017", "1", "–", "0"])


def test_reviewers_page_in_one_repository_has_that_repositorys_figures(page, url):
    page.goto(url + "?reviewer=bob&repo=acme/gears")
    expect(tile(page, "Review comments")).to_have_text("11 in the last 30 days")
    expect(page.locator("main .notice")).to_contain_text("1 review comment of theirs")
    page.get_by_role("link", name="Show all repositories").click()
    expect(tile(page, "Review comments")).to_have_text("1313 in the last 30 days")
    page.goto(url + "?view=reviewers&repo=acme/gears")
    expect(cell(page, "bob", "All time")).to_have_text("1")


def test_waiting_list_holds_verdicts_too_and_is_as_long_as_its_figure(page, url):
    page.goto(url + "?reviewer=zoe")
    expect(tile(page, "Awaiting").locator(".figure")).to_have_text("30")
    page.get_by_role("link", name="Show all 30").click()
    expect(page.locator(".total")).to_have_text("30 pull requests")
    expect(page.locator("tbody .meta")).to_contain_text([f"#{n} " for n in range(60, 35, -1)])


def test_reused_number_is_said(page, url):
    page.goto(url + "?pr=acme/widgets%2363")
    expect(page.locator("h1")).to_have_text("Second life")
    expect(page.locator(".byline")).to_contain_text("Opened by alice")
    expect(page.locator("main .notice")).to_contain_text("An earlier pull request had this number")


def test_search_puts_the_exact_match_first_whichever_repository_is_picked(page, url):
    page.goto(url + "?repo=acme/widgets&q=7")
    expect(page.locator("tbody .meta").first).to_contain_text("acme/widgets#7 ")
    page.get_by_role("searchbox").fill("https://github.com/acme/gears/pull/2/files")
    expect(page.locator("tbody .title")).to_have_text(["Forgotten"])
    page.get_by_role("searchbox").fill("bobby")
    page.locator(".chips .person").click()
    expect(page.locator(".byline")).to_contain_text("Has no part in acme/widgets")


def test_undated_comments_lead_to_their_pull_request_and_file(page, url):
    page.goto(url + "?reviewer=undated")
    expect(page.locator(".tally .path")).to_have_text(["src/main.py"])
    page.get_by_role("link", name="Pull requests reviewed: 1").click()
    expect(page.locator("tbody .meta")).to_contain_text(["acme/gears#3 "])


def test_everyone_of_all_time_is_in_the_order_of_all_time(page, url):
    page.goto(url + "?window=1d&project=Acme")
    page.get_by_role("link", name="Everyone, of all time").click()
    expect(page.locator("td.sorted")).to_have_text(["15", "13", "1", "0", "0"])


def test_what_github_tells_reads_well_and_ends_the_caveat_on_approvals(page, url):
    page.goto(url + "?view=pull-requests&repo=other/tools")
    expect(page.locator("td > .pill")).to_have_text(["Open", "Draft"])
    expect(page.locator("tbody .meta").first).to_contain_text(
        "review requested from erin · endorsed by bobby"
    )
    expect(page.locator("#caveats")).to_have_text("These figures rest on GitHub’s API")
    page.locator("tbody .title").first.click()
    expect(page.locator(".happening")).to_contain_text(
        [
            "opened",
            "marked it as a draft",
            "pushed",
            "ready for review",
            "requested a reviewfromerin",
            "approved",
        ]
    )
    expect(page.locator(".side")).to_contain_text("erinreview requested")
    page.goto(url)
    expect(page.locator("#caveats li").first).to_contain_text(
        re.compile("^Approvals are mostly invisible.* This holds for acme/widgets and acme/gears.$")
    )


def number_in(shown):
    """Of a count or, in seconds, of a time."""
    amount, _, unit = str(shown).removeprefix("≥\u202f").replace(",", "").partition(" ")
    return float(amount) * {"": 1, "s": 1, "min": 60, "h": 3600, "days": 86400}[unit]


def is_borne_out(label, shown, title, rows, amounts):
    if re.search("(?i)median|respon|time to|nine in ten", label):
        times = sorted(map(number_in, amounts))
        rank = math.ceil(0.9 * rows) - 1 if label.startswith("Nine") else (rows - 1) / 2
        rounding = 0.06 if isinstance(shown, int | float) else 0  # A chart holds the exact time.
        least, most = times[math.floor(rank)] * (1 - rounding), times[math.ceil(rank)] * (1 + rounding)
        return least <= number_in(shown) <= most
    if re.search("(?i)comments|replies|files|^all time|^last|these days", label):
        return sum(map(number_in, amounts)) == number_in(shown)
    return rows == number_in(shown)


def test_every_tile_cell_and_series_leads_to_a_list_that_bears_it_out(page, embedded):
    embedded.write(traffic(5, 200))
    views = [
        "?more=history",
        *(f"?measure={name}" for name in ("backlog", "comments", "reviewers", "response", "merging")),
        "?repo=acme/widgets&window=90d",
        "?view=reviewers",
        "?view=reviewers&figure=review_comments&period=2024-06&repo=acme/widgets",
        "?view=repositories&window=7d",
        "?reviewer=bob",
        "?reviewer=carol&repo=acme/gears",
    ]
    with serving(embedded.settings(as_of=str(AS_OF))) as api:
        page.goto(api.url)
        expect(page.locator("#history canvas")).to_be_visible()
        figures = page.evaluate(Path(__file__).with_name("walk.js").read_text(), views)
    counting = [one for one in figures if re.match("(≥.)?[1-9]|0[. ]", str(one["shown"]))]
    assert {one["label"] for one in counting if not one["list"]} <= {
        "Overloaded"
    }  # Its people are beside it.
    led = [one for one in counting if one["list"]]
    wrong = [one for one in led if not is_borne_out(one["label"], one["shown"], **one["list"])]
    assert not wrong, "\n".join(map(str, wrong))
    kinds = {re.search(r"figure=(\w+)|$", one["href"])[1] for one in led}
    assert kinds >= {*get_args(Figure), "new_reviewers"}
