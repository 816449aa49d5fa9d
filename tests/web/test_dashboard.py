"""The page, in headless Chromium."""

import re
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.runners import EmbeddedRunner
from tests.support.traffic import NOON, event
from tests.web.serving import serving

A4_WIDTH = 688
"""In pixels, between the margins."""
MARKUP = "<img src=x onerror=alert(1)>"
LINKS = {
    "javascript:alert(1)": None,
    "http://github.com/acme/widgets/pull/1": None,
    "data:text/html,hello": None,
    "//elsewhere.example/": None,
    "https://github.com/acme/widgets/pull/1#discussion_r7": "GitHub",
    "https://github.com.elsewhere.example/": "github.com.elsewhere.example",
}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    def ago(days):
        return NOON - timedelta(days)

    marked = {"title": MARKUP, "path": f"src/{MARKUP}.py", "text": f"<script>alert(2)</script>{MARKUP}"}
    long = {"repo": "acme/gears", "number": 3, "title": "Unbroken" * 30, "path": "deep/" * 50 + "x" * 90}
    runner = EmbeddedRunner(tmp_path_factory.mktemp("dashboard"))
    runner.write([
        event("opened", title=MARKUP, time=ago(20)),
        *(event("inline_comment", actor="bob", comment_id=n, time=ago(15), url=link, **marked)
          for n, link in enumerate(LINKS)),
        event("opened", number=2, title="Nobody has looked", time=ago(9)),
        event("opened", time=ago(1), **long),
        event("inline_comment", actor="carol", text="word" * 200, **long),
        event("comment", actor="SparkQA", **long),
        event("opened", repo="acme/gears", number=50, actor="newcomer", title="Fix a typo", time=ago(40)),
        *(event("opened", repo="acme/gears", number=n, title=f"Chore {n}", time=ago(n))
          for n in range(100, 112)),
    ])  # fmt: skip
    return runner


@pytest.fixture(scope="module")
def url(written):
    with serving(written.settings()) as client:
        yield client.url


def chosen(page):
    return {name: values[0] for name, values in parse_qs(urlsplit(page.url).query).items()}


def ranked(page):
    return page.locator("#reviewing tbody .person")


def test_overview_answers_the_questions_in_order(page, url):
    page.goto(url)
    expect(page.locator("main h2")).to_have_text(
        [
            "What needs attention",
            "Who is reviewing",
            "How the repositories are doing",
            "Over the years",
            "Pull requests",
        ]
    )
    expect(page.locator("#freshness")).to_have_text(
        "No feed is runningAs of 30 Jun 2024Newest event 30 Jun 2024, 12:00"
    )
    expect(page.locator("#attention li .meta")).to_have_text(
        [
            "acme/widgets#2 · by alice · needs a first review",
            "acme/widgets#1 · by alice · needs an answer from alice",
            "acme/gears#50 · by newcomer · needs a first review",
        ]
    )
    expect(ranked(page)).to_have_text(["bob", "carol"])
    expect(page.locator(".verdict")).to_have_text(
        "1 of 2 reviewers wrote at least half of the 7 review comments."
    )
    drawn = "Chart.getChart(document.querySelector('#health canvas')).data.datasets[0].data"
    assert sum(page.evaluate(drawn)) == 4
    expect(page.locator("footer")).to_contain_text("Closed does not mean rejected")


@pytest.mark.parametrize("view", ["", "?pr=acme/widgets%231", "?reviewer=bob", f"?q={MARKUP}"])
def test_markup_in_a_title_path_or_comment_shows_as_typed(page, url, view):
    page.goto(url + view)
    expect(page.get_by_text(MARKUP, exact=True).first).to_be_visible()
    if "pr=" in view or "reviewer=" in view:
        expect(page.locator(".said").first).to_have_text(f"src/{MARKUP}.py<script>alert(2)</script>{MARKUP}")
    assert page.locator("main img, main script").count() == 0


def test_only_https_addresses_become_links_and_a_stranger_is_not_called_github(page, url):
    page.goto(url + "?pr=acme/widgets%231")
    links = page.locator(".timeline .inline_comment .outward")
    expect(links).to_have_count(len(LINKS))
    assert links.evaluate_all("links => links.map(link => [link.href, link.textContent])") == [
        [address, label] if label else ["https://github.com/acme/widgets/pull/1", "GitHub"]
        for address, label in LINKS.items()
    ]


