import logging
import uuid

import pytest

from revtide.producer.feeds import imap
from revtide.producer.feeds.imap import Mailbox, read_url
from revtide.support.errors import RevtideError
from tests.feeds.harness import Following, comment, comments, once
from tests.feeds.servers import PASSWORD, PASSWORDS
from tests.support.processes import eventually


@pytest.fixture
def user():
    return f"{uuid.uuid4().hex[:8]}@example.org"


@pytest.fixture
def login(dovecot):
    return {"imap_password": PASSWORD, "imap_ca_file": dovecot.ca_file}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("imaps://me@Mail.example.org", ("me", "mail.example.org", 993, "INBOX")),
        (
            "imaps://me@example.org@mail.test:1993/Lists/Dev mail",
            ("me@example.org", "mail.test", 1993, "Lists/Dev mail"),
        ),
        (
            "imaps://me%40example.org@mail.test/[Gmail]/All%20Mail",
            ("me@example.org", "mail.test", 993, "[Gmail]/All Mail"),
        ),
        ("imaps://me@[::1]:1993/dev@acme.example.org", ("me", "[::1]", 1993, "dev@acme.example.org")),
        ("imaps://me@mail.test/#shared/a:b", ("me", "mail.test", 993, "#shared/a:b")),
    ],
)
def test_url_is_read_as_people_write_it(source, expected):
    assert read_url(source) == Mailbox(*expected)


@pytest.mark.parametrize(
    "source",
    [
        "imaps://me:hunter2@127.0.0.1/INBOX",
        "imaps://me@example.org:hunter2@127.0.0.1/INBOX",
        "imaps://me:hunter2/more@127.0.0.1/INBOX",
        "imap://me:hunter2@127.0.0.1/INBOX",
        "pop3://me:hunter2@127.0.0.1",
        "https://me:hunter2@127.0.0.1/list.html?dev@acme.example.org",
    ],
)
def test_password_in_a_url_is_refused_and_not_repeated(sink, source):
    with pytest.raises(RevtideError) as refusal:
        once(sink, source)
    assert "hunter2" not in str(refusal.value)


def test_mailbox_is_read_in_groups_and_its_flags_stay(sink, dovecot, user, login, monkeypatch):
    monkeypatch.setattr(imap, "FETCH_BYTES", 3000)
    monkeypatch.setattr(imap, "SEARCH_MAILS", 4)
    dovecot.add(user, *comments(1, 7), folder="Dev mail ü")
    once(sink, dovecot.url(user, "Dev mail ü"), **login)
    assert sink.taken == list(range(1, 8))
    with dovecot.client(user) as client:
        client.select_folder("Dev mail ü", readonly=True)
        assert set(client.get_flags(client.search()).values()) == {(b"\\Recent",)}


def test_restart_fetches_only_new_mail_and_the_cursor_holds_no_secret(sink, dovecot, user, login):
    for last in (1, 2, 2):
        if last not in sink.taken:
            dovecot.add(user, comment(last))
        once(sink, dovecot.url(user), **login)
        sink.await_exactly(last)
    assert list(sink.cursors) == [dovecot.url(user)]
    assert "s3cret" not in str(sink.cursors)


def test_idle_brings_new_mail_without_a_poll(sink, dovecot, user, login, monkeypatch):
    monkeypatch.setattr(imap, "IDLE_SECONDS", 3600)
    dovecot.add(user, comment(1))
    with Following(sink, dovecot.url(user), poll_seconds=3600, **login):
        for number in (2, 3):
            sink.await_exactly(number - 1)
            dovecot.add(user, comment(number))
        sink.await_exactly(3)


def test_dropped_connection_is_reported_and_made_again(sink, dovecot, user, login, caplog):
    caplog.set_level(logging.INFO)
    dovecot.add(user, comment(1))
    with Following(sink, dovecot.url(user), **login):
        sink.await_exactly(1)
        dovecot.drop_connections(user)
        eventually(lambda: "trying again" in caplog.text)
        dovecot.add(user, comment(2))
        sink.await_exactly(2)
    assert "working again" in caplog.text
    assert "s3cret" not in caplog.text


def test_line_that_drops_after_every_few_mails_still_gets_through_the_mailbox(
    sink, dovecot, user, login, monkeypatch
):
    def dropping(client, uids, fetch=imap._fetch):
        yield from fetch(client, uids[:2])
        if uids[2:]:
            raise ConnectionResetError

    monkeypatch.setattr(imap, "_fetch", dropping)
    dovecot.add(user, *comments(1, 11))
    assert once(sink, dovecot.url(user), **login).unreadable == []
    assert sink.taken == list(range(1, 12))


def test_new_uidvalidity_reads_the_mailbox_again(sink, dovecot, user, login, caplog):
    dovecot.add(user, *comments(1, 3), folder="Dev")
    with Following(sink, dovecot.url(user, "Dev"), poll_seconds=0.2, **login):
        sink.await_exactly(3)
        with dovecot.client(user) as client:
            client.delete_folder("Dev")
        dovecot.add(user, comment(4), folder="Dev")
        sink.await_exactly(4)
    assert "UIDVALIDITY" in caplog.text


def test_token_from_a_file_logs_in_by_oauth(sink, dovecot, user, tmp_path):
    dovecot.add(user, comment(1))
    (tmp_path / "token").write_text(PASSWORD + "\r\n")
    once(sink, dovecot.url(user), imap_token_file=tmp_path / "token", imap_ca_file=dovecot.ca_file)
    assert sink.taken == [1]
    eventually(lambda: f"user=<{user}>, method=XOAUTH2" in dovecot.log)


def test_password_with_accents_and_a_ca_from_the_environment_work(sink, dovecot, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(dovecot.ca_file))
    dovecot.add("accented", comment(1))
    once(sink, dovecot.url("accented"), imap_password=PASSWORDS["accented"])
    assert sink.taken == [1]


@pytest.mark.parametrize(
    ("change", "folder", "message"),
    [
        ({"imap_ca_file": None}, "INBOX", "certificate is not trusted"),
        ({"imap_ca_file": "missing.pem"}, "INBOX", "cannot use the CA file missing.pem"),
        ({"imap_password": None}, "INBOX", "no password or token"),
        ({"imap_password": "hunter2"}, "INBOX", "refused the login: .AUTHENTICATIONFAILED"),
        ({}, "Inbux", "no such mailbox; did you mean INBOX"),
    ],
)
def test_mistake_is_named(sink, dovecot, user, login, change, folder, message):
    with pytest.raises(RevtideError, match=message):
        once(sink, dovecot.url(user, folder), **login | change)


def test_mail_over_the_limit_is_fetched_only_in_part(sink, dovecot, user, login, monkeypatch):
    fetched = []
    monkeypatch.setattr(imap, "MAX_MAIL_BYTES", 5000)
    monkeypatch.setattr(imap, "FETCH_BYTES", 4000)
    monkeypatch.setattr(imap, "read_mail", lambda raw, _place: fetched.append(len(raw)) or [])
    dovecot.add(user, comment(1), comment(2, text="word\n" * 20_000), comment(3))
    once(sink, dovecot.url(user), **login)
    assert len(fetched) == 3
    assert 5000 < fetched[1] <= 10_002
