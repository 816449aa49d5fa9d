"""Every row, recomputed from the events as docs/metrics.md words it: naively, and with no product logic.

It must not import revtide.stages, or it would agree with that code's mistakes.
"""

import math
import statistics
from collections import Counter, defaultdict
from datetime import date, timedelta

from tests.support.oracle_facts import facts_by_number, is_bot
from tests.support.oracle_findings import findings, in_effect
from tests.support.oracle_pull import COMMENTS, Pull, pull_as_of
from tests.support.oracle_queue import queue_rows

UNCHECKED = {"alerts": ("message", "url"), "findings": ("evidence",), "queue": ("why",)}
"""In any other topic, ``as_of``."""

GHOST = "ghost"
_IN_HISTORY = (
    "opened", "merged", "closed", "review_comments", "author_replies", "active_reviewers",
    "contributor_absence_factor", "median_first_response_seconds", "p90_first_response_seconds",
    "median_merge_seconds", "p90_merge_seconds",
)  # fmt: skip


def expected_rows(events, as_of, rules, *, with_history=True):
    """Topic to key to row, as JSON has them. Sentences, and the links of alerts, are left out."""
    as_of = date.fromisoformat(str(as_of))
    rules = in_effect(rules, found := findings(events, as_of, rules))
    facts = facts_by_number(events, rules)
    pulls = [pull for place, its in facts.items() if (pull := pull_as_of(*place, its, as_of))]
    windows = {name: _days(as_of, int(name[:-1])) for name in rules.windows}
    by_repo = _grouped((pull.repo, pull) for pull in pulls)
    by_person = _grouped(
        (login, pull)
        for pull in pulls
        for login in {pull.merger, *(one.actor for one in pull.comments + pull.verdicts)} - {None, GHOST}
    )
    rows = {
        "pull-requests": {pull.key: _pull_request(pull, windows, rules) for pull in pulls},
        "reviewers": {login: _reviewer(login, its, windows, rules) for login, its in by_person.items()},
        "repositories": {repo: _repository(repo, its, windows, rules) for repo, its in by_repo.items()},
    }
    for topic in rows.values():
        for row in topic.values():
            row["as_of"] = str(as_of)
    alerts = [*_pull_request_alerts(pulls, as_of, rules), *_overloaded(pulls, by_repo, as_of, rules)]
    if with_history:
        history = [row for repo in by_repo for row in _eventful(_history(repo, facts, as_of))]
        rows["history"] = {f"{row['repo']}@{row['period']}": row for row in history}
    rows["alerts"] = {f"{alert['rule']}:{alert['subject']}": alert for alert in alerts}
    queue = [row for its in by_repo.values() for row in queue_rows(its, rules)]
    rows["queue"] = {f"{row['login']}:{row['repo']}#{row['number']}": row for row in queue}
    rows["findings"] = {f"{one['kind']}:{one['subject']}": one for one in found}
    return {topic: {key: row | {"key": key} for key, row in its.items()} for topic, its in rows.items()}


def differences(actual, expected):
    """A line for each value in which two sets of rows differ. Rows may be dicts or models."""
    found = []
    for topic in sorted({*actual, *expected}):
        sides = [
            {key: _checked(topic, row) for key, row in side.get(topic, {}).items()}
            for side in (actual, expected)
        ]
        found += _differing(topic, *sides)
    return found


def assert_same_rows(actual, expected):
    """Only ``as_of``, sentences and an alert's link may differ."""
    found = differences(actual, expected)
    assert not found, "\n".join([f"{len(found)} values differ from the recomputation:", *found[:20]])


def _checked(topic, row):
    row = row if isinstance(row, dict) else row.model_dump(mode="json")
    unchecked = UNCHECKED.get(topic, ("as_of",))
    return {field: value for field, value in row.items() if field not in unchecked}


def _differing(place, actual, expected):
    if actual == expected:
        return []
    if not (isinstance(actual, dict) and isinstance(expected, dict)):
        return [f"{place}: {actual!r:.200}, expected {expected!r:.200}"]
    return [
        line
        for key in sorted({*actual, *expected})
        for line in _differing(f"{place} {key}", actual.get(key, "<absent>"), expected.get(key, "<absent>"))
    ]


