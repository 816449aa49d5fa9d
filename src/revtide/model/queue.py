"""A row of the ``queue`` topic. docs/metrics.md defines each reason."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from revtide.model.keys import key_of

Reason = Literal["asked", "requested", "replied", "yours", "merge", "followed", "suggested"]
"""In the order in which they are tried. Readers work out the last, so it is never on the topic."""


class QueueRow(BaseModel):
    """A pull request that waits for a person, keyed ``login:owner/repo#N`` and deleted afterwards."""

    login: str
    repo: str
    number: int
    reason: Reason = Field(description="The first that fits.")
    why: str = Field(description="The reason as a phrase for that person.")
    by: str | None = Field(description="Who caused it.")
    since: date | None = Field(description="The day on which they did.")
    at: datetime | None = Field(description="The time at which they did.")
    turn: str = Field(description="The id of that event. Remember it, so as to tell the person once.")
    link: str = Field(description="The address of that very comment, or else of the pull request.")
    url: str = Field(description="The address of the pull request.")
    title: str | None
    author: str | None
    dormant: bool = Field(description="The pull request has been silent for more than silent_days.")
    last_acted: date | None = Field(description="The day on which the person last did anything on it.")
    endorsements: int | None = Field(description="For `merge`: how many people endorse it.")
    usual_endorsements: int | None = Field(description="For `merge`: how many a merge there usually had.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def key(self) -> str:
        return f"{self.login}:{key_of(self.repo, self.number)}"
