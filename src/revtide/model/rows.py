"""The published aggregates. docs/metrics.md defines each field.

A field that was added to a topic has a default, so that older rows still validate.
"""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from revtide.model.events import Witness
from revtide.model.keys import key_of

State = Literal["open", "merged", "closed", "unknown"]
Party = Literal["author", "reviewer"]
Needs = Literal["first_review", "author", "review", "merge"]
ResponseKind = Literal[
    "comment", "inline_comment", "reviewed", "approved", "changes_requested", "closed", "merged"
]
Unit = Literal["month", "week"]
Rule = Literal["unanswered", "stalled", "overloaded"]


class PullRequestWindow(BaseModel):
    comments: int
    review_comments: int
    reviewers: int


class PullRequest(BaseModel):
    """One pull request, keyed ``owner/repo#N``."""

    repo: str
    number: int
    title: str | None
    url: str
    as_of: date
    author: str | None = Field(description="In lower case.")
    opened_at: datetime | None
    closed_at: datetime | None
    state: State
    comments: int
    review_comments: int
    author_replies: int
    bot_comments: int
    approved: int | None = Field(description="Approving reviews; null where no witness reports them.")
    changes_requested: int | None = Field(description="Null where no witness reports them.")
    reviewers: dict[str, int] = Field(description="Login to review comments; the largest 1,000.")
    files: dict[str, int] = Field(description="Path to inline comments; the largest 1,000.")
    first_day: date | None
    last_day: date | None
    first_response_seconds: int | None
    waiting_on: Party | None
    idle_days: int | None
    windows: dict[str, PullRequestWindow]
    first_review_seconds: int | None = Field(None, description="To the first review comment.")
    last_at: datetime | None = Field(None, description="The time of the event that gives last_day.")
    opened_day: date | None = None
    first_response_day: date | None = None
    closed_day: date | None = None
    ended_by: str | None = Field(None, description="Who merged or closed it, in lower case.")
    number_reused: bool = Field(
        False, description="An earlier pull request had this number, and is left out."
    )
    needs: Needs | None = Field(None, description="Null unless it is open.")
    dormant: bool = Field(False, description="Open, and silent for more than silent_days.")
    rounds: int = Field(0, description="The runs of review that the author's answers part.")
    reviewed_by: list[str] = Field([], description="People with a review comment or a review; up to 1,000.")
    endorsed_by: list[str] = Field([], description="People whose endorsement stands; up to 100.")
    asked: list[str] = Field([], description="People who were asked and have not acted since; up to 100.")
    asked_on: dict[str, date | None] = Field({}, description="The day on which each was last asked.")
    stale_endorsers: list[str] = Field(
        [], description="Those of endorsed_by who came before the last change."
    )
    draft: bool = Field(
        False, description="By GitHub's flag, or where that is unknown by a marker in the title."
    )
    requested: list[str] | None = Field(
        None, description="People whose review is requested; null where no witness could tell."
    )
    first_response_kind: ResponseKind | None = Field(
        None, description="The kind of the first response's event."
    )
    witnesses: list[Witness] = Field([], description="The kinds of source that its figures rest on.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def key(self) -> str:
        return key_of(self.repo, self.number)


class ReviewerWindow(BaseModel):
    review_comments: int
    pull_requests: int
    median_response_seconds: float | None
    merges: int = 0


class ReviewerRepo(BaseModel):
    review_comments: int
    author_replies: int
    pull_requests: int
    awaiting: int
    merges: int = 0
    author_unknown: int = 0
    windows: dict[str, ReviewerWindow] | None = Field(
        None, description="Null beyond the busiest few hundred."
    )


class Reviewer(BaseModel):
    """Anyone who commented, gave a verdict or merged for another, keyed by lower-case login."""

    login: str
    is_bot: bool
    as_of: date
    review_comments: int
    author_replies: int
    pull_requests: int = Field(description="Pull requests with a review comment of theirs.")
    approved: int | None = Field(description="Approving reviews; null where no witness reports them.")
    changes_requested: int | None = Field(description="Null where no witness reports them.")
    first_day: date | None
    last_day: date | None
    repos: dict[str, ReviewerRepo] = Field(description="The largest 2,500.")
    top_files: dict[str, int] = Field(description="Path to inline comments; the largest 20.")
    awaiting: int = Field(description="Open pull requests that they reviewed and that wait on a reviewer.")
    windows: dict[str, ReviewerWindow]
    merges: int = Field(0, description="Other people's pull requests that they merged.")
    author_unknown: int = Field(0, description="Their review comments on pull requests of unknown author.")
    witnesses: list[Witness] = Field([], description="The kinds of source that its figures rest on.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def key(self) -> str:
        return self.login


class RepositoryWindow(BaseModel):
    opened: int
    merged: int
    closed: int = Field(description="Closed with no merge reported, which does not mean rejected.")
    backlog: int = Field(description="Open at the window's end.")
    backlog_at_start: int
    unanswered: int = Field(description="Opened in the window, still open, and never reviewed.")
    closure_ratio: float | None = Field(description="(merged + closed) / opened.")
    backlog_closure_ratio: float | None = Field(
        description="The share of (backlog_at_start + opened) that was merged or closed."
    )
    review_comments: int
    median_first_response_seconds: float | None
    p90_first_response_seconds: int | None
    median_merge_seconds: float | None
    p90_merge_seconds: int | None
    active_reviewers: int
    new_reviewers: int
    contributor_absence_factor: int | None = Field(
        description="The fewest people who wrote half of the review comments."
    )
    top_reviewers: dict[str, int] = Field(description="Login to review comments; the largest 100.")
    top_files: dict[str, int] = Field(description="Path to people's inline comments; the largest 20.")
    author_replies: int = 0
    top_mergers: dict[str, int] = Field({}, description="Person to merges for others; the largest 100.")


class Repository(BaseModel):
    """One repository, keyed ``owner/repo``."""

    repo: str
    as_of: date
    pull_requests: int
    backlog: int = Field(description="Open pull requests.")
    unanswered: int = Field(description="Open pull requests that were never reviewed.")
    without_opening: int = Field(description="Pull requests whose opening mail was not seen.")
    windows: dict[str, RepositoryWindow]
    backlog_is_lower_bound: bool = Field(False, description="The mail began after some pull requests did.")
    merges_unreported: bool = Field(
        False, description="Hardly any merge is reported, as when a script merges."
    )
    dormant: int = Field(0, description="Open pull requests that have been silent for more than silent_days.")
    witnesses: list[Witness] = Field([], description="The kinds of source that its figures rest on.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def key(self) -> str:
        return self.repo


class History(BaseModel):
    """One month or ISO week of a repository, as it stood on its last day, keyed ``owner/repo@period``."""

    repo: str
    period: str = Field(description="2024-06 for a month, 2024-W23 for a week.")
    unit: Unit
    first_day: date
    last_day: date = Field(description="By the calendar, even while the period is running.")
    opened: int
    merged: int
    closed: int = Field(description="Closed with no merge reported, which does not mean rejected.")
    backlog: int = Field(description="Open at the period's end.")
    backlog_is_lower_bound: bool = Field(description="The mail began after some pull requests did.")
    review_comments: int
    author_replies: int
    reviewers: dict[str, int] = Field(description="Login to review comments; the largest 1,000.")
    mergers: dict[str, int] = Field(description="Person to merges for others; the largest 1,000.")
    active_reviewers: int
    contributor_absence_factor: int | None
    median_first_response_seconds: float | None
    p90_first_response_seconds: int | None
    median_merge_seconds: float | None
    p90_merge_seconds: int | None
    first_response_seconds: list[int] | None = Field(
        None, description="Each time, ascending, so that repositories can be combined; null beyond 10,000."
    )
    merge_seconds: list[int] | None = Field(None, description="Likewise.")
    witnesses: list[Witness] = Field([], description="The kinds of source that its figures rest on.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def key(self) -> str:
        return f"{self.repo}@{self.period}"


class Alert(BaseModel):
    """A state that needs attention, keyed ``rule:subject`` and deleted when it clears."""

    rule: Rule
    subject: str = Field(description="The pull request's key, or a login.")
    message: str = Field(description="A sentence for people.")
    url: str
    repos: list[str] = Field(description="The repositories that it concerns; at most 100.")
    title: str | None = Field(description="The pull request's title.")
    since: date | None = Field(description="The day on which the pull request's wait began.")
    waiting_on: Party | None
    needs: Needs | None = Field(None, description="What the pull request needs.")
    dominates: list[str] = Field(
        [], description="The repositories in which an overloaded person wrote too large a share; at most 100."
    )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def key(self) -> str:
        return f"{self.rule}:{self.subject}"


Row = PullRequest | Reviewer | Repository | History | Alert
