"""The open page while mail arrives, and while a feed, the server, the network or the token fails."""

import mailbox
import re
import shutil
import signal
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from revtide.support.errors import UnavailableError
from tests.support.mails import notification
from tests.support.ponymail import PonyMail
from tests.support.processes import eventually
from tests.support.runners import EmbeddedRunner
from tests.support.traffic import NOON, event
from tests.web.serving import client_of, serving

LIST = "issues@acme.apache.org"
BORN_HIDDEN = "Object.defineProperty(document, 'hidden', { value: true, configurable: true })"
NO_STORAGE = (
    "Object.defineProperty(window, 'localStorage', { get() { throw new DOMException('', 'SecurityError') } })"
)
STALE = re.compile(r"The figures may be stale since \d+ \w+ \d{4}, \d\d:\d\d UTC\. ")


def comment(number, actor):
    return notification("comment", actor=actor, comment_id=number, time=datetime.now(UTC))


@pytest.fixture(scope="module")
def archive():
    with PonyMail() as running:
        running.add(LIST, comment(1, "bob"))
        yield running


@pytest.fixture(scope="module")
def server(archive, tmp_path_factory):
    with closing(EmbeddedRunner(tmp_path_factory.mktemp("live"))) as runner:
        yield runner.spawn(
            "serve", "asf:acme", "--archive-url", archive.url, "--port", 0, "--poll-seconds", 0.2
        )


@pytest.fixture
def another_tab(shared_context):
    """Opens one more page, after running a script in it if one is given."""
    faults = []
    with ExitStack() as tabs:

        def opened(url, script=""):
            tab = tabs.enter_context(shared_context.new_page())
            tab.on("pageerror", lambda error: faults.append(error))
            tab.add_init_script(script)
            tab.goto(url)
            return tab

        yield opened
    assert faults == []


def ranked(page):
    return page.locator("#reviewing tbody .person")


def install_clock(page):
    """It starts on the hour, since a new hour makes the page ask again for answers that it has kept."""
    page.clock.install(time=datetime.now(UTC).replace(minute=0))


def expect_live(page):
    expect(page.locator(".signal")).to_have_text("Live")
    expect(page.locator("#notices")).to_be_empty()


def expect_trouble(page, words):
    expect(page.locator("#notices")).to_contain_text(words)
    expect(page.locator("#notices")).to_contain_text(STALE)
    expect(page.locator(".signal")).to_have_text("Not up to date")


def test_mail_in_a_projects_archive_changes_the_open_page_without_a_reload(page, archive, server):
    page.goto(client_of(server).url)
    expect(ranked(page)).to_have_text(["bob"])
    expect_live(page)
    page.evaluate("window.sameDocument = true")
    archive.add(LIST, comment(2, "eve"))
    expect(ranked(page)).to_have_text(["bob", "eve"])
    assert page.evaluate("window.sameDocument")


def test_failing_feed_shows_wherever_the_reader_is_and_restarts_no_server(page, archive, server):
    page.goto((api := client_of(server)).url)
    expect_live(page)
    archive.status = 503
    try:
        expect_trouble(page, f"The feed of {LIST}")
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 700})
            page.locator("footer").scroll_into_view_if_needed()
            expect(page.locator("#notices")).to_be_in_viewport(ratio=1)
        status, metrics = api.get("status"), api.ask("/metrics").text
    finally:
        archive.status = 200
    assert "503" in status["problem"]
    assert (status["status"], api.ask("/healthz").status) == ("ok", 200)
    assert "revtide_serve_current 1.0" in metrics
    assert re.search(f'revtide_feed_up{{source="{LIST}[^"]*"}} 0.0', metrics)
    eventually(lambda: api.get("status")["problem"] is None)
    expect_live(page)


def test_page_notices_a_hung_server_and_a_lost_network_and_recovers(lone_page, server):
    page = lone_page
    install_clock(page)
    page.goto(client_of(server).url)
    expect_live(page)
    server.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: page.clock.fast_forward(13_000) or page.locator("#notices").text_content())
        expect_trouble(page, "The server does not answer")
    finally:
        server.send_signal(signal.SIGCONT)
    expect_live(page)
    page.context.set_offline(True)
    expect_trouble(page, "This browser is offline")
    for choice in ("Backlog", "Weeks"):
        page.get_by_role("link", name=choice).click()
        expect(page.locator("main[aria-busy]")).to_have_count(0)
        expect(page.get_by_label("Measure").locator("[aria-current]")).to_have_text("Backlog")
    page.context.set_offline(False)
    expect(page.get_by_label("Unit").locator("[aria-current]")).to_have_text("Weeks")
    expect_live(page)


