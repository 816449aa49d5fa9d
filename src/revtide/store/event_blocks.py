"""The stored form of events: those of one pull request that arrived together, compressed as one block.

A row of ``event_blocks`` holds the number of its last event, the key, its events' digests one after another,
their newest day, and their JSON. That is either one plain event, or a Zstandard frame of lines.
"""

from collections.abc import Iterable
from hashlib import sha256

from cramjam import zstd

from revtide.model.events import Event, Packed, pack
from revtide.support.batches import in_batches

DIGEST_BYTES = 10
_EVENTS_PER_BLOCK = 256


class Block:
    """Making it does the compressing, which then need not be done while the store is locked."""

    def __init__(self, key: str, events: dict[bytes, Packed]) -> None:
        """The events are by digest."""
        self.key, self.events = key, events
        newest = max([day or 0 for _, _, day, _, _ in events.values()])
        self.values = [event[-1] for event in events.values()]
        self.columns = key, b"".join(events), newest or None, _compressed(self.values)

    def without(self, stored: Iterable[bytes]) -> "Block | None":
        """``stored`` holds values of the digest column."""
        known = {run[at : at + DIGEST_BYTES] for run in stored for at in range(0, len(run), DIGEST_BYTES)}
        if known.isdisjoint(self.events):
            return self
        fresh = {digest: event for digest, event in self.events.items() if digest not in known}
        return Block(self.key, fresh) if fresh else None


def digest_of(value: bytes) -> bytes:
    return sha256(value).digest()[:DIGEST_BYTES]


def rewritten(values: list[bytes]) -> tuple[bytes, bytes]:
    """The digests and the value of a row with these events, repeats included."""
    return b"".join(map(digest_of, values)), _compressed(values)


def _compressed(values: list[bytes]) -> bytes:
    return bytes(zstd.compress(b"\n".join(values), level=1))


def in_blocks(events: Iterable[Event | Packed]) -> list[Block]:
    by_key: dict[str, dict[bytes, Packed]] = {}
    for event in map(pack, events):
        key, _, _, _, value = event
        by_key.setdefault(key, {})[digest_of(value)] = event
    return [
        Block(key, dict(some))
        for key, found in by_key.items()
        for some in in_batches(found.items(), _EVENTS_PER_BLOCK)
    ]


def events_in(stored: bytes) -> list[bytes]:
    return [stored] if stored.startswith(b"{") else bytes(zstd.decompress(stored)).split(b"\n")


def is_whole(digests: bytes, stored: bytes) -> bool:
    """Format 1 made its digests in another way, and a rewritten block may have a spare one."""
    return stored.startswith(b"{") or digests.startswith(b"".join(map(digest_of, events_in(stored))))