def _pull_request(pull: Pull, windows, rules):
    reviewed_by, asked = sorted({one.actor for one in pull.answers}), sorted(pull.asked.items())[:100]
    people_verdicts = Counter(one.kind for one in pull.verdicts if not one.bot)
    return {
        "repo": pull.repo,
        "number": pull.number,
        "title": pull.title,
        "url": f"https://github.com/{pull.repo}/pull/{pull.number}",
        "author": pull.author,
        "opened_at": _instant(pull.opening),
        "closed_at": _instant(pull.ending),
        "last_at": _instant(pull.events[-1]),
        "opened_day": _day(pull.opening),
        "closed_day": _day(pull.ending),
        "ended_by": pull.ending and pull.ending.actor,
        "number_reused": pull.reused,
        "state": pull.state,
        "comments": len(pull.comments),
        "review_comments": len(pull.reviews),
        "author_replies": len(pull.replies),
        "bot_comments": sum(one.bot for one in pull.comments),
        **_verdict_counts(people_verdicts, pull.verdicts_known),
        "reviewers": _largest(Counter(one.actor for one in pull.reviews), 1000),
        "files": _files(pull.comments, 1000),
        **_first_and_last_day(pull.events),
        "first_response_seconds": pull.seconds_until(pull.first_response),
        "first_response_day": _day(pull.first_response),
        "first_review_seconds": pull.first_review_seconds,
        "needs": pull.needs,
        "dormant": pull.is_dormant(rules),
        "rounds": pull.rounds,
        "reviewed_by": reviewed_by[:1000],
        "endorsed_by": [login for login in reviewed_by if pull.endorses(login)][:100],
        "asked": [login for login, _ in asked],
        "asked_on": {login: _day(mention) for login, mention in asked},
        "stale_endorsers": [login for login in sorted(pull.endorsements)[:100] if pull.is_stale(login)],
        "draft": pull.draft,
        "requested": pull.requested,
        "first_response_kind": pull.first_response and pull.first_response.kind,
        "witnesses": pull.witnesses,
        "waiting_on": pull.waiting_on,
        "idle_days": pull.idle_days,
        "windows": {
            name: {
                "comments": len(_within(pull.comments, days)),
                "review_comments": len(_within(pull.reviews, days)),
                "reviewers": len({one.actor for one in _within(pull.reviews, days)}),
            }
            for name, days in windows.items()
        },
    }


