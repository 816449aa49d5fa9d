"""What the producer reads, and how."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, SecretStr, field_validator

from revtide.model.setting_types import Words


class FeedSettings(BaseModel):
    sources: Words = Field((), description="What to read when the command line names nothing.")
    follow: bool = Field(False, description="Keep going: take new mail as it arrives.")
    wait: bool = Field(False, description="Return only when the aggregates have caught up.")
    since: str | None = Field(
        None,
        description="The first month to read, as YYYY-MM. "
        "Default: for a list, enough to fill the longest window; for GitHub, the whole history.",
    )
    poll_seconds: float = Field(60, ge=0.05, le=86400, description="How often a server is asked for news.")
    archive_url: str | None = Field(
        None, description="The Pony Mail server that holds the lists. Default: https://lists.apache.org."
    )
    allow_senders: Words = Field((), description="Take only mail from these addresses; * matches anything.")
    allow_lists: Words = Field((), description="Take only mail of these lists; * matches anything.")
    imap_password: SecretStr | None = Field(None, description="From the environment; never a flag.")
    imap_password_file: Path | None = Field(
        None, description="A file that holds the IMAP password, in place of REVTIDE_IMAP_PASSWORD."
    )
    imap_token: SecretStr | None = Field(None, description="From the environment; never a flag.")
    imap_token_file: Path | None = Field(
        None, description="A file that holds an OAuth access token, in place of REVTIDE_IMAP_TOKEN."
    )
    imap_ca_file: Path | None = Field(None, description="Trust this CA for IMAP, in place of the system's.")
    github_url: str | None = Field(
        None, description="The base of GitHub's API, as https://HOST/api/v3. Default: https://api.github.com."
    )
    github_token: SecretStr | None = Field(None, description="From the environment; never a flag.")
    github_token_file: Path | None = Field(
        None, description="A file that holds a GitHub token, in place of REVTIDE_GITHUB_TOKEN."
    )
    webhook_secret: SecretStr | None = Field(None, description="From the environment; never a flag.")
    webhook_secret_file: Path | None = Field(
        None, description="A file that holds the webhook's secret, in place of REVTIDE_WEBHOOK_SECRET."
    )
    retry: bool = Field(False, description="Parse the kept mail again, and store what can now be read.")

    @field_validator("since", mode="before")
    @classmethod
    def _read_month(cls, value: Any) -> Any:
        if value is None:
            return None
        match = re.fullmatch(r"((?:19|2[0-9])[0-9]{2})-(0?[1-9]|1[0-2])", str(value).strip())
        if not match:
            raise ValueError(f"{str(value)!r} is not a month: write YYYY-MM")
        return f"{match[1]}-{int(match[2]):02}"

    @field_validator("archive_url")
    @classmethod
    def _read_server(cls, value: str | None) -> str | None:
        if value is None:
            return None
        match = re.fullmatch(r"(?i)(https?://[^\s/@?#]+(?:/[^\s@?#]*?)??)(?:/api)?/*", value.strip())
        if not match:
            raise ValueError("write the server's address with no login, as in https://lists.apache.org")
        return match[1]

    @field_validator("github_url")
    @classmethod
    def _read_api(cls, value: str | None) -> str | None:
        """None for github.com, so that it has one cursor however it is named."""
        if value is None:
            return None
        match = re.fullmatch(r"(?i)(https?://[^\s/@?#]+)((?:/[^\s@?#]*?)??)/*", value.strip())
        if not match:
            raise ValueError("write the API's address with no login, as in https://HOST/api/v3")
        url = match[1].lower() + match[2]
        return None if re.fullmatch(r"https://(api\.|www\.)?github\.com(:443)?", url) else url
