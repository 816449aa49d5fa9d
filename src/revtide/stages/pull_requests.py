"""The first stage: facts in; rows, alerts and every later stage's contributions out."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from revtide.model.change import Change
from revtide.model.keys import repo_of
from revtide.model.rows import PullRequest
from revtide.model.rules import Rules, graduated, other_name_of
from revtide.stages import signals
from revtide.stages.alerts import ALERTS, pull_request_alerts
from revtide.stages.facts import Fact, as_parts, from_parts
from revtide.stages.findings import evidence_of_promptness, evidence_of_rename
from revtide.stages.long_threads import is_long
from revtide.stages.pull_request_row import row_of
from revtide.stages.pull_request_state import PullRequestState
from revtide.stages.stage import EVENTS, EVERYWHERE, FIRST_STAGE, Handoff, Outputs, RowTopic, Stage
from revtide.stages.table import Parts, Table, pack, to_json

_LONG_THREADS_KEPT = 32


@dataclass
class _LongThread:
    """Kept in memory, so that one more comment does not cost as much as all the earlier ones."""

    state: PullRequestState
    copies: set[Fact]
    arrivals: list[Fact] = field(default_factory=list)
    handed: set[Handoff] = field(default_factory=set)
    """A failed write ends the process, and this memory with it."""


class PullRequests:
    """Its table holds the findings, and every distinct copy of each fact. Those parts are only ever added.

    Facts stay under the name that the stored rules give them. A runner keeps a number's facts under a
    podling's name in the same partition as those under its later name, so that they can be read together.
    """

    def __init__(self, stage: Stage, table: Table, rules: Rules, readers: Sequence[Stage]) -> None:
        self._table, self._rules = table, rules.with_findings(table.parts(EVERYWHERE).values())
        self._topics = {topic.name for topic in stage.publishes}
        self._readers = [reader for reader in readers if reader.own_version is None]
        self._own_readers = [reader for reader in readers if reader.own_version is not None]
        self._long: dict[str, _LongThread] = {}
        self._evidence: list[Handoff] = []

    def absorb(self, key: str, parts: Parts) -> Collection[str]:
        if key == EVERYWHERE:
            return self._adopt(parts)
        thread = self._long.get(key)
        if held := thread.copies if thread else set(self._stored(key)):
            arrived = dict.fromkeys(from_parts(parts.values()))
            fresh = [fact for fact in arrived if fact not in held]
            held.update(fresh)
            self._evidence += evidence_of_promptness(key, arrived, held)
            parts = as_parts(fresh)
            if thread:
                thread.arrivals += fresh
        if parts:
            self._table.write(key, parts)
        if others := self._stored(other := other_name_of(key)):
            podling_key = key if other == graduated(key) else other
            self._evidence += evidence_of_rename(podling_key, self._stored(key), others)
        if self._is_former(key):
            self._long.pop(other, None)
        return (key,)

    def _adopt(self, findings: Parts) -> set[str]:
        """Gives each pull request that they may concern, whether they were found or withdrawn."""
        self._table.write(EVERYWHERE, findings)
        self._rules = self._rules.with_findings(self._table.parts(EVERYWHERE).values())
        self._long.clear()
        subjects = {name.partition(":")[2] for name in findings}
        names_one = re.compile(b"|".join(re.escape(pack(subject)) for subject in subjects)).search
        return {
            owner
            for owner, _, value in self._table.everything()
            if not owner.startswith(signals.MARK) and (repo_of(owner) in subjects or names_one(value))
        }

    def publish(self, keys: Iterable[str], day: int, since: int | None = None) -> Outputs:
        """The evidence that has gathered goes along, even with no keys."""
        outputs, keys, self._evidence = Outputs(handoffs=self._evidence), dict.fromkeys(keys), []
        for key in [key for key in keys if self._is_former(key)]:
            self._withdraw(key, day, outputs)
            keys[graduated(key)] = keys.pop(key)
        for key in keys:
            pull_request = self._state(key, day)
            if PULL_REQUESTS.name in self._topics:
                row = to_json(row_of(pull_request)) if pull_request.events else None
                outputs.rows.append(Change(PULL_REQUESTS.name, key, row))
            if ALERTS.name in self._topics or self._own_readers:
                outputs.signals += signals.compare(self._table, key, self._signals(pull_request))
            if since is None or _has_moved(pull_request, since):
                outputs.handoffs += self._changed(key, list(self._handoffs(pull_request)))
            outputs.due[key] = pull_request.due
        return outputs

    def _withdraw(self, key: str, day: int, outputs: Outputs) -> None:
        """All that a pull request may have given under its former name."""
        if PULL_REQUESTS.name in self._topics:
            outputs.rows.append(Change(PULL_REQUESTS.name, key, None))
        outputs.signals += signals.compare(self._table, key, {})
        given = self._handoffs(PullRequestState(key, self._stored(key), day, self._rules))
        outputs.handoffs += [(stage, owner, name, None) for stage, owner, name, _ in given]
        outputs.due[key] = None

    def due(self, key: str, day: int) -> int | None:
        present = graduated(key) if self._is_former(key) else key
        return PullRequestState(present, self._copies(present), day, self._rules).due

    def forget(self) -> None:
        self._long.clear()

    def _is_former(self, key: str) -> bool:
        """The stored rules' own renames are made before a fact gets here."""
        return bool(renamed := self._rules.renamed_repos) and repo_of(key) in renamed

    def _stored(self, key: str) -> list[Fact]:
        return from_parts(self._table.parts(key).values())

    def _copies(self, key: str) -> list[Fact]:
        if self._rules.renamed_repos and self._is_former(former := other_name_of(key)):
            return self._stored(key) + under_present_name(self._stored(former), former)
        return self._stored(key)

    def _state(self, key: str, day: int) -> PullRequestState:
        if thread := self._long.pop(key, None):
            if thread.state.day != day or not thread.state.follow(thread.arrivals):
                thread.state = PullRequestState(key, thread.copies, day, self._rules)
            thread.arrivals = []
        else:
            state = PullRequestState(key, self._copies(key), day, self._rules)
            if not is_long(state):
                return state
            thread = _LongThread(state, set(state.copies))
        self._long[key] = thread
        if len(self._long) > _LONG_THREADS_KEPT:
            del self._long[next(iter(self._long))]
        return thread.state

    def _signals(self, pull_request: PullRequestState) -> dict[str, bytes | None]:
        values: dict[str, bytes | None] = {}
        if ALERTS.name in self._topics:
            values.update(pull_request_alerts(pull_request))
        for stage in self._own_readers:
            for key, _, value in stage.contributions(pull_request):
                values[signals.to_stage(stage.name, key)] = value
        return values

    def _handoffs(self, pull_request: PullRequestState) -> Iterator[Handoff]:
        for stage in self._readers:
            for key, name, value in stage.contributions(pull_request):
                yield stage.name, key, name, value

    def _changed(self, key: str, handoffs: list[Handoff]) -> list[Handoff]:
        if thread := self._long.get(key):
            handed, thread.handed = thread.handed, set(handoffs)
            return [handoff for handoff in handoffs if handoff not in handed]
        return handoffs


def under_present_name(facts: list[Fact], former_key: str) -> list[Fact]:
    """A podling's stored facts, as they would be had the stored rules renamed it."""
    repo = repo_of(former_key)
    return [replace(fact, stored_repo=fact.stored_repo or repo) for fact in facts]


def _has_moved(pull_request: PullRequestState, since: int) -> bool:
    """Whether time alone has changed what it contributes."""
    day = pull_request.day
    return pull_request.alerts_on(since) != pull_request.alerts_on(day) or any(
        since < fact.day <= day for fact in pull_request.copies
    )


PULL_REQUESTS = RowTopic("pull-requests", PullRequest, "owner/repo#N")
STAGE = Stage(
    name=FIRST_STAGE,
    reads=(EVENTS,),
    keyed_by="owner/repo#N",
    publishes=(PULL_REQUESTS, ALERTS),
    processor=PullRequests,
)
