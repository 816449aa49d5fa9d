"""Makes one fact of each happening on a pull request, whichever witnesses reported it.

This is the one place where copies are merged. Every choice is a minimum over a set, so neither order nor
repeats matter. docs/metrics.md gives the rules in words.
"""

from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from functools import reduce
from operator import or_

from msgspec import Struct
from msgspec.structs import replace

from revtide.model.kinds import COMMENTS, KINDS, VERDICTS
from revtide.stages.facts import API, DIRECT, NO_TIME, RANKS, WITNESSES, Fact

NEAR_SECONDS = 300
"""How far apart two witnesses can time one happening."""
_SAME_TEXT_SECONDS = 7 * 86400
"""An inline comment can be written days before its review is sent."""
_SAME_REVIEW_SECONDS = 5
"""GitHub can stamp an inline comment just after the review that holds it."""

_MOMENTS = {
    kind: meaning.state or kind
    for kind, meaning in KINDS.items()
    if meaning.token == "moment" and meaning.is_act
}


class Reconciled(Struct, gc=False):
    facts: list[Fact]
    """In order."""
    joined: dict[str, str]
    """For each name that gave way to another of the same happening, that other."""


def reconcile(copies: Collection[Fact]) -> Reconciled:
    if len(copies) == 1 or (are_plain(copies) and len({copy.name for copy in copies}) == len(copies)):
        return Reconciled(sorted(copies), {})
    happenings = _Happenings(copies)
    happenings.join_summaries_to_verdicts()
    happenings.date_by_reviews()
    if len({copy.source for copy in copies}) > 1:
        happenings.pair(_kind_of_moment, NEAR_SECONDS, _may_be_one_moment)
        if not all(fact.token.isdecimal() for fact in happenings.facts.values() if fact.kind in COMMENTS):
            happenings.pair(_words_of_comment, _SAME_TEXT_SECONDS, _may_be_one_comment)
            happenings.pair(_writer_of_comment, NEAR_SECONDS, _may_be_one_edited_comment)
    return Reconciled(sorted(happenings.facts.values()), happenings.joined)


def are_plain(copies: Collection[Fact]) -> bool:
    """Whether only their names can make two of them one, and none changes how another is read."""
    source = None
    for copy in copies:
        if copy.source != source:
            if source is not None:
                return False
            source = copy.source
        if copy.review_id or copy.status or copy.kind == "reviewed":
            return False
    return True


def text_rank(copy: Fact) -> tuple[object, ...]:
    """The copy whose text counts sorts first."""
    reading = copy.tone == "endorses", copy.tone, copy.reports_change, copy.mentions, copy.asks, copy.digest
    is_direct = bool(copy.source & DIRECT)
    return (
        not copy.text_length,
        not is_direct,
        -copy.edited,
        _trust(copy),
        -copy.parser,
        -copy.text_length,
        reading,
    )


class _Happenings:
    def __init__(self, copies: Collection[Fact]) -> None:
        self._copies: dict[str, list[Fact]] = defaultdict(list)
        for copy in copies:
            self._copies[copy.name].append(copy)
        self.facts = {name: _merged(name, its) for name, its in self._copies.items()}
        self.joined: dict[str, str] = {}

    def join_summaries_to_verdicts(self) -> None:
        """GitHub gives a review that was dismissed without its verdict."""
        for name in [name for name, fact in self.facts.items() if fact.kind == "reviewed"]:
            for verdict in sorted(VERDICTS):
                if (other := f"/{verdict}/{self.facts[name].token}") in self.facts and other != name:
                    self._join(other, [name])
                    break

    def date_by_reviews(self) -> None:
        """Nobody sees an inline comment before its review is submitted."""
        reviews = {fact.token: fact for fact in sorted(self.facts.values()) if _is_timed_review(fact)}
        for name, fact in self.facts.items():
            review = reviews.get(str(fact.review_id)) if fact.kind == "inline_comment" else None
            if review and fact.time <= review.time + _SAME_REVIEW_SECONDS and fact.time != review.time:
                self.facts[name] = replace(fact, day=review.day, time=review.time)

    def pair(self, alike: Callable[[Fact], Hashable], reach: int, fits: Callable[[Fact, Fact], bool]) -> None:
        """Each fact joins the earliest one within reach that is alike, fits, and has none of its sources.

        The earliest, since a witness that is late with all its reports still gives them in order.
        """
        runs: dict[Hashable, list[Fact]] = defaultdict(list)
        for fact in self.facts.values():
            if fact.day and (likeness := alike(fact)):
                runs[likeness].append(fact)
        for run in runs.values():
            if len(run) > 1:
                for group in self._groups(sorted(run), reach, fits):
                    if len(group) > 1:
                        first, *others = sorted(group, key=_name_rank)
                        self._join(first.name, [other.name for other in others])

    def _groups(self, run: list[Fact], reach: int, fits: Callable[[Fact, Fact], bool]) -> list[list[Fact]]:
        groups: list[list[Fact]] = []
        waiting: dict[frozenset[int], list[list[Fact]]] = defaultdict(list)
        for fact in run:
            sources = frozenset(copy.source for copy in self._copies[fact.name])
            found = []
            for theirs, queue in waiting.items():
                if theirs.isdisjoint(sources):
                    while queue and _instant(fact) - _instant(queue[0][0]) > reach:
                        del queue[0]
                    fitting = (one for one in queue if all(fits(member, fact) for member in one))
                    if group := next(fitting, None):
                        found.append((group, theirs))
            if found:
                group, theirs = min(found, key=lambda one: one[0][0])
                waiting[theirs].remove(group)
                group.append(fact)
                insort(waiting[theirs | sources], group, key=lambda one: one[0])
            else:
                groups.append([fact])
                waiting[sources].append(groups[-1])
        return groups

    def _join(self, name: str, others: list[str]) -> None:
        merged = [self.facts[name], *(self.facts.pop(other) for other in others)]
        for other in others:
            self._copies[name] += self._copies.pop(other)
        timed = min(merged, key=_time_rank)
        self.facts[name] = replace(_merged(name, self._copies[name]), day=timed.day, time=timed.time)
        self.joined = {old: name if new in others else new for old, new in self.joined.items()}
        self.joined.update(dict.fromkeys(others, name))


