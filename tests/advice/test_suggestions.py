import json
import re
from datetime import timedelta

import pytest

from revtide.advice.acts import SECONDS_A_DAY
from revtide.advice.replay import FadingCounts
from revtide.advice.suggestion_backtest import Trial, result_of, trials
from revtide.advice.suggestions import Suggester
from revtide.runners import open_store
from tests.support.stores import store_of, write_store
from tests.support.traffic import AS_OF, BOTS, NOON, REPOS, event, traffic

NEW = "acme/widgets#999"


def reviewed(number, *reviewers, author="zoe", title="Some work", days_ago=2, path=None, text=None):
    opened = NOON - timedelta(days=days_ago, hours=1)
    same = {"number": number, "title": title}
    said = {"time": opened + timedelta(hours=1), "path": path, "text": text}
    kind = "inline_comment" if path else "comment"
    return [
        event("opened", actor=author, time=opened, **same),
        *(event(kind, actor=login, comment_id=f"{login}{number}", **same, **said) for login in reviewers),
    ]


def opening(author="yan", **fields):
    return event("opened", number=999, actor=author, **{"title": "Unrelated"} | fields)


def suggested(events, key=NEW, **settings):
    with store_of(events, **settings) as store:
        return Suggester().suggest(store, key).people


def logins(events, key=NEW, **settings):
    return [one.login for one in suggested(events, key, **settings)]


def tried(events, repo="acme/widgets"):
    with store_of(events) as store:
        return trials(store, repo)[0]


EQUALS = reviewed(1, "ann", author="xia") + reviewed(2, "bob", title="Tune wallet", path="src/fees.py")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"author": "zoe"}, "has reviewed zoe before"),
        ({"title": "Wallet: more"}, 'has reviewed pull requests with "wallet" in the title'),
        ({"text": "This changes `src/fees.py`."}, 'has commented on files named "fees"'),
        ({"text": "cc @Bob"}, "is mentioned in the opening"),
        ({"text": "Follows #2."}, "reviewed #2, which the opening names"),
        ({"text": "See https://github.com/acme/widgets/pull/2"}, "reviewed #2, which the opening names"),
    ],
)
def test_a_tie_with_the_opening_puts_a_person_first_and_is_given_as_the_reason(fields, reason):
    assert logins([*EQUALS, opening(text="See other/repo#2, and `@bob`.")])[:2] == ["ann", "bob"]
    first = suggested([*EQUALS, opening(**fields)])[0]
    assert first.login == "bob"
    assert reason in first.reasons


def test_someone_who_has_left_ranks_below_someone_who_is_here():
    gone = [one for n in range(1, 9) for one in reviewed(n, "ann", author="yan", days_ago=500)]
    assert logins([*gone, *reviewed(9, "bob"), opening()])[0] == "bob"


def test_neither_the_author_nor_a_bot_nor_a_stranger_is_named():
    events = [
        *reviewed(1, "Old-Yan", "ann", "SparkQA", "ghost", author="dependabot[bot]"),
        opening(text="@Test @sparkqa"),
    ]
    assert logins(events, aliases={"old-yan": "yan"}) == ["ann"]


def test_a_login_that_has_acted_like_a_bot_is_not_named_unless_the_settings_call_it_a_person():
    report = "The build has finished. Its log is at https://ci.example.org/builds/7"
    events = [one for n in range(1, 26) for one in reviewed(n, "maria", text=report, days_ago=30 - n)]
    assert "maria" not in logins([*events, opening()])
    assert logins([*events, opening()], people=["maria"])[0] == "maria"


def test_without_an_opening_nobody_who_commented_is_named():
    events = [*reviewed(1, "ann", "bob"), event("comment", number=999, actor="ann")]
    assert logins(events) == ["bob", "zoe"]


def test_an_open_pull_request_is_judged_as_of_today_and_an_ended_one_as_at_its_opening():
    old = NOON - timedelta(450)
    events = [*reviewed(1, "ann", days_ago=452), opening(time=old), *reviewed(2, "bob")]
    assert logins(events)[0] == "bob"
    assert logins([*events, event("merged", number=999, actor="ann", time=old + timedelta(1))])[0] == "ann"


def test_no_reason_cites_a_word_that_says_nothing():
    past = reviewed(1, "ann", title="Add tests for it with care", path="with.py")
    people = suggested([*past, opening(title="Add docs for users with wallets")])
    assert people[0].login == "ann"
    assert not [reason for one in people for reason in one.reasons if '"' in reason]


def test_a_suggester_that_is_kept_sees_new_events(tmp_path):
    suggester, firsts = Suggester(), []
    for events in ([*EQUALS, opening()], reviewed(3, "cy", author="yan", days_ago=0)):
        with open_store(write_store(tmp_path / "kept.db", events)) as store:
            firsts += [suggester.suggest(store, NEW).people[0].login for _ in range(2)]
    assert firsts == ["ann", "ann", "cy", "cy"]


