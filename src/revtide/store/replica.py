"""A copy of Kafka topics in the shape of a store, kept between runs in the user's cache folder.

It holds rows and facts. Of an event it keeps only where the topic has it, so it holds no comment's text.
"""

import hashlib
import logging
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec
import platformdirs
from pydantic import ValidationError

from revtide.model.change import Change
from revtide.model.records import decode_event
from revtide.model.rejected import RejectedPart
from revtide.privacy.scrubber import Scrubber
from revtide.settings import Settings
from revtide.stages.decoding import FactReader
from revtide.stages.facts import as_parts
from revtide.stages.recipe import Recipe
from revtide.stages.topology import ROW_MODELS, STAGES
from revtide.store.actors import note_actors
from revtide.store.columns import schemas_of
from revtide.store.database import Connections, create_scratch, create_store, identity_of, snapshot, writing
from revtide.store.log import Log
from revtide.store.position import Position, position_of, store_position
from revtide.store.rows import RowWriter
from revtide.store.schema import FORMAT
from revtide.store.sqlite_table import SqliteTable
from revtide.support.errors import RevtideError, first_problem

_VERSION = 1
_PLACES_TABLE = (
    "CREATE TABLE IF NOT EXISTS places (topic TEXT, partition INTEGER, topic_id TEXT, start INTEGER,"
    " next INTEGER, copied_at REAL, is_whole INTEGER, PRIMARY KEY (topic, partition))"
)
_LOCK = "lock"
_EDITION, _NAME = "replica:edition", "replica:name"

logger = logging.getLogger(__name__)


class Record(Protocol):
    offset: int
    key: bytes | None
    value: bytes | None


class Place(NamedTuple):
    """How far a partition has been copied."""

    topic_id: str | None
    start: int
    """The partition's first offset. It moves when records are erased."""
    next: int
    copied_at: float
    """When the copy was begun, or last reached the partition's end."""
    is_whole: bool = False


Partition = tuple[str, int]
"""A topic's short name, and a number."""


class WipedError(Exception):
    """The file is damaged, or another process has taken it away."""


def _folder_of(settings: Settings) -> Path:
    return platformdirs.user_cache_path("revtide") / f"replicas-of-{settings.prefix}"


def wipe_replica(settings: Settings) -> Path | None:
    """This user's of that prefix, however the broker was named. Gives their folder, if there were any."""
    if not (folder := _folder_of(settings)).is_dir():
        return None
    with _alone_in(folder):
        for file in set(folder.iterdir()) - {folder / _LOCK}:
            file.unlink(missing_ok=True)
    with suppress(OSError):  # Another reader may have come meanwhile.
        (folder / _LOCK).unlink()
        folder.rmdir()
    return folder


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Processes take turns to open, close and wipe a file. The lock is SQLite's, which every system has."""
    (folder / _LOCK).touch(0o600)
    with ExitStack() as held:
        try:
            lock = held.enter_context(closing(sqlite3.connect(folder / _LOCK, timeout=600)))
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            raise OSError(f"cannot lock {folder}: {error}") from None
        yield


