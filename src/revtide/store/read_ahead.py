"""Turns a bulk ingest's events into facts as they are stored, while other cores parse the next mail."""

from collections.abc import Iterator

from revtide.stages.decoding import Copies, FactReader
from revtide.stages.encoding import pack
from revtide.stages.facts import from_parts
from revtide.support.batches import in_batches

MOST_EVENTS = 100_000
"""Their facts take about 20 MB. Later events are read back from the store."""
_KEYS_AT_ONCE = 200


class ReadAhead:
    """Only a cache, of the events after number ``start`` and up to ``end``."""

    def __init__(self, reader: FactReader) -> None:
        self._reader = reader
        self._packed: dict[str, list[bytes]] = {}
        self.start = self.end = 0

    def add(self, after: int, values: list[bytes]) -> None:
        """Of events that are committed, and follow that number. If another writer came between, it stops."""
        if self.start == self.end:
            self.start = self.end = after
        if after == self.end and after - self.start < MOST_EVENTS:
            for key, facts in self._reader.decode(values).items():
                self._packed.setdefault(key, []).append(pack(facts))
            self.end += len(values)

    def take(self) -> Iterator[Copies]:
        """Each pull request comes once, in the order of the keys."""
        for keys in in_batches(sorted(self._packed), _KEYS_AT_ONCE):
            yield {key: from_parts(self._packed.pop(key)) for key in keys}