def test_update_that_reorders_lists_keeps_focus_selection_and_scroll_position(page, embedded):
    hour = timedelta(hours=1)
    embedded.write(
        event("comment", number=n, actor=f"p{n}", title=f"Change {n}", time=NOON - n * hour)
        for n in range(1, 6)
    )
    with serving(embedded.settings()) as api:
        page.goto(api.url)
        expect(page.locator("#history canvas")).to_be_visible()
        (title := page.get_by_role("link", name="Change 4")).focus()
        page.locator("tr[data-key='acme/widgets#2'] .meta").evaluate(
            "part => getSelection().selectAllChildren(part)"
        )
        top = page.locator("#pull-requests").bounding_box()["y"]
        news = [
            event("comment", number=4, actor="p5", title="Change 4"),
            event("comment", number=9, actor="p6"),
        ]
        embedded.write(news)
        expect(ranked(page)).to_have_text(["p5", "p1", "p2", "p3", "p4", "p6"])
        expect(page.locator("#pull-requests .title").first).to_have_text("Change 4")
        expect(title).to_be_focused()
        assert page.evaluate("getSelection().toString()") == "acme/widgets#2 · author unknown"
        assert page.locator("#pull-requests").bounding_box()["y"] == pytest.approx(top, abs=2)


def test_page_asks_for_the_token_remembers_it_and_asks_again_once_it_is_replaced(page, embedded, tmp_path):
    (path := tmp_path / "token").write_text("s3cret")
    with serving(embedded.settings(token_file=path)) as api:
        page.goto(api.url)
        for typed, answer in (("wrong", "That token was not accepted."), ("s3cret", "No pull requests yet")):
            page.get_by_label("Token").fill(typed)
            page.keyboard.press("Enter")
            expect(page.locator("main")).to_contain_text(answer)
        page.reload()
        expect(page.locator("main")).to_contain_text("revtide ingest")
        assert page.url == api.url
        embedded.write([event("comment", actor="bob")])
        expect(ranked(page)).to_have_text(["bob"])
        path.write_text("another")
        expect(page.get_by_role("alert")).to_have_text("The token that this browser had has been replaced.")
        expect(page.locator("#notices")).to_be_empty()
        expect(page.locator("body")).not_to_contain_text("acme")
        page.get_by_label("Token").fill("another")
        page.keyboard.press("Enter")
        expect(ranked(page)).to_have_text(["bob"])


def test_page_says_when_the_server_or_its_store_is_away_and_keeps_the_readers_place(
    page, embedded, monkeypatch
):
    embedded.write([event("comment", actor="bob")])
    with serving(embedded.settings()) as api:
        page.goto(api.url)
        (link := page.locator("#pull-requests .title")).focus()
        top = page.locator("#pull-requests").bounding_box()["y"]
    expect_trouble(page, "The server does not answer")

    def unavailable(*_, **__):
        raise UnavailableError("the disk is away")

    monkeypatch.setattr("revtide.web.following.Outline.of", unavailable)
    with serving(embedded.settings(), urlsplit(api.url).port):
        expect(page.locator("#notices")).to_contain_text("The store is unavailable: the disk is away.")
        monkeypatch.undo()
        embedded.write([event("comment", actor="eve")])
        expect(ranked(page)).to_have_text(["bob", "eve"])
        expect(page.locator("#notices")).to_be_empty()
        expect(link).to_be_focused()
        assert page.locator("#pull-requests").bounding_box()["y"] == pytest.approx(top, abs=60)


@pytest.fixture(scope="module")
def still(tmp_path_factory):
    """A store that no feed fills, and its server."""
    runner = EmbeddedRunner(tmp_path_factory.mktemp("still"))
    runner.write(
        event("opened", number=n, title=f"Change {n}", time=NOON - timedelta(n)) for n in range(1, 21)
    )
    with serving(runner.settings()) as api:
        yield runner, api


def test_any_number_of_tabs_follow_the_store_and_a_hidden_one_does_not_claim_to(another_tab, still):
    runner, api = still
    hidden = another_tab(address := api.url + "?pr=acme/widgets%231", BORN_HIDDEN)
    expect(hidden.locator(".timeline li")).to_have_count(1)
    tabs = [another_tab(address) for _ in range(7)]
    runner.write([event("comment", actor="bob", title="Change 1")])
    for tab in tabs:
        expect(tab.locator(".timeline li")).to_have_count(2)
    expect(hidden.locator(".signal")).to_have_text("Connecting")
    hidden.evaluate("delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))")
    expect(hidden.locator(".timeline li")).to_have_count(2)


