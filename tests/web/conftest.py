"""Headless Chromium, for the tests of the page."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.processes import PATIENCE, require

VIEWPORT = {"width": 1280, "height": 900}
QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
)


@pytest.fixture(scope="module")
def browser():
    """The headless shell is Chromium without its windows, which take much of a test's time."""
    program = shutil.which("chromium-headless-shell") or require("chromium")
    expect.set_options(timeout=PATIENCE * 250)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def shared_context(browser):
    """A new context is a new window, which costs Chromium more than most tests do."""
    with browser.new_context(viewport=VIEWPORT) as context:
        context.new_page()
        yield context


@pytest.fixture
def page(shared_context):
    yield from _watched_page(shared_context)


@pytest.fixture
def lone_page(browser):
    """For a test that changes the clock or the network, which a context's pages share."""
    with browser.new_context(viewport=VIEWPORT) as context:
        yield from _watched_page(context)


def _watched_page(context):
    """Fails its test on a script error, a dialog, a breach of the policy, or a request to another server."""
    faults = []
    with context.new_page() as page:
        page.set_default_timeout(PATIENCE * 250)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda asked: urlsplit(asked.url).hostname == "127.0.0.1" or faults.append(asked))
        yield page
        page.evaluate("localStorage.clear()")
    assert faults == []
