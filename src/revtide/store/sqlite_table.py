"""A stage's table, in SQLite."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from zlib import crc32

from revtide.stages.signals import MARK
from revtide.stages.stage import Stage
from revtide.stages.table import Parts
from revtide.stages.topology import STAGES
from revtide.store.compression import FRAME_START, compressed, unpacked

_NUMBERS = {stage.name: number for number, stage in enumerate(STAGES)}
_INSERT = "INSERT OR REPLACE INTO parts VALUES (?, ?, ?, ?)"
_LONGEST_PLAIN = 900
"""SQLite gives a longer value a page of its own, and leaves most of that page empty."""


def _stored(value: bytes) -> bytes:
    is_plain = len(value) <= _LONGEST_PLAIN and not value.startswith(FRAME_START)
    return value if is_plain else compressed(value)


class SqliteTable:
    """It keeps no cursor: SQLite puts off closing the file for as long as one holds a statement."""

    def __init__(self, connection: sqlite3.Connection, stage: Stage) -> None:
        self._file, self._stage = connection, _NUMBERS.get(stage.name, crc32(stage.name.encode()))

    def parts(self, owner: str) -> Mapping[str, bytes]:
        query = "SELECT name, value FROM parts WHERE stage = ? AND owner = ?"
        return {name: unpacked(value) for name, value in self._file.execute(query, (self._stage, owner))}

    def everything(self) -> Iterator[tuple[str, str, bytes]]:
        """Each part's owner, name and value, in the order of the owners."""
        query = "SELECT owner, name, value FROM parts WHERE stage = ? ORDER BY owner"
        return (
            (owner, name, unpacked(value)) for owner, name, value in self._file.execute(query, [self._stage])
        )

    def copy_from(self, other: "SqliteTable", wanted: Callable[[str], bool] = bool) -> list[str]:
        """Takes in the parts of that table, but not the marks of what it sent. Returns their owners."""
        query = "SELECT DISTINCT owner FROM parts WHERE stage = ?"
        owners = [owner for (owner,) in other._file.execute(query, [other._stage])]
        owners = [owner for owner in owners if not owner.startswith(MARK) and wanted(owner)]
        query = "SELECT * FROM parts WHERE stage = ? AND owner IN (SELECT value FROM json_each(?))"
        self._file.executemany(_INSERT, other._file.execute(query, (other._stage, json.dumps(owners))))
        return owners

    def part(self, owner: str, name: str) -> bytes | None:
        query = "SELECT value FROM parts WHERE stage = ? AND owner = ? AND name = ?"
        found = self._file.execute(query, (self._stage, owner, name)).fetchall()
        return unpacked(found[0][0]) if found else None

    def write(self, owner: str, parts: Parts) -> None:
        stage = self._stage
        kept = [(stage, owner, name, _stored(value)) for name, value in parts.items() if value is not None]
        self._file.executemany(_INSERT, kept)
        if len(kept) < len(parts):
            gone = [(stage, owner, name) for name, value in parts.items() if value is None]
            self._file.executemany("DELETE FROM parts WHERE stage = ? AND owner = ? AND name = ?", gone)
