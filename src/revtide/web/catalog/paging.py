"""One page of a list, at a cost that follows the page and not the list."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isqrt
from sqlite3 import Connection

from revtide.web.catalog.listings import Listing

_TRIGRAM = 3


@dataclass(frozen=True)
class Wanted:
    lanes: Sequence[str]
    filters: Mapping[str, str]
    search: str
    sort: str
    descending: bool
    offset: int
    limit: int


def page(db: Connection, listing: Listing, wanted: Wanted, size: int) -> list[str]:
    """The rows' JSON. Nulls come last in either order, and ties go by key."""
    if not wanted.lanes:
        return []
    table = listing.table
    facet, *others = [
        f"{name}:{wanted.filters[name]}" for name in listing.filters if name in wanted.filters
    ] or [""]
    words = wanted.search.replace("\0", " ").casefold().split()
    phrases = " ".join('"{}"'.format(word.replace('"', '""')) for word in words if len(word) >= _TRIGRAM)

    values: dict[str, str | int] = {"facet": facet, "phrases": phrases}
    tests = ["facet = :facet"]
    for n, other in enumerate(others):
        values[f"facet{n}"] = other
        tests.append(f"EXISTS (SELECT 1 FROM {table} WHERE id = item.id AND facet = :facet{n})")
    for n, word in enumerate(words):
        values[f"word{n}"] = word
        tests.append(f"(SELECT instr(text, :word{n}) FROM {table}_texts WHERE id = item.id)")

    select, where = f'SELECT id, "by {wanted.sort}", key FROM', " AND ".join(tests)
    if phrases and _few_match(db, table, phrases, (wanted.offset + wanted.limit) * size):
        lanes = ", ".join(f"'{lane}'" for lane in wanted.lanes)
        query = f"""{select} {table}_search(:phrases) AS hit CROSS JOIN {table} AS item ON id = hit.rowid
            WHERE +lane IN ({lanes}) AND {where}"""
    else:
        query = " UNION ALL ".join(
            f"""{select} {table} AS item INDEXED BY "{table} by {wanted.sort}"
            WHERE lane = '{lane}' AND {where}"""
            for lane in wanted.lanes
        )
    order = "2 DESC, 3" if wanted.descending else "2 NULLS LAST, 3 DESC"
    values.update(limit=wanted.limit, offset=wanted.offset)
    found = db.execute(f"{query} ORDER BY {order} LIMIT :limit OFFSET :offset", values).fetchall()
    return [db.execute("SELECT value FROM rows WHERE id = ?", row[:1]).fetchone()[0] for row in found]


def _few_match(db: Connection, table: str, phrases: str, page_by_size: int) -> bool:
    """Whether to sort the matches, instead of walking the sort's index until the page is full.

    The first costs as many steps as there are matches, the second page * size / matches.
    """
    most = isqrt(page_by_size) // 2
    return not db.execute(f"SELECT 1 FROM {table}_search(?) LIMIT 1 OFFSET ?", (phrases, most)).fetchone()
