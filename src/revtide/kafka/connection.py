"""Reaches the brokers, and says in one line why when it cannot."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.conn import create_conn
from aiokafka.errors import (
    BrokerResponseError,
    ClusterAuthorizationFailedError,
    GroupAuthorizationFailedError,
    KafkaConnectionError,
    KafkaError,
    TopicAuthorizationFailedError,
    UnsupportedSaslMechanismError,
)
from aiokafka.protocol.metadata import MetadataRequest

from revtide.kafka.hooks.decoding import forgive_header_keys
from revtide.kafka.hooks.reaching import Admin, first_answer, use_any_broker
from revtide.kafka.login import NoTokenError, security_options
from revtide.settings import Settings
from revtide.support.errors import UnavailableError

CONNECT_SECONDS = 9
ANSWER_SECONDS = 25
_PROBE_SECONDS = 2.5
_METADATA_SECONDS = 3
"""How soon a client learns that the cluster has given up on a frozen broker."""

CONSUMER_OPTIONS = {
    "enable_auto_commit": False,
    "auto_offset_reset": "earliest",
    "isolation_level": "read_committed",
    "fetch_max_wait_ms": 100,  # Other requests queue behind a fetch that is waiting for records.
    "fetch_max_bytes": 4 * 2**20,
}

Client = TypeVar("Client")
logger = logging.getLogger(__name__)


class NoRightError(UnavailableError):
    """The broker's access rules forbid it, until an administrator changes them."""


def client_options(settings: Settings) -> dict[str, Any]:
    """What every aiokafka client takes."""
    options = {"bootstrap_servers": settings.broker, "metadata_max_age_ms": _METADATA_SECONDS * 1000}
    return options | {"client_id": "revtide"} | security_options(settings)


def new_client(kind: type[Client], settings: Settings, **options: Any) -> Client:
    """One of aiokafka's consumers, producers or admin clients, which no single broker or record can stop."""
    forgive_header_keys()
    return use_any_broker(kind(**client_options(settings) | options), partial(_advertised_by, settings))


@asynccontextmanager
async def answering(
    settings: Settings, seconds: float = ANSWER_SECONDS, *, group: str | None = None
) -> AsyncIterator[None]:
    """aiokafka retries some requests for ever, so every wait has a deadline."""
    broker = f"the broker at {settings.broker}"
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise UnavailableError(f"{broker} did not answer in {seconds:g} seconds") from None
    except GroupAuthorizationFailedError:
        raise no_right(settings, f"the consumer group {group or settings.prefix}") from None
    except ClusterAuthorizationFailedError:  # An idempotent producer is refused so before it names a topic.
        raise no_right(settings, "write to any topic") from None
    except TopicAuthorizationFailedError as error:
        raise no_right(settings, f"the topic {error.args[0]}" if error.args else "a topic") from None
    except KafkaError as error:
        refused = isinstance(error, BrokerResponseError) and not error.retriable
        problem = f"refused a request: {error}" if refused else f"is not available ({type(error).__name__})"
        raise UnavailableError(f"{broker} {problem}") from None


def no_right(settings: Settings, resource: str) -> NoRightError:
    return NoRightError(
        f"the broker at {settings.broker} refused: this user lacks a right to {resource};"
        " docs/operating.md lists the rights that each command needs"
    )


@asynccontextmanager
async def open_admin(settings: Settings) -> AsyncIterator[Admin]:
    """Every command begins with this, so that a wrong address, certificate or password is named."""
    admin = new_client(Admin, settings)
    try:
        if not await _started(admin):
            # With no cause to be found, the broker has come back a moment ago.
            cause = await _diagnose(settings) or (
                None if await _started(admin) else "it answers only at times"
            )
            if cause:
                raise UnavailableError(f"cannot reach the broker at {settings.broker}: {cause}")
        yield admin
    finally:
        await admin.close()


async def _started(admin: Admin) -> bool:
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            await admin.start()
            await admin.describe_topics([])
    except (TimeoutError, KafkaError, OSError) as error:
        logger.info("the first contact failed: %r", error)
        return False
    return True


