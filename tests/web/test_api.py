"""The API over awkward traffic, on both runners, against what the runner published."""

import json
import re
from collections import Counter
from contextlib import closing
from datetime import timedelta
from functools import cache
from itertools import islice
from statistics import median
from urllib.parse import quote

import pytest
from pydantic import BaseModel

from revtide.model.change import Change
from revtide.model.events import Provenance
from revtide.model.rows import History
from revtide.model.rules import Rules
from revtide.stages.history import filled
from revtide.stages.topology import ROW_TOPICS
from revtide.store.columns import built_in_schemas
from revtide.store.database import open_file, writing
from revtide.store.rows import RowWriter
from tests.support.in_process import cli  # noqa: F401
from tests.support.oracle import expected_rows
from tests.support.runners import EmbeddedRunner, KafkaRunner, eventually
from tests.support.stories import story
from tests.support.traffic import AS_OF, NOON, REPOS, event, traffic
from tests.web.serving import serving

DEFAULT_SORTS = {
    "pull-requests": "last_day", "reviewers": "review_comments", "repositories": "pull_requests",
    "history": "first_day", "alerts": "since",
}  # fmt: skip
WINDOWS = ("1d", "7d", "30d", "90d")
EVENTS = [*traffic(6, 1500, per_pull_request=4), event("comment", actor="helper", actor_is_bot=True)]
AS_ONE = Rules(renamed_repos={"acme/gears": "acme/widgets"})
"""Under these rules the oracle reads the project acme as one repository, since no two share a number."""


@cache
def expected_as_one(day):
    return expected_rows(EVENTS, day, AS_ONE, with_history=day == AS_OF)


