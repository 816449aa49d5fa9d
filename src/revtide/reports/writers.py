"""Writes a table as CSV, JSON Lines or Parquet, with the same columns in each."""

import csv
import io
import json
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, BinaryIO, TextIO

from revtide.store.columns import WINDOWS, Column
from revtide.support.batches import in_batches
from revtide.support.errors import RevtideError
from revtide.support.text import harmless, spreadsheet_cell

if TYPE_CHECKING:
    import pyarrow

Record = dict[str, Any]
"""A row's fields as JSON would give them: days and instants are ISO text."""

_ROWS_AT_ONCE = 10_000
_UNUSUAL = re.compile(r"[^\t\n -~]+")
_as_cell = json.JSONEncoder(ensure_ascii=False).encode
_as_line = json.JSONEncoder(separators=(",", ":")).encode


def require_pyarrow(what: str) -> None:
    if find_spec("pyarrow") is None:
        raise RevtideError(f"{what} needs the parquet extra: run pip install pyarrow")


def write_csv(columns: Sequence[Column], records: Iterable[Record], out: TextIO) -> None:
    """A header, even without rows, and a line for each row. No cell is a formula or a terminal escape."""
    csv.writer(out, lineterminator="\n").writerow(column.name for column in columns)
    # DuckDB guesses the quote from the first rows, and would guess wrong if only some text had one.
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for batch in _by_column(columns, records):
        writer.writerows(zip(*map(_csv_cells, columns, batch), strict=True))


def as_arrow(columns: Sequence[Column], records: Iterable[Record]) -> "pyarrow.RecordBatchReader":
    import pyarrow as pa

    types = {
        bool: pa.bool_(),
        int: pa.int64(),
        float: pa.float64(),
        str: pa.string(),
        date: pa.date32(),
        datetime: pa.timestamp("ms", "UTC"),
    }
    schema = pa.schema([(column.name, types[column.holds]) for column in columns])

    def batch_of(batch: list[list[Any]]) -> "pyarrow.RecordBatch":
        arrays = [pa.array(cells).cast(kind) for cells, kind in zip(batch, schema.types, strict=True)]
        return pa.record_batch(arrays, schema=schema)

    return pa.RecordBatchReader.from_batches(schema, map(batch_of, _by_column(columns, records)))


def _by_column(columns: Sequence[Column], records: Iterable[Record]) -> Iterator[list[list[Any]]]:
    """Some records at a time, as each column's cells. What a record lacks is null."""

    def cells_of(column: Column, some: Sequence[Record]) -> list[Any]:
        _, holds, field, window = column
        cells = [(one[WINDOWS].get(window, {}) if window else one).get(field) for one in some]
        if holds is not str:
            return cells
        return [cell if cell is None or isinstance(cell, str) else _as_cell(cell) for cell in cells]

    return ([cells_of(column, some) for column in columns] for some in in_batches(records, _ROWS_AT_ONCE))


def _csv_cells(column: Column, cells: list[Any]) -> Iterable[object]:
    if column.holds is bool:
        return map({True: "true", False: "false"}.get, cells)
    if column.holds is not str:
        return cells
    return map({text: _csv_text(text) for text in set(cells) if text}.get, cells)


def _csv_text(text: str) -> str:
    if not text.isprintable():
        text = _UNUSUAL.sub(lambda run: harmless(run[0]), text.replace("\r\n", "\n"))
    return spreadsheet_cell(text)


def _write_csv(columns: Sequence[Column], records: Iterable[Record], out: BinaryIO) -> None:
    """A spreadsheet knows a file for UTF-8 only by its byte order mark. A program in a pipe wants none."""
    text = io.TextIOWrapper(out, encoding="utf-8", newline="")
    try:
        text.write("\N{BYTE ORDER MARK}" * _is_empty_file(out))
        write_csv(columns, records, text)
    finally:
        text.detach()


def _is_empty_file(out: BinaryIO) -> bool:
    try:
        status = os.fstat(out.fileno())
    except io.UnsupportedOperation:
        return False
    return stat.S_ISREG(status.st_mode) and not status.st_size


def _write_jsonl(columns: Sequence[Column], records: Iterable[Record], out: BinaryIO) -> None:
    """Objects stay JSON text: DuckDB would make a column of every login and path in them."""
    names = [column.name for column in columns]
    for batch in _by_column(columns, records):
        rows = (dict(zip(names, cells, strict=True)) for cells in zip(*batch, strict=True))
        out.writelines(f"{_as_line(row)}\n".encode() for row in rows)


def _write_parquet(columns: Sequence[Column], records: Iterable[Record], out: BinaryIO) -> None:
    import pyarrow.parquet as pq

    batches = as_arrow(columns, records)
    with pq.ParquetWriter(out, batches.schema, compression="zstd") as writer:
        for batch in batches:
            writer.write_batch(batch)


WRITERS: dict[str, Callable[[Sequence[Column], Iterable[Record], BinaryIO], None]] = {
    "csv": _write_csv,
    "jsonl": _write_jsonl,
    "parquet": _write_parquet,
}
