import json
from datetime import UTC, datetime, timedelta

import pytest

from revtide.producer.feeds import ponymail_sync
from revtide.settings import Settings
from revtide.support.errors import RevtideError
from tests.feeds.harness import LIST, Following, comment, comments, once
from tests.support.processes import eventually


def march(first, last):
    return comments(first, last, time=datetime(2024, 3, 5, tzinfo=UTC))


def following(sink, archive, **settings):
    return Following(sink, LIST, archive_url=archive.url, poll_seconds=0.05, **settings)


def months_asked(archive):
    return [query["d"] for query in archive.asked("mbox")]


def await_polls(archive, count=3):
    enough = len(archive.asked("stats")) + count
    eventually(lambda: len(archive.asked("stats")) >= enough)


def test_backfill_asks_for_each_month_with_mail_from_since_on_and_keeps_edge_seconds(sink, archive):
    times = ["2024-01-31T23:59:59Z", "2024-02-01T00:00:00Z", "2024-02-29T23:59:59Z", "2024-05-10T12:00:00Z"]
    archive.add(LIST, *(comment(n, time=datetime.fromisoformat(time)) for n, time in enumerate(times)))
    once(sink, LIST, archive_url=archive.url, since="2024-2")
    assert sink.taken == [1, 2, 3]
    assert months_asked(archive) == ["2024-02", "2024-05"]


@pytest.mark.parametrize(("windows", "expected"), [("7d,90d", [1, 2]), ("300d", [1, 2, 3])])
def test_default_backfill_fills_the_longest_window(sink, archive, windows, expected):
    archive.add(LIST, *(comment(n, age=timedelta(days=days)) for n, days in [(1, 0), (2, 89), (3, 200)]))
    once(sink, LIST, archive_url=archive.url, windows=windows)
    assert sink.taken == expected


def test_dormant_list_read_once_fills_the_windows_that_end_at_its_last_mail(sink, archive):
    archive.add(LIST, *march(1, 2), comment(3, time=datetime(2023, 1, 1, tzinfo=UTC)))
    once(sink, LIST, archive_url=archive.url)
    assert sink.taken == [1, 2]


def test_since_after_the_last_mail_says_where_the_mail_is(sink, archive, caplog):
    archive.add(LIST, *march(1, 1))
    once(sink, LIST, archive_url=archive.url, since="2025-01")
    assert "no mail from 2025-01 on; its last is of 2024-03" in caplog.text


@pytest.mark.parametrize(
    "page", ["list.html?dev@acme.example.org", "list?Dev%40acme.example.org:2024-3", "list?{}:lte=1M:flaky#x"]
)
def test_page_address_from_a_browser_names_the_list_and_the_server(sink, archive, page):
    archive.add(LIST, *march(1, 2))
    once(sink, f"{archive.url}/{page.format(LIST)}")
    assert sink.taken == [1, 2]


def test_misspelt_list_is_an_error_with_near_names(sink, archive):
    with pytest.raises(RevtideError, match=f"no such file or public list; did you mean {LIST}"):
        once(sink, "dev@acne.example.org", archive_url=archive.url)


def test_server_that_is_no_pony_mail_is_named(sink, archive):
    with pytest.raises(RevtideError, match=r"answered 404 .* is it a Pony Mail server"):
        once(sink, LIST, archive_url=f"{archive.url}/elsewhere")


def test_line_starting_with_from_survives_the_download(sink, archive):
    archive.add(LIST, comment(1, text="Look:\n\nFrom here on it leaks.\n>From there too."))
    once(sink, LIST, archive_url=archive.url)
    assert "\nFrom here on it leaks.\n>From there too." in sink.events[0].text


@pytest.mark.parametrize(
    "faults", [["cut"], [(500, {})], ["holes"], ["holes"] * 9, ["cut", "holes"]], ids=str
)
def test_spoilt_download_loses_no_mail_and_stores_no_half(sink, archive, faults):
    archive.add(LIST, *march(1, 9))
    archive.fail("mbox", *faults)
    account = once(sink, LIST, archive_url=archive.url)
    assert (sink.taken, sink.rejected, account.unreadable) == (list(range(1, 10)), [], [])


def test_holes_in_a_month_too_large_to_list_are_filled_by_another_download(sink, archive):
    archive.cap = 2
    archive.add(LIST, *march(1, 9))
    archive.fail("mbox", "holes", "holes")
    once(sink, LIST, archive_url=archive.url)
    assert sink.taken == list(range(1, 10))


def test_month_that_stays_short_is_unreadable_and_is_asked_for_again_next_time(sink, archive):
    archive.cap = 2
    archive.add(LIST, *march(1, 9))
    archive.fail("mbox", *["holes"] * 3)
    assert "2024-03" in once(sink, LIST, archive_url=archive.url).unreadable[0].reason
    once(sink, LIST, archive_url=archive.url)
    assert set(sink.taken) == set(range(1, 10))


def test_month_that_stays_short_is_not_downloaded_for_ever_and_holds_up_no_new_mail(sink, archive):
    archive.cap = 2
    archive.withheld.add(archive.add(LIST, *march(2, 9)))
    with following(sink, archive, since="2024-01"):
        await_polls(archive, 12)
        archive.add(LIST, comment(1))
        sink.await_exactly(8)
    assert months_asked(archive).count("2024-03") <= 3


def test_month_that_stays_short_is_a_problem_but_its_new_mail_is_taken(sink, archive):
    archive.add(LIST, *comments(1, 9, age=timedelta(0)))
    archive.cap = 4
    archive.fail("mbox", *["holes"] * 3)
    with following(sink, archive) as running:
        eventually(lambda: "gave only part of" in (running.feeds.reports()[0].error or ""))
        archive.cap = 100
        archive.add(LIST, comment(10, age=timedelta(0)))
        sink.await_exactly(10)
    assert len(archive.asked("mbox")) == 3


