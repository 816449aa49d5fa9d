import re
from datetime import date

import pytest

from revtide.model.rules import Rules
from revtide.settings import Settings
from revtide.settings.loading import load_settings
from revtide.support.errors import RevtideError
from tests.support.processes import ROOT

EXAMPLE = ROOT / "config" / "revtide.toml"


@pytest.fixture
def load(tmp_path):
    def load(text, command=None, **flags):
        path = tmp_path / "revtide.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings({"config": path, **flags}, command)

    return load


def test_a_flag_beats_a_variable_which_beats_a_commands_table_which_beats_the_file(load, monkeypatch):
    text = "port = 1\n[serve]\nport = 2\n"
    assert (load(text, "worker").port, load(text, "serve").port) == (1, 2)
    monkeypatch.setenv("REVTIDE_PORT", "3")
    assert (load(text, "serve").port, load(text, "serve", port="4").port) == (3, 4)


def test_a_file_saved_by_notepad_means_the_same(load):
    text = 'as-of = 2024-06-30\nwindows = ["30d", "7d"]\n\n[aliases]\nJDoe-Work = "JDoe"\n'
    clean, saved = load(text), load(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert clean == saved
    assert (saved.as_of, saved.windows, saved.aliases) == (
        date(2024, 6, 30),
        ("7d", "30d"),
        {"jdoe-work": "jdoe"},
    )


def test_lists_and_tables_can_be_written_in_variables(monkeypatch):
    monkeypatch.setenv("REVTIDE_EXTRA_BOTS", "Jenkins, ci")
    monkeypatch.setenv("REVTIDE_RENAMED_REPOS", "a/first=a/second,a/second=a/third")
    monkeypatch.setenv("REVTIDE_WINDOWS", '["2d"]')
    settings = load_settings({})
    assert (settings.extra_bots, settings.windows) == (("ci", "jenkins"), ("2d",))
    assert settings.renamed_repos == {"a/first": "a/third", "a/second": "a/third"}


def test_db_on_the_command_line_leaves_the_files_broker(load):
    assert load('broker = "kafka:9092"', db="here.db").broker is None


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("brokr = 1", "no setting 'brokr'; did you mean 'broker'?"),
        ('windows = ["1 week"]', "windows: '1 week' is not a window"),
        ('broker = "localhost"', "broker: write HOST:PORT"),
        ('aliases = {a = "b", b = "a"}', "a and b lead to each other"),
        ('renamed_repos = {mxnet = "apache/mxnet"}', "'mxnet' is not owner/repo"),
        ("db = C:\\mail", "is not valid TOML"),
        ("port = 1".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_in_the_file_is_named(load, text, named):
    with pytest.raises(RevtideError, match=re.escape(named)):
        load(text)


def test_the_example_names_every_setting_and_shows_the_default_rules(load):
    uncommented = re.sub(r"(?m)^# (?=\w+ = )", "", EXAMPLE.read_text())
    secrets = {name for name, field in Settings.model_fields.items() if "SecretStr" in str(field.annotation)}
    named = set(re.findall(r"(?m)^(\w+) = ", uncommented))
    assert named == {name.rstrip("_") for name in Settings.model_fields} - secrets - {"config", "reset"}
    examples = {"bot_logins", "extra_bots", "people", "endorsements"}
    examples |= {"renamed_repos", "aliases", "excluded_events", "merge_endorsements"}
    assert set(load(uncommented).rules().differences(Rules())) == examples
    assert load(EXAMPLE.read_text()).rules() == Rules()


def test_a_setting_that_slipped_under_a_table_is_refused_by_its_name(load):
    with pytest.raises(RevtideError, match=r"'silent_days' stands under \[aliases\]"):
        load('[aliases]\nhost = "bob"\nsilent_days = 30\n')
    with pytest.raises(RevtideError, match=r"'extra_bots' stands under \[projects\]: move it to the top"):
        load('[projects]\ntools = ["a/b"]\nextra_bots = ["ci"]\n')
    with pytest.raises(RevtideError, match=r'as tools = \["owner/repo"\]'):
        load('[projects.tools]\nrepos = ["a/b"]\n')
    assert load('[projects]\nformat = ["a/format"]\n').projects == {"format": ("a/format",)}
