"""Who worked for whom, and when, from a file that someone keeps. Nothing is ever guessed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import NamedTuple

from revtide.reports.periods import puts_day_first, read_date
from revtide.reports.sheets import (
    COMMENT_LINE,
    HEADING_LINES,
    LOGIN_HEADINGS,
    Line,
    login_at,
    read_sheet,
    split_cells,
)
from revtide.stages.days import UNDATED
from revtide.support.errors import RevtideError

UNKNOWN_ORGANISATION = "(unknown)"
INDEPENDENT = "(independent)"
"""People who are known to work for nobody. Together they are no organisation."""
MAX_NOTE = 300

_ORGANISATION = (r"(organi[sz]ation|employer|affiliation|company|org)(name|s)?", r"institution|sponsor")
_FIRST = (r"(date|valid)?(from|start|since|begin|first)(date|day|ed|s|year|month)?", r"joined")
_LAST = (r"(date|valid)?(to|until|till|through|end|last)(date|day|ed|s|year|month)?", r"left")
_ABOUT_TIME = re.compile(r"\b(dates?|period|years?|when)\b")
_STILL = ("present", "now", "current", "ongoing", "today", "open", "9999-12-31")
_SYNONYMS = dict.fromkeys(("", "unknown", "notfound", "tbd"), UNKNOWN_ORGANISATION) | dict.fromkeys(
    ("independent", "individual", "selfemployed", "freelance", "freelancer", "unaffiliated", "volunteer"),
    INDEPENDENT,
)
_FOR_EVER = date.max.toordinal()


class Stint(NamedTuple):
    """Days are ordinals, and both are included."""

    line: int
    login: str
    organisation: str
    first: int
    last: int


class Affiliations:
    def __init__(self, path: Path, stints: Iterable[Stint], note: str = "") -> None:
        self.path, self.note = path, note
        """The note is what the file says above its headings, such as where the facts come from."""
        self._stints: dict[str, list[Stint]] = {}
        for stint in sorted(stints, key=lambda one: one.first):
            earlier = self._stints.setdefault(stint.login, [])
            for other in earlier:
                if other.last >= stint.first and other.organisation != stint.organisation:
                    raise RevtideError(f"{path}: {_overlap(other, stint)}")
            earlier.append(stint)

    def under(self, aliases: Mapping[str, str]) -> "Affiliations":
        """With everyone under their main login."""
        stints = (one for some in self._stints.values() for one in some)
        renamed = (one._replace(login=aliases.get(one.login, one.login)) for one in stints)
        return Affiliations(self.path, renamed, self.note)

    def of(self, login: str | None, day: int) -> str:
        """Something without a date belongs only to an affiliation without dates."""
        for stint in self._stints.get(login or "", ()):
            if stint.first <= day <= stint.last and (day != UNDATED or stint.last == _FOR_EVER):
                return stint.organisation
        return UNKNOWN_ORGANISATION


def _overlap(earlier: Stint, later: Stint) -> str:
    when = f"on {date.fromordinal(later.first)}" if later.first else "at the same time"
    first, second = sorted((earlier.line, later.line))
    return (
        f"lines {first} and {second} overlap: they put {later.login} at both {earlier.organisation!r} and"
        f" {later.organisation!r} {when}; both dates of a line count, so end one before the other starts"
    )


def read_affiliations(path: Path) -> Affiliations:
    return Affiliations(path, *read_sheet(path, _understand))


def _understand(texts: list[str]) -> tuple[list[Stint], str]:
    for delimiter in ",;\t|":
        lines = split_cells([COMMENT_LINE.sub("", text) for text in texts], delimiter)
        for index, heading in enumerate(lines[:HEADING_LINES]):
            login, organisation = heading.column_headed(LOGIN_HEADINGS), heading.column_headed(_ORGANISATION)
            if login is None or organisation is None:
                continue
            if not (stints := list(_stints(heading, lines[index + 1 :], login, organisation))):
                raise ValueError("it names nobody's organisation")
            above = (text.strip(' \t#/,;|"') for text in texts[: heading.number - 1])
            note = " ".join(text for text in above if text and not text.startswith("sep="))
            return _spelled_alike(stints), note[:MAX_NOTE]
    raise ValueError("its columns need headings: write login,organisation,from,to as the first line")


def _stints(heading: Line, rows: list[Line], login_column: int, organisation_column: int) -> Iterator[Stint]:
    first, last = heading.column_headed(_FIRST), heading.column_headed(_LAST)
    unread = (cell for column, cell in enumerate(heading.cells) if column not in (first, last))
    if None in (first, last) and any(_ABOUT_TIME.search(cell.lower()) for cell in unread):
        raise ValueError(f"line {heading.number}: put dates in two columns, headed 'from' and 'to'")
    day_first = puts_day_first(row.cell(column) for row in rows for column in (first, last))
    for row in rows:
        if row.cells == heading.cells:
            continue
        login, name = login_at(row, login_column), row.cell(organisation_column)
        try:
            if any(row.cells[len(heading.cells) :]):
                raise ValueError("it has more cells than headings; put a name with a comma in quotes")
            if "\N{REPLACEMENT CHARACTER}" in name:
                raise ValueError("it is not UTF-8 text: save the file as CSV in UTF-8")
            days = _days(row.cell(first), row.cell(last), day_first)
            filled = {column for column, cell in enumerate(row.cells) if cell}
            if name and filled <= {organisation_column, first, last}:  # As under a merged cell.
                raise ValueError("the login is missing; write it on each of a person's lines")
        except ValueError as error:
            raise ValueError(f"line {row.number}: {error}") from None
        name = _SYNONYMS.get(re.sub(r"[\s()-]", "", name.lower()), name)
        if login and name != UNKNOWN_ORGANISATION:
            yield Stint(row.number, login, name, *days)


def _days(since: str, until: str, day_first: bool | None) -> tuple[int, int]:
    first = read_date(since, day_first=day_first).first.toordinal() if since else UNDATED
    has_ended = until and until.lower() not in _STILL
    last = read_date(until, day_first=day_first).last.toordinal() if has_ended else _FOR_EVER
    if last < first:
        raise ValueError(f"it ends ({until}) before it starts ({since})")
    return first, last


def _spelled_alike(stints: list[Stint]) -> list[Stint]:
    """Letter case, commas and full stops make no second organisation. The commonest spelling wins."""

    def plain(stint: Stint) -> str:
        return re.sub("[.,]", "", unicodedata.normalize("NFKC", stint.organisation).casefold())

    spellings = defaultdict(list)
    for stint in stints:
        spellings[plain(stint)].append(stint.organisation)
    usual = {name: max(sorted(set(seen)), key=seen.count) for name, seen in spellings.items()}
    return [stint._replace(organisation=usual[plain(stint)]) for stint in stints]
