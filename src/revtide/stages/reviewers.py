"""The reviewer stage: one login's part in all pull requests."""

from collections.abc import Iterator, Mapping, Sequence
from sys import intern
from typing import Any

import msgspec

from revtide.model.events import GHOST
from revtide.model.keys import repo_of
from revtide.model.kinds import SPEECH
from revtide.model.rows import Reviewer
from revtide.model.rules import Rules
from revtide.stages.alerts import ALERTS, reviewer_alerts
from revtide.stages.days import UNDATED, as_date, next_crossing, widening
from revtide.stages.facts import seconds_between
from revtide.stages.long_threads import in_slices, is_long
from revtide.stages.pull_request_state import PullRequestState, Speaker
from revtide.stages.rollup import Tally, summed_by
from revtide.stages.stage import Contribution, RowTopic, Stage
from revtide.stages.statistics import bump, largest, median
from revtide.stages.table import pack

MAX_REPOS = 2500
MAX_REPO_WINDOWS = 1200
"""Over all of a row's repositories, so that it fits in one Kafka record."""
MAX_FILES = 20

_GIVE_A_PART = SPEECH | {"merged"}


class _Part(msgspec.Struct, array_like=True, gc=False):
    """One login's part in one pull request: a stored format. A bot's comments count as review comments."""

    spoke: bool = False
    review_comments: int = 0
    author_replies: int = 0
    approved: int = 0
    changes_requested: int = 0
    shows_verdicts: bool = False
    author_unknown: bool = False
    awaiting: bool = False
    alerting: bool = False
    first_day: int = UNDATED
    last_day: int = UNDATED
    response_seconds: int | None = None
    days: dict[int, int] = {}
    """Review comments on each day, earliest first. Empty if no window reaches any."""
    files: dict[str, int] = {}
    merged_on: int | None = None
    is_bot: bool = False
    witnesses: Sequence[str] = ()
    dominant: bool = False
    """From a repository: they write too large a share of its reviews."""


DOMINANT = pack(_Part(dominant=True))
_unpack = msgspec.msgpack.Decoder(_Part).decode


def _contributions(pull_request: PullRequestState) -> Iterator[Contribution]:
    key, merge, long = pull_request.key, pull_request.merge_for_another, is_long(pull_request)
    for login, copies in pull_request.logins.items():
        if login == GHOST:
            continue
        speaker = pull_request.speakers.get(login)
        part = _part_of(speaker, pull_request) if speaker else None
        if merge and merge.actor == login:
            part = part or _Part()
            part.merged_on = merge.day
        if long:
            for name, some in in_slices(pull_request, speaker.files if speaker else {}, copies):
                yield login, name, pack(_Part(files=some)) if some else None
            if part:
                part.files = {}
        if part:
            part.is_bot, part.witnesses = pull_request.rules.is_bot(login), pull_request.witnesses
            yield login, key, pack(part)
        elif long or _may_have_had_a_part(login, pull_request):
            yield login, key, None


def _may_have_had_a_part(login: str, pull_request: PullRequestState) -> bool:
    """Someone who only opens pull requests should not appear on the topic, even as a deletion."""
    names = {fact.name for fact in pull_request.copies if fact.actor == login}
    return any(fact.kind in _GIVE_A_PART for fact in pull_request.copies if fact.name in names)


def _part_of(speaker: Speaker, pull_request: PullRequestState) -> _Part:
    reviews = speaker.role != "author_reply"
    awaiting = reviews and pull_request.waiting_on == "reviewer"
    is_recent = reviews and speaker.last_day > pull_request.day - pull_request.rules.horizon
    return _Part(
        True,
        speaker.comments * reviews,
        speaker.comments * (not reviews),
        speaker.approved,
        speaker.changes_requested,
        pull_request.shows_verdicts,
        pull_request.opening is None,
        awaiting,
        awaiting and pull_request.alerts_on(pull_request.day),
        speaker.first_day,
        speaker.last_day,
        seconds_between(pull_request.opening, speaker.first_comment) if is_recent else None,
        speaker.days if is_recent else {},
        speaker.files,
    )


class _Day(msgspec.Struct):
    review_comments: int = 0
    last_reviews: int = 0
    """Pull requests that they last reviewed on this day: each is in a window if this day is."""
    merges: int = 0
    response_times: list[int] = []


class _Repo(msgspec.Struct):
    parts: int = 0
    review_comments: int = 0
    author_replies: int = 0
    pull_requests: int = 0
    awaiting: int = 0
    merges: int = 0
    author_unknown: int = 0
    recent: dict[int, _Day] = {}


