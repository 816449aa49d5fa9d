"""Where a stage keeps its state, as small parts under an owner, and the bytes of parts and rows."""

import re
from collections.abc import Iterator, Mapping
from typing import Protocol

import msgspec

Parts = Mapping[str, bytes | None]
"""Values by the name of the part. None deletes one."""


class Table(Protocol):
    def parts(self, owner: str) -> Mapping[str, bytes]:
        """Valid until the owner is next written."""

    def part(self, owner: str, name: str) -> bytes | None: ...

    def everything(self) -> Iterator[tuple[str, str, bytes]]:
        """Each part's owner, name and value."""

    def write(self, owner: str, parts: Parts) -> None:
        """A crash may keep only the first of these parts, but never a later one without an earlier."""


class MemoryTable:
    def __init__(self) -> None:
        self.owners: dict[str, dict[str, bytes]] = {}

    def parts(self, owner: str) -> Mapping[str, bytes]:
        return self.owners.get(owner) or {}

    def part(self, owner: str, name: str) -> bytes | None:
        return self.parts(owner).get(name)

    def everything(self) -> Iterator[tuple[str, str, bytes]]:
        return ((owner, *part) for owner, parts in self.owners.items() for part in parts.items())

    def write(self, owner: str, parts: Parts) -> None:
        held = self.owners.setdefault(owner, {})
        for name, value in parts.items():
            if value is None:
                held.pop(name, None)
            else:
                held[name] = value
        if not held:
            del self.owners[owner]


pack = msgspec.msgpack.Encoder().encode
to_json = msgspec.json.Encoder().encode
"""Stages write rows as plain dicts, which is many times faster. A test holds the bytes to the model's."""

_AS_OF = re.compile(rb'"as_of":"[0-9-]+"')


def still_holds(published: bytes | None, computed: bytes | None) -> bool:
    """Whether a recomputed row would tell a subscriber nothing new: at most, a later ``as_of``."""
    if published is None or computed is None or len(published) != len(computed):
        return published == computed
    return published <= computed and _AS_OF.sub(b"", published, 1) == _AS_OF.sub(b"", computed, 1)
