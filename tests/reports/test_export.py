import asyncio
import codecs
import csv
import hashlib
import io
import json
import os
import re
import signal
import sys
import threading
from collections import Counter
from contextlib import redirect_stdout
from datetime import timedelta
from pathlib import Path

import duckdb
import networkx
import pandas
import pytest
from pyarrow import parquet

from revtide.model.events import Provenance
from revtide.model.rules import Rules
from revtide.reports.export import arrow_table
from revtide.stages.recipe import COMPUTATION_VERSION
from revtide.stages.topology import ROW_TOPICS
from revtide.store import Store
from revtide.support.errors import RevtideError
from tests.reports.reading import Page, at
from tests.support.processes import ROOT
from tests.support.stories import story
from tests.support.traffic import AS_OF, event, shuffled, traffic

TABLES = ("events", *ROW_TOPICS, "edges")
PANDAS = {
    "csv": pandas.read_csv,
    "jsonl": lambda path: pandas.read_json(path, lines=True),
    "parquet": pandas.read_parquet,
}


def types_of(path):
    return {name: kind for name, kind, *_ in duckdb.connect().sql(f"DESCRIBE FROM '{path}'").fetchall()}


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("file_format", PANDAS)
def test_every_table_opens_in_pandas_and_duckdb_with_its_rows_and_types(command, embedded, file_format):
    awkward = [
        event("inline_comment", comment_id=n, path=path, text="a,\"b\"\r\n'c'\x00\r;")
        for n, path in enumerate(["README.md", "readme.md"], 2)
    ]
    embedded.write(traffic(1, 400) + awkward)
    command("export", "--as-of", AS_OF, "--format", file_format, "-o", "new/data")
    published = embedded.all_rows(AS_OF)

    for name in TABLES:
        path = f"new/data/{name}.{file_format}"
        if name == "findings":  # Nobody in this traffic acts like a bot.
            continue
        frame, table = PANDAS[file_format](path), duckdb.connect().sql(f"FROM '{path}'").to_arrow_table()
        assert frame.shape == table.shape
        assert len(frame) == len(published.get(name, frame)) or name == "history"
        assert len(frame)
    frame = PANDAS[file_format](f"new/data/reviewers.{file_format}").set_index("login")
    bob = published["reviewers"]["bob"]
    assert frame.loc["bob", "review_comments_30d"] == bob["windows"]["30d"]["review_comments"]
    assert json.loads(frame.loc["bob", "repos"]) == bob["repos"]
    assert frame["is_bot"].dtype == bool
    events = types_of(f"new/data/events.{file_format}")
    assert [events[name].split()[0] for name in ("number", "hidden", "day", "time", "text")] == [
        "BIGINT", "BOOLEAN", "DATE", "TIMESTAMP", "VARCHAR",
    ]  # fmt: skip


def test_tables_without_rows_keep_their_columns_and_in_parquet_their_types(command, embedded):
    embedded.write(traffic(1, 100))
    command("export", "--format", "parquet", "-o", "full")
    for file_format in PANDAS:
        command("export", "--format", file_format, "-o", "empty", "--repo", "acme/nothing")

    for name in TABLES:
        full = types_of(f"full/{name}.parquet")
        assert types_of(f"empty/{name}.parquet") == full
        assert list(types_of(f"empty/{name}.csv")) == list(pandas.read_csv(f"empty/{name}.csv")) == list(full)
        assert [len(read(f"empty/{name}.{suffix}")) for suffix, read in PANDAS.items()] == [0, 0, 0]


def test_csv_file_starts_with_the_mark_by_which_a_spreadsheet_knows_its_accents(command, embedded):
    embedded.write([event("opened", title="Café à Zürich")])
    command("export", "events", "-o", "events.csv")
    with Path("redirected.csv").open("w") as out, redirect_stdout(out):
        command("export", "events")

    assert Path("events.csv").read_bytes() == Path("redirected.csv").read_bytes()
    assert Path("events.csv").read_bytes() == codecs.BOM_UTF8 + command("export", "events").out.encode()
    assert pandas.read_csv("events.csv")[["id", "title"]].title[0] == "Café à Zürich"


