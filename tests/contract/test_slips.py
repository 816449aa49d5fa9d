"""An operator's ordinary slips lose nothing, leak nothing and undo no setting."""

import json
import shlex
import socket
import subprocess
from pathlib import Path

import pytest

from revtide.settings import Settings
from revtide.support.errors import RevtideError
from tests.support.mails import mbox, notification
from tests.support.preloaded import Popen
from tests.support.processes import PATIENCE, PROGRAM, eventually
from tests.support.traffic import AS_OF, event, traffic

CHOICES = 'extra_bots = ["builder"]\naliases = { ada-at-work = "ada" }\ndrop_text = true\n'
SECRET = "a remark that must not be kept"


def comment(actor, number):
    return notification("comment", actor=actor, comment_id=number, text=SECRET)


def file_with(runner, name, content):
    (path := runner.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def advised(message):
    """The command that a message gives, without the program's name."""
    return shlex.split(message.split("`")[1])[1:]


def test_rules_and_drop_text_outlast_commands_that_do_not_name_them(runner, cli):
    config = file_with(runner, "revtide.toml", CHOICES)
    runner.run("ingest", file_with(runner, "a.mbox", mbox([comment("builder", 1)])), "--config", config)
    runner.run("deliver", stdin=comment("ada-at-work", 2))
    cli("rejected", "--retry", on=runner)

    rows = runner.rows("reviewers", "now")
    assert {login: row["is_bot"] for login, row in rows.items()} == {"builder": True, "ada": False}
    assert [one["text"] for _, one in runner.read("events")] == [None, None]

    runner.run("deliver", "--no-drop-text", stdin=comment("ada", 3))
    runner.run("deliver", stdin=comment("ada", 4))
    assert [one["text"] for _, one in runner.read("events")] == [None, None, SECRET, SECRET]


def test_a_file_that_lacks_a_stored_rule_is_told_the_command_that_resets_it(runner, cli):
    runner.write([event("comment", actor="builder")])
    cli("rebuild", "--extra-bots", "builder", on=runner)
    told = cli("init", "--config", file_with(runner, "other.toml", "stalled_days = 3"), on=runner).err
    assert "extra_bots stays" in told
    assert runner.rows("reviewers", AS_OF)["builder"]["is_bot"]

    runner.stop_workers()
    cli(*advised(told), on=runner)
    cli("init", on=runner)
    assert not runner.rows("reviewers", AS_OF)["builder"]["is_bot"]
    assert runner.rules().stalled_days == 3


def test_a_producer_leaves_a_chosen_rule_to_the_rebuild_that_it_advises(kafka, cli):
    cli("init", "--aliases", "a=b", on=kafka)
    told = cli("init", "--aliases", "a=c,d=e", on=kafka).err
    assert kafka.rules().aliases == {"a": "b"}

    cli(*advised(told), on=kafka)
    assert kafka.rows("reviewers", AS_OF) == {}
    assert kafka.rules().aliases == {"a": "c", "d": "e"}


def test_a_running_feed_keeps_a_rule_that_a_rebuild_set_beside_it(embedded, cli):
    path = file_with(embedded, "a.mbox", mbox([comment("builder", 1)]))
    embedded.spawn("ingest", "--follow", path, "--extra-bots", "other")
    eventually(lambda: embedded.db.exists() and embedded.rows("reviewers"))
    cli("rebuild", "--extra-bots", "builder")
    with path.open("ab") as file:
        file.write(mbox([comment("builder", 2)]))

    eventually(lambda: len(embedded.read("events")) == 2)
    assert embedded.rows("reviewers")["builder"]["is_bot"]


def test_mail_for_a_mistyped_store_is_deferred_and_nothing_is_made(runner, cli):
    assert runner.run("deliver", stdin=comment("ada", 1), check=False).returncode == 75
    for command in (["rejected"], ["rejected", "--retry"], ["rebuild"], ["status"], ["show", "alerts"]):
        with pytest.raises(RevtideError, match=r"no (store|topics)"):
            cli(*command, on=runner)
    assert not (runner.topics() if runner.name == "kafka" else runner.db.exists())

    cli("init", on=runner)
    runner.run("deliver", stdin=comment("ada", 1))
    assert len(runner.read("events")) == 1


def test_writers_refuse_a_day_in_the_future(runner):
    runner.write([event("comment")])
    for command in ("deliver", "rebuild", *["worker"] * (runner.name == "kafka")):
        assert "in the future" in runner.refusal(command, "--as-of", "2999-01-01", stdin=b"")


@pytest.fixture
def subscribed(runner):
    """Runs a group's subscriber with these flags, and pipes its output into a shell command."""
    if runner.name == "embedded":
        runner.configure(as_of=AS_OF)
    runner.write(traffic(3, 60))
    runner.catch_up(AS_OF)
    command = [*PROGRAM, "subscribe", "reviewers", "--once", "--group", "g", *runner.flags]

    def run(*flags, into="cat"):
        with Popen([*command, *flags], stdout=subprocess.PIPE) as subscriber:
            taken = subprocess.check_output(into, shell=True, stdin=subscriber.stdout)
        return subscriber.returncode, {json.loads(line)["login"] for line in taken.splitlines()}

    return run


def test_a_group_does_not_pass_lines_that_a_pipe_left_unread(runner, subscribed):
    everyone = runner.rows("reviewers").keys()
    takes_nothing = "python3 -c 'import select; select.select([0], [], [])'"
    assert subscribed(into=takes_nothing) == (1, set())
    assert subscribed(into="head -n 1")[0] == 1
    assert subscribed() == (0, everyone)
    assert subscribed() == (0, set())


def test_a_group_does_not_pass_lines_that_a_socket_left_unread(embedded):
    embedded.write(traffic(3, 60))
    command = [*PROGRAM, "subscribe", "reviewers", "--once", "--group", "g", *embedded.flags]

    def run(take):
        ours, theirs = socket.socketpair()
        with theirs:
            process = Popen(command, stdout=theirs)
        with ours:
            taken = take(ours)
        return process.wait(PATIENCE), taken

    assert run(lambda ours: len(ours.recv(1))) == (1, 1)
    assert run(lambda ours: len(list(ours.makefile()))) == (0, len(embedded.rows("reviewers")))


def test_advice_reaches_the_same_store_from_any_folder_and_holds_no_secret():
    assert Settings().command("deliver", anywhere=True).endswith(f"--db {Path.cwd() / 'revtide.db'}")
    settings = Settings(broker="kafka:9092", tls=True, sasl_username="ann", sasl_password="secret")
    assert settings.command("rebuild") == "revtide rebuild --broker kafka:9092 --tls --sasl-username ann"


def test_a_group_moves_only_when_the_command_that_got_the_batch_exits_0(runner, subscribed):
    assert subscribed("--exec", "cat >/dev/null; exit 3") == (1, set())
    assert subscribed("--exec", "cat") == (0, runner.rows("reviewers").keys())
    assert subscribed("--exec", "cat") == (0, set())
