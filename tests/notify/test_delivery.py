"""Each recipient gets each message once and whole, whatever the others and the services do."""

import html
import json
import re
import time
from email.utils import formatdate

import pytest

from revtide.notify.sending import ATTEMPTS
from revtide.support.errors import RevtideError
from tests.notify.stories import MENTIONS, PINGS, asked, numbers
from tests.support.processes import dead_port
from tests.support.traffic import AS_OF

TELEGRAM = "tgram://123456789:abcdefg_hijklmnop/12"
DISCORD = "discord://" + "1" * 24 + "/" + "t" * 64


def test_failed_delivery_is_tried_again_and_only_where_it_failed(embedded, cli, webhook, mailbox):
    embedded.write(asked(1))
    (urls := embedded.folder / "urls").write_text(f"\ufeff# Ours\r\n{webhook.url} \r\n\r\n{mailbox.url}\r\n")
    webhook.refusals = 2 * ATTEMPTS - 1
    with pytest.raises(RevtideError, match=r"URL number 1 \(JSON\): .*500"):
        cli("notify", "bob", "--notify-url-file", urls)
    assert (len(webhook.posts), len(mailbox)) == (0, 1)
    cli("notify", "bob", "--notify-url-file", urls)
    assert (len(webhook.posts), len(mailbox)) == (1, 1)


def test_title_is_plain_text_in_mail(embedded, cli, mailbox, monkeypatch):
    embedded.write(asked(1, title="数据 " + PINGS))
    monkeypatch.setenv("REVTIDE_NOTIFY_URL", mailbox.url)
    cli("notify", "bob")
    ((recipients, mail),) = mailbox
    assert (recipients, mail["Subject"]) == (["bob@example.org"], "1 pull request waits for bob")
    assert mail.get_content_type() == "text/plain"
    assert "acme/widgets#1 数据 ‹!channel› ‹＠U1›" in mail.get_content()


@pytest.mark.parametrize(
    ("url", "room"),
    [
        ("json://{}/hook", 32768),
        ("slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ", 35000),
        ("discord://" + "1" * 24 + "/" + "t" * 64, 2000),
        ("discord://" + "1" * 24 + "/" + "t" * 64 + "?overflow=split", 2000),
        ("matrix://user:token@{}?mode=matrix", 65000),
        ("mmost://{}/3ccdd113474722377935511fc85d3dd4", 4000),
    ],
)
def test_chat_gets_one_message_that_fits_and_holds_no_ping(embedded, cli, webhook, monkeypatch, url, room):
    """Apprise's own plugins write the request, with the services' fixed addresses turned to loopback."""
    monkeypatch.setenv("REVTIDE_NOTIFY_URL", url.format(webhook.address))
    embedded.write(MENTIONS[:60])
    cli("notify", "bob")
    (post,) = webhook.posts
    text = json.dumps(post | {"items": None}, ensure_ascii=False)
    assert "＠everyone ＠room" in text
    assert not re.search(r"[@<]|\]\(", html.unescape(text))
    assert f"And {30 - len(numbers(text))} more" in text
    assert len(post.get("content") or post.get("text") or text) <= room


@pytest.mark.parametrize(
    "url",
    [
        "json://user:hunter2@{hook}/s3cret",
        "json://user:hunter2@{dead}/s3cret",
        "mailto://user:hunter2@{dead}?from=a@example.org&to=s3cret@example.org",
        "nosuch://s3cret/hunter2",
        "https://{hook}/s3cret?key=hunter2",
        "s3cret hunter2",
    ],
)
def test_no_part_of_a_url_is_ever_printed(embedded, cli, webhook, monkeypatch, capsys, url):
    embedded.write(asked(1))
    webhook.refusals = ATTEMPTS
    with dead_port() as port:
        monkeypatch.setenv("REVTIDE_NOTIFY_URL", url.format(hook=webhook.address, dead=f"127.0.0.1:{port}"))
        with pytest.raises(RevtideError, match="URL number 1") as failure:
            cli("notify", "bob", "--verbose")
    assert not re.search("hunter2|s3cret", f"{failure.value}{capsys.readouterr()}")


@pytest.mark.parametrize("refusal", ["550 No such user", "451 Try later"])
def test_address_that_fails_gives_the_others_no_copies_and_gets_its_own_later(
    embedded, cli, mailbox, monkeypatch, refusal
):
    embedded.write(asked(1))
    monkeypatch.setenv(
        "REVTIDE_NOTIFY_URL", mailbox.url + ",gone@example.org&cc=cy@example.org&bcc=di@example.org"
    )
    mailbox.refusing["gone@example.org"] = refusal
    for _ in range(2):
        with pytest.raises(RevtideError, match=rf"^cannot send to URL number 1, recipient 2 .*{refusal}$"):
            cli("notify", "bob")
    mailbox.refusing.clear()
    cli("notify", "bob")
    assert sorted(to for to, _ in mailbox) == [
        [f"{name}@example.org"] for name in ("bob", "cy", "di", "gone")
    ]


def test_channel_that_fails_gives_the_others_no_copies(embedded, cli, webhook, monkeypatch):
    embedded.write(asked(1))
    monkeypatch.setenv(
        "REVTIDE_NOTIFY_URL", f"mmost://{webhook.address}/3ccdd1134747?channel=dev,gone,ops&retry=2"
    )
    for _ in range(2):
        with pytest.raises(RevtideError, match="recipient 2"):
            cli("notify", "bob")
    assert sorted(post["channel"] for post in webhook.posts) == ["dev", "ops"]
    assert len(webhook.asked_at) == 2 + 2 * ATTEMPTS


