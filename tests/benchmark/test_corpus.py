"""The benchmark's traffic is what docs/performance.md says, and its checks can fail."""

import json
import lzma
from collections import Counter

import pytest

import revtide
from bench import traffic
from bench.corpus import History, Synthetic, mails_in
from bench.results import BenchError, Figure, Timing, beside
from revtide.model.rules import Rules
from tests.support.in_memory import aggregate


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.setattr("bench.corpus.CACHE", tmp_path)
    return Synthetic(traffic.ordinary, 1, 1000)


def test_mails_average_two_kilobytes_and_parse_to_the_json_lines(corpus):
    assert 1900 < corpus.mbox.stat().st_size / mails_in(corpus.mbox) < 2300
    for from_mail, from_line in zip(revtide.parse(corpus.mbox), revtide.parse(corpus.jsonl), strict=True):
        assert from_mail == from_line
    assert mails_in(corpus.mbox) < corpus.events == 1000


def test_five_people_write_over_half_of_a_repositorys_reviews():
    told = [one for one in traffic.ordinary(1, 5000) if one.repo == "acme/project-0"]
    authors = {one.number: one.actor for one in told if one.kind == "opened"}
    reviews = Counter(
        one.actor
        for one in told
        if one.kind in traffic.COMMENTS and one.actor not in (*traffic.BOTS, authors[one.number])
    )
    assert sum(count for _, count in reviews.most_common(5)) > reviews.total() / 2


@pytest.mark.parametrize(("field", "complaint"), [("comments", "is wrong on"), ("author_replies", "oracle")])
def test_right_rows_pass_and_one_wrong_figure_fails(corpus, field, complaint):
    models = aggregate(revtide.parse(corpus.jsonl), corpus.as_of, Rules())
    rows = {topic: {key: row.model_dump_json() for key, row in its.items()} for topic, its in models.items()}

    def check():
        corpus.check_totals(rows)
        corpus.check_every_field(rows)

    check()
    key, row = next((key, json.loads(row)) for key, row in rows["pull-requests"].items())
    rows["pull-requests"][key] = json.dumps(row | {field: row[field] + 1})
    with pytest.raises(BenchError, match=complaint):
        check()


def test_a_history_is_repeated_under_other_names_with_the_same_events_in_both_files(corpus, tmp_path):
    (file := tmp_path / "one.mbox.xz").write_bytes(lzma.compress(corpus.mbox.read_bytes(), preset=0))
    history = History([file], count := 2 * mails_in(corpus.mbox) + 5)
    events = list(revtide.parse(history.mbox))
    assert mails_in(history.mbox) == count and events == list(revtide.parse(history.jsonl))
    assert len({event.id for event in events}) == history.events > 2000
    assert {event.repo.partition("/")[0] for event in events} == {"acme", "copy1-acme", "copy2-acme"}


def test_start_up_is_taken_off_unless_nothing_would_be_left():
    assert (Timing(5, 1).net, Timing(1.1, 1).net) == (4, None)


def test_a_cost_more_than_15_per_cent_above_the_earlier_releases_is_a_miss():
    now = [Figure("a", 11.6, "s"), Figure("b", 10.5, "MB"), Figure("c", 9, "times")]
    earlier = [
        Figure("a", 10, "s"),
        Figure("b", 10, "MB"),
        Figure("c", 1, "times"),
        Figure("d", 1, "s", own=False),
    ]
    assert [figure.met for figure in beside(now, earlier, "old")] == [None, False, None, True, None]


def test_target_is_met_missed_or_left_unjudged():
    assert [Figure("", value, at_least=3).met for value in (3.0, 2.9, None)] == [True, False, None]
    assert [Figure("", value, at_most=2).met for value in (2.0, 2.1)] == [True, False]