def test_request_that_hangs_is_given_up_and_tried_again_under_the_band(lone_page, still):
    (runner, api), page, held = still, lone_page, []
    install_clock(page)
    page.goto(api.url + "?view=pull-requests")
    expect(page.locator(".total")).to_have_text("20 pull requests")
    page.route("**/api/v1/pull-requests*", lambda route: route.fallback() if held else held.append(route))
    with page.expect_request("**/api/v1/pull-requests*"):
        runner.write([event("opened", number=21)])
    page.clock.fast_forward(3000)
    expect(page.locator(".signal")).to_have_text("Updating")
    page.clock.fast_forward(5000)
    expect_trouble(page, "Trying again")
    expect(page.locator(".total")).to_have_text("21 pull requests")
    expect(page.locator("#notices")).to_be_empty()


def test_stale_since_stays_as_troubles_change_and_nothing_is_live_while_events_wait(lone_page, still):
    """The statuses are those of a stopped worker, a paused broker, a restarted server and a late mail."""
    page, well = lone_page, still[1].get("status")
    well["health"]["feeds"] = [{"state": "ok"}]

    def ill(text, since):
        return {
            "problem": text,
            "stale_since": since,
            "health": well["health"] | {"problems": [{"text": text}]},
        }

    answer = {}
    page.route("**/api/v1/status", lambda route: route.fulfill(json=well | answer))
    install_clock(page)
    page.goto(still[1].url + "?view=attention")
    for answer, signal_text, band in (  # noqa: B007
        ({}, "Live", ""),
        (
            ill("No worker.", "2024-06-30T10:00Z"),
            "Not up to date",
            "since 30 Jun 2024, 10:00 UTC. No worker.",
        ),
        ({"status": "loading"}, "Loading", ""),
        (
            ill("No broker.", "2024-06-30T11:00Z"),
            "Not up to date",
            "since 30 Jun 2024, 10:00 UTC. No broker.",
        ),
        ({"health": well["health"] | {"events_behind": 1, "checked_at": "later"}}, "Catching up", ""),
        ({}, "Live", ""),
    ):
        page.evaluate("dispatchEvent(new Event('online'))")
        expect(page.locator(".signal")).to_have_text(signal_text)
        expect(page.locator("#notices")).to_contain_text(band)
    page.clock.fast_forward(5000)
    expect(page.locator(".signal")).to_have_text("Waiting for the store")


def test_focus_passes_to_the_next_row_when_its_own_leaves_and_is_not_hidden_by_the_band(lone_page, still):
    (runner, api), page = still, lone_page
    page.set_viewport_size({"width": 390, "height": 500})
    page.goto(api.url + "?view=attention")
    page.get_by_role("link", name="Change 10").focus()
    runner.write([event("closed", number=10, title="Change 10")])
    expect(link := page.get_by_role("link", name="Change 11")).to_be_focused()
    link.evaluate("link => scrollBy(0, link.getBoundingClientRect().top - 5)")
    page.context.set_offline(True)
    expect_trouble(page, "offline")
    eventually(lambda: link.bounding_box()["y"] >= page.locator("#notices").bounding_box()["height"])


def test_source_that_vanishes_raises_the_band(page, embedded):
    (folder := embedded.folder / "in").mkdir()
    mailbox.mbox(folder / "a.mbox").add(comment(1, "bob"))
    mailbox.Maildir(folder / "maildir").add(comment(2, "eve"))
    page.goto(client_of(embedded.spawn("serve", "in/a.mbox", "in/maildir", "--port", 0)).url)
    expect_live(page)
    shutil.rmtree(folder)
    for source in ("a.mbox", "maildir"):
        expect_trouble(page, f"{source} is failing")


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def test_only_an_accepted_token_is_stored_and_other_tabs_take_it_up(page, another_tab, embedded):
    with serving(embedded.settings(token="s3cret")) as api:
        page.goto(api.url)
        second = another_tab(api.url)
        sign_in(second, "typo")
        expect(second.get_by_role("alert")).to_have_text("That token was not accepted.")
        assert page.evaluate("localStorage.length") == 0
        sign_in(page, "s3cret")
        for tab in (page, second):
            expect(tab.locator("h1")).to_have_text("No pull requests yet")


def test_last_token_entered_during_an_outage_counts_even_where_nothing_can_be_stored(another_tab, embedded):
    with serving(settings := embedded.settings(token="s3cret")) as api:
        page = another_tab(api.url, NO_STORAGE)
        expect(page.locator("h1")).to_have_text("This server needs its token")
        expect(page.locator("#notices")).to_be_empty()
    for token in ("typo", "s3cret"):
        sign_in(page, token)
        expect(page.locator("#notices")).to_contain_text("The server does not answer")
    with serving(settings, urlsplit(api.url).port):
        expect(page.locator("h1")).to_have_text("No pull requests yet")
