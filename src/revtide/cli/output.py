"""Results on standard output, in the format that was asked for."""

import io
import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel
from rich import box
from rich.console import Console
from rich.style import Style
from rich.table import Table
from rich.text import Text

from revtide.settings import Settings
from revtide.store.columns import Column as FlatColumn
from revtide.store.columns import columns_of, fields_of
from revtide.support.errors import RevtideError
from revtide.support.text import harmless, listed

FORMATS = ("table", "jsonl", "csv")
_ENTRIES = 10


class Column(NamedTuple):
    heading: str
    value: Callable[[Any], object]
    """Of a row. A list is a cell of several lines, and None is a dash."""
    words: bool = False
    """Left-aligned text rather than a figure."""
    wraps: bool = False
    links: bool = False
    """Whether a terminal opens the row's ``url`` when the cell is clicked."""


def chosen_format(settings: Settings, choices: Sequence[str] = FORMATS) -> str:
    """The first choice is the default."""
    chosen = (settings.format or choices[0]).strip().lower()
    if chosen not in choices:
        raise RevtideError(f"--format: {settings.format!r} is not one of {', '.join(choices)}")
    return chosen


def print_records(model: type[BaseModel], rows: Iterable[BaseModel], style: str) -> None:
    """As jsonl or csv."""
    columns = columns_of(fields_of(model.model_json_schema(mode="serialization")), ())
    print_rows(columns, (row.model_dump_json().encode() for row in rows), style)


def print_rows(columns: Sequence[FlatColumn], values: Iterable[bytes], style: str) -> None:
    """Rows in JSON, as jsonl or csv."""
    if style != "csv":
        print_json_lines(values)
        return
    from revtide.reports.writers import write_csv

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    write_csv(columns, map(json.loads, values), sys.stdout)


def print_json_lines(values: Iterable[bytes]) -> None:
    """JSON escapes only the ASCII controls, and a terminal obeys others too."""
    if sys.stdout.isatty():
        values = (harmless(value.decode()).encode() for value in values)
    sys.stdout.buffer.writelines(value + b"\n" for value in values)
    sys.stdout.buffer.flush()


def print_table(
    title: str | None, columns: Sequence[Column], rows: Iterable[Any], notes: Iterable[str] = ()
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.show_header = any(column.heading for column in columns)
    for column in columns:
        table.add_column(
            Text(column.heading),
            justify="left" if column.words else "right",
            no_wrap=not column.wraps,
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(cell(column.value(row), row.url if column.links else None) for column in columns))
    if title:
        print_lines([title], "bold")
    if table.row_count:
        _console().print(table)
    print_lines(notes)
    sys.stdout.flush()


def print_lines(lines: Iterable[str], style: str = "") -> None:
    console = _console()
    for line in lines:
        console.print(Text(harmless(line), style=style))


def print_fields(fields: Mapping[str, object]) -> None:
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in fields.items():
        table.add_row(Text(name), cell(value))
    _console().print(table)


def _console() -> Console:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal in Latin-1 cannot show every title or mark.
        sys.stdout.reconfigure(errors="replace")
    return Console(highlight=False)


def cell(value: object, url: str | None = None) -> Text:
    """Built as Text, so that brackets are never read as markup."""
    if isinstance(value, list):
        first, *rest = [harmless(line) for line in value if line] or ["-"]
        link = Style(link=url and harmless(url))
        return Text.assemble((first, link), *((f"\n{line}", "dim") for line in rest))
    return Text("-" if value is None else f"{value:,}" if isinstance(value, int) else harmless(str(value)))


def label(name: str) -> str:
    return name.removesuffix("_seconds").replace("_", " ").replace("-", " ")


def readable(name: str, value: object) -> object:
    """The cell for any field of any row."""
    if isinstance(value, dict):
        figures = {
            key: one.get("review_comments") if isinstance(one, dict) else one for key, one in value.items()
        }
        lines = [f"{cell(figure)}  {key}" for key, figure in figures.items()]
        return lines[:_ENTRIES] + [f"and {len(lines) - _ENTRIES:,} more"] * (len(lines) > _ENTRIES)
    if isinstance(value, list):
        return listed(list(map(str, value)), most=_ENTRIES) or None
    if name.endswith("_seconds") and isinstance(value, int | float):
        return duration(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value) if name == "number" else value


def days(count: int | None) -> str | None:
    return None if count is None else f"{count:,}d"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    unit, size = next(pair for pair in (("d", 86400), ("h", 3600), ("m", 60), ("s", 0)) if seconds >= pair[1])
    return f"{seconds / (size or 1):.{int(unit in 'dh' and seconds < 10 * size)}f}{unit}"