def test_history_fills_in_quiet_months_but_ends_with_each_repositorys_mail(command, embedded):
    days = [("acme/old", "2021-01-05"), ("acme/old", "2021-04-05"), ("acme/widgets", "2024-05-01")]
    embedded.write(
        event("opened", repo=repo, number=n, time=at(day)) for n, (repo, day) in enumerate(days, 1)
    )
    command("export", "--format", "jsonl", "-o", "data")
    rows = lines(Path("data/history.jsonl").read_text())
    coverage = json.loads(Path("data/datapackage.json").read_text())["revtide"]["coverage"]

    months = [
        (row["period"], row["backlog"]) for row in rows if (row["repo"], row["unit"]) == ("acme/old", "month")
    ]
    assert months == [("2021-01", 1), ("2021-02", 1), ("2021-03", 1), ("2021-04", 2)]
    assert coverage["by_repository"]["acme/old"] == {
        "first_day": "2021-01-05",
        "last_day": "2021-04-05",
        "months_without_mail": ["2021-02 to 2021-03", "2021-05 to 2024-05"],
    }


def test_author_is_new_on_their_first_pull_request_in_each_repository(command, embedded):
    embedded.write(
        [
            event("opened", number=1, actor="ann", time=at("2024-05-02")),
            event("opened", number=2, actor="Ann", time=at("2024-05-01")),
            event("opened", number=3, actor="ann", time=None),
            event("comment", number=4, actor="bob"),
            event("opened", repo="acme/zips", actor="ann", time=at("2024-06-01")),
        ]
    )
    rows = lines(command("export", "pull-requests", "--format", "jsonl").out)

    assert [row["author_is_new"] for row in rows] == [False, True, None, None, True]


def test_arrow_table_is_the_exported_one_and_comes_inside_a_running_loop(command, embedded):
    async def notebook(name):
        return arrow_table(embedded.settings(repo="acme/*", as_of=AS_OF), name)

    embedded.write(traffic(1, 200))
    command("export", "--format", "parquet", "-o", "data", "--repo", "acme/*", "--as-of", AS_OF)

    for name in TABLES:
        assert asyncio.run(notebook(name)).equals(parquet.read_table(f"data/{name}.parquet"))


def test_manuals_notebook_leaves_a_quick_close_out_of_the_newcomers_wait(embedded, capsys, monkeypatch):
    example = re.search(
        r"### In a notebook.*?python\n(.*?)```", (ROOT / "docs/reports.md").read_text(), re.S
    )[1]
    embedded.write(
        [
            *story(1, "ann: opened", "bob: Why?", ago=3),
            *story(2, "spam: opened", "spam: Look", "bob: closed"),
            *story(3, "ann: opened", "ann: Ping", "ann: Ping again", "bob: Why?"),
        ]
    )
    monkeypatch.chdir(embedded.folder)
    exec(example, {})

    assert capsys.readouterr().out.split()[1:5] == ["False", "0.050000", "True", "0.016667"]


@pytest.mark.parametrize(
    ("number", "function"),
    [(signal.SIGKILL, "revtide.reports.export._manifest"), (signal.SIGTERM, "os.fsync")],
)
def test_export_that_is_ended_leaves_nothing_behind(embedded, number, function):
    embedded.write([event("opened")])
    script = (
        "import os, unittest.mock, revtide.__main__ as program;"
        f"unittest.mock.patch({function!r}, lambda *_: os.kill(os.getpid(), {int(number)})).start();"
        "program.main()"
    )
    ended = embedded.run("export", "-o", "data", program=[sys.executable, "-c", script], check=False)

    assert ended.returncode in (-number, 128 + number)
    assert contents(embedded.folder / "data") == {}


def test_copies_become_one_event_under_the_present_names(command, embedded):
    source = Provenance(list="dev.example.org", message_id="<1@example.org>", format="G5")
    embedded.write(
        [
            event("comment", repo="acme/old", actor="Bobby", comment_id=7, time=None, provenance=source),
            event("comment", actor="bob", comment_id=7, time=at("2024-05-02 10:00"), text="Why?"),
            event("opened", actor="Alice", time=at("2024-05-01")),
            event("comment", comment_id=8, time=at("2024-05-03")),
            event("comment_removed", comment_id=8, time=at("2024-05-04")),
            event("comment", comment_id=9),
        ]
    )
    rules = "--renamed-repos acme/old=acme/widgets --aliases bobby=bob --excluded-events acme/old#1/comment/9"
    rows = lines(command("export", "events", "--format", "jsonl", *rules.split()).out)

    assert [(row["position"], row["actor"], row["role"], row["hidden"]) for row in rows] == [
        (1, "alice", None, False),
        (2, "bob", "review_comment", False),
        (3, "alice", None, True),
        (4, "alice", None, False),
    ]
    merged = {"time": "2024-05-02T10:00:00Z", "text": "Why?", "witnesses": '["mail", "other"]'}
    assert merged.items() <= rows[1].items()