@pytest.mark.parametrize(("cap", "faults"), [(100, ["holes"]), (3, []), (3, ["holes"])], ids=str)
def test_hidden_mail_is_told_from_holes_and_from_a_capped_listing(sink, archive, cap, faults):
    archive.hide(archive.add(LIST, *march(1, 10)))
    archive.cap = cap
    archive.fail("mbox", *faults)
    account = once(sink, LIST, archive_url=archive.url)
    assert (sink.taken, account.unreadable) == (list(range(1, 10)), [])


def test_cursor_of_version_1_keeps_its_old_months_and_takes_the_recent_one_again(sink, archive):
    now = datetime.now(UTC)
    archive.add(LIST, *march(1, 2), *comments(3, 4, time=now))
    months, recent = {"2024-03": 2, f"{now:%Y-%m}": 2}, {"0123456789ab": int(now.timestamp())}
    name = f"{LIST} at {archive.url}"
    sink.cursors[name] = json.dumps({"version": 1, "first": "2024-01", "months": months, "recent": recent})
    for _ in range(2):
        once(sink, LIST, archive_url=archive.url)
    assert (sink.taken, months_asked(archive)) == ([3, 4], [f"{now:%Y-%m}"])
    assert json.loads(sink.cursors[name])["version"] == 2


def test_mail_that_the_archive_has_lost_is_reported_once(sink, archive, caplog):
    archive.withheld.add(archive.add(LIST, *comments(1, 3)))
    with following(sink, archive):
        sink.await_exactly(2)
        await_polls(archive, 6)
    assert caplog.text.count("withholds") == len(archive.asked("mbox")) == 1


def test_archive_that_stays_down_makes_the_list_unreadable(sink, archive):
    archive.add(LIST, *march(1, 2))
    archive.fail("mbox", *[(502, {})] * 9)
    (unreadable,) = once(sink, LIST, archive_url=archive.url).unreadable
    assert "answered 502" in unreadable.reason


def test_requests_go_one_at_a_time_under_our_name_and_wait_as_told(sink, archive):
    archive.add(LIST, *march(1, 2))
    archive.add("issues@acme.example.org", *march(3, 4))
    archive.fail("mbox", (429, {"Retry-After": "1"}))
    once(sink, LIST, "issues@acme.example.org", archive_url=archive.url)
    refused = [request.endpoint for request in archive.requests].index("mbox")
    assert archive.requests[refused + 1].time - archive.requests[refused].time >= 0.99
    assert archive.most_at_once == 1
    assert all(request.user_agent.startswith("revtide/") for request in archive.requests)
    assert sink.taken == [1, 2, 3, 4]


def test_new_mail_is_fetched_alone_and_a_quiet_poll_is_one_brief_request(sink, archive):
    now = timedelta(0)
    archive.add(LIST, *comments(1, 3, age=now))
    with following(sink, archive):
        sink.await_exactly(3)
        archive.add(LIST, comment(4, age=now))
        sink.await_exactly(4)
        await_polls(archive)
        assert (len(archive.asked("mbox")), len(archive.asked("source"))) == (1, 1)
        archive.requests.clear()
        await_polls(archive)
    assert all("quick" in request.query for request in archive.requests)


def test_restart_downloads_only_what_is_new(sink, archive):
    archive.add(LIST, *march(1, 2), *comments(3, 4, age=timedelta(0)))
    once(sink, LIST, archive_url=archive.url, since="2024-01")
    archive.requests.clear()
    archive.add(LIST, comment(5, age=timedelta(0)))
    once(sink, LIST, archive_url=archive.url, since="2024-01")
    assert (sink.taken, months_asked(archive), len(archive.asked("source"))) == ([1, 2, 3, 4, 5], [], 1)


@pytest.mark.parametrize(
    "age", [timedelta(hours=5), timedelta(days=10), timedelta(days=70), timedelta(days=-400)]
)
def test_mail_with_a_late_or_future_date_is_found_and_hides_no_other(sink, archive, age):
    archive.add(LIST, comment(1), comment(2, age=timedelta(days=70)))
    with following(sink, archive):
        sink.await_exactly(2)
        archive.add(LIST, comment(3, age=age))
        eventually(lambda: 3 in sink.taken)
        archive.add(LIST, comment(4))
        eventually(lambda: 4 in sink.taken)


def test_capped_listing_hides_no_mail(sink, archive):
    archive.cap = 3
    archive.add(LIST, *comments(1, 10))
    with following(sink, archive):
        for first, last in [(11, 11), (12, 12), (13, 13), (14, 25)]:
            archive.add(LIST, *comments(first, last))
            eventually(lambda last=last: set(sink.taken) == set(range(1, last + 1)))


def test_long_absence_downloads_the_month_in_place_of_many_single_mails(sink, archive, monkeypatch):
    monkeypatch.setattr(ponymail_sync, "ONE_BY_ONE", 3)
    archive.add(LIST, comment(1))
    once(sink, LIST, archive_url=archive.url)
    archive.add(LIST, *comments(2, 6))
    once(sink, LIST, archive_url=archive.url)
    assert (set(sink.taken), archive.asked("source")) == ({1, 2, 3, 4, 5, 6}, [])


@pytest.mark.parametrize("written", ["http://127.0.0.1:1/", "http://127.0.0.1:1/api/", " http://127.0.0.1:1"])
def test_archive_url_is_taken_as_people_write_it(written):
    assert Settings(archive_url=written).archive_url == "http://127.0.0.1:1"
