"""Gives the tables away: as files, as a folder with a manifest, or as an Arrow table."""

import hashlib
import json
import logging
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date, datetime
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from revtide.model.rows import Repository
from revtide.reports.affiliations import read_affiliations
from revtide.reports.coverage import Coverage
from revtide.reports.destination import DRAFTS, written_whole
from revtide.reports.periods import month_of, name_of_months
from revtide.reports.pseudonyms import Pseudonyms, is_in_clear
from revtide.reports.tables import OWN_COLUMNS, ExportTable, Tables, table_named, topics_behind
from revtide.reports.writers import WRITERS, Record, as_arrow, require_pyarrow
from revtide.runners import open_store
from revtide.settings import Settings
from revtide.stages.recipe import COMPUTATION_VERSION
from revtide.store import Query
from revtide.support.errors import RevtideError
from revtide.support.text import listed

if TYPE_CHECKING:
    import pyarrow

MANIFEST = "datapackage.json"
MANIFEST_VERSION = 1

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", date: "date", datetime: "datetime"}
_MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/jsonl", "parquet": "application/vnd.apache.parquet"}

logger = logging.getLogger(__name__)


def arrow_table(settings: Settings, name: str) -> "pyarrow.Table":
    """It blocks, and works inside a running event loop too."""
    require_pyarrow("revtide.table")
    with _opened(settings, name := table_named(name)) as tables:
        _, columns, records = tables.table(name)
        return as_arrow(columns, records).read_all()


def export_table(
    settings: Settings, name: str, file_format: str, path: Path | None, pseudonyms: Pseudonyms | None
) -> None:
    """To standard output if there is no path."""
    with _opened(settings, name) as tables:
        table = tables.table(name)
        if pseudonyms and path and (path.is_file() or not path.exists()):
            _refuse_clear_files(tables, list(path.parent.glob("*")), [path])
        _, columns, records = pseudonyms.table(table) if pseudonyms else table
        with written_whole(path) as out:
            WRITERS[file_format](columns, records, out)


def export_all(settings: Settings, file_format: str, folder: Path, pseudonyms: Pseudonyms | None) -> None:
    """No file is replaced until all have been written."""
    with _opened(settings, None) as tables, ExitStack() as files:
        paths = {name: folder / f"{name}.{file_format}" for name in tables.names}
        if pseudonyms:
            inputs = settings.db, settings.pseudonym_key_file, settings.affiliations
            _refuse_clear_files(tables, list(folder.rglob("*")), [*paths.values(), folder / MANIFEST], inputs)
        folder.mkdir(parents=True, exist_ok=True)
        described = files.enter_context(written_whole(folder / MANIFEST))  # So that it appears last.
        resources = []
        for name, path in paths.items():
            table = pseudonyms.table(tables.table(name)) if pseudonyms else tables.table(name)
            resources.append(_write_resource(table, file_format, files.enter_context(written_whole(path))))
        described.write(_manifest(tables, resources, pseudonyms))


@contextmanager
def _opened(settings: Settings, name: str | None) -> Iterator[Tables]:
    scope = settings.scope()
    affiliations = read_affiliations(settings.affiliations) if settings.affiliations else None
    with open_store(settings, topics_behind(name, scope) if name else None, scope) as store:
        if store.as_of is None and name not in OWN_COLUMNS:
            logger.warning("no aggregates have been published yet, so their tables are empty")
        yield (tables := Tables(store, scope, affiliations))
    if tables.left_events_out:
        logger.warning("events after %s, the day that the aggregates have reached, are left out", tables.day)


def _refuse_clear_files(
    tables: Tables, found: Sequence[Path], replaced: Collection[Path], inputs: Collection[Path | None] = ()
) -> None:
    """Whoever pseudonymises means to hand the folder on. Only revtide's own drafts are deleted for that."""
    for draft in (path for path in found if path.match(DRAFTS)):
        draft.unlink(missing_ok=True)
    known = [*OWN_COLUMNS.values(), *map(tables.store.columns, tables.store.topics)]
    names = [{column.name for column in columns} for columns in known]
    private = {path.expanduser().resolve() for path in inputs if path}
    staying = sorted(
        path for path in found if path not in replaced and path.is_file() and os.access(path, os.R_OK)
    )
    if clear := [str(path) for path in staying if path.resolve() in private or is_in_clear(path, names)]:
        raise RevtideError(
            f"the folder would still give people away through {listed(clear)}:"
            " move that elsewhere, or export into another folder"
        )


def _write_resource(table: ExportTable, file_format: str, out: BinaryIO) -> dict[str, Any]:
    """Writes the table to a file that can be read back, and returns its entry in the manifest."""
    rows = 0

    def counted() -> Iterator[Record]:
        nonlocal rows
        for record in table.records:
            rows += 1
            yield record

    WRITERS[file_format](table.columns, counted(), out)
    size, digest = out.tell(), hashlib.sha256()
    out.seek(0)
    while chunk := out.read(2**20):
        digest.update(chunk)
    return {
        "name": table.name,
        "path": f"{table.name}.{file_format}",
        "format": file_format,
        "mediatype": _MEDIA_TYPES[file_format],
        **({} if file_format == "parquet" else {"encoding": "utf-8"}),
        **({"dialect": {"delimiter": ",", "lineTerminator": "\n"}} if file_format == "csv" else {}),
        "bytes": size,
        "hash": f"sha256:{digest.hexdigest()}",
        "rows": rows,
        "schema": {"fields": [{"name": one.name, "type": _TYPES[one.holds]} for one in table.columns]},
    }


def _manifest(tables: Tables, resources: Sequence[dict[str, Any]], pseudonyms: Pseudonyms | None) -> bytes:
    """A Frictionless Data Package. Nothing in it depends on when it was made."""
    affiliations, rules = tables.affiliations, tables.store.stored_rules.model_dump(mode="json")
    package = {
        "name": "revtide-export",
        "title": "Code review on GitHub",
        "revtide": {
            "manifest_version": MANIFEST_VERSION,
            "version": version("revtide"),
            "computation_version": COMPUTATION_VERSION,
            "as_of": tables.store.as_of,
            "repos": sorted(tables.scope.patterns) or None,
            "pseudonymised": pseudonyms is not None,
            "affiliations_note": affiliations.note or None if affiliations and not pseudonyms else None,
            "rules": pseudonyms.record(rules) if pseudonyms else rules,
            "coverage": _coverage(tables),
        },
        "resources": resources,
    }
    return (json.dumps(package, indent=2, default=str) + "\n").encode()


def _coverage(tables: Tables) -> dict[str, Any]:
    mail, store = tables.totals.coverage, tables.store
    repos, seen = list(store.models(Repository, Query(tables.scope))), mail.repositories

    def dates(some: Coverage) -> dict[str, Any]:
        first, last = some.span or (None, None)
        gaps = some.gaps(range(month_of(store.as_of or last) + 1)) if last else []
        return {"first_day": first, "last_day": last, "months_without_mail": list(map(name_of_months, gaps))}

    return {
        **dates(mail),
        "undated_events": mail.undated,
        "repositories": len(repos),
        "pull_requests": sum(row.pull_requests for row in repos),
        "without_opening": sum(row.without_opening for row in repos),
        "numbers_reused": store.count("pull-requests", Query(tables.scope, where={"number_reused": True})),
        "backlog_is_lower_bound": [row.repo for row in repos if row.backlog_is_lower_bound],
        "merges_unreported": [row.repo for row in repos if row.merges_unreported],
        "by_repository": {repo: dates(one) for repo, one in seen.items() if one.days or one.undated},
    }
