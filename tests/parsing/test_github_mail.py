import base64
import email
import email.policy
import quopri

import pytest

from revtide.producer.intake import Ignored, Rejected
from tests.parsing.outcomes import body_of, events, ids, only, outcomes, refusal
from tests.support.mails import TOKEN, mail, notification

REVIEW = {"era": "github", "comment_id": 70, "batch": [("a <b>.py", "x < y & z"), ("c.py", "Last")]}
NO_LOGIN = {"X-GitHub-Sender": None}


def without_html(raw):
    return raw[: raw.index(b"--mimepart\nContent-Type: text/html")] + b"--mimepart--\n"


@pytest.mark.parametrize("verdict", ["approved", "changes_requested"])
def test_a_review_gives_its_verdict_and_each_inline_comment_under_its_own_id(verdict):
    assert [(event.id, event.path, event.text) for event in events(notification(verdict, **REVIEW))] == [
        (f"acme/widgets#1/{verdict}/70", None, "Looks fine to me."),
        ("acme/widgets#1/inline_comment/71", "a <b>.py", "x < y & z"),
        ("acme/widgets#1/inline_comment/72", "c.py", "Last"),
    ]


@pytest.mark.parametrize("kind", ["comment", "inline_comment"])
def test_a_comment_has_the_id_that_the_asfs_mail_gives_it(kind):
    assert ids(notification(kind, era="github", comment_id=5))[-1:] == ids(notification(kind, comment_id=5))


def test_a_review_whose_html_a_list_stripped_still_gives_its_comments():
    found = events(without_html(notification("inline_comment", **REVIEW)))
    assert [event.text for event in found] == [None, "Looks fine to me.", "x < y & z", "Last"]
    assert len({event.id for event in found}) == 4
    assert [event.review_id for event in found] == [None, 70, 70, 70]


def test_a_review_with_only_a_summary_is_a_review_even_if_it_quotes_a_list():
    raw = notification("approved", text="> - one\n\nAgreed").replace(b"approved this", b"commented on this")
    assert (only(raw).kind, only(raw).text) == ("reviewed", "> - one\n\nAgreed")


def test_a_comment_that_reads_like_a_verdict_or_a_notification_is_a_comment():
    for text in ("@bob approved this pull request.", "Merged #1 into main.", body_of(notification("merged"))):
        event = only(notification("comment", era="github", text=text))
        assert (event.kind, event.actor, event.text) == ("comment", "alice", text.strip())


def test_the_byline_of_a_comment_names_its_author_and_is_not_its_text():
    raw = notification(
        "comment", era="github", text="bob left a comment (acme/widgets#1)\n\nHi", headers=NO_LOGIN
    )
    assert (only(raw).actor, only(raw).text) == ("bob", "Hi")


@pytest.mark.parametrize("kind", ["opened", "comment", "inline_comment", "approved", "merged"])
def test_a_replaced_message_id_changes_no_event_id(kind):
    replaced = notification(kind, era="github", headers={"Message-ID": "<1@lists.example.org>"})
    assert ids(replaced) == ids(notification(kind, era="github")) != []


def test_a_display_name_is_never_taken_for_a_login():
    assert only(notification("approved", headers=NO_LOGIN)).actor == "alice"
    assert "X-GitHub-Sender" in refusal(notification("merged", era="github", headers=NO_LOGIN), Rejected)


@pytest.mark.parametrize(
    ("message_id", "text", "name"),
    [
        ("pull/1/issue_event/9", "@bob requested your review on: acme/widgets#1 Spin.", "whose review"),
        ("pull/1/issue_event/9", "@bob requested review from @acme/core on: acme/widgets#1 Spin.", "team"),
        ("repo-discussions/3", "Ideas", "discussion"),
        ("check-suites/CS_x/1", "Run failed", "Actions"),
        ("releases/1", "Version 2", "no pull request"),
    ],
)
def test_other_mail_from_github_is_ignored_by_name(message_id, text, name):
    headers = {"From": "notifications@github.com", "Message-ID": f"<acme/widgets/{message_id}@github.com>"}
    assert name in refusal(mail(text, headers), Ignored)


