"""What ``show`` says of history, of several repositories, and of what its figures rest on."""

import csv
import io

import pytest

from revtide.model.rules import Rules
from revtide.stages.history import filled
from revtide.stages.topology import ROW_MODELS
from revtide.support.errors import RevtideError
from tests.support.oracle import expected_rows
from tests.support.stories import story
from tests.support.traffic import AS_OF, REPOS, event, traffic

TWO = [
    *story(1, "alice: opened", "bob: Why?", "carol: merged", ago=70),
    *story(2, "alice: opened", "bob: How?", "carol: Hm", "carol: So", ago=0),
    *story(1, "alice: opened", "bob: One", "bob: Two", "bob: Three", repo="acme/gears", ago=0),
]


def test_history_is_by_month_unless_told_otherwise_in_every_format(embedded, cli):
    embedded.write(TWO)

    def periods(*args):
        return [row["period"] for row in cli("show", "history", "--format", "jsonl", *args).rows]

    assert periods("--repo", "acme/widgets") == ["2024-04", "2024-05", "2024-06"]
    assert periods("--repo", "acme/w*", "--every", "Week") == [f"2024-W{week}" for week in range(16, 27)]
    assert periods("2024-w26") == ["2024-W26"] * 2
    table = csv.DictReader(io.StringIO(cli("show", "history", "--format", "csv").out))
    assert [row["review_comments"] for row in table] == ["3", "1", "0", "3"]
    shown = cli("show", "history", "acme/widgets").words
    assert "2024-04 1 1 0 0 1 1 1m 2m 2024-05 0 0 0 0 0 0 - -" in shown
    assert "Review comments ▃▁█" in shown
    assert "2024-04" not in cli("show", "history", "--limit", 2).out
    assert "reviewers 1 bob" in cli("show", "history", "acme/widgets@2024-04").words
    with pytest.raises(RevtideError, match=r"--every: .*'month' or 'week'"):
        cli("show", "history", "--every", "year")


def test_history_says_when_its_last_zeros_may_only_be_missing_mail(embedded, cli):
    embedded.write(TWO + story(1, "alice: opened", "bob: Why?", repo="acme/old", ago=200))
    assert "shows no work after 2023-12" in cli("show", "history", "--repo", "acme/old", "--limit", 2).words
    assert "shows no work" not in cli("show", "history").words


def test_table_of_several_repositories_counts_a_person_once(embedded, cli):
    embedded.write(TWO)
    assert "2024-06 2 0 0 2 6 2 1m -" in cli("show", "history").words
    for flags in (["--repo", "acme/*"], ["--combined"]):
        assert "All 2 together 2 0 0 2 2 1m" in cli("show", "repositories", *flags).words


@pytest.mark.parametrize("topic", ["history", "repositories"])
def test_combined_figures_are_those_of_one_repository_with_all_the_pull_requests(embedded, cli, topic):
    embedded.write(events := traffic(3, 400))
    rules = Rules(renamed_repos={"acme/gears": "acme/widgets"})  # No two stories share a number.
    expected = expected_rows([one for one in events if one.repo.startswith("acme/")], AS_OF, rules)[topic]
    found = cli("show", topic, "--repo", "acme/*", "--combined", "--as-of", AS_OF, "--format", "jsonl").rows
    assert found
    wanted = [row | {"repo": "acme/*"} for row in expected.values() if row.get("unit") != "week"]
    if topic == "repositories":  # Merges that one of them hides are missing from the sum too.
        each = expected_rows(events, AS_OF, Rules())[topic]
        wanted[0]["merges_unreported"] = any(each[repo]["merges_unreported"] for repo in REPOS[:2])
    rows = [ROW_MODELS[topic].model_validate(row) for row in wanted]
    assert found == [
        row.model_dump(mode="json") for row in (filled(rows, AS_OF) if topic == "history" else rows)
    ]


def test_reviewers_of_one_repository_are_ranked_by_its_figures_and_json_stays_whole(embedded, cli):
    embedded.write(TWO)
    assert "bob 4 4 5 3 0 0 0 1m carol 2 2 2 1 1" in cli("show", "reviewers").words
    widgets = ("--repo", "acme/widgets")
    assert "carol 2 2 2 1 1 0 0 2m bob 1 1 2 2 0 0 0 1m" in cli("show", "reviewers", *widgets).words
    assert "review comments 2 " in cli("show", "reviewers", "bob", *widgets).words
    (flat,) = csv.DictReader(io.StringIO(cli("show", "reviewers", "bob", *widgets, "--format", "csv").out))
    assert (flat["review_comments"], flat["review_comments_7d"]) == ("2", "1")
    assert cli("show", "reviewers", "bob", *widgets, "--format", "jsonl").rows[0]["review_comments"] == 5


def test_one_who_merges_in_silence_is_named_though_the_table_is_full(embedded, cli):
    embedded.write(story(1, "alice: opened", "bob: Fine", "carol: merged"))
    assert "Most merges for others in 30d: carol (1)." in cli("show", "reviewers", "--limit", 1).words


@pytest.mark.parametrize(
    ("arguments", "marked"),
    [
        (["reviewers"], "bob 1 1 1 1 ? "),
        (["reviewers", "bob"], "merges ? "),
        (["repositories"], "acme/widgets 1 ? 1"),
        (["repositories", "acme/widgets"], "merged ? ? ? ?"),
        (["history"], "2024-06 1 ? 1"),
        (["history", "--combined"], "2024-06 1 ? 1"),
    ],
)
def test_project_that_merges_by_script_is_not_shown_zero_merges(embedded, cli, arguments, marked):
    embedded.write(story(1, "alice: opened", "bob: LGTM", "asfgit: closed"))
    shown = cli("show", *arguments).words
    assert marked in shown
    assert "Merges are not known in acme/widgets" in shown


def test_mail_that_begins_late_marks_the_backlog_and_the_comments(embedded, cli):
    views = (["repositories"], ["repositories", "acme/widgets"], ["history"], ["history", "2024-06"])
    embedded.write(story(1, "alice: opened", "carol: Hm"))
    assert not any("≥" in cli("show", *view).out for view in views)
    embedded.write(story(2, "bob: Who wrote this?"))
    for view in views:
        assert "≥1" in (shown := cli("show", *view).words)
        assert "is a lower bound" in shown
    shown = cli("show", "reviewers").words
    assert ("bob *" in shown, "carol *" in shown) == (True, False)
    assert "* 1 comment is on pull requests of unknown author" in shown


def test_pull_request_shows_what_it_needs_and_that_its_number_was_used_before(embedded, cli):
    embedded.write(
        story(1, "alice: opened", "bob: merged", ago=400) + story(1, "carol: opened", title="Anew")
    )
    assert "acme/widgets#1 † open 0 0 first review" in cli("show", "pull-requests").words
    for view in ([], ["1"]):
        assert "An earlier pull request had the same number" in cli("show", "pull-requests", *view).words


def test_old_name_of_a_repository_or_a_person_finds_the_present_one(embedded, cli):
    embedded.write([event("comment", actor="bob")])
    rules = ("--renamed-repos", "acme/widgets=acme/things", "--aliases", "bob=robert", "--format", "jsonl")
    assert [
        row["login"] for row in cli("show", "reviewers", "bob", "--repo", "acme/widgets", *rules).rows
    ] == ["robert"]
