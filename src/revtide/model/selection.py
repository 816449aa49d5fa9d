"""Which records someone asked for, by repository and by key, as people type them."""

import json
import re
import shlex
from collections.abc import Callable, Iterable, Mapping

from revtide.model.change import Change
from revtide.model.events import REPO_PATTERN
from revtide.model.keys import repo_of
from revtide.model.setting_types import split_words
from revtide.support.errors import RevtideError
from revtide.support.wildcards import wildcards

_GITHUB = re.compile(r"(?:https?://)?(?:www\.)?github\.com/")
_PULL_REQUEST_PATH = re.compile(r"([^/]+/[^/]+)/(?:pull|issues)/([0-9]+)(?:/.*)?")


class Scope:
    """Some repositories, by name, URL or a pattern such as ``apache/maven-*``. With none named, all."""

    def __init__(self, typed: str | Iterable[str] | None = None, project: str | None = None) -> None:
        words = split_words(typed if isinstance(typed, str) else list(typed or ()))
        self.patterns: tuple[str, ...] = tuple(dict.fromkeys(map(_repo_name, words)))
        self.project = project
        self.covers: Callable[[str], bool] = wildcards(self.patterns or ["*"])

    def __bool__(self) -> bool:
        return bool(self.patterns)

    def __str__(self) -> str:
        return self.project or ", ".join(self.patterns)

    @property
    def flags(self) -> str:
        """What to append to a command so that it covers the same repositories."""
        if self.project:
            return f" --project {shlex.quote(self.project)}"
        return f" --repo {shlex.quote(','.join(self.patterns))}" if self else ""

    @property
    def single(self) -> str | None:
        """The repository, if exactly one is named."""
        return self.patterns[0] if len(self.patterns) == 1 and "*" not in self.patterns[0] else None

    def renamed(self, new_names: Mapping[str, str]) -> "Scope":
        """An old name stands for the repository under its present one."""
        return Scope([new_names.get(name, name) for name in self.patterns], self.project)


class Selection:
    """Case never matters, and a GitHub URL stands for the pull request, repository or person at it.

    A key may also be ``@login``, a pull request's bare number, an alert's subject, or either half of
    ``owner/repo@period``.
    """

    def __init__(self, repo: Scope | str | Iterable[str] | None = None, key: str | None = None) -> None:
        self.scope = repo if isinstance(repo, Scope) else Scope(repo)
        self.repo = self.scope.single
        self.key = _key_name(key) if key else None

    def matches(self, change: Change) -> bool:
        """A deletion matches unless its key rules that out: a login does not tell its repositories."""
        key = change.key.lower()
        subject = key.partition(":")[2] if change.topic == "alerts" else key
        return self._has_key(key, subject) and self._in_scope(change, subject)

    def _has_key(self, key: str, subject: str) -> bool:
        if self.key is None or self.key in (key, subject, *subject.split("@")):
            return True
        return subject.endswith("#" + self.key.removeprefix("#"))

    def _in_scope(self, change: Change, subject: str) -> bool:
        if not self.scope:
            return True
        if "/" in subject or change.topic not in ("reviewers", "alerts"):
            return self.scope.covers(repo_of(subject).partition("@")[0])
        if change.value is None:
            return True
        try:
            return any(map(self.scope.covers, json.loads(change.value)["repos"]))
        except (ValueError, LookupError, TypeError):
            return False  # Another program's record.


def _key_name(typed: str) -> str:
    key = typed.strip().lower()
    if site := _GITHUB.match(key):
        key = re.split("[?#]", key[site.end() :])[0].removesuffix("/").removesuffix(".git")
    if pull_request := _PULL_REQUEST_PATH.fullmatch(key):
        return f"{pull_request[1]}#{pull_request[2]}"
    return key.removeprefix("@")


def _repo_name(typed: str) -> str:
    repo = "/".join(_key_name(typed).partition("#")[0].split("/")[:2])
    if not re.fullmatch(REPO_PATTERN, repo.replace("*", "x")):
        raise RevtideError(
            f"{typed!r} is not a repository: write owner/repo, as in apache/maven or apache/maven-*"
        )
    return repo
