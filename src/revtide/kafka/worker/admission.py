"""Before a worker joins, the tables must fit its release, its rules, its day and the partitions.

If they do not, and the user's own rules are not the cause, it computes them again.
"""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import NoReturn

from revtide.kafka.connection import answering, open_admin
from revtide.kafka.coordination import AGREED, DAY, EVENTS_TOPIC, ROW_TOPIC, AgreedRecipe, Work, time_note
from revtide.kafka.derived_topics import begin_empty_topics, damaged_topic
from revtide.kafka.layout import Layout, ensure_layout
from revtide.kafka.progress import Progress, open_progress, require_group
from revtide.kafka.recompute import lock_group, recompute
from revtide.kafka.sink import write_notes
from revtide.kafka.tail import open_tail
from revtide.kafka.topic_settings import fence_topics
from revtide.kafka.worker.shard import StartAgain
from revtide.privacy.register import Register
from revtide.privacy.scrubber import cleaned_rules
from revtide.settings import Settings
from revtide.stages.recipe import Recipe, described
from revtide.support import clock
from revtide.support.errors import RevtideError, UnavailableError
from revtide.support.text import counted

_CLOCKS_MAY_DIFFER_FROM = time(23, 50)
_LOOK_SECONDS = 2

logger = logging.getLogger(__name__)


def working_day(settings: Settings, reached: date | None) -> date:
    """Shortly before midnight, a worker follows one whose clock has passed it already."""
    if isinstance(settings.as_of, date):
        return settings.as_of
    today = clock.today()
    if reached == today + timedelta(1) and datetime.now(UTC).time() >= _CLOCKS_MAY_DIFFER_FROM:
        return reached
    return today


async def admit(settings: Settings) -> tuple[Layout, AgreedRecipe, Register]:
    settings.refuse_future_day()
    own_stages = described(settings.stages)
    async with open_admin(settings) as admin:
        layout = await ensure_layout(admin, settings, own_stages)
        await require_group(admin, settings, layout.prefix)
    told = False
    async with open_progress(settings) as progress:
        notes, progress.layout = progress.notes, layout
        while True:
            _, members = await progress.group()  # Asked first: whoever has left has written its recipe.
            await notes.refresh()
            topic_ids = await progress.topic_ids()
            recipe = Recipe.current(cleaned_rules(settings.rules(notes.rules), notes.register), own_stages)
            day = working_day(settings, notes.day)
            if (agreed := notes.agreed) is None or agreed.is_unused:
                await _agree_first(progress, settings, recipe)
                continue
            _refuse_what_only_the_user_can_settle(agreed, recipe, settings, notes.day)
            if needed := await _work_needed(progress, settings, agreed, recipe, day, topic_ids):
                logger.warning("%s: computing the aggregates again from the events", needed[1])
                pending = agreed.pending(needed[0], recipe).as_note()
                await write_notes(settings, layout, {AGREED: pending, **topic_ids})
            elif not agreed.work:
                break
            elif members:
                if not told:
                    logger.warning(
                        "the %s waits for %s to finish or stop; stop any of an earlier release",
                        agreed.work,
                        counted(members, "other worker"),
                    )
                told = True
                await asyncio.sleep(0.5)
            else:
                async with lock_group(settings, layout) as lock:
                    await notes.refresh()  # Another worker may have done the work since the last look.
                    if lock and notes.agreed == agreed:
                        await recompute(progress, settings, lock, agreed, day)
        async with answering(settings):
            await fence_topics(progress.admin, layout.wanted(layout.written_by_workers))
    settings.mention_what_stays(recipe.rules)
    facts = {DAY: time_note(day), **topic_ids}
    await write_notes(
        settings, layout, {name: new for name, new in facts.items() if new != notes.values.get(name)}
    )
    return layout, agreed, notes.register


