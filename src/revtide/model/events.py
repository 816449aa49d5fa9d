"""The event: one thing that happened on a pull request or issue, and how its id is made."""

import hashlib
from datetime import UTC, date, datetime
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, Field, model_validator

from revtide.model.keys import key_of
from revtide.model.kinds import KINDS, Kind

Target = Literal["pull_request", "issue"]
Tone = Literal["plain", "endorses", "objects", "asks", "remark"]
Witness = Literal["mail", "github_mail", "github_api", "github_webhook", "other"]

REPO_PATTERN = r"^[a-z0-9_.-]{1,100}/[a-z0-9_.-]{1,100}$"
LOGIN_PATTERN = r"^[A-Za-z0-9_.-]{1,64}(\[bot\])?$"
KIND_PATTERN = r"^[a-z][a-z0-9_]{0,39}$"
GHOST = "ghost"
"""GitHub's name for every deleted account."""

GITHUB_FORMAT, API_FORMAT, WEBHOOK_FORMAT = "github", "github-api", "github-webhook"
_WITNESSES: dict[str | None, Witness] = {
    GITHUB_FORMAT: "github_mail",
    API_FORMAT: "github_api",
    WEBHOOK_FORMAT: "github_webhook",
    None: "other",
}

MAX_TEXT = 4000
MAX_MENTIONS = 50
MAX_REQUESTED = 100
MAX_TITLE = 1000
MAX_PATH_BYTES = 400
"""Small enough that a row's 1,000 paths fit in one Kafka record, even if JSON escapes every byte."""

YEARS = range(1970, 3000)

Login = Annotated[str, Field(pattern=LOGIN_PATTERN)]


def witness_of(provenance_format: str | None) -> Witness:
    return _WITNESSES.get(provenance_format, "mail")


def _is_unset(value: object) -> bool:
    """Fields that few events have are left out of the JSON of the others."""
    return not value


class Provenance(BaseModel):
    """Who reported the event, and enough to find the mail again."""

    list: Annotated[str, Field(max_length=320)] | None = Field(None, description="The list's id.")
    message_id: Annotated[str, Field(max_length=1000)] | None = None
    format: str = Field(
        max_length=40, description=f"The mail's notification format, or {API_FORMAT} or {WEBHOOK_FORMAT}."
    )
    parser: int = Field(
        0, ge=0, lt=2**15, exclude_if=_is_unset, description="The version of the code that read it."
    )


class Status(BaseModel):
    """How the pull request stood at the event's time, as far as the witness said."""

    state: Literal["open", "merged", "closed"] | None = None
    draft: bool | None = None
    requested: Annotated[list[Login], Field(max_length=MAX_REQUESTED)] | None = Field(
        None, description="Everyone whose review was requested and outstanding."
    )
    author: Login | None = None


class Reading(BaseModel):
    """What was read from a text before the text was dropped or changed."""

    endorses: bool
    mentions: list[Login] = Field(max_length=MAX_MENTIONS)
    length: int = Field(ge=0, le=MAX_TEXT, description="Of the text. Between two copies, the longer wins.")
    tone: Tone = Field("plain", exclude_if=lambda tone: tone == "plain")
    reports_change: bool = Field(False, exclude_if=_is_unset)
    asks: Annotated[list[Login], Field(max_length=MAX_MENTIONS)] | None = Field(
        None,
        exclude_if=lambda asks: asks is None,
        description="Whom it asks for something, unless all it mentions.",
    )
    digest: int = Field(0, ge=0, lt=2**16, exclude_if=_is_unset, description="Tells copies of the text.")
    form: int = Field(0, ge=0, lt=2**32, exclude_if=_is_unset, description="Tells a bot's form letters.")


