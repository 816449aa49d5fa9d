"""However much mail comes, every row, handoff and stored part fits in one Kafka record."""

from datetime import timedelta

from revtide.model.events import MAX_MENTIONS, MAX_TITLE, Reading
from revtide.model.rules import MAX_WINDOWS, Rules
from tests.stages.running import Run
from tests.stages.stories import KEY, OPENED, did, removal, said
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.traffic import AS_OF, NOON, event

ROOM = 1_048_576 - 2000
"""Kafka's default limit, less a key and the batch's framing."""
MOST_WINDOWS = Rules(windows=[f"{days}d" for days in range(3000, 3000 + MAX_WINDOWS)])


def long_login(n):
    return f"{n:064}"


def largest_part(run):
    return max(len(value or b"") for *_, value in run.parts + run.handoffs)


def assert_exact_and_fits(run, events):
    assert_same_rows(run.rows, expected_rows(events, AS_OF, run.rules))
    assert max(len(value) for values in run.published.values() for value in values.values()) < ROOM
    assert largest_part(run) < ROOM


def test_a_pull_request_with_more_people_and_files_than_its_row_names_is_exact_and_can_shrink():
    comments = [
        did(
            long_login(n % 1100),
            "inline_comment" if n < 1200 else "comment",
            comment_id=n,
            path=f"{n:04}" + '"' * 396,
            title="\x01" * MAX_TITLE,
            reading=Reading(endorses=True, mentions=[long_login(5000 + n)], length=9),
        )
        for n in range(1400)
    ]
    run = Run(MOST_WINDOWS)
    run.step(comments, AS_OF)
    assert_exact_and_fits(run, comments)
    row = run.rows["pull-requests"][KEY]
    sizes = [len(row[name]) for name in ("files", "reviewers", "reviewed_by", "endorsed_by", "asked")]
    assert sizes == [1000, 1000, 1000, 100, 100]

    removals = [removal(one) for one in comments[:1000]]
    run.step(removals, AS_OF)
    assert_exact_and_fits(run, comments + removals)


def test_a_reviewer_in_more_repositories_than_their_row_names():
    events = [
        did("bob", "inline_comment", repo=f"{n:0100}/{n:0100}", path=f"{n:04}" + '"' * 396)
        for n in range(2510)
    ]
    run = Run(Rules(windows="1d"))
    run.step(events, AS_OF)
    assert len(run.published["reviewers"]["bob"]) < ROOM
    repos = run.rows["reviewers"]["bob"]["repos"]
    assert (len(repos), sum(entry["windows"] is not None for entry in repos.values())) == (2500, 1200)


def test_the_repositories_where_a_reviewer_was_busiest_lately_have_their_windows():
    events = [said("bob", repo=f"acme/r{n:03}") for n in (*range(110), 109)]
    run = Run(MOST_WINDOWS)
    run.step(events, AS_OF)
    assert_exact_and_fits(run, events)
    repos = run.rows["reviewers"]["bob"]["repos"]
    assert [name for name in repos if not repos[name]["windows"]] == [f"acme/r{n:03}" for n in range(99, 109)]


def test_the_longest_events_are_stored_in_parts_that_fit():
    reading = Reading(
        endorses=True, mentions=[f"{long_login(n)}[bot]" for n in range(MAX_MENTIONS)], length=9
    )
    longest = {"title": "😀" * MAX_TITLE, "path": "p" * 400, "reading": reading}
    run = Run()
    run.step([did(long_login(n), "comment", id=f"{n:03}" + "😀" * 397, **longest) for n in range(250)], AS_OF)
    assert ROOM / 2 < largest_part(run) < ROOM


def test_twice_the_events_on_one_pull_request_make_no_part_larger():
    def largest_with(count):
        kinds = ("inline_comment", "inline_comment", "closed", "reopened")
        events = [
            event(
                kinds[n % 4],
                actor=("ann", f"p{n:05}")[n % 2],
                path=f"{n:05}.py",
                time=NOON + timedelta(seconds=n),
                comment_id=10_000 + n,
            )
            for n in range(count)
        ]
        run = Run()
        run.step([OPENED, *events], AS_OF)
        sizes = {}
        for stage, _, _, value in run.parts:
            sizes[stage] = max(sizes.get(stage, 0), len(value))
        return sizes

    some, more = largest_with(2400), largest_with(4800)
    assert all(more[stage] <= some[stage] + 8 for stage in more), (some, more)
