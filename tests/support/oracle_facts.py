"""The oracle's first step: from copies of events to the facts of each pull request, in order."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property, lru_cache
from zlib import crc32

from tests.support.oracle_prose import Read, likeness, read

COMMENTS = ("inline_comment", "comment")
VERDICTS = ("approved", "changes_requested")
REVIEWS = ("reviewed", *VERDICTS)
_WITHIN_A_SECOND = (
    ("opened", "reopened"),
    ("converted_to_draft", "ready_for_review"),
    ("pushed", "review_requested", "review_request_removed", "comment_edited", "comment_removed"),
    ("inline_comment",),
    ("comment", "reviewed"),
    *((kind,) for kind in (*VERDICTS, "review_dismissed", "closed", "merged", "status")),
)
_KIND_ORDER = {kind: place for place, kinds in enumerate(_WITHIN_A_SECOND) for kind in kinds}
_CHANGES = (
    *("opened", "reopened", "closed", "merged", "pushed", "converted_to_draft", "ready_for_review"),
    *("review_requested", "review_request_removed"),
)
_WITNESSES = {"github": "github_mail", "github-api": "github_api", "github-webhook": "github_webhook"}
_TRUST = {"github_api": 0, "github_webhook": 1}
NEAR = timedelta(seconds=300)


@dataclass(frozen=True, eq=False)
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
    tone: str
    reports_change: bool
    has_text: bool
    likeness: object
    is_edited: bool
    mentioned: tuple[str, ...]
    asked_people: tuple[str, ...]
    asked: tuple[str, ...]
    reviewer: str | None
    reviewer_is_person: bool
    review_id: int | None
    status: dict | None
    copies: tuple

    @cached_property
    def order(self):
        instant = self.time.timestamp() if self.time else -1
        return self.day or date.min, instant, _KIND_ORDER.get(self.kind, 0), self.id

    @property
    def token(self):
        return self.id.rpartition("/")[2]

    @cached_property
    def sources(self):
        return {
            (_witness(one), ((one.provenance and one.provenance.list) or "").lower()) for one in self.copies
        }

    @property
    def witnesses(self):
        return {witness for witness, _ in self.sources}


def facts_by_number(events, rules):
    """Repository and number to facts."""
    copies = defaultdict(lambda: defaultdict(list))
    excluded = {_renamed(one, rules) for one in rules.excluded_events}
    for event in events:
        if event.target == "pull_request" and (name := _renamed(event.id, rules)) not in excluded:
            if event.kind == "comment" and "#pullrequestreview-" in (event.url or ""):
                event, name = (
                    event.model_copy(update={"kind": "reviewed"}),
                    name.replace("/comment/", "/reviewed/"),
                )
            copies[rules.renamed_repos.get(event.repo, event.repo), event.number][name].append(event)
    return {place: _reconciled(by_id, rules) for place, by_id in copies.items()}


def is_bot(login, rules):
    return login not in rules.people and _fits(login, ("*[bot]", *rules.bot_logins, *rules.extra_bots))


@lru_cache(2**15)
def _fits(login, entries):
    return any(re.fullmatch(".*".join(map(re.escape, entry.split("*"))), login) for entry in entries)


def _renamed(event_id, rules):
    repo, _, rest = event_id.partition("#")
    return f"{rules.renamed_repos.get(repo, repo)}#{rest}"


def _main_login(login, rules):
    return rules.aliases.get(login.lower(), login.lower())


def _witness(copy):
    return _WITNESSES.get(copy.provenance.format, "mail") if copy.provenance else "other"


def _trust(copy):
    return _TRUST.get(_witness(copy), 2)


def _reconciled(by_id, rules):
    for name in [name for name in by_id if "/reviewed/" in name]:
        verdicts = [one for kind in VERDICTS if (one := name.replace("/reviewed/", f"/{kind}/")) in by_id]
        if verdicts:
            kind = by_id[verdicts[0]][0].kind
            by_id[verdicts[0]] += [one.model_copy(update={"kind": kind}) for one in by_id.pop(name)]
    facts = _in_order(_merged(name, copies, rules) for name, copies in by_id.items())
    reviews = {one.token: one for one in facts if one.kind in REVIEWS and one.time}
    facts = [_dated_by(reviews.get(str(one.review_id)), one) for one in facts]
    if len({source for one in facts for source in one.sources}) > 1:
        for may_pair, reach in (
            (_one_change, NEAR),
            (_one_comment, timedelta(days=7)),
            (_one_edited_comment, NEAR),
        ):
            facts = [_joined(group, rules) for group in _groups(_in_order(facts), may_pair, reach)]
    return [one for one in _in_order(facts) if one.kind in _KIND_ORDER]


def _in_order(facts):
    return sorted(facts, key=lambda one: one.order)


def _dated_by(review, fact):
    if (
        review
        and fact.kind == "inline_comment"
        and not (fact.time and fact.time - review.time > timedelta(seconds=5))
    ):
        return replace(fact, time=review.time, day=review.day)
    return fact


def _one_change(earlier, later):
    kinds = earlier.kind, later.kind
    is_same_kind = (kinds[0] == kinds[1] and kinds[0] in _CHANGES) or kinds == ("reopened", "opened")
    is_same_kind |= kinds == ("opened", "reopened") and earlier.time == later.time
    return is_same_kind and earlier.time and later.time and earlier.reviewer == later.reviewer


def _could_be_one_comment(earlier, later):
    numbered, paths = [one for one in (earlier, later) if one.token.isdecimal()], {earlier.path, later.path}
    return (
        earlier.kind == later.kind
        and later.kind in COMMENTS
        and len(numbered) < 2
        and len(paths - {None}) < 2
    )


def _one_comment(earlier, later):
    return _could_be_one_comment(earlier, later) and earlier.likeness and earlier.likeness == later.likeness


def _one_edited_comment(earlier, later):
    is_open = any(one.is_edited or not one.likeness for one in (earlier, later))
    return _could_be_one_comment(earlier, later) and is_open and earlier.time and later.time


def _groups(facts, may_pair, reach):
    def instant(fact):
        return fact.time or datetime.combine(fact.day, time.min, UTC)

    def may_join(fact, group):
        return (
            all(one.actor == fact.actor and not one.sources & fact.sources for one in group)
            and group[0].day
            and all(may_pair(one, fact) for one in group)
            and instant(fact) - instant(group[0]) <= reach
        )

    groups = []
    for fact in facts:
        if group := next((one for one in groups if may_join(fact, one)), None):
            group.append(fact)
        else:
            groups.append([fact])
    return groups


def _joined(group, rules):
    if len(group) == 1:
        return group[0]

    def timing(fact):
        return not fact.time, min(map(_trust, fact.copies)), fact.order[:2]

    named = min(group, key=lambda one: (not one.token.isdecimal(), timing(one), one.id))
    timed, copies = min(group, key=timing), [copy for one in group for copy in one.copies]
    return replace(_merged(named.id, copies, rules), kind=named.kind, time=timed.time, day=timed.day)


def _reading(copy, rules):
    """The length of its text, what was read from that, and its likeness."""
    if kept := copy.reading:
        asks = kept.mentions if kept.asks is None else kept.asks
        length, alike = kept.length, kept.digest
        found = Read("endorses" if kept.endorses else kept.tone, kept.reports_change, kept.mentions, asks)
    else:
        length, found = len(copy.text or ""), read(copy.text or "", rules.endorsements, copy.kind)
        alike = crc32(likeness(copy.text)) % 0xFFFF + 1 if copy.text and copy.kind in COMMENTS else 0
    mentions, asks = (sorted({_main_login(login, rules) for login in logins}) for logins in found[2:])
    return length, found._replace(mentions=mentions, asks=asks), alike


def _text_order(copy, rules):
    length, found, alike = _reading(copy, rules)
    edited = copy.edited_at.timestamp() if copy.edited_at else 0
    parser = copy.provenance.parser if copy.provenance and copy.time else 0
    return (
        not length,
        _trust(copy) == 2,
        -edited,
        _trust(copy),
        -parser,
        -length,
        found.tone == "endorses",
        found,
        alike,
    )


def _status(copy, rules):
    status = copy.status.model_dump()
    if status["requested"]:
        status["requested"] = [_main_login(login, rules) for login in status["requested"]]
    people = [login for login in status["requested"] or () if _is_person(login, rules)]
    return status | {"author": status["author"] and _main_login(status["author"], rules), "people": people}


def _is_person(login, rules):
    return login != "ghost" and not is_bot(login, rules)


def _merged(name, copies, rules):
    def smallest(values):
        return min((value for value in values if value is not None), default=None)

    def most_trusted(value_of):
        return min(((_trust(one), value_of(one)) for one in copies if value_of(one)), default=(0, None))[1]

    actor = most_trusted(lambda one: _main_login(one.actor, rules))
    instant = most_trusted(lambda one: one.time)
    cut, title = min(
        ((one.title_cut, one.title) for one in copies if one.title is not None), default=(False, None)
    )
    worded = min(copies, key=lambda one: _text_order(one, rules)) if copies[1:] else copies[0]
    length, found, alike = _reading(worded, rules)
    reviewer = smallest(one.reviewer and _main_login(one.reviewer, rules) for one in copies)
    with_status = sorted((one for one in copies if one.status), key=_trust)
    return Fact(
        id=name,
        kind=min(one.kind for one in copies),
        actor=actor,
        bot=is_bot(actor, rules),
        time=instant,
        day=instant.date() if instant else most_trusted(lambda one: one.day),
        title=title,
        title_cut=cut,
        path=most_trusted(lambda one: one.path),
        tone=found.tone,
        reports_change=found.reports_change,
        has_text=bool(length),
        likeness=alike,
        is_edited=bool(worded.edited_at),
        mentioned=tuple(found.mentions),
        asked_people=tuple(login for login in found.asks if _is_person(login, rules)),
        asked=tuple(found.asks),
        reviewer=reviewer,
        reviewer_is_person=bool(reviewer) and _is_person(reviewer, rules),
        review_id=smallest(one.review_id for one in copies),
        status=_status(with_status[0], rules) if with_status else None,
        copies=tuple(copies),
    )
