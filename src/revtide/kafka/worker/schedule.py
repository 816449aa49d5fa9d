"""Which keys fall due on which day, so that a tick looks at no others."""

from collections.abc import Mapping


class Schedule:
    def __init__(self) -> None:
        self._day_of: dict[str, int] = {}
        self._keys_on: dict[int, set[str]] = {}

    def update(self, due: Mapping[str, int | None]) -> None:
        for key, day in due.items():
            if (before := self._day_of.pop(key, None)) is not None:
                self._keys_on[before].discard(key)
            if day is not None:
                self._day_of[key] = day
                self._keys_on.setdefault(day, set()).add(key)

    def take(self, day: int) -> list[str]:
        """The keys that are due by this day. They leave the schedule."""
        keys = [key for one in list(self._keys_on) if one <= day for key in self._keys_on.pop(one)]
        for key in keys:
            del self._day_of[key]
        return keys
