import csv
import io
import re
import subprocess
import sys

import pytest

from revtide.cli.app import build_app
from revtide.settings.loading import COMMANDS
from revtide.stages.topology import ROW_TOPICS
from tests.support.stories import story
from tests.support.traffic import event, traffic

TITLE = "\x1b[2J\x1b]0;x\x07 [bold]loud[/bold] \u202e[/]"


def test_tables_fit_80_columns(embedded, cli):
    long = {"repo": "apache/" + "incubator-" * 9, "actor": "a-login-of-thirty-nine-characters-in-all"}
    embedded.write(
        [*traffic(1, 300), *(event("comment", comment_id=n, title="word " * 50, **long) for n in range(99))]
    )
    embedded.write(story(2, "carol: opened", "carol: @alice?", repo=long["repo"]))
    embedded.write([event("comment", actor=name, actor_is_bot=True) for name in ("helper", "x" * 39, "y")])
    for command in (*(["show", topic] for topic in ROW_TOPICS), ["inbox", "alice"]):
        lines = cli(*command, "--as-of", "2024-06-30").out.splitlines()
        assert len(lines) > 4
        assert max(map(len, lines)) <= 80
        assert "…" not in "".join(lines)


@pytest.mark.parametrize(
    "command", ["show pull-requests", "show pull-requests acme/widgets#1", "show alerts", "inbox bob"]
)
def test_escapes_and_markup_in_a_title_are_shown_not_obeyed(embedded, cli, monkeypatch, command):
    embedded.write([event("opened", title=TITLE, text="@bob?")])
    monkeypatch.setenv("COLUMNS", "200")
    shown = cli(*command.split(), "--as-of", "2024-07-09").out
    assert r"\x1b[2J\x1b]0;x\x07 [bold]loud[/bold] \u202e[/]" in shown
    assert not re.search("[\x1b\x07\u202e]", shown)


@pytest.mark.parametrize(
    ("style", "shown"), [("table", "?? é".encode("latin-1")), ("csv", "数据 é".encode())]
)
def test_terminal_in_latin_1_gets_what_it_can_show_and_csv_is_utf_8(embedded, cli, monkeypatch, style, shown):
    embedded.write([event("opened", title="数据 é")])
    with monkeypatch.context() as patched:
        patched.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "latin-1", write_through=True))
        cli("show", "pull-requests", "--format", style)
    assert shown in out.buffer.getvalue()


def test_bots_are_hidden_unless_asked_for_and_csv_has_every_row(embedded, cli):
    embedded.write([event("comment", actor=f"p{n}") for n in range(30)] + [event("comment", actor="ci[bot]")])

    def logins(*flags):
        shown = cli("show", "reviewers", "--format", "csv", *flags).out
        return {row["login"] for row in csv.DictReader(io.StringIO(shown))}

    assert len(logins()) == 30
    assert logins("--bots") - logins() == {"ci[bot]"}


def test_a_key_that_has_no_row_is_named(embedded, cli):
    embedded.write([event("comment")])
    shown = cli("show", "pull-requests", "acme/widgets#9")
    assert shown == ("", "No pull requests matching acme/widgets#9 as of 2024-06-30.\n")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [([], "there is no store at"), (["--as-of", "31/12/2024"], "YYYY-MM-DD"), (["--format", "xml"], "'xml'")],
)
def test_a_mistake_gets_one_line_and_makes_no_store(embedded, arguments, named):
    assert named in embedded.refusal("show", "reviewers", *arguments)
    assert not embedded.db.exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(capsys, command):
    build_app([command])([command, "--help"], standalone_mode=False)
    assert f"revtide {command} " in capsys.readouterr().out.partition("Examples:")[2]


@pytest.mark.parametrize("arguments", [["--help"], ["parse", "-"], ["show", "reviewers"]])
def test_light_commands_do_not_import_faust(embedded, arguments):
    embedded.write([event("comment")])
    command = [sys.executable, "-X", "importtime", "-m", "revtide", *arguments]
    done = subprocess.run(command, input="", capture_output=True, text=True, cwd=embedded.folder, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pydantic" in imported
    assert not {"faust", "aiokafka", "fastapi", "apprise"} & imported


@pytest.mark.parametrize("flags", [(), ("--dormant",)])
def test_a_short_ranking_is_the_top_of_the_whole_one_and_counts_every_row(embedded, cli, flags):
    embedded.write(traffic(2, 900, per_pull_request=6))

    def shown(limit):
        out = cli("show", "pull-requests", "--as-of", "2024-07-20", "--limit", limit, *flags).out
        return out, re.findall(r"^\s*(\S+#\d+)", out, re.MULTILINE)

    (out, top), (_, whole) = shown(3), shown(1000)
    assert len(whole) > 9
    assert (top, f"top 3 of {len(whole)}" in out) == (whole[:3], True)
