import csv
import io
import json

import pytest

from revtide.support.errors import RevtideError
from tests.support.stories import story
from tests.support.traffic import AS_OF

WORK = [
    *story(1, "alice: opened", "bob: LGTM", "Bob: merged", ago=9),
    *story(2, "alice: opened", "carol: LGTM", ago=1),
    *story(3, "bob: opened", "carol: Needs a test", ago=2),
    *story(4, "alice: opened", "bob: Why?", "alice: Because", ago=3),
    *story(5, "alice: opened", "bob: Why?", "alice: Because. @BOB, do you agree?", ago=20),
    *story(6, "alice: opened", "carol: cc @bob", ago=4),
    *story(7, "alice: opened", ago=0),
    *story(8, "alice: opened", "bob: Why?", "alice: Because", ago=91),
    *story(9, "alice: opened", "alice: @bob?", "alice: closed"),
    *story(10, "alice: opened", "alice: @bob?", "bob: Please rebase"),
    *story(11, "dave: @bob, is this one still open?"),
    *story(1, "alice: opened", "carol: LGTM", repo="acme/gears"),
    *story(2, "alice: opened", "carol: @bob?", repo="acme/gears", ago=6),
]
BOBS = [
    (3, "yours"),
    (7, "suggested"),
    (2, "merge"),
    (4, "replied"),
    (6, "asked"),
    (2, "asked"),
    (5, "asked"),
]


def queue(cli, *args, **options):
    return [
        (row["number"], row["reason"]) for row in cli("inbox", *args, "--format", "jsonl", **options).rows
    ]


def test_each_pull_request_comes_once_with_the_likeliest_first_on_either_runner(runner, cli):
    runner.write(WORK)
    runner.catch_up(AS_OF)
    items = cli("inbox", "bob", *runner.day_flags(), "--format", "jsonl", on=runner).rows
    assert [(item["number"], item["reason"]) for item in items] == BOBS
    printed = runner.run("subscribe", "queue", "--key", "@Bob", "--once").stdout
    rows = [row for row in map(json.loads, printed.splitlines()) if not row["dormant"]]
    assert sorted(row["turn"] for row in rows) == sorted(
        item["turn"] for item in items if item["number"] != 7
    )


def test_table_folds_the_older_and_counts_what_it_leaves_out(embedded, cli):
    embedded.write(WORK)
    shown = cli("inbox", "bob", "--limit", 3)
    assert shown.out.startswith("7 pull requests wait for bob, as of 2024-06-30\n")
    assert (
        "acme/widgets#2 1d Fix the build merge endorsed by carol (1; merges here usually have 1)"
        in shown.words
    )
    assert "And 3 more, which --limit 6 shows. 1 older one is folded away" in shown.words
    assert "1 dormant pull request is left out" in shown.words
    assert "also asked on acme/widgets#11" in shown.words
    assert ["#5" in cli("inbox", "bob", *flags).out for flags in ([], ["--older"])] == [False, True]
    assert "1 dormant" in cli("inbox", "bob", "--format", "jsonl").err
    assert queue(cli, "bob", "--dormant") == [(8, "replied")]


def test_a_day_or_a_reason_narrows_the_queue_and_the_rest_is_counted(embedded, cli):
    embedded.write(WORK)
    for since in ("2024-06-28", "3d"):
        assert queue(cli, "bob", "--since", since) == BOBS[:3]
    assert queue(cli, "bob", "--reason", "Merge, yours") == [(3, "yours"), (2, "merge")]
    assert "7 more are left out" in cli("inbox", "bob", "--reason", "requested").words


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["bob", "--since", "monday"], "neither a day"),
        (["bob", "--reason", "askd"], "--reason: .*asked"),
        (["--reason", "asked"], "needs a login"),
        (["bob", "--needs", "merge"], "takes no login"),
    ],
)
def test_a_filter_that_cannot_apply_is_refused(embedded, cli, arguments, said):
    embedded.write(WORK)
    with pytest.raises(RevtideError, match=said):
        cli("inbox", *arguments)


def test_an_unreviewed_pull_request_goes_to_three_who_review_its_like(embedded, cli):
    embedded.write([
        *story(1, "zoe: opened", "ann: Why?", "bob: Why?", "cy: Why?", "ghost: Why?", title="Tune it"),
        *story(2, "zoe: opened", "dee: Why?", title="Tune the wallet"),
        *story(3, "yan: opened", title="Wallet: more"),
        *story(4, "yan: opened", title="[WIP] Wallet: even more"),
    ])  # fmt: skip
    people = ("ann", "bob", "cy", "dee", "ghost", "yan", "zoe")
    offers = {login: queue(cli, login, "--reason", "suggested") for login in people}
    assert [login for login, some in offers.items() if some] == ["ann", "dee", "zoe"]
    assert offers["dee"] == [(3, "suggested")]


def test_login_may_be_typed_in_any_way_and_an_alias_is_the_person(embedded, cli):
    embedded.write(WORK)
    for typed in ("BOB", "@Bob", " bob ", "https://github.com/Bob/"):
        assert queue(cli, typed) == BOBS
    for typed in ("@Bob", "robert"):
        assert queue(cli, typed, "--aliases", "bob=robert") == BOBS


