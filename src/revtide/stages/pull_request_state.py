"""Reads one pull request's facts as of a day. Every figure and role about a pull request is decided here."""

from collections.abc import Collection
from typing import Literal

from revtide.model.keys import repo_of
from revtide.model.rows import Needs, Party, State
from revtide.model.rules import Rules
from revtide.stages.days import UNDATED, next_crossing
from revtide.stages.facts import (
    COMMENTS,
    NO_TIME,
    VERDICTS,
    Fact,
    first_day_of,
    merge_copies,
    opening_of,
    seconds_between,
)

Role = Literal["review_comment", "author_reply", "bot_comment"]

REUSE_DAYS = 7
"""Mail servers give up after five days, so an opening this long after the end is no late copy."""

_STATE_CHANGES = frozenset({"opened", "reopened", "closed", "merged"})
_EVENT_KINDS = _STATE_CHANGES | COMMENTS | VERDICTS | {"comment_edited"}
"""A kind that is not named here, nor a removal, changes nothing."""
_OBJECTS, _REMARKS, _ENDORSES = -1, 0, 1


class Speaker:
    """What one login said on the pull request."""

    __slots__ = (
        "approved", "changes_requested", "comments", "days", "files", "first_comment",
        "first_day", "last_day", "role", "spoke_at", "stance",
    )  # fmt: skip

    def __init__(self, role: Role) -> None:
        self.role = role
        """Of each of their comments."""
        self.comments = self.approved = self.changes_requested = 0
        self.first_day = self.last_day = UNDATED
        self.first_comment: Fact | None = None
        self.days: dict[int, int] = {}
        """Comments on each day, earliest first."""
        self.files: dict[str, int] = {}
        self.stance, self.spoke_at = _REMARKS, NO_TIME

    @property
    def endorses(self) -> bool:
        return self.stance == _ENDORSES


