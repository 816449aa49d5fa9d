"""Reads one pull request's facts as of a day. Every figure and role about a pull request is decided here."""

from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from revtide.model.events import Witness
from revtide.model.keys import repo_of
from revtide.model.kinds import ACTS, COMMENTS, KINDS, SPEECH, STATE_CHANGES, VERDICTS
from revtide.model.rows import Needs, Party, State
from revtide.model.rules import Rules
from revtide.stages.days import UNDATED, next_crossing
from revtide.stages.facts import API, SHOW_VERDICTS, Fact, first_day_of, seconds_between, witnesses_in
from revtide.stages.lifecycle import DRAFT_AFTER, Lifecycle, draft_flag_before, is_marked_as_draft
from revtide.stages.reconciling import are_plain, reconcile
from revtide.stages.turns import Turns

Role = Literal["review_comment", "author_reply", "bot_comment"]

REUSE_DAYS = 7
"""Mail servers give up after five days, so an opening this long after the end is no late copy."""


class Speaker(Struct):
    """What one login said on the pull request."""

    role: Role
    """Of each of their comments."""
    comments: int = 0
    approved: int = 0
    changes_requested: int = 0
    first_day: int = UNDATED
    last_day: int = UNDATED
    first_comment: Fact | None = None
    days: dict[int, int] = {}
    """Comments on each day, earliest first."""
    files: dict[str, int] = {}

    def comments_after(self, before: int) -> int:
        count = 0
        for day, comments in reversed(self.days.items()):
            if day <= before:
                break
            count += comments
        return count


