"""Private parts of aiokafka's group coordinator."""

from collections.abc import Callable
from typing import Any

from aiokafka import AIOKafkaConsumer
from aiokafka.errors import RebalanceInProgressError
from aiokafka.protocol.group import HeartbeatRequest, SyncGroupRequest


def on_each_heartbeat(
    consumer: AIOKafkaConsumer, now: Callable[[], float], vouched: Callable[[float], None]
) -> None:
    """Calls ``vouched`` with each time at which the group still counted this started consumer."""
    send = consumer._coordinator._send_req

    async def watched(request: Any) -> Any:
        sent = now()
        response = await send(request)
        beat = isinstance(request, HeartbeatRequest)
        if (beat or isinstance(request, SyncGroupRequest)) and (
            response.error_code == 0 or (beat and response.error_code == RebalanceInProgressError.errno)
        ):
            vouched(sent)
        return response

    consumer._coordinator._send_req = watched
