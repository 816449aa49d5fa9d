"""Writes schemas/ from the models, and guards what version 1 promises."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from revtide.client import VALUE_MODELS
from revtide.stages.topology import KEYED_BY, ROW_TOPICS, Topic, topic_name
from tools.schemas_v1 import Schema, breaches, promises

FOLDER = Path(__file__).parent.parent / "schemas"
BASELINE = "v1-baseline.json"


def _schema(topic: Topic, **options: str) -> Schema:
    """A row is described as it is written, which adds its key, and an event as it is read."""
    mode = "serialization" if topic in ROW_TOPICS else "validation"
    return VALUE_MODELS[topic].model_json_schema(mode=mode, **options)


def json_schemas() -> dict[str, Schema]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {topic: dialect | _schema(topic) for topic in VALUE_MODELS}


def asyncapi() -> Schema:
    """One file that stands alone, since many tools do not follow references to other files."""
    models: Schema = {}
    for topic, model in VALUE_MODELS.items():
        schema = _schema(topic, ref_template="#/components/schemas/{model}")
        models |= schema.pop("$defs", {}) | {model.__name__: schema}
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "revtide",
            "version": "1",
            "description": "Code-review events and aggregates. Ignore fields that you do not know.",
            "license": {"name": "Apache-2.0"},
        },
        "defaultContentType": "application/json",
        "servers": {"local": {"host": "localhost:9092", "protocol": "kafka"}},
        "channels": {topic: _channel(topic) for topic in VALUE_MODELS},
        "operations": {
            f"publish-{topic}": {"action": "send", "channel": {"$ref": f"#/channels/{topic}"}}
            for topic in VALUE_MODELS
        },
        "components": {"schemas": models},
    }


def _channel(topic: Topic) -> Schema:
    name = VALUE_MODELS[topic].__name__
    compacted = "Compacted. A record with a null value deletes its key."
    return {
        "address": topic_name("{prefix}", topic),
        "description": compacted if topic in ROW_TOPICS else "A log, in which repeats share an id.",
        "parameters": {"prefix": {"description": "The --prefix setting.", "default": "revtide"}},
        "messages": {
            name: {
                "headers": _headers(topic),
                "payload": {"$ref": f"#/components/schemas/{name}"},
                "bindings": {"kafka": {"key": {"type": "string", "description": KEYED_BY[topic]}}},
            }
        },
    }


def _headers(topic: Topic) -> Schema:
    always: Schema = {
        "ce_specversion": {"const": "1.0"},
        "ce_id": {"minLength": 1},
        "ce_source": {"pattern": "^/revtide/", "description": "/revtide/PREFIX"},
        "ce_type": {"const": f"revtide.{topic}.v1"},
        "ce_subject": {"description": "The record's key."},
        "content-type": {"const": "application/json"},
    }
    timed = {"ce_time": {"format": "date-time", "description": "The event's time, if it has one."}}
    headers = always | (timed if topic == "events" else {})
    return {
        "type": "object",
        "description": "CloudEvents 1.0 attributes, in binary mode.",
        "properties": {name: {"type": "string"} | rest for name, rest in headers.items()},
        "required": list(always),
    }


def documents() -> dict[str, str]:
    """Each generated file's text, by name."""
    schemas = {f"{topic}.v1.json": schema for topic, schema in json_schemas().items()}
    return {name: _text(document) for name, document in (schemas | {"asyncapi.json": asyncapi()}).items()}


def _text(document: Any) -> str:
    return json.dumps(document, indent=2) + "\n"


def _stale(folder: Path) -> list[str]:
    return [
        f"{name} is out of date: run python -m tools.schemas"
        for name, text in documents().items()
        if not (folder / name).exists() or (folder / name).read_text() != text
    ]


def _freeze(baseline: Path) -> None:
    """A line for each field, so that a review shows exactly which promises are new."""
    lines = [f" {json.dumps(field)}: {json.dumps(kind)}" for field, kind in promises(json_schemas()).items()]
    baseline.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(arguments: list[str] | None = None, folder: Path = FOLDER) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.schemas", description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="write nothing; fail if stale or if v1 is broken")
    mode.add_argument("--freeze", action="store_true", help="at a release, add new fields to the baseline")
    options, baseline = parser.parse_args(arguments), folder / BASELINE
    if baseline.exists():
        problems = breaches(json.loads(baseline.read_text()), promises(json_schemas()))
    else:
        problems = [] if options.freeze else [f"{BASELINE} is missing"]
    if options.check:
        problems += _stale(folder)
    elif not problems:
        for name, text in documents().items():
            (folder / name).write_text(text)
        if options.freeze:
            _freeze(baseline)
    for problem in problems:
        print(f"schemas: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
