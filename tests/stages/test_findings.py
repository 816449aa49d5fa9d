"""Bots and graduated podlings are found, and applied to every row."""

import random
from datetime import timedelta

import pytest

from revtide.model.events import Event
from revtide.model.rules import Rules
from revtide.stages import findings, long_threads
from tests.stages.running import RULES, Run
from tests.stages.stories import without_texts
from tests.support.habits import BUILD_REPORT, comments, finding_traffic
from tests.support.in_memory import aggregate
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.traffic import AS_OF, NOON, event, shuffled, traffic


def found(events, day=AS_OF, **rules):
    rows = aggregate(events, day, Rules(**rules))
    assert_same_rows(rows, expected_rows(events, day, Rules(**rules)))
    return sorted(rows["findings"])


@pytest.mark.parametrize(
    "write",
    [
        BUILD_REPORT,
        "Build finished with no warnings: https://ci.example/{n}",
        "@{who} a job has been started to build the packages. I will keep you posted as it makes progress.",
        "<!--marker-->\nThe following sections might be updated with details for reviewers of it: {prose}",
        "## [Coverage](https://cov.example/gh/{commit}/pull/{n}?src=pr&{commit}) Report\n> Patch: {n}%",
        ":hourglass: Testing commit {commit} with merge {commit}...",
    ],
)
def test_a_bot_is_found_under_any_name(write):
    assert found(comments("Maria", write) + comments("bob", "{prose}")) == ["bot:maria"]


@pytest.mark.parametrize(
    "write",
    [
        "{prose}", "ACK {commit}", "Code review ACK https://example.org/{commit}", "LGTM", "Done in {commit}",
        "Thanks for the contribution, @{who}! Merged to trunk.", "Merged to master and branch-3.5.",
        "Jenkins, retest this please", "@builder package all the things", "Closing due to inactivity.",
        "Run Java PreCommit", "Sieht gut aus, vielen Dank!", "感谢贡献，已经合并", "Ship it, good to go",
    ],
)  # fmt: skip
def test_a_person_who_always_writes_the_same_shorthand_is_no_bot(write):
    assert found(comments("robot-dreams", write, 60)) == []


def test_a_person_who_pastes_one_letter_on_many_pull_requests_in_a_sitting_is_no_bot():
    letter = "Closing this as it has been quiet for a year. Say so if you would like it opened again."
    assert found(comments("maud", letter, 60, pull_requests=60, minutes_apart=3)) == []
    assert found(comments("maud", letter, 60, pull_requests=10, minutes_apart=3)) == ["bot:maud"]


@pytest.mark.parametrize(("seconds", "bots"), [(120, ["bot:maria"]), (121, [])])
def test_a_few_words_are_a_form_letter_if_they_come_straight_after_the_opening(seconds, bots):
    words, run = comments("maria", "Can one of the admins verify this patch?"), Run()
    openings = [event("opened", number=one.number, time=one.time - timedelta(0, seconds)) for one in words]
    assert found(openings + words) == bots
    for one in shuffled(1, openings + words):
        run.step([one], AS_OF)
    assert list(run.rows["findings"]) == bots
    assert found([one.model_copy(update={"actor": "maria"}) for one in openings] + words) == []


def test_a_committer_whose_thanks_are_always_the_same_is_no_bot():
    letter = "Thanks for the patch, @{who}! I have reviewed it and tested it locally, and am merging it now."
    thanks = comments("maud", letter)
    merges = [event("merged", actor="maud", number=one.number, time=one.time) for one in thanks]
    assert found(thanks + merges) == []


def test_one_history_under_several_names_makes_nobody_a_bot():
    once = [one.model_dump_json() for one in comments("bob", "{prose}", 25)]
    copies = [Event.model_validate_json(one.replace("acme/", f"fork{n}/")) for one in once for n in range(4)]
    assert found(copies) == []


def test_little_evidence_names_nobody():
    few, on_four = comments("few", BUILD_REPORT, 19), comments("four", BUILD_REPORT, pull_requests=4)
    partly = comments("partly", BUILD_REPORT)[:26] + comments("partly", "{prose}")[26:]
    assert found(few * 3 + on_four + partly + comments("ghost", BUILD_REPORT)) == []


def test_the_settings_have_the_last_word():
    events = comments("maria", BUILD_REPORT)
    assert found(events, people="@Maria") == found(events, extra_bots="mar*") == []
    assert found(events, aliases="maria=ci") == ["bot:ci"]
    assert found(events, excluded_events=[one.id for one in events[:11]]) == []


def test_an_account_that_github_calls_a_bot_is_one_unless_the_settings_say_otherwise():
    events = [event("comment", actor="Helper", actor_is_bot=True)]
    assert (found(events), found(events, people="helper")) == (["bot:helper"], [])


