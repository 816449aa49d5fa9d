"""A pull request or issue with all its events, reconciled, for readers that show or export them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime
from typing import NamedTuple

from msgspec.structs import replace

from revtide.model.events import Witness
from revtide.model.keys import repo_of
from revtide.model.kinds import COMMENTS
from revtide.model.records import EventRecord
from revtide.stages.days import as_date
from revtide.stages.decoding import FactReader
from revtide.stages.facts import NO_TIME, Fact, witnesses_in
from revtide.stages.pull_request_state import PullRequestState, Role
from revtide.stages.reconciling import Reconciled, reconcile, text_rank

_Copy = tuple[Fact, EventRecord]


class Happening(NamedTuple):
    event: EventRecord
    """The copy whose text counts, with the merged fact's id, time, actor, title and path."""
    fact: Fact
    role: Role | None
    """None for anything that the aggregates do not count as a comment."""
    hidden: bool
    """Whether it is a comment that a removal names."""

    @property
    def witnesses(self) -> list[Witness]:
        return witnesses_in(self.fact.source)

    @property
    def is_bookkeeping(self) -> bool:
        """Whether it would tell a reader nothing: a status, or the empty review around inline comments."""
        return self.fact.kind == "status" or (self.fact.kind == "reviewed" and not self.fact.text_length)


class Timeline:
    def __init__(
        self, key: str, stored: Sequence[EventRecord], reader: FactReader, ready: Iterable[Fact] = ()
    ) -> None:
        """``stored`` has every copy as it is stored, under any of the repository's names.

        Facts that are ``ready``, made under the same rules, spare reading the texts again.
        """
        self.key, self._rules = key, reader.rules
        self._copies: dict[str, list[_Copy]] = {"pull_request": [], "issue": []}
        known, names = {fact.name: fact for fact in ready}, [one.id.removeprefix(one.key) for one in stored]
        if len(set(names)) < len(names):  # A name does not tell which copy its fact was made from.
            for name, copies in Counter(names).items():
                if copies > 1:
                    known.pop(name, None)
        for name, event in zip(names, stored, strict=True):
            if name in known:
                self._copies[event.target].append((known[name], event))
            elif found := reader.fact_of(event):
                self._copies[event.target].append((found[1], event))
        self.facts = [fact for fact, _ in self._copies["pull_request"]]
        """Of each copy. An issue has none."""

    def state(self, day: date) -> PullRequestState:
        """As the pull-request stage reads it on that day."""
        return PullRequestState(self.key, self.facts, day.toordinal(), self._rules)

    def happenings(self, state: PullRequestState) -> list[Happening]:
        """Up to the day of one of its own states, in order."""
        counted = {fact.name for fact in state.events if fact.kind in COMMENTS and not state.is_hidden(fact)}
        found = list(self._judged(self._copies["pull_request"], state.reconciled, state, counted))
        if on_issue := self._copies["issue"]:
            names = {fact.name for fact in self.facts}
            on_issue = [copy for copy in on_issue if copy[0].name not in names]
            found += self._judged(on_issue, reconcile([fact for fact, _ in on_issue]), state, set())
            found.sort(key=lambda one: one.fact)
        return found

    def _judged(
        self, copies: list[_Copy], reconciled: Reconciled, state: PullRequestState, counted: set[str]
    ) -> Iterator[Happening]:
        facts, joined = [fact for fact in reconciled.facts if fact.day <= state.day], reconciled.joined
        removed = {fact.token for fact in facts if fact.kind == "comment_removed"}
        by_name: dict[str, list[_Copy]] = defaultdict(list)
        for copy in copies:
            by_name[joined.get(copy[0].name, copy[0].name)].append(copy)
        for fact in facts:
            role = state.role_of(fact.actor) if fact.name in counted else None
            hidden = bool(removed) and fact.kind in COMMENTS and fact.token in removed
            yield Happening(self._shown(fact, by_name[fact.name]), fact, role, hidden)

    def _shown(self, fact: Fact, copies: list[_Copy]) -> EventRecord:
        own, event = copies[0] if len(copies) == 1 else min(copies, key=_shown_rank)
        if own is fact and event.kind == fact.kind and event.key == self.key and not self._rules.aliases:
            return event
        event = event.with_logins(lambda login: self._rules.aliases.get(login.lower(), login))
        links = (one.url for its, one in sorted(copies, key=_shown_rank) if its.name == fact.name and one.url)
        return replace(
            event,
            id=self.key + fact.name if event.id.startswith(event.key) else self._rules.renamed_id(event.id),
            kind=fact.kind,
            repo=repo_of(self.key),
            actor=event.actor if event.actor.lower() == fact.actor else fact.actor,
            time=None if fact.time == NO_TIME else datetime.fromtimestamp(fact.time, UTC),
            day=as_date(fact.day),
            title=fact.title,
            title_cut=fact.title_cut,
            url=next(links, event.url),
            path=fact.path,
        )


def _shown_rank(copy: _Copy) -> tuple[object, ...]:
    fact, event = copy
    return text_rank(fact), -len(event.text or ""), event.text is None, event.url is None, event.json()
