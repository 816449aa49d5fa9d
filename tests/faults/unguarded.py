"""Runs revtide with one guard taken out: ``python unguarded.py GUARD COMMAND...``. See ``guards``."""

import sys
import time
import uuid
from contextlib import suppress
from types import SimpleNamespace

from msgspec.structs import replace as with_fields

from revtide.__main__ import main
from revtide.kafka.lease import BrokerClock, Lease
from revtide.kafka.private_records import ORIGIN
from revtide.kafka.worker.commit_step import CommitStep
from revtide.kafka.worker.faust_table import TablePartition
from revtide.kafka.worker.process import Worker
from revtide.kafka.worker.shard import Schedule, StagePartition
from revtide.stages import signals
from revtide.stages.decoding import FactReader
from revtide.stages.facts import from_parts
from revtide.stages.pull_requests import PullRequests
from revtide.stages.stage import EVERYWHERE
from revtide.stages.topology import STAGES
from revtide.support.errors import RevtideError


def around(owner, name):
    """Replaces an attribute with the decorated function, which gets the original first."""

    def replace(function):
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **options: function(original, *args, **options))

    return replace


def late_commit():
    """Offsets count as done as soon as their records are taken."""

    @around(CommitStep, "publish")
    async def _(original, step, stages, intake):
        intake.done.update(intake.absorbed)
        await original(step, STAGES, intake)


def merge_by_id():
    """Every record is a new fact, as it is for a counter."""

    @around(FactReader, "decode")
    def _(original, *args):
        return {
            key: [with_fields(fact, name=f"/{uuid.uuid4().hex}{fact.name}") for fact in facts]
            for key, facts in original(*args).items()
        }


def repeats_resend():
    """A repeat that changes no fact is skipped."""

    @around(StagePartition, "absorb")
    def _(original, stage, key, parts):
        are_facts = isinstance(stage.processor, PullRequests) and key != EVERYWHERE
        held = stage.table.parts(key).values()
        if not are_facts or set(from_parts(parts.values())) - set(from_parts(held)):
            original(stage, key, parts)


def fatal_refusal():
    """A write that fails is passed over, as in stock Faust."""

    @around(CommitStep, "send")
    async def _(original, *args, **options):
        with suppress(RevtideError):
            await original(*args, **options)


def pending_marks():
    """An alert is noted as sent before it has been."""

    @around(signals, "compare")
    def _(original, table, *args, **options):
        changed = original(table, *args, **options)
        signals.confirm(table, changed)
        return changed


def late_day():
    """A partition is noted as being on a new day before that day's rows have gone out."""

    @around(CommitStep, "_route")
    def _(original, step, outputs):
        for shard in step._shards.values():
            if any(stage.schedule.was_taken for stage in shard.stages.values()):
                shard.mark(step._settings.as_of.toordinal())
        original(step, outputs)

    Schedule.was_taken = False

    @around(Schedule, "take")
    def _(original, schedule, day):
        schedule.was_taken = True
        return original(schedule, day)


def hand_over():
    """Partitions are given up while a batch is still being written."""

    @around(Worker, "_hand_over")
    async def _(_original, worker, *_signal, **_details):
        worker._intake.close()
        worker._lease.joining(True)

    fence()


def lease():
    """A worker writes on, however long it was out of touch."""
    around(Lease, "_require")(lambda *_: None)
    fence()


def fence():
    """The broker takes a write however late it comes."""
    around(BrokerClock, "timestamp")(lambda *_: int(time.time() + 600) * 1000)


def recovery():
    """A new owner starts with empty tables."""

    @around(TablePartition, "restore")
    def _(original, table, run):
        origins = [record for record in run.records() if record.key == ORIGIN]
        original(table, run._replace(batches=[SimpleNamespace(records=lambda: origins)]))
        table.offset = run.end - 1


if __name__ == "__main__":
    globals()[sys.argv.pop(1)]()
    main()
