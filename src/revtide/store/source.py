"""Where snapshots come from, and which rows they see: those published, or those of another day or rules."""

import logging
import secrets
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from datetime import date

from revtide.model.change import Change
from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.privacy.register import NOBODY
from revtide.privacy.scrubber import cleaned_rules
from revtide.settings import Settings
from revtide.settings.store import AsOf
from revtide.store.columns import schemas_of
from revtide.store.database import (
    Connections,
    create_scratch,
    explained,
    identity_of,
    is_frozen,
    no_store,
    open_file,
    snapshot,
    writing,
)
from revtide.store.log import Log
from revtide.store.position import Position, newest_day, position_of, resolve_day
from revtide.store.publisher import Publisher
from revtide.store.rows import RowWriter, tables_in
from revtide.store.schema import FORMAT, format_of
from revtide.store.snapshot import Store
from revtide.support.errors import RevtideError, UnavailableError
from revtide.support.text import counted

_MIDNIGHT_GRACE_SECONDS = 5
"""How long a reader leaves a running feed to move the store on to a new day."""
_BY_REPOSITORY = {"pull-requests", "findings", "repositories", "history", "events", "rejected"}
"""Given the findings, one repository's part of these does not depend on any other."""
_POLL_SECONDS = 0.02
_RECHECK_SECONDS = 1
"""The clock can change a reader's rows while the store stays as it is."""

logger = logging.getLogger(__name__)


class ReadersDay:
    """One reader's day and rules. Its methods need a snapshot of the log's file to be held."""

    def __init__(self, settings: Settings, scope: Scope | None = None, *, live: bool) -> None:
        """With a ``scope``, a computation may leave other repositories out."""
        self._settings, self._scope, self._live = settings, scope, live
        self._lent_up_to = 0
        self._scratch: Publisher | None = None
        self.scratch_name = ""
        """It tells one scratch file from the next."""
        self._register = NOBODY
        self._fitted_at = -float("inf")

    def wanted(self, log: Log) -> tuple[date, Rules]:
        position = position_of(log.connection)
        if (register := log.register()) != self._register:
            self._register, self._scratch = register, None
        stored = position.recipe.rules_today if position else Rules()
        rules = (
            cleaned_rules(self._settings.rules(stored), register) if self._settings.names_rules() else stored
        )
        as_of: AsOf = self._settings.as_of or (
            "now" if self._live and position and position.follows_clock else "latest"
        )
        if position and position.newest_day and position.recipe.holds_for(rules):
            return resolve_day(as_of, lambda: position.newest_day), rules
        return resolve_day(as_of, lambda: newest_day(log, rules)), rules

    def recomputed(
        self, log: Log, topics: Collection[str] | None, check: Callable[[], None]
    ) -> sqlite3.Connection | None:
        """A scratch file with the rows of the wanted day and rules, or None if the log's file has them."""
        position = position_of(log.connection)
        if position:
            position.recipe.refuse_if_newer(f"the store {self._settings.db}")
        day, rules = self.wanted(log)
        if format_of(log.connection) == FORMAT and self._fits(position, day, rules):
            self._scratch = None
            self._mention_backlog(log.end() - (position.seq if position else 0))
            return None
        own = position.recipe.own_stages if position else {}
        if self._scratch is None or rules.differences(self._scratch.rules):
            is_by_repository = topics is not None and _BY_REPOSITORY.issuperset(topics)
            scope = self._scope.renamed(rules.renamed_repos) if self._scope and is_by_repository else None
            stages = tuple(name for name in self._settings.stages if name in own)
            self._scratch = Publisher(log, create_scratch(), rules, topics, stages=stages, scope=scope)
            self.scratch_name = secrets.token_hex(4)
        scratch, self._scratch = self._scratch, None  # It must not outlive a failure.
        scratch.log = log
        with writing(scratch.connection):
            scratch.publish(day, check=check)
            if position and own.keys() - set(self._settings.stages):
                self._lend_own_rows(log, scratch, position, topics)
        self._scratch = scratch
        return scratch.connection

    def start_over(self) -> None:
        """For a log that does not go on from the last one."""
        self._scratch = None

    def _lend_own_rows(
        self, log: Log, scratch: Publisher, position: Position, topics: Collection[str] | None
    ) -> None:
        """No stage is loaded because a store names it, so its rows can only be the stored ones."""
        own = position.recipe.own_stages
        lacking = [name for name in own if name not in self._settings.stages]
        if self._settings.as_of or scratch.rules.differences(position.recipe.rules_today):
            for name in set(lacking).intersection(topics or ()):
                raise RevtideError(
                    f"the stored rows of {name} are for {position.day} and the store's rules;"
                    f" to compute others, set REVTIDE_STAGES={name}"
                )
            return
        writer = RowWriter(scratch.connection)
        if not tables_in(scratch.connection).keys() >= own.keys():
            writer.declare(schemas_of(position.recipe), scratch.rules.windows)
            self._lent_up_to = 0
        query = "SELECT seq, topic, key, unpacked(value) FROM rows WHERE topic = ? AND seq > ?"
        found = [row for name in lacking for row in log.connection.execute(query, (name, self._lent_up_to))]
        writer.write(Change(*change) for _, *change in found)
        self._lent_up_to = max([self._lent_up_to, *(seq for seq, *_ in found)])

    def _fits(self, position: Position | None, day: date, rules: Rules) -> bool:
        if position is None:
            return self._settings.as_of is None
        if not position.recipe.holds_for(rules):
            return False
        if day == position.day:
            self._fitted_at = time.monotonic()
            return True
        just_fitted = time.monotonic() - self._fitted_at < _MIDNIGHT_GRACE_SECONDS
        return position.follows_clock and day > position.day and just_fitted

    def _mention_backlog(self, backlog: int) -> None:
        if backlog and not self._live:
            logger.warning(
                "%s not aggregated yet: an ingest is running, or was cut short and should be run again",
                counted(backlog, "event is", "events are"),
            )


