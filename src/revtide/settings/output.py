"""Settings that several commands share, each with a default of its own."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, SecretStr, field_validator

from revtide.model.rows import Unit
from revtide.model.selection import Scope
from revtide.model.setting_types import Words
from revtide.support.errors import RevtideError


class OutputSettings(BaseModel):
    format: str | None = Field(None, description="The output format.")
    repo: Words = Field((), description="Only these repositories, as owner/repo or as in apache/maven-*.")
    project: str | None = Field(None, description="Only the repositories of this project of the settings.")
    projects: dict[str, Words] = Field({}, description="Named groups of repositories.")
    key: str | None = Field(None, description="Only this key.")
    bots: bool = Field(False, description="Include bots.")
    dormant: bool = Field(False, description="Only pull requests that are open and have long been silent.")
    every: Unit = Field("month", description="The periods of history: week or month.")
    combined: bool = Field(False, description="Give the history or figures of several repositories as one.")
    limit: int = Field(20, ge=1, description="How many rows the table shows.")
    once: bool = Field(False, description="Give the current values, then stop.")
    group: str | None = Field(
        None, pattern=r"^[A-Za-z0-9._-]{1,80}$", description="Resume where this named subscriber stopped."
    )
    exec: str | None = Field(
        None, description="Give each batch to this shell command. It counts as taken if that exits 0."
    )
    port: int | None = Field(None, ge=0, le=65535, description="The HTTP port.")
    host: str = Field("127.0.0.1", description="The address that the HTTP port is bound to.")
    token: SecretStr | None = Field(
        None, description="What clients of serve must send. From the environment; never a flag."
    )
    token_file: Path | None = Field(
        None, description="A file that holds the token that clients must send, in place of REVTIDE_TOKEN."
    )
    verbose: bool = Field(False, description="Log what is going on, not only what is wrong.")

    @field_validator("repo", mode="before")
    @classmethod
    def _none_is_all(cls, value: Any) -> Any:
        return value or ()

    @field_validator("every", mode="before")
    @classmethod
    def _lower(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("projects", mode="before")
    @classmethod
    def _read_variable(cls, value: Any) -> Any:
        return json.loads(value) if isinstance(value, str) else value

    def scope(self) -> Scope:
        """The repositories of ``project`` together with those of ``repo``."""
        if not self.project:
            return Scope(self.repo)
        project = self.project_scope(self.project)
        return Scope(project.patterns + self.repo) if self.repo else project

    def project_scope(self, typed: str) -> Scope:
        for name, repos in self.projects.items():
            if name.lower() == typed.strip().lower():
                if not repos:
                    raise RevtideError(f"the project {name!r} has no repositories")
                return Scope(repos, name)
        known = f"choose from {', '.join(self.projects)}" if self.projects else "name it under [projects]"
        raise RevtideError(f"the settings have no project {typed!r}: {known}")
