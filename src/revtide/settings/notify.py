"""The digest."""

import re
from datetime import time
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, SecretStr, field_validator

from revtide.model.setting_types import Words

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class NotifySettings(BaseModel):
    notify_url: SecretStr | None = Field(
        None, description="Apprise URLs; from the environment, never a flag."
    )
    notify_url_file: Path | None = Field(
        None, description="A file with an Apprise URL on each line, in place of REVTIDE_NOTIFY_URL."
    )
    notify_memory: Path | None = Field(
        None,
        description="The file that remembers what was sent."
        " Default: beside the store, as NAME.sent, or on Kafka in your state folder.",
    )
    everyone: bool = Field(False, description="Send each person's queue to the URLs that follow their login.")
    dry_run: bool = Field(False, description="Print the message. Send nothing and remember nothing.")
    at: Words = Field((), description="Keep running, and look at these local times of day, as in 08:00.")
    interval: str | None = Field(None, description="Keep running, and look this often, as in 30m, 4h or 1d.")

    @field_validator("notify_url", mode="before")
    @classmethod
    def _join_list(cls, value: Any) -> Any:
        return "\n".join(map(str, value)) if isinstance(value, list) else value

    @field_validator("at", mode="wrap")
    @classmethod
    def _read_times(cls, value: Any, as_words: Any) -> tuple[str, ...]:
        """TOML has a type of its own for a time of day."""
        given = value if isinstance(value, list | tuple) else [value]
        times = []
        for word in as_words([f"{one:%H:%M}" if isinstance(one, time) else one for one in given]):
            if not (found := re.fullmatch(r"([01]?[0-9]|2[0-3])(?::([0-5][0-9]))?", word)):
                raise ValueError(f"{word!r} is not a time of day: write 08:00 or 17:30")
            times.append(f"{found[1]:0>2}:{found[2] or '00'}")
        return tuple(times)

    @field_validator("interval")
    @classmethod
    def _read_interval(cls, value: str | None) -> str | None:
        if value and not re.fullmatch(r"[1-9][0-9]{0,4}[smhd]", value := "".join(value.lower().split())):
            raise ValueError(f"{value!r} is not a length of time: write 30m, 4h or 1d")
        return value or None

    @property
    def interval_seconds(self) -> int | None:
        return int(self.interval[:-1]) * _SECONDS[self.interval[-1]] if self.interval else None