class Source(ABC):
    """Gives snapshots to any thread. They may have to take turns, so none may be taken inside another."""

    def __init__(self, view: ReadersDay, needs: Collection[str] | None) -> None:
        self.problem: str | None = None
        """Why snapshots no longer follow the store or the broker. They still give what was last known."""
        self._view, self._needs = view, needs
        self._lock = threading.Lock()
        self._closed = False

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[Store]: ...

    @abstractmethod
    def _activity(self) -> Hashable:
        """Something cheap that differs after any write. It raises what waiting cannot cure."""

    def wait(self, mark: Hashable, seconds: float) -> Hashable:
        """Blocks until a snapshot would differ from that of ``mark``, or the time is up. Gives its mark."""
        deadline, seen, looked_at = time.monotonic() + seconds, None, -float("inf")
        while not self._closed:
            if (activity := self._activity()) != seen or time.monotonic() - looked_at > _RECHECK_SECONDS:
                seen, looked_at = activity, time.monotonic()
                if (now := self._mark()) != mark:
                    return now
            if time.monotonic() >= deadline:
                break
            time.sleep(_POLL_SECONDS)
        return mark

    def close(self) -> None:
        """It also ends every wait, and a computation in hand."""
        self._closed = True

    def _mark(self) -> Hashable:
        try:
            with self.snapshot() as store:
                state = store.generation, store.head, store.events_head, store.as_of, tuple(store.loaded)
                return *state, store.stored_rules.model_dump_json(), self.problem
        except UnavailableError as error:
            self.problem = str(error)
            return self.problem

    def _check(self) -> None:
        if self._closed:
            raise UnavailableError("the store was closed")

    def _recomputed(self, log: Log) -> sqlite3.Connection | None:
        return self._view.recomputed(log, self._needs, self._check)


class FileSource(Source):
    """The embedded store. A snapshot does not wait for another of the published rows."""

    def __init__(
        self, settings: Settings, needs: Collection[str] | None, scope: Scope | None, *, live: bool
    ) -> None:
        if not live and not settings.db.exists():
            raise no_store(settings.db)
        super().__init__(ReadersDay(settings, scope, live=live), needs)
        self._path, self._connections = settings.db, Connections(settings.db)
        self._generation = ""
        self._watched: tuple[sqlite3.Connection, Hashable] | None = None
        """A connection that tells of writes, and the identity of its file. It outlives a file's removal."""
        self._watching = threading.Lock()

    @contextmanager
    def snapshot(self) -> Iterator[Store]:
        with explained(self._path), ExitStack() as held, ExitStack() as turn:
            turn.enter_context(self._lock)
            log = Log(connection := self._connect(held))
            held.enter_context(snapshot(connection))
            # Erasing ends in a VACUUM, which moves schema_version.
            (edition,) = connection.execute("PRAGMA schema_version").fetchone()
            if (generation := f"{identity_of(self._path)}-{edition}") != self._generation:
                self._generation = generation
                self._view.start_over()
            scratch, position = self._recomputed(log), position_of(connection)
            day, rules = self._view.wanted(log)
            if scratch:
                generation += self._view.scratch_name
            else:
                day = position.day if position else day
                turn.close()
            yield Store(
                day if log.end() else None,
                rules,
                (*tables_in(scratch or connection), "events", "rejected"),
                generation,
                log,
                scratch or connection,
                position is not None and position.recipe.holds_for(rules),
            )

    def close(self) -> None:
        super().close()
        self._connections.close()
        with self._watching:
            if self._watched:
                self._watched[0].close()
            self._watched = None

    def _connect(self, held: ExitStack) -> sqlite3.Connection:
        if connection := held.enter_context(self._connections.lent()):
            self.problem = None
            return connection
        if not self._watched:
            return held.enter_context(closing(create_scratch()))
        self.problem = f"the store {self._path} was removed: put it back, or restart revtide"
        held.enter_context(self._watching)
        return self._watched[0]

    def _activity(self) -> Hashable:
        if (identity := identity_of(self._path)) is None or is_frozen(self._path):
            return identity
        try:
            with explained(self._path), self._watching:
                is_new = not self._closed and (not self._watched or self._watched[1] != identity)
                if is_new and (connection := open_file(self._path)):
                    if self._watched:
                        self._watched[0].close()
                    self._watched = connection, identity
                return self._watched and (identity, *self._watched[0].execute("PRAGMA data_version"))
        except UnavailableError:
            return None
