"""The notes topic: the few things that the processes of a prefix must agree on, as compacted JSON."""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Literal

from aiokafka import ConsumerRecord
from pydantic import BaseModel, ValidationError

from revtide.kafka.layout import Layout
from revtide.kafka.tail import Tail
from revtide.model.rules import Rules
from revtide.privacy.register import Register, read_register
from revtide.stages.recipe import Recipe, StoredRules
from revtide.support.errors import RevtideError

AGREED = "terms"
"""The ``AgreedRecipe``."""
DAY = "day"
"""The latest day that any worker has begun."""
DAY_OF_PARTITION = "day:"
"""The day for which everything in that partition has been published."""
NEWEST_OF_PARTITION = "newest:"
"""The time of the newest event in that partition."""
EVENTS_TOPIC = "events-topic"
"""The id of the events topic that the tables are, or are to be, filled from."""
ROW_TOPIC = "row-topic:"
"""The id of the topic that those rows were, or are to be, published to."""
CURSOR = "cursor:"
EVENTS_TOPIC_OF_CURSOR = "events-topic:"
"""The id of the events topic that holds the mail before that cursor."""
RESOLVED = "resolved:"
DROP_TEXT = "drop-text"
"""Set while producers store no text."""
FORGOTTEN = "forgotten"
"""The register of forgotten people."""
FORGETTING = "forgetting"
"""Set while old records may still name one of them."""


Work = Literal["upgrade", "rebuild", "repair"]


class AgreedRecipe(BaseModel):
    """What the tables were filled under, or are to be. A stored format."""

    rules: StoredRules
    """Those of the published rows."""
    recipe: Recipe | None = None
    """Computation 1 stored none."""
    partition_count: int = 0
    work: Work | None = None
    """Why everything must be computed again before any worker goes on."""
    called_for_at: datetime | None = None
    """It stays once the work is done, so that the caller can tell that its own call was answered."""
    republish: bool = False
    """Send every row again, and remove the older records."""

    @classmethod
    def of(cls, recipe: Recipe, layout: Layout) -> "AgreedRecipe":
        return cls(rules=recipe.rules, recipe=recipe, partition_count=layout.partitions)

    def pending(self, work: Work, recipe: Recipe, *, republish: bool = False) -> "AgreedRecipe":
        now, republish = datetime.now(UTC), republish or self.republish
        return AgreedRecipe(
            rules=self.rules, recipe=recipe, work=work, called_for_at=now, republish=republish
        )

    def done(self, layout: Layout) -> "AgreedRecipe":
        return self.of(self.wanted, layout).model_copy(update={"called_for_at": self.called_for_at})

    @property
    def wanted(self) -> Recipe:
        return self.recipe or Recipe(rules=self.rules)

    @property
    def is_unused(self) -> bool:
        """Whether it only keeps a producer's rules for the first worker."""
        return self.recipe is not None and not (self.partition_count or self.work)

    @property
    def unfinished(self) -> str | None:
        if self.work:
            return f"The {self.work} is unfinished. A worker carries it out, once no other is at work."
        if not self.wanted.is_newer and not self.wanted.holds_for(self.wanted.rules_today):
            return (
                "An upgrade is unfinished: the results are an earlier release's."
                " Stop that release's workers, and start one of this release."
            )
        return None

    def as_note(self) -> bytes:
        return self.model_dump_json().encode()


_parse_agreed = lru_cache(1)(AgreedRecipe.model_validate_json)


class SharedState:
    def __init__(self, tail: Tail, layout: Layout) -> None:
        self._tail, self._layout = tail, layout
        self.values: dict[str, bytes | None] = {}

    async def refresh(self) -> None:
        async for records in self._tail.to_end(self._layout.sources(self._layout.notes)):
            self.take(records)

    def take(self, records: Iterable[ConsumerRecord]) -> None:
        self.values.update({one.key.decode(errors="replace"): one.value for one in records if one.key})

    @property
    def agreed(self) -> AgreedRecipe | None:
        try:
            return _parse_agreed(value) if (value := self.values.get(AGREED)) else None
        except ValidationError:
            raise RevtideError(
                f"{self._layout.notes} was written by a later revtide, or by another program"
            ) from None

    @property
    def rules(self) -> Rules:
        """Those that the prefix owns, whether or not the rows have been computed under them yet."""
        return agreed.wanted.rules_today if (agreed := self.agreed) else Rules()

    @property
    def drops_text(self) -> bool:
        return bool(self.values.get(DROP_TEXT))

    @property
    def register(self) -> Register:
        return read_register(self.values.get(FORGOTTEN))

    @property
    def unfinished(self) -> str | None:
        if self.values.get(FORGETTING):
            return "A `revtide forget` is unfinished. Unless it is still running, run it again."
        return agreed.unfinished if (agreed := self.agreed) else None

    @property
    def day(self) -> date | None:
        return self._date(DAY)

    @property
    def all_on_day(self) -> bool:
        """Whether every partition has been brought to the latest day."""
        days = {self._date(f"{DAY_OF_PARTITION}{number}") for number in range(self._layout.partitions)}
        return self.day is not None and all(day and day >= self.day for day in days)

    @property
    def newest_event(self) -> datetime | None:
        instants = self.starting(NEWEST_OF_PARTITION).values()
        return max((datetime.fromisoformat(instant.strip('"')) for instant in instants), default=None)

    def names_another_topic(self, name: str, present: bytes | None) -> bool:
        """Whether a topic was deleted and made again after this note of its id was written."""
        return present is not None and self.values.get(name) not in (None, present)

    def remade(self, ids: Mapping[str, bytes]) -> list[str]:
        """The names of those notes whose topics have another id now."""
        return [name for name, present in ids.items() if self.names_another_topic(name, present)]

    def starting(self, prefix: str) -> dict[str, str]:
        """The notes whose names start so, by whole name."""
        return {
            name: value.decode()
            for name, value in self.values.items()
            if name.startswith(prefix) and value is not None
        }

    def _date(self, name: str) -> date | None:
        return date.fromisoformat(value.decode().strip('"')) if (value := self.values.get(name)) else None


def time_note(when: date | datetime) -> bytes:
    return f'"{when.isoformat()}"'.encode()
