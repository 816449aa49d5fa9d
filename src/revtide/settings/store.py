"""Where events and aggregates live, what is kept there, and how to reach them."""

import re
from datetime import date
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, SecretStr, field_validator

from revtide.support import clock
from revtide.support.errors import RevtideError

AsOf = date | Literal["now", "latest"]


class StoreSettings(BaseModel):
    db: Path = Field(Path("revtide.db"), description="The embedded store.")
    as_of: AsOf | None = Field(None, description="The day on which windows end: YYYY-MM-DD, now or latest.")
    drop_text: bool = Field(
        False, description="Store no comment text: only whether it endorses, and whom it mentions."
    )
    yes: bool = Field(False, description="Do it. Without this, nothing is changed.")
    broker: str | None = Field(None, description="Use Kafka at HOST:PORT instead of the embedded store.")
    prefix: str = Field(
        "revtide", pattern=r"^[A-Za-z0-9._-]{1,150}$", description="Names the topics and the consumer group."
    )
    partitions: int | None = Field(
        None, ge=1, le=1000, description="Partitions of each topic. Default: as they exist, else 4."
    )
    replication: int | None = Field(None, ge=1, description="Replicas of new topics. Default: the broker's.")
    tls: bool = Field(False, description="Reach the broker over TLS.")
    tls_ca_file: Path | None = Field(None, description="Trust this CA for the broker; implies --tls.")
    tls_cert_file: Path | None = Field(None, description="A client certificate; implies --tls.")
    tls_key_file: Path | None = Field(None, description="The client certificate's key.")
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] | None = Field(
        None, description="Log in to the broker with PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER."
    )
    sasl_username: str | None = Field(None, description="The name to log in with.")
    sasl_password: SecretStr | None = Field(None, description="From the environment; never a flag.")
    sasl_password_file: Path | None = Field(
        None, description="A file that holds the password, in place of REVTIDE_SASL_PASSWORD."
    )
    sasl_token_url: str | None = Field(
        None,
        description="Get OAUTHBEARER tokens here, with the name and password as the client's id and secret.",
    )
    sasl_scope: str | None = Field(None, description="The scope to ask --sasl-token-url for.")
    sasl_extensions: str | None = Field(
        None, description="Sent to the broker with a token: NAME=VALUE, with commas between several."
    )
    keep_replica: bool = Field(
        True, description="Keep a reader's copy of the topics in the user's cache folder between runs."
    )
    data_dir: Path = Field(Path("revtide-data"), description="Faust's working directory; safe to lose.")
    session_seconds: float = Field(
        15, ge=6, le=300, description="How long a worker may be silent before others take its partitions."
    )

    def refuse_future_day(self) -> None:
        """For a writer: stored results would stay on that day, with every queue empty."""
        if isinstance(self.as_of, date) and self.as_of > (today := clock.today()):
            raise RevtideError(f"--as-of {self.as_of} is in the future: today is {today} in UTC")

    @field_validator("as_of", mode="before")
    @classmethod
    def _read_day(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if (word := value.strip().lower()) in ("now", "latest"):
            return word
        try:
            day = date.fromisoformat(word)
        except ValueError:
            raise ValueError(f"{value!r} is not a day: write YYYY-MM-DD, now or latest") from None
        if not 1970 <= day.year < 3000:
            raise ValueError(f"{value!r} is not between the years 1970 and 2999")
        return day

    @field_validator("broker")
    @classmethod
    def _read_addresses(cls, value: str | None) -> str | None:
        if not value:
            return None
        addresses = [re.sub(r"(?i)^(kafka|plaintext)://", "", one.strip()) for one in value.split(",")]
        for address in addresses:
            match = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):([0-9]{1,5})", address)
            if not match or not 0 < int(match[1]) < 65536:
                raise ValueError("write HOST:PORT, as in localhost:9092, with commas between several")
        return ",".join(addresses)

    @field_validator("sasl_token_url")
    @classmethod
    def _read_token_url(cls, value: str | None) -> str | None:
        if value and not re.fullmatch(r"(?i)https?://[^/@\s]+(/\S*)?", value):
            raise ValueError("write an https:// address, with no name or password in it")
        return value or None

    @field_validator("sasl_extensions")
    @classmethod
    def _read_extensions(cls, value: str | None) -> str | None:
        pairs = [
            re.sub(r"\s*=\s*", "=", one.strip(), count=1) for one in (value or "").split(",") if one.strip()
        ]
        if not all(re.fullmatch(r"[A-Za-z]+=[ -~]+", pair) for pair in pairs):
            raise ValueError("write NAME=VALUE, with commas between several and only letters in a name")
        return ",".join(pairs) or None

    @field_validator("sasl_mechanism", mode="before")
    @classmethod
    def _upper(cls, value: Any) -> Any:
        return value.upper() if isinstance(value, str) else value