@pytest.fixture(scope="module", params=["embedded", pytest.param("kafka", marks=pytest.mark.kafka)])
def store(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    on_kafka = request.param == "kafka"
    runner = (
        KafkaRunner(folder, request.getfixturevalue("broker").address) if on_kafka else EmbeddedRunner(folder)
    )
    with closing(runner):
        runner.write(EVENTS)
        runner.catch_up(AS_OF)
        yield runner


@pytest.fixture(scope="module")
def api(store):
    as_of = AS_OF if store.name == "embedded" else None
    with serving(store.settings(as_of=as_of, projects={"Acme": ["acme/*"]})) as client:
        eventually(lambda: client.get("status")["events_loaded"])
        yield client


@pytest.fixture(scope="module")
def published(store):
    """With the quiet periods, which readers fill in."""
    rows = store.published()
    periods = filled(map(History.model_validate, rows["history"].values()), AS_OF)
    return rows | {"history": {row.key: row.model_dump(mode="json") for row in periods}}


def field(row, path, descending=True):
    if path == "last_day" and "last_at" in row:
        return row["last_day"] and (row["last_day"], row["last_at"] or ("" if descending else "~"))
    for step in path.split("."):
        row = row[step]
    return row


def in_order(rows, sort, descending):
    """Nulls last, and ties by key."""
    keyed = [rows[key] for key in sorted(rows)]
    known = [row for row in keyed if field(row, sort) is not None]
    unknown = [row for row in keyed if field(row, sort) is None]
    return sorted(known, key=lambda row: field(row, sort, descending), reverse=descending) + unknown


@pytest.mark.parametrize("topic", ROW_TOPICS)
def test_every_sort_pages_through_exactly_the_published_rows(api, published, topic):
    assert published[topic]
    sorts = api.ask(f"/api/v1/{topic}?sort=none").json["detail"].partition(" one of ")[2].split(", ")
    assert len(sorts) > 3
    for sort in (one for one in sorts if one.count(".") == 0 or ".30d." in one):
        for order in ("asc", "desc"):
            found = api.items(topic, sort=sort, order=order, bots="true", limit=200)
            assert found == in_order(published[topic], sort, order == "desc"), (sort, order)


FILTERS = [
    ("pull-requests", {"repo": "ACME/Gears"}, lambda row: row["repo"] == "acme/gears"),
    ("pull-requests", {"repo": ["acme/gears", "other/*"]}, lambda row: row["repo"] != "acme/widgets"),
    ("pull-requests", {"repo": "acme/gears,acme/w*"}, lambda row: row["repo"].startswith("acme/")),
    ("pull-requests", {"project": "acme"}, lambda row: row["repo"].startswith("acme/")),
    ("pull-requests", {"needs": "merge"}, lambda row: row["needs"] == "merge"),
    ("pull-requests", {"dormant": "true"}, lambda row: row["dormant"]),
    ("pull-requests", {"ended_by": "BOB"}, lambda row: row["ended_by"] == "bob"),
    ("history", {"every": "week", "repo": "acme/*"},
     lambda row: row["unit"] == "week" and "acme" in row["repo"]),
    ("pull-requests", {"state": "open"}, lambda row: row["state"] == "open"),
    ("pull-requests", {"waiting_on": "author"}, lambda row: row["waiting_on"] == "author"),
    ("pull-requests", {"reviewer": "Alice"}, lambda row: "alice" in row["reviewed_by"]),
    ("pull-requests", {"author": "@ivan"}, lambda row: row["author"] == "ivan"),
    ("pull-requests", {"q": "überARBEITUNG 数据"}, lambda row: "数据" in (row["title"] or "")),
    ("pull-requests", {"q": "数据"}, lambda row: "数据" in (row["title"] or "")),
    ("pull-requests", {"q": "acme/"}, lambda row: row["repo"].startswith("acme/")),
    (
        "pull-requests",
        {"reviewer": "bob", "repo": "acme/widgets", "state": "open", "q": "add"},
        lambda row: "bob" in row["reviewed_by"] and row["repo"] == "acme/widgets" and row["state"] == "open"
        and "add" in (row["title"] or "").lower(),
    ),
    ("reviewers", {}, lambda row: not row["is_bot"]),
    ("reviewers", {"q": "[bot]", "bots": "true"}, lambda row: "[bot]" in row["login"]),
    ("reviewers", {"repo": "acme/gears"}, lambda row: "acme/gears" in row["repos"] and not row["is_bot"]),
    ("repositories", {"q": "acme"}, lambda row: "acme" in row["repo"]),
    ("repositories", {"repo": "acme/gears"}, lambda row: row["repo"] == "acme/gears"),
    ("alerts", {"rule": "stalled", "repo": "acme/gears"},
     lambda row: row["rule"] == "stalled" and "acme/gears" in row["repos"]),
]  # fmt: skip


@pytest.mark.parametrize(("topic", "asked", "passes"), FILTERS)
def test_filter_gives_the_rows_that_pass_it_in_order(api, published, topic, asked, passes):
    rows = {key: row for key, row in published[topic].items() if passes(row)}
    assert 0 < len(rows) < len(published[topic])
    expected = in_order(rows, DEFAULT_SORTS[topic], topic not in ("alerts", "history"))
    assert api.items(topic, **asked, limit=25) == expected
    assert api.get(topic, **asked, limit=1)["total"] == len(expected)


@pytest.mark.parametrize("words", ['"', 'fix" OR "add', "NEAR(fix the)", "%%%", "f*x", "'; --", "a\0zzz"])
def test_search_takes_query_syntax_as_plain_text(api, words):
    assert api.items("pull-requests", q=words) == []


def test_filters_that_contradict_each_other_give_an_empty_page(api):
    assert api.get("pull-requests", state="merged", waiting_on="author") == {
        "items": [],
        "next": None,
        "total": 0,
    }


def test_one_row_is_found_by_its_key_however_that_is_written(api, published):
    for topic, rows in published.items():
        for key in (min(rows), max(rows)):
            for written in (quote(key, safe=""), quote(key.upper()), quote(key.replace("#", "/"))):
                assert api.get(f"{topic}/{written}") == rows[key]


def test_timelines_account_for_every_comment_once(api, published):
    for key, row in islice(published["pull-requests"].items(), 30):
        events = api.items(f"pull-requests/{quote(key, safe='')}/events")
        counts = Counter(one["counts_as"] for one in events)
        assert [counts["review_comment"], counts["author_reply"], counts["bot_comment"]] == [
            row["review_comments"], row["author_replies"], row["bot_comments"],
        ]  # fmt: skip
        moments = [(one["day"] or "", one["time"] or "") for one in events]
        assert moments == sorted(moments)
    for login, row in published["reviewers"].items():
        counts = Counter(
            one["counts_as"] for one in api.items(f"reviewers/{quote(login)}/events", limit=1000)
        )
        assert counts["review_comment"] + counts["bot_comment"] == row["review_comments"]
        assert counts["author_reply"] == row["author_replies"]


def test_a_persons_timeline_is_the_same_in_small_pages_and_in_either_order(api):
    whole = api.items("reviewers/erin/events", limit=1000)
    assert api.items("reviewers/erin/events", limit=30) == whole
    assert api.items("reviewers/erin/events", limit=30, order="asc") == whole[::-1]


@pytest.mark.parametrize("window", WINDOWS)
def test_activity_agrees_with_the_published_windows(api, published, window):
    for repo in REPOS:
        found, row = api.get("activity", repo=repo, window=window), published["repositories"][repo]
        figures = row["windows"][window]
        shared = found["window"].keys() & figures.keys()
        assert len(shared) == 11
        assert {name: found["window"][name] for name in shared} == {name: figures[name] for name in shared}
        assert {one["login"]: one["review_comments"] for one in found["reviewers"]} == figures[
            "top_reviewers"
        ]
        assert found["backlog"] == row["backlog"]
        inside = [step for step in found["steps"] if step["first_day"] >= found["window"]["first_day"]]
        assert sum(step["review_comments"] for step in inside) == figures["review_comments"]
    for one in api.get("activity", window=window)["reviewers"]:
        assert (
            one["pull_requests"] == published["reviewers"][one["login"]]["windows"][window]["pull_requests"]
        )


@pytest.mark.parametrize("days", [7, 30])
def test_a_projects_window_and_the_one_before_are_the_oracles_over_all_its_pull_requests(api, days):
    found = api.get("activity", project="acme", window=f"{days}d")
    for name, day in (("before", AS_OF - timedelta(days)), ("window", AS_OF)):
        figures = expected_as_one(day)["repositories"]["acme/widgets"]["windows"][f"{days}d"]
        shared = found[name].keys() & figures.keys()
        assert {one: found[name][one] for one in shared} == {one: figures[one] for one in shared}
    merges = {one["login"]: one["merges"] for one in found["reviewers"] + found["mergers"] if one["merges"]}
    assert merges == figures["top_mergers"] != {}


def test_a_projects_history_is_the_oracles_and_one_repositorys_is_the_published(api, published):
    rows = expected_as_one(AS_OF)["history"].values()
    for unit in ("month", "week"):
        wanted = [
            row | {"repo": "acme/*"} for row in rows if (row["repo"], row["unit"]) == ("acme/widgets", unit)
        ]
        found = api.items("combined-history", project="acme", unit=unit, limit=10)
        whole = filled(map(History.model_validate, wanted), AS_OF)
        assert found == [row.model_dump(mode="json") for row in whole]
        alone = {"repo": "acme/gears", "unit": unit}
        assert api.items("combined-history", **alone) == api.items("history", **alone) != []


def amounts(api, route="pull-requests", **asked):
    """What each row of a figure's list adds to it, in the order of that."""
    page = api.get(route, **asked, sort="amount", limit=1000)
    assert list(page["amounts"]) == [row["key"] for row in page["items"]]
    found = list(page["amounts"].values())
    assert page["total"] == len(found)
    assert found == sorted(found, reverse=True)
    assert page["amount"] in (None, sum(found))
    return found


def middle(times):
    return median(times) if times else None


def hold_lists_to(api, row, **days):
    """The figures that a period and a window share."""
    for figure in ("opened", "merged", "closed", "backlog", "review_comments", "author_replies"):
        if figure in row:
            assert sum(amounts(api, figure=figure, **days)) == row[figure], (days, figure)
    assert middle(amounts(api, figure="first_response", **days)) == row["median_first_response_seconds"], days
    assert middle(amounts(api, figure="merge_time", **days)) == row["median_merge_seconds"], days
    if "as_it_stood" not in days:
        people = amounts(api, "reviewers", figure="review_comments", **days)
        assert len(people) == row["active_reviewers"], days


@pytest.mark.parametrize(("scope", "unit"), [("acme/gears", "week"), ("acme/*", "month")])
def test_each_figure_of_the_history_leads_to_exactly_what_it_counts(api, scope, unit):
    rows = api.items("combined-history", repo=scope, unit=unit)
    assert all(any(row[figure] for row in rows) for figure in ("opened", "merged", "closed", "backlog"))
    for row in rows[-7:]:
        days = {"repo": scope, "period": row["period"]}
        hold_lists_to(api, row, **days)
        assert sum(amounts(api, figure="merges", **days)) == sum(row["mergers"].values())
    assert api.get("pull-requests", period="2031-01", figure="backlog")["total"] == 0


def test_each_step_of_a_chart_leads_to_exactly_what_it_counts(api):
    found = api.get("activity", window="30d")
    for step in [found["before"], *found["steps"][::3]]:
        day = found["window" if step["last_day"] > found["before"]["last_day"] else "before"]["last_day"]
        hold_lists_to(api, step, period=f"{step['first_day']}..{step['last_day']}", as_it_stood=day)


@pytest.mark.parametrize("window", ["7d", "90d"])
def test_each_figure_of_a_repository_leads_to_exactly_what_it_counts(api, published, window):
    for repo, row in published["repositories"].items():
        figures, days = row["windows"][window], {"repo": repo, "window": window}
        hold_lists_to(api, figures, **days)
        assert len(amounts(api, figure="backlog_at_start", **days)) == figures["backlog_at_start"]
        assert len(amounts(api, "reviewers", figure="new_reviewers", **days)) == figures["new_reviewers"]
        for path, comments in figures["top_files"].items():
            assert sum(amounts(api, figure="file", path=path, **days)) == comments
        for count in ("unanswered", "without_opening"):
            assert api.get("pull-requests", repo=repo, **{count: "true"})["total"] == row[count] > 0


def test_each_figure_of_a_person_leads_to_exactly_what_it_counts_undated_comments_included(api, published):
    assert any(one.day is None and one.kind == "comment" for one in EVENTS)
    for login in ("alice", "bob", "erin"):
        row, recent = published["reviewers"][login], published["reviewers"][login]["windows"]["30d"]
        for figures, days in ((row, {}), (recent, {"window": "30d"})):
            reviewed = amounts(api, figure="review_comments", reviewer=login, **days)
            assert (sum(reviewed), len(reviewed)) == (figures["review_comments"], figures["pull_requests"])
            assert sum(amounts(api, figure="merges", reviewer=login, **days)) == figures["merges"]
        assert sum(amounts(api, figure="author_replies", reviewer=login)) == row["author_replies"]
        times = amounts(api, figure="response", reviewer=login, window="30d")
        assert middle(times) == recent["median_response_seconds"]
        for path, comments in row["top_files"].items():
            assert sum(amounts(api, figure="file", path=path, reviewer=login)) == comments


SAME_QUESTIONS = [
    ("pull-requests --repo acme/* --dormant", "pull-requests", {"repo": "acme/*", "dormant": "true"}),
    ("pull-requests 7", "pull-requests", {"key": "7"}),
    ("reviewers --repo acme/gears", "reviewers", {"repo": "acme/gears"}),
    ("reviewers --bots", "reviewers", {"bots": "true"}),
    ("repositories", "repositories", {}),
    ("history --every week --repo acme/gears", "history", {"unit": "week", "repo": "acme/gears"}),
    ("history --combined --repo acme/*", "combined-history", {"repo": "acme/*"}),
    ("alerts --repo other/tools.js", "alerts", {"repo": "other/tools.js"}),
]


@pytest.mark.parametrize(("command", "route", "asked"), SAME_QUESTIONS)
def test_command_line_and_api_give_the_same_rows(api, store, cli, command, route, asked):  # noqa: F811
    shown = cli("show", *command.split(), "--format", "jsonl", *store.day_flags(), on=store).rows
    assert shown
    assert {row["key"]: row for row in shown} == {row["key"]: row for row in api.items(route, **asked)}


def test_command_line_and_api_give_the_same_figures_of_a_project_and_the_same_advice(api, store, cli):  # noqa: F811
    def ask(*command):
        return cli(*command, "--repo", "acme/*", "--format", "jsonl", *store.day_flags(), on=store).rows

    [whole], found = ask("show", "repositories", "--combined"), api.get("activity", repo="acme/*")
    for row, other in ((whole, found), (whole["windows"]["30d"], found["window"])):
        shared = row.keys() & other.keys() - {"merges_unreported"}
        assert {name: row[name] for name in shared} == {name: other[name] for name in shared}
    assert ask("inbox") == api.items("attention", repo="acme/*") != []
    assert ask("inbox", "alice") == api.get("inbox/alice", repo="acme/*")["items"] != []


def test_repositories_whose_mail_began_late_keep_their_lower_bound_together(embedded, cli):  # noqa: F811
    embedded.write(story(5000, "alice: opened") + story(5000, "bob: opened", repo="acme/gears", ago=40))
    assert "All 2 together 1 0 0 ≥2" in cli("show", "repositories", "--repo", "acme/*").words
    assert "2024-06 1 0 0 ≥2" in cli("show", "history").words
    with serving(embedded.settings()) as api:
        bounds = [(row["backlog"], row["backlog_is_lower_bound"]) for row in api.items("combined-history")]
        assert bounds == [(1, True), (2, True)]


def test_overloaded_persons_awaiting_is_one_number_everywhere_and_follows_the_scope(embedded, cli):  # noqa: F811
    places = [("acme/widgets", 1)] * 11 + [("acme/widgets", 200), ("acme/gears", 1), ("acme/gears", 1)]
    acts = "alice: opened", "bob: Why is this needed?", "alice: It fixes the build."
    stories = (story(n, *acts, repo=repo, ago=ago) for n, (repo, ago) in enumerate(places, 1))
    embedded.write(one for some in stories for one in some)
    with serving(embedded.settings()) as api:
        for repo, count in (("acme/*", 14), ("acme/widgets", 12)):
            [card], [trend] = (
                api.get("attention", repo=repo)["overloaded"],
                api.get("activity", repo=repo)["reviewers"],
            )
            assert f"has {count} pull requests awaiting review (1 of them dormant)" in card["message"]
            assert card["message"] in cli("show", "alerts", "--repo", repo).words
            row = api.get("reviewers/bob", repo=repo, narrow="true")
            listed = api.get("pull-requests", repo=repo, awaiting="bob")["total"]
            assert trend["awaiting"] == row["awaiting"] == listed == count
        assert api.get("attention", repo="acme/gears")["overloaded"] == []


def test_quiet_period_is_listed_and_found_though_the_topic_has_no_row_for_it(embedded):
    embedded.write(story(1, "alice: opened", ago=70) + story(2, "alice: opened"))
    assert "acme/widgets@2024-05" not in embedded.rows("history")
    with serving(embedded.settings()) as api:
        [_, may, _] = api.items("history", unit="month")
        assert (may["period"], may["opened"], may["backlog"]) == ("2024-05", 0, 1)
        assert api.get("history/acme/widgets@2024-05") == may


def test_period_with_more_reviewers_than_its_row_names_is_still_combined_exactly(embedded):
    crowd = [event("comment", actor=f"p{n}", number=n % 9 + 1, comment_id=n) for n in range(1003)]
    embedded.write([*crowd, event("comment", actor="p999", repo="acme/gears")])
    with serving(embedded.settings()) as api:
        [row] = api.items("combined-history")
    assert (row["active_reviewers"], row["review_comments"], row["reviewers"]["p999"]) == (1003, 1004, 2)


def test_deleted_accounts_count_but_are_never_ranked_and_hidden_merges_are_named(embedded):
    embedded.write(story(1, "ghost: opened", "bob: Why?", "asfgit: closed"))
    embedded.write(story(1, "alice: opened", "ghost: How?", "ghost: So?", repo="acme/gears"))
    with serving(embedded.settings()) as api:
        found, history = api.get("activity"), api.get("combined-history")
        assert [one["login"] for one in found["reviewers"]] == ["bob"]
        assert "ghost" not in str([api.items("people"), api.items("reviewers"), history])
        assert sum(amounts(api, figure="review_comments", period="2024-06")) == 3
    assert found["window"]["review_comments"] == history["items"][0]["review_comments"] == 3
    assert found["merges_unreported"] == history["merges_unreported"] == ["acme/widgets"]


def test_stage_of_ones_own_is_listed_shown_and_streamed_with_none_of_its_code(embedded, cli):  # noqa: F811
    class Label(BaseModel):
        repo: str
        uses: int
        people: dict[str, int] = {}
        key: str

    rows = [Label(repo=repo, uses=1200 + n, key=f"{repo}:Bug").model_dump() for n, repo in enumerate(REPOS)]
    embedded.write([event("comment")])
    with closing(open_file(embedded.db)) as file, writing(file):
        RowWriter(file).declare(built_in_schemas() | {"our_labels": Label.model_json_schema()}, WINDOWS)
        RowWriter(file).write(Change("our_labels", row["key"], json.dumps(row).encode()) for row in rows)
    with serving(embedded.settings()) as api, api.stream("topic=our_labels&repo=acme/gears") as frames:
        assert api.items("our_labels", sort="uses") == rows[::-1]
        assert (
            api.items("our_labels", repo="acme/gears") == [api.get("our_labels/acme/gears:bug")] == [rows[1]]
        )
        assert next(frames).data == rows[1]
    assert cli("show", "our_labels", "acme/gears", "--format", "jsonl").rows == [rows[1]]
    table = cli("show", "our_labels").words
    assert re.match(r"Our labels, as of 2024-06-30 Repo Uses ─+ acme/gears 1,201 .* Name a whole key", table)


def test_timeline_has_pushes_drafts_and_requests_and_one_happening_once_with_its_witnesses(embedded):
    api_says, mail_says = ({"provenance": Provenance(format=name)} for name in ("github-api", "gitbox"))

    def at(seconds, kind, **fields):
        return event(kind, time=NOON + timedelta(seconds=seconds), **(api_says | fields))

    kinds = ["opened", "pushed", "converted_to_draft", "review_requested", "closed"]
    embedded.write([
        *(at(n * 1000, kind, reviewer="bob" if "request" in kind else None) for n, kind in enumerate(kinds)),
        at(4003, "closed", **mail_says),
        at(5000, "status", status={"state": "closed"}),
    ])  # fmt: skip
    with serving(embedded.settings()) as api:
        found = api.items("pull-requests/acme/widgets/1/events")
        assert api.items("reviewers/alice/events", order="asc") == found
    assert [one["kind"] for one in found] == kinds
    assert (found[3]["reviewer"], found[3]["witnesses"]) == ("bob", ["github_api"])
    assert (found[4]["time"], sorted(found[4]["witnesses"])) == (
        "2024-06-30T13:06:40Z",
        ["github_api", "mail"],
    )


def test_lists_are_narrowed_to_drafts_and_to_a_requested_reviewer(embedded):
    request = event("review_requested", number=2, reviewer="Bob", provenance=Provenance(format="github-api"))
    embedded.write([*story(1, "alice: opened", title="[WIP] Begin"), *story(2, "alice: opened"), request])
    with serving(embedded.settings()) as api:
        for asked, number in (({"draft": "true"}, 1), ({"draft": "false"}, 2), ({"requested": "@BOB"}, 2)):
            assert [row["number"] for row in api.items("pull-requests", **asked)] == [number], asked


def test_search_reads_what_people_type_and_finds_someone_who_only_opens(embedded):
    embedded.write(story(1714, "Sipa: opened", title="Add a fast path"))
    embedded.write(story(17140, "alice: opened", "sipahi: Hm", title="A path that is fast"))
    with serving(embedded.settings()) as api:

        def numbers(typed):
            return [row["number"] for row in api.items("pull-requests", q=typed)]

        assert numbers("@sipa") == numbers('"Fast  path"') == numbers("“fast path” @SIPA") == [1714]
        for typed in ("PR 1714", "pr#1714", "pull request 1714", "pull/1714"):
            assert numbers(typed) == [1714, 17140], typed
        assert sorted(numbers("fast path")) == [1714, 17140]
        assert [one["login"] for one in api.items("people", q="@Sipa")] == ["sipa", "sipahi"]
        assert api.get("reviewers/sipa", narrow="true", repo="acme/*")["review_comments"] == 0
        assert [one["kind"] for one in api.items("reviewers/sipa/events")] == ["opened"]


def test_a_reviewers_waiting_list_is_as_long_as_their_figure_says(api, published):
    for login, row in published["reviewers"].items():
        if not row["is_bot"]:
            assert api.get("pull-requests", reviewer=login, waiting_on="reviewer")["total"] == row["awaiting"]
            assert api.get("pull-requests", awaiting=login)["total"] == row["awaiting"]
    for one in api.get("activity", repo="acme/gears")["reviewers"]:
        assert one["awaiting"] == published["reviewers"][one["login"]]["repos"]["acme/gears"]["awaiting"]


def test_narrowed_reviewers_have_and_are_ranked_by_the_repositorys_own_figures(api, published):
    rows = api.items("reviewers", repo="acme/gears", narrow="true", sort="windows.30d.review_comments")
    own = [published["reviewers"][row["login"]]["repos"]["acme/gears"] for row in rows]
    assert [(row["review_comments"], row["windows"]) for row in rows] == [
        (one["review_comments"], one["windows"]) for one in own
    ]
    counts = [row["windows"]["30d"]["review_comments"] for row in rows]
    assert counts == sorted(counts, reverse=True)
    assert api.get(f"reviewers/{rows[0]['login']}", repo="acme/gears", narrow="true") == rows[0]


def test_search_puts_what_is_named_exactly_first(api, published):
    row = next(row for row in published["pull-requests"].values() if row["number"] < 10)
    key = f"{row['repo']}#{row['number']}"
    for typed in (str(row["number"]), f"#{row['number']}", key.upper(), f"{row['url']}/files#diff-1"):
        assert api.get("pull-requests", q=typed)["items"][0] == row, typed
    assert api.get("pull-requests", q=str(row["number"]))["total"] > 10
    for typed in ("@Bob", "https://github.com/bob"):
        assert api.get("reviewers", q=typed)["items"][0]["login"] == "bob"


def test_misspelt_filter_is_named_in_the_reply_and_changes_nothing_else(api):
    warning = "ignored the unknown parameter 'stat': did you mean 'state'?"
    answer = api.ask("/api/v1/pull-requests?stat=open&limit=2")
    assert (answer.json["warnings"], answer.headers["revtide-warning"]) == ([warning], warning)
    assert answer.json["items"] == api.get("pull-requests", limit=2)["items"]
    assert api.get("activity", **{"x\r\né": 1})["warnings"] == [
        "ignored the unknown parameter 'x%0D%0A%C3%A9'"
    ]
    assert "warnings" not in api.get("pull-requests", state="open", repo="acme/*", q="fix", offset=1)
    with api.open("/api/v1/stream?topics=alerts") as stream:
        assert stream.getheader("revtide-warning").endswith("did you mean 'topic'?")


def test_window_before_is_what_the_window_was_a_window_ago(embedded):
    days = {1: 0, 2: 6, 3: 7, 4: 13, 5: 13, 6: 14}
    embedded.write(event("comment", comment_id=n, time=NOON - timedelta(back)) for n, back in days.items())
    with serving(embedded.settings()) as api:
        found = api.get("activity", window="7d")
    assert (found["before"]["first_day"], found["before"]["last_day"]) == ("2024-06-17", "2024-06-23")
    assert found["first_event_day"] == "2024-06-16"
    [alice] = found["reviewers"]
    assert (alice["review_comments"], alice["review_comments_before"]) == (2, 3)
    assert alice["steps"] == [2, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 1]


def test_activity_says_where_the_events_of_the_chosen_repositories_begin_and_end(embedded):
    embedded.write([*story(1, "alice: opened", ago=200), *story(2, "alice: opened", ago=0)])
    embedded.write(story(5000, "bob: opened", repo="acme/gears", ago=10))
    with serving(embedded.settings()) as api:
        found = [api.get("activity", repo=repo) for repo in ("acme/*", "acme/gears")]
    assert [(one["first_event_day"], one["last_event_day"]) for one in found] == [
        ("2023-12-13", "2024-06-30"),
        ("2024-06-20", "2024-06-20"),
    ]


def test_timeline_keeps_a_batch_in_order_and_hides_a_removed_comment_with_its_edits(embedded):
    batch = [event("inline_comment", comment_id=f"7.{n}" if n else 7, text=str(n)) for n in range(12)]
    removed = [event(kind, comment_id=9, text="regret") for kind in ("comment", "comment_edited")]
    embedded.write([*batch, *removed, event("comment_removed", comment_id=9)])
    with serving(embedded.settings()) as api:
        texts = [one["text"] for one in api.items("pull-requests/acme/widgets/1/events")]
    assert list(filter(None, texts)) == [str(n) for n in range(12)]


def test_timeline_narrows_to_a_file_or_a_repository(api, published):
    row = published["reviewers"]["bob"]
    on_file = api.items("reviewers/bob/events", path="döc/ä b.md", limit=7)
    assert sum(one["kind"] == "inline_comment" for one in on_file) == row["top_files"]["döc/ä b.md"]
    in_repo = Counter(one["counts_as"] for one in api.items("reviewers/bob/events", repo="acme/gears"))
    assert in_repo["review_comment"] == row["repos"]["acme/gears"]["review_comments"]


@pytest.mark.parametrize(
    ("path", "status", "detail"),
    [
        ("pull-requests/acme/widgets/99999", 404, "there is no 'acme/widgets#99999' among the pull-requests"),
        ("reviewers/nobody/events", 404, "there is no 'nobody' among the reviewers"),
        ("reviewers?sort=height", 422, "sort: 'height' is not one of review_comments, "),
        ("reviewers?limit=0", 422, "limit: Input should be greater than or equal to 1"),
        ("alerts?offset=" + "9" * 30, 422, "offset: "),
        ("pull-requests?state=draft", 422, "state: Input should be 'open', "),
        ("pull-requests?repo=widgets", 422, "repo: 'widgets' is not a repository"),
        ("pull-requests?project=none", 422, "project: the settings have no project 'none': choose from Acme"),
        ("pull-requests?period=2024-13", 422, "period: write '2024-13' as in 2024-06, "),
        ("pull-requests?period=2024-06-02..2024-06-01", 422, "period: "),
        ("reviewers/bob?repo=no/such&narrow=true", 404, "bob has no part in no/such"),
        ("pull-requests?figure=file", 422, "figure: 'file' needs path"),
        ("pull-requests?sort=amount", 422, "sort: 'amount' is not one of last_day, "),
        ("labels", 404, "there is no list 'labels': the store has pull-requests, "),
        ("activity?window=2d", 422, "window: '2d' is not one of 1d, 7d, 30d, 90d"),
        ("stream?topic=events", 422, "topic: 'events' is not one of pull-requests, "),
    ],
)
def test_wrong_request_is_answered_with_what_is_wrong(api, path, status, detail):
    answer = api.ask(f"/api/v1/{path}")
    assert answer.status == status
    assert answer.json["detail"].startswith(detail)


def test_status_and_metrics_count_the_rows(api, store):
    published = store.published()
    status = api.get("status")
    assert eventually(lambda: api.get("status")["health"]["checked_at"])
    assert status["rows"] == {topic: len(rows) for topic, rows in published.items()}
    assert (status["as_of"], status["newest_event"][:10]) == (str(AS_OF), str(AS_OF))
    assert api.ask("/healthz")[::2] == (200, '{"status":"ok"}')
    metrics = api.ask("/metrics").text
    assert f'revtide_serve_rows{{topic="alerts"}} {len(published["alerts"])}.0' in metrics
    assert 'revtide_http_request_seconds_count{code="200",route="get_status"}' in metrics


def test_stream_gives_every_current_row_and_then_what_another_process_writes(api, store):
    """Last in this file, since it adds to the store."""
    published = store.published()
    assert "zed" not in api.items("combined-history")[-1]["reviewers"]
    with api.stream() as frames:
        current = list(islice(frames, sum(map(len, published.values()))))
        for topic, rows in published.items():
            given = [frame.data for frame in current if frame.event == topic]
            assert sorted(given, key=str) == sorted(rows.values(), key=str)
        store.write([event("comment", repo="new/comer", actor="zed", comment_id=5)])
        changed = next(frame for frame in frames if frame.event == "reviewers")
    assert (changed.data["login"], changed.data["review_comments"]) == ("zed", 1)
    assert api.get("reviewers/zed") == changed.data
    assert eventually(lambda: api.items("reviewers/zed/events"))[0]["repo"] == "new/comer"
    eventually(lambda: api.items("combined-history")[-1]["reviewers"].get("zed") == 1)
    assert "zed" in [row["login"] for row in api.items("reviewers")]
