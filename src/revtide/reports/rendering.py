"""Words a report through ``templates/report.md``. The HTML page is that Markdown, rendered, with charts.

Whatever a template prints is escaped, unless a function here made it.
"""

import html
import re
from collections.abc import Callable, Iterator
from datetime import date
from functools import cache, partial

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markdown_it import MarkdownIt
from markupsafe import Markup

from revtide.model.keys import pull_request_url
from revtide.privacy.register import is_anonymous
from revtide.reports import charts, measures
from revtide.reports.figures import Cited, largest_first
from revtide.reports.measures import UNKNOWN
from revtide.reports.periods import Period, name_of_months
from revtide.reports.report import MUCH_COMMENTS, MUCH_PULL_REQUESTS, Report
from revtide.stages.statistics import largest, median
from revtide.support.text import counted, harmless, listed

MAX_PADDING = 50
MAX_TITLE = 140
_MARKDOWN = MarkdownIt("commonmark")
_MARKUP = re.compile(r"[\\`*_\[\]|~$]|:(?=//)|(?<=www)\.", re.IGNORECASE)
_WRAPPED = re.compile(r"(?<=.)\n(?![\n|<>]|\Z)")
_BETWEEN_CELLS = re.compile(r"(?<!\\)\|")


def render(report: Report, *, as_html: bool) -> str:
    words, page = _templates(report.now.rules.github_site, report.has_one_owner, as_html)
    title = f"Code review, {report.now.asked.name}"
    text = words.render(
        vars(report), report=report, title=title, as_html=as_html, measures=measures, charts=charts,
        much=(MUCH_PULL_REQUESTS, MUCH_COMMENTS), Period=Period,
    )  # fmt: skip
    text = _WRAPPED.sub(" ", re.sub(r"(?m)^ +| +$", "", text))
    text = re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"
    return page.render(title=title, body=Markup(_MARKDOWN.render(text))) + "\n" if page else text


@cache
def _templates(site: str, has_one_owner: bool, as_html: bool) -> tuple[Template, Template | None]:
    """For the words, and for the page around them."""
    words, pages = _environment(_as_markdown), _environment(_spelled_out)
    pages.filters["axis_top"] = charts.axis_top
    words.filters.update(
        counted=counted, listed=listed, largest=largest, largest_first=largest_first, median=median,
        duration=measures.duration, percent=measures.percent, day=date.fromordinal, month=_month,
        person=partial(_person, site), repository=partial(_repository, site),
        title=partial(_title, site), note=_note,
        entry_of=lambda key, entries: entries[key],
        cite=partial(_cite, site, without_owner=has_one_owner),
        share=_share_as_bar if as_html else measures.percent,
        table=partial(_html_table, _MARKDOWN.renderInline) if as_html else _markdown_table,
        draw=lambda chart: Markup(pages.get_template("chart.html").render(chart=chart)),
    )  # fmt: skip
    return words.get_template("report.md"), pages.get_template("page.html") if as_html else None


def _environment(finalize: Callable[[object], object]) -> Environment:
    return Environment(
        loader=PackageLoader("revtide.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=finalize,
    )


def _spelled_out(value: object) -> object:
    """A direction override in a name would turn the text after it around."""
    return harmless(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _as_markdown(value: object) -> Markup:
    """No markup, no HTML and no bare address that a renderer would turn into a link."""
    if isinstance(value, Markup):
        return value
    text = measures.number(value) if value is None or isinstance(value, int) else str(value)
    return Markup(_MARKUP.sub(r"\\\g<0>", html.escape(harmless(text), quote=False)))


def _link(text: str, url: str) -> Markup:
    """The address comes from validated names, so that no mail decides where it leads."""
    return Markup(f"[{_as_markdown(text)}]({url})")


def _person(site: str, login: str | None) -> Markup:
    """Someone who was forgotten has no profile."""
    return _link(login, f"{site}/{login}") if login and not is_anonymous(login) else _as_markdown(login)


def _repository(site: str, repo: str) -> Markup:
    return _link(repo, f"{site}/{repo}/pulls")


def _cite(site: str, key: str, *, without_owner: bool) -> Markup:
    return _link(key.partition("/")[2] if without_owner else key, pull_request_url(key, site))


def _title(site: str, cited: Cited) -> str:
    """Inside a link, where GitHub does not make a mention of ``@name`` or a reference of ``#12``."""
    if not (title := (cited.title or "").strip()):
        return UNKNOWN
    return _link(
        title if len(title) <= MAX_TITLE else title[: MAX_TITLE - 1] + "…", pull_request_url(cited.key, site)
    )


def _month(month: int) -> str:
    return name_of_months(range(month, month + 1))


def _note(text: str) -> Markup:
    """How the figures above it were made, in small print."""
    return Markup(f"\n\n*{text.strip()}*\n\n")


def _share_as_bar(fraction: float | None) -> str:
    if fraction is None:
        return UNKNOWN
    return Markup(
        '<span class="share"><svg viewBox="0 0 100 10" preserveAspectRatio="none" aria-hidden="true">'
        '<rect class="track" width="100" height="10"/><rect width="{:.1f}" height="10"/></svg>'
        "<span>{}</span></span>"
    ).format(fraction * 100, measures.percent(fraction))


def _columns(text: str, layout: str) -> Iterator[tuple[str, list[str]]]:
    """Each row starts a line with ``||``, and may go on over more. A column without a heading is left out.

    ``layout`` has a letter for each column: l for a name, r for figures, w for wrapping text, t for a title.
    """
    rows = [_BETWEEN_CELLS.split(row) for row in re.split(r"(?m)^ *\|\|", str(text))[1:]]
    for letter, cells in zip(layout, zip(*rows, strict=True), strict=True):
        if cells[0].strip():
            yield letter, [re.sub(r" *\n\s*", " ", cell).strip() for cell in cells]


def _markdown_table(text: str, layout: str) -> Markup:
    """In columns that also read well as plain text."""
    padded = []
    for letter, cells in _columns(text, layout):
        width = max([3, *(len(cell) for cell in cells if len(cell) <= MAX_PADDING)])
        cells.insert(1, "-" * (width - 1) + (":" if letter == "r" else "-"))
        padded.append([cell.rjust(width) if letter == "r" else cell.ljust(width) for cell in cells])
    return Markup("\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in zip(*padded, strict=True)) + "\n")


def _html_table(inline: Callable[[str], str], text: str, layout: str) -> Markup:
    columns = [
        [
            f'<th scope="col" class="{letter}">{inline(heading)}</th>',
            *(f'<td class="{letter}">{inline(cell)}</td>' for cell in cells),
        ]
        for letter, (heading, *cells) in _columns(text, layout)
    ]
    head, *body = (f"<tr>{''.join(row)}</tr>\n" for row in zip(*columns, strict=True))
    table = f"<table>\n<thead>{head}</thead>\n<tbody>{''.join(body)}</tbody></table>"
    return Markup(f'\n\n<div class="table">{table}</div>\n\n')
