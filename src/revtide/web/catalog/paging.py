"""One page of a list, at a cost that follows the page and not the list."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isqrt
from sqlite3 import Connection
from typing import NamedTuple

from revtide.web.catalog.indexing import index_name
from revtide.web.catalog.listings import Listing

_TRIGRAM = 3


@dataclass(frozen=True)
class Wanted:
    lanes: Sequence[str]
    filters: Mapping[str, str]
    """``repo`` and the listing's links, each with the name that a row must have."""
    search: str
    sort: str
    descending: bool
    offset: int
    limit: int


class _Narrowing(NamedTuple):
    """A condition that can be met two ways: by listing the rows that pass, or by testing a row."""

    listed: str | None
    test: str


def page(db: Connection, listing: Listing, wanted: Wanted, size: int) -> list[str]:
    """The rows' JSON. Nulls come last in either order, and ties go by key.

    A condition that few rows meet is answered by sorting those rows; any other by walking the
    sort's index until the page is full. The two cost the same near sqrt(page * size) rows.
    """
    if not wanted.lanes:
        return []
    values: dict[str, str | int] = {**wanted.filters, "limit": wanted.limit, "offset": wanted.offset}
    narrowings = [*_links(listing, wanted), *_words(listing, wanted.search, values)]
    by_repo = listing.by_repo and "repo" in wanted.filters
    tests = [narrowing.test for narrowing in narrowings] + ["repo = :repo"] * by_repo
    select = f'SELECT id, "by {wanted.sort}", key FROM {listing.table} AS item'
    few = _few_rows(db, narrowings, values, isqrt((wanted.offset + wanted.limit) * size) // 2 + 100)
    if few is not None:
        tests.append("lane IN ({})".format(", ".join(f"'{lane}'" for lane in wanted.lanes)))
        query = f"{select} NOT INDEXED WHERE id IN ({few}) AND {_all(tests)}"
    else:
        index = index_name(listing, wanted.sort, by_repo=by_repo)
        query = " UNION ALL ".join(
            f"{select} INDEXED BY {index} WHERE lane = '{lane}' AND {_all(tests)}" for lane in wanted.lanes
        )
    order = "2 DESC, 3" if wanted.descending else "2 NULLS LAST, 3 DESC"
    found = db.execute(f"{query} ORDER BY {order} LIMIT :limit OFFSET :offset", values).fetchall()
    return [db.execute("SELECT value FROM rows WHERE id = ?", row[:1]).fetchone()[0] for row in found]


def _all(tests: Sequence[str]) -> str:
    return " AND ".join(tests) or "true"


def _links(listing: Listing, wanted: Wanted) -> Iterator[_Narrowing]:
    for link in listing.links:
        if link in wanted.filters:
            listed = f"SELECT id FROM {listing.table}_links WHERE link = '{link}' AND name = :{link}"
            yield _Narrowing(listed, f"EXISTS ({listed} AND id = item.id)")


def _words(listing: Listing, search: str, values: dict[str, str | int]) -> Iterator[_Narrowing]:
    """Each word must occur somewhere in the row's text. Adds the words to ``values``."""
    words = {f"word{n}": word for n, word in enumerate(search.replace("\0", " ").casefold().split())}
    if not words:
        return
    phrases = ['"{}"'.format(word.replace('"', '""')) for word in words.values() if len(word) >= _TRIGRAM]
    values.update(words, phrases=" ".join(phrases))
    yield _Narrowing(
        f"SELECT rowid FROM {listing.table}_text(:phrases)" if phrases else None,
        _all([f"instr(text, :{name})" for name in words]),
    )


def _few_rows(
    db: Connection, narrowings: Sequence[_Narrowing], values: Mapping[str, str | int], most: int
) -> str | None:
    """A query for the rows that pass some condition, if there is one that at most ``most`` rows pass."""
    for listed, _ in narrowings:
        if listed and not db.execute(f"{listed} LIMIT 1 OFFSET {most}", values).fetchone():
            return listed
    return None
