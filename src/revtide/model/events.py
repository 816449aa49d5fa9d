"""The event: one thing that happened on a pull request or issue, and how its id is made."""

import hashlib
from datetime import UTC, date, datetime
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, Field, model_validator

Kind = Literal[
    "opened",
    "reopened",
    "merged",
    "closed",
    "inline_comment",
    "comment",
    "comment_edited",
    "comment_removed",
    "approved",
    "changes_requested",
]
Target = Literal["pull_request", "issue"]

REPO_PATTERN = r"^[a-z0-9_.-]{1,100}/[a-z0-9_.-]{1,100}$"
LOGIN_PATTERN = r"^[A-Za-z0-9_.-]{1,64}(\[bot\])?$"
GITHUB_FORMAT = "github"
"""The provenance format of GitHub's own mails, the only ones that report approvals."""

MAX_TEXT = 4000
MAX_MENTIONS = 50
MAX_TITLE = 1000
MAX_PATH_BYTES = 400
"""Small enough that a row's 1,000 paths fit in one Kafka record, even if JSON escapes every byte."""

YEARS = range(1970, 3000)


class Provenance(BaseModel):
    """Enough to find the mail again."""

    list: Annotated[str, Field(max_length=320)] | None = Field(None, description="The list's id.")
    message_id: Annotated[str, Field(max_length=1000)] | None = None
    format: str = Field(max_length=40, description="The notification format that the mail had.")


class Reading(BaseModel):
    """What was read from a text before the text was dropped or changed."""

    endorses: bool
    mentions: list[Annotated[str, Field(pattern=LOGIN_PATTERN)]] = Field(max_length=MAX_MENTIONS)
    length: int = Field(ge=0, le=MAX_TEXT, description="Of the text. Between two copies, the longer wins.")


class Event(BaseModel):
    """Something that happened on a pull request or issue. Copies of one happening share an id."""

    id: str = Field(pattern=r"^[^\x00-\x1f]+$", max_length=400)
    kind: Kind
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
        None, exclude_if=lambda reading: reading is None, description="Where present, it stands for the text."
    )

    @property
    def key(self) -> str:
        """The pull request or issue, as topics name it: ``owner/repo#N``."""
        return f"{self.repo}#{self.number}"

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


Packed = tuple[str, str, int | None, bytes | None, bytes]
"""An event as stores take it, and cheap to pass between processes: key, id, day's ordinal, time, JSON."""


def pack(event: Event | Packed) -> Packed:
    if isinstance(event, tuple):
        return event
    day, value = event.day, event.__pydantic_serializer__.to_json(event)
    # Cutting the time out of the JSON is ten times as fast as formatting it again.
    start = value.find(b',"time":"') + 9 if event.time else 0
    return (
        event.key,
        event.id,
        day.toordinal() if day else None,
        value[start : start + 20] if start else None,
        value,
    )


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
    """For an opening, merge or close."""
    return f"{actor.lower()}@{int(when.timestamp()) if isinstance(when, datetime) else when or ''}"
