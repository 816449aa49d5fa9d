"""The alert rules. A sentence names days, not ages, so that it is not sent again every morning."""

from collections.abc import Collection, Iterable
from urllib.parse import quote

from revtide.model.keys import pull_request_url
from revtide.model.rows import Alert, Needs, Rule
from revtide.model.rules import Rules
from revtide.stages.days import as_date
from revtide.stages.pull_request_state import PullRequestState
from revtide.stages.signals import to_topic
from revtide.stages.stage import RowTopic
from revtide.support.text import counted

ALERTS = RowTopic("alerts", Alert, "rule:subject")
MAX_REPOS = 100

_NEEDS: dict[Needs, str] = {
    "first_review": "needs a first review",
    "author": "is waiting on its author",
    "review": "needs another review",
    "merge": "needs a merge",
}


def pull_request_alerts(pull_request: PullRequestState) -> dict[str, bytes]:
    key, day, rules, needs = pull_request.key, pull_request.day, pull_request.rules, pull_request.needs
    if needs is None or pull_request.draft or not pull_request.alerts_on(day):
        return {}
    found: list[tuple[Rule, int, str]] = []
    start = pull_request.readied or pull_request.opening
    if needs == "first_review" and start and start.day and day - start.day >= rules.unanswered_days:
        how = "opened" if start.kind == "opened" else "marked ready"
        found.append(
            ("unanswered", start.day, f"has had no review since it was {how} on {as_date(start.day)}")
        )
    if day - (quiet := pull_request.quiet_since) >= rules.stalled_days:
        found.append(("stalled", quiet, f"has been idle since {as_date(quiet)}, and {_NEEDS[needs]}"))
    alerts = (
        Alert(
            rule=rule,
            subject=key,
            message=f"{key} {words}.",
            url=pull_request_url(key, rules.github_site),
            repos=[pull_request.repo],
            title=pull_request.title,
            since=as_date(since),
            waiting_on=pull_request.waiting_on,
            needs=needs,
        )
        for rule, since, words in found
    )
    return _addressed(alerts)


def reviewer_alerts(
    login: str, active: dict[str, int], dominated: Collection[str], rules: Rules, dormant: int = 0
) -> dict[str, bytes]:
    alert = overload(login, active, dormant, dominated, rules)
    return _addressed([alert] if alert else [])


def overload(
    login: str, active: dict[str, int], dormant: int, dominated: Collection[str], rules: Rules
) -> Alert | None:
    """``active`` counts by repository the pull requests that await them and are not dormant."""
    reasons, repos = [], set(dominated)
    if (count := sum(active.values())) > rules.overloaded_awaiting:
        aside = f" ({dormant:,} of them dormant)" if dormant else ""
        reasons.append(f"has {counted(count + dormant, 'pull request')} awaiting review{aside}")
        repos.update(active)
    if dominated:
        where = " and ".join(sorted(dominated)) if len(dominated) < 3 else f"{len(dominated)} repositories"
        reasons.append(
            f"wrote over {rules.overloaded_share * 100:g}% of the review comments in {where}"
            f" in the last {counted(rules.overloaded_days, 'day')}"
        )
    if not reasons:
        return None
    return Alert(
        rule="overloaded",
        subject=login,
        message=f"{login} {', and '.join(reasons)}.",
        url=f"{rules.github_site}/search?type=pullrequests&q=" + quote(f"is:pr is:open commenter:{login}"),
        repos=sorted(repos)[:MAX_REPOS],
        title=None,
        since=None,
        waiting_on=None,
        dominates=sorted(dominated)[:MAX_REPOS],
    )


def _addressed(alerts: Iterable[Alert]) -> dict[str, bytes]:
    return {to_topic(ALERTS.name, alert.key): alert.model_dump_json().encode() for alert in alerts}
