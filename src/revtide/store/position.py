"""What the published rows stand for: which events, which day and which computation."""

import sqlite3
from collections.abc import Callable
from datetime import date
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, model_validator

from revtide.model.rules import Rules
from revtide.settings.store import AsOf
from revtide.stages.recipe import Recipe
from revtide.store.log import Log
from revtide.support import clock


class Position(BaseModel, frozen=True):
    """A stored format."""

    seq: int
    day: date
    recipe: Recipe
    follows_clock: bool
    newest_day: date | None = None
    """Of the events up to ``seq``; kept only if that was the day asked for."""
    unfinished: bool = False
    """A rebuild was begun. It is one transaction, so the rows are still whole."""

    @model_validator(mode="before")
    @classmethod
    def _read_format_1(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return fields if "recipe" in fields else fields | {"recipe": {"rules": fields["rules"]}}


_parse = lru_cache(1)(Position.model_validate_json)


def position_of(connection: sqlite3.Connection) -> Position | None:
    found = connection.execute("SELECT value FROM position").fetchone()
    return _parse(found[0]) if found else None


def store_position(connection: sqlite3.Connection, position: Position) -> None:
    connection.execute("INSERT OR REPLACE INTO position VALUES (1, ?)", [position.model_dump_json()])


def resolve_day(as_of: AsOf, newest_day: Callable[[], date | None]) -> date:
    if isinstance(as_of, date):
        return as_of
    today = clock.today()
    return today if as_of == "now" else newest_day() or today


def newest_day(log: Log, rules: Rules) -> date | None:
    return log.newest_day(rules, clock.today())