def test_choices_are_kept_in_the_url_and_survive_a_reload_and_the_back_button(page, url):
    page.goto(url)
    page.get_by_role("link", name="7d", exact=True).click()
    expect(ranked(page)).to_have_text(["carol"])
    page.get_by_label("Repository", exact=True).select_option(label="acme/gears")
    expect(page.locator("h1")).to_have_text("acme/gears")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#pull-requests tbody tr")).to_have_count(4)
    assert chosen(page) == {"window": "7d", "repo": "acme/gears", "page": "2"}
    page.get_by_role("searchbox").fill("chore 105")
    expect(page.locator("tbody .title")).to_have_text(["Chore 105"])
    assert chosen(page) == {"window": "7d", "repo": "acme/gears", "q": "chore 105"}

    page.reload()
    expect(page.locator("tbody .title")).to_have_text(["Chore 105"])
    expect(page.get_by_role("searchbox")).to_have_value("chore 105")
    expect(page.locator("#repo")).to_have_value("?repo=acme%2Fgears")
    expect(page.locator("#windows [aria-current]")).to_have_text("7d")
    page.go_back()
    expect(page.locator("#pull-requests tbody tr")).to_have_count(4)


def test_keyboard_alone_leads_from_a_search_to_a_reviewers_comment(page, url):
    page.goto(url)
    expect(ranked(page)).to_have_count(2)
    page.keyboard.press("/")
    page.keyboard.type("carol")
    expect(page.locator("h1")).to_have_text("Results for “carol”")
    for _ in range(3):
        page.keyboard.press("Tab")
    expect(page.locator(".chips .person")).to_be_focused()
    expect(page.locator(":focus")).to_have_css("outline-style", "solid")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("carol")
    expect(page.locator("main")).to_be_focused()
    expect(page.locator(".timeline .outward")).to_be_visible()
    presses = (page.keyboard.press("Tab") for _ in range(12))
    assert any(page.locator(".timeline .outward:focus").count() for _ in presses)


def test_no_view_is_wider_than_a_phone(page, url):
    page.set_viewport_size({"width": 340, "height": 700})
    for view in (
        "",
        "?repo=acme/gears",
        "?pr=acme/gears%233",
        "?reviewer=carol",
        "?q=unbroken",
        "?inbox=alice",
        "?view=pull-requests&period=2024-06",
    ):
        page.goto(url + view)
        expect(page.get_by_text(re.compile("^Unbroken")).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, view
    page.goto(url + "?view=reviewers")
    assert page.locator("table").evaluate("table => table.offsetWidth < table.parentElement.clientWidth")
    page.goto(url + "?pr=acme/gears%233")
    expect(page.locator(".timeline .path").first).to_be_visible()
    is_whole = "part => part.scrollWidth <= part.clientWidth + 1 && part.getBoundingClientRect().right <= 340"
    assert all(part.evaluate(is_whole) for part in page.locator(".path, .path > *").all())


def test_theme_follows_the_system_until_it_is_switched(page, url):
    page.emulate_media(color_scheme="dark")
    page.goto(url)
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "light")


def test_unknown_pull_request_is_explained(page, url):
    page.goto(url + "?pr=acme/widgets%23999&window=never&page=-1")
    expect(page.locator("main")).to_contain_text("Nothing about acme/widgets#999 has been read.")


def test_misspelt_address_and_failing_server_are_explained_in_plain_words(page, url):
    for address, words in (
        ("?repo=no/such", "Nothing about no/such has been read."),
        ("?repo=widgets", "'widgets' is not a repository"),
        ("?view=pull-requests&state=draft", "The state should be 'open', "),
        ("?view=attention&repo=no/such", "Nothing about no/such has been read."),
        ("?inbox=alice&repo=no/such", "Nothing about no/such has been read."),
        ("?inbox=alice&repo=acme/widgets,acme/gaers", "Did you mean acme/gears?"),
        ("?view=attention&repo=acme/widgets,acme/gaers", "Did you mean acme/gears?"),
        ("?view=attention&page=9", "This page is past the end of the list."),
        ("?view=pull-requests&page=9", "This page is past the end of the list."),
    ):
        page.goto(url + address)
        expect(page.locator("main")).to_contain_text(words)
    for fail, words in (
        (lambda route: route.abort(), "The server did not answer."),
        (
            lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"),
            "The server reported a failure.",
        ),
    ):
        page.route("**/api/v1/attention*", fail)
        page.goto(url)
        expect(page.locator("main p")).to_have_text(f"{words} The page keeps trying.")
        page.unroute("**/api/v1/attention*")
    expect(ranked(page)).to_have_count(2)


@pytest.mark.parametrize("words", ["@newcomer", "PR 50", '"a typo"', "newcomer"])
def test_search_takes_words_as_people_type_them_and_offers_to_look_everywhere(page, url, words):
    page.goto(url + "?repo=acme/widgets")
    page.get_by_role("searchbox").fill(words)
    page.get_by_role("link", name="Search all repositories").click()
    expect(page.locator("tbody .title")).to_have_text(["Fix a typo"])


