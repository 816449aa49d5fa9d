"""The oracle's first half: from copies of events to what happened on each pull request."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime

COMMENTS = ("inline_comment", "comment")
VERDICTS = ("approved", "changes_requested")

_KIND_ORDER = {"opened": 0, "reopened": 0, "closed": 2, "merged": 3}


@dataclass(frozen=True)
class Fact:
    """An event, once its copies are merged."""

    id: str
    kind: str
    actor: str
    bot: bool
    time: datetime | None
    day: date | None
    title: str | None
    title_cut: bool
    path: str | None
    from_github: bool

    @property
    def order(self):
        instant = self.time.timestamp() if self.time else -1
        return self.day or date.min, instant, _KIND_ORDER.get(self.kind, 1), self.id

    @property
    def token(self):
        return self.id.rpartition("/")[2]


def histories(events, as_of, rules):
    """One for each pull request that has a row."""
    copies = defaultdict(lambda: defaultdict(list))
    excluded = {_renamed(one, rules) for one in rules.excluded_events}
    for event in events:
        if event.target == "pull_request" and (name := _renamed(event.id, rules)) not in excluded:
            copies[rules.renamed_repos.get(event.repo, event.repo), event.number][name].append(event)
    found = []
    for (repo, number), by_id in copies.items():
        merged = [_merged(name, its, rules) for name, its in by_id.items()]
        facts = sorted((one for one in merged if not one.day or one.day <= as_of), key=lambda one: one.order)
        if any(one.kind != "comment_removed" for one in facts):
            found.append(History(repo, number, facts, as_of))
    return found


def _renamed(event_id, rules):
    repo, _, rest = event_id.partition("#")
    return f"{rules.renamed_repos.get(repo, repo)}#{rest}"


def _merged(name, copies, rules):
    def smallest(values):
        return min((value for value in values if value is not None), default=None)

    actor = min(rules.aliases.get(one.actor.lower(), one.actor.lower()) for one in copies)
    time = smallest(one.time for one in copies)
    cut, title = smallest((one.title_cut, one.title) for one in copies if one.title) or (False, None)
    return Fact(
        id=name,
        kind=min(one.kind for one in copies),
        actor=actor,
        bot=actor.endswith("[bot]") or actor in rules.bot_logins or actor in rules.extra_bots,
        time=time,
        day=time.date() if time else smallest(one.day for one in copies),
        title=title,
        title_cut=cut,
        path=smallest(one.path for one in copies),
        from_github=any(one.provenance and one.provenance.format == "github" for one in copies),
    )


class History:
    """A pull request up to the as-of day. Every list is in the order of docs/metrics.md."""

    def __init__(self, repo, number, facts, as_of):
        self.repo, self.number, self.key, self.as_of = repo, number, f"{repo}#{number}", as_of
        removed = {one.token for one in facts if one.kind == "comment_removed"}
        self.events = [one for one in facts if one.kind != "comment_removed"]
        self.opening = next((one for one in self.events if one.kind == "opened"), None)
        self.author = self.opening and self.opening.actor
        self.visible = [
            one
            for one in self.events
            if not (one.kind in COMMENTS and one.token in removed)
            and not (one.kind in VERDICTS and one.actor == self.author)
        ]
        self.comments = self._of(*COMMENTS)
        self.replies = [one for one in self.comments if not one.bot and one.actor == self.author]
        self.reviews = [one for one in self.comments if not one.bot and one.actor != self.author]
        self.verdicts = self._of(*VERDICTS)
        self.verdicts_known = any(one.from_github or one.kind in VERDICTS for one in self.events)
        self.answers = self.reviews + [one for one in self.verdicts if not one.bot]
        self.state, self.ending = self._outcome()
        self.unanswered = self.state == "open" and not self.answers

    @property
    def title(self):
        whole = [one.title for one in self.events if one.title and not one.title_cut]
        cut = [one.title for one in self.events if one.title]
        return (whole or cut or [None])[-1]

    @property
    def first_response_seconds(self):
        if not self.opening or not self.reviews or self.comments[0].order < self.opening.order:
            return None
        return self.seconds_until(self.reviews[0])

    @property
    def waiting_on(self):
        if self.state != "open":
            return None
        last = max(self.answers + self.replies, key=lambda one: one.order, default=None)
        return "author" if last and last.actor != self.author else "reviewer"

    @property
    def idle_days(self):
        days = [one.day for one in self.visible if one.day and not one.bot]
        return (self.as_of - max(days)).days if days and self.state == "open" else None

    @property
    def quiet_days(self):
        days = [one.day for one in self.events if one.day]
        if self.state != "open" or not days:
            return None
        return (self.as_of - min(days)).days if self.idle_days is None else self.idle_days

    def reviews_by(self, login):
        """As a reviewer's row counts them, where all of a bot's comments are reviews."""
        return [one for one in self.comments if one.actor == login and (one.bot or login != self.author)]

    def awaits(self, login):
        reviewed = self.reviews_by(login) or any(one.actor == login for one in self.verdicts)
        return bool(reviewed) and self.waiting_on == "reviewer"

    def seconds_until(self, fact):
        """From the opening; None unless both times are known and the opening is not the later."""
        if self.opening and self.opening.time and fact.time and self.opening.time <= fact.time:
            return int((fact.time - self.opening.time).total_seconds())
        return None

    def _of(self, *kinds):
        return [one for one in self.visible if one.kind in kinds]

    def _outcome(self):
        if merges := self._of("merged"):
            return "merged", merges[0]
        changes = self._of("opened", "reopened", "closed")
        if not changes:
            return "unknown", None
        closes = []
        for change in changes:
            closes = [*closes, change] if change.kind == "closed" else []
        if not closes:
            return "open", None
        return "closed", next(one for one in closes if one.actor == closes[-1].actor)
