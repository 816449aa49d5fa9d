"""A topic's id, which alone tells it from an earlier one of the same name. aiokafka has no request for it."""

from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    TaggedFields,
)

from revtide.kafka.hooks.reaching import Admin

_TEXT, _TAGS = CompactString("utf-8"), ("tags", TaggedFields)
_ID = ("id_high", Int64), ("id_low", Int64)


class _Answer(Response):  # type: ignore[misc]
    """Version 10 of Metadata, as far as the first topic's id."""

    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", CompactArray(("id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        ("topics", CompactArray(("error_code", Int16), ("name", _TEXT), *_ID)),
    )


class _Question(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _Answer
    SCHEMA = Schema(
        ("topics", CompactArray(*_ID, ("name", _TEXT), _TAGS)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
        _TAGS,
    )


class _Request(Request[_Question]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topic: str) -> None:
        self.topic = topic

    def build(self, _version: type[_Question]) -> _Question:
        return _Question([(0, 0, self.topic, {})], False, False, False, {})


async def topic_id(admin: Admin, topic: str) -> bytes | None:
    """As a JSON string. None if there is no such topic, or the broker is older than Kafka 2.8."""
    try:
        ((code, _name, high, low),) = (await admin._send_request(_Request(topic))).topics
    except NotImplementedError:
        return None
    return None if code or not (high or low) else b'"%016x%016x"' % (high % 2**64, low % 2**64)
