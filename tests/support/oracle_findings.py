"""The oracle's very first step: who is found to be a bot, and which podlings to have graduated."""

import re
from collections import defaultdict
from datetime import date
from zlib import crc32

from revtide.model.rules import Rules
from tests.support.oracle_facts import is_bot

_WITH_A_FORM = ("comment", "inline_comment", "reviewed", "approved", "changes_requested")
_SHORTHAND = (
    r"ack\b", "lgtm", "look", "approv", "thank", "please", "done", "fixed", "addressed", "merging",
    "merged (in|to|as|via|by)", "been merged", "committed", "cherry", "backport", "pushed", r"^\+",
)  # fmt: skip


def findings(events, as_of, rules):
    """The rows of the topic, without their sentences."""
    excluded = {_graduated(_renamed(one, rules)) for one in rules.excluded_events}
    copies = [
        one
        for one in events
        if one.target == "pull_request"
        and (one.day or date.min) <= as_of
        and _graduated(_renamed(one.id, rules)) not in excluded
    ]
    found = [("bot", login, None) for login in _bots(copies, rules)]
    found += [("renamed", old, _graduated(old)) for old in _podlings(copies, rules)]
    return [dict(zip(("kind", "subject", "renamed_to"), one, strict=True)) for one in found]


def in_effect(rules, found):
    """The rules of someone who had named all that was found."""
    bots = [one["subject"] for one in found if one["kind"] == "bot"]
    renamed = {one["subject"]: one["renamed_to"] for one in found if one["kind"] == "renamed"}
    named = {"extra_bots": [*rules.extra_bots, *bots], "renamed_repos": rules.renamed_repos | renamed}
    return Rules.model_validate(rules.model_dump(include=set(Rules.model_fields)) | named)


def _renamed(name, rules):
    repo, mark, rest = name.partition("#")
    return rules.renamed_repos.get(repo, repo) + mark + rest


def _graduated(name):
    return re.sub("^([^/]*)/incubator-", r"\1/", name)


def _podlings(copies, rules):
    titles = {(_renamed(one.repo, rules), one.number, one.title) for one in copies if one.title}
    return {
        repo for repo, *rest in titles if repo != _graduated(repo) and (_graduated(repo), *rest) in titles
    }


def _login(event, rules):
    return rules.aliases.get(event.actor.lower(), event.actor.lower())


def _bots(copies, rules):
    by_login, openings = defaultdict(list), defaultdict(list)
    for one in copies:
        if one.kind == "opened" and one.time:
            openings[_renamed(one.key, rules)].append(one)
        by_login[_login(one, rules)].append(one)
    return [
        login
        for login, theirs in by_login.items()
        if login not in ("ghost", *rules.people) and not is_bot(login, rules)
        if any(one.actor_is_bot for one in theirs) or _writes_form_letters(_sample(theirs, openings, rules))
    ]


def _sample(copies, openings, rules):
    """The form, pull request and hour of the earliest copy of each of the sampled comments."""
    by_checksum = defaultdict(list)
    for one in copies:
        form = one.reading.form if one.reading else one.kind in _WITH_A_FORM and one.text and _form(one.text)
        decides = one.kind in ("merged", "approved", "changes_requested")
        if form or decides:
            key, day = _renamed(one.key, rules), one.day.toordinal() if one.day else 0
            name = _renamed(one.id, rules).removeprefix(key)
            hour = int(one.time.timestamp()) // 3600 if one.time else 24 * day
            checksum = crc32(name.encode(), one.number)
            others = [
                opening.time for opening in openings[key] if _login(opening, rules) != _login(one, rules)
            ]
            if decides:
                form = checksum | 1
            elif one.time and any(0 <= (one.time - opened).total_seconds() <= 120 for opened in others):
                form -= form % 2
            by_checksum[checksum].append((day, form, one.number, hour))
    return [min(by_checksum[checksum])[1:] for checksum in sorted(by_checksum)[:100]]


def _form(text):
    """Odd for shorthand."""
    words, varying = re.subn(rb"[0-9@/][^ )]*", b"", re.sub(r"[\t\r\n]", " ", text[:500]).encode().lower())
    letters = re.sub(rb"[a-f ]", b"", words)
    is_a_persons = text[0] in "@/" or any(re.search(word.encode(), words) for word in _SHORTHAND)
    shortest = 40 if is_a_persons else 0 if "://" in text else 15 if varying >= 2 else 40
    checksum = crc32(letters[:40])
    return checksum | 1 if len(letters) < shortest else checksum // 2 * 2 | 2


def _writes_form_letters(sample):
    def reach(form):
        return len({key for other, key, _ in sample if other == form})

    letters = [one for one in sample if one[0] % 2 == 0 and reach(one[0]) >= 3]
    in_many_hours = len({hour for _, _, hour in letters}) >= 12
    comes_back = len(letters) >= 5 + len({(form, key) for form, key, _ in letters})
    return (
        len(sample) >= 20
        and 2 * len(letters) >= len(sample)
        and 10 * sum(reach(form) == 1 for form, _, _ in sample) <= len(sample)
        and len({key for _, key, _ in letters}) >= 5
        and (in_many_hours or comes_back)
    )
