"""What stored results were computed with, and so whether this release can go on from them."""

import hashlib
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ValidationError

from revtide.model.rules import Rules
from revtide.stages.topology import STAGES
from revtide.support.errors import RevtideError

COMPUTATION_VERSION = 3
"""Raise it whenever the same events give other rows, or a stage stores its parts in another form."""

_VERSION_1_BOTS = "a7f8f45bbd7bd853"
"""A digest of version 1's default ``bot_logins``. That version did not note which rules were defaults."""


def _without_misspelt_logins(stored: Any) -> Any:
    """Computations 1 and 2 stored entries that can be no login, and that matched nobody."""
    if not isinstance(stored, dict):
        return stored

    def is_valid(name: str, entry: str) -> bool:
        try:
            return bool(Rules.model_validate({name: [entry]}))
        except ValidationError:
            return False

    names = stored.keys() & {"bot_logins", "extra_bots", "people"}
    return stored | {name: [entry for entry in stored[name] if is_valid(name, entry)] for name in names}


StoredRules = Annotated[Rules, BeforeValidator(_without_misspelt_logins)]


class Recipe(BaseModel):
    """A stored format. The defaults describe results of version 1, which stored only ``rules``."""

    rules: StoredRules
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

    def pending(self) -> "Recipe":
        """These rules, before any stage has been computed under them."""
        return self.model_copy(update={"stages": []})

    @property
    def rules_today(self) -> Rules:
        """The user's choices, over this release's defaults."""
        chosen = self.chosen
        if chosen is None:
            chosen = self.rules.differences(Rules())
            if _digest(",".join(self.rules.bot_logins)) == _VERSION_1_BOTS:
                chosen.remove("bot_logins")
        return Rules.model_validate(self.rules.model_dump(include=set(chosen)))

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
