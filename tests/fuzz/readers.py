"""revtide's own readers, each with inputs to start from. Whatever it is given, it must give outcomes."""

import io
import json
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import urlencode

from revtide.model.records import decode_event
from revtide.producer.intake import Account, Parsed, Rejected, read_again, read_mail, read_stream
from revtide.producer.intake.github import read_delivery
from tests.parsing import arrivals
from tests.parsing.outcomes import body_of
from tests.support.github import PullRequest, user
from tests.support.mails import KINDS, digest, forwarded, mbox, notification


class Reader(NamedTuple):
    read: Callable
    seeds: Callable


def check(outcomes):
    """Each is counted, each event is valid, and what is rejected can be read again."""
    account = Account()
    for outcome in outcomes:
        account.add(outcome)
        if isinstance(outcome, Parsed):
            for record in outcome.records:
                assert decode_event(record.json()) == record
                assert record.public().id == record.id
        elif isinstance(outcome, Rejected):
            assert "which is a bug" not in outcome.reason
            assert list(outcome.parts())
            assert read_again(outcome)
    assert account.lines()


def _file(data):
    return read_stream(io.BytesIO(data), "input")


def _delivery(data):
    name, _, body = data.partition(b"\n")
    return read_delivery(name.decode("latin-1"), body, "input")


def _mails():
    mails = [notification(kind, era=era) for era, kinds in KINDS.items() for kind in kinds]
    batch, review = (
        notification("inline_comment", era=era, batch=[("b.py", "Two")]) for era in ("G5", "github")
    )
    return [
        *mails,
        batch,
        review,
        notification("comment", relay="worklog"),
        forwarded(batch),
        *(digest(mails[:2], style=style) for style in ("mime", "plain")),
        arrivals.emlx(batch),
        arrivals.with_banner(review, "CAUTION: external mail\n\n"),
        *(arrivals.with_links(batch, way) for way in (arrivals.safe_link, arrivals.url_defense_3)),
    ]


def _listings():
    headings = [
        "[GitHub] alice commented on issue #1: Spin\n\n2024-03-05 Thread GitBox\n",
        "Re: [PR] Spin [widgets]\nGitBox Tue, 05 Mar 2024 12:00:00 +0000\n",
        "Posted to dev@acme.example.org by GitBox on 2024/03/05 12:00:00 UTC\n[PR] Spin [widgets]\n\n",
    ]
    bodies = [body_of(notification("inline_comment", era=era)) for era in ("G1", "G2", "G5")]
    bodies.append(" ".join(bodies[1].split())[:300])
    return [(heading + body).encode() * 2 for heading in headings for body in bodies]


def _events():
    read = [read_mail(notification("inline_comment"), ""), *map(_delivery, _deliveries()[:3])]
    lines = [record.json() for (parsed,) in read for record in parsed.records]
    return [b"\n".join(lines), *lines, b"[%s]" % b",".join(lines)]


def _deliveries():
    pull = PullRequest(1, requested_reviewers=[user("bob")]).comment(1).review(2, state="approved", inline=1)
    payloads = [
        ("pull_request", pull.delivery("review_requested", requested_reviewer=user("bob"))),
        ("pull_request_review_comment", pull.delivery("created", comment=pull.comments[0])),
        ("pull_request_review", pull.delivery("submitted", review=pull.timeline[1])),
        ("pull_request_review", pull.delivery("dismissed", review=pull.timeline[1])),
        *(("issue_comment", pull.delivery(what, comment=pull.timeline[0])) for what in ("edited", "deleted")),
        *(("pull_request", pull.delivery(action)) for action in ("opened", "edited", "closed")),
    ]
    form = f"pull_request\n{urlencode({'payload': json.dumps(payloads[0][1])})}"
    return [*(f"{name}\n{json.dumps(payload)}".encode() for name, payload in payloads), form.encode()]


READERS = {
    "mail": Reader(_file, lambda: [*_mails(), mbox(_mails()[:3])]),
    "listings": Reader(_file, _listings),
    "events": Reader(_file, _events),
    "deliveries": Reader(_delivery, _deliveries),
}
