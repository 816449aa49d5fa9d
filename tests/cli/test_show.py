import csv
import io
import re
import subprocess
import sys

import pytest

from revtide.settings.loading import COMMANDS
from tests.support.runners import revtide
from tests.support.traffic import event, traffic

TITLE = "\x1b[2J\x1b]0;x\x07 [bold]loud[/bold] \u202e[/]"


def test_tables_fit_80_columns(embedded):
    long = {"repo": "apache/" + "incubator-" * 5, "actor": "a-login-of-thirty-nine-characters-in-all"}
    embedded.write(
        [*traffic(1, 300), *(event("comment", comment_id=n, title="word " * 50, **long) for n in range(99))]
    )
    for what in ("reviewers", "pull-requests", "repositories", "alerts"):
        lines = embedded.run("show", what, "--as-of", "2024-06-30", env={"COLUMNS": "80"}).stdout.splitlines()
        assert len(lines) > 4
        assert max(map(len, lines)) <= 80
        assert "…" not in "".join(lines)


@pytest.mark.parametrize("arguments", [["pull-requests"], ["pull-requests", "acme/widgets#1"], ["alerts"]])
def test_escapes_and_markup_in_a_title_are_shown_not_obeyed(embedded, arguments):
    embedded.write([event("opened", title=TITLE)])
    shown = embedded.run("show", *arguments, "--as-of", "2024-07-09", env={"COLUMNS": "200"}).stdout
    assert r"\x1b[2J\x1b]0;x\x07 [bold]loud[/bold] \u202e[/]" in shown
    assert not re.search("[\x1b\x07\u202e]", shown)


def test_bots_are_hidden_unless_asked_for_and_csv_has_every_row(embedded):
    embedded.write([event("comment", actor=f"p{n}") for n in range(30)] + [event("comment", actor="ci[bot]")])

    def logins(*flags):
        shown = embedded.run("show", "reviewers", "--format", "csv", *flags).stdout
        return {row["login"] for row in csv.DictReader(io.StringIO(shown))}

    assert len(logins()) == 30
    assert logins("--bots") - logins() == {"ci[bot]"}


def test_a_key_that_has_no_row_is_named(embedded):
    embedded.write([event("comment")])
    done = embedded.run("show", "pull-requests", "acme/widgets#9")
    assert (done.stdout, done.stderr) == ("", "No pull requests matching acme/widgets#9 as of 2024-06-30.\n")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [([], "there is no store at"), (["--as-of", "31/12/2024"], "YYYY-MM-DD"), (["--format", "xml"], "'xml'")],
)
def test_a_mistake_gets_one_line_and_makes_no_store(embedded, arguments, named):
    assert named in embedded.refusal("show", "reviewers", *arguments)
    assert not embedded.db.exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(command):
    assert f"revtide {command} " in revtide(command, "--help").stdout.partition("Examples:")[2]


@pytest.mark.parametrize("arguments", [["--help"], ["parse", "-"], ["show", "reviewers"]])
def test_light_commands_do_not_import_faust(embedded, arguments):
    embedded.write([event("comment")])
    command = [sys.executable, "-X", "importtime", "-m", "revtide", *arguments]
    done = subprocess.run(command, input="", capture_output=True, text=True, cwd=embedded.folder, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pydantic" in imported
    assert not {"faust", "aiokafka", "fastapi"} & imported
