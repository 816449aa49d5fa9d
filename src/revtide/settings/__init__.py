"""Every setting, under one name as a flag, a ``REVTIDE_*`` variable and a key in a TOML file."""

import logging
import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from revtide.model.rules import Rules
from revtide.model.setting_types import Words
from revtide.settings.advice import AdviceSettings
from revtide.settings.feeds import FeedSettings
from revtide.settings.health import HealthSettings
from revtide.settings.notify import NotifySettings
from revtide.settings.output import OutputSettings
from revtide.settings.reports import ReportSettings
from revtide.settings.store import StoreSettings

logger = logging.getLogger(__name__)


def has_variables() -> bool:
    return any(name.upper().startswith("REVTIDE_") for name in os.environ)


class Settings(
    StoreSettings,
    Rules,
    OutputSettings,
    FeedSettings,
    ReportSettings,
    AdviceSettings,
    NotifySettings,
    HealthSettings,
    BaseSettings,
):
    model_config = SettingsConfigDict(
        env_prefix="REVTIDE_", env_ignore_empty=True, enable_decoding=False, hide_input_in_errors=True
    )

    config: Path | None = Field(None, description="A TOML file of settings.")
    stages: Words = Field(
        (), description="Stages of your own to compute, by the names of their entry points."
    )
    reset: Words = Field((), description="Rules to put back to their defaults, by name.")

    @classmethod
    def settings_customise_sources(  # type: ignore[override]
        cls,
        _: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        **_unused: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Each source takes milliseconds to look for every field, even if it has none."""
        return (init_settings, env_settings) if has_variables() else (init_settings,)

    @field_validator("reset")
    @classmethod
    def _name_rules(cls, typed: tuple[str, ...]) -> tuple[str, ...]:
        names = tuple(name.lower().lstrip("-").replace("-", "_") for name in typed)
        known = (*Rules.model_fields, "stages")
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"{unknown[0]!r} is not a rule: choose from {', '.join(known)}")
        return names

    def rules(self, stored: Rules | None = None) -> Rules:
        """A store's rules, or else the defaults, with only those changed that the user has named."""
        kept = stored.model_dump(include=Rules.model_fields.keys() - set(self.reset)) if stored else {}
        return Rules.model_validate(kept | self.model_dump(include=self._named_rules - set(self.reset)))

    def drops_text(self, stored: bool) -> bool:
        return self.drop_text if "drop_text" in self.model_fields_set else stored

    def names_rules(self) -> bool:
        return bool(self._named_rules)

    def mention_what_stays(self, stored: Rules, drops_text: bool | None = None) -> None:
        """Someone who has taken a key out of their file expects its default back, and someone who turns
        ``drop_text`` on expects no text. Only a producer gives the store's ``drops_text``."""
        if self.drop_text and drops_text is False:
            advice = self.command("forget --yes")
            logger.warning("drop_text is now on; if text was stored before, `%s` erases it", advice)
        if self.config is None:
            return
        for name in stored.differences(Rules()):
            if name not in (*self.model_fields_set, *self.reset):
                logger.warning(
                    "%s stays as the store has it, though %s does not name it; for the default, run `%s`",
                    *(name, self.config, self.command(f"rebuild --reset {name}")),
                )
        if drops_text and "drop_text" not in self.model_fields_set:
            logger.warning(
                "drop_text stays on, though %s does not name it; to store text again, set it to false there",
                self.config,
            )

    def command(self, words: str, *, anywhere: bool = False) -> str:
        """A command line that reaches the same store, for advice. ``anywhere`` makes its paths absolute."""
        login = [name for name in Settings.model_fields if name.startswith(("tls", "sasl_"))]
        flags = []
        for name in ("config", "broker", "prefix", *login) if self.broker else ("config", "db"):
            value = getattr(self, name)
            if isinstance(value, Path) and anywhere:
                value = value.absolute()
            if value != Settings.model_fields[name].default and not isinstance(value, SecretStr):
                flags.append(
                    f"--{name.replace('_', '-')}" + f" {shlex.quote(str(value))}" * (value is not True)
                )
        return " ".join(["revtide", words, *flags])

    def rebuild_command(self, names: Iterable[str]) -> str:
        """One that gives the store these rules, wherever their values came from."""
        flags = []
        for name in sorted(names):
            value = getattr(self, name)
            words = tuple(map("=".join, value.items())) if isinstance(value, dict) else value
            typed = ",".join(words) if isinstance(words, tuple) else str(words)
            flags.append(f"--{name.replace('_', '-')} {shlex.quote(typed)}")
        return self.command(" ".join(["rebuild", *flags]))

    @property
    def _named_rules(self) -> set[str]:
        return self.model_fields_set & Rules.model_fields.keys()
