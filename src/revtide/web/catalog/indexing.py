"""Keeps each list's tables in step with the rows: one to sort by, one of links and one for search."""

from collections.abc import Sequence
from sqlite3 import Connection

from revtide.topics import RowTopic
from revtide.web.catalog.listings import LISTINGS, Listing

_CHANGED = "rows.position > :position AND rows.topic = :topic"
_ROWS = "rows INDEXED BY rows_by_position"


def index_name(listing: Listing, sort: str, *, by_repo: bool) -> str:
    return f'"{listing.table} by {"repo and " if by_repo else ""}{sort}"'


def rebuild(db: Connection, windows: Sequence[str]) -> dict[RowTopic, int]:
    """Index every row afresh, and count them. Indexes come last, which is several times quicker."""
    counts = {}
    for topic, listing in LISTINGS.items():
        _create_tables(db, listing, windows)
        counts[topic] = _add(db, topic, windows, 0)
        _create_indexes(db, listing, windows)
        db.execute(f"INSERT INTO {listing.table}_text ({listing.table}_text) VALUES ('optimize')")
    return counts


def update(db: Connection, windows: Sequence[str], position: int) -> dict[RowTopic, int]:
    """Index the rows that changed after a position, and give the growth of each list."""
    return {topic: -_remove(db, topic, position) + _add(db, topic, windows, position) for topic in LISTINGS}


def _create_tables(db: Connection, listing: Listing, windows: Sequence[str]) -> None:
    table, sorts = listing.table, ", ".join(f'"by {name}"' for name in listing.sort_columns(windows))
    for suffix in ("", "_links", "_text"):
        db.execute(f"DROP TABLE IF EXISTS {table}{suffix}")
    db.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, key, repo, lane, text, {sorts})")
    db.execute(
        f"CREATE TABLE {table}_links (id INTEGER, link, name, PRIMARY KEY (id, link, name)) WITHOUT ROWID"
    )
    db.execute(
        f"CREATE VIRTUAL TABLE {table}_text USING fts5"
        f"(text, content={table}, content_rowid=id, columnsize=0, tokenize='trigram case_sensitive 1')"
    )


def _create_indexes(db: Connection, listing: Listing, windows: Sequence[str]) -> None:
    table = listing.table
    db.execute(f"CREATE INDEX {table}_by_link ON {table}_links (link, name)")
    for sort in listing.sort_columns(windows):
        for by_repo in {False, listing.by_repo}:
            columns = f'{"repo, " if by_repo else ""}lane, "by {sort}" DESC, key'
            db.execute(f"CREATE INDEX {index_name(listing, sort, by_repo=by_repo)} ON {table} ({columns})")


def _remove(db: Connection, topic: RowTopic, position: int) -> int:
    table, values = LISTINGS[topic].table, {"topic": topic, "position": position}
    changed = f"id IN (SELECT id FROM {_ROWS} WHERE {_CHANGED})"
    db.execute(
        f"INSERT INTO {table}_text ({table}_text, rowid, text) "
        f"SELECT 'delete', id, text FROM {table} WHERE {changed}",
        values,
    )
    db.execute(f"DELETE FROM {table}_links WHERE {changed}", values)
    return db.execute(f"DELETE FROM {table} WHERE {changed}", values).rowcount


def _add(db: Connection, topic: RowTopic, windows: Sequence[str], position: int) -> int:
    listing, values = LISTINGS[topic], {"topic": topic, "position": position}
    table, present = listing.table, f"{_CHANGED} AND rows.value IS NOT NULL"
    added = db.execute(
        f"""INSERT INTO {table}
        SELECT id, key, json_extract(value, '$.repo'), {listing.lane}, casefold({listing.text}),
            {", ".join(listing.sort_columns(windows).values())}
        FROM {_ROWS} WHERE {present}""",
        values,
    ).rowcount
    for link, source in listing.links.items():
        db.execute(
            f"""INSERT OR IGNORE INTO {table}_links
            SELECT rows.id, '{link}', iif(typeof(entry.key) = 'text', entry.key, entry.atom)
            FROM {_ROWS}, json_each(rows.value, '$.{source}') AS entry WHERE {present}""",
            values,
        )
    db.execute(
        f"INSERT INTO {table}_text (rowid, text) SELECT id, text FROM {table} "
        f"WHERE id IN (SELECT id FROM {_ROWS} WHERE {_CHANGED})",
        values,
    )
    return added
