"""Offers unreviewed pull requests to the people who review ones like them.

``suggest`` goes through a repository's whole history, which takes too long for a queue that spans many
repositories. This reads only each one's newest rows.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import groupby
from math import sqrt

import msgspec

from revtide.advice.acts import EMPTY_WORDS, words_of
from revtide.model.events import event_id, moment_token
from revtide.model.queue import QueueRow
from revtide.model.rows import PullRequest
from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.store import Query, Store

NEWEST = 100
GOOD_MATCHES = 3
_HALF_LIFE_DAYS, _MOST_DAYS = 60, 365
_SAME_AUTHOR, _SHARED_WORD, _OPENING = 10, 5, 0.3


class _Past(msgspec.Struct, gc=False):
    title: str | None
    author: str | None
    last_day: date | None
    reviewed_by: list[str]


_read_past = msgspec.json.Decoder(_Past).decode


class _Experience:
    """Who took part in some pull requests: in all, by their authors, and by the words of their titles."""

    def __init__(self, pull_requests: Iterable[_Past], today: date, rules: Rules) -> None:
        self._everyone: dict[str, float] = defaultdict(float)
        self._alike: dict[str, list[dict[str, float]]] = defaultdict(list)
        for past in pull_requests:
            if past.last_day and (age := (today - past.last_day).days) <= _MOST_DAYS:
                weight = 0.5 ** (age / _HALF_LIFE_DAYS)
                parts = dict.fromkeys(past.reviewed_by, weight) | {past.author or "": _OPENING * weight}
                for login, part in parts.items():
                    self._everyone[login] += part
                for clue in (f"@{past.author}", *words_of(past.title)):
                    self._alike[clue].append(parts)
        self._breadth = {
            login: sqrt(total) for login, total in self._everyone.items() if login and rules.is_person(login)
        }
        """It divides a score, or those who review everything would be offered everything."""

    def is_good_match(self, login: str, author: str | None, title: str | None) -> bool:
        if login == author or login not in self._breadth:
            return False
        sums = self._everyone.copy()
        clues = {word: _SHARED_WORD for word in words_of(title) if word not in EMPTY_WORDS}
        for clue, weight in (*clues.items(), (f"@{author}", _SAME_AUTHOR)):
            for parts in self._alike.get(clue, ()):
                for person, part in parts.items():
                    sums[person] += weight * part
        own = -sums[login] / self._breadth[login], login
        better = [one for one, breadth in self._breadth.items() if (-sums[one] / breadth, one) < own]
        return len(better) - (author in better) < GOOD_MATCHES


def suggested_to(login: str, store: Store, scope: Scope, today: date) -> Iterator[QueueRow]:
    unreviewed = Query(scope, where={"state": "open", "needs": "first_review", "dormant": False})
    found = store.values("pull-requests", ["repo", "key", "author", "title"], unreviewed)
    for repo, candidates in groupby(found, lambda row: str(row[0])):
        newest = store.select("pull-requests", Query(Scope(repo), order=("-number",), limit=NEWEST))
        experience = _Experience((_read_past(value) for _, value in newest), today, store.rules)
        keys = [key for _, key, author, title in candidates if experience.is_good_match(login, author, title)]
        yield from (_row(login, one) for one in store.models(PullRequest, Query(keys=keys)))


def _row(login: str, pull_request: PullRequest) -> QueueRow:
    opening = moment_token(pull_request.author or "", pull_request.opened_at or pull_request.opened_day)
    return QueueRow(
        **pull_request.model_dump(include={"repo", "number", "url", "title", "author", "dormant"}),
        login=login,
        reason="suggested",
        why="nobody has reviewed it, and you are a good match",
        by=pull_request.author,
        since=pull_request.opened_day,
        at=pull_request.opened_at,
        turn=event_id(pull_request.repo, pull_request.number, "opened", opening),
        link=pull_request.url,
        last_acted=None,
        endorsements=None,
        usual_endorsements=None,
    )
