"""GitHub's own JSON to events: a pull request with its timeline, inline comments, and webhook deliveries."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, Any
from urllib.parse import parse_qsl

import msgspec
from msgspec import Meta, convert
from pydantic import ValidationError

from revtide.mail.formats.common import PARSER_VERSION
from revtide.mail.tokens import mail_without_tokens, text_without_tokens
from revtide.model.events import (
    API_FORMAT,
    GHOST,
    MAX_REQUESTED,
    MAX_TEXT,
    WEBHOOK_FORMAT,
    event_id,
    moment_token,
)
from revtide.model.kinds import Kind
from revtide.model.records import EventRecord, ProvenanceRecord, StatusRecord
from revtide.producer.intake.outcomes import Ignored, Outcome, Parsed, Rejected
from revtide.support.errors import first_problem

KEPT = b'{"github": "'
"""How GitHub's JSON starts when it is kept as rejected input, wrapped with what it takes to read it again."""

_PULLS = "REST pull request"
_MOMENTS: dict[str, Kind] = {
    "closed": "closed",
    "merged": "merged",
    "reopened": "reopened",
    "head_ref_force_pushed": "pushed",
    "synchronize": "pushed",
    "convert_to_draft": "converted_to_draft",
    "converted_to_draft": "converted_to_draft",
    "ready_for_review": "ready_for_review",
    "review_requested": "review_requested",
    "review_request_removed": "review_request_removed",
}
"""By the timeline's word, and by the webhook's. A plain push has no entry in the timeline."""
_DELIVERED = {
    "pull_request": {"opened", "edited", *_MOMENTS},
    "pull_request_review": {"submitted", "edited", "dismissed"},
    "pull_request_review_comment": {"created", "edited", "deleted"},
    "issue_comment": {"created", "edited", "deleted"},
}
_UNREADABLE = (ValueError, OverflowError, RecursionError, msgspec.MsgspecError)

Time = Annotated[datetime, Meta(tz=True)]


class _User(msgspec.Struct):
    login: str = GHOST
    type: str | None = None


class Repository(msgspec.Struct):
    full_name: str
    id: int = 0


class _Branch(msgspec.Struct):
    repo: Repository | None = None


class Pull(msgspec.Struct):
    """Also a pull request in the guise of an issue, which has no requested reviewers."""

    number: int
    state: str
    created_at: Time
    updated_at: Time
    user: _User | None = None
    title: str | None = None
    body: str | None = None
    html_url: str | None = None
    draft: bool | None = None
    closed_at: Time | None = None
    merged_at: Time | None = None
    merged_by: _User | None = None
    requested_reviewers: list[_User | None] | None = None
    base: _Branch | None = None


class Comment(msgspec.Struct):
    id: int
    created_at: Time
    updated_at: Time | None = None
    user: _User | None = None
    body: str | None = None
    html_url: str | None = None
    path: str | None = None
    pull_request_review_id: int | None = None
    pull_request_url: str | None = None

    @property
    def number(self) -> int:
        """Of the pull request that an inline comment is on."""
        return int((self.pull_request_url or self.html_url or "").partition("#")[0].rpartition("/")[2])


class _Review(msgspec.Struct):
    id: int
    state: str
    submitted_at: Time | None = None
    user: _User | None = None
    body: str | None = None
    html_url: str | None = None


class _Dismissal(msgspec.Struct):
    review_id: int | str
    state: str


class _Change(msgspec.Struct):
    """An entry of a timeline that is no comment or review."""

    event: str
    created_at: Time
    actor: _User | None = None
    requested_reviewer: _User | None = None
    dismissed_review: _Dismissal | None = None


class _Answers(msgspec.Struct):
    """What the REST API gave about one pull request, or only inline comments on any."""

    repo: str
    pull: Any
    timeline: list[dict[str, Any]]
    comments: list[Any]


class _Delivery(msgspec.Struct):
    action: str
    repository: Repository
    sender: _User | None = None
    issue: dict[str, Any] = {}
    requested_reviewer: _User | None = None


