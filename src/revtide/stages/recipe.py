"""What stored results were computed with, and so whether this release can go on from them."""

import hashlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ValidationError

from revtide.model.rules import Rules
from revtide.stages.topology import ROW_TOPICS, STAGES, stages_with
from revtide.support.errors import RevtideError

COMPUTATION_VERSION = 3
"""Raise it whenever the same events give other rows, or a stage stores its parts in another form."""

_VERSION_1_BOTS = "a7f8f45bbd7bd853"
"""A digest of version 1's default ``bot_logins``. That version did not note which rules were defaults."""


def _without_misspelt_logins(stored: Any) -> Any:
    """Computations 1 and 2 stored entries that can be no login, and that matched nobody."""
    if not isinstance(stored, dict):
        return stored

    names = stored.keys() & {"bot_logins", "extra_bots", "people"}
    return stored | {name: [entry for entry in stored[name] if _is_valid(name, entry)] for name in names}


@lru_cache(2**12)
def _is_valid(rule: str, entry: str) -> bool:
    try:
        return bool(Rules.model_validate({rule: [entry]}))
    except ValidationError:
        return False


StoredRules = Annotated[Rules, BeforeValidator(_without_misspelt_logins)]


class StoredStage(BaseModel):
    """All that a reader needs to know of a user's own stage."""

    version: int
    row_schema: dict[str, Any]


def described(names: tuple[str, ...]) -> dict[str, StoredStage]:
    """The user's own stages of these names, which it loads."""
    found = {}
    for stage in stages_with(names):
        if stage.own_version is not None:
            schema = stage.publishes[0].model.model_json_schema(mode="serialization")
            schema["properties"]["key"] = {"type": "string"}
            found[stage.name] = StoredStage(version=stage.own_version, row_schema=schema)
    return found


class Recipe(BaseModel):
    """A stored format. The defaults describe results of version 1, which stored only ``rules``."""

    rules: StoredRules
    version: int = 1
    stages: list[str] = []
    chosen: list[str] | None = None
    """The rules that differed from the defaults of the release that stored this."""
    own_stages: dict[str, StoredStage] = {}

    @classmethod
    def current(cls, rules: Rules, own_stages: Mapping[str, StoredStage] | None = None) -> "Recipe":
        return cls(
            rules=Rules.model_validate(rules.stored.model_dump()),
            own_stages=dict(own_stages or {}),
            version=COMPUTATION_VERSION,
            stages=[stage.name for stage in STAGES],
            chosen=rules.differences(Rules()),
        )

    def pending(self) -> "Recipe":
        """These rules, before any stage has been computed under them."""
        return self.model_copy(update={"stages": []})

    @property
    def topics(self) -> tuple[str, ...]:
        """Those of rows."""
        return (*ROW_TOPICS, *self.own_stages)

    @property
    def own_versions(self) -> dict[str, int]:
        return {name: stage.version for name, stage in self.own_stages.items()}

    def refuse_writer_with(self, own_stages: Mapping[str, StoredStage], where: str, command: str) -> None:
        """Unless it has each of these stages, in this version or a later one. ``command`` is its rebuild."""
        for name, stored in self.own_stages.items():
            if name not in own_stages:
                problem = "this command lacks it: install it, and name it in the setting `stages`"
            elif (version := own_stages[name].version) < stored.version:
                problem = f"this installation has {version}: upgrade it"
            else:
                continue
            raise RevtideError(
                f"{where} has the stage {name} (version {stored.version}), and {problem}."
                f" To go on with only the stages that you name, run `{command} --reset stages`"
            )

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
        """Whether this release's own stages would compute the same under those rules."""
        return (
            self.version == COMPUTATION_VERSION
            and self.stages == [stage.name for stage in STAGES]
            and self.rules.model_fields_set == Rules.model_fields.keys()
            and not rules.differences(self.rules)
        )

    def goes_on_from(self, stored: "Recipe") -> bool:
        """Whether results that were stored under that one are also this one's."""
        return stored.holds_for(self.rules) and stored.own_versions == self.own_versions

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
        return _digest(self.model_dump_json(include={"rules", "version", "stages"}) + repr(self.own_versions))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
