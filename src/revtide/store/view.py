"""Chooses the rows that a reader sees: the published ones, or a recomputation for its day and rules."""

import logging
import sqlite3
import time
from collections.abc import Callable, Collection
from datetime import date

from revtide.model.rules import Rules
from revtide.privacy.register import NOBODY
from revtide.privacy.rules import cleaned_rules
from revtide.settings import Settings
from revtide.settings.store import AsOf
from revtide.store.database import create_scratch, writing
from revtide.store.log import Log
from revtide.store.position import Position, newest_day, position_of, resolve_day
from revtide.store.publisher import Publisher
from revtide.support.text import counted

_MIDNIGHT_GRACE_SECONDS = 5
"""How long a reader leaves a running feed to move the store on to a new day."""

logger = logging.getLogger(__name__)


class View:
    """Its methods need a snapshot of the store to be held."""

    def __init__(self, connection: sqlite3.Connection, settings: Settings, *, live: bool) -> None:
        self.log, self._settings, self._live = Log(connection), settings, live
        self._own_rules = settings.rules() if settings.names_rules() else None
        self._scratch: Publisher | None = None
        self._register = NOBODY
        self._fitted_at = -float("inf")

    def wanted(self, position: Position | None) -> tuple[date, Rules]:
        if (register := self.log.register()) != self._register:
            self._register, self._scratch = register, None
            self._own_rules = self._own_rules and cleaned_rules(self._own_rules, register)
        rules = self._own_rules or (position.recipe.rules_today if position else Rules())
        as_of: AsOf = self._settings.as_of or (
            "now" if self._live and position and position.follows_clock else "latest"
        )
        if position and position.newest_day and position.recipe.holds_for(rules):
            return resolve_day(as_of, lambda: position.newest_day), rules
        return resolve_day(as_of, lambda: newest_day(self.log, rules)), rules

    def recomputed(self, topics: Collection[str], check: Callable[[], None]) -> sqlite3.Connection | None:
        """A scratch file whose ``rows`` table answers for the wanted day, or None if the store's own does."""
        position = position_of(self.log.connection)
        if position:
            position.recipe.refuse_if_newer(f"the store {self._settings.db}")
        if self._fits(position):
            self._scratch = None
            self._mention_backlog(position)
            return None
        day, rules = self.wanted(position)
        scratch = self._scratch
        if scratch is None or rules.differences(scratch.rules):
            scratch = Publisher(self.log, create_scratch(), rules, topics)
        with writing(scratch.connection):
            scratch.publish(day, check=check)
        self._scratch = scratch
        return scratch.connection

    def _fits(self, position: Position | None) -> bool:
        if position is None:
            return self._settings.as_of is None
        day, rules = self.wanted(position)
        if not position.recipe.holds_for(rules):
            return False
        if day == position.day:
            self._fitted_at = time.monotonic()
            return True
        just_fitted = time.monotonic() - self._fitted_at < _MIDNIGHT_GRACE_SECONDS
        return position.follows_clock and day > position.day and just_fitted

    def _mention_backlog(self, position: Position | None) -> None:
        backlog = self.log.end() - (position.seq if position else 0)
        if backlog and not self._live:
            logger.warning(
                "%s not aggregated yet: an ingest is running, or was cut short and should be run again",
                counted(backlog, "event is", "events are"),
            )
