"""Where a stage keeps its state: small parts under an owner, so that no value grows without bound."""

from collections.abc import Iterator, Mapping
from typing import Protocol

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
