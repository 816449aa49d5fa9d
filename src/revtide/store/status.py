"""What an embedded store holds, and whether its aggregates have caught up."""

from contextlib import closing
from pathlib import Path

from revtide.runners.ports import RunnerStatus
from revtide.store.database import explained, no_store, open_store, snapshot
from revtide.store.log import Log
from revtide.store.position import Position, position_of


def status_of(path: Path) -> RunnerStatus:
    with explained(path):
        if not (store := open_store(path)):
            raise no_store(path)
        with closing(store), snapshot(store):
            log, position = Log(store), position_of(store)
            events, newest = log.end(), log.newest_time()
            (rejected,) = store.execute("SELECT count(DISTINCT key) FROM rejected").fetchone()
    behind = events - (position.seq if position else 0)
    unfinished = _unfinished(position) if position else None
    day = position.day if position else None
    return RunnerStatus(day, events, behind, not (behind or unfinished), rejected, newest, unfinished)


def _unfinished(position: Position) -> str | None:
    if position.unfinished:
        return "A rebuild is unfinished. It goes on at the next `revtide ingest`, `serve` or `rebuild`."
    if not position.recipe.is_newer and not position.recipe.holds_for(position.recipe.rules_today):
        return (
            "An upgrade is unfinished: the stored results are an earlier release's, so each reader computes"
            " its own. It goes on at the next `revtide ingest` or `rebuild`."
        )
    return None