def test_the_load_is_spread_among_people_who_review_alike():
    past = [one for n in range(1, 11) for one in reviewed(n, "ann", "bob", "cy", days_ago=200)]
    rush = [event("opened", number=100 + n, actor="zoe", time=NOON + timedelta(minutes=n)) for n in range(12)]
    firsts = [trial.suggested[0] for trial in tried(past + rush)[-12:]]
    assert [firsts.count(login) for login in ("ann", "bob", "cy")] == [4, 4, 4]


def test_cutting_the_archive_at_an_opening_leaves_its_ranking_the_same():
    # One copy of each: a second copy can move an event in time, which no cut can undo.
    events = list({one.id: one for one in traffic(1, 500, repos=REPOS[:1]) if one.time}.values())
    whole = tried(events)
    openings = sorted((one for one in events if one.kind == "opened"), key=lambda one: one.time)
    for last in openings[10::8]:
        cut = tried(one for one in events if one.time <= last.time)
        assert [trial.suggested for trial in cut] == [trial.suggested for trial in whole[: len(cut)]]
    named = {login for trial in whole for login in trial.suggested}
    assert len(named) > 5
    assert named.isdisjoint(map(str.lower, BOTS))


def test_a_number_used_again_is_ranked_for_its_new_author():
    old = [*reviewed(999, "yan", days_ago=60), event("merged", number=999, time=NOON - timedelta(days=59))]
    assert sorted(logins([*old, opening()])) == ["alice", "zoe"]


def test_a_count_halves_in_its_half_life_even_after_centuries():
    tally, late = FadingCounts(3, 0), 100_000 * SECONDS_A_DAY
    for login, time in (("old", 0), ("ann", late), ("bob", late + 3 * SECONDS_A_DAY)):
        tally.add(login, time)
    shares = {login: count * tally.scale(time) for login, count in tally.counts.items()}
    assert shares == pytest.approx({"old": 0, "ann": 0.5 / 2.5, "bob": 1 / 2.5})


def test_the_baseline_counts_pull_requests_reviewed_in_90_days():
    past = [one for n in range(1, 4) for one in reviewed(n, "ann", days_ago=91)]
    recent = reviewed(4, "bob", "cy", days_ago=89) + reviewed(5, "cy", "yan")
    later = event("comment", number=999, actor="dee", time=NOON + timedelta(hours=1))
    *_, last = tried([*past, *recent, opening(), later])
    assert (last.number, last.most_active, last.reviewers) == (999, ["cy", "bob"], ["dee"])


def test_scores_leave_out_the_warm_up_and_what_nobody_reviewed():
    def trial(suggested, reviewers):
        return Trial(repo="a/b", number=1, suggested=[*suggested], most_active=["z"], reviewers=[*reviewers])

    judged = [trial("abc", "a"), trial("abc", "c"), trial("abcd", "d"), trial("b", "z"), trial("a", "")]
    result = result_of([[trial("a", "a")] * 5 + judged])
    assert result == (4, ((0.25, 0.5, 0.75), 0.75), ((0.25, 0.25, 0.25), 1))
    assert result_of([[trial("a", "")]]) is None


def test_the_command_and_its_backtest_agree(runner):
    runner.write([*EQUALS, opening(text="cc @bob"), event("closed", number=999)])
    runner.catch_up(AS_OF)

    def rows(*arguments):
        return list(
            map(json.loads, runner.run("suggest", *arguments, "--format", "jsonl").stdout.splitlines())
        )

    suggested = rows("https://github.com/Acme/Widgets/pull/999/files")
    assert set(suggested[0]) == {"login", "score", "reasons"}
    assert [(row["repo"], row["number"], row["suggested"]) for row in rows("--backtest")] == [
        ("acme/widgets", 1, []),
        ("acme/widgets", 2, []),
        ("acme/widgets", 999, [row["login"] for row in suggested]),
    ]
    assert suggested[0]["login"] == "bob"


def test_tables_and_refusals(embedded):
    answer = event("comment", number=999, actor="bob", time=NOON + timedelta(hours=1))
    embedded.write([*EQUALS, opening(text="cc @bob"), answer, event("opened", repo="acme/gears")])
    assert "Reviewed by: bob." in embedded.run("suggest", "999").stdout
    assert re.search(r"is first +50.0% +0.0%", embedded.run("suggest", "--backtest").stdout)
    assert "acme/gears#1, acme/widgets#1" in embedded.refusal("suggest", "#1")
    assert "nothing is known" in embedded.refusal("suggest", "acme/widgets#7")
    assert "not a pull request" in embedded.refusal("suggest", "acme/widgets")
    assert "up to the as-of day" in embedded.refusal("suggest", NEW, "--as-of", "2024-06-29")