class ReviewerTally(Tally):
    def __init__(self, key: str, day: int, rules: Rules) -> None:
        super().__init__(key, day, rules)
        self._repos: dict[str, _Repo] = {}
        self._files: dict[str, int] = {}
        self._edges: dict[int, int] = {}
        """Each part's first and last day."""
        self._alerting: dict[str, int] = {}
        self._dominated: dict[str, int] = {}
        self._witnesses: dict[str, int] = {}
        self._approved = self._changes_requested = self._shows_verdicts = self._as_a_bot = 0

    def move_to(self, day: int) -> None:
        self.day = day
        for repo in self._repos.values():
            repo.recent = {one: sums for one, sums in repo.recent.items() if one > day - self.rules.horizon}

    def due(self) -> int | None:
        days = {day for repo in self._repos.values() for day in repo.recent}
        return next_crossing(days, self.day, self.rules.spans.values())

    def add(self, name: str, value: bytes, sign: int) -> None:
        part, repo = _unpack(value), repo_of(name)
        for path, count in part.files.items():
            bump(self._files, intern(path), sign * count)
        self._as_a_bot += sign * part.is_bot
        for witness in part.witnesses:
            bump(self._witnesses, witness, sign)
        if part.dominant:
            bump(self._dominated, repo, sign)
        if part.spoke or part.merged_on is not None:
            self._add_to_repo(repo, part, sign)
        if part.shows_verdicts:
            self._shows_verdicts += sign
            self._approved += sign * part.approved
            self._changes_requested += sign * part.changes_requested
        if part.last_day:
            bump(self._edges, part.first_day, sign)
            bump(self._edges, part.last_day, sign)
        if part.alerting:
            bump(self._alerting, repo, sign)

    def _add_to_repo(self, name: str, part: _Part, sign: int) -> None:
        if (repo := self._repos.get(name)) is None:
            repo = self._repos[name] = _Repo()
        repo.parts += sign
        repo.review_comments += sign * part.review_comments
        repo.author_replies += sign * part.author_replies
        repo.pull_requests += sign * (part.review_comments > 0)
        repo.awaiting += sign * part.awaiting
        repo.author_unknown += sign * part.review_comments * part.author_unknown
        too_old = self.day - self.rules.horizon
        if part.merged_on is not None:
            repo.merges += sign
            if part.merged_on > too_old:
                repo.recent.setdefault(part.merged_on, _Day()).merges += sign
        if part.days:
            _add_to_days(repo.recent, part, sign, too_old)
        if not repo.parts:
            del self._repos[name]

    def row(self) -> dict[str, Any] | None:
        if not self._repos:
            return None
        repos, spans = self._repos, self.rules.spans
        sizes = {name: repo.review_comments + repo.author_replies for name, repo in repos.items()}
        recent = {name: list(self._windows(repo)) for name, repo in repos.items() if repo.recent}
        busy = {name: recent[name][-1].review_comments if name in recent else 0 for name in repos}
        with_windows = largest(busy, MAX_REPO_WINDOWS // len(spans))
        quiet = _window_fields(spans, [])

        def total(field: str) -> int:
            return sum([getattr(repo, field) for repo in repos.values()])

        def entry(name: str) -> dict[str, Any]:
            windows = _window_fields(spans, [recent[name]]) if name in recent else quiet
            figures = {field: getattr(repos[name], field) for field in _Repo.__struct_fields__[1:-1]}
            return figures | {"windows": windows if name in with_windows else None}

        return {
            "login": self.key,
            "is_bot": self._as_a_bot > 0,
            "as_of": as_date(self.day),
            "review_comments": total("review_comments"),
            "author_replies": total("author_replies"),
            "pull_requests": total("pull_requests"),
            "approved": self._approved if self._shows_verdicts else None,
            "changes_requested": self._changes_requested if self._shows_verdicts else None,
            "first_day": as_date(min(self._edges, default=UNDATED)),
            "last_day": as_date(max(self._edges, default=UNDATED)),
            "repos": {name: entry(name) for name in largest(sizes, MAX_REPOS)},
            "top_files": largest(self._files, MAX_FILES),
            "awaiting": total("awaiting"),
            "windows": _window_fields(spans, list(recent.values())) if recent else quiet,
            "merges": total("merges"),
            "author_unknown": total("author_unknown"),
            "witnesses": sorted(self._witnesses),
            "key": self.key,
        }

    def _windows(self, repo: _Repo) -> Iterator[_Day]:
        """The sum of each window's days."""
        comments, pull_requests, merges, times = 0, 0, 0, list[int]()
        for _, days in widening(repo.recent, self.day, self.rules.spans):
            for sums in days:
                comments += sums.review_comments
                pull_requests += sums.last_reviews
                merges += sums.merges
                times += sums.response_times
            yield _Day(comments, pull_requests, merges, times.copy())

    def signals(self) -> tuple[Mapping[str, bytes], bool]:
        if self._as_a_bot or not self._repos:
            return {}, True
        dormant = sum([repo.awaiting for repo in self._repos.values()]) - sum(self._alerting.values())
        return reviewer_alerts(self.key, self._alerting, self._dominated, self.rules, dormant), True


def _add_to_days(recent: dict[int, _Day], part: _Part, sign: int, too_old: int) -> None:
    first, last = min(part.days), max(part.days)
    for day, count in part.days.items():
        if day <= too_old:
            continue
        if (sums := recent.get(day)) is None:
            sums = recent[day] = _Day()
        sums.review_comments += sign * count
        sums.last_reviews += sign * (day == last)
        if day == first and part.response_seconds is not None:
            (sums.response_times.append if sign > 0 else sums.response_times.remove)(part.response_seconds)
        if not (sums.review_comments or sums.merges):
            del recent[day]


def _window_fields(spans: Mapping[str, int], repos: list[list[_Day]]) -> dict[str, dict[str, Any]]:
    """The fields of each ``ReviewerWindow``, over these repositories' windows."""
    windows = {}
    for position, name in enumerate(spans):
        some = [repo[position] for repo in repos]
        windows[name] = {
            "review_comments": sum([sums.review_comments for sums in some]),
            "pull_requests": sum([sums.last_reviews for sums in some]),
            "median_response_seconds": median(
                sorted([time for sums in some for time in sums.response_times])
            ),
            "merges": sum([sums.merges for sums in some]),
        }
    return windows


STAGE = Stage(
    name="reviewers",
    reads=("pull-requests", "repositories"),
    keyed_by="login",
    publishes=(RowTopic("reviewers", Reviewer, "The login, in lower case"), ALERTS),
    processor=summed_by(ReviewerTally),
    contributions=_contributions,
)
