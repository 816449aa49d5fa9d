"""A report as blocks of plain text and links, which each format lays out and escapes in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass

from revtide.model.keys import pull_request_url
from revtide.privacy.register import is_anonymous

UNKNOWN = "–"


@dataclass(frozen=True)
class Link:
    """Made only by the functions below, from validated names, so that no mail decides where it leads."""

    text: str
    url: str


def person_link(login: str) -> Link | str:
    """Someone who was forgotten has no profile."""
    return login if is_anonymous(login) else Link(login, f"https://github.com/{login}")


def repository_link(repo: str) -> Link:
    return Link(repo, f"https://github.com/{repo}/pulls")


def pull_request_link(repo: str, number: int, text: str) -> Link:
    return Link(text, pull_request_url(f"{repo}#{number}"))


@dataclass(frozen=True)
class Share:
    """A percentage, drawn as a bar where the format can."""

    fraction: float

    def __str__(self) -> str:
        return percent(self.fraction)


Cell = str | Link | Share | list[Link | str]


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    layout: str
    """A letter for each column: l for a name, r for figures, w for text that wraps, t for a title."""
    rows: Sequence[Sequence[Cell]]

    def without(self, *headings: str) -> "Table":
        kept = [index for index, heading in enumerate(self.headings) if heading not in headings]
        return Table(
            [self.headings[index] for index in kept],
            "".join(self.layout[index] for index in kept),
            [[row[index] for index in kept] for row in self.rows],
        )


@dataclass(frozen=True)
class Bar:
    label: str
    """Empty for a gap."""
    value: int
    earlier: bool = False
    """Whether it lies outside the report's own period or project."""


@dataclass(frozen=True)
class Chart:
    title: str
    bars: Sequence[Bar]
    legend: str = ""


@dataclass(frozen=True)
class Illustrated:
    """A table with charts beside it. Markdown has the table alone."""

    table: Table
    charts: Sequence[Chart]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Note:
    """How the figures above it were made, in small print."""

    text: str


Block = str | Heading | Note | Table | Illustrated


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Headline:
    value: str
    label: str
    context: str


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    cautions: Sequence[str]
    sections: Sequence[Section]
    headlines: Sequence[Headline] = ()
    """They repeat figures of the sections. Markdown goes without."""


def number(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.0f}"


def percent(fraction: float) -> str:
    return "<1%" if 0 < fraction < 0.005 else f"{fraction:.0%}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds < 60:
        return f"{seconds:.0f} s"
    if seconds < 3600:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86400:,.1f} days"