async def _agree_first(progress: Progress, settings: Settings, recipe: Recipe) -> None:
    """For a new prefix, or one whose notes were deleted. Empty tables must not go on from old offsets."""
    layout = progress.layout
    agreed = AgreedRecipe.of(recipe, layout)
    rows = await progress.ends(*map(layout.public, layout.row_topics))
    if any(rows.values()) or any(offset > 0 for offset in (await progress.committed()).values()):
        logger.warning("%s has lost records: computing the aggregates again from the events", layout.notes)
        agreed = agreed.pending("repair", recipe)
    else:
        await begin_empty_topics(progress, settings, recipe)
    before = progress.notes.agreed
    await progress.notes.refresh()
    if progress.notes.agreed == before:  # Another worker, or a producer, may have been quicker.
        await write_notes(settings, layout, {AGREED: agreed.as_note()})


def _refuse_what_only_the_user_can_settle(
    agreed: AgreedRecipe, recipe: Recipe, settings: Settings, reached: date | None
) -> None:
    found = agreed.wanted
    found.refuse_if_newer(f"the topics of {settings.prefix!r}")
    found.refuse_writer_with(
        recipe.own_stages, f"the prefix {settings.prefix!r}", settings.command("rebuild")
    )
    if changed := found.rules_today.differences(recipe.rules):
        raise RevtideError(
            f"the aggregates were computed with other {', '.join(changed)}:"
            f" stop all workers and run `{settings.rebuild_command(changed)}`"
        )
    if isinstance(settings.as_of, date) and reached and reached > settings.as_of and agreed.work != "rebuild":
        raise RevtideError(
            f"the aggregates have reached {reached}, and a worker cannot go back to {settings.as_of}:"
            f" give a later --as-of, or run `{settings.command('rebuild')}` first"
        )


async def _work_needed(
    progress: Progress,
    settings: Settings,
    agreed: AgreedRecipe,
    recipe: Recipe,
    day: date,
    topic_ids: Mapping[str, bytes],
) -> tuple[Work, str] | None:
    """What the agreed recipe should call for and does not yet, with the reason."""
    if not recipe.goes_on_from(agreed.wanted):
        work: Work = "rebuild" if agreed.work == "rebuild" else "upgrade"
        is_current = agreed.wanted.holds_for(recipe.rules)
        return work, "the stages have changed" if is_current else "the results are an earlier release's"
    if EVENTS_TOPIC in (remade := progress.notes.remade(topic_ids)):
        return agreed.work or "repair", (
            "the events topic was deleted and made again (start the feeds again to read their mail anew)"
        )
    if remade:
        return agreed.work or "repair", f"the topic of {remade[0].removeprefix(ROW_TOPIC)} was deleted"
    if agreed.work:
        return None
    if agreed.partition_count != progress.layout.partitions:
        return "repair", "the number of partitions has changed"
    if (reached := progress.notes.day) and reached > day:
        return "repair", f"the aggregates are for {reached}, and the clock says {day}"
    if topic := await damaged_topic(progress, settings, recipe):
        return "repair", f"the topic {topic} has lost records"
    return None


async def watch_prefix(settings: Settings, layout: Layout, agreed: AgreedRecipe) -> NoReturn:
    """Raises once the prefix is no longer the one that the worker was admitted to."""
    topics = [*map(layout.public, ("events", *layout.row_topics)), *layout.derived]
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        with suppress(UnavailableError):  # The lease decides how long the broker may be away.
            async with open_admin(settings) as admin, open_tail(settings) as tail:
                progress = Progress(admin, tail, layout, settings)
                while True:
                    await progress.notes.refresh()
                    if progress.notes.agreed != agreed:
                        raise StartAgain("the aggregates are to be computed again")
                    if len(await progress.ends(*topics)) != len(topics) * layout.partitions:
                        raise StartAgain("a topic was deleted, or has another number of partitions")
                    if progress.notes.remade(await progress.topic_ids()):
                        raise StartAgain("a topic was deleted and made again")
                    await asyncio.sleep(_LOOK_SECONDS)
