"""The settings of topics: those that exact results need, and those that only keep a topic small."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    InvalidConfigurationError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    for_code,
)

from revtide.kafka.hooks.reaching import Admin
from revtide.kafka.lease import WRITE_SECONDS
from revtide.support.errors import RevtideError

Config = Mapping[str, str]

_HOUR_MS = 3_600_000
_MODEST_SEGMENT_BYTES = 50 * 2**20
# Only closed segments are compacted. Managed services limit these settings, so each list ends in the
# choices that they allow.
_ROWS_TUNING: list[Config] = [
    {
        "segment.bytes": str(128 * 2**20),
        "delete.retention.ms": str(30 * 24 * _HOUR_MS),  # How long a subscriber can learn of a deletion.
    }
]
_NOTES_TUNING: list[Config] = [
    {"segment.bytes": str(2**20), "segment.ms": str(_HOUR_MS)},
    {"segment.bytes": str(_MODEST_SEGMENT_BYTES), "segment.ms": str(4 * _HOUR_MS)},
]
_FENCES: list[Config] = [
    {"message.timestamp.type": "CreateTime", f"message.timestamp.{side}.max.ms": str(WRITE_SECONDS * 1000)}
    for side in ("before", "difference")  # The second is its name before Kafka 3.6.
]
"""The broker then refuses a late write; see ``lease``."""
_TELLS_THE_TIME: list[Config] = [{"message.timestamp.type": "LogAppendTime"}]
_NOT_ALLOWED = (PolicyViolationError.errno, InvalidConfigurationError.errno)
_SET_ON_THE_TOPIC = 1

logger = logging.getLogger(__name__)


class Wanted(NamedTuple):
    partitions: int
    needs: Config
    is_notes: bool = False
    """Every command reads all of the notes, and feeds write some every few seconds."""

    def choices(self) -> list[Config]:
        """What to create it with, the best first."""
        compacted = self.needs["cleanup.policy"] == "compact"
        tunings = _NOTES_TUNING if self.is_notes else _ROWS_TUNING if compacted else []
        first = [{**tunings[0], **self.fences[0]}] if tunings else []
        return [{**self.needs, **tuning} for tuning in [*first, *tunings, {}]]

    @property
    def fences(self) -> list[Config]:
        """Of a topic that workers write."""
        return _TELLS_THE_TIME if self.is_notes else _FENCES


async def create_topics(admin: Admin, wanted: Mapping[str, Wanted], replicas: int | None) -> set[str]:
    """Returns those that this call made. Another process may be making the same ones."""
    choices, made = {topic: one.choices() for topic, one in wanted.items()}, set()
    while choices:
        requests = [
            NewTopic(topic, wanted[topic].partitions, 1, topic_configs=left.pop(0))
            for topic, left in choices.items()
        ]
        for request in requests:
            request.replication_factor = replicas or -1  # The constructor refuses -1, the broker's default.
        for topic, code, message in (await admin.create_topics(requests)).topic_errors:
            if code in _NOT_ALLOWED and choices[topic]:
                continue
            if code == TopicAuthorizationFailedError.errno:
                message = "this user lacks the Create right"
            if code and code != TopicAlreadyExistsError.errno:
                raise RevtideError(
                    f"the broker would not create {topic}: {message or for_code(code).__name__}"
                )
            del choices[topic]
            if not code:
                made.add(topic)
    return made


async def check_topics(admin: Admin, wanted: Mapping[str, Wanted]) -> None:
    """Refuses existing topics that would lose records, and bounds notes that could grow large."""
    unseen = []
    for code, topic, entries in await _described(admin, wanted):
        if code == TopicAuthorizationFailedError.errno:
            unseen.append(topic)
        found = {name: value for name, value, *_ in entries}
        if _only_compacts(found):
            found["cleanup.policy"] = "compact"
        for name, needed in wanted[topic].needs.items():
            if found.get(name, needed) != needed:
                raise RevtideError(
                    f"the topic {topic} has {name}={found[name]} where {needed} is needed:"
                    " change it, or use another --prefix"
                )
        if wanted[topic].is_notes and int(found.get("segment.bytes") or 0) > _MODEST_SEGMENT_BYTES:
            await _bound_notes(admin, topic)
    if unseen:
        logger.warning(
            "cannot check retention and compaction without the DescribeConfigs right to %s;"
            " wrong settings there would lose records unseen",
            unseen[0] if len(unseen) == 1 else f"{min(unseen)} and {len(unseen) - 1} more",
        )


async def own_settings(admin: Admin, topics: Iterable[str]) -> dict[str, dict[str, str]]:
    """By topic, those that are not the broker's defaults. A request to alter any must repeat them all."""
    found = {}
    for code, topic, entries in await _described(admin, topics):
        if code:  # Taking that for "none" would erase the topic's retention.
            raise for_code(code)(topic)
        found[topic] = {name: value for name, value, _, source, *_ in entries if source == _SET_ON_THE_TOPIC}
    return found


class Refusal(NamedTuple):
    code: int
    topic: str
    words: str | None


async def change_settings(admin: Admin, wanted: Mapping[str, Config]) -> Refusal | None:
    """Gives the topics these settings, unless the broker refuses."""
    asked = [ConfigResource(ConfigResourceType.TOPIC, topic, dict(own)) for topic, own in wanted.items()]
    responses = await admin.alter_configs(asked) if asked else []
    answers = [one for response in responses for one in response.resources]
    return next((Refusal(code, topic, message) for code, message, _type, topic in answers if code), None)


async def _described(admin: Admin, topics: Iterable[str]) -> list[tuple[int, str, list[Any]]]:
    answers = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, one) for one in topics])
    return [(code, topic, entries) for one in answers for code, _, _, topic, entries in one.resources]


def _only_compacts(found: Config) -> bool:
    """With endless retention, "delete" beside "compact" removes only what a client asks to have removed."""
    endless = found.get("retention.ms") == found.get("retention.bytes") == "-1"
    return endless and "compact" in found.get("cleanup.policy", "")


async def fence_topics(admin: Admin, wanted: Mapping[str, Wanted]) -> None:
    """For topics that somebody else made, or that have lost the setting."""
    with suppress(TopicAuthorizationFailedError):  # check_topics has warned of that.
        for topic, own in (await own_settings(admin, wanted)).items():
            fences = wanted[topic].fences
            is_fenced = any(fence.items() <= own.items() for fence in fences)
            if not is_fenced and await _alter(admin, topic, own, fences):
                logger.warning("a worker's late write could land: %s", _how_to_set(topic, fences[0]))


async def _bound_notes(admin: Admin, topic: str) -> None:
    own = (await own_settings(admin, [topic]))[topic]
    if await _alter(admin, topic, own, _NOTES_TUNING) not in (0, *_NOT_ALLOWED):
        logger.warning(
            "the notes can grow large enough to slow every command: %s", _how_to_set(topic, _NOTES_TUNING[0])
        )


async def _alter(admin: Admin, topic: str, own: Config, choices: list[Config]) -> int:
    """Adds the first choice that the broker takes. Gives 0, or the code of its last refusal."""
    for choice in choices:
        if not (refusal := await change_settings(admin, {topic: {**own, **choice}})):
            return 0
        code = refusal.code
    return code


def _how_to_set(topic: str, config: Config) -> str:
    return f"set {' and '.join(map('='.join, config.items()))} on {topic}, or grant the AlterConfigs right"
