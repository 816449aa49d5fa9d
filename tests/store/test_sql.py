"""The views against the export, and the examples of docs/sql.md as printed."""

import asyncio
import csv
import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from revtide.runners import open_sink
from tests.feeds.servers import Server
from tests.support.in_process import cli  # noqa: F401
from tests.support.processes import ROOT, complete, environment, eventually, missing, require
from tests.support.stores import write_store
from tests.support.traffic import AS_OF, NOON, event, shuffled, traffic

PAGE = (ROOT / "docs" / "sql.md").read_text()
SQLITE, DUCKDB, DATASETTE, SINK, SUBSCRIBE = re.findall(r"```\w+\n(.*?)```", PAGE, re.S)
VIEWS = re.findall(r"^\| `(\w+)` \|", PAGE, re.M)
NOT_IN_THE_VIEW = ("text", "organisation", "author_organisation")
EVENTS = shuffled(1, traffic(7, 500))


def select(path, query):
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(query)]


def assert_views_equal_the_export(embedded, cli, *flags):  # noqa: F811
    for view in set(VIEWS) - {"findings"}:
        lines = cli("export", view.replace("_", "-"), "--format", "csv", *flags).out.removeprefix("\ufeff")
        header, *exported = csv.reader(lines.splitlines(keepends=True))
        found = select(embedded.db, f"SELECT * FROM {view}")
        assert found, view
        names = [name for name in header if view != "events" or name not in NOT_IN_THE_VIEW]
        assert list(found[0]) == names
        rows = [dict(zip(header, cells, strict=True)) for cells in exported]
        if view == "history":  # The export fills in the periods in which nothing happened.
            active = {row["key"] for row in rows if int(row["opened"]) or int(row["review_comments"])}
            rows = [row for row in rows if row["key"] in active.union(one["key"] for one in found)]
        assert sorted([_plain(row[name]) for name in names] for row in found) == sorted(
            [_plain(row[name]) for name in names] for row in rows
        ), view


def _plain(cell):
    """What a cell says, whether SQL or CSV gave it."""
    text = "" if cell is None else str(cell).lstrip("'")
    try:
        value = json.loads(text)
    except ValueError:
        return text
    return json.dumps(float(value) if isinstance(value, int) else value)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("sql")
    write_store(made / "revtide.db", EVENTS, as_of=AS_OF)
    return made


def test_the_views_equal_the_export_through_new_mail_other_days_and_other_rules(embedded, cli):  # noqa: F811
    for events, settings in (
        (EVENTS[:300], {"as_of": AS_OF - timedelta(20)}),
        (EVENTS[300:], {"as_of": AS_OF - timedelta(20)}),
        ([], {"as_of": AS_OF}),
        (
            [],
            {"as_of": AS_OF, "windows": "3d", "extra_bots": "alice", "renamed_repos": "acme/gears=acme/cogs"},
        ),
    ):
        write_store(embedded.db, events, **settings)
        assert_views_equal_the_export(embedded, cli, "--as-of", settings["as_of"])


def test_the_page_names_every_view_and_none_can_be_written(folder):
    found = select(folder / "revtide.db", "SELECT name FROM sqlite_schema WHERE type = 'view'")
    assert sorted(one["name"] for one in found) == sorted(VIEWS)
    with closing(sqlite3.connect(folder / "revtide.db")) as connection:
        for view in VIEWS:
            with pytest.raises(sqlite3.OperationalError, match="it is a view"):
                connection.execute(f"DELETE FROM {view}")


def test_the_views_follow_a_live_feed(embedded):
    async def feed():
        async with open_sink(embedded.settings(), live=True) as sink:
            await sink.write([event("comment", actor="bob")])
            assert select(embedded.db, "SELECT login FROM reviewers") == [{"login": "bob"}]
            while not (found := select(embedded.db, "SELECT actor, role FROM events")):
                await asyncio.sleep(0.1)
            return found

    assert complete(feed()) == [{"actor": "bob", "role": "review_comment"}]


def printed(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-1500:]
    return done.stdout


