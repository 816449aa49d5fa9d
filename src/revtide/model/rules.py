"""The settings that decide the numbers. Stored aggregates are valid for one set of them."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import Literal

from pydantic import BaseModel, Field, ValidationInfo, computed_field, field_validator

from revtide.model.events import GHOST, REPO_PATTERN
from revtide.model.keys import GITHUB, key_of, number_of, repo_of
from revtide.model.setting_types import LoginPatterns, Logins, Pairs, Words, login_of
from revtide.support.wildcards import wildcards

ENDORSEMENT_PHRASES: tuple[str, ...] = (
    "+1", "ack", "crack", "reack", "reutack", "tack", "utack", "lgtm", "look good", "looks fine",
    "looks good", "looks great", "looks ok", "looks okay", "ship it", ":shipit:", "good to go",
    "approved", "approving", "i approve", "/approve", "/lgtm",
)  # fmt: skip

KNOWN_BOTS = (
    "acs-robot", "amplabjenkins", "ansibot", "apache-hbase", "appveyorbot", "asf-ci", "asf-ci-hive",
    "asfbot", "asfgit", "azure-pipelines", "blueorangutan", "bors", "bors-servo", "carbondataqa",
    "carbondataqa1", "carbondataqa2", "cla-assistant", "claassistant", "codecov", "codecov-commenter",
    "codecov-io", "coderabbitai", "copilot", "copilot-pull-request-reviewer", "coveralls", "dependabot",
    "dependabot-preview", "doris-bot", "doris-robot", "elasticmachine", "flinkbot", "github-actions",
    "googlebot", "gopherbot", "hadoop-yetus", "homu", "hudi-bot", "kibanamachine", "llvmbot",
    "miss-islington", "msftclas", "mxnet-bot", "mxnet-label-bot", "pep8speaks", "pytorchbot",
    "pytorchmergebot", "renovate", "rust-highfive", "rust-log-analyzer", "rust-timer", "rustbot",
    "sonarcloud", "sparkqa", "swift-ci", "tez-yetus", "the-knights-who-say-ni", "travisbuddy", "tvm-bot",
    "ursabot",
)  # fmt: skip
BOT_PATTERNS = ("*-bot", "*-jenkins", "*-robot", "*-yetus", "codecov-*")
MAX_WINDOWS = 12
MAX_WINDOW_DAYS = 3660
PODLING = "/incubator-"
"""Starts the name of a repository in Apache's incubator. It keeps its numbers when it loses the word."""
_SITE = r"https?://[A-Za-z0-9_.-]{1,200}(:[0-9]{1,5})?"
"""With ``\\w``, which takes in all of Unicode, pydantic would be slow to compile it at every start."""


