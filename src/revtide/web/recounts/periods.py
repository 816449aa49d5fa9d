"""Runs of days: their figures, and the pull requests behind those."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, NamedTuple

from revtide.stages.activity import Activity, Sums, activity_of, count
from revtide.web.catalog.table import Entry
from revtide.web.recounts.archive import Archive, Recount

Figure = Literal[
    "opened", "merged", "closed", "backlog", "review_comments", "author_replies", "first_response", "merges"
]


@dataclass
class Days:
    first: date
    last: date
    sums: Sums = field(default_factory=Sums)


class _Standing(NamedTuple):
    activity: Activity
    author: str | None

    def of(self, login: str | None) -> Activity:
        """With only this person's comments, if one is named."""
        whole = self.activity
        if login is None:
            return whole
        reviews = {login: whole.reviews[login]} if login in whole.reviews else {}
        return Activity(whole.milestones, reviews, whole.replies if login == self.author else {})


class Standings(Recount):
    """Pull requests as they stood on one day."""

    def __init__(self, archive: Archive, day: date) -> None:
        super().__init__(archive)
        self._day = day
        self._standings: dict[str, _Standing] = {}

    def take(self, key: str, values: list[bytes]) -> None:
        state = self.archive.state(key, values, self._day)
        self._standings[key] = _Standing(activity_of(state, state.speakers, milestones=True), state.author)

    async def fill(self, periods: Sequence[Days], pull_requests: list[Entry], login: str | None) -> None:
        """Add these pull requests to the sums of the periods."""
        active = _active(pull_requests, min(period.first for period in periods), self._day)
        sums_on = _sums_by_day(periods)

        def add() -> None:
            for entry in active:
                count(self._standings[entry.key].of(login), 1, sums_on)

        await self.answer(active, add)

    async def behind(
        self, first: date, pull_requests: list[Entry], figure: Figure | None, login: str | None
    ) -> dict[str, Sums]:
        """Those that add to a figure from ``first`` on, or to any but the backlog, each with its own sums."""
        candidates = _active(pull_requests, first, self._day, or_open=figure == "backlog")
        days = range(first.toordinal(), self._day.toordinal() + 1)

        def sums_of(activity: Activity) -> Sums:
            sums = Sums()
            count(activity, 1, lambda day: (sums,) if day in days else ())
            return sums

        def sift() -> dict[str, Sums]:
            activities = ((entry.key, self._standings[entry.key].of(login)) for entry in candidates)
            summed = ((key, activity, sums_of(activity)) for key, activity in activities)
            return {key: sums for key, activity, sums in summed if _adds_to(figure, activity, sums)}

        return await self.answer(candidates, sift)


def _adds_to(figure: Figure | None, activity: Activity, sums: Sums) -> bool:
    if figure == "backlog":
        return activity.milestones is not None and activity.milestones.state == "open"
    others = {"review_comments": sums.reviews, "first_response": sums.response_times, "merges": sums.mergers}
    parts = {**sums.counts, **others}
    return bool(parts.get(figure)) if figure else any(parts.values())


def _active(entries: Iterable[Entry], first: date, last: date, *, or_open: bool = False) -> list[Entry]:
    """Those that can have had an event in these days. A row does not tell when its number was first used."""
    return [
        entry
        for entry in entries
        if (((row := entry.row).last_day or date.min) >= first or (or_open and row.state == "open"))
        and ((row.first_day or date.min) <= last or row.number_reused or or_open)
    ]


def _sums_by_day(periods: Iterable[Days]) -> Callable[[int], Sequence[Sums]]:
    by_day = defaultdict(list)
    for period in periods:
        for day in range(period.first.toordinal(), period.last.toordinal() + 1):
            by_day[day].append(period.sums)
    return lambda day: by_day.get(day, ())
