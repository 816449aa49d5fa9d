"""What a version 1 schema promises about each field, and which changes break that."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

Schema = dict[str, Any]

_WORDING = {"$schema", "$defs", "title", "description", "examples", "default"}
_NESTING = {"properties", "required", "additionalProperties", "items"}


def promises(schemas: Mapping[str, Schema]) -> dict[str, Schema]:
    """Every field, as ``topic.path.to.field``: whether it is required, and the forms that it takes."""
    return {
        path: promise
        for topic, schema in schemas.items()
        for path, promise in _fields(topic, schema, schema.get("$defs", {}), required=False)
    }


def breaches(frozen: Mapping[str, Schema], current: Mapping[str, Schema]) -> list[str]:
    """A subscriber relies on every field's form. Events are also read back for ever, whoever wrote them."""
    found = []
    for path in dict(frozen) | dict(current):
        old, new = frozen.get(path), current.get(path)
        if new is None:
            found.append(f"{path} was removed")
        elif old and old["forms"] != new["forms"]:
            found.append(f"{path} changed from {json.dumps(old['forms'])} to {json.dumps(new['forms'])}")
        elif old and old["required"] and not new["required"]:
            found.append(f"{path} is no longer required")
        elif new["required"] and not (old and old["required"]) and _in_stored_events(path, frozen):
            found.append(f"{path} is newly required, and stored events lack it")
    return [f"this breaks v1: {breach}" for breach in found]


def _in_stored_events(path: str, frozen: Mapping[str, Schema]) -> bool:
    """A new optional object may require what it likes of its own fields."""
    return path.startswith("events.") and path.rpartition(".")[0] in frozen


def _fields(path: str, schema: Schema, defs: Schema, *, required: bool) -> Iterator[tuple[str, Schema]]:
    forms = _forms(schema, defs)
    yield path, {"required": required, "forms": sorted(map(_limits, forms), key=json.dumps)}
    for form in forms:
        for name, field in form.get("properties", {}).items():
            yield from _fields(f"{path}.{name}", field, defs, required=name in form.get("required", ()))
        for keyword in ("items", "additionalProperties"):
            if isinstance(form.get(keyword), dict):
                yield from _fields(f"{path}.*", form[keyword], defs, required=False)


def _forms(schema: Schema, defs: Schema) -> list[Schema]:
    """The alternatives that a value may be, with references followed: a model's name is no promise."""
    beside = {keyword: value for keyword, value in schema.items() if keyword not in ("$ref", "anyOf")}
    if "$ref" in schema:
        return _forms(defs[schema["$ref"].rpartition("/")[2]] | beside, defs)
    if "anyOf" in schema:
        return [form for choice in schema["anyOf"] for form in _forms(choice | beside, defs)]
    return [schema]


def _limits(form: Schema) -> Schema:
    limits = {keyword: value for keyword, value in form.items() if keyword not in _WORDING | _NESTING}
    if form.get("additionalProperties") is False:
        limits["additionalProperties"] = False
    if "enum" in limits:
        limits["enum"] = sorted(limits["enum"], key=str)
    return dict(sorted(limits.items()))