class PullRequestState:
    __slots__ = (
        "_closes",
        "_earlier",
        "_facts",
        "_first_act_of_another",
        "_last_reviewer",
        "_removed",
        "_reviewer_spoke_last",
        "all_events",
        "asked",
        "author",
        "backlog_changes",
        "copies",
        "day",
        "ending",
        "events",
        "files",
        "first_review",
        "key",
        "last_act",
        "logins",
        "number_reused",
        "opening",
        "postponed",
        "recent_files",
        "repo",
        "revisions",
        "rounds",
        "rules",
        "shows_verdicts",
        "speakers",
        "state",
    )  # fmt: skip

    def __init__(self, key: str, copies: Collection[Fact], day: int, rules: Rules) -> None:
        self.key, self.repo, self.day, self.rules = key, repo_of(key), day, rules
        self.copies = list(copies)
        """Everything that is known, postponed events and losing copies included."""
        self.logins: dict[str, int] = {}
        """Everyone who may ever have had a part in it, with the number of their copies."""
        self._count_logins(copies)
        self.revisions: list[tuple[int, int]] = []
        """Where an event changed the reading of earlier days: from which day on, and the event's own day."""
        self.backlog_changes: list[tuple[int, int]] = []
        """The days on which this number joined (1) and left (-1) the open pull requests."""
        self.postponed = UNDATED
        """The day of the earliest event that is still to come."""
        self.number_reused = False
        self._facts = merge_copies(self.copies)
        self._removed: dict[str, int] = {}
        self._earlier: dict[int, PullRequestState] = {}
        self.all_events = self._so_far()
        """In order, without removals. They include those of an earlier pull request with this number."""
        self._begin(self.all_events)
        while next_opening := self._read(self.events):
            self.number_reused = True
            self.revisions.append((UNDATED, next_opening.day))
            self._begin(self.events[self.events.index(next_opening) :])

    def follow(self, arrivals: Collection[Fact]) -> bool:
        """Take in new copies without reading the old again. If False, this state is of no further use."""
        for fact in sorted(merge_copies(arrivals).values()):
            is_next = self.events and fact.name not in self._facts and self.events[-1] < fact
            if not (is_next and fact.day <= self.day and (fact.kind in COMMENTS or fact.kind in VERDICTS)):
                return False
            if self._earlier and fact.day <= max(self._earlier):
                return False
            self._facts[fact.name] = fact
            self.all_events.append(fact)
            self.events.append(fact)
            self._read([fact])
        self.copies += arrivals
        self._count_logins(arrivals)
        return True

    def _count_logins(self, copies: Collection[Fact]) -> None:
        logins = self.logins
        for fact in copies:
            logins[fact.actor] = logins.get(fact.actor, 0) + 1

    def as_it_stood(self, day: int) -> "PullRequestState":
        if day not in self._earlier:
            self._earlier[day] = PullRequestState(self.key, self.copies, day, self.rules)
        return self._earlier[day]

    def _so_far(self) -> list[Fact]:
        events = []
        for fact in sorted(self._facts.values()):
            if fact.day > self.day:
                self.postponed = fact.day
                break
            if fact.kind in _EVENT_KINDS:
                events.append(fact)
            elif fact.kind == "comment_removed":
                self._removed.setdefault(fact.token, fact.day)
        return events

    def _begin(self, events: list[Fact]) -> None:
        self.events = list(events)
        """Those of the pull request that has the number now."""
        self.opening = opening_of(events)
        self.author = self.opening.actor if self.opening else None
        if self.opening and events[0].day < self.opening.day:
            self.revisions.append((UNDATED, self.opening.day))
        self.state: State = "unknown"
        self.ending: Fact | None = None
        self.speakers: dict[str, Speaker] = {}
        self.files: dict[str, int] = {}
        self.recent_files: dict[tuple[int, str], int] = {}
        """People's inline comments, by day and path, as far back as a window reaches."""
        self.asked: dict[str, int] = {}
        """People who have not acted since they were mentioned, with the day of the latest mention."""
        self.first_review: Fact | None = None
        self.last_act = UNDATED
        """The last day on which a person did something."""
        self.rounds = 0
        self.shows_verdicts = self._reviewer_spoke_last = False
        self._last_reviewer: Speaker | None = None
        self._first_act_of_another: Fact | None = None
        self._closes: dict[str, Fact] = {}

    def _read(self, facts: list[Fact]) -> Fact | None:
        """Stops at, and returns, the opening of a new pull request under the same number."""
        for fact in facts:
            kind = fact.kind
            if fact.shows_verdicts:
                self.shows_verdicts = True
            if kind in COMMENTS:
                if self._removed and fact.token in self._removed:
                    self.revisions.append((fact.day, self._removed[fact.token]))
                else:
                    self._hear(fact)
            elif kind in _STATE_CHANGES:
                if kind == "opened" and self._starts_anew(fact):
                    return fact
                self._change_state(fact)
            elif kind in VERDICTS:
                if fact.actor != self.author:
                    self._hear(fact)
            elif not self.rules.is_bot(fact.actor):
                self.last_act = fact.day
        return None

    def _hear(self, fact: Fact) -> None:
        """A comment, or a verdict of someone other than the author."""
        actor, day, kind = fact.actor, fact.day, fact.kind
        speaker = self.speakers.get(actor)
        if speaker is None:
            speaker = self.speakers[actor] = Speaker(self.role_of(actor))
        role, speaker.last_day = speaker.role, day
        if not speaker.first_day:
            speaker.first_day = day
        if kind in COMMENTS:
            if not speaker.comments:
                speaker.first_comment = fact
                if role == "review_comment" and self.first_review is None:
                    self.first_review = fact
            speaker.comments += 1
            speaker.days[day] = speaker.days.get(day, 0) + 1
            if (path := fact.path) and kind == "inline_comment":
                speaker.files[path] = speaker.files.get(path, 0) + 1
                self.files[path] = self.files.get(path, 0) + 1
                if role != "bot_comment" and day > self.day - self.rules.horizon:
                    self.recent_files[day, path] = self.recent_files.get((day, path), 0) + 1
            stance = _ENDORSES if fact.endorses else _REMARKS
        elif kind == "approved":
            speaker.approved += 1
            stance = _ENDORSES
        else:
            speaker.changes_requested += 1
            stance = _OBJECTS
        if role == "bot_comment":
            return
        self.last_act = day
        if self.asked or fact.mentions:
            self._note_mentions(fact)
        if role == "author_reply":
            self._reviewer_spoke_last = False
            return
        if speaker.spoke_at == fact.time != NO_TIME:  # One review: its verdict and comments share a second.
            stance = _OBJECTS if _OBJECTS in (stance, speaker.stance) else max(stance, speaker.stance)
        speaker.stance, speaker.spoke_at, self._last_reviewer = stance, fact.time, speaker
        if not self._reviewer_spoke_last:
            self._reviewer_spoke_last = True
            self.rounds += 1
            self._first_act_of_another = self._first_act_of_another or fact

    def _note_mentions(self, act: Fact) -> None:
        for login in act.mentions:
            if not self.rules.is_bot(login):
                self.asked[login] = act.day
        self.asked.pop(act.actor, None)

    def _change_state(self, fact: Fact) -> None:
        kind, was_open = fact.kind, self.state == "open"
        if not self.rules.is_bot(fact.actor):
            self.last_act = fact.day
            self._note_mentions(fact)
            if kind in ("closed", "merged") and fact.actor != self.author:
                self._first_act_of_another = self._first_act_of_another or fact
        if self.state == "merged":
            return
        if self._closes:
            self.revisions.append((min(self._closes.values()).day, fact.day))
        if kind == "merged":
            self.state, self.ending = "merged", fact
        elif kind == "closed":
            # A relay repeats a close moments later, and must not move it.
            self.state, self.ending = "closed", self._closes.setdefault(fact.actor, fact)
        else:
            self.state, self.ending, self._closes = "open", None, {}
        if was_open != (self.state == "open"):
            if self.backlog_changes and self.backlog_changes[-1][0] == fact.day:
                self.backlog_changes.pop()  # It undoes the last, so a day never needs more than one.
            else:
                self.backlog_changes.append((fact.day, -1 if was_open else 1))

    def _starts_anew(self, opening: Fact) -> bool:
        """A repository that is made again gives its numbers out again. A reopening can look much the same."""
        if not (self.ending and self.ending.day and opening.day - self.ending.day > REUSE_DAYS):
            return False
        if self.state == "merged":
            return True
        titles = {fact.title for fact in self.events if fact < opening and not fact.title_cut} - {None}
        is_retitled = bool(titles) and not opening.title_cut and opening.title not in (None, *titles)
        return is_retitled and self.author not in (None, opening.actor)

    def role_of(self, login: str) -> Role:
        """Of a comment by this login, in lower case. While the author is unknown, every person reviews."""
        if self.rules.is_bot(login):
            return "bot_comment"
        return "author_reply" if login == self.author else "review_comment"

    def is_hidden(self, fact: Fact) -> bool:
        """Whether it is a comment that a removal names."""
        return fact.kind in COMMENTS and fact.token in self._removed

    @property
    def title(self) -> str | None:
        cut = None
        for fact in reversed(self.events):
            if fact.title is not None:
                if not fact.title_cut:
                    return fact.title
                cut = fact.title if cut is None else cut
        return cut

    @property
    def first_day(self) -> int:
        return first_day_of(self.events)

    @property
    def reviewers(self) -> dict[str, Speaker]:
        """People other than the author with a comment or a verdict."""
        return {
            login: speaker for login, speaker in self.speakers.items() if speaker.role == "review_comment"
        }

    @property
    def answered(self) -> bool:
        return self._last_reviewer is not None

    @property
    def first_response(self) -> Fact | None:
        """The earliest act of a person other than the author, from the opening up to the end."""
        act, opening = self._first_act_of_another, self.opening
        if not (act and opening) or act < opening or (self.ending and self.ending < act):
            return None
        return None if self._spoke_before(opening, bots=False) else act

    @property
    def first_response_seconds(self) -> int | None:
        return seconds_between(self.opening, self.first_response)

    @property
    def first_review_seconds(self) -> int | None:
        if self.opening and self._spoke_before(self.opening, bots=True):
            return None
        return seconds_between(self.opening, self.first_review)

    def _spoke_before(self, opening: Fact, *, bots: bool) -> bool:
        """A comment before the opening shows that it was really a reopening."""
        return self.events[0] is not opening and any(
            speaker.first_comment
            and speaker.first_comment < opening
            and (bots or speaker.role != "bot_comment")
            for speaker in self.speakers.values()
        )

    @property
    def merge_for_another(self) -> Fact | None:
        """The merge, unless the author is known to have made it."""
        ending = self.ending
        return ending if ending and self.state == "merged" and ending.actor != self.author else None

    @property
    def waiting_on(self) -> Party | None:
        """Whose turn it is: the side that did not speak last. Bots never take a turn."""
        if self.state != "open":
            return None
        return "author" if self._reviewer_spoke_last else "reviewer"

    @property
    def needs(self) -> Needs | None:
        if self.state != "open":
            return None
        if self._last_reviewer is None:
            return "first_review"
        if self._last_reviewer.endorses:
            return "merge"
        return "author" if self._reviewer_spoke_last else "review"

    @property
    def quiet_since(self) -> int:
        return self.last_act or self.first_day

    @property
    def dormant(self) -> bool:
        return self.state == "open" and self.quiet_since != UNDATED and not self.alerts_on(self.day)

    def alerts_on(self, day: int) -> bool:
        """Whether it is open and was not yet silent for too long on that day."""
        return self.state == "open" and day - self.quiet_since <= self.rules.silent_days

    @property
    def is_recent(self) -> bool:
        """Whether a window can reach any of its events."""
        return bool(self.events) and self.events[-1].day > self.day - self.rules.horizon

    @property
    def due(self) -> int | None:
        """The next day on which time alone changes anything."""
        if self.state == "open" and (self.last_act or self.alerts_on(self.day)):
            return self.day + 1
        if not self.is_recent:
            return self.postponed or None
        days = {self.postponed}.union(*(speaker.days for speaker in self.speakers.values()))
        return next_crossing(days, self.day, self.rules.spans.values())
