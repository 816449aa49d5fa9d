"""One happening is one event, whichever lists and witnesses report it."""

from datetime import timedelta
from itertools import permutations

import pytest

from revtide.model.events import API_FORMAT, GITHUB_FORMAT, WEBHOOK_FORMAT, Provenance
from revtide.model.records import EventRecord
from revtide.model.rules import Rules
from revtide.stages.decoding import FactReader
from revtide.stages.timelines import Timeline
from tests.stages.stories import KEY, OPENED, at, pull_request, without_texts
from tests.support.traffic import AS_OF, event, shuffled, traffic, witnessed_traffic

DEV, ISSUES = (Provenance(format="gitbox", list=name, parser=1) for name in ("dev.a.org", "issues.a.org"))
API, HOOK, MAIL = (Provenance(format=name, parser=1) for name in (API_FORMAT, WEBHOOK_FORMAT, GITHUB_FORMAT))


def told(source, kind, seconds, actor="bob", **fields):
    return event(kind, actor=actor, time=at(seconds=seconds), provenance=source, **fields)


def nit(source, token, seconds=0, **fields):
    return told(source, "inline_comment", seconds, **{"comment_id": token, "text": "A nit"} | fields)


def happenings(events, **rules):
    timeline = Timeline(KEY, [EventRecord.of(one) for one in events], FactReader(Rules(**rules)))
    return timeline.happenings(timeline.state(AS_OF))


@pytest.mark.parametrize(
    ("source", "seconds", "actor", "state"),
    [
        (ISSUES, 105, "bob", "open"),
        (API, 101, "bob", "open"),
        (DEV, 105, "bob", "closed"),
        (ISSUES, 105, "maud", "closed"),
        (ISSUES, 401, "bob", "closed"),
    ],
)
def test_a_second_close_is_a_copy_only_from_another_source_by_the_same_actor_and_soon(
    source, seconds, actor, state
):
    story = told(DEV, "closed", 100), told(DEV, "reopened", 103), told(source, "closed", seconds, actor)
    assert pull_request(OPENED, *story).state == state


@pytest.mark.parametrize("late", [0, 1, 4, 5, 40])
@pytest.mark.parametrize("reopening", ["reopened", "opened"])
def test_a_close_a_reopening_and_a_close_within_seconds_stay_three(late, reopening):
    first = [told(API, "closed", 100), told(API, "reopened", 105), told(API, "closed", 106)]
    again = [
        told(DEV, "closed", 100 + late),
        told(DEV, reopening, 105 + late),
        told(DEV, "closed", 106 + late),
    ]
    row = pull_request(OPENED, *first, *again)
    assert (row.state, row.closed_at, len(happenings(first + again))) == ("closed", at(seconds=106), 3)


@pytest.mark.parametrize(
    ("other", "comments"),
    [
        (nit(MAIL, 8, 3, text="A  `nit`"), 2),
        (nit(API, 8, -3, text="Reworded", edited_at=at(hours=1)), 2),
        (nit(MAIL, "review-3.1", 3, path=None), 2),
        (nit(DEV, 8, 3), 3),
        (nit(API, 8, text="Another nit"), 3),
        (nit(API, 8, path="other.py"), 3),
        (nit(API, 8, actor="carol"), 3),
        (nit(API, 8, -8 * 86400), 3),
    ],
)
def test_a_batchs_comment_is_known_by_actor_path_and_text(other, comments):
    story = [OPENED, nit(DEV, 7, text="First"), nit(DEV, "7.1"), other]
    assert pull_request(*story).comments == pull_request(*without_texts(story)).comments == comments


def test_a_remark_that_is_repeated_on_one_file_is_paired_one_to_one():
    batch = [nit(DEV, token, 9) for token in (7, "7.1", "7.2")]
    assert pull_request(*batch, nit(API, 7), nit(API, 8), nit(API, 9), nit(API, 10)).comments == 4
    assert pull_request(*batch, nit(API, 8)).comments == 3


def test_a_removal_finds_a_batchs_comment_by_its_own_number():
    assert (
        pull_request(nit(DEV, "7.1"), nit(API, 8), told(HOOK, "comment_removed", 60, comment_id=8)).comments
        == 0
    )


def test_an_inline_comment_dates_from_its_review_and_does_not_undo_its_approval():
    early, late = nit(HOOK, 8, -3600, review_id=3), nit(HOOK, 9, 1, review_id=3)
    row = pull_request(OPENED, early, late, told(HOOK, "approved", 0, comment_id=3))
    assert (row.first_response_seconds, row.needs) == (7200, "merge")


def test_githubs_time_and_latest_text_beat_the_mails():
    mail = told(DEV, "comment", -5, comment_id=1, text="LGTM, and a long text")
    hook = told(HOOK, "comment", 0, comment_id=1, text="LGTM, at first")
    edited = told(API, "comment", 0, comment_id=1, text="~~LGTM~~", edited_at=at(hours=1))
    for order in permutations([mail, hook, edited]):
        row, (shown,) = pull_request(OPENED, *order), happenings(order)
        assert (row.first_response_seconds, row.endorsed_by, shown.event.text) == (7200, [], "~~LGTM~~")
        assert shown.witnesses == ["github_api", "github_webhook", "mail"]


def test_todays_parser_beats_a_longer_text_of_an_earlier_one_unless_it_read_a_listing():
    old = told(Provenance(format="gitbox"), "comment", 0, comment_id=1, text="Why?\n\nLGTM, said the footer")
    new = told(DEV, "comment", 0, comment_id=1, text="Why?")
    assert pull_request(OPENED, old, new).needs == "author"
    assert pull_request(OPENED, old, new.model_copy(update={"time": None})).needs == "merge"


def test_a_review_is_one_whether_it_comes_as_a_comment_a_summary_or_a_verdict():
    url = "https://github.com/acme/widgets/pull/1#pullrequestreview-3"
    copies = [
        told(MAIL, "comment", 9, comment_id=3, text="Fine", url=url),
        told(API, "reviewed", 0, comment_id=3),
    ]
    assert (pull_request(OPENED, *copies).comments, len(happenings(copies))) == (0, 1)
    (shown,) = happenings([*copies, told(HOOK, "approved", 0, comment_id=3)])
    assert (shown.event.id, shown.event.kind) == (f"{KEY}/approved/3", "approved")


@pytest.mark.parametrize("seed", range(2))
def test_a_timeline_is_the_same_in_any_order_and_with_ready_facts_and_counts_what_the_row_does(seed):
    events = traffic(seed, 150, repos=["acme/widgets"]) + witnessed_traffic(seed, 20)
    reader = FactReader(Rules(aliases="bob=alice"))
    for key, facts in reader.gather(events).items():
        stored = [EventRecord.of(one) for one in events if one.key == key]
        plain, ready = Timeline(key, stored, reader), Timeline(key, shuffled(seed, stored), reader, facts)
        state = plain.state(AS_OF)
        shown = [(one.event, one.role) for one in plain.happenings(state)]
        assert shown == [(one.event, one.role) for one in ready.happenings(state)]
        assert sum(bool(role) for _, role in shown) == sum(one.comments for one in state.speakers.values())
        assert all(one.actor.lower() != "bob" for one, _ in shown)


def test_a_copy_that_names_an_issue_adds_nothing_to_the_pull_requests_copy():
    on_pull_request = event("comment", comment_id=1)
    on_issue = event("comment", comment_id=1, target="issue", time=at() - timedelta(days=9))
    assert [one.event.public() for one in happenings([on_issue, on_pull_request])] == [on_pull_request]
    assert [one.role for one in happenings([on_issue])] == [None]
