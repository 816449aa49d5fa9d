import hmac
import json
from datetime import date, datetime
from pathlib import Path
from types import NoneType
from typing import get_args

import pandas
import pytest
from pydantic import BaseModel

from revtide.model.events import Provenance, Status
from revtide.model.kinds import KINDS
from revtide.model.rules import Rules
from revtide.reports.pseudonyms import HASHED, KEPT, Pseudonyms
from revtide.reports.tables import OWN_COLUMNS, ExportTable
from revtide.stages.topology import ROW_MODELS
from revtide.support.errors import RevtideError
from tests.support.traffic import AS_OF, BOTS, PEOPLE, event, traffic

TABLES = ("events", *ROW_MODELS, "edges")
KEY = "a key that is only for tests"
ALERTING = ("--as-of", AS_OF, "--overloaded-awaiting", 0)
NAMING = (
    *("--aliases", "yusuf=xavier", "--people", "wanda", "--extra-bots", "victor"),
    *("--excluded-events", "a/b#1/opened/ursula@1", "--affiliations", "people.csv"),
)


@pytest.fixture
def store(embedded):
    source = Provenance(list="dev.example.org", message_id="<erin@example.org>", format="G5")
    link = "https://github.com/acme/widgets/pull/1#discussion_r987654321"
    telling = event("inline_comment", comment_id=987654321, path="by/frank.md", url=link, provenance=source)
    asking = event("comment", number=500, actor="grace", text="LGTM. @quentin, can you merge?")
    embedded.write([*traffic(1, 400), telling, event("opened", number=500), asking])


def pseudonym(login):
    return "user-" + hmac.new(KEY.encode(), f"user:{login}".encode(), "sha256").hexdigest()[:16]


@pytest.mark.usefixtures("store")
@pytest.mark.parametrize("file_format", ["csv", "jsonl", "parquet"])
def test_no_login_text_link_or_mail_is_left_in_any_table(command, file_format):
    def everything(folder, *flags):
        command("export", "-o", folder, "--format", file_format, *ALERTING, *flags, *NAMING)
        return "".join(
            pandas.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text()
            for path in Path(folder).iterdir()
        ).lower()

    Path("people.csv").write_text("# Kept by Zora\nlogin,organisation\nalice,Initech\n")

    telling = [
        *PEOPLE,
        *BOTS,
        *("yusuf", "xavier", "wanda", "victor", "ursula", "initech", "zora", "quentin"),
        "http",
        "example.org",
        "987654321",
        "synthetic",
        "fix the",
        "src/",
        "awaiting review",
    ]
    plain, hidden = everything("plain"), everything("hidden", "--pseudonymise")

    assert [word for word in telling if word.lower() in plain] == telling
    assert [word for word in telling if word.lower() in hidden] == []


@pytest.mark.usefixtures("store")
def test_figures_survive_and_one_login_has_one_pseudonym_in_every_table(command, monkeypatch):
    def read(*flags):
        command("export", "-o", "data", "--format", "parquet", *ALERTING, *flags)
        return {name: pandas.read_parquet(f"data/{name}.parquet") for name in TABLES}

    monkeypatch.setenv("REVTIDE_PSEUDONYM_KEY", KEY)
    plain, hidden = read(), read("--pseudonymise")
    reviewers = plain["reviewers"].assign(login=lambda rows: rows.login.map(pseudonym))
    plain["reviewers"] = reviewers.sort_values("login", ignore_index=True)
    edges = plain["edges"].assign(source=lambda rows: rows.source.map(pseudonym))
    edges = edges.assign(target=edges.target.map(pseudonym))
    plain["edges"] = edges
    assert hidden["edges"].groupby("repo").source.is_monotonic_increasing.all()
    plain["queue"] = plain["queue"].assign(login=lambda rows: rows.login.map(pseudonym))
    for one in (plain, hidden):
        one["queue"] = one["queue"].sort_values(["repo", "number", "login"], ignore_index=True)
        one["edges"] = one["edges"].sort_values(["repo", "source", "target", "month"], ignore_index=True)

    for name in TABLES:
        assert list(hidden[name]) == list(plain[name])
        figures = plain[name].select_dtypes(["number", "bool", "datetimetz"])
        assert hidden[name][list(figures)].equals(figures)
    assert list(hidden["reviewers"].login) == list(plain["reviewers"].login)
    assert list(hidden["events"].actor) == list(plain["events"].actor.map(pseudonym))
    assert hidden["events"].id.is_unique
    assert set(hidden["queue"].turn) <= set(hidden["events"].id)
    assert list(hidden["reviewers"].key) == list(hidden["reviewers"].login)
    assert list(hidden["history"].key) == list(plain["history"].key)
    assert list(hidden["queue"].key) == [
        f"{one.login}:{one.repo}#{one.number}" for one in plain["queue"].itertuples()
    ]
    assert hidden["edges"][["source", "target"]].equals(plain["edges"][["source", "target"]])
    asking = hidden["pull-requests"].query("number == 500").iloc[0]
    assert json.loads(asking.asked_on) == {pseudonym("quentin"): "2024-06-30"}
    assert json.loads(asking.endorsed_by) == json.loads(asking.reviewed_by) == [pseudonym("grace")]
    plainly, overloaded = (
        set(one["alerts"].query("rule == 'overloaded'").subject) for one in (plain, hidden)
    )
    assert overloaded == set(map(pseudonym, plainly)) != set()
    assert [json.loads(cell) for cell in hidden["pull-requests"].reviewers] == [
        {pseudonym(login): count for login, count in json.loads(cell).items()}
        for cell in plain["pull-requests"].reviewers
    ]


