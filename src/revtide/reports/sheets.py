"""Reads a small list or table of people, such as the committers, as a spreadsheet or an editor saves it."""

import csv
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from revtide.model.events import LOGIN_PATTERN
from revtide.support.errors import RevtideError

T = TypeVar("T")

MAX_BYTES = 1_000_000
HEADING_LINES = 10
"""Titles and notes may stand above the headings."""
LOGIN_HEADINGS = (
    r"(github|gh)(login|user|username|handle|account)?s?",
    r"logins?",
    r"github(id|url|profile|name)s?",
    r"(username|handle|user|account)s?",
)
"""Best first: a roster often has a column of other user names beside GitHub's."""
COMMENT_LINE = re.compile(r'^\s*(#(?![,;\t]|N/A)|"# |//).*')
"""Not a column that is headed "#". A spreadsheet puts a comment with a comma in quotes."""
_LIST_HEADING = r"(committer|member|name)s?"
_COMMENT = re.compile(COMMENT_LINE.pattern + r'| #(\s.*|[^",;\t]*)$')
"""A whole line, or the end of one."""
_BLANKS = ("", "-", "–", "—", "n/a", "#n/a", "none", "null", "?")


class Line(NamedTuple):
    number: int
    cells: list[str]

    def cell(self, column: int | None) -> str:
        """Empty if it is missing, or only stands for nothing."""
        text = self.cells[column] if column is not None and column < len(self.cells) else ""
        return "" if text.lower() in _BLANKS else text

    def column_headed(self, patterns: Sequence[str]) -> int | None:
        """The patterns come best first, and see only a heading's lower-case letters and digits."""
        plain = [re.sub(r"\(.*\)|[\W_]", "", cell.lower()) for cell in self.cells]
        fitting = (at for one in patterns for at, cell in enumerate(plain) if re.fullmatch(one, cell))
        return next(fitting, None)


def read_sheet(path: Path, understand: Callable[[list[str]], T]) -> T:
    """``understand`` gets the lines of text, and raises ValueError with whatever the user must mend."""
    with path.expanduser().open("rb") as file:
        raw = file.read(MAX_BYTES + 1)
    if len(raw) > MAX_BYTES:
        raise RevtideError(f"{path} is larger than {MAX_BYTES // 10**6} MB, the limit for a list of people")
    if b"\0" in raw:
        raise RevtideError(f"{path} is not UTF-8 text: save it as plain text or CSV, in UTF-8")
    try:
        # Logins are ASCII, so it does not matter how a column that nobody reads was encoded.
        return understand(re.split(r"\r\n?|\n", raw.decode("utf-8-sig", errors="replace")))
    except (ValueError, csv.Error) as error:
        raise RevtideError(f"{path}: {error}") from None


def split_cells(texts: Sequence[str], delimiter: str) -> list[Line]:
    """Without the empty lines."""
    reader = csv.reader((text + "\n" for text in texts), delimiter=delimiter, skipinitialspace=True)
    lines = (Line(reader.line_num, [" ".join(cell.split()) for cell in cells]) for cells in reader)
    return [line for line in lines if any(line.cells)]


def login_in(cell: str) -> str | None:
    """From ``alice``, ``@Alice``, ``- alice``, a profile's URL or ``Alice Smith (@alice)``."""
    marked = re.findall(r"(?:(?<![\w.])@|github\.com/)([\w.-]+)", cell, re.IGNORECASE)
    login = marked[0] if len(marked) == 1 else re.sub(r"^[-*]\s+", "", cell).strip("'")
    login = login.removesuffix(".")
    return login.lower() if re.fullmatch(LOGIN_PATTERN, login) else None


def login_at(line: Line, column: int) -> str | None:
    """None for an empty cell."""
    if not (cell := line.cell(column)):
        return None
    if (login := login_in(cell)) is None:
        raise ValueError(f"line {line.number}: {cell[:60]!r} is not a GitHub login; put # before a comment")
    return login


def read_committers(path: Path) -> frozenset[str]:
    """Lower-case logins. Whatever could be read in two ways is refused, with its line."""
    if not (logins := read_sheet(path, _logins)):
        raise RevtideError(f"{path} holds no login: write one GitHub login on each line")
    return logins


def _logins(texts: list[str]) -> frozenset[str]:
    kept = [_COMMENT.sub("", text) for text in texts]
    lines = split_cells(kept, max(",;\t|", key="".join(kept).count))
    if heading := _heading(lines):
        start, column = heading
        found = [login_at(line, column) for line in lines[start + 1 :]]
    elif _is_list(lines) or (len(lines) == 1 and all(login_in(cell) for cell in lines[0].cells if cell)):
        found = [login_at(line, column) for line in lines for column in range(len(line.cells))]
    else:
        raise ValueError("it has several columns: write 'login' above the one with the GitHub logins")
    return frozenset(filter(None, found))


def _heading(lines: list[Line]) -> tuple[int, int] | None:
    """The line and column of the best heading. Titles may stand above it."""
    is_list = _is_list(lines)
    for pattern in (*LOGIN_HEADINGS, _LIST_HEADING):
        for index, line in enumerate(lines[:HEADING_LINES]):
            if is_list:
                if index and login_in("".join(lines[index - 1].cells)):
                    break  # The list has begun, and someone's login is "user".
            elif pattern is _LIST_HEADING or _is_list([line]):
                continue
            if (column := line.column_headed([pattern])) is not None:
                return index, column
    return None


def _is_list(lines: list[Line]) -> bool:
    return all(sum(map(bool, cells)) == 1 for _, cells in lines)
