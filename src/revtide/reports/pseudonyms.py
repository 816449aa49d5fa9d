"""Takes names and words out of an export, leaves every figure as it was, and knows a file that has them."""

import csv
import hmac
import json
import re
from collections.abc import Collection, Iterator
from datetime import date, datetime
from functools import lru_cache
from importlib.util import find_spec
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from revtide.model.kinds import PERSON_FIELDS
from revtide.reports.affiliations import INDEPENDENT, UNKNOWN_ORGANISATION
from revtide.reports.tables import OWN_COLUMNS, ExportTable
from revtide.reports.writers import Record
from revtide.stages.topology import ROW_TOPICS

HASHED = {
    **dict.fromkeys((path.rpartition(".")[2] for path in PERSON_FIELDS), "user"),
    **dict.fromkeys(("author", "login", "ended_by", "by", "source", "subject"), "user"),
    **dict.fromkeys(("reviewers", "top_reviewers", "mergers", "top_mergers"), "user"),
    **dict.fromkeys(("reviewed_by", "endorsed_by", "stale_endorsers", "asked", "asked_on"), "user"),
    **dict.fromkeys(("bot_logins", "extra_bots", "people", "aliases"), "user"),
    **dict.fromkeys(("id", "turn", "excluded_events"), "event"),
    **dict.fromkeys(("path", "files", "top_files"), "file"),
    **dict.fromkeys(("organisation", "author_organisation"), "org"),
}
"""By field, what its text names: a single value, a list's items, or an object's keys."""
KEPT = frozenset(
    {"repo", "repos", "dominates", "renamed_repos", "renamed_to", "kind", "first_response_kind", "target"}
    | {
        "role",
        "state",
        "waiting_on",
        "needs",
        "rule",
        "reason",
        "format",
        "witnesses",
        "endorsements",
        "windows",
    }
    | {"period", "unit", "month"}
)
"""Text that neither of the two names is dropped, so that a field added later cannot leak."""

_IN_AN_ORDER_OF_THEIR_OWN = ("events", "pull-requests", "repositories", "history")
"""In any other table, the order of the rows would give logins away."""
_NAMES_NOBODY = re.compile(
    r"(user|event|file|org|key)-[0-9a-f]{16}|\((unknown|independent)\)|[\w.-]+/[\w.-]+#\d+|\b(true|false|null)\b"
    r"|(?<=\d)[TZe]",
    re.IGNORECASE,
)
_PLACE = re.compile(r"[\w.-]+/[\w.-]+(#\d+|@[\dW-]+)?")
"""A repository, or one of its pull requests or periods."""
_SAMPLED_ROWS = 1000


class Pseudonyms:
    """One key gives one name to a login in every table and every export."""

    def __init__(self, key: bytes) -> None:
        @lru_cache(2**16)
        def name_of(what: str, text: str) -> str:
            return f"{what}-{hmac.digest(key, f'{what}:{text}'.encode(), 'sha256').hex()[:16]}"

        self._name_of = name_of

    def table(self, table: ExportTable) -> ExportTable:
        kept = KEPT if table.name in (*ROW_TOPICS, *OWN_COLUMNS) else frozenset({"repo", "windows"})
        kept |= {column.field for column in table.columns if column.holds in (date, datetime)}
        records: Iterator[Record] = (self.record(one, kept) for one in table.records)
        if table.name == "edges":  # An event's "target" is its kind of thread, and an edge's is a person.
            records = (record | {"target": record["author"]} for record in records)
        if table.name not in _IN_AN_ORDER_OF_THEIR_OWN:
            runs = groupby(records, lambda record: record.get("repo"))
            records = (record for _, run in runs for record in sorted(run, key=json.dumps))
        return table._replace(records=records)

    def record(self, record: Record, kept: Collection[str] = KEPT) -> Record:
        cleaned = {
            field: value
            if value is None or isinstance(value, int | float)
            else self._value(field, value, kept)
            for field, value in record.items()
        }
        return cleaned | {"key": self._key(record, cleaned)} if "key" in record else cleaned

    def _value(self, field: str, value: Any, kept: Collection[str]) -> Any:
        if field in HASHED:
            return self._hashed(field, value)
        if field not in kept:
            are_figures = isinstance(value, list) and all(isinstance(one, int | float) for one in value)
            return value if are_figures else None
        if isinstance(value, dict):
            return {key: self.record(one) if isinstance(one, dict) else one for key, one in value.items()}
        return value

    def _hashed(self, field: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return sorted(self._hashed(field, one) for one in value)
        if field == "aliases" and isinstance(value, dict):
            value = {other: self._hashed(field, main) for other, main in value.items()}
        if isinstance(value, dict):
            entries = sorted((self._hashed(field, name), _figure(field, one)) for name, one in value.items())
            return dict(sorted(entries, key=lambda entry: -entry[1] if isinstance(entry[1], int) else 0))
        if value in (UNKNOWN_ORGANISATION, INDEPENDENT) or (
            field == "subject" and _PLACE.fullmatch(str(value))
        ):
            return value
        return self._name_of(HASHED[field], value)

    def _key(self, record: Record, cleaned: Record) -> str:
        """A part that repeats a field goes the way of that field. Any other is hashed."""
        fields = {
            text: cleaned[name] for name, text in record.items() if isinstance(text, str) and cleaned[name]
        }
        repo = record.get("repo")
        return ":".join(
            part
            if _PLACE.fullmatch(part) and part.startswith((f"{repo}#", f"{repo}@"))
            else fields.get(part) or self._name_of("key", part)
            for part in str(record["key"]).split(":")
        )


def _figure(field: str, value: Any) -> Any:
    """What stands under a hashed name. A stage of the user's may have put anything there."""
    return value if field in ("aliases", "asked_on") or isinstance(value, int | float) else None


def is_in_clear(path: Path, tables: Collection[Collection[str]]) -> bool:
    """Whether revtide wrote it, as a report, a manifest or one of these tables, without pseudonyms.

    It goes by the content, since people choose the names.
    """
    with path.open("rb") as file:
        start = file.read(2**20).decode("utf-8-sig", errors="replace")
    if re.search(r"\A# Code review, |<title>Code review, |\A\{\s+\"name\": \"revtide-export\"", start[:1000]):
        return '"pseudonymised": true' not in start
    if start.startswith("PAR1") and find_spec("pyarrow") is None:
        return True
    try:
        rows = [row for row in islice(_rows_in(path, start), _SAMPLED_ROWS) if isinstance(row, dict)]
    except (ValueError, csv.Error):
        return False
    # An earlier release, or other windows, gave a table other columns.
    is_ours = any(2 * len(rows[0].keys() & columns) > len(rows[0]) > 3 for columns in tables if rows)
    texts = (
        text
        for row in rows
        for name, text in row.items()
        if isinstance(text, str) and name not in KEPT | {"key", "subject"}
    )
    return is_ours and any(re.search(r"[^\W\d_]", _NAMES_NOBODY.sub("", text)) for text in texts)


def _rows_in(path: Path, start: str) -> Iterator[Record]:
    lines = start.split("\n")[:-1]
    if start.startswith("PAR1"):
        import pyarrow.parquet as pq

        for batch in pq.ParquetFile(path).iter_batches(_SAMPLED_ROWS):
            yield from batch.to_pylist()
    else:
        yield from map(json.loads, lines) if start.startswith("{") else csv.DictReader(lines)
