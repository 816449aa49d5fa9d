"""What stored results were computed with, and so whether this release can go on from them."""

import hashlib

from pydantic import BaseModel

from revtide.model.rules import Rules
from revtide.stages.topology import STAGES
from revtide.support.errors import RevtideError

COMPUTATION_VERSION = 3
"""Raise it whenever the same events give other rows, or a stage stores its parts in another form."""

_FIRST_RELEASE_BOTS = "a7f8f45bbd7bd853"
"""A digest of version 1's default ``bot_logins``. That version did not note which rules were defaults."""


class Recipe(BaseModel):
    """A stored format. The defaults describe results of version 1, which stored only ``rules``."""

    rules: Rules
    version: int = 1
    stages: list[str] = []
    chosen: list[str] | None = None
    """The rules that differed from the defaults of the release that stored this."""

    @classmethod
    def current(cls, rules: Rules) -> "Recipe":
        return cls(
            rules=Rules.model_validate(rules.model_dump()),
            version=COMPUTATION_VERSION,
            stages=[stage.name for stage in STAGES],
            chosen=rules.differences(Rules()),
        )

    @property
    def rules_today(self) -> Rules:
        """The user's choices, over this release's defaults."""
        chosen = self.chosen
        if chosen is None:
            chosen = self.rules.differences(Rules())
            if _digest(",".join(self.rules.bot_logins)) == _FIRST_RELEASE_BOTS:
                chosen.remove("bot_logins")
        return Rules.model_validate(self.rules.model_dump(include=set(chosen)))

    def changed_by_user(self, rules: Rules) -> list[str]:
        """The rules that differ from these, other than by a default that has moved."""
        unexplained = rules.differences(self.rules_today)
        return [name for name in rules.differences(self.rules) if name in unexplained]

    def holds_for(self, rules: Rules) -> bool:
        """Whether this release would compute the same under those rules."""
        return (
            self.version == COMPUTATION_VERSION
            and self.stages == [stage.name for stage in STAGES]
            and self.rules.model_fields_set == Rules.model_fields.keys()
            and not rules.differences(self.rules)
        )

    @property
    def is_newer(self) -> bool:
        return self.version > COMPUTATION_VERSION

    def refuse_if_newer(self, where: str) -> None:
        if self.is_newer:
            raise RevtideError(
                f"the results in {where} come from a later revtide (computation {self.version};"
                f" this one has {COMPUTATION_VERSION}): upgrade this installation"
            )

    @property
    def fingerprint(self) -> str:
        return _digest(self.model_dump_json(include={"rules", "version", "stages"}))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