def test_person_who_has_only_opened_pull_requests_is_found_and_has_a_page(page, url):
    page.goto(url + "?q=newcom")
    page.locator(".chips .person").click()
    expect(page.locator("#opened .title")).to_have_text(["Fix a typo"])
    expect(page.locator(".timeline .verb")).to_have_text(["opened"])


def test_going_back_returns_to_the_same_place_measure_and_link(page, url):
    page.goto(url)
    page.get_by_role("link", name="Backlog").click()
    expect(chosen_measure := page.get_by_label("Measure").locator("[aria-current]")).to_have_text("Backlog")
    for go_back in (page.go_back, page.get_by_role("link", name="Overview").click):
        (link := page.locator("#pull-requests").get_by_role("link", name="Nobody has looked")).focus()
        top = page.evaluate("scrollY")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Nobody has looked")
        assert page.evaluate("scrollY") == 0 < top
        go_back()
        expect(link).to_be_focused()
        expect(chosen_measure).to_have_text("Backlog")
        assert page.evaluate("scrollY") == top


def test_next_page_takes_the_focus_to_its_first_row(page, url):
    page.set_viewport_size({"width": 1280, "height": 400})
    page.goto(url)
    page.get_by_role("link", name="Next").press("Enter")
    expect(page.locator(".pager span")).to_contain_text("11–")
    expect(first := page.locator("#pull-requests .title").first).to_be_focused()
    expect(first).to_be_in_viewport(ratio=1)


def test_arrow_keys_move_through_the_picker_and_only_enter_chooses(page, url):
    page.goto(start := url + "?pr=acme/widgets%232")
    expect(page.locator("h1")).to_have_text("Nobody has looked")
    for _ in range(2):
        page.locator("#repo").press("ArrowDown")
    assert (page.url, page.locator("#repo").input_value()) == (start, "?repo=acme%2Fwidgets")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("acme/widgets")


def test_phone_shows_the_column_that_a_list_is_sorted_by_and_the_file_that_was_chosen(page, url):
    page.set_viewport_size({"width": 390, "height": 700})
    for view in ("pull-requests", "pull-requests&figure=first_response", "reviewers"):
        page.goto(f"{url}?view={view}")
        expect(orders := page.get_by_label("Order").get_by_role("link")).not_to_have_count(0)
        headings = set()
        for order in orders.all():
            order.click()
            expect(order).to_have_attribute("aria-current", "true")
            expect(heading := page.locator("th.sorted")).to_be_in_viewport(ratio=1)
            headings.add(heading.text_content())
        assert len(headings) == orders.count()
    page.goto(url + "?pr=acme/widgets%231")
    page.locator(".tally .path").click()
    expect(page.locator(".filter")).to_be_in_viewport()


def test_long_names_leave_a_printed_report_as_wide_as_the_paper(page, url, embedded):
    names = {"repo": f"{'o' * 39}/{'r' * 100}", "title": "W" * 200}
    embedded.write(
        [
            event("opened", actor="w" * 39, time=NOON - timedelta(20), **names),
            event("comment", actor="m" * 39, **names),
        ]
    )
    embedded.run("report", "--quarter", "2024Q2", "--output", path := embedded.folder / "report.html")
    page.set_viewport_size({"width": A4_WIDTH, "height": 900})
    page.emulate_media(media="print")
    page.route("**/report.html", lambda route: route.fulfill(path=path))
    page.goto(url + "report.html")
    assert page.evaluate("document.documentElement.scrollWidth") == A4_WIDTH


def test_repository_whose_events_ended_long_ago_does_not_pass_for_a_quiet_one(page, embedded):
    embedded.write([event("opened"), event("opened", repo="acme/gears", time=NOON - timedelta(40))])
    with serving(embedded.settings()) as api:
        page.goto(f"{api.url}?repo=acme/gears")
        expect(page.locator("#silence")).to_contain_text("The newest event in acme/gears is of 21 May 2024.")
        page.get_by_role("link", name="90d").click()
        expect(page.locator("#silence")).to_have_count(0)


def test_profile_link_leads_to_the_site_of_the_pull_requests(page, embedded):
    embedded.configure(github_site="https://git.example.org")
    embedded.write([event("comment", actor="bob")])
    with serving(embedded.settings()) as api:
        page.goto(f"{api.url}?reviewer=bob")
        expect(page.locator(".byline .outward")).to_have_attribute("href", "https://git.example.org/bob")
