"""From the records of a stage's topics to the parts that it absorbs, and from handoffs to records.

A handoff is keyed by its part, so that compaction bounds the topic.
"""

from collections.abc import Iterable, Iterator

from revtide.kafka.layout import Layout
from revtide.kafka.outbox import Outbox
from revtide.kafka.private_records import ORIGIN, WITHDRAWN, part_key, part_named
from revtide.kafka.run import Run
from revtide.kafka.worker.event_runs import EventRuns
from revtide.kafka.worker.health import Health
from revtide.kafka.worker.shard import Shard
from revtide.model.rules import Rules
from revtide.privacy.register import Register
from revtide.stages.stage import Handoff
from revtide.stages.table import Parts


def hand_off(outbox: Outbox, layout: Layout, handoffs: Iterable[Handoff]) -> None:
    records, topics, homes_of = outbox.records, layout.handoff_topics, layout.homes_of
    for stage, key, name, value in handoffs:
        for number in homes_of(stage, key):
            records[topics[stage], number].append((part_key(key, name), value or WITHDRAWN, None))


class Inputs:
    def __init__(
        self, layout: Layout, rules: Rules, register: Register, outbox: Outbox, health: Health
    ) -> None:
        self._layout, self._outbox, self._health = layout, outbox, health
        self.events = EventRuns(rules, register)

    def foresee(self, run: Run) -> Run:
        return self.events.foresee(run) if run.source.topic == self._layout.public("events") else run

    def parts_by_key(self, stage: str, run: Run, shard: Shard) -> Iterable[tuple[str, Parts]]:
        if run.source.topic == self._layout.public("events"):
            return self._facts(stage, run, shard)
        latest: dict[str, dict[str, bytes | None]] = {}
        for record in run.records():
            if record.key != ORIGIN:
                key, name = part_named(record.key)
                latest.setdefault(key, {})[name] = record.value or None
        return latest.items()

    def _facts(self, stage: str, run: Run, shard: Shard) -> Iterator[tuple[str, Parts]]:
        facts = self.events.facts(run)
        self._outbox.add_rejected(facts.rejected)
        self._health.events.inc(facts.events)
        self._health.rejected.inc(facts.strangers)
        shard.newest_time = max(shard.newest_time, facts.newest_time)
        for key, parts in facts.parts.items():
            if run.source.partition in self._layout.homes_of(stage, key):
                yield key, parts
            else:  # A podling, a renamed repository, added partitions, or a producer that hashes otherwise.
                hand_off(self._outbox, self._layout, [(stage, key, *part) for part in parts.items()])
