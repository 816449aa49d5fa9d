"""The ids of a forgotten person's events. Those that GitHub did not number hold the login or its hash."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from revtide.model.kinds import KINDS
from revtide.privacy.register import Register
from revtide.stages.facts import Fact
from revtide.stages.reconciling import reconcile

_PARTS = re.compile(r"([^#]*#[0-9]+|)(.*/|)([^/]*)", re.DOTALL)
_OWN_MIDDLES = frozenset(f"/{kind}/" for kind in KINDS)
_KEEPS = re.compile(r"[0-9]+(\.[0-9]+)?|.*_[0-9a-f]{20}")
"""GitHub's own numbers, and tokens that were replaced before."""
_TEXT_TOKEN = re.compile(r"t[0-9a-f]{20}")


class EventId(NamedTuple):
    key: str
    middle: str
    """``/kind/``, unless another program made the id."""
    token: str

    @classmethod
    def of(cls, event_id: str) -> "EventId":
        parts = _PARTS.fullmatch(event_id)
        return cls(*parts.groups()) if parts else cls("", "", event_id)

    @property
    def hashes_the_text(self) -> bool:
        return _TEXT_TOKEN.fullmatch(self.token) is not None

    def entry_in(self, register: Register) -> str:
        """Its name among the register's ``places``."""
        return register.hashed(f"{self.key}/{self.token}")


def cleaned_id(event_id: str, register: Register, *, is_theirs: bool) -> str:
    """Copies of an event get the same new id, whenever they arrive, and a new id never changes again."""
    key, middle, token = parts = EventId.of(event_id)
    if middle not in _OWN_MIDDLES and register.is_named_in(middle):
        middle = f"/{register.hashed(middle)}/"
    if not _KEEPS.fullmatch(token) and (is_theirs or _names_them(token, register)):
        token = f"{register.places.get(parts.entry_in(register), '')}_{register.hashed(token)}"
    return key + middle + token


def _names_them(token: str, register: Register) -> bool:
    login, is_moment, _ = token.partition("@")
    return bool(register.anonymous_for(login)) if is_moment else register.is_named_in(token)


def starts_that_keep_order(
    copies: Collection[Fact], replaced: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """For one pull request, the old tokens that need a start, each with it. ``replaced`` has the new ones.

    Events of one instant are ordered by their ids, and that order decides figures such as who spoke last.
    So where new ids would change it, each gets a start that puts it in the place of the old one. That start
    is made from the neighbouring ids, and tells no more of the old id than its place among them.
    """
    instants = defaultdict(set)
    for fact in reconcile(copies).facts:
        instants[fact.day, fact.time].add(fact.token)
    for tokens in map(sorted, instants.values()):
        if tokens == sorted(tokens, key=lambda token: replaced.get(token, token)):
            continue
        below, waiting = "", []
        for token in [*tokens, None]:
            if token is not None and token in replaced:
                waiting.append(token)
                continue
            start, width = _between(below, token), len(str(len(waiting)))
            yield from ((one, f"{start}{number:0{width}}") for number, one in enumerate(waiting))
            below, waiting = token or "", []


def _between(low: str, high: str | None) -> str:
    """A short text that sorts between the two, whatever follows it."""
    for length in range(len(low) + 1):
        start = low[:length] + "~"
        if low < start and (high is None or start < high[: len(start)]):
            return start
    rest = (high or "").removeprefix(low)
    return low + "!" * (len(rest) - len(rest.lstrip("!")) + 1)
