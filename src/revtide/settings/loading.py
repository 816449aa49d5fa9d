"""Gathers settings: a flag beats a variable, which beats the file."""

import difflib
import os
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import EnvSettingsSource

from revtide.settings import Settings, has_variables
from revtide.support.errors import RevtideError, first_problem

COMMANDS = (
    "parse", "ingest", "init", "deliver", "worker", "inbox", "suggest", "notify", "show", "subscribe",
    "serve", "status", "backup", "bots", "rejected", "rebuild", "forget", "report", "export",
)  # fmt: skip


def load_settings(flags: Mapping[str, Any], command: str | None = None) -> Settings:
    """Flags that are None were not given. A file's ``[command]`` table beats its top level."""
    given = {name: value for name, value in flags.items() if value is not None}
    path = given.get("config") or os.environ.get("REVTIDE_CONFIG")
    layers = [
        (f"{path}: {{key}}", _read_file(Path(path), command) if path else {}),
        ("REVTIDE_{variable}", EnvSettingsSource(Settings)() if has_variables() else {}),
        ("--{flag}", given),
    ]
    values: dict[str, Any] = {}
    for _, layer in layers:
        if "db" in layer and "broker" not in layer and layer is given:
            values["broker"] = None  # --db asks for the embedded store, whatever the file says.
        values.update(layer)
    if "db" in given and given.get("broker"):
        raise RevtideError("--db and --broker name two different stores: give one of them")
    try:
        return Settings(**values)
    except ValidationError as error:
        where, _, problem = first_problem(error).partition(": ")
        key = where.split(".")[0]
        for spelling, layer in reversed(layers):
            if key in layer:
                name = spelling.replace("{key}", key).replace("{variable}", key.rstrip("_").upper())
                raise RevtideError(f"{name.replace('{flag}', flag_name(key))}: {problem}") from None
        raise RevtideError(first_problem(error)) from None


def flag_name(key: str) -> str:
    """``as_of`` is ``--as-of``. A key that Python reserves, such as ``from``, has an underscore after it."""
    return key.rstrip("_").replace("_", "-")


def _read_file(path: Path, command: str | None) -> dict[str, Any]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise RevtideError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RevtideError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise RevtideError(f"{path} is not valid TOML: {error}") from None
    _check_tables(document, path)
    tables = {
        name: _known_keys(document.pop(name), path)
        for name in COMMANDS
        if isinstance(document.get(name), dict)
    }
    return _known_keys(document, path, COMMANDS) | tables.get(command or "", {})


def _check_tables(document: Mapping[str, Any], path: Path) -> None:
    """A line that is pasted at the end of a file belongs to its last table, where it is no setting."""
    settings = set(map(flag_name, Settings.model_fields))
    for table in ("projects", "aliases", "renamed_repos"):
        entries = document.get(table)
        for name, value in entries.items() if isinstance(entries, dict) else ():
            fits = "/" in str(value) if table == "projects" else isinstance(value, str)
            if flag_name(name) in settings and not fits:
                raise RevtideError(f"{path}: the setting {name!r} stands under [{table}]: move it to the top")
            if table == "projects" and not isinstance(value, str | list):
                raise RevtideError(f'{path}: write a project under [projects] as {name} = ["owner/repo"]')


def _known_keys(table: Mapping[str, Any], path: Path, also: Collection[str] = ()) -> dict[str, Any]:
    keys = {flag_name(key): key for key in Settings.model_fields}
    for name in table:
        if flag_name(name) not in keys:
            near = difflib.get_close_matches(name, [*(key.rstrip("_") for key in keys.values()), *also], 1)
            hint = f"; did you mean {near[0]!r}?" if near else ""
            raise RevtideError(f"{path}: there is no setting {name!r}{hint}")
    return {keys[flag_name(name)]: value for name, value in table.items()}
