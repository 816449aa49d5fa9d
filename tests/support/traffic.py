"""Synthetic events: one at a time, or as seeded traffic with every awkward case in it."""

import random
from datetime import UTC, date, datetime, timedelta

from revtide.model.events import (
    API_FORMAT,
    GITHUB_FORMAT,
    WEBHOOK_FORMAT,
    Event,
    Provenance,
    Reading,
    Status,
    comment_token,
    event_id,
    moment_token,
    text_token,
)

AS_OF = date(2024, 6, 30)
"""The day that ``traffic`` is built around. Some of it comes later."""
NOON = datetime(2024, 6, 30, 12, tzinfo=UTC)

REPOS = ("acme/widgets", "acme/gears", "other/tools.js")
PEOPLE = ("alice", "Bob", "carol", "Dave-X", "erin", "frank", "grace", "heidi", "ivan", "Talbot")
BOTS = ("dependabot[bot]", "SparkQA", "Release-Bot")
COMMENTS = ("inline_comment", "comment")

_NAMES_A_COMMENT = (*COMMENTS, "comment_edited", "comment_removed", "approved", "changes_requested")
_TITLES = ("Fix the build", "Add caching to the reader", "Überarbeitung: 数据 <b>&</b>", "add tests")
_ENDORSING = ("LGTM", "+1", "ACK 3f2a9c1", "Looks good to me.")
_NOT_ENDORSING = ("Not LGTM yet", "NACK", "> LGTM", "Write `+1` here", "Concept ACK")
_MENTIONING = ("@{} please look", "cc @{}", "Thanks, @{}!")
_NOT_MENTIONING = ("Use `@{}` here", "> @{} wrote", "Mail it to dev@{}.example")
_AGES = (-9, -1, 0, 0, 1, 2, 6, 7, 8, 13, 14, 15, 29, 30, 31, 60, 89, 90, 91, 130)
_STEPS = (0, 0, 0, 1, 60, 3600, 7200, 43200, 86399, 86400, 3 * 86400, 9 * 86400, -600)
_KINDS = {
    "inline_comment": 36, "comment": 30, "comment_edited": 4, "comment_removed": 7, "approved": 3,
    "changes_requested": 2, "closed": 5, "reopened": 3, "opened": 1, "merged": 3,
}  # fmt: skip


def event(kind, *, repo="acme/widgets", number=1, actor="alice", time=NOON, comment_id=None, **fields):
    """An event with the id that a parser would give it. ``time`` is an instant, a day or None.

    An edit or a removal takes the ``comment_id`` of the comment that it names.
    """
    day = time.date() if isinstance(time, datetime) else time
    fields = {"target": "pull_request", "title": "Fix the build"} | fields
    if kind == "inline_comment":
        fields.setdefault("path", "src/main.py")
    if comment_id is not None:
        token = comment_token(str(comment_id))
    elif kind in COMMENTS:
        token = text_token(actor, fields.get("path"), day, fields.get("text") or str(time))
    else:
        token = moment_token(fields.get("reviewer") or actor, time)
    fields.setdefault("id", event_id(repo, number, kind, token))
    instant = time if isinstance(time, datetime) else None
    return Event(kind=kind, repo=repo, number=number, actor=actor, time=instant, day=day, **fields)


def traffic(seed, count, *, as_of=AS_OF, repos=REPOS, people=PEOPLE, per_pull_request=8):
    """``count`` events in random order. Some are repeats, and some of those differ from their first copy."""
    rng, events, number = random.Random(seed), [], 0
    while len(events) < count:
        number += 1
        story = _Story(rng, rng.choice(repos), number, people, as_of)
        told = story.tell(rng.randint(0, 2 * per_pull_request))
        events += told + [_copy(rng, one) for one in told if rng.random() < 0.2]
    del events[count:]
    rng.shuffle(events)
    return events


def witnessed_traffic(seed, pull_requests, *, as_of=AS_OF):
    """Events of every kind in random order. Each happening is told by some of five sources."""
    rng = random.Random(seed)
    events = [one for number in range(pull_requests) for one in _Witnessed(rng, number + 1, as_of).tell()]
    rng.shuffle(events)
    return events


def shuffled(seed, events, repeats=0.3):
    """The same events in another order, with this share of them sent twice."""
    rng = random.Random(seed)
    again = [*events, *rng.sample(list(events), int(len(events) * repeats))]
    rng.shuffle(again)
    return again


def write_events(path, events):
    """As the JSON lines that ``revtide ingest`` reads."""
    path.write_text("".join(one.model_dump_json() + "\n" for one in events), encoding="utf-8")
    return path


