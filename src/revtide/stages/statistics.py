"""Exact summaries of counts and durations."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain, repeat, starmap
from typing import TypeVar

K = TypeVar("K", bound=Hashable)


def median(ordered: Sequence[int]) -> float | None:
    """Of values in ascending order."""
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2 if ordered else None


def p90(ordered: Sequence[int]) -> int | None:
    """Of values in ascending order, by nearest rank."""
    return ordered[(9 * len(ordered) - 1) // 10] if ordered else None


def absence_factor(counts: Iterable[int]) -> int | None:
    """The fewest of these counts that, largest first, reach half of their sum."""
    ordered = sorted(counts, reverse=True)
    missing = sum(ordered)
    for people, count in enumerate(ordered, 1):
        missing -= 2 * count
        if missing <= 0:
            return people
    return None


def largest(counts: Mapping[str, int], limit: int) -> dict[str, int]:
    """The largest counts first, and equal ones by name."""
    if len(counts) < 2 <= limit:
        return dict(counts)
    if len(counts) > limit:
        cutoff = sorted(counts.values())[-limit]
        names = [name for name, count in counts.items() if count >= cutoff]
        names.sort()
    else:
        names = sorted(counts)
    names.sort(key=counts.__getitem__, reverse=True)
    return {name: counts[name] for name in names[:limit]}


def bump(counts: dict[K, int], key: K, amount: int) -> None:
    """Add to a count, and forget it at zero."""
    if total := counts.get(key, 0) + amount:
        counts[key] = total
    else:
        counts.pop(key, None)


def spelled_out(counts: Mapping[int, int]) -> list[int]:
    """Each value as often as it was counted, in ascending order."""
    return sorted(chain.from_iterable(starmap(repeat, counts.items())))
