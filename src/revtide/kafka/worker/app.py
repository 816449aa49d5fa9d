"""Builds the Faust app: for each declared stage, an agent over a table of its own."""

import asyncio
from collections.abc import Mapping
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer

from revtide.kafka.connection import CONSUMER_OPTIONS, new_client
from revtide.kafka.hooks.consuming import App, Wiring
from revtide.kafka.layout import Layout
from revtide.kafka.lease import Lease, halt
from revtide.kafka.worker.inputs import Inputs
from revtide.kafka.worker.intake import Intake
from revtide.kafka.worker.shard import Shard
from revtide.settings import Settings
from revtide.stages.stage import Stage

_BATCHES_PER_FETCH = 20_000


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
