from datetime import date, timedelta

from revtide.advice.inbox import inbox_of
from revtide.advice.inbox_backtest import mornings
from revtide.model.selection import Scope
from tests.support.in_process import cli  # noqa: F401
from tests.support.stores import store_of
from tests.support.stories import story
from tests.support.traffic import NOON, event, traffic


def test_each_queue_is_that_of_a_store_which_ends_on_its_day():
    # One copy of each: a second copy can move an event in time, which no cut can undo.
    events = list({one.id: one for one in traffic(3, 900) if one.day and one.day <= NOON.date()}.values())
    with store_of(events) as store:
        tried = list(mornings(store, Scope()))
    day = sorted({one.day for one in tried})[-3]
    that_day = [one for one in tried if one.day == day]
    with store_of([one for one in events if one.day <= day], as_of=day) as cut:
        for one in that_day:
            assert one.queue == [
                item.key for item in inbox_of(cut, one.login, Scope()).items[: len(one.baseline)]
            ]
    assert sum(len(one.queue) for one in that_day) > 10


def test_an_item_is_taken_up_by_an_act_within_a_week_and_the_baseline_sets_how_many_count(embedded, cli):  # noqa: F811
    embedded.write([
        *story(1, "alice: opened", "bob: Concept ACK", "alice: Rebased", ago=7),
        *story(2, "bob: opened", "alice: Why?", ago=9),
        *story(3, "alice: opened", "alice: @bob?", ago=10),
        *story(4, "alice: opened", "alice: @bob?", ago=8),
        event("closed", number=2, actor="bob", time=NOON),
        event("comment", number=4, actor="bob", time=NOON - timedelta(6)),
    ])  # fmt: skip
    assert cli("inbox", "bob", "--backtest", "--format", "jsonl").rows == [
        {
            "day": str(date(2024, 6, 23)),
            "login": "bob",
            "queue": ["acme/widgets#2", "acme/widgets#4"],
            "baseline": ["acme/widgets#1", "acme/widgets#2"],
            "taken_up": 2,
            "baseline_taken_up": 1,
        }
    ]
    assert "The queue reaches 2.00 times the baseline." in cli("inbox", "--backtest").words
