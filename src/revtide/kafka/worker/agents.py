"""The Faust app: for each stage, an agent that folds the records of its topics into a table of its own.

A handoff is keyed by its part, so that compaction keeps only the latest value of each.
"""

import asyncio
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer

from revtide.kafka.connection import CONSUMER_OPTIONS, new_client
from revtide.kafka.hooks.consuming import App, Wiring
from revtide.kafka.hooks.decoding import Run
from revtide.kafka.layout import Layout
from revtide.kafka.lease import Lease, halt
from revtide.kafka.outbox import Outbox
from revtide.kafka.private_records import ORIGIN, WITHDRAWN, part_key, part_named
from revtide.kafka.worker.event_runs import EventRuns
from revtide.kafka.worker.health import Health
from revtide.kafka.worker.intake import Intake
from revtide.kafka.worker.shard import Shard
from revtide.model.rules import Rules
from revtide.privacy.register import Register
from revtide.settings import Settings
from revtide.stages.stage import Handoff, Stage
from revtide.stages.table import Parts

_BATCHES_PER_FETCH = 20_000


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
        hand_off(self._outbox, self._layout, facts.evidence)
        self._health.events.inc(facts.events)
        self._health.rejected.inc(facts.strangers)
        shard.newest_time = max(shard.newest_time, facts.newest_time)
        for key, parts in facts.parts.items():
            if run.source.partition in self._layout.homes_of(stage, key):
                yield key, parts
            else:  # A podling, a renamed repository, added partitions, or a producer that hashes otherwise.
                hand_off(self._outbox, self._layout, [(stage, key, *part) for part in parts.items()])


def add_agent(
    app: App, stage: Stage, layout: Layout, intake: Intake, inputs: Inputs, shards: Mapping[int, Shard]
) -> None:
    """The agent folds its topics into its table. ``CommitStep`` then publishes the keys that it touched."""
    topics = app.topic(*layout.inputs(stage), key_serializer="raw", value_serializer="raw", acks=False)

    @app.agent(topics, name=stage.name)
    async def fold(stream: faust.StreamT[Any]) -> None:
        async for run in intake.runs(stream):
            shard = shards[run.source.partition]
            try:
                for key, parts in inputs.parts_by_key(stage.name, run, shard):
                    shard.stages[stage.name].absorb(key, parts)
            except Exception as error:  # Faust would start the agent again, on the same records.
                halt(f"{run.source.topic} holds records that cannot be taken in: {error!r}")


def new_consumer(settings: Settings, lease: Lease, assignor: Any) -> AIOKafkaConsumer:
    return new_client(
        AIOKafkaConsumer,
        settings,
        group_id=settings.prefix,
        partition_assignment_strategy=[assignor],
        max_poll_records=_BATCHES_PER_FETCH,
        max_partition_fetch_bytes=512 * 1024,
        **CONSUMER_OPTIONS | lease.group_options,
    )


def build_app(settings: Settings, wiring: Wiring) -> App:
    settings.data_dir.mkdir(parents=True, exist_ok=True)
    return App(
        settings.prefix,
        wiring,
        loop=asyncio.get_running_loop(),
        broker="kafka://" + (settings.broker or "").replace(",", ";kafka://"),
        datadir=settings.data_dir,
        store="memory://",
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        stream_recovery_delay=0,
        stream_wait_empty=False,
        web_enabled=False,
    )