@asynccontextmanager
async def open_consumer(
    settings: Settings, group: str | None = None, **options: Any
) -> AsyncIterator[AIOKafkaConsumer]:
    """For partitions that the caller assigns; it joins no group, though it can keep offsets in one."""
    consumer = new_client(AIOKafkaConsumer, settings, **CONSUMER_OPTIONS | {"group_id": group} | options)
    try:
        async with answering(settings, group=group):
            await consumer.start()
        yield consumer
    finally:
        # Stopping can surface the cancellation of aiokafka's own tasks, which is not ours to pass on.
        stopping = asyncio.ensure_future(consumer.stop())
        await asyncio.wait([stopping], timeout=3)
        if not stopping.cancel():
            with suppress(asyncio.CancelledError):
                stopping.exception()


async def partition_counts(
    admin: Admin, settings: Settings, topics: Collection[str], seconds: float = ANSWER_SECONDS
) -> dict[str, int]:
    """Of those that exist. No other topic is asked about, so no right to one is needed."""
    async with answering(settings, seconds):
        described = await admin.describe_topics(sorted(topics))
    hidden = [one["topic"] for one in described if one["error_code"] == TopicAuthorizationFailedError.errno]
    if hidden:
        raise no_right(settings, f"the topic {min(hidden)}")
    return {one["topic"]: len(one["partitions"]) for one in described if one["partitions"]}


def partitions_of(counts: Mapping[str, int]) -> list[TopicPartition]:
    return [TopicPartition(topic, number) for topic, count in counts.items() for number in range(count)]


async def _advertised_by(settings: Settings, address: str) -> list[str] | None:
    """Asks one server, on a connection of its own, where the brokers are.

    None if it hangs up, as one that wants a login does. It names no broker while it starts, or
    after refusing a token.
    """
    host, _, port = address.rpartition(":")
    connection = await create_conn(host.strip("[]"), int(port), **security_options(settings))
    try:
        brokers = (await connection.send(MetadataRequest([]))).brokers
    except KafkaConnectionError:
        return None
    finally:
        connection.close()
    return [f"{host}:{port}" for _node, host, port, *_ in brokers]


async def _diagnose(settings: Settings) -> str | None:
    """aiokafka's bootstrap hides the cause, so try each server directly."""
    addresses = (settings.broker or "").split(",")
    causes = await asyncio.gather(*(_cause(settings, address) for address in addresses))
    if None in causes:
        return None
    if len(set(causes)) == 1:
        return causes[0]
    return ". ".join(f"At {address}, {cause}" for address, cause in zip(addresses, causes, strict=True))


async def _cause(settings: Settings, address: str) -> str | None:
    try:
        async with asyncio.timeout(_PROBE_SECONDS):
            advertised = await _advertised_by(settings, address)
    except TimeoutError:
        return "no answer"
    except NoTokenError as error:
        return str(error.args[0])
    except ssl.SSLCertVerificationError as error:
        return f"its certificate is not trusted ({error.verify_message}); see --tls-ca-file"
    except UnsupportedSaslMechanismError:
        return f"it does not offer {settings.sasl_mechanism}; check --sasl-mechanism"
    except BrokerResponseError as error:
        return f"it refused the login ({error})"
    except (KafkaError, ssl.SSLError, ConnectionResetError):
        return "it closed the connection; check the port, --tls and --sasl-mechanism"
    except ConnectionRefusedError:
        return "connection refused"
    except OSError as error:
        return error.strerror or str(error)
    if advertised:
        if await _any_answers(settings, advertised):
            return None
        return f"it sends clients on to {', '.join(advertised)}, where none answers; see advertised.listeners"
    if settings.sasl_mechanism == "OAUTHBEARER":
        return "it refused the token, which may have expired or be meant for another service"
    if advertised is None:
        return "it accepts connections but no requests; check --sasl-mechanism"
    return "it is starting, and not yet ready"


async def _any_answers(settings: Settings, addresses: Collection[str]) -> bool:
    with suppress(KafkaError, OSError):
        async with asyncio.timeout(_PROBE_SECONDS):
            return bool(await first_answer([partial(_advertised_by, settings, one) for one in addresses]))
    return False
