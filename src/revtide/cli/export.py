"""``revtide export``"""

import secrets
import sys
from typing import Annotated

import typer

from revtide.cli.options import RULES, STORE, with_settings
from revtide.cli.terminal import say
from revtide.settings import Settings
from revtide.settings.secrets import read_secret
from revtide.stages.topology import ROW_TOPICS
from revtide.support.errors import RevtideError

FORMATS = {"csv": "csv", "jsonl": "jsonl", "ndjson": "jsonl", "parquet": "parquet"}
TABLES = f"events, {', '.join(ROW_TOPICS)}, edges, organisations or a stage of your own"
SHORT_KEY = 16


@with_settings(
    *("output", "format", "repo", "affiliations", "as_of", "pseudonymise", "pseudonym_key_file"),
    *(*STORE, *RULES),
    describe={
        "output": "The file to write or, for all tables, the folder. Default: standard output.",
        "format": "csv, jsonl or parquet. Default: as the file's suffix tells, else csv.",
    },
)
def export(
    settings: Settings,
    table: Annotated[str | None, typer.Argument(help=f"{TABLES}. Default: all, with a manifest.")] = None,
) -> None:
    """Write events and aggregates as files that pandas, DuckDB and spreadsheets open.

    \b
    Examples:
      revtide export reviewers > reviewers.csv
      revtide export events -o events.parquet
      revtide export edges --repo 'apache/maven*' -o edges.csv
      revtide export --format parquet --pseudonymise -o study/
    """
    from revtide.reports.destination import choose_format, destination
    from revtide.reports.export import export_all, export_table
    from revtide.reports.pseudonyms import Pseudonyms
    from revtide.reports.tables import table_named
    from revtide.reports.writers import require_pyarrow

    path = destination(settings.output, settings.db)
    names_a_file = (
        path and not path.is_dir() and (table or path.exists() or path.suffix[1:].lower() in FORMATS)
    )
    folder = None if names_a_file else path
    if not (table or folder):
        raise RevtideError(f"name a table ({TABLES}), or give --output a folder for all of them")
    file_format = choose_format(settings.format, None if folder else path, FORMATS)
    if file_format == "parquet":
        require_pyarrow("Parquet")
        if path is None and sys.stdout.isatty():
            raise RevtideError("Parquet is not text: give --output a file")
    pseudonyms = Pseudonyms(_key(settings)) if settings.pseudonymise else None
    if table:
        name = table_named(table)
        export_table(
            settings, name, file_format, folder / f"{name}.{file_format}" if folder else path, pseudonyms
        )
    elif folder:
        export_all(settings, file_format, folder, pseudonyms)


def _key(settings: Settings) -> bytes:
    key = read_secret(settings.pseudonym_key, settings.pseudonym_key_file)
    if key is None:
        say(
            "No key was given, so a random one is used: these pseudonyms match those of no other export."
            " To keep them alike, set REVTIDE_PSEUDONYM_KEY or --pseudonym-key-file."
        )
        return secrets.token_bytes(32)
    if not key.strip():
        raise RevtideError("the key for the pseudonyms is empty")
    if len(key) < SHORT_KEY:
        say(f"The key has fewer than {SHORT_KEY} characters. Whoever guesses it can undo the pseudonyms.")
    return key.encode(errors="surrogateescape")
