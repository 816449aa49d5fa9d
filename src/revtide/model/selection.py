"""Which records someone asked for, by repository and by key, as people type them."""

import json
import re
import shlex
from collections.abc import Callable, Iterable, Mapping

from revtide.model.change import Change
from revtide.model.events import REPO_PATTERN
from revtide.model.keys import key_of, repo_of
from revtide.model.setting_types import split_words
from revtide.support.errors import RevtideError
from revtide.support.wildcards import wildcards

_KEYED_BY_REPOSITORY = ("events", "pull-requests", "repositories", "history", "alerts", "queue")
_REPO_IN_KEY = re.compile(r"[^:/]+/[^#@]+")
_HALVES = re.compile("[:@]")
_SITE = re.compile(r"https?://[\w.:-]+/|(?:www\.)?github\.com/")
"""Any server, since links lead to the GitHub Enterprise Server that was read."""
_PULL_REQUEST_PATH = re.compile(r"([^/]+/[^/]+)/(?:pull|issues)/([0-9]{1,10})(?:/.*)?")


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

    A key may also be ``@login``, a pull request's bare number, or either half of ``owner/repo@period``,
    of an alert's ``rule:subject`` or of a queue's ``login:owner/repo#N``.
    """

    def __init__(self, repo: Scope | str | Iterable[str] | None = None, key: str | None = None) -> None:
        self.scope = repo if isinstance(repo, Scope) else Scope(repo)
        self.key = _key_name(key) if key else None

    def matches(self, change: Change) -> bool:
        """A deletion matches unless its key rules that out: a login does not tell its repositories."""
        return self.has_key(change.key) and (not self.scope or self._in_scope(change))

    def has_key(self, key: str) -> bool:
        if self.key is None:
            return True
        key = key.lower()
        return self.key in (key, *_HALVES.split(key, 1)) or key.endswith("#" + self.key.removeprefix("#"))

    def _in_scope(self, change: Change) -> bool:
        if change.topic in _KEYED_BY_REPOSITORY and (named := _REPO_IN_KEY.search(change.key.lower())):
            return self.scope.covers(named[0])
        if change.value is None:
            return True
        try:
            row = json.loads(change.value)
            repos = [row["repo"]] if "repo" in row else row.get("repos")
            if repos is None:  # A topic whose rows name no repository is not narrowed.
                return change.topic not in ("reviewers", "alerts", "rejected")
            return any(map(self.scope.covers, repos))
        except (ValueError, AttributeError, TypeError):
            return False  # Another program's record.


def _key_name(typed: str) -> str:
    key = typed.strip().lower()
    if site := _SITE.match(key):
        key = re.split("[?#]", key[site.end() :])[0].removesuffix("/").removesuffix(".git")
    if pull_request := _PULL_REQUEST_PATH.fullmatch(key):
        return key_of(pull_request[1], int(pull_request[2]))
    return key.removeprefix("@")


def _repo_name(typed: str) -> str:
    repo = "/".join(repo_of(_key_name(typed)).split("/")[:2])
    if not re.fullmatch(REPO_PATTERN, repo.replace("*", "x")):
        raise RevtideError(
            f"{typed!r} is not a repository: write owner/repo, as in apache/maven or apache/maven-*"
        )
    return repo