def test_events_after_the_as_of_day_are_left_out_with_a_word(command, embedded, caplog):
    embedded.write([event("opened", time=at("2024-05-01")), event("merged", time=at("2024-05-02"))])
    result = command("export", "events", "--format", "jsonl", "--as-of", "2024-05-01")

    assert [row["kind"] for row in lines(result.out)] == ["opened"]
    assert "events after 2024-05-01" in caplog.text


def test_no_csv_cell_is_a_formula_or_a_terminal_escape_and_json_is_exact(command, embedded):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "red \x1b[31m\x9b"]
    embedded.write(
        event("opened", number=n, actor="-x", title=text, text=text, time=at("2024-06-01"))
        for n, text in enumerate(texts, 1)
    )
    for table in ("events", "pull-requests", "alerts"):
        out = command("export", table, "--as-of", AS_OF).out
        cells = [cell for row in csv.reader(io.StringIO(out, newline="")) for cell in row]
        assert "'=1+1" in cells
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
        assert set(out).isdisjoint("\x1b\x9b\r")
    assert [row["text"] for row in lines(command("export", "events", "--format", "jsonl").out)] == texts


def test_failure_half_way_leaves_every_older_file_as_it_was(command, embedded, monkeypatch):
    def fail(*_arguments):
        raise OSError("disk full")

    embedded.write([event("opened")])
    Path("data").mkdir()
    Path("data/events.csv").write_text("older")
    monkeypatch.setattr(Store, "select", fail)
    with pytest.raises(OSError, match="disk full"):
        command("export", "-o", "data")

    assert {path.name: path.read_text() for path in Path("data").iterdir()} == {"events.csv": "older"}


def test_named_pipe_is_written_to_and_not_replaced(command, embedded):
    embedded.write([event("opened")])
    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_text()), daemon=True)
    reader.start()
    command("export", "repositories", "-o", "pipe")
    reader.join(30)

    assert received[0].startswith("repo,as_of,")
    assert Path("pipe").is_fifo()


def test_store_is_never_overwritten_by_its_own_export(command, embedded):
    embedded.write([event("opened")])
    with pytest.raises(RevtideError, match="the store itself"):
        command("export", "events", "--format", "csv", "-o", embedded.db)


def test_parquet_without_its_extra_says_how_to_get_it(command, monkeypatch):
    monkeypatch.setattr("revtide.reports.writers.find_spec", lambda _name: None)
    with pytest.raises(RevtideError, match="pip install pyarrow"):
        command("export", "events", "-o", "events.parquet")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "name a table"),
        ("-o all.csv", "name a table"),
        ("people", "there is no table 'people'"),
        ("events --format xlsx", "choose csv, jsonl or parquet"),
        ("events -o events.xlsx", r"does not write \.xlsx"),
        ("events --db missing.db", "there is no store"),
        ("organizations", "needs affiliations"),
    ],
)
def test_mistaken_arguments_are_named(command, embedded, words, message):
    embedded.write([event("opened")])
    with pytest.raises(RevtideError, match=message):
        command("export", *words.split())


@pytest.mark.parametrize("repos", [["acme/gears"], ["acme/gears", "other/*"]])
def test_reviewers_of_some_repositories_are_as_if_the_store_held_no_others(command, embedded, repos):
    events, flags = traffic(2, 400), [word for repo in repos for word in ("--repo", repo)]
    embedded.write(one for one in events if one.repo.startswith(tuple(repo.strip("*") for repo in repos)))
    alone = command("export", "reviewers", "--as-of", AS_OF).out
    embedded.write(events)

    assert command("export", "reviewers", "--as-of", AS_OF, *flags).out == alone
    assert command("export", "reviewers", "--as-of", AS_OF).out != alone


def test_edges_load_into_networkx_as_they_are_and_follow_from_the_events(command, embedded):
    embedded.write(traffic(3, 500))
    command("export", "-o", "data")
    graph = networkx.from_pandas_edgelist(
        pandas.read_csv("data/edges.csv"), edge_attr=True, create_using=networkx.MultiDiGraph
    )
    sql = duckdb.connect()
    expected = sql.sql(
        """SELECT actor, author, repo, strftime(day, '%Y-%m'), count(DISTINCT number), count(*)
        FROM 'data/events.csv' WHERE role = 'review_comment' AND author NOT NULL GROUP BY ALL ORDER BY ALL"""
    ).fetchall()

    columns = "reviewer, author, repo, month, pull_requests, comments"
    assert sql.sql(f"SELECT {columns} FROM 'data/edges.csv' ORDER BY ALL").fetchall() == expected
    received = Counter()
    for _, author, *_, comments in expected:
        received[author] += comments
    assert +Counter(dict(graph.in_degree(weight="weight"))) == received
    assert graph.number_of_edges() == len(expected) > 50