class _Story:
    """What happens on one pull request or issue."""

    def __init__(self, rng, repo, number, people, as_of):
        self.rng, self.repo, self.number, self.people = rng, repo, number, people
        self.target = "issue" if rng.random() < 0.05 else "pull_request"
        self.author = self._anyone()
        self.format = rng.choice(("G5", "G5", "G3", GITHUB_FORMAT))
        self.undated_share = rng.choice((0, 0, 0, 0, 0.1, 0.1, 0.5, 1))
        midnight = datetime(as_of.year, as_of.month, as_of.day, tzinfo=UTC)
        self.now = midnight + timedelta(days=-rng.choice(_AGES), seconds=rng.choice((0, 30000, 86399)))
        self.comment_ids = []

    def tell(self, length):
        if self.rng.random() < 0.1:
            return self._earlier_life(length // 2) + self._life(length // 2)
        return self._life(length)

    def _earlier_life(self, length):
        """It ended a while before the next opening, which reopens it or uses its number again."""
        self.now -= timedelta(days=self.rng.choice((0, 20, 60)))
        events = [*self._life(length), self._next(self.rng.choice(("merged", "closed", "closed")))]
        self.now += timedelta(days=self.rng.choice((7, 8, 8, 35)))
        self.author = self._anyone()
        return events

    def _life(self, length):
        opening = [self._event("opened", self.author)] if self.rng.random() < 0.8 else []
        kinds = self.rng.choices(list(_KINDS), list(_KINDS.values()), k=length)
        events = opening + [self._next(kind) for kind in kinds]
        relayed = [one for one in events if one.kind not in _NAMES_A_COMMENT and one.time]
        return events + [self._relay(one) for one in relayed if self.rng.random() < 0.15]

    def _anyone(self):
        if self.rng.random() < 0.1:
            return self.rng.choice(BOTS)
        return self.people[int(len(self.people) * self.rng.random() ** 2)]

    def _next(self, kind):
        self.now += timedelta(seconds=self.rng.choice(_STEPS))
        return self._event(kind, self.author if self.rng.random() < 0.3 else self._anyone())

    def _event(self, kind, actor):
        rng, fields = self.rng, {}
        if kind in ("comment_edited", "comment_removed"):
            fields["comment_id"] = rng.choice([*self.comment_ids, 1])  # No comment has the id 1.
        elif kind in _NAMES_A_COMMENT and (kind not in COMMENTS or rng.random() < 0.9):
            fields["comment_id"] = rng.randrange(2, 10 ** rng.choice((6, 9)))
        if kind in COMMENTS or rng.random() < 0.3:
            fields |= self._words()
        if kind in COMMENTS:
            self.comment_ids += [fields["comment_id"]] if "comment_id" in fields else []
        if kind == "inline_comment":
            fields["path"] = rng.choice(
                (f"src/part{rng.randrange(30)}.py", "src/main.py", "döc/ä b.md", None)
            )
        title = rng.choice(_TITLES)
        fields |= rng.choice(({"title": title}, {"title": title[:7], "title_cut": True}, {"title": None}))
        time = self.now if rng.random() >= self.undated_share else rng.choice((self.now.date(), None))
        return event(
            kind,
            repo=self.repo,
            number=self.number,
            target=self.target,
            actor=rng.choice((actor, actor, actor, actor.lower(), _shouted(actor))),
            time=time,
            provenance=Provenance(format=rng.choice((self.format, "G5")), list="dev.example.org"),
            **fields,
        )

    def _words(self):
        """A text, or now and then only what was read from it, as when a store keeps no text."""
        rng, named = self.rng, self._anyone()
        verdict = rng.choice(("", "", rng.choice(_ENDORSING), rng.choice(_ENDORSING + _NOT_ENDORSING)))
        mention = rng.choice(("", "", rng.choice(_MENTIONING), rng.choice(_MENTIONING + _NOT_MENTIONING)))
        lines = (
            f"Synthetic remark {rng.randrange(10**6)}.",
            verdict,
            mention.format(named.partition("[")[0]),
        )
        text = "\n\n".join(filter(None, lines))
        if rng.random() < 0.9:
            return {"text": text}
        mentions = [named.lower()] if mention in _MENTIONING else []
        return {"reading": Reading(endorses=verdict in _ENDORSING, mentions=mentions, length=len(text))}

    def _relay(self, original):
        """A list that passes a mail on stamps it anew, which gives an opening or a close another id."""
        kept = original.model_dump(exclude={"id", "time", "day"})
        return event(**kept, time=original.time + timedelta(seconds=self.rng.choice((2, 90))))


class _Witnessed:
    """What happens on one pull request, often within seconds."""

    SOURCES = (
        Provenance(format="gitbox", list="dev.example.org"),
        Provenance(format="gitbox", list="issues.example.org", parser=1),
        Provenance(format=GITHUB_FORMAT, parser=1),
        Provenance(format=WEBHOOK_FORMAT, parser=1),
        Provenance(format=API_FORMAT, parser=1),
    )
    KINDS = (
        *("comment",) * 8, *("inline_comment",) * 5,
        *("approved", "changes_requested", "reviewed", "pushed") * 2,
        *("closed", "reopened", "reopened", "review_requested") * 2, "review_request_removed",
        "review_dismissed", "comment_removed", "converted_to_draft", "ready_for_review", "ready_for_review",
        "status",
    )  # fmt: skip
    TEXTS = (
        "LGTM", "LGTM", "/lgtm cancel", "Thanks!", "Rebased", "Why?", "A nit", "A nit", "Concept ACK", "NACK",
        "cc @alice", "@bob please look", None,
    )  # fmt: skip

    def __init__(self, rng, number, as_of):
        self.rng, self.number, self.people = rng, number, (*PEOPLE[:3], "ghost", BOTS[0])
        self.author, self.sources = rng.choice(self.people), rng.sample(self.SOURCES, rng.randint(1, 4))
        self.now = datetime(as_of.year, as_of.month, as_of.day, tzinfo=UTC) - timedelta(
            days=rng.choice(_AGES)
        )
        self.title, self.numbered = rng.choice((*_TITLES, "[WIP] Add tests")), {"comment": [1], "review": [1]}

    def tell(self):
        rng = self.rng
        kinds = ["opened"] * (rng.random() < 0.85) + rng.choices(self.KINDS, k=rng.randint(1, 12))
        return [one for kind in kinds + ["merged"] * (rng.random() < 0.2) for one in self._happen(kind)]

    def _happen(self, kind):
        rng, fields = self.rng, {"number": self.number, "title": self.title}
        self.now += timedelta(seconds=rng.choice((0, 1, 3, 3, 60, 290, 3600, 86400, 4 * 86400)))
        is_own = kind in ("opened", "status") or rng.random() < (0.8 if kind == "pushed" else 0.3)
        fields["actor"] = self.author if is_own else rng.choice(self.people)
        series = self.numbered["comment" if "comment" in kind else "review"]
        if kind in (*COMMENTS, "approved", "changes_requested", "reviewed"):
            series.append(len(series) + 100 * (kind in COMMENTS) + 1)
            fields |= {"comment_id": series[-1], "text": rng.choice(self.TEXTS)}
        elif kind in ("comment_removed", "review_dismissed"):
            fields["comment_id"] = rng.choice(series[-2:])
        elif kind.startswith("review_request"):
            fields["reviewer"] = rng.choice(self.people)
        if kind == "inline_comment":
            fields["path"] = rng.choice(("a.py", "b.py"))
        return [self._report(kind, source, dict(fields)) for source in self.sources if rng.random() < 0.8]

    def _report(self, kind, source, fields):
        rng, time = self.rng, self.now
        if source.format in (API_FORMAT, WEBHOOK_FORMAT):
            time += timedelta(seconds=rng.choice((0, 0, 1)))
            if kind == "inline_comment" and rng.random() < 0.5:
                fields["review_id"] = self.numbered["review"][-1] + rng.choice((0, 1))
            if kind in COMMENTS and rng.random() < 0.15:
                fields |= {
                    "text": rng.choice(self.TEXTS),
                    "edited_at": time + timedelta(hours=rng.randint(1, 2)),
                }
            kind = "reviewed" if kind == "approved" and rng.random() < 0.2 else kind
        else:
            time += timedelta(seconds=rng.choice((1, 5, 40, 400)))
            if kind == "inline_comment" and rng.random() < 0.5:
                fields["comment_id"] = f"{fields['comment_id']}.{rng.randint(1, 2)}"
            kind = "opened" if kind == "reopened" and rng.random() < 0.3 else kind
        if kind == "status" or (source.format == WEBHOOK_FORMAT and rng.random() < 0.3):
            fields["status"] = self._status(random.Random(f"{self.number}{kind}"))
        return event(kind, time=time, provenance=source, **fields)

    def _status(self, rng):
        return Status(
            state=rng.choice((None, "open", "open", "open", "closed", "merged")),
            draft=rng.choice((None, False, False, True)),
            requested=rng.choice((None, rng.sample(self.people, 2))),
            author=rng.choice((None, self.author)),
        )


def _shouted(login):
    return login if login.endswith("[bot]") else login.upper()


def _copy(rng, original):
    """The same happening as another mail or a listing would tell it."""
    changes = [
        {},
        {"actor": _shouted(original.actor)},
        {"time": None},
        {"time": None, "day": None, "path": None},
        {"title": rng.choice(_TITLES), "title_cut": False},
        {"title": "Add", "title_cut": True},
        {"title": None, "title_cut": False},
        {"provenance": Provenance(format=rng.choice(("G5", "G4", GITHUB_FORMAT)))},
    ]
    if original.kind == "inline_comment":
        changes.append({"path": "src/moved.py"})
    if original.text:
        changes += [{"text": original.text[:20]}, {"text": None}, {"text": "LGTM".ljust(len(original.text))}]
    if original.time:
        changes.append({"time": original.time + timedelta(seconds=rng.choice((-5, 5, 86400)))})
        changes.append({"time": None, "day": original.day - timedelta(days=1)})
    return Event.model_validate(original.model_dump() | rng.choice(changes))
