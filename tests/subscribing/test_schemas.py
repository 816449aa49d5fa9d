import json
import shutil
from datetime import date
from typing import Literal

import jsonschema
import pytest
from pydantic import BaseModel, Field, create_model

from revtide.client import VALUE_MODELS
from revtide.model.rejected import Rejected
from revtide.model.rows import ReviewerWindow
from revtide.model.rules import Rules
from revtide.stages.topology import TOPICS
from tests.support.habits import finding_traffic
from tests.support.in_memory import aggregate
from tests.support.traffic import AS_OF, traffic
from tools import schemas

REMOVED = None


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(schemas.FOLDER, tmp_path / "schemas")


def changed(model, **fields):
    fields = {name: (field.annotation, field) for name, field in model.model_fields.items()} | fields
    return create_model(model.__name__, **{name: field for name, field in fields.items() if field})


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_shipped_schemas_are_current_and_keep_v1(capsys):
    assert schemas.main(["--check"]) == 0, capsys.readouterr().err


def test_every_topics_values_fit_its_schema_and_its_asyncapi_message():
    events = traffic(1, 300) + finding_traffic(1)
    values = {topic: list(rows.values()) for topic, rows in aggregate(events, AS_OF, Rules()).items()}
    values |= {"events": events, "rejected": list(Rejected(b"\xff", "a.mbox", "no URL").parts())}
    api = json.loads((schemas.FOLDER / "asyncapi.json").read_text())
    for topic in TOPICS:
        (message,) = api["channels"][topic]["messages"].values()
        alone = json.loads((schemas.FOLDER / f"{topic}.v1.json").read_text())
        jsonschema.Draft202012Validator.check_schema(alone)
        for validator in map(jsonschema.Draft202012Validator, (alone, api | message["payload"])):
            assert values[topic]
            for value in values[topic]:
                validator.validate(value.model_dump(mode="json"))
            assert not validator.is_valid({})


@pytest.mark.parametrize(
    ("topic", "fields", "complaint"),
    [
        ("reviewers", {"awaiting": REMOVED}, "reviewers.awaiting was removed"),
        ("reviewers", {"awaiting": (str, ...)}, "reviewers.awaiting changed"),
        ("reviewers", {"awaiting": (int | None, ...)}, "reviewers.awaiting changed"),
        ("reviewers", {"awaiting": (int, 0)}, "reviewers.awaiting is no longer required"),
        ("reviewers", {"top_files": (dict[str, float], ...)}, "reviewers.top_files.* changed"),
        (
            "reviewers",
            {"windows": (dict[str, changed(ReviewerWindow, pull_requests=REMOVED)], ...)},
            "reviewers.windows.*.pull_requests was removed",
        ),
        ("pull-requests", {"opened_at": (date | None, ...)}, "pull-requests.opened_at changed"),
        ("alerts", {"rule": (Literal["stalled"], ...)}, "alerts.rule changed"),
        ("alerts", {"repos": (list[int], ...)}, "alerts.repos.* changed"),
        ("events", {"branch": (str, ...)}, "events.branch is newly required"),
        ("events", {"title": (str | None, ...)}, "events.title is newly required"),
        ("events", {"number": (int, Field(ge=1, lt=1000))}, "events.number changed"),
    ],
)
def test_change_that_breaks_v1_fails_and_cannot_be_written_or_frozen(
    topic, fields, complaint, folder, monkeypatch, capsys
):
    monkeypatch.setitem(VALUE_MODELS, topic, changed(VALUE_MODELS[topic], **fields))
    for arguments in ([], ["--freeze"], ["--check"]):
        assert schemas.main(arguments, folder) == 1
        assert f"this breaks v1: {complaint}" in capsys.readouterr().err
    assert contents(folder) == contents(schemas.FOLDER)


def test_new_fields_fail_the_check_only_until_they_are_written(folder, monkeypatch, capsys):
    class Commit(BaseModel):
        sha: str

    monkeypatch.setitem(VALUE_MODELS, "events", changed(VALUE_MODELS["events"], commit=(Commit | None, None)))
    monkeypatch.setitem(VALUE_MODELS, "alerts", changed(VALUE_MODELS["alerts"], severity=(int, ...)))
    assert schemas.main(["--check"], folder) == 1
    assert "alerts.v1.json is out of date" in capsys.readouterr().err
    assert schemas.main([], folder) == 0
    assert schemas.main(["--check"], folder) == 0


def test_frozen_field_is_guarded_from_then_on(folder, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setitem(VALUE_MODELS, "alerts", changed(VALUE_MODELS["alerts"], severity=(int, ...)))
        assert schemas.main(["--freeze"], folder) == 0
    assert schemas.main([], folder) == 1
    assert "alerts.severity was removed" in capsys.readouterr().err


def test_missing_baseline_fails_the_check(folder):
    (folder / schemas.BASELINE).unlink()
    assert schemas.main(["--check"], folder) == 1