@pytest.mark.usefixtures("store")
def test_key_in_a_file_repeats_its_pseudonyms_and_a_random_one_says_that_it_does_not(command):
    Path("key").write_bytes(b"\xef\xbb\xbf" + KEY.encode() + b"\r\n")
    keyed = command("export", "reviewers", "--pseudonymise", "--pseudonym-key-file", "key")
    first, second = (command("export", "reviewers", "--pseudonymise") for _ in range(2))

    assert pseudonym("alice") in keyed.out
    assert keyed.err == ""
    assert first.out != second.out
    assert "a random one is used" in first.err


def test_empty_key_is_refused(command):
    Path("key").write_text("\n")
    with pytest.raises(RevtideError, match="empty"):
        command("export", "reviewers", "--pseudonymise", "--pseudonym-key-file", "key")


def test_text_in_a_field_that_is_added_later_is_dropped():
    row = {"assignee": "alice", "rounds": 2, "files": {"a": "alice"}, "repo": "a/b", "key": "a/b:by/alice"}
    (found,) = Pseudonyms(b"key").table(ExportTable("a-users-stage", [], [row])).records

    assert (found["assignee"], found["rounds"]) == (None, 2)
    assert found["key"].startswith("a/b:key-")
    assert "alice" not in str(found)


def test_no_kind_of_event_and_no_field_that_names_a_person_escapes(command, embedded):
    named = {"actor": "zelda", "reviewer": "yorick", "status": Status(requested=["xena"], author="walter")}
    embedded.write(
        event("opened", number=n).model_copy(
            update=named | {"kind": kind, "id": f"acme/widgets#{n}/{kind}/zelda@1"}
        )
        for n, kind in enumerate([*KINDS, "a_later_kind"], 1)
    )
    command("export", "-o", "plain")
    command("export", "-o", "hidden", "--pseudonymise")
    plain, hidden = ("".join(path.read_text() for path in Path(one).iterdir()) for one in ("plain", "hidden"))

    assert "a_later_kind" in hidden
    assert all(login in plain for login in ("zelda", "yorick"))
    assert not any(login in hidden for login in ("zelda", "yorick", "xena", "walter"))


@pytest.mark.usefixtures("store")
@pytest.mark.parametrize(
    "earlier",
    [
        "export -o study",
        "export reviewers -o study/mine.parquet",
        "export edges --format jsonl -o study/old/graph.txt",
        "report -o study/q2.html",
        "report -o study/q2.md",
    ],
)
def test_folder_that_would_still_hold_something_in_clear_is_refused_untouched(command, earlier):
    Path("study/old").mkdir(parents=True)
    command(*earlier.split())
    before = sorted(Path("study").rglob("*"))

    with pytest.raises(RevtideError, match="would still give people away through study/"):
        command("export", "-o", "study", "--format", "jsonl", "--pseudonymise")
    assert sorted(Path("study").rglob("*")) == before


@pytest.mark.usefixtures("store")
def test_one_table_is_refused_beside_clear_ones_and_the_key_may_not_lie_in_the_folder(command):
    command("export", "-o", "study")
    with pytest.raises(RevtideError, match=r"study/alerts\.csv"):
        command("export", "events", "-o", "study", "--pseudonymise")
    Path("other").mkdir()
    Path("other/key").write_text(KEY)
    with pytest.raises(RevtideError, match="other/key"):
        command("export", "-o", "other", "--pseudonymise", "--pseudonym-key-file", "other/key")


@pytest.mark.usefixtures("store")
def test_drafts_go_while_what_is_replaced_pseudonymised_or_the_users_own_is_no_obstacle(command):
    command("export", "-o", "study", *ALERTING)
    Path("study/.revtide-0a1b2c3d.part").write_text("alice")
    Path("study/notes.csv").write_text("login,kind,remark,when\nme,a,b,c\n")
    for file_format in ("csv", "parquet", "jsonl", "csv"):
        command("export", "-o", "study", "--format", file_format, "--pseudonymise", *ALERTING)

    assert not [path for path in Path("study").iterdir() if b"alice" in path.read_bytes()]
    assert Path("study/notes.csv").exists()


def text_fields(model):
    """The fields that hold anything but numbers, in nested models too."""
    for name, field in model.model_fields.items():
        types = [field.annotation]
        for one in types:
            types += get_args(one)
        for one in types:
            if isinstance(one, type) and issubclass(one, BaseModel):
                yield from text_fields(one)
        if {one for one in types if not get_args(one)} - {int, float, bool, NoneType, date, datetime}:
            yield name


def test_every_exported_field_with_text_is_knowingly_hashed_kept_or_dropped():
    """If this fails for a new field, name it in pseudonyms.py or here. Until then it is dropped."""
    dropped = {"title", "text", "message", "list", "message_id", "evidence", "why"}
    dropped |= {"url", "link", "github_site"}
    fields = {name for model in (*ROW_MODELS.values(), Rules) for name in text_fields(model)}
    fields |= {one.name for columns in OWN_COLUMNS.values() for one in columns if one.holds is str}

    assert fields - {*HASHED, *KEPT} == dropped