class Replica:
    """Any thread may use it, and several processes can fill one file at once."""

    def __init__(self, settings: Settings, edition: str) -> None:
        """A file of another ``edition`` is wiped. That names all that decides the copy, but the records."""
        self.edition, self._lock = edition, threading.Lock()
        self._stored_edition = hashlib.sha256(f"{FORMAT} {_VERSION} {edition}".encode()).hexdigest()
        self._path: Path | None = None
        self._is_wiped = False
        if settings.keep_replica:
            try:
                self._open_kept(settings)
            except OSError as error:
                logger.info("the replica cannot be kept: %s", error)
                self._path = None
        else:
            with suppress(OSError):
                wipe_replica(settings)
        if self._path is None:
            self._connection = create_scratch()
            self._begin()
        self._readers = Connections(self._path) if self._path else None
        self.name = Log(self._connection).cursor(_NAME) or ""
        """It tells this filling from any other."""

    def places(self) -> dict[Partition, Place]:
        with self._using() as connection:
            return _places_in(connection)

    def expect(self, places: Mapping[Partition, Place], recipe: Recipe) -> None:
        """Notes the partitions that are about to be copied."""
        with self._writing() as connection:
            RowWriter(connection).declare(schemas_of(recipe), recipe.rules.windows)
            rows = [(*at, *place) for at, place in places.items()]
            connection.executemany("INSERT OR IGNORE INTO places VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def take(
        self, records: Mapping[Partition, Sequence[Record]], scrubber: Scrubber, reader: FactReader
    ) -> None:
        """Those that another process has copied meanwhile are passed over."""
        with self._writing() as connection:
            places = _places_in(connection)
            for at, some in records.items():
                if not (fresh := [record for record in some if record.offset >= places[at].next]):
                    continue
                if at[0] == "events":
                    _keep_events(connection, at[1], fresh, scrubber, reader)
                elif at[0] == "rejected":
                    _keep_rejected(connection, fresh)
                else:
                    RowWriter(connection).write(_valid_rows(at[0], fresh))
                query = "UPDATE places SET next = ? WHERE topic = ? AND partition = ?"
                connection.execute(query, (fresh[-1].offset + 1, *at))
            _keep_position(connection, position_of(connection))

    def mark_whole(self, topics: Iterable[str], position: Position, resolved: Iterable[str]) -> None:
        """``resolved`` has the ids of rejected input that has been read since."""
        with self._writing() as connection:
            connection.executemany("DELETE FROM rejected WHERE key = ?", ([one] for one in resolved))
            now = time.time()
            connection.executemany(
                "UPDATE places SET copied_at = ?, is_whole = 1"
                " WHERE topic = ? AND (copied_at < ? OR NOT is_whole)",
                [(now, topic, now - 600) for topic in topics],
            )
            _keep_position(connection, position)

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        """Once the file is gone, the connection that filled it still answers."""
        with ExitStack() as held:
            held.enter_context(self._noticing_damage())
            readers = None if self.is_gone else self._readers
            if not (connection := held.enter_context(readers.lent()) if readers else None):
                held.enter_context(self._lock)
                connection = self._connection
            held.enter_context(snapshot(connection))
            yield connection

    @property
    def is_gone(self) -> bool:
        return self._is_wiped or (self._path is not None and identity_of(self._path) != self._identity)

    def wipe(self) -> None:
        if self._path:
            with suppress(FileNotFoundError), _alone_in(self._path.parent):
                if not self.is_gone:
                    _remove(self._path)
        self._is_wiped = True

    def close(self) -> None:
        if self._readers:
            self._readers.close()
        with self._lock, ExitStack() as turn, suppress(OSError):
            if self._path and not self.is_gone:
                turn.enter_context(_alone_in(self._path.parent))
            self._connection.close()
            if self._path and not self.is_gone and not _beside(self._path, "-wal").exists():
                _beside(self._path, "-seal").write_text(_seal_of(self._path))

    def _open_kept(self, settings: Settings) -> None:
        folder = _folder_of(settings)
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
        folder.chmod(0o700)
        reached_as = f"{sorted((settings.broker or '').split(','))} {settings.sasl_username}"
        self._path = path = folder / f"{hashlib.sha256(reached_as.encode()).hexdigest()[:16]}.db"
        with _alone_in(folder):
            if not (_is_untouched(path) and self._connects(path, self._stored_edition)):
                _remove(path)
                for file in (path, _beside(path, "-seal")):  # SQLite gives its own files the same mode.
                    file.touch(0o600)
                if not self._connects(path, None):
                    raise OSError(f"cannot write {path}")
                self._begin()
            self._identity = identity_of(path)

    def _connects(self, path: Path, edition: str | None) -> bool:
        """Only if the file is of that edition. A new one has none."""
        with suppress(sqlite3.DatabaseError, RevtideError), ExitStack() as on_failure:
            self._connection = create_store(path, lambda seconds: seconds < 60)
            on_failure.callback(self._connection.close)
            self._connection.execute("PRAGMA synchronous = NORMAL")
            if Log(self._connection).cursor(_EDITION) == edition:
                on_failure.pop_all()
                return True
        return False

    def _begin(self) -> None:
        with writing(self._connection):
            self._connection.execute(_PLACES_TABLE)
            names = {_EDITION: self._stored_edition, _NAME: secrets.token_hex(6)}
            Log(self._connection).append([], [], names)

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        if self.is_gone:
            raise WipedError
        with self._noticing_damage(), self._lock:
            yield self._connection

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._using() as connection, writing(connection):
            yield connection

    @contextmanager
    def _noticing_damage(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if not getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise
            self.wipe()
            raise WipedError from None


def whole_topics(connection: sqlite3.Connection) -> set[str]:
    query = "SELECT topic FROM places GROUP BY topic HAVING min(is_whole)"
    return {topic for (topic,) in connection.execute(query)}


def offsets_in(block: bytes) -> Iterator[tuple[int, int]]:
    """The partition and the offset of each event that a row of ``event_blocks`` stands for."""
    partition, offsets = msgspec.msgpack.decode(block)
    return ((partition, offset) for offset in offsets)


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def _seal_of(path: Path) -> str:
    found = path.stat()
    return f"{found.st_size} {found.st_mtime_ns}"


def _is_untouched(path: Path) -> bool:
    """Whether it is in use, or as the last reader left it. Checking every page would take too long."""
    try:
        return path.exists() and (
            _beside(path, "-wal").exists() or _beside(path, "-seal").read_text() == _seal_of(path)
        )
    except (OSError, ValueError):
        return False


def _remove(path: Path) -> None:
    for suffix in ("", "-wal", "-shm", "-seal"):
        _beside(path, suffix).unlink(missing_ok=True)


def _places_in(connection: sqlite3.Connection) -> dict[Partition, Place]:
    found = connection.execute("SELECT * FROM places")
    return {(topic, partition): Place(*place) for topic, partition, *place in found}


def _keep_position(connection: sqlite3.Connection, position: Position | None) -> None:
    """A replica has the facts of all its events."""
    position = position and position.model_copy(update={"seq": Log(connection).end()})
    if position and position != position_of(connection):
        store_position(connection, position)


def _keep_events(
    connection: sqlite3.Connection,
    partition: int,
    records: Sequence[Record],
    scrubber: Scrubber,
    reader: FactReader,
) -> None:
    offsets: dict[str, list[int]] = {}
    events = []
    for record, value in zip(records, scrubber.records([one.value or b"" for one in records]), strict=True):
        with suppress(ValidationError):  # What is no event is the workers' to reject.
            events.append(event := decode_event(value))
            offsets.setdefault(event.key, []).append(record.offset)
    seq, blocks = Log(connection).end(), []
    for key, some in offsets.items():
        seq += len(some)
        blocks.append((seq, key, seq, msgspec.msgpack.encode([partition, some])))
    connection.executemany("INSERT INTO event_blocks VALUES (?, ?, ?, NULL, ?)", blocks)
    copies, table = reader.gather(events), SqliteTable(connection, STAGES[0])
    for key, facts in copies.items():
        table.write(key, as_parts(facts))
    note_actors(connection, copies)


def _keep_rejected(connection: sqlite3.Connection, records: Sequence[Record]) -> None:
    """Only the reasons."""
    for record in records:
        if record.value is None:
            connection.execute("DELETE FROM rejected WHERE key = ?", [_key_of(record)])
            continue
        with suppress(ValidationError):
            part = RejectedPart.model_validate_json(record.value)
            reason = part.model_dump_json(include={"reason"}).encode()
            connection.execute("REPLACE INTO rejected (key, part, value) VALUES (?, 1, ?)", (part.id, reason))


def _valid_rows(topic: str, records: Sequence[Record]) -> Iterator[Change]:
    """Anyone may write to a Kafka topic. Under each key, only the last valid record is read."""
    done: set[str] = set()
    for record in reversed(records):
        if record.key and (key := _key_of(record)) not in done:
            if problem := record.value is not None and _problem_with(topic, record.value):
                logger.warning("skipped %r on %s: %s", key, topic, problem)
            else:
                done.add(key)
                yield Change(topic, key, record.value)


def _problem_with(topic: str, value: bytes) -> str | None:
    try:
        if topic in ROW_MODELS:
            ROW_MODELS[topic].model_validate_json(value)
        return None if isinstance(msgspec.json.decode(value), dict) else "it is not a JSON object"
    except ValidationError as error:
        return first_problem(error)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return "it is not JSON"


def _key_of(record: Record) -> str:
    return (record.key or b"").decode(errors="replace")