class Event(BaseModel):
    """Something that happened on a pull request or issue. Copies of one happening share an id."""

    id: str = Field(pattern=r"^[^\x00-\x1f]+$", max_length=400)
    kind: Kind = Field(
        pattern=KIND_PATTERN,
        examples=list(KINDS),
        description="An open list: ignore kinds that you do not know.",
    )
    repo: str = Field(pattern=REPO_PATTERN, description="owner/repo, in lower case.")
    number: int = Field(ge=1, lt=2**31)
    target: Target
    actor: str = Field(pattern=LOGIN_PATTERN, description="The GitHub login as written.")
    time: AwareDatetime | None = Field(None, description="A UTC instant, to the second.")
    day: date | None = Field(None, description="The UTC day of time, or the day that a listing printed.")
    title: str | None = None
    title_cut: bool = Field(False, description="Whether the input cut the title short.")
    url: Annotated[str, Field(max_length=1000)] | None = None
    path: Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$")] | None = None
    text: str | None = Field(None, description=f"Cut at {MAX_TEXT} characters.")
    provenance: Provenance | None = None
    reading: Reading | None = Field(
        None, exclude_if=_is_unset, description="Where present, it stands for the text."
    )
    actor_is_bot: bool = Field(
        False, exclude_if=_is_unset, description="GitHub gives the account's type as Bot."
    )
    reviewer: Login | None = Field(
        None, exclude_if=_is_unset, description="Whose review was requested, or is no longer."
    )
    review_id: Annotated[int, Field(ge=1, lt=2**63)] | None = Field(
        None, exclude_if=_is_unset, description="GitHub's number of the review that an inline comment is in."
    )
    edited_at: AwareDatetime | None = Field(
        None, exclude_if=_is_unset, description="When the text was last changed, if it was."
    )
    status: Status | None = Field(None, exclude_if=_is_unset)

    @property
    def key(self) -> str:
        """The pull request or issue, as topics name it: ``owner/repo#N``."""
        return key_of(self.repo, self.number)

    @model_validator(mode="after")
    def _normalise(self) -> Self:
        fields = self.__dict__  # Assignment through pydantic would cost more than all the validation.
        time, day, text, title, path = self.time, self.day, self.text, self.title, self.path
        if time is not None:
            if time.year in YEARS and (time.microsecond or time.utcoffset()):
                time = fields["time"] = time.astimezone(UTC).replace(microsecond=0)
            day = fields["day"] = time.date()
        if day is not None and day.year not in YEARS:
            raise ValueError(f"the year {day.year} is not between {YEARS[0]} and {YEARS[-1]}")
        if text is not None and len(text) > MAX_TEXT:
            fields["text"] = text[:MAX_TEXT]
        if title is not None and len(title) > MAX_TITLE:
            fields.update(title=title[:MAX_TITLE], title_cut=True)
        if path is not None and len(path) * 4 > MAX_PATH_BYTES and len(raw := path.encode()) > MAX_PATH_BYTES:
            fields["path"] = "…" + raw[3 - MAX_PATH_BYTES :].decode(errors="ignore")
        return self


def event_id(repo: str, number: int, kind: Kind, token: str) -> str:
    """``owner/repo#N/kind/token``, with a token from one of the three functions below."""
    return f"{repo}#{number}/{kind}/{token}"


def comment_token(github_id: str, position: int = 0) -> str:
    """For a comment or review that GitHub numbered. Later comments of a batch add their position."""
    return f"{github_id}.{position}" if position else github_id


def text_token(actor: str, path: str | None, day: date | None, text: str) -> str:
    """For a comment that came without GitHub's id."""
    content = "\n".join((actor.lower(), path or "", str(day or ""), " ".join(text.split())))
    return "t" + hashlib.sha256(content.encode()).hexdigest()[:20]


def moment_token(actor: str, when: datetime | date | None) -> str:
    """For what has no number that every witness knows. For a review request, give the reviewer's login."""
    return f"{actor.lower()}@{int(when.timestamp()) if isinstance(when, datetime) else when or ''}"