class PullRequestState:
    __slots__ = (
        "_earlier", "_first_act_of_another", "_later", "_lifecycle", "_names", "_removed", "_sources",
        "_title_is_whole", "_verdict_seen", "all_events", "asked", "author", "backlog_changes", "copies",
        "day", "draft", "ending", "events", "files", "first_review", "key", "last_act", "logins", "needs",
        "number_reused", "opening", "postponed", "readied", "recent_files", "reconciled", "repo", "revisions",
        "rules", "speakers", "state", "title", "turns",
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
        self._removed: dict[str, int] = {}
        self._earlier: dict[int, PullRequestState] = {}
        self._names: set[str] | None = None
        self.reconciled = reconcile(self.copies)
        """Of the copies that it was made with."""
        facts = self._so_far(self.reconciled.facts)
        self.all_events: list[Fact] = []
        """In order, without removals and statuses. They include an earlier pull request's of this number."""
        self._begin(facts)
        while next_opening := self._read(facts):
            self.number_reused = True
            self.revisions.append((UNDATED, next_opening.day))
            self.all_events += self.events
            self._begin(facts := facts[facts.index(next_opening) :])
        self.all_events += self.events
        self._conclude()

    def follow(self, arrivals: Collection[Fact]) -> bool:
        """Take in new copies without reading the old again. If False, this state is of no further use."""
        if self._names is None:
            if not are_plain(self.copies):
                return not arrivals
            self._names = {copy.name for copy in self.copies}
        if not (self.events and are_plain([self.copies[0], *arrivals])):
            return not arrivals
        for fact in reconcile(arrivals).facts:
            is_next = fact.name not in self._names and self.events[-1] < fact and fact.day <= self.day
            if not (is_next and fact.kind in SPEECH) or (self._earlier and fact.day <= max(self._earlier)):
                return False
            self._names.add(fact.name)
            self.all_events.append(fact)
            self._read([fact])
        self.copies += arrivals
        self._count_logins(arrivals)
        self._conclude()
        return True

    def _count_logins(self, copies: Collection[Fact]) -> None:
        logins = self.logins
        for fact in copies:
            logins[fact.actor] = logins.get(fact.actor, 0) + 1

    def as_it_stood(self, day: int) -> "PullRequestState":
        if day not in self._earlier:
            self._earlier[day] = PullRequestState(self.key, self.copies, day, self.rules)
        return self._earlier[day]

    def _so_far(self, facts: list[Fact]) -> list[Fact]:
        so_far, self._later = [], facts[:0]
        for place, fact in enumerate(facts):
            if fact.day > self.day:
                self.postponed, self._later = fact.day, facts[place:]
                break
            if fact.kind == "comment_removed":
                self._removed.setdefault(fact.token, fact.day)
            elif fact.kind in KINDS:
                so_far.append(fact)
        return so_far

    def _begin(self, facts: list[Fact]) -> None:
        self.events: list[Fact] = []
        """Those of the pull request that has the number now."""
        self.opening: Fact | None = None
        self.author: str | None = None
        for fact in facts:
            if fact.kind == "opened":
                self.opening = fact
                self._name_author(fact.actor, fact.day, facts[0].day)
                break
            if fact.status and fact.status.author and not self.author:
                self._name_author(fact.status.author, fact.day, facts[0].day)
        self.title: str | None = None
        self.speakers: dict[str, Speaker] = {}
        self.files: dict[str, int] = {}
        self.recent_files: dict[tuple[int, str], int] = {}
        """People's inline comments, by day and path, as far back as a window reaches."""
        self.asked: dict[str, int] = {}
        """People who have not acted since they were asked for something, with the day of the latest ask."""
        self.first_review: Fact | None = None
        self.readied: Fact | None = None
        """The latest mark that it is ready for review."""
        self.last_act = UNDATED
        """The last day on which a person did something."""
        self.turns = Turns()
        self._lifecycle = Lifecycle(self.backlog_changes, self.revisions)
        self._sources, self._verdict_seen, self._title_is_whole = 0, False, False
        self._first_act_of_another: Fact | None = None

    def _name_author(self, login: str, day: int, first_day: int) -> None:
        self.author = login
        if first_day < day:
            self.revisions.append((UNDATED, day))

    def _read(self, facts: list[Fact]) -> Fact | None:
        """Stops at, and returns, the opening of a new pull request under the same number."""
        for fact in facts:
            kind = fact.kind
            if kind == "opened" and self._starts_anew(fact):
                return fact
            self._sources |= fact.source
            if fact.title is not None and not (fact.title_cut and self._title_is_whole):
                self.title, self._title_is_whole = fact.title, not fact.title_cut
            if fact.status:
                self._lifecycle.heed(fact.status, fact)
            if kind == "status":
                continue
            self.events.append(fact)
            if kind not in SPEECH:
                self._watch(fact)
            elif kind in COMMENTS and self._removed and fact.token in self._removed:
                self.revisions.append((fact.day, self._removed[fact.token]))
            else:
                self._hear(fact)
        return None

    def _hear(self, fact: Fact) -> None:
        """A comment or a review."""
        actor, day, kind = fact.actor, fact.day, fact.kind
        if kind in VERDICTS:
            self._verdict_seen = True
            if actor == self.author:
                return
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
        else:
            speaker.approved += kind == "approved"
            speaker.changes_requested += kind == "changes_requested"
            self._lifecycle.fulfil_request(fact)
        if role == "bot_comment":
            return
        self.last_act = day
        if self.asked or fact.asks:
            self._note_asks(fact)
        if role == "author_reply":
            self.turns.hear_author(fact)
        else:
            self.turns.hear_reviewer(fact, self.author)
            self._first_act_of_another = self._first_act_of_another or fact

    def _watch(self, fact: Fact) -> None:
        """Whatever is done without a word."""
        kind = fact.kind
        if not self.rules.is_bot(fact.actor):
            self.last_act = fact.day
            if kind in ACTS and (self.asked or fact.asks):
                self._note_asks(fact)
            if kind in ("closed", "merged") and fact.actor != self.author:
                self._first_act_of_another = self._first_act_of_another or fact
        if kind in STATE_CHANGES:
            self._lifecycle.change_state(fact)
        elif kind in ("review_requested", "review_request_removed"):
            self._lifecycle.request(fact)
        elif kind == "review_dismissed":
            self.turns.dismiss(fact.token)
        elif kind in DRAFT_AFTER:
            self._lifecycle.change_draft(fact)
        if kind == "ready_for_review":
            self.readied = fact
        if self._answers(fact):
            self.turns.hear_author(fact)

    def _answers(self, deed: Fact) -> bool:
        return deed.kind == "ready_for_review" or (deed.kind == "pushed" and deed.actor == self.author)

    def _note_asks(self, act: Fact) -> None:
        for login in act.asks:
            if self.rules.is_person(login):
                self.asked[login] = act.day
        self.asked.pop(act.actor, None)

    def _conclude(self) -> None:
        lifecycle = self._lifecycle
        self.state: State = lifecycle.state
        self.ending = lifecycle.ending
        flag = draft_flag_before(self._later) if lifecycle.draft is None and self._later else lifecycle.draft
        self.draft = is_marked_as_draft(self.title or "") if flag is None else flag
        self.needs: Needs | None = None
        if self.state == "open":
            self.needs = "author" if self.draft else self.turns.needs

    def _starts_anew(self, opening: Fact) -> bool:
        """A repository that is made again gives its numbers out again. A reopening can look much the same."""
        ending = self._lifecycle.ending
        if not (ending and ending.day and opening.day - ending.day > REUSE_DAYS):
            return False
        if ending.kind == "merged":
            return True
        titles = {fact.title for fact in self.events if not fact.title_cut} - {None}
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

    def passes_turn(self, fact: Fact) -> bool:
        """Whether this one of ``events`` gave the author something to answer, or was the author's answer."""
        if fact.kind not in SPEECH:
            return self._answers(fact)
        if self.role_of(fact.actor) == "author_reply":
            return fact.kind not in VERDICTS and not self.is_hidden(fact)
        return fact.name in self.turns.passes

    @property
    def witnesses(self) -> list[Witness]:
        return witnesses_in(self._sources)

    @property
    def shows_verdicts(self) -> bool:
        """Whether an approval would have been reported."""
        return self._verdict_seen or bool(self._sources & SHOW_VERDICTS)

    @property
    def requested(self) -> dict[str, Fact] | None:
        """The people whose review is requested, each with the request or the status that showed it."""
        if (requests := self._lifecycle.requested) is None:
            return {} if self._sources & API else None
        return {login: fact for login, fact in requests.items() if self.rules.is_person(login)}

    @property
    def first_day(self) -> int:
        return first_day_of(self.events)

    @property
    def reviewers(self) -> dict[str, Speaker]:
        """People other than the author with a comment or a review."""
        return {
            login: speaker for login, speaker in self.speakers.items() if speaker.role == "review_comment"
        }

    @property
    def answered(self) -> bool:
        return self.turns.is_reviewed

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
        return self.needs and ("author" if self.needs == "author" else "reviewer")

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