def _merged(name: str, copies: Sequence[Fact]) -> Fact:
    if len(copies) == 1:
        return copies[0]
    timed = min(copies, key=_time_rank)
    titled = min(copies, key=lambda copy: (copy.title is None, copy.title_cut, copy.title or ""))
    trusted = sorted(copies, key=lambda copy: (_trust(copy), copy.actor))
    kind = min(copy.kind for copy in copies if copy.name == name)
    statuses = [(_trust(copy), repr(copy.status), copy.status) for copy in copies if copy.status]
    return replace(
        min(copies, key=lambda copy: (text_rank(copy), copy.form)),
        day=timed.day,
        time=timed.time,
        rank=RANKS.get(kind, 0),
        name=name,
        kind=kind,
        actor=trusted[0].actor,
        path=min(((_trust(copy), copy.path) for copy in copies if copy.path), default=(0, None))[1],
        title=titled.title,
        title_cut=titled.title_cut,
        source=reduce(or_, (copy.source for copy in copies)) & WITNESSES,
        review_id=min((copy.review_id for copy in copies if copy.review_id), default=None),
        automated=any(copy.automated for copy in copies),
        reviewer=min((copy.reviewer for copy in copies if copy.reviewer), default=None),
        stored_repo=min(copy.stored_repo or "" for copy in copies if copy.name == name) or None,
        status=min(statuses, key=lambda one: one[:2])[2] if statuses else None,
    )


def _trust(copy: Fact) -> int:
    """GitHub's record comes first, then its deliveries, and then mail."""
    return 0 if copy.source & API else 1 if copy.source & DIRECT else 2


def _time_rank(copy: Fact) -> tuple[int, ...]:
    return copy.time == NO_TIME, not copy.day, _trust(copy), copy.day, copy.time


def _name_rank(fact: Fact) -> tuple[object, ...]:
    """GitHub's own number comes first, since a removal or a link names that."""
    return not fact.token.isdecimal(), _time_rank(fact), fact.name


def _instant(fact: Fact) -> int:
    """Seconds by the calendar's own count. A day without a time stands for its start."""
    return fact.day * 86400 + max(fact.time, 0) % 86400


def _is_timed_review(fact: Fact) -> bool:
    return fact.time != NO_TIME and (fact.kind == "reviewed" or fact.kind in VERDICTS)


def _kind_of_moment(fact: Fact) -> Hashable:
    return fact.time != NO_TIME and fact.kind in _MOMENTS and (_MOMENTS[fact.kind], fact.actor, fact.reviewer)


def _may_be_one_moment(earlier: Fact, later: Fact) -> bool:
    """The ASF's mail reports a reopening as an opening, but nobody reports an opening as a reopening."""
    return (earlier.kind, later.kind) != ("opened", "reopened") or earlier.time == later.time


def _words_of_comment(fact: Fact) -> Hashable:
    return fact.kind in COMMENTS and fact.digest and (fact.kind, fact.actor, fact.digest)


def _writer_of_comment(fact: Fact) -> Hashable:
    return fact.kind in COMMENTS and fact.time != NO_TIME and (fact.kind, fact.actor)


def _may_be_one_comment(earlier: Fact, later: Fact) -> bool:
    """Two that GitHub numbered are two."""
    if earlier.path and later.path and earlier.path != later.path:
        return False
    return not (earlier.token.isdecimal() and later.token.isdecimal())


def _may_be_one_edited_comment(earlier: Fact, later: Fact) -> bool:
    """Their texts cannot be compared."""
    is_unknown = earlier.edited or later.edited or not (earlier.digest and later.digest)
    return bool(is_unknown) and _may_be_one_comment(earlier, later)
