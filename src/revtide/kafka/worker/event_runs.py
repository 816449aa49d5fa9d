"""From a run of events to facts. Run as a program, this module is the helper that does it for a backlog.

That is half of a worker's work, and needs no table. The helper is sent batches that are still compressed.
"""

import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from pydantic import ValidationError

from revtide.kafka.hooks.decoding import Record, Run
from revtide.kafka.private_records import rejection_of
from revtide.model.rejected import Rejected
from revtide.model.rules import Rules
from revtide.privacy.register import Register
from revtide.privacy.scrubber import Scrubber
from revtide.stages.decoding import FactReader
from revtide.stages.facts import as_parts, newest_time
from revtide.stages.findings import evidence_of_bots
from revtide.stages.stage import Handoff
from revtide.support.helper import Helper, serve, spare_cores

LONG_RUN_RECORDS = 1000
RUNS_AHEAD = 8
IDLE_SECONDS = 30


class RunFacts(NamedTuple):
    parts: dict[str, dict[str, bytes]]
    """By pull request."""
    evidence: list[Handoff]
    events: int
    strangers: int
    """How many records were no events."""
    newest_time: int
    rejected: list[Rejected]
    """Those of the strangers that may be kept."""


class EventRuns:
    def __init__(self, rules: Rules, register: Register) -> None:
        self._reader, self._scrubber = FactReader(rules), Scrubber(register, rules)
        self._for_the_helper = rules.model_dump_json(), register.model_dump_json()
        self._helper: Helper | None = None
        self._needed_at = 0.0

    @property
    def is_busy(self) -> bool:
        """Whether the helper has all that it should be given."""
        return self._helper is not None and self._helper.backlog() >= RUNS_AHEAD

    def foresee(self, run: Run) -> Run:
        """Hands a long run to the helper, which lives from the start of a backlog until after its end."""
        if run.end - run.start >= LONG_RUN_RECORDS and spare_cores():
            self._helper, self._needed_at = self._helper or Helper(__name__), time.monotonic()
            if self._helper.has_room(RUNS_AHEAD + 2):  # Beyond that it is behind, and this process joins in.
                job = *self._for_the_helper, (tuple(run.source), run.start, run.end, run.batches)
                return run._replace(ahead=self._helper.give(job))
        elif self._helper and time.monotonic() - self._needed_at > IDLE_SECONDS:
            self._helper.close()
            self._helper = None
        return run

    def facts(self, run: Run) -> RunFacts:
        """If the helper has died, its work is done here."""
        fields = run.ahead.result() if run.ahead else None
        return RunFacts(*fields) if fields else self._read(run)

    def _read(self, run: Run) -> RunFacts:
        rejected: list[Rejected] = []
        batch: list[Record] = []
        passed = 0

        def values() -> Iterator[list[bytes]]:
            nonlocal batch, passed
            for batch in run.unpacked():
                yield self._scrubber.records([record.value or b"" for record in batch])
                passed += len(batch)

        def reject(position: int, error: ValidationError) -> None:
            rejected.append(rejection_of(run.source, batch[position - passed], error))

        copies = self._reader.decode(chain.from_iterable(values()), reject)
        parts = {key: as_parts(facts) for key, facts in copies.items()}
        newest = newest_time(copies.values(), int(time.time()))
        counts, kept = (passed - len(rejected), len(rejected)), self._scrubber.rejected(rejected)
        return RunFacts(parts, evidence_of_bots(copies), *counts, newest, kept)


@lru_cache(1)
def _under(rules: str, register: str) -> EventRuns:
    return EventRuns(Rules.model_validate_json(rules), Register.model_validate_json(register))


if __name__ == "__main__":
    serve(lambda job: tuple(_under(*job[:2]).facts(Run(*job[2]))))