def from_github(what, text, link="", **headers):
    own = {"From": "notifications@github.com", "Message-ID": f"<acme/widgets/pull/1/{what}@github.com>"}
    footer = f"\n\n-- \nView it on GitHub:\nhttps://github.com/acme/widgets/pull/1{link}\n"
    return mail(text + footer, own | {"Date": "Tue, 05 Mar 2024 12:00:00 +0000"} | headers)


@pytest.mark.parametrize("what", ["push/9", "before/5f/after/6e"])
@pytest.mark.parametrize("headers", [{}, {"X-GitHub-Sender": "bob", "Message-ID": "<1@lists.example.org>"}])
def test_a_push_is_an_event_of_its_pusher(what, headers):
    raw = from_github(what, "@bob pushed 2 commits.\n\n5f5f5f5  Spin", "/files/5f..6e", **headers)
    assert ids(raw) == ["acme/widgets#1/pushed/bob@1709640000"]


def test_a_request_for_your_review_is_one_for_the_recipient():
    text = "@bob requested your review on: acme/widgets#1 Spin."
    event = only(from_github("issue_event/9", text, "#event-9", **{"X-GitHub-Recipient": "Carol"}))
    assert (event.id, event.actor, event.reviewer) == (
        "acme/widgets#1/review_requested/carol@1709640000",
        "bob",
        "Carol",
    )


@pytest.mark.parametrize(
    ("header", "state"), [("open", "open"), ("Merged", "merged"), ("odd", None), (None, None)]
)
def test_the_status_header_says_how_the_pull_request_stood(header, state):
    event = only(notification("comment", era="github", headers={"X-GitHub-PullRequestStatus": header}))
    assert (event.status and event.status.state) == state


def test_tokens_that_a_comment_quotes_are_not_in_its_text():
    text = f"Thanks\n> or mute <https://github.com/notifications/unsubscribe-auth/{TOKEN}>"
    for era in ("G1", "G5", "github"):
        assert only(notification("comment", era=era, text=text)).text == text.replace(TOKEN, "x" * len(TOKEN))


@pytest.mark.parametrize("encoding", ["8bit", "quoted-printable", "base64", "unpadded base64"])
def test_a_rejected_mail_keeps_everything_but_its_tokens(encoding):
    link = f"/notifications/beacon/{TOKEN}.gif?email_token={TOKEN} reply+{TOKEN}@reply.github.com"
    text = "".join(f"{'.' * shift}{link}\n" for shift in range(80)).encode() + b"!"
    encode = {"8bit": bytes, "quoted-printable": quopri.encodestring}.get(encoding, base64.encodebytes)
    body = encode(text).rstrip(b"=\n") if encoding.startswith("unpadded") else encode(text)
    headers = {"From": "git@apache.org", "Content-Transfer-Encoding": encoding.split()[-1]}
    (rejected,) = outcomes(mail(body, {**headers, "Reply-To": f"<reply+{TOKEN}@reply.github.com>"}))
    kept = email.message_from_bytes(rejected.raw)
    assert kept["Reply-To"] == f"<reply+{'x' * len(TOKEN)}@reply.github.com>"
    assert kept.get_payload(decode=True) == text.replace(TOKEN.encode(), b"x" * len(TOKEN))


def test_a_token_in_a_refolded_header_is_not_kept():
    message = email.message_from_bytes(
        notification("merged", era="github", headers=NO_LOGIN), policy=email.policy.default
    )
    (rejected,) = outcomes(message.as_bytes(policy=email.policy.default.clone(refold_source="all")))
    kept = email.message_from_bytes(rejected.raw, policy=email.policy.default)
    assert TOKEN[:10] not in "".join(map(str, kept.values())) + kept.get_body("html").get_content()
