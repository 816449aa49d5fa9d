"""A pull request's state as its published row."""

from datetime import UTC, datetime
from typing import Any

from revtide.model.keys import number_of, pull_request_url
from revtide.stages.days import as_date
from revtide.stages.facts import NO_TIME, Fact, seconds_between
from revtide.stages.pull_request_state import PullRequestState
from revtide.stages.statistics import largest

MAX_ENTRIES = 1000
MAX_NAMED = 100

_QUIET = {"comments": 0, "review_comments": 0, "reviewers": 0}


def row_of(pull_request: PullRequestState) -> dict[str, Any]:
    """The fields of ``PullRequest``. There must be an event."""
    key, opening, ending = pull_request.key, pull_request.opening, pull_request.ending
    comments = {"review_comment": 0, "author_reply": 0, "bot_comment": 0}
    reviewers, reviewed_by, approved, changes_requested = {}, [], 0, 0
    for login, speaker in sorted(pull_request.speakers.items()):
        comments[speaker.role] += speaker.comments
        if speaker.role == "review_comment":
            reviewed_by.append(login)
            approved += speaker.approved
            changes_requested += speaker.changes_requested
            if speaker.comments:
                reviewers[login] = speaker.comments
    turns, requested = pull_request.turns, pull_request.requested
    endorsed_by = sorted(turns.endorsements)[:MAX_NAMED]
    response, asked = pull_request.first_response, sorted(pull_request.asked)[:MAX_NAMED]
    is_idle = pull_request.state == "open" and pull_request.last_act
    return {
        "repo": pull_request.repo,
        "number": number_of(key),
        "title": pull_request.title,
        "url": pull_request_url(key, pull_request.rules.github_site),
        "as_of": as_date(pull_request.day),
        "author": pull_request.author,
        "opened_at": _instant(opening),
        "closed_at": _instant(ending),
        "state": pull_request.state,
        "comments": sum(comments.values()),
        "review_comments": comments["review_comment"],
        "author_replies": comments["author_reply"],
        "bot_comments": comments["bot_comment"],
        "approved": approved if pull_request.shows_verdicts else None,
        "changes_requested": changes_requested if pull_request.shows_verdicts else None,
        "reviewers": reviewers and largest(reviewers, MAX_ENTRIES),
        "files": pull_request.files and largest(pull_request.files, MAX_ENTRIES),
        "first_day": as_date(pull_request.first_day),
        "last_day": as_date(pull_request.events[-1].day),
        "first_response_seconds": seconds_between(opening, response),
        "waiting_on": pull_request.waiting_on,
        "idle_days": pull_request.day - pull_request.last_act if is_idle else None,
        "windows": _windows(pull_request),
        "first_review_seconds": pull_request.first_review_seconds,
        "last_at": _instant(pull_request.events[-1]),
        "opened_day": as_date(opening.day) if opening else None,
        "first_response_day": as_date(response.day) if response else None,
        "closed_day": as_date(ending.day) if ending else None,
        "ended_by": ending.actor if ending else None,
        "number_reused": pull_request.number_reused,
        "needs": pull_request.needs,
        "dormant": pull_request.dormant,
        "rounds": turns.rounds,
        "reviewed_by": reviewed_by[:MAX_ENTRIES],
        "endorsed_by": endorsed_by,
        "asked": asked,
        "asked_on": {login: as_date(pull_request.asked[login]) for login in asked} if asked else {},
        "stale_endorsers": [login for login in endorsed_by if turns.is_stale(login)] if turns.change else [],
        "draft": pull_request.draft,
        "requested": None if requested is None else sorted(requested)[:MAX_NAMED],
        "first_response_kind": response.kind if response else None,
        "witnesses": pull_request.witnesses,
        "key": key,
    }


def _instant(fact: Fact | None) -> datetime | None:
    return datetime.fromtimestamp(fact.time, UTC) if fact and fact.time != NO_TIME else None


def _windows(pull_request: PullRequestState) -> dict[str, dict[str, int]]:
    spans = pull_request.rules.spans
    if not pull_request.is_recent:
        return dict.fromkeys(spans, _QUIET)
    windows = {}
    for name, span in spans.items():
        before, comments, review_comments, reviewers = pull_request.day - span, 0, 0, 0
        for speaker in pull_request.speakers.values():
            if speaker.last_day > before and (count := speaker.comments_after(before)):
                comments += count
                if speaker.role == "review_comment":
                    review_comments += count
                    reviewers += 1
        windows[name] = {"comments": comments, "review_comments": review_comments, "reviewers": reviewers}
    return windows
