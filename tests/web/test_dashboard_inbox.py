"""A person's queue and the attention list, on the page."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.runners import EmbeddedRunner
from tests.support.stories import story
from tests.web.serving import serving


def asking(number, login, ago=1):
    return story(
        number, "alice: opened", f"carol: @{login} could you look?", ago=ago, title=f"Change {number}"
    )


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    runner = EmbeddedRunner(tmp_path_factory.mktemp("inbox"))
    runner.write([
        *asking(1, "bob"), *asking(2, "dave"), *asking(3, "erin"), *asking(4, "erin", ago=2),
        *story(5, "bob: opened", "carol: Why this?", ago=60, title="Change 5"),
        *story(6, "alice: opened", ago=20, title="Change 6"),
        *story(7, "alice: opened", ago=10, title="Change 7"),
    ])  # fmt: skip
    return runner


@pytest.fixture(scope="module")
def url(runner):
    with serving(runner.settings()) as client:
        yield client.url


def titles(page, card):
    return page.locator(f"#{card} .title")


def test_item_says_who_caused_it_and_leads_to_the_comment_and_older_ones_fold_away(page, url):
    page.goto(url + "?inbox=bob")
    expect(titles(page, "waiting")).to_have_text(["Change 1", "Change 7"])
    expect(page.locator("#waiting .meta").first).to_contain_text("carol")
    link = page.request.get(url + "api/v1/inbox/bob").json()["items"][0]["link"]
    expect(page.locator("#waiting .outward").first).to_have_attribute("href", link)
    expect(titles(page, "older")).to_have_count(0)
    page.locator("#older").get_by_role("link", name="Show 2").click()
    expect(titles(page, "older")).to_contain_text(["Change 5"])


def test_own_login_is_remembered_once_it_is_right_and_a_colleagues_does_not_replace_it(page, url):
    page.goto(url + "?view=inbox")
    page.get_by_label("Your GitHub login").fill("bobb")
    page.keyboard.press("Enter")
    expect(page.locator("main")).not_to_contain_text("Nothing recent waits")
    page.locator(".offers").get_by_role("link", name="bob").click()
    page.get_by_label("Another login").fill("@Dave")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Inbox of dave")
    page.goto(url + "?view=inbox")
    expect(page.locator("h1")).to_have_text("Inbox of bob")
    page.goto(url + "?inbox=dave")
    page.get_by_role("button", name="This is me").click()
    page.get_by_role("link", name="My inbox").click()
    expect(page.locator("h1")).to_have_text("Inbox of dave")


def test_what_came_since_the_last_visit_is_marked_for_one_visit(page, url, runner):
    page.goto(url + "?inbox=dave")
    expect(page.locator(".total")).to_have_text("1 pull request waits.")
    page.goto(url + "?view=attention")
    runner.write(asking(8, "dave"))
    page.goto(url + "?inbox=dave")
    expect(page.locator("li:has(.pill.new) .title")).to_have_text(["Change 8"])
    expect(page.locator(".total")).to_have_text("2 pull requests wait. 1 is new since your last visit.")
    page.reload()
    expect(page.locator(".total")).to_have_text("2 pull requests wait.")


def test_item_is_put_aside_until_it_is_taken_back_its_day_comes_or_its_turn_changes(lone_page, url, runner):
    def put_aside(title):
        page.locator("li", has_text=title).get_by_role("button", name="Put aside").click()
        expect(titles(page, "aside")).to_contain_text([title])

    page = lone_page
    page.clock.set_system_time(today := datetime(2030, 1, 10, 12, tzinfo=UTC))
    page.goto(url + "?inbox=erin")
    put_aside("Change 3")
    page.get_by_role("button", name="Take back").click()
    expect(titles(page, "waiting")).to_have_count(2)

    put_aside("Change 3")
    page.get_by_label("Until").fill("2030-01-12")
    put_aside("Change 4")
    page.reload()
    expect(page.locator(".total")).to_have_text("Nothing recent waits, besides 2 put aside.")
    page.clock.set_system_time(today + timedelta(2))
    page.reload()
    expect(titles(page, "aside")).to_have_text(["Change 4"])
    runner.write(story(4, "alice: @erin what do you think?", title="Change 4"))
    expect(titles(page, "waiting")).to_have_count(2)


def test_attention_list_is_narrowed_by_need_and_ordered_by_the_longest_wait(page, url):
    page.goto(url + "?view=attention")
    expect(listed := page.locator(".lines .title")).to_have_text(["Change 7", "Change 6", "Change 5"])
    page.get_by_role("link", name="Longest wait").click()
    expect(listed).to_have_text(["Change 5", "Change 6", "Change 7"])
    page.get_by_role("link", name="Needs a first review").click()
    expect(listed).to_have_text(["Change 6", "Change 7"])
    listed.first.click()
    expect(page.locator("#suggestions .person")).to_contain_text(["carol"])
