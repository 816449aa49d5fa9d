"""The fields of a topic's rows, taken from their JSON Schema, and the flat columns that they make."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple

from revtide.stages.recipe import Recipe
from revtide.stages.topology import ROW_MODELS

Schema = Mapping[str, Any]

WINDOWS = "windows"

_TYPES: dict[str, type] = {
    "boolean": bool, "integer": int, "number": float, "string": str,
    "date": date, "date-time": datetime, "array": list, "object": dict,
}  # fmt: skip


class Field(NamedTuple):
    name: str
    holds: type
    default: Any = None
    """What a row from before the field stands for."""
    figures: tuple["Field", ...] = ()
    """Of ``windows``: what each window holds."""

    @property
    def is_scalar(self) -> bool:
        return self.holds not in (list, dict)


class Column(NamedTuple):
    name: str
    holds: type
    """bool, int, float, date, datetime or str. An object or a list is JSON text."""
    field: str
    window: str | None = None


@cache
def built_in_schemas() -> dict[str, Schema]:
    return {topic: model.model_json_schema(mode="serialization") for topic, model in ROW_MODELS.items()}


def schemas_of(recipe: Recipe) -> dict[str, Schema]:
    return built_in_schemas() | {name: stage.row_schema for name, stage in recipe.own_stages.items()}


def stored_fields(schema: Schema) -> str:
    """A stored format: each field's name, type, default and figures, as JSON."""
    return json.dumps(list(_described(schema, schema)))


@lru_cache(64)
def read_fields(stored: str) -> tuple[Field, ...]:
    def field(name: str, kind: str, default: Any, figures: list[Any]) -> Field:
        return Field(name, _TYPES[kind], default, tuple(field(*one) for one in figures))

    return tuple(field(*one) for one in json.loads(stored))


def fields_of(schema: Schema) -> tuple[Field, ...]:
    return read_fields(stored_fields(schema))


def columns_of(fields: Sequence[Field], windows: Sequence[str]) -> list[Column]:
    """A column for each field, and one such as ``comments_7d`` for each figure of each window."""

    def column(name: str, field: Field, window: str | None = None) -> Column:
        return Column(name, field.holds if field.is_scalar else str, field.name, window)

    columns = []
    for field in fields:
        if field.figures:
            columns += [column(f"{one.name}_{name}", one, name) for name in windows for one in field.figures]
        else:
            columns.append(column(field.name, field))
    return columns


def _described(model: Schema, whole: Schema) -> Iterator[list[Any]]:
    for name, given in _resolved(model, whole).get("properties", {}).items():
        about = _resolved(given, whole)
        kind = about["format"] if about.get("format") in ("date", "date-time") else about.get("type")
        each = about.get("additionalProperties") if name == WINDOWS else None
        figures = list(_described(each, whole)) if isinstance(each, dict) else []
        yield [name, kind if kind in list(_TYPES) else "string", given.get("default"), figures]


def _resolved(about: Schema, whole: Schema) -> Schema:
    """Without its reference, and without the null that it may also be."""
    about = next((one for one in about.get("anyOf", ()) if one.get("type") != "null"), about)
    return whole["$defs"][about["$ref"].rpartition("/")[2]] if "$ref" in about else about
