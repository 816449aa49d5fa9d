"""Lends a reader the facts in the first stage's table."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter

from revtide.model.keys import repo_of
from revtide.model.rules import Rules
from revtide.settings import Settings
from revtide.stages import signals
from revtide.stages.facts import Fact, from_parts
from revtide.stages.topology import STAGES
from revtide.store.database import explained, open_store, snapshot
from revtide.store.log import Log
from revtide.store.position import Position, position_of
from revtide.store.source import View
from revtide.store.sqlite_table import SqliteTable


class EmbeddedArchive:
    def __init__(self, log: Log, position: Position, rules: Rules) -> None:
        self._log, self.as_of, self.rules = log, position.day, rules

    def facts(self, of_repository: Callable[[str], bool]) -> Iterator[tuple[str, list[Fact]]]:
        for key, parts in groupby(SqliteTable(self._log.connection, STAGES[0]).everything(), itemgetter(0)):
            if not key.startswith(signals.MARK) and of_repository(repo_of(key)):
                yield key, from_parts([value for _, _, value in parts])

    def events_of(self, keys: Iterable[str]) -> Iterator[list[bytes]]:
        for key in keys:
            repo, _, number = key.partition("#")
            names = [repo, *(old for old, new in self.rules.renamed_repos.items() if new == repo)]
            yield [value for _, value in self._log.events_of(f"{name}#{number}" for name in names)]


@contextmanager
def open_embedded_archive(settings: Settings) -> Iterator[EmbeddedArchive | None]:
    with explained(settings.db):
        if not (store := open_store(settings.db)):
            yield None
            return
        with closing(store), snapshot(store):
            view, log = View(settings, live=False), Log(store)
            if (position := position_of(store)) and position.seq == log.end():
                _, rules = view.wanted(log)
                yield EmbeddedArchive(log, position, rules) if position.recipe.holds_for(rules) else None
            else:
                yield None