def test_repositories_projects_and_an_earlier_day_narrow_the_queue(embedded, cli, monkeypatch):
    embedded.write(WORK)
    monkeypatch.setenv("REVTIDE_PROJECTS", '{"gears": ["acme/g*"]}')
    assert queue(cli, "bob", "--project", "gears") == [(2, "asked")]
    assert queue(cli, "bob", "--repo", "acme/gears", "--repo", "acme/w*") == BOBS
    assert queue(cli, "bob", "--as-of", "2024-06-24") == [(2, "asked"), (5, "asked"), (8, "replied")]
    table = csv.DictReader(io.StringIO(cli("inbox", "bob", "--project", "gears", "--format", "csv").out))
    assert [(row["repo"], row["since"]) for row in table] == [("acme/gears", "2024-06-24")]


def test_one_who_merged_only_their_own_is_told_only_of_their_own(embedded, cli):
    embedded.write(story(1, "alice: opened", "alice: merged", ago=5))
    embedded.write(story(2, "alice: opened", "bob: LGTM") + story(3, "bob: opened", "carol: LGTM"))
    assert queue(cli, "alice") == [(2, "merge")]


def test_where_a_script_merges_closing_for_others_counts_as_merging(embedded, cli):
    embedded.write(story(1, "alice: opened", "bob: closed", ago=5) + story(2, "alice: opened", "carol: LGTM"))
    assert (queue(cli, "bob"), queue(cli, "alice")) == ([(2, "merge")], [(2, "followed")])
    embedded.write(story(3, "alice: opened", "carol: merged"))
    assert queue(cli, "bob") == []


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["carl"], "nobody called 'carl' up to 2024-06-30. Did you mean carol?"),
        (["Jane Doe"], "Give a GitHub login"),
        (["ci[bot]"], "counted as a bot"),
        (["bob", "--repo", "acme/typo"], "no pull request in acme/typo"),
        (
            ["--repo", "acme/widget"],
            "no pull request in acme/widget up to 2024-06-30. Did you mean acme/widgets?",
        ),
        (["dave", "--repo", "acme/gears"], "nobody called 'dave' in acme/gears"),
        (["ghost"], "every deleted account"),
    ],
)
def test_a_mistyped_name_is_never_an_all_clear(embedded, cli, arguments, said):
    embedded.write(WORK)
    shown = cli("inbox", *arguments)
    assert said in shown.err
    assert shown.out == ""


def test_missing_store_and_empty_login_are_refused(embedded, cli):
    with pytest.raises(RevtideError, match="no store at"):
        cli("inbox", "bob")
    embedded.write(WORK)
    with pytest.raises(RevtideError, match="login is empty"):
        cli("inbox", "")


def test_attention_list_has_each_pull_request_once_with_what_it_needs_from_whom(embedded, cli):
    embedded.write([
        *story(1, "alice: opened", ago=80),
        *story(2, "alice: opened", "bob: Why?", ago=15),
        *story(3, "alice: opened", "bob: Why?", "carol: How?", "carol: When?", "alice: @dave?", ago=20),
        *story(4, "alice: opened", "carol: LGTM", ago=30),
        *story(5, "alice: opened", ago=8),
        *story(6, "alice: opened", "erin: merged", ago=0),
        *story(7, "alice: opened", ago=91),
    ])  # fmt: skip
    rows = cli("inbox", "--format", "jsonl").rows
    assert [(row["number"], row["rules"], row["why"]) for row in rows] == [
        (5, ["unanswered"], "needs a first review"),
        (2, ["stalled"], "needs an answer from alice"),
        (3, ["stalled"], "needs another look from dave, carol or bob"),
        (4, ["stalled"], "needs a merge from erin"),
        (1, ["stalled", "unanswered"], "needs a first review"),
    ]
    narrowed = cli("inbox", "--needs", "first-review,merge", "--longest-first", "--format", "jsonl").rows
    assert [row["number"] for row in narrowed] == [1, 4, 5]
    assert "4 more need something else" in cli("inbox", "--needs", "merge").words
    table = cli("show", "alerts")
    assert table == cli("inbox")
    assert table.out.count("acme/widgets#1") == 1
    assert len(cli("show", "alerts", "--format", "jsonl").rows) == 6
    assert cli("show", "alerts", "#3").out.startswith("1 pull request needs attention")


def test_project_where_all_went_silent_gets_no_all_clear(embedded, cli):
    embedded.write(story(1, "alice: opened", ago=200) + story(2, "alice: opened", "bob: merged", ago=0))
    assert (
        "1 dormant pull request is left out: `revtide show pull-requests --dormant --db"
        in cli("show", "alerts").words
    )
    assert [row["number"] for row in cli("show", "pull-requests", "--dormant", "--format", "jsonl").rows] == [
        1
    ]


def test_overloaded_people_come_by_their_load(embedded, cli):
    acts = ("alice: opened", "zoe: Why?", "bob: How?", "alice: So")
    embedded.write(story(1, *acts) + story(2, *acts[:2], "alice: So"))
    assert (
        "zoe has 2 pull requests awaiting review. bob has 1" in cli("inbox", "--overloaded-awaiting", 0).words
    )


def test_commands_that_lead_to_the_rest_keep_the_chosen_repositories(embedded, cli, monkeypatch):
    embedded.write(WORK)
    monkeypatch.setenv("REVTIDE_PROJECTS", '{"our tools": ["acme/w*"]}')
    assert (
        "`revtide inbox bob --dormant --repo 'acme/w*' --db" in cli("inbox", "bob", "--repo", "acme/w*").words
    )
    shown = cli("inbox", "--project", "our tools").words
    assert "`revtide show pull-requests --dormant --project 'our tools' --db" in shown
    shown = cli(
        "notify", "bob", "--dry-run", "--limit", 1, "--repo", "acme/widgets", "--repo", "acme/x"
    ).words
    assert "more: `revtide inbox bob --repo acme/widgets,acme/x`" in shown
