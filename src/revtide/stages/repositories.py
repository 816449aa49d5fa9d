"""The repository stage: the sum of its pull requests, in total and over each window."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from revtide.model.events import GHOST
from revtide.model.keys import repo_of
from revtide.model.rows import Repository, RepositoryWindow
from revtide.model.rules import Rules
from revtide.stages import reviewers
from revtide.stages.activity import Activity, Milestones, Sums, activity_of, count, has_early_number
from revtide.stages.days import as_date, next_crossing
from revtide.stages.long_threads import by_speaker, in_slices, is_long
from revtide.stages.pull_request_state import PullRequestState
from revtide.stages.rollup import Tally, summed_by
from revtide.stages.signals import to_stage
from revtide.stages.stage import Contribution, RowTopic, Stage
from revtide.stages.statistics import bump, largest
from revtide.stages.table import pack

MAX_PEOPLE = 100
MAX_FILES = 20
RARE_MERGES = 0.05
"""Where a smaller share of the ends are merges, the project evidently merges in a way that mail hides."""
MANY_PULL_REQUESTS = 100
"""If none of so many has an ending, the events evidently report none."""


class _Part(msgspec.Struct, array_like=True, gc=False):
    """A stored format."""

    activity: Activity | None
    answered: bool = False
    dormant: bool = False
    files: dict[tuple[int, str], int] = {}
    witnesses: Sequence[str] = ()


_unpack = msgspec.msgpack.Decoder(_Part).decode


def _contributions(pull_request: PullRequestState) -> Iterator[Contribution]:
    repo, files = pull_request.repo, pull_request.recent_files
    if is_long(pull_request):
        for name, some in in_slices(pull_request, files, len(pull_request.copies)):
            yield repo, name, pack(_Part(None, files=some)) if some else None
        files = {}
    for name, logins in by_speaker(pull_request):
        if name == pull_request.key:
            activity = activity_of(pull_request, logins, milestones=True)
            part = _Part(activity, pull_request.answered, pull_request.dormant, files, pull_request.witnesses)
        else:
            part = _Part(activity_of(pull_request, logins, milestones=False))
        yield repo, name, pack(part) if pull_request.events else None


class RepositoryTally(Tally):
    def __init__(self, key: str, day: int, rules: Rules, horizon: int | None = None) -> None:
        super().__init__(key, day, rules)
        self.totals: Counter[str] = Counter()
        self.reviewed: dict[str, int] = {}
        """By login, the pull requests that they ever reviewed."""
        self._numbered: dict[tuple[str, bool], int] = {}
        """Pull requests by repository, and by whether their number is an early one."""
        self._witnesses: dict[str, int] = {}
        self._horizon = horizon or rules.horizon
        self._recent: dict[int, Sums] = {}
        self._windows: dict[int, Sums] = {}
        """By length, those that were asked for today."""

    def move_to(self, day: int) -> None:
        self.day, self._windows = day, {}
        self._recent = {one: sums for one, sums in self._recent.items() if one > day - self._horizon}

    def due(self) -> int | None:
        return next_crossing(self._recent, self.day, (*self.rules.spans.values(), self.rules.overloaded_days))

    def add(self, name: str, value: bytes, sign: int) -> None:
        self._add(name, _unpack(value), sign)

    def include(self, pull_request: PullRequestState) -> None:
        """For a reader that sums a period itself. It leaves out the files."""
        activity = activity_of(pull_request, pull_request.speakers, milestones=True)
        part = _Part(activity, pull_request.answered, pull_request.dormant, witnesses=pull_request.witnesses)
        self._add(pull_request.key, part, 1)

    def _add(self, name: str, part: _Part, sign: int) -> None:
        for (day, path), comments in part.files.items():
            for sums in self._on(day):
                bump(sums.files, path, sign * comments)
        for witness in part.witnesses:
            bump(self._witnesses, witness, sign)
        if part.activity is None:
            return
        count(part.activity, sign, self._on)
        for login, days in part.activity.reviews.items():
            if login != GHOST:
                bump(self.reviewed, login, sign)
                for sums in self._on(next(iter(days))):
                    bump(sums.first_reviews, login, sign)
        if part.activity.milestones:
            bump(self._numbered, (repo_of(name), has_early_number(name)), sign)
            self._add_state(part, part.activity.milestones, sign)

    def _add_state(self, part: _Part, milestones: Milestones, sign: int) -> None:
        opened, ended, totals = milestones.opened_day, milestones.ended_day, self.totals
        totals["pull_requests"] += sign
        totals[milestones.state] += sign
        if milestones.state == "open":
            totals["unanswered"] += sign * (not part.answered)
            totals["dormant"] += sign * part.dormant
        if opened is None:
            totals["without_opening"] += sign
            return
        if milestones.state == "open":
            totals["open_with_opening"] += sign
            marks = [(opened, "opened_and_open"), *[(opened, "unanswered")] * (not part.answered)]
        else:
            marks = [(ended, "ended_with_opening"), (min(opened, ended), "opened_and_ended")]
        for day, measure in marks:
            for sums in self._on(day):
                bump(sums.counts, measure, sign)

    def _on(self, day: int) -> Sequence[Sums]:
        """The sums of that day, and of the windows that hold it."""
        if not day or (age := self.day - day) >= self._horizon:
            return ()
        if (sums := self._recent.get(day)) is None:
            sums = self._recent[day] = Sums()
        return [sums, *[window for span, window in self._windows.items() if 0 <= age < span]]

    @property
    def backlog_is_lower_bound(self) -> bool:
        began_late = any((repo, True) not in self._numbered for repo, _ in self._numbered)
        return began_late or self.totals["without_opening"] > 0

    @property
    def merges_unreported(self) -> bool:
        if not (ends := self.totals["merged"] + self.totals["closed"]):
            return self.totals["pull_requests"] >= MANY_PULL_REQUESTS
        return self.totals["merged"] < RARE_MERGES * ends

    def row(self) -> dict[str, Any] | None:
        if not self.totals["pull_requests"]:
            return None
        return {
            "repo": self.key,
            "as_of": as_date(self.day),
            "pull_requests": self.totals["pull_requests"],
            "backlog": self.totals["open"],
            "unanswered": self.totals["unanswered"],
            "without_opening": self.totals["without_opening"],
            "windows": {name: self.figures(self.last_days(span)) for name, span in self.rules.spans.items()},
            "backlog_is_lower_bound": self.backlog_is_lower_bound,
            "merges_unreported": self.merges_unreported,
            "dormant": self.totals["dormant"],
            "witnesses": sorted(self._witnesses),
            "key": self.key,
        }

    def last_days(self, span: int) -> Sums:
        """It is added up once a day, and from then on each part goes straight into it."""
        if span not in self._windows:
            window = self._windows[span] = Sums()
            for day, sums in self._recent.items():
                if 0 <= self.day - day < span:
                    window.take_in(sums)
        return self._windows[span]

    def figures(self, period: Sums) -> dict[str, Any]:
        """The fields of ``RepositoryWindow``."""
        counts, figures = Counter(period.counts), period.figures()
        still_open = self.totals["open_with_opening"] - counts["opened_and_open"]
        at_start = still_open + counts["ended_with_opening"] - counts["opened_and_ended"]
        figures |= {
            "backlog": self.totals["open"],
            "backlog_at_start": at_start,
            "unanswered": counts["unanswered"],
            "closure_ratio": _ratio(counts["merged"] + counts["closed"], counts["opened"]),
            "backlog_closure_ratio": _ratio(counts["ended_with_opening"], at_start + counts["opened"]),
            "new_reviewers": sum([n == self.reviewed[login] for login, n in period.first_reviews.items()]),
            "top_reviewers": largest(period.reviews, MAX_PEOPLE),
            "top_files": largest(period.files, MAX_FILES),
            "top_mergers": largest(period.mergers, MAX_PEOPLE),
        }
        return {name: figures[name] for name in RepositoryWindow.model_fields}

    def signals(self) -> tuple[Mapping[str, bytes], bool]:
        """Tells the reviewer stage, which alone publishes a person's alert, who has too large a share."""
        period = self.last_days(self.rules.overloaded_days)
        if (total := period.review_comments) < self.rules.overloaded_min_comments:
            return {}, True
        dominant = (login for login, n in period.reviews.items() if n / total > self.rules.overloaded_share)
        return {to_stage(reviewers.STAGE.name, login): reviewers.DOMINANT for login in dominant}, True


def _ratio(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None


STAGE = Stage(
    name="repositories",
    reads=("pull-requests",),
    keyed_by="owner/repo",
    publishes=(RowTopic("repositories", Repository, "owner/repo"),),
    processor=summed_by(RepositoryTally),
    contributions=_contributions,
    can_wait=True,
)
