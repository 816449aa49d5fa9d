"""How a pull request stands: open or ended, a draft or ready, and whose review is requested.

Events change these. A status says how they stood, and fills in what no event told.
"""

import re
from collections.abc import Iterable

from msgspec import Struct

from revtide.model.kinds import KINDS
from revtide.model.records import StatusRecord
from revtide.model.rows import State
from revtide.stages.facts import NO_TIME, Fact
from revtide.stages.reconciling import NEAR_SECONDS

DRAFT_AFTER = {"converted_to_draft": True, "ready_for_review": False}

_UNFINISHED = r"wip|dnm|work[ -]in[ -]progress|(?:do[ _-]?not|don['’]?t|no|not for)[ _-]?merge(?: yet)?"
_DRAFT_MARKER = re.compile(
    rf"(?i:(?:^|[\[(*:;,.!|/]| -) *+(?:{_UNFINISHED}) *+(?:$|[\])*:;,.!|/]|- )"
    r"|\bwip:|^\W*+(?:wip\b|draft *+(?::|- ))|[\[(] *+draft *+[\])])"
    r"|\bDO NOT MERGE\b|^[A-Z]+-\d+ WIP\b|(?i:\bdo not merge(?: this| yet)*\W*$)"
)
_MARKER_CLUES = ("wip", "dnm", "progress", "merge", "draft")


def is_marked_as_draft(title: str) -> bool:
    return any(map(title.lower().__contains__, _MARKER_CLUES)) and bool(_DRAFT_MARKER.search(title))


def draft_flag_before(facts: Iterable[Fact]) -> bool | None:
    """Nothing reports that a pull request was opened as a draft, so the first later word on it must tell."""
    for fact in facts:
        if fact.kind in DRAFT_AFTER:
            return not DRAFT_AFTER[fact.kind]
        if fact.status and fact.status.draft is not None:
            return fact.status.draft
    return None


class Lifecycle(Struct):
    """Takes one pull request's facts in order."""

    backlog_changes: list[tuple[int, int]]
    revisions: list[tuple[int, int]]
    """It adds to these two, which ``PullRequestState`` describes."""
    state: State = "unknown"
    ending: Fact | None = None
    draft: bool | None = None
    """GitHub's flag."""
    requested: dict[str, Fact] | None = None
    """Each standing request, or the status that showed it. None while nothing has told."""
    _closes: dict[str, Fact] = {}
    _changed_at: dict[str, int] = {}

    def change_state(self, fact: Fact) -> None:
        state, self._changed_at["state"] = KINDS[fact.kind].state, fact.time
        if state is None or (self.state == "merged" and (self.ending or state != "merged")):
            return
        self._become(state, fact.day)
        if state == "closed":  # A list can repeat a close moments later, and must not move it.
            self.ending = self._closes.setdefault(fact.actor, fact)
        elif state == "merged":
            self.ending = fact

    def change_draft(self, fact: Fact) -> None:
        self.draft, self._changed_at["draft"] = DRAFT_AFTER[fact.kind], fact.time

    def request(self, fact: Fact) -> None:
        """A request for a review, or its withdrawal."""
        if self.requested is None:
            self.requested = {}
        if fact.reviewer and fact.kind == "review_requested":
            self.requested[fact.reviewer] = fact
        elif fact.reviewer:
            self.requested.pop(fact.reviewer, None)
        self._changed_at["requested"] = fact.time

    def fulfil_request(self, review: Fact) -> None:
        if self.requested and self.requested.pop(review.actor, None):
            self._changed_at["requested"] = review.time

    def heed(self, status: StatusRecord, fact: Fact) -> None:
        if status.draft is not None and self._is_news("draft", fact):
            self.draft = status.draft
        if status.requested is not None and self._is_news("requested", fact):
            earlier = self.requested or {}
            self.requested = {login: earlier.get(login, fact) for login in status.requested}
        if status.state and self.state not in (status.state, "merged") and self._is_news("state", fact):
            self._become(status.state, fact.day)

    def _is_news(self, aspect: str, fact: Fact) -> bool:
        """A status that rides on another event may be a little older or younger than that event's time."""
        if fact.kind == "status" or aspect not in self._changed_at:
            return True
        return fact.time != NO_TIME and fact.time - self._changed_at[aspect] > NEAR_SECONDS

    def _become(self, state: State, day: int) -> None:
        if self._closes:
            self.revisions.append((min(self._closes.values()).day, day))
            if state != "closed":
                self._closes = {}
        was_open, self.state, self.ending = self.state == "open", state, None
        if was_open != (state == "open"):
            if self.backlog_changes and self.backlog_changes[-1][0] == day:
                self.backlog_changes.pop()  # It undoes the last, so a day never needs more than one.
            else:
                self.backlog_changes.append((day, -1 if was_open else 1))