def test_the_example_for_sqlite3(folder):
    require("sqlite3")
    query = "SELECT login, review_comments FROM reviewers WHERE NOT is_bot ORDER BY 2 DESC, 1 LIMIT 3"
    expected = [f"{row['login']}|{row['review_comments']}" for row in select(folder / "revtide.db", query)]
    assert printed(["sh", "-c", SQLITE], folder).split() == expected


def test_the_example_for_duckdb_and_every_view_in_it(folder):
    """The extension comes from a package, so that nothing is fetched."""
    loading = (
        "import duckdb, duckdb_extension_sqlite_scanner as package, pathlib\n"
        "[file] = pathlib.Path(package.__path__[0]).rglob('*.duckdb_extension')\n"
        "duckdb.load_extension(str(file))\n"
    )
    everything = f"""
import json
print(json.dumps({{view: duckdb.sql(f"FROM revtide.{{view}}").fetchall() for view in {VIEWS}}}))"""
    example, views = printed([sys.executable, "-c", loading + DUCKDB + everything], folder).splitlines()
    query = "SELECT count(*) AS n FROM pull_requests WHERE author_is_new"
    assert f"(1, {select(folder / 'revtide.db', query)[0]['n']}, " in example
    for view, rows in json.loads(views).items():
        expected = select(folder / "revtide.db", f"SELECT * FROM {view}")
        assert sorted(map(str, rows)) == sorted(str(list(row.values())) for row in expected)


def test_the_example_for_datasette(folder):
    command = [sys.executable, "-m", *shlex.split(DATASETTE), "--get"]
    found = json.loads(printed([*command, "/revtide/events.json?_shape=array&actor=carol&_size=max"], folder))
    assert found and found == select(folder / "revtide.db", "SELECT * FROM events WHERE actor = 'carol'")


class Postgres(Server):
    """Debian's, as its own user if the tests run as root."""

    def __init__(self):
        super().__init__()
        if not (programs := sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))):
            missing("Debian's postgresql is not installed")
        home, data = programs[-1].parent, self.folder / "data"
        data.mkdir(0o700)
        user = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"] * (os.geteuid() == 0)
        if user:
            shutil.chown(data, "postgres", "postgres")
        printed([*user, home / "initdb", "-NA", "trust", "-U", "postgres", "-E", "UTF8", data], self.folder)
        self.command = [
            *user,
            home / "postgres",
            "-F",
            "-D",
            data,
            "-h",
            "127.0.0.1",
            "-k",
            "",
            "-p",
            self.port,
        ]
        self.variables = {"PGHOST": "127.0.0.1", "PGPORT": str(self.port), "PGUSER": "postgres"}

    def start(self):
        super().start()
        eventually(lambda: self.ask("SELECT 1"))

    def ask(self, query):
        command = [require("psql"), "-XAtc", query]
        return subprocess.run(
            command, env=environment(self.variables), capture_output=True, check=False
        ).stdout

    def rows(self):
        return json.loads(self.ask("SELECT json_object_agg(key, value) FROM pull_requests").strip() or "{}")


@pytest.mark.own_server
def test_the_sink_into_postgresql_survives_restarts_and_deletions(runner):
    (runner.folder / "sink.sql").write_text(SINK)
    _, command, *arguments = shlex.split(SUBSCRIBE.replace("\\\n", ""))
    title = 'a "quote", a \\ and \\u0000,\ta \0, an é and \\.'
    opened = [event("opened", number=number, title=title, time=NOON - timedelta(1)) for number in (1, 2, 3)]
    runner.write(opened)

    def expected():
        rows = runner.rows("pull-requests", AS_OF)
        return {key: row | {"title": row["title"].replace("\0", "")} for key, row in rows.items()}

    with Postgres() as server:
        before = expected()
        sink = runner.spawn(command, *arguments, env=server.variables)
        eventually(lambda: server.rows().keys() == before.keys())

        server.stop()
        runner.write([event("merged", number=1, title=title)])
        assert sink.wait(60) == 1
        runner.stop_workers()
        runner.run("rebuild", "--excluded-events", opened[1].id, *runner.day_flags())
        after = expected()

        server.start()
        runner.run(command, *arguments, "--once", env=server.variables)
        assert [row["state"] for row in after.values()].count("merged") == len(after) - 1 == 1
        assert server.rows() == after
