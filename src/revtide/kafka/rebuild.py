"""Asks the workers to compute everything again from the events."""

from revtide.kafka.coordination import AGREED, AgreedRecipe
from revtide.kafka.progress import open_progress
from revtide.kafka.sink import write_notes
from revtide.privacy.scrubber import cleaned_rules
from revtide.settings import Settings
from revtide.stages.recipe import Recipe, described
from revtide.support.errors import RevtideError


async def rebuild(settings: Settings) -> int:
    """Returns how many events there are. The next worker does the work, since only it knows the day."""
    settings.refuse_future_day()
    async with open_progress(settings) as progress:
        if workers := (await progress.group())[1]:
            raise RevtideError(
                f"stop the workers first ({workers} running); one that was killed counts until"
                f" its session ends, {settings.session_seconds:g} seconds later"
            )
        await progress.notes.refresh()
        layout, notes = progress.layout, progress.notes
        settings.mention_what_stays(notes.rules)
        kept = notes.agreed.wanted.own_stages if notes.agreed and "stages" not in settings.reset else {}
        rules = cleaned_rules(settings.rules(notes.rules), notes.register)
        recipe = Recipe.current(rules, kept | described(settings.stages))
        agreed = notes.agreed or AgreedRecipe.of(recipe, layout)
        agreed.wanted.refuse_if_newer(f"the topics of {settings.prefix!r}")
        await write_notes(settings, layout, {AGREED: agreed.pending("rebuild", recipe).as_note()})
        return await progress.tail.count(layout.sources(layout.public("events")))
