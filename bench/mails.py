"""Happenings as the ASF's notifier mails them today, and as ``revtide parse`` prints them."""

import time
from datetime import UTC, datetime
from email.utils import formatdate

from revtide.mail.formats.common import PARSER_VERSION
from revtide.model.events import comment_token, event_id, moment_token

_FIRST_LINES = {
    "opened": "{actor} opened a new pull request, #{number}:",
    "comment": "{actor} commented on PR #{number}:",
    "inline_comment": "{actor} commented on code in PR #{number}:",
    "merged": "{actor} merged PR #{number}:",
    "closed": "{actor} closed pull request #{number}: {title}",
}
_FRAGMENTS = {"comment": "#issuecomment-", "inline_comment": "#discussion_r"}
_HEADERS = """\
Return-Path: <dev-return-{stamp}-archive=example.org@example.org>
Delivered-To: mailing list dev@example.org
Received: from relay.example.org (relay.example.org [192.0.2.20])
\tby archive.example.org (Postfix) with ESMTPS id {stamp:X}
\tfor <archive@example.org>; {date}
Received: from gitbox.example.org (gitbox.example.org [192.0.2.10])
\tby relay.example.org (Postfix) with ESMTP id {stamp:X}; {date}
Mailing-List: contact dev-help@example.org; run by ezmlm
Precedence: bulk
List-Unsubscribe: <mailto:dev-unsubscribe@example.org>
List-Post: <mailto:dev@example.org>
List-Id: <dev.example.org>
Reply-To: dev@example.org
From: =?utf-8?q?=22{encoded_actor}_=28via_GitHub=29=22?= <git@apache.org>
To: dev@example.org
Subject: =?utf-8?q?{encoded_subject}?=
Message-ID: {message_id}
Date: {date}
Content-Type: text/plain; charset=utf-8
Content-Transfer-Encoding: 8bit
"""
_FOOTER = """

--\x20
This is an automated message from the Apache Git Service.
To respond to the message, please log on to GitHub and use the
URL above to go to the specific comment.

To unsubscribe, e-mail: dev-unsubscribe@example.org

For queries about this service, please contact Infrastructure at:
users@infra.apache.org
"""
_HUNK = "@@ -118,7 +118,11 @@ public void run() {\n" + "+        result = step(input, options);\n" * 12
_Q_ENCODING = str.maketrans({" ": "_", "[": "=5B", "]": "=5D", ":": "=3A"})


def batches(happenings):
    """The happenings of each mail."""
    batch = []
    for one in happenings:
        if batch and not one.position:
            yield batch
            batch = []
        batch.append(one)
    if batch:
        yield batch


def mail(batch):
    first = batch[0]
    subject = f"{'' if first.kind == 'opened' else 'Re: '}[PR] {first.title} [{first.repo.split('/')[1]}]"
    headers = _HEADERS.format(
        stamp=first.time,
        date=formatdate(first.time),
        encoded_actor=first.actor.translate(_Q_ENCODING),
        encoded_subject=subject.translate(_Q_ENCODING),
        message_id=_message_id(first),
    )
    opening = _FIRST_LINES[first.kind].format(actor=first.actor, number=first.number, title=first.title)
    return f"{headers}\n{opening}\nURL: {_url(first)}\n\n{''.join(map(_block, batch))}{_FOOTER}".encode()


def mbox_entry(batch):
    return f"From dev@example.org {time.asctime(time.gmtime(batch[0].time))}\n".encode() + mail(batch) + b"\n"


def event(one):
    when = datetime.fromtimestamp(one.time, UTC)
    token = comment_token(str(one.comment_id), one.position) if one.comment_id else None
    return {
        "id": event_id(one.repo, one.number, one.kind, token or moment_token(one.actor, when)),
        "kind": one.kind,
        "repo": one.repo,
        "number": one.number,
        "target": "pull_request",
        "actor": one.actor,
        "time": when,
        "day": when.date(),
        "title": one.title,
        "url": _url(one),
        "path": one.path,
        "text": one.text,
        "provenance": {
            "list": "dev.example.org",
            "message_id": _message_id(one),
            "format": "gitbox",
            "parser": PARSER_VERSION,
        },
    }


def _block(one):
    if one.path:
        return f"\n##########\n{one.path}:\n##########\n{_HUNK}\nReview Comment:\n   {one.text}\n\n\n"
    return f"   {one.text}\n" if one.text else ""


def _url(one):
    fragment = f"{_FRAGMENTS[one.kind]}{one.comment_id}" if one.comment_id else ""
    return f"https://github.com/{one.repo}/pull/{one.number}{fragment}"


def _message_id(one):
    return f"<PR_{one.number:x}-{one.time:x}-{one.comment_id:x}@gitbox.apache.org>"