class _Thread(msgspec.Struct):
    """Makes the events of one pull request."""

    repo: str
    number: int
    format: str
    url: str | None = None

    def event(
        self,
        kind: Kind,
        user: _User | None,
        time: datetime,
        token: object = None,
        *,
        text: str | None = None,
        url: str | None = None,
        **fields: Any,
    ) -> EventRecord:
        user, repo = user or _User(), self.repo.lower()
        text = text and text_without_tokens(text.replace("\r", "").strip()[:MAX_TEXT])
        return EventRecord(
            event_id(repo, self.number, kind, str(token or moment_token(user.login, time))),
            kind,
            repo,
            self.number,
            "pull_request",
            user.login,
            time,
            url=url or self.url,
            text=text or None,
            provenance=ProvenanceRecord(format=self.format, parser=PARSER_VERSION),
            actor_is_bot=user.type == "Bot",
            **fields,
        ).checked()

    def opened(self, pull: Pull, **fields: Any) -> EventRecord:
        return self.event("opened", pull.user, pull.created_at, title=pull.title, **fields)

    def status(self, pull: Pull, **fields: Any) -> EventRecord:
        return self.event("status", pull.user, pull.updated_at, **_standing(pull), **fields)

    def comment(self, kind: Kind, comment: Comment, **fields: Any) -> EventRecord:
        return self.event(
            kind,
            comment.user,
            comment.created_at,
            comment.id,
            text=comment.body,
            url=comment.html_url,
            path=comment.path or None,
            review_id=comment.pull_request_review_id,
            edited_at=comment.updated_at if comment.updated_at != comment.created_at else None,
            **fields,
        )

    def review(self, review: _Review, **fields: Any) -> list[EventRecord]:
        """Nothing for one that is pending."""
        state = review.state.lower()
        if state == "pending" or not review.submitted_at:
            return []
        kind = state if state in ("approved", "changes_requested") else "reviewed"
        words = {"text": review.body, "url": review.html_url}
        return [self.event(kind, review.user, review.submitted_at, review.id, **words, **fields)]

    def change(self, change: _Change, **fields: Any) -> list[EventRecord]:
        """Nothing for a request of a team."""
        actor, time = change.actor, change.created_at
        if change.dismissed_review:
            return [self.event("review_dismissed", actor, time, change.dismissed_review.review_id)]
        if not (kind := _MOMENTS.get(change.event)):
            return []
        if not kind.startswith("review_request"):
            return [self.event(kind, actor, time, **fields)]
        if not change.requested_reviewer:
            return []
        login = change.requested_reviewer.login
        return [self.event(kind, actor, time, moment_token(login, time), reviewer=login, **fields)]


def read_answers(
    place: str, repo: str, *, pull: Any = None, timeline: Sequence[Any] = (), comments: Sequence[Any] = ()
) -> list[Outcome]:
    """Each part is JSON as the REST API gave it. Never raises."""
    answers = {"repo": repo, "pull": pull, "timeline": timeline, "comments": comments}
    return _read(_PULLS, answers, place)


def read_delivery(name: str, body: bytes, place: str) -> list[Outcome]:
    """``name`` is the X-GitHub-Event header, and the body is JSON or a form. Never raises."""
    if name not in _DELIVERED:
        return [Ignored(f"a delivery of {_word(name)}, which tells of nothing that revtide counts")]
    try:
        is_form = not body.lstrip().startswith(b"{")
        payload = json.loads(dict(parse_qsl(body.decode())).get("payload", "") if is_form else body)
    except _UNREADABLE:
        return [Rejected(mail_without_tokens(body), place, "the delivery holds no JSON", "record")]
    return _read(name, payload, place)


def read_kept(raw: bytes, place: str) -> list[Outcome]:
    """For rejected input that starts with ``KEPT``."""
    with suppress(*_UNREADABLE):
        match json.loads(raw):
            case {"github": str(name), "payload": payload} if name == _PULLS or name in _DELIVERED:
                return _read(name, payload, place)
    return [Rejected(raw, place, "not GitHub's JSON as revtide keeps it", "record")]


def _read(name: str, payload: Any, place: str) -> list[Outcome]:
    """An entry that cannot be read does not cost the others. The whole is then kept as well."""
    failures: list[Exception] = []
    outcomes: list[Outcome] = []
    try:
        if name == _PULLS:
            answers = convert(payload, _Answers)
            events = list(_answered(answers, failures.append))
            outcomes.append(Parsed(events, mails=int(answers.pull is not None and not failures)))
        else:
            outcomes.append(_delivered(name, payload))
    except _UNREADABLE as failure:
        failures.append(failure)
    if failures:
        why = first_problem(failures[0]) if isinstance(failures[0], ValidationError) else str(failures[0])
        raw = mail_without_tokens(json.dumps({"github": name, "payload": payload}).encode())
        outcomes.append(Rejected(raw, place, f"GitHub's JSON is not as expected ({why[:200]})", "record"))
    return outcomes


def _answered(answers: _Answers, failed: Callable[[Exception], None]) -> Iterator[EventRecord]:
    if answers.pull is not None:
        yield from _history(convert(answers.pull, Pull), answers, failed)
    for entry in answers.comments:
        try:
            comment = convert(entry, Comment)
            yield _Thread(answers.repo, comment.number, API_FORMAT).comment("inline_comment", comment)
        except _UNREADABLE as failure:
            failed(failure)