def test_a_postponed_comment_is_no_evidence():
    events = comments("maria", BUILD_REPORT)
    days = sorted(one.day for one in events)
    assert (found(events, days[19] - timedelta(1)), found(events, days[19])) == ([], ["bot:maria"])


def test_a_reading_holds_all_the_evidence_that_a_text_does():
    events = comments("maria", BUILD_REPORT)
    bare = without_texts(events)
    assert found([type(one).model_validate_json(one.model_dump_json()) for one in bare]) == ["bot:maria"]


def test_rows_follow_the_evidence_as_it_tips_a_login_either_way():
    run, seen, verdicts = Run(), [], []
    asking = event("comment", number=77, text="@maria could you have a look?")
    letters, prose = comments("maria", BUILD_REPORT, 200), comments("maria", "{prose}", 215)[200:]
    for arriving in ([*traffic(1, 200, repos=["acme/widgets"]), asking], letters[:25], prose, letters[25:]):
        seen += arriving
        run.step(arriving, AS_OF)
        run.restart()
        assert_same_rows(run.rows, expected_rows(seen, AS_OF, RULES))
        verdicts.append(list(run.rows["findings"]))
    assert verdicts == [[], ["bot:maria"], [], ["bot:maria"]]


def test_a_verdict_touches_only_the_pull_requests_that_name_the_login():
    run, letters = Run(), comments("maria", BUILD_REPORT, 20, pull_requests=5)
    run.step([*letters[1:], event("comment", actor="mariam", number=9)], AS_OF)
    changed = {key for topic, key, _ in run.step(letters[:1], AS_OF) if topic == "pull-requests"}
    assert changed == {one.key for one in letters}


@pytest.mark.parametrize("seed", range(4))
def test_any_order_repeats_restarts_and_days_give_the_recomputed_rows(seed, monkeypatch):
    monkeypatch.setattr(long_threads, "ENTRIES_PER_PART", 3 if seed % 2 else 500)
    rng, run, seen = random.Random(seed), Run(), []
    waiting = finding_traffic(seed)
    for days_before in (90, 60, 50, 30, 20, 9, 5, 2, 1, 0):
        arriving, waiting, day = waiting[:80], waiting[80:], AS_OF - timedelta(days_before)
        seen += arriving
        run.step(arriving, day)
        assert_same_rows(run.rows, expected_rows(seen, day, RULES))
        if rng.random() < 0.3:
            run.restart()
    assert {"bot:maria", "renamed:acme-labs/incubator-widgets"} <= run.rows["findings"].keys()


def test_what_is_kept_of_a_login_stays_small():
    rng = random.Random(1)
    clues = [(rng.randrange(3000), rng.getrandbits(32), 2, 0, 0) for _ in range(50_000)]
    kept = findings._worth_keeping(clues)
    assert len(kept) < 10 * findings.SAMPLE
    assert findings._worth_keeping([*findings._worth_keeping(clues[20_000:]), *clues[:30_000]]) == kept


def test_a_podling_is_renamed_only_where_a_number_has_one_title_under_both_names():
    old = event("opened", repo="apache/incubator-x", time=NOON - timedelta(9))
    assert found([old, event("merged", repo="apache/x")]) == ["renamed:apache/incubator-x"]
    assert found([old, event("merged", repo="apache/x")], AS_OF - timedelta(1)) == []
    assert found([old, event("merged", repo="apache/x", title="Another")]) == []
    assert found([old, event("merged", repo="apache/x", number=2)]) == []
    assert found([old, event("merged", repo="other/x")]) == []


def test_an_event_of_a_podling_can_be_excluded_by_the_id_that_is_shown():
    old = [event(kind, repo="apache/incubator-x", actor=kind) for kind in ("opened", "comment")]
    rules = Rules(excluded_events=[old[1].id.replace("incubator-", "")])
    rows = aggregate([*old, event("merged", repo="apache/x")], AS_OF, rules)["pull-requests"]
    assert [(key, row.author, row.comments) for key, row in rows.items()] == [("apache/x#1", "opened", 0)]


def test_ghost_s_comments_count_but_ghost_is_not_ranked():
    events = [event("opened"), event("comment", actor="ghost"), event("merged", actor="ghost")]
    rows = aggregate(events, AS_OF, Rules(overloaded_min_comments=1))
    window = rows["repositories"]["acme/widgets"].windows["1d"]
    assert (window.review_comments, window.active_reviewers, window.new_reviewers) == (1, 0, 0)
    assert window.top_reviewers == window.top_mergers == rows["reviewers"] == rows["alerts"] == {}