class Finding(BaseModel):
    """What revtide found out from the events and applies to every row, keyed ``kind:subject``."""

    kind: Literal["bot", "renamed"]
    subject: str = Field(description="The login in lower case, or the repository's former name.")
    renamed_to: str | None = Field(description="The repository's present name.")
    evidence: str = Field(description="A sentence for people.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def key(self) -> str:
        return f"{self.kind}:{self.subject}"


class Rules(BaseModel):
    windows: Words = Field(("1d", "7d", "30d", "90d"), description="Windows in whole days, as in 7d,30d.")
    bot_logins: LoginPatterns = Field(
        tuple(sorted(KNOWN_BOTS + BOT_PATTERNS)), description="Bots, besides logins that end in [bot]."
    )
    extra_bots: LoginPatterns = Field(
        (), description="Bots to add to the usual list, as logins or as in ci-*."
    )
    people: Logins = Field((), description="Logins that are people, whatever they are called or do.")
    endorsements: Words = Field(
        tuple(sorted({phrase.lower() for phrase in ENDORSEMENT_PHRASES})),
        description="Phrases with which a reviewer approves.",
    )
    renamed_repos: Pairs = Field({}, description="Repositories that kept their numbers, as old=new.")
    github_site: str = Field(
        GITHUB,
        pattern=f"^{_SITE}$",
        description="Where links lead. A feed from GitHub Enterprise sets it by itself.",
    )
    aliases: Pairs = Field({}, description="A person's other logins, as other=main.")
    excluded_events: Words = Field((), description="Ids of events to leave out.")
    unanswered_days: int = Field(7, ge=0, description="Alert on an open PR unreviewed for this many days.")
    stalled_days: int = Field(14, ge=0, description="Alert on an open PR idle for this many days.")
    silent_days: int = Field(90, ge=0, le=36600, description="A PR idle for longer than this is dormant.")
    merge_endorsements: int | None = Field(
        None,
        ge=0,
        le=100,
        description="How many endorsements a merge takes. Default: as many as is usual there.",
    )
    overloaded_awaiting: int = Field(10, ge=0, description="Alert on a reviewer with more PRs awaiting.")
    overloaded_share: float = Field(
        0.5, gt=0, le=1, description="Alert on a reviewer with a larger share of a repository's reviews."
    )
    overloaded_min_comments: int = Field(
        50, ge=1, description="Judge that share only in a repository with this many review comments."
    )
    overloaded_days: int = Field(
        30, ge=1, le=MAX_WINDOW_DAYS, description="The days over which that share is taken."
    )

    @field_validator("windows")
    @classmethod
    def _order_windows(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if not re.fullmatch(r"[1-9][0-9]{0,3}d", name) or int(name[:-1]) > MAX_WINDOW_DAYS:
                raise ValueError(f"{name!r} is not a window: write days, from 1d to {MAX_WINDOW_DAYS}d")
        if not 1 <= len(set(names)) <= MAX_WINDOWS:
            raise ValueError(f"give from 1 to {MAX_WINDOWS} windows")
        return tuple(sorted(set(names), key=lambda name: int(name[:-1])))

    @field_validator("endorsements", "excluded_events")
    @classmethod
    def _order_names(cls, names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        return tuple(sorted(set(map(str.lower, names) if info.field_name == "endorsements" else names)))

    @field_validator("renamed_repos", "aliases")
    @classmethod
    def _follow_chains(cls, given: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        checked = login_of if info.field_name == "aliases" else _checked_repo
        steps = {checked(old): checked(new) for old, new in given.items() if checked(old) != checked(new)}
        final = {}
        for old in sorted(steps):
            chain = [old]
            while chain[-1] in steps:
                if steps[chain[-1]] in chain:
                    raise ValueError(f"{' and '.join(chain)} lead to each other")
                chain.append(steps[chain[-1]])
            final[old] = chain[-1]
        return final

    @cached_property
    def spans(self) -> dict[str, int]:
        """Each window's length in days, shortest first."""
        return {name: int(name[:-1]) for name in self.windows}

    @cached_property
    def horizon(self) -> int:
        """How many days back any figure looks."""
        return max(*self.spans.values(), self.overloaded_days)

    @cached_property
    def is_bot(self) -> Callable[[str], bool]:
        """Of a login in lower case."""
        matches, people = wildcards(("*[bot]", *self.bot_logins, *self.extra_bots)), set(self.people)
        return lru_cache(2**16)(lambda login: login not in people and matches(login))

    def is_person(self, login: str) -> bool:
        """Whether it stands for one person, who can be ranked, suggested and waited for."""
        return login != GHOST and not self.is_bot(login)

    @cached_property
    def excluded_ids(self) -> frozenset[str]:
        """Under their repositories' present names, and whether or not a podling is found to be renamed."""
        ids = set(map(self.stored.renamed_id, self.excluded_events))
        return frozenset({*ids, *map(other_name_of, ids)})

    @property
    def stored(self) -> "Rules":
        """The user's rules alone, without any findings."""
        return self

    def with_findings(self, rows: Iterable[bytes | str]) -> "Rules":
        """The rules that the rows follow, given the JSON of the rows of the topic ``findings``."""
        findings = sorted(map(Finding.model_validate_json, rows), key=lambda one: one.key)
        stored = self.stored
        if not findings:
            return stored
        found = {one.subject: one.renamed_to for one in findings if one.renamed_to}
        renamed = stored.renamed_repos | found
        rules = _RulesWithFindings.model_validate(stored.model_dump() | {"renamed_repos": renamed})
        rules._stored, rules._bots = stored, frozenset(one.subject for one in findings if one.kind == "bot")
        return rules

    def differences(self, other: "Rules") -> list[str]:
        """The names of the settings in which the two differ."""
        mine, theirs = self.stored, other.stored
        return [name for name in Rules.model_fields if getattr(mine, name) != getattr(theirs, name)]

    def renamed_id(self, event_id: str) -> str:
        repo, mark, rest = event_id.partition("#")
        return self.renamed_repos.get(repo, repo) + mark + rest

    def with_rename(self, old: str, new: str) -> "Rules":
        """Unchanged if the two names stand for one repository already."""
        renamed = self.stored.renamed_repos
        renamed = renamed | {renamed.get(old, old): renamed.get(new, new)}
        return Rules.model_validate(self.stored.model_dump() | {"renamed_repos": renamed})

    def with_site_of(self, url: str) -> "Rules":
        """Unchanged if a site has been chosen, or the address has none."""
        site = re.match(f"{_SITE}(?=/)", url)
        if not site or self.github_site != GITHUB:
            return self.stored
        return Rules.model_validate(self.stored.model_dump() | {"github_site": site[0]})

    def names_of(self, key: str) -> list[str]:
        """Each key under which this pull request's events may be stored, its present one first."""
        repo, number = self.renamed_repos.get(repo_of(key), repo_of(key)), number_of(key)
        former = (old for old, new in self.renamed_repos.items() if new == repo)
        return [key_of(name, number) for name in (repo, *former)]


class _RulesWithFindings(Rules):
    _stored: Rules
    _bots: frozenset[str]

    @property
    def stored(self) -> Rules:
        return self._stored

    @cached_property
    def is_bot(self) -> Callable[[str], bool]:
        is_listed, found = self._stored.is_bot, self._bots - set(self.people)
        return lru_cache(2**16)(lambda login: login in found or is_listed(login))


def graduated(name: str) -> str:
    """A repository, key or id as it reads once its podling has graduated."""
    return name.replace(PODLING, "/", 1) if name.startswith(PODLING, name.find("/")) else name


def other_name_of(name: str) -> str:
    """What a podling's repository, key or id is called after graduating, and what any other was before."""
    return present if (present := graduated(name)) != name else name.replace("/", PODLING, 1)


def _checked_repo(typed: str) -> str:
    if not re.fullmatch(REPO_PATTERN, repo := typed.lower()):
        raise ValueError(f"{typed!r} is not owner/repo")
    return repo