def _history(pull: Pull, answers: _Answers, failed: Callable[[Exception], None]) -> list[EventRecord]:
    thread = _Thread(answers.repo, pull.number, API_FORMAT, pull.html_url)
    events = [thread.opened(pull, text=pull.body), thread.status(pull)]
    verdicts: dict[str, str] = {}
    """What dismissed reviews said before, by their ids. A dismissal stands below its review."""
    for entry in reversed(answers.timeline):
        try:
            name = convert(entry.get("event"), str)
            if name == "commented":
                events.append(thread.comment("comment", convert(entry, Comment)))
            elif name == "reviewed":
                review = convert(entry, _Review)
                review.state = verdicts.get(str(review.id), review.state)
                events += thread.review(review)
            elif name in _MOMENTS or name == "review_dismissed":
                change = convert(entry, _Change)
                if change.dismissed_review:
                    verdicts[str(change.dismissed_review.review_id)] = change.dismissed_review.state
                if name != "closed" or not _is_the_merge(change, pull):
                    events += thread.change(change)
        except _UNREADABLE as failure:
            failed(failure)
    ending, time = ("merged", pull.merged_at) if pull.merged_at else ("closed", pull.closed_at)
    if time and pull.state != "open" and all(event.kind != ending for event in events):
        events.append(thread.event(ending, pull.merged_by, time))
    return events


def _is_the_merge(close: _Change, pull: Pull) -> bool:
    """The timeline has a close beside each merge."""
    return pull.merged_at is not None and pull.merged_at - close.created_at <= timedelta(seconds=5)


def _delivered(name: str, payload: Any) -> Outcome:
    action = convert(convert(payload, dict[str, Any]).get("action"), str)
    if action not in _DELIVERED[name]:
        return Ignored(f"a delivery of {name}.{_word(action)}, which tells of nothing that revtide counts")
    delivery = convert(payload, _Delivery)
    if name != "issue_comment":
        pull = convert(payload.get("pull_request"), Pull)
    elif isinstance(as_pull := delivery.issue.get("pull_request"), dict):
        pull = convert(delivery.issue | {"merged_at": as_pull.get("merged_at")}, Pull)
    else:
        return Ignored("a comment on an issue")
    thread = _Thread(delivery.repository.full_name, pull.number, WEBHOOK_FORMAT, pull.html_url)
    if action == "opened":
        return Parsed([thread.opened(pull, text=pull.body, status=_standing(pull)["status"])])
    if name == "pull_request" and action == "edited":
        return Parsed([thread.status(pull)])
    if name == "pull_request":
        events = thread.change(_change(delivery, pull), **_standing(pull))
    elif name == "pull_request_review":
        events = _reviewed(thread, delivery, pull, convert(payload.get("review"), _Review))
    else:
        events = [_commented(thread, delivery, pull, convert(payload.get("comment"), Comment), name)]
    return Parsed(events) if events else Ignored("a team's review, or a pending one")


def _change(delivery: _Delivery, pull: Pull) -> _Change:
    """Only a close has a time of its own."""
    if delivery.action != "closed":
        return _Change(delivery.action, pull.updated_at, delivery.sender, delivery.requested_reviewer)
    if pull.merged_at:
        return _Change("merged", pull.merged_at, pull.merged_by or delivery.sender)
    return _Change("closed", pull.closed_at or pull.updated_at, delivery.sender)


def _reviewed(thread: _Thread, delivery: _Delivery, pull: Pull, review: _Review) -> list[EventRecord]:
    if delivery.action == "dismissed":
        return [thread.event("review_dismissed", delivery.sender, pull.updated_at, review.id)]
    if delivery.action == "edited":
        return thread.review(review, edited_at=pull.updated_at)
    return thread.review(review, **_standing(pull))


def _commented(thread: _Thread, delivery: _Delivery, pull: Pull, comment: Comment, name: str) -> EventRecord:
    if delivery.action == "deleted":
        return thread.event("comment_removed", delivery.sender, pull.updated_at, comment.id)
    if name != "issue_comment":  # It may have been written long before the pull request stood as it does now.
        return thread.comment("inline_comment", comment)
    return thread.comment("comment", comment, **(_standing(pull) if delivery.action == "created" else {}))


def _standing(pull: Pull) -> dict[str, Any]:
    """The fields of an event that say how the pull request stood."""
    asked = pull.requested_reviewers
    logins = None if asked is None else sorted({user.login.lower() for user in asked if user})[:MAX_REQUESTED]
    return {
        "title": pull.title,
        "status": StatusRecord(
            "merged" if pull.merged_at else "open" if pull.state == "open" else "closed",
            pull.draft,
            None if logins is None else tuple(logins),
            (pull.user or _User()).login,
        ),
    }


def _word(name: str) -> str:
    """The account has a line for each reason, so a sender must not be able to put any text there."""
    return name if name.isidentifier() and name.isascii() and len(name) <= 50 else "an unknown kind"