def test_answer_that_drips_holds_up_nobody_and_is_given_up_at_the_deadline(
    embedded, cli, webhook, monkeypatch
):
    embedded.write(asked(1))
    monkeypatch.setattr("revtide.notify.sending.DEADLINE_SECONDS", deadline := 2)
    monkeypatch.setenv("REVTIDE_NOTIFY_URL", f"json://{webhook.address}/drip {webhook.url}")
    with pytest.raises(
        RevtideError, match=r"^cannot send to URL number 1 \(JSON\): it has not answered within 2 s$"
    ):
        cli("notify", "bob")
    first, second = webhook.asked_at
    assert (len(webhook.posts), second - first < deadline) == (1, True)


def test_service_that_answers_later_than_apprise_would_wait_gets_one_copy(
    embedded, cli, webhook, monkeypatch
):
    embedded.write(asked(1))
    monkeypatch.setattr("apprise.url.URLBase.socket_read_timeout", 0.01)
    monkeypatch.setenv("REVTIDE_NOTIFY_URL", f"json://{webhook.address}/slow")
    for _ in range(2):
        cli("notify", "bob")
    assert len(webhook.asked_at) == 1


def test_on_kafka_a_run_from_another_folder_sends_no_copy(kafka, cli, webhook, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    kafka.write(asked(1))
    kafka.catch_up(AS_OF)
    for folder in (tmp_path / "cron", tmp_path / "shell"):
        folder.mkdir()
        monkeypatch.setattr(kafka, "folder", folder)
        monkeypatch.chdir(folder)
        cli("notify", "bob", on=kafka)
    assert len(webhook.posts) == 1


@pytest.mark.parametrize("url", ["json://{}/hook", DISCORD])
def test_short_pause_that_a_service_asks_for_is_kept(embedded, cli, webhook, monkeypatch, url):
    embedded.write(asked(1))
    monkeypatch.setenv("REVTIDE_NOTIFY_URL", url.format(webhook.address))
    webhook.refusals, webhook.status, webhook.retry_after = 1, 429, "1"
    cli("notify", "bob")
    refused, taken = webhook.asked_at
    assert (len(webhook.posts), taken - refused >= 1) == (1, True)


@pytest.mark.parametrize(("status", "as_date"), [(429, False), (503, True)])
def test_long_pause_is_kept_by_the_next_runs(embedded, cli, webhook, monkeypatch, status, as_date):
    embedded.write(asked(1))
    later = time.time() + 3600
    webhook.refusals, webhook.status = 1, status
    webhook.retry_after = formatdate(later, usegmt=True) if as_date else "3600"
    for _ in range(2):
        with pytest.raises(RevtideError, match="a pause"):
            cli("notify", "bob")
    assert len(webhook.asked_at) == 1
    monkeypatch.setattr(time, "time", lambda: later + 600)
    cli("notify", "bob")
    assert len(webhook.posts) == 1


@pytest.mark.parametrize("schedule", [[], ["--interval", "1s"]])
def test_wrong_password_is_named_and_tried_once(embedded, cli, mailbox, monkeypatch, capsys, schedule):
    embedded.write(asked(1))
    monkeypatch.setenv("REVTIDE_NOTIFY_URL", mailbox.url.replace("://", "://me:hunter2@"))
    with pytest.raises(RevtideError) as failure:
        cli("notify", "bob", *schedule)
    assert "the user name or password is wrong" in f"{failure.value}{capsys.readouterr()}"
    assert mailbox.logins == [b"hunter2"]
    monkeypatch.setenv("REVTIDE_NOTIFY_URL", mailbox.url.replace("://", "://me:right@"))
    cli("notify", "bob")
    assert len(mailbox) == 1


@pytest.mark.parametrize(("status", "tries"), [(401, 1), (404, 1), (429, ATTEMPTS), (502, ATTEMPTS)])
def test_only_what_may_pass_is_tried_again(embedded, cli, webhook, status, tries):
    embedded.write(asked(1))
    webhook.refusals, webhook.status = 9, status
    with pytest.raises(RevtideError, match=str(status)):
        cli("notify", "bob")
    assert len(webhook.asked_at) == tries


@pytest.mark.parametrize("url", ["json://{}/hook", "mailto://{}?from=one@example.org"])
def test_closed_port_is_named(embedded, cli, monkeypatch, url):
    embedded.write(asked(1))
    monkeypatch.setenv("no_proxy", "*")
    with dead_port() as port:
        monkeypatch.setenv("REVTIDE_NOTIFY_URL", url.format(f"127.0.0.1:{port}"))
        with pytest.raises(RevtideError, match="the connection failed: Connection refused"):
            cli("notify", "bob")


@pytest.mark.parametrize(
    ("url", "field", "room"),
    [
        (TELEGRAM, "text", 4096),
        (TELEGRAM + "?format=markdown&mdv=2", "text", 4096),
        (DISCORD, "content", 2000),
    ],
)
@pytest.mark.parametrize("title", ["a.b_c & 'd' " * 8, "😀" * 100], ids=["escaped", "astral"])
def test_message_is_measured_as_it_is_sent_and_what_did_not_fit_comes_next(
    embedded, cli, webhook, monkeypatch, url, field, room, title
):
    embedded.write(one for number in range(101, 121) for one in asked(number, title=title))
    monkeypatch.setenv("REVTIDE_NOTIFY_URL", url)
    while cli("notify", "bob", "--dry-run").out:
        cli("notify", "bob")
    texts = [html.unescape(post[field]).replace("\\", "") for post in webhook.posts]
    assert sorted(number for text in texts for number in numbers(text)) == list(range(101, 121))
    assert all(re.search(r"As\sof\s2024-06-29\.$", text) for text in texts)
    assert all(len(post[field].encode("utf-16-le")) <= 2 * room for post in webhook.posts)