def test_earlier_pull_request_with_the_same_number_keeps_its_own_author(command, embedded):
    steps = [("opened", "ann", "2020"), ("merged", "bob", "2021"), ("opened", "cy", "2022")]
    embedded.write(event(kind, actor=who, time=at(f"{year}-01-01")) for kind, who, year in steps)
    command("export", "--format", "jsonl", "-o", "data")

    rows = lines(Path("data/events.jsonl").read_text())
    assert [(row["life"], row["author"]) for row in rows] == [(1, "ann"), (1, "ann"), (2, "cy")]
    assert json.loads(Path("data/datapackage.json").read_text())["revtide"]["coverage"]["numbers_reused"] == 1


@pytest.mark.parametrize("file_format", PANDAS)
def test_manifest_describes_each_file_and_what_the_figures_rest_on(command, embedded, file_format):
    embedded.write(
        [
            event("opened", time=at("2024-01-05"), text="two\nlines"),
            event("closed", actor="bob", time=at("2024-04-02")),
            event("comment", repo="acme/gears", time=None),
            event("comment", time=at("2024-08-01")),
        ]
    )
    command("export", "--format", file_format, "-o", "data", "--as-of", AS_OF, "--extra-bots", "ci")
    files = contents("data")
    package = json.loads(files.pop("datapackage.json"))

    assert {one["path"] for one in package["resources"]} == files.keys()
    assert {one["name"] for one in package["resources"]} == {"events", *ROW_TOPICS, "edges"}
    for one in package["resources"]:
        content, frame = files[one["path"]], PANDAS[file_format](f"data/{one['path']}")
        assert (one["bytes"], one["hash"]) == (len(content), f"sha256:{hashlib.sha256(content).hexdigest()}")
        assert one["rows"] == len(frame)
        assert [field["name"] for field in one["schema"]["fields"]] == list(frame) or not content
    about = package["revtide"]
    assert (about["as_of"], about["computation_version"]) == ("2024-06-30", COMPUTATION_VERSION)
    assert Rules(**about["rules"]) == Rules(extra_bots=["ci"])
    gaps = ["2024-02 to 2024-03", "2024-05 to 2024-06"]
    assert about["coverage"].pop("by_repository")["acme/widgets"]["months_without_mail"] == gaps
    assert about["coverage"] == {
        "first_day": "2024-01-05", "last_day": "2024-04-02", "months_without_mail": gaps,
        "undated_events": 1, "repositories": 2, "pull_requests": 2, "without_opening": 1, "numbers_reused": 0,
        "backlog_is_lower_bound": ["acme/gears"], "merges_unreported": ["acme/widgets"],
    }  # fmt: skip


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_same_events_give_the_same_bytes_however_and_whenever_they_came(command, embedded, file_format):
    events = traffic(7, 300)
    embedded.configure(as_of=AS_OF)
    embedded.write(events)
    command("export", "--format", file_format, "--as-of", AS_OF, "-o", "at once")
    for path in embedded.folder.glob("revtide.db*"):
        path.unlink()
    again = shuffled(1, events)
    for days_ago, some in ((60, again[:200]), (1, again[200:]), (0, [])):
        embedded.configure(as_of=AS_OF - timedelta(days_ago))
        embedded.write(some)
    command("export", "--format", file_format, "--as-of", AS_OF, "-o", "in steps")

    assert len({row["as_of"] for row in embedded.rows("pull-requests", AS_OF).values()}) > 1
    assert contents("at once") == contents("in steps")


def test_kafka_gives_the_same_export_and_report_as_the_embedded_store(command, embedded, kafka):
    events = traffic(6, 300)
    embedded.write(events)
    kafka.write(shuffled(1, events))
    before_any_worker = kafka.run("export", "events").stdout.removeprefix("\ufeff")
    assert before_any_worker == command("export", "events", "--as-of", "2025-01-01").out
    kafka.catch_up(AS_OF)
    command("export", "--as-of", AS_OF, "-o", "data")
    kafka.run("export", "-o", "data")

    assert contents(kafka.folder / "data") == contents("data")
    report = kafka.run("report", "--quarter", "2024Q2").stdout
    assert report == command("report", "--quarter", "2024Q2").out
    assert Page.of_markdown(report).tables["Who reviewed"]
