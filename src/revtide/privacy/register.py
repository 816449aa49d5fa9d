"""Who has been forgotten. A store keeps this in place of their logins."""

import hashlib
import re
import secrets
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Literal

from pydantic import BaseModel, ValidationError

from revtide.support.errors import RevtideError

_WORD = re.compile(r"[A-Za-z0-9]+")
_ANONYMOUS = re.compile(r"anonymous_[0-9a-f]{10}(\[bot\])?")


class Register(BaseModel, frozen=True):
    """A stored format. It can tell whether a given login was forgotten, and cannot list any."""

    version: Literal[1, 2] = 2
    """Under 1, quotations of the forgotten were left in place."""
    key: str
    logins: dict[str, str] = {}
    """The anonymous login, by the hash of each forgotten one."""
    spellings: dict[str, str] = {}
    """The same by the hash of its words, which finds it amid any punctuation."""
    most_words: int = 0
    places: dict[str, str] = {}
    """By the hash of an event's key and old token, how the new token starts. See ``ids``."""
    quotations: frozenset[str] = frozenset()
    """The hashes of the stored quotations of them, so that a `forget` that was cut short still knows them."""

    def hashed(self, text: str) -> str:
        return hashlib.blake2b(
            text.encode(errors="replace"), key=self.key.encode(), digest_size=10
        ).hexdigest()

    @cached_property
    def anonymous_for(self) -> Callable[[str], str | None]:
        """Of a login in any letter case. None unless it was forgotten."""
        return lru_cache(2**15)(lambda login: self.logins.get(self.hashed(login.lower())))

    def is_key_of_theirs(self, key: str) -> bool:
        """Of a row of any topic, such as ``login``, ``rule:login`` or ``login:owner/repo#N``."""
        return any(map(self.anonymous_for, re.split(r"[:@\s]", key)))

    def quotation_entry(self, key: str, quotation: str) -> str:
        """Its name among the ``quotations``."""
        return self.hashed(f"{key}\n{quotation}")

    def is_named_in(self, text: str) -> bool:
        """Whether a forgotten login stands in it, other than inside a longer word."""
        words = _WORD.findall(text)
        return any(self._spelled(" ".join(words[start:end])) for start, end in self._runs(len(words)))

    def masked(self, text: str) -> str:
        """With the anonymous login wherever ``is_named_in`` finds a forgotten one."""
        words, pieces, done = list(_WORD.finditer(text)), [], 0
        for start, end in self._runs(len(words)):
            anonymous = self._spelled(" ".join(word[0] for word in words[start:end]))
            if anonymous and words[start].start() >= done:
                pieces += [text[done : words[start].start()], anonymous]
                done = words[end - 1].end()
        return "".join(pieces) + text[done:]

    def with_person(self, logins: Collection[str], anonymous: str) -> "Register":
        if not self.key:
            return Register(key=secrets.token_hex(16)).with_person(logins, anonymous)
        spelled = [words for login in logins if (words := _WORD.findall(login))]
        return Register(
            key=self.key,
            logins=self.logins | {self.hashed(login): anonymous for login in logins},
            spellings=self.spellings | {self.hashed(" ".join(words)): anonymous for words in spelled},
            most_words=max([self.most_words, *map(len, spelled)]),
            places=self.places,
            quotations=self.quotations,
        )

    def with_traces(self, places: Mapping[str, str], quotations: Collection[str]) -> "Register":
        more = {"places": {**places, **self.places}, "quotations": {*quotations, *self.quotations}}
        return Register(**self.model_dump() | more)

    @cached_property
    def _spelled(self) -> Callable[[str], str | None]:
        return lru_cache(2**12)(lambda words: self.spellings.get(self.hashed(words.lower())))

    def _runs(self, words: int) -> Iterator[tuple[int, int]]:
        """Each stretch of words that could be a login, the longest first at each start."""
        for start in range(words):
            for end in range(min(start + self.most_words, words), start, -1):
                yield start, end


NOBODY = Register(key="")


@lru_cache(1)
def read_register(stored: str | bytes | None) -> Register:
    try:
        return Register.model_validate_json(stored) if stored else NOBODY
    except ValidationError:
        raise RevtideError(
            "the record of forgotten people was written by a later revtide: upgrade this installation"
        ) from None


def new_anonymous_login(*, is_bot: bool) -> str:
    """Drawn at random. It is nobody's, since an ordinary GitHub login has no underscore."""
    return f"anonymous_{secrets.token_hex(5)}{'[bot]' * is_bot}"


def is_anonymous(login: str) -> bool:
    return _ANONYMOUS.fullmatch(login) is not None
