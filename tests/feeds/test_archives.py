"""The client against the stand-in and, under `make foal`, against the real Pony Mail Foal."""

import json
import uuid
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from urllib.parse import urlencode

import pytest

from revtide.support.errors import RevtideError
from tests.feeds.foal import FOAL_HOME
from tests.feeds.harness import Following, WatchedSink, comment, comments, once
from tests.support.mails import mail, notification, ordinary
from tests.support.processes import eventually, fetch

MARCH = datetime(2024, 3, 5, tzinfo=UTC)


@pytest.fixture(params=["foal" if FOAL_HOME else "archive"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def project():
    """A name that no other test has, as the real server is shared."""
    return f"p{uuid.uuid4().hex[:8]}"


@pytest.fixture
def dev(project):
    return f"dev@{project}.apache.org"


@pytest.fixture
def now():
    return datetime.now(UTC).replace(microsecond=0)


def discussion(time):
    body = "GitHub user alice created a discussion: Shall we?\n"
    return mail(
        body,
        {"From": "GitBox <git@apache.org>", "Subject": "[D] Shall we?", "Date": format_datetime(time)},
    )


def test_server_has_the_habits_that_the_client_relies_on(server, project, dev, now):
    def ask(endpoint, **query):
        return fetch(int(server.url.rpartition(":")[2]), f"/api/{endpoint}.lua?{urlencode(query)}")

    def stats(**query):
        return json.loads(ask("stats", list="dev", domain=f"{project}.apache.org", **query)[1])

    future = now + timedelta(days=400)
    server.add(
        dev, comment(1, time=MARCH, headers={"Message-ID": None}), ordinary(time=MARCH + timedelta(days=1))
    )
    hidden = server.add(dev, comment(2, time=MARCH), comment(3, time=future), comment(4, time=MARCH))
    server.hide(hidden)
    server.delete(server.add(dev, comment(5, time=MARCH)))

    march = stats(d="2024-03", emailsOnly="true")
    assert (march["hits"], march["active_months"]) == (3, {"2024-03": 4, f"{future:%Y-%m}": 1})
    assert "" in [entry["message-id"] for entry in march["emails"]]
    assert march["emails"][-1]["subject"] == "Release plan"
    assert stats(d="lte=2d", quick="true")["emails"] == [{"epoch": future.timestamp()}]
    assert stats(d="nonsense", quick="true")["emails"] == []
    assert stats(d="lte=1d", quick="true", header_from="git@apache.org")["active_months"]["2024-03"] == 3
    assert stats(d="lte=1d", quick="true", header_from="git@git.apache.org")["active_months"] == {}
    assert ask("source", id=hidden) == (404, "Email not found")
    assert ask("mbox", list="dev", domain=f"{project}.apache.org", d="2024-03")[1].count("\nSubject: ") == 3
    assert ask("mbox", list="misspelt", domain=f"{project}.apache.org", d="2024-03") == (200, "")


def test_real_month_gives_the_events_of_its_file_though_two_other_mails_are_hidden(
    sink, server, project, dev, shared_data
):
    path = shared_data / "maven-dev-2017-11" / "listsao.mbox"
    server.load(dev, path)
    for day in (7, 8):
        server.hide(server.add(dev, ordinary(time=datetime(2017, 11, day, tzinfo=UTC))))
    account = once(sink, f"asf:{project}", archive_url=server.url)
    once(reference := WatchedSink(), path)
    assert account.unreadable == []
    assert {event.id for event in sink.events} == {event.id for event in reference.events} != set()


def test_text_arrives_whole_by_download_and_alone(sink, server, dev, now):
    text = "Voilà:\n\nFrom here on it leaks.\n>From there too."
    for number in (1, 2):
        server.add(dev, comment(number, time=now, text=text))
        once(sink, dev, archive_url=server.url)
    assert [event.text for event in sink.events] == [text, text]


@pytest.mark.parametrize("headers", [{}, {"Message-ID": None}], ids=["usual", "beside no Message-ID"])
def test_hidden_mail_fails_nothing_and_is_taken_once_it_is_shown_again(sink, server, dev, headers):
    hidden = server.add(dev, comment(1, time=MARCH, headers=headers), *comments(2, 3, time=MARCH))
    server.hide(hidden)
    for _ in range(2):
        account = once(sink, dev, archive_url=server.url)
        assert (sink.taken, account.unreadable) == ([1, 2], [])
    server.unhide(hidden)
    once(sink, dev, archive_url=server.url)
    assert set(sink.taken) == {1, 2, 3}


def test_hidden_mail_holds_up_no_new_mail_of_its_month(sink, server, dev, now):
    server.hide(server.add(dev, comment(1, time=now), comment(9, time=now)))
    with Following(sink, dev, archive_url=server.url, poll_seconds=0.05) as running:
        sink.await_exactly(1)
        eventually(lambda: running.feeds.reports()[0].last_success)
        server.add(dev, comment(2, time=now))
        sink.await_exactly(2)
        assert running.feeds.reports()[0].error is None


@pytest.mark.parametrize("identity", ["<PR_1@gitbox.example.org>", None], ids=["reused", "none"])
@pytest.mark.parametrize("later", [0, 60], ids=["same second", "a minute later"])
def test_mail_is_not_missed_for_its_message_id_even_when_a_deletion_keeps_the_count(
    sink, server, dev, now, identity, later
):
    opened = now - timedelta(minutes=2) if now.day > 1 or now.hour else now
    doomed = server.add(
        dev,
        comment(1, time=opened, headers={"Message-ID": identity}),
        ordinary(time=opened + timedelta(seconds=5)),
    )
    once(sink, dev, archive_url=server.url)
    server.delete(doomed)
    server.add(dev, comment(2, time=opened + timedelta(seconds=later), headers={"Message-ID": identity}))
    once(sink, dev, archive_url=server.url)
    assert set(sink.taken) == {1, 2}
    assert once(sink, dev, archive_url=server.url).parsed == 0


@pytest.mark.parametrize("without", ["Message-ID", "Date"])
def test_recent_mail_that_lacks_a_header_is_counted_once(sink, server, dev, now, without):
    server.add(dev, *comments(1, 2, time=now, headers={without: None, "Archived-At": format_datetime(now)}))
    once(sink, dev, archive_url=server.url)
    server.add(dev, comment(3, time=now))
    once(sink, dev, archive_url=server.url)
    assert sink.taken == [1, 2, 3]


@pytest.fixture
def moved(server, project, dev, now):
    """A project whose notifications went to dev@ in 2024, from the older sender, and now go to two others."""
    old = notification("inline_comment", era="G1", time=MARCH, comment_id=1)
    server.add(dev, old, ordinary(time=now))
    server.add(f"issues@{project}.apache.org", comment(2, time=now), discussion(now))
    server.add(f"github@{project}.apache.org", comment(3, time=now))
    server.add(f"users@{project}.apache.org", ordinary(time=now), discussion(now))
    server.add(f"dev@{project}x.apache.org", comment(9, time=now))


@pytest.mark.usefixtures("moved")
def test_project_gives_the_lists_that_carry_its_notifications_and_says_which(sink, server, project, caplog):
    account = once(sink, f"ASF:{project.upper()}", f"issues@{project}.apache.org", archive_url=server.url)
    assert (sink.taken, account.unreadable) == ([2, 3], [])
    assert f"reading github@{project}.apache.org and issues@{project}.apache.org, where" in caplog.text
    assert f"dev@{project}.apache.org had them until 2024-03; see --since" in caplog.text
    once(sink, f"asf:{project}", archive_url=server.url, since="2024-01")
    assert sink.taken == [1, 2, 3]


@pytest.mark.usefixtures("moved")
def test_list_without_notifications_points_to_those_that_have_them(sink, server, project, dev, caplog):
    once(sink, dev, archive_url=server.url)
    (message,) = caplog.messages
    assert "has mail, but no GitHub notifications from" in message
    assert "its last are of 2024-03" in message
    assert f"They go to github@{project}.apache.org and issues@{project}.apache.org" in message
    assert f"as asf:{project}," in message


@pytest.mark.usefixtures("moved")
def test_followed_list_whose_notifications_have_moved_says_so_despite_old_ones(sink, server, dev, caplog):
    with Following(sink, dev, archive_url=server.url, since="2024-01"):
        eventually(lambda: "They go to github@" in caplog.text)
    assert sink.taken == [1]


@pytest.mark.parametrize("relay", [None, "comment"], ids=["direct", "through JIRA"])
def test_list_with_nothing_new_is_not_taken_for_one_without_notifications(
    sink, server, dev, now, caplog, relay
):
    server.add(dev, comment(1, time=now, relay=relay))
    for _ in range(2):
        once(sink, dev, archive_url=server.url)
    assert caplog.messages == []


def test_followed_project_takes_up_a_list_that_starts_to_carry_notifications(
    sink, server, project, dev, now, monkeypatch
):
    monkeypatch.setattr("revtide.producer.feeds.ponymail.SURVEY_SECONDS", 0.1)
    server.add(dev, comment(1, time=now))
    with Following(sink, f"asf:{project}", archive_url=server.url) as running:
        sink.await_exactly(1)
        server.add(f"issues@{project}.apache.org", comment(2, time=now))
        sink.await_exactly(2)
        names = [report.source.partition(" at ")[0] for report in running.feeds.reports()]
    assert names == [f"asf:{project}", dev, f"issues@{project}.apache.org"]


def test_quiet_project_read_once_gives_its_last_notifications(sink, server, project, dev, now):
    server.add(dev, comment(1, time=MARCH), ordinary(time=now))
    once(sink, f"asf:{project}", archive_url=server.url)
    assert sink.taken == [1]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("asf:{}z", "no public list of this project; did you mean asf:{}"),
        ("asf:apache/{}-site-plugin-tools", "did you mean asf:{}"),
        ("asf:{}", "none of its lists carries pull-request notifications: dev@{}.apache.org"),
        ("asf:", "write an Apache project as asf:NAME"),
    ],
)
def test_project_that_gives_nothing_is_an_error_that_says_why(
    sink, server, project, dev, now, source, message
):
    server.add(dev, ordinary(time=now), discussion(now))
    with pytest.raises(RevtideError, match=message.format(project)):
        once(sink, source.format(project), archive_url=server.url)


def test_project_names_and_reads_a_list_that_has_had_only_discussions_for_long(
    sink, server, project, dev, now, caplog
):
    later = (discussion(MARCH + timedelta(days=31 * months)) for months in range(1, 6))
    server.add(dev, comment(1, time=MARCH), *later)
    server.add(f"issues@{project}.apache.org", comment(2, time=now))
    once(sink, f"asf:{project}", archive_url=server.url)
    assert f"{dev} had them until 2024-03; see --since" in caplog.text
    once(sink, f"asf:{project}", archive_url=server.url, since="2024-01")
    assert sink.taken == [1, 2]


def test_project_does_not_choose_a_list_for_a_notice_that_cannot_be_read(sink, server, project, dev, now):
    headers = {"From": "git@apache.org", "Subject": "Build 7 failed", "Date": format_datetime(now)}
    server.add(f"builds@{project}.apache.org", mail("A new kind of notice.", headers))
    server.add(dev, comment(1, time=now))
    assert once(sink, f"asf:{project}", archive_url=server.url).rejected == 0
