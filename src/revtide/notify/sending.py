"""One look at the queues or the attention list, and the looks that a schedule or a failure calls for."""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime, timedelta
from datetime import time as time_of_day
from itertools import count

from revtide.notify.digest import Digest, Message, read_digests
from revtide.notify.failures import DeliveryError, LoginRefusedError, RefusedError
from revtide.notify.memory import Memory, open_memory, usual_place
from revtide.notify.recipients import Recipient
from revtide.settings import Settings
from revtide.support.errors import RevtideError
from revtide.support.waiting import back_off, in_thread

ATTEMPTS = 3
DEADLINE_SECONDS = 20
"""For one attempt."""
PATIENCE_SECONDS = 60
"""No attempt starts later than this after a look began."""
LONGEST_DELAY = 600
_NAP_SECONDS = 30
"""A long sleep would miss a change of the clock, and a laptop's time asleep."""

logger = logging.getLogger(__name__)


class Notifier:
    """``readers`` says whose queue each recipient gets. None stands for the attention list."""

    def __init__(self, settings: Settings, readers: Mapping[Recipient, str | None]) -> None:
        self._settings, self._readers = settings, dict(readers)
        self._memory = settings.notify_memory or usual_place(settings)

    def preview(self, login: str | None) -> list[Message]:
        """Of each digest, what its first recipient with news would get. Without any, everything is news."""
        digests = read_digests(self._settings, [*self._readers.values()] or [login])
        limit = self._settings.limit
        if not self._readers:
            return [digest.message(digest.turns, limit) for digest in digests.values() if digest.turns]
        messages: dict[str | None, Message] = {}
        with open_memory(self._memory, keep=False) as memory:
            for recipient, whose in self._readers.items():
                if whose not in messages and (news := memory.news(digests[whose], recipient)):
                    messages[whose] = digests[whose].message(news, limit, recipient.fits)
        return [*messages.values()]

    async def look(self) -> None:
        if failures := await self._serve([*self._readers]):
            raise RevtideError("; ".join(_complaint(*failed) for failed in failures.items()))

    async def keep_looking(self) -> None:
        """Between two looks, what may yet succeed is tried again, ever less often."""
        at = [time_of_day.fromisoformat(one) for one in self._settings.at]
        interval, owed, rounds = self._settings.interval_seconds, list[Recipient](), 0
        due = _now() if interval else next_look(_now(), at, None)
        while self._readers:
            again = _now() + timedelta(seconds=back_off(rounds + ATTEMPTS - 1, LONGEST_DELAY))
            await _sleep_until(min(due, again) if owed else due)
            if due <= _now():
                due, owed = next_look(_now(), at, interval), [*self._readers]
            try:
                failures = await self._serve(owed)
            except RevtideError as error:
                logger.warning("%s; it will be tried again", error)
            else:
                owed = [one for one, failure in failures.items() if not isinstance(failure, RefusedError)]
                for recipient, failure in failures.items():
                    outlook = "will be tried again"
                    if isinstance(failure, LoginRefusedError):
                        outlook = "is given up until a restart"
                        del self._readers[recipient]
                    logger.warning("%s; it %s", _complaint(recipient, failure), outlook)
            rounds = rounds + 1 if owed else 0
        raise RevtideError("every destination has refused its password: mend the URLs, and start again")

    async def _serve(self, recipients: Sequence[Recipient]) -> dict[Recipient, DeliveryError]:
        """Side by side. It gives those that failed."""
        digests = await in_thread(lambda: read_digests(self._settings, map(self._readers.get, recipients)))
        with ExitStack() as stack:
            memory = await in_thread(lambda: stack.enter_context(open_memory(self._memory)))
            outcomes = await asyncio.gather(
                *(self._tell(one, digests[self._readers[one]], memory) for one in recipients),
                return_exceptions=True,
            )
            failures = {}
            for recipient, outcome in zip(recipients, outcomes, strict=True):
                if isinstance(outcome, DeliveryError):
                    failures[recipient] = outcome
                elif outcome:
                    raise outcome
        return failures

    async def _tell(self, recipient: Recipient, digest: Digest, memory: Memory) -> None:
        if not (news := memory.news(digest, recipient)):
            logger.info("nothing is new for %s", recipient.name)
            return memory.remember(digest, recipient)
        message = digest.message(news, self._settings.limit, recipient.fits)
        latest, wait = time.monotonic() + PATIENCE_SECONDS, memory.paused_until(recipient) - time.time()
        if wait > PATIENCE_SECONDS:
            raise DeliveryError(f"it has asked for a pause, of which {wait:.0f} s are left")

        async def send_and_remember() -> None:
            sent = in_thread(lambda: recipient.send(message, DEADLINE_SECONDS))
            await asyncio.wait_for(sent, DEADLINE_SECONDS)
            memory.remember(digest, recipient, message.owed)
            logger.info("sent a message to %s", recipient.name)

        for attempt in count(1):
            await asyncio.sleep(wait)
            sending = asyncio.create_task(send_and_remember())
            try:
                return await asyncio.shield(sending)
            except TimeoutError:  # It may have taken the message, so it gets no other in this look.
                raise DeliveryError(f"it has not answered within {DEADLINE_SECONDS} s") from None
            except DeliveryError as failure:
                if failure.wait:
                    memory.pause(recipient, time.time() + failure.wait)
                wait = failure.wait or back_off(attempt, LONGEST_DELAY)
                is_last = attempt == ATTEMPTS or time.monotonic() + wait > latest
                if is_last or isinstance(failure, RefusedError):
                    raise
            finally:  # A stop never falls between sending and remembering.
                await asyncio.gather(sending, return_exceptions=True)
        return None


def _complaint(recipient: Recipient, failure: DeliveryError) -> str:
    return f"cannot send to {recipient.name}: {failure}"


def next_look(now: datetime, at: Sequence[time_of_day], interval: int | None) -> datetime:
    """Times of day are by the local clock, whatever summer time does to it."""
    today = now.astimezone().date()
    moments = [datetime.combine(today + timedelta(days), one).astimezone() for days in (0, 1) for one in at]
    if interval:
        moments.append(now + timedelta(seconds=interval))
    return min(moment for moment in moments if moment > now)


async def _sleep_until(moment: datetime) -> None:
    while (left := (moment - _now()).total_seconds()) > 0:
        await asyncio.sleep(min(left, _NAP_SECONDS))


def _now() -> datetime:
    return datetime.now().astimezone()