def _reviewer(login, pulls, windows, rules):
    comments = [one for pull in pulls for one in pull.comments_by[login]]
    verdicts = [one for pull in pulls for one in pull.verdicts if one.actor == login]
    spoke_on = [
        pull for pull in pulls if pull.comments_by[login] or login in {one.actor for one in pull.verdicts}
    ]
    by_repo = _grouped((pull.repo, pull) for pull in pulls)
    repos = {repo: _reviewer_figures(login, its, windows) for repo, its in by_repo.items()}
    sizes = {repo: its["review_comments"] + its["author_replies"] for repo, its in repos.items()}
    longest = max(windows, key=lambda name: len(windows[name]))
    lately = {repo: its["windows"][longest]["review_comments"] for repo, its in repos.items()}
    for repo in repos.keys() - _largest(lately, 1200 // len(windows)):
        repos[repo]["windows"] = None
    return {
        "login": login,
        "is_bot": is_bot(login, rules),
        **_reviewer_figures(login, pulls, windows),
        **_verdict_counts(Counter(one.kind for one in verdicts), any(one.verdicts_known for one in spoke_on)),
        **_first_and_last_day(comments + verdicts),
        "repos": {repo: repos[repo] for repo in _largest(sizes, 2500)},
        "top_files": _files(comments, 20),
        "witnesses": _witnesses(pulls),
    }


def _reviewer_figures(login, pulls, windows):
    reviewed = [(pull, reviews) for pull in pulls if (reviews := pull.reviews_by(login))]
    merges = [pull.ending for pull in pulls if pull.merger == login]
    return {
        "review_comments": sum(len(reviews) for _, reviews in reviewed),
        "author_replies": sum(one.actor == login for pull in pulls for one in pull.replies),
        "pull_requests": len(reviewed),
        "awaiting": sum(pull.awaits(login) for pull in pulls),
        "merges": len(merges),
        "author_unknown": sum(len(reviews) for pull, reviews in reviewed if not pull.opening),
        "windows": {name: _reviewer_window(reviewed, merges, days) for name, days in windows.items()},
    }


def _reviewer_window(reviewed, merges, days):
    waits = [pull.seconds_until(reviews[0]) for pull, reviews in reviewed if reviews[0].day in days]
    return {
        "review_comments": sum(len(_within(reviews, days)) for _, reviews in reviewed),
        "pull_requests": sum(bool(_within(reviews, days)) for _, reviews in reviewed),
        "median_response_seconds": _median(waits),
        "merges": len(_within(merges, days)),
    }


def _repository(repo, pulls, windows, rules):
    states = Counter(pull.state for pull in pulls)
    return {
        "repo": repo,
        "pull_requests": len(pulls),
        "without_opening": sum(pull.opening is None for pull in pulls),
        **_backlog(pulls),
        "unanswered": sum(pull.unanswered for pull in pulls),
        "dormant": sum(pull.is_dormant(rules) for pull in pulls),
        "witnesses": _witnesses(pulls),
        "merges_unreported": 100 * states["merged"] < 5 * (states["merged"] + states["closed"])
        or (len(pulls) >= 100 and not states["merged"] and not states["closed"]),
        "windows": {name: _flow(pulls, days) | _reviewing(pulls, days) for name, days in windows.items()},
    }


def _witnesses(pulls_or_facts):
    return sorted({witness for one in pulls_or_facts for witness in one.witnesses})


def _backlog(pulls):
    return {
        "backlog": sum(pull.state == "open" for pull in pulls),
        "backlog_is_lower_bound": any(pull.opening is None for pull in pulls)
        or all(pull.number > 1000 for pull in pulls),
    }


def _history(repo, facts, as_of):
    """Each period is read afresh on its last day. Only a pull request with no event in it is not."""
    facts = {number: its for (name, number), its in facts.items() if name == repo}
    numbers_on = _grouped((one.day, number) for number, its in facts.items() for one in its)
    events = [one for its in facts.values() for one in its if one.kind not in ("comment_removed", "status")]
    dated = [one.day for one in events if one.day]
    for unit in ("month", "week"):
        pulls = {}
        for name, days in _periods(min(dated, default=date.max), as_of, unit):
            active = {number for day in days for number in numbers_on.get(day, ())}
            for number in active if pulls else facts:
                pulls[number] = pull_as_of(repo, number, facts[number], min(days[-1], as_of))
            yield {
                "repo": repo,
                "period": name,
                "unit": unit,
                "first_day": str(days[0]),
                "last_day": str(days[-1]),
                "witnesses": _witnesses(
                    one for one in events if (one.day or date.min) <= min(days[-1], as_of)
                ),
                **_backlog([pull for pull in pulls.values() if pull]),
                **_period_figures([pulls[number] for number in active if pulls[number]], set(days)),
            }


def _eventful(history):
    """The first period of each unit, and those in which something happened."""
    carried = ("unit", "backlog", "backlog_is_lower_bound", "witnesses")
    counted = ("opened", "merged", "closed", "review_comments", "author_replies", "first_response_seconds")
    before = {}
    for row in history:
        if any(row[name] != before.get(name) for name in carried) or any(row[name] for name in counted):
            yield row
        before = row


def _periods(first, last, unit):
    """The name and all the days of each period that holds a day from ``first`` to ``last``."""
    if first > last:
        return []
    days = sorted(_days(last + timedelta(31), (last - first).days + 63))
    periods = _grouped((day.strftime("%Y-%m" if unit == "month" else "%G-W%V"), day) for day in days)
    return [(name, its) for name, its in periods.items() if its[0] <= last and its[-1] >= first]


def _period_figures(pulls, days):
    window = _flow(pulls, days) | _reviewing(pulls, days, people=1000)
    figures = {name: window[name] for name in _IN_HISTORY}
    responses, merges = (sorted(one for one in times if one is not None) for times in _times(pulls, days))
    return figures | {
        "reviewers": window["top_reviewers"],
        "mergers": window["top_mergers"],
        "first_response_seconds": responses if len(responses) <= 10_000 else None,
        "merge_seconds": merges if len(merges) <= 10_000 else None,
    }


def _times(pulls, days):
    """To each first response and to each merge."""
    responses = [(pull, pull.first_response) for pull in pulls if pull.first_response]
    merges = [(pull, pull.ending) for pull in pulls if pull.state == "merged" and pull.ending]
    return [
        [pull.seconds_until(one) for pull, one in ends if one.day in days] for ends in (responses, merges)
    ]


def _flow(pulls, days):
    opened = [pull for pull in pulls if pull.opening and pull.opening.day in days]
    ended = [pull for pull in pulls if pull.ending and pull.ending.day in days]
    merged = [pull for pull in ended if pull.state == "merged"]
    older = [pull for pull in pulls if pull.opening and pull.opening.day not in days]
    at_start = [pull for pull in older if pull.state == "open" or (pull.ending and pull.ending.day in days)]
    responses, merges = _times(pulls, days)
    return {
        "opened": len(opened),
        "merged": len(merged),
        "closed": len(ended) - len(merged),
        "backlog": sum(pull.state == "open" for pull in pulls),
        "backlog_at_start": len(at_start),
        "unanswered": sum(pull.unanswered for pull in opened),
        "closure_ratio": _ratio(len(ended), len(opened)),
        "backlog_closure_ratio": _ratio(len({*at_start, *opened} & {*ended}), len(at_start + opened)),
        "median_first_response_seconds": _median(responses),
        "p90_first_response_seconds": _p90(responses),
        "median_merge_seconds": _median(merges),
        "p90_merge_seconds": _p90(merges),
    }


def _reviewing(pulls, days, people=100):
    merges = _within([pull.ending for pull in pulls if pull.merger], days)
    reviews = [one for pull in pulls for one in pull.reviews]
    counts = Counter(one.actor for one in _within(reviews, days) if one.actor != GHOST)
    seen_before = {one.actor for one in reviews if one.day not in days}
    ranked = sorted(counts.values(), reverse=True)
    enough = [n for n in range(1, len(ranked) + 1) if 2 * sum(ranked[:n]) >= counts.total()]
    return {
        "review_comments": len(_within(reviews, days)),
        "author_replies": sum(len(_within(pull.replies, days)) for pull in pulls),
        "top_reviewers": _largest(counts, people),
        "top_mergers": _largest(
            Counter(one.actor for one in merges if not one.bot and one.actor != GHOST), people
        ),
        "active_reviewers": len(counts),
        "new_reviewers": len(counts.keys() - seen_before),
        "contributor_absence_factor": min(enough, default=None),
        "top_files": _files(
            [one for pull in pulls for one in _within(pull.comments, days) if not one.bot], 20
        ),
    }


def _alerting(pulls, rules):
    return [
        pull for pull in pulls if pull.quiet_days is not None and not (pull.draft or pull.is_dormant(rules))
    ]


def _pull_request_alerts(pulls, as_of, rules):
    for pull in _alerting(pulls, rules):
        about = {
            "subject": pull.key,
            "repos": [pull.repo],
            "title": pull.title,
            "waiting_on": pull.waiting_on,
            "needs": pull.needs,
            "dominates": [],
        }
        opened = pull.ready_since and pull.ready_since.day
        if pull.unanswered and opened and (as_of - opened).days >= rules.unanswered_days:
            yield {"rule": "unanswered", "since": str(opened), **about}
        if pull.quiet_days >= rules.stalled_days:
            yield {"rule": "stalled", "since": str(as_of - timedelta(pull.quiet_days)), **about}


def _overloaded(pulls, by_repo, as_of, rules):
    awaiting = _grouped(
        (login, pull.repo)
        for pull in _alerting(pulls, rules)
        for login in {one.actor for one in pull.comments + pull.verdicts if not one.bot}
        if pull.awaits(login) and login != GHOST
    )
    concerns = [
        (login, repo)
        for login, repos in awaiting.items()
        if len(repos) > rules.overloaded_awaiting
        for repo in repos
    ]
    days = _days(as_of, rules.overloaded_days)
    dominating = []
    for repo, its in by_repo.items():
        counts = Counter(one.actor for pull in its for one in _within(pull.reviews, days))
        if (total := counts.total()) >= rules.overloaded_min_comments:
            del counts[GHOST]
            dominating += [(login, repo) for login, n in counts.items() if n / total > rules.overloaded_share]
    for login, repos in _grouped(concerns + dominating).items():
        yield dict.fromkeys(("title", "since", "waiting_on", "needs")) | {
            "rule": "overloaded",
            "subject": login,
            "repos": sorted(set(repos))[:100],
            "dominates": sorted(_grouped(dominating)[login])[:100],
        }


def _grouped(pairs):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _days(as_of, length):
    return {as_of - timedelta(back) for back in range(length)}


def _within(facts, days):
    return [one for one in facts if one.day in days]


def _largest(counts, limit):
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:limit])


def _files(comments, limit):
    return _largest(Counter(one.path for one in comments if one.kind == COMMENTS[0] and one.path), limit)


def _verdict_counts(counts, known):
    return {kind: counts[kind] if known else None for kind in ("approved", "changes_requested")}


def _first_and_last_day(facts):
    days = [str(one.day) for one in facts if one.day]
    return {"first_day": min(days, default=None), "last_day": max(days, default=None)}


def _day(fact):
    return str(fact.day) if fact and fact.day else None


def _instant(fact):
    return fact.time.strftime("%Y-%m-%dT%H:%M:%SZ") if fact and fact.time else None


def _median(values):
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


def _p90(values):
    known = sorted(value for value in values if value is not None)
    return known[math.ceil(9 * len(known) / 10) - 1] if known else None


def _ratio(part, whole):
    return round(part / whole, 4) if whole else None
