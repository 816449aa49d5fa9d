"""What a queue or an attention list has to tell, and the message that tells the new part of it."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from importlib.metadata import version
from typing import Any, NamedTuple

from revtide.advice.attention import AttentionItem, attention_of
from revtide.advice.inbox import TOPICS, InboxItem, inbox_of
from revtide.model.rows import PullRequest
from revtide.model.rules import Rules
from revtide.runners import open_store
from revtide.settings import Settings
from revtide.stages.recipe import Recipe
from revtide.store import Query
from revtide.support.text import counted, harmless

MAX_TITLE = 100
MAX_OVERLOADED = 3

logger = logging.getLogger(__name__)

# Every chat service writes a ping with @ or inside < >, and a link under another name with ]( . Some first
# decode references such as &#64; . Escaping would have to know the service, which a webhook hides.
# A look-alike is text in all of them.
_LOOK_ALIKES = str.maketrans({"@": "＠", "<": "‹", ">": "›"})
_REFERENCE = re.compile(r"&(?=#|\w+;|[lg]t)", re.IGNORECASE)


class Turn(NamedTuple):
    """A pull request's coming to wait for someone. It is told once."""

    item: InboxItem | AttentionItem
    mark: str
    """The same for as long as it is the same turn."""
    arose: str
    """When it came onto the list, as an ISO time or day."""
    former_marks: Sequence[str]
    """What version 1 of the memory would hold, had it been told."""


class Message(NamedTuple):
    subject: str
    body: str
    data: dict[str, Any]
    """What a JSON webhook gets beside the text."""
    owed: Sequence[Turn]
    """What it would have listed, had the service allowed more."""


class Digest(NamedTuple):
    name: str
    """Tells it from others that go to the same place."""
    login: str | None
    heading: str
    turns: list[Turn]
    notes: list[str]
    command: str
    """The one that lists every turn."""
    as_of: date | None
    recipe: str
    """Changes with whatever can change the list while nothing happens: the rules, the bots, the release."""
    reach: str
    """The ``arose`` that nothing on the list can be later than."""

    def message(self, news: Sequence[Turn], limit: int, fits: Callable[[Message], bool] = bool) -> Message:
        """The fullest that fits."""
        for message in self._messages(news, limit):
            if fits(message):
                break
        return message

    def _messages(self, news: Sequence[Turn], limit: int) -> Iterator[Message]:
        older = len(self.turns) - len(news)
        subject = _defused(self.heading + (f" ({len(news):,} new)" if older else ""))
        data = {
            "login": self.login,
            "as_of": self.as_of and str(self.as_of),
            "total": len(self.turns),
        }

        def listing(count: int, body: str) -> Message:
            items = [turn.item.model_dump(mode="json") for turn in (*news[:count], *news[limit:])]
            return Message(subject, body, data | {"items": items}, news[count:limit])

        paragraphs = [_paragraph(turn.item) for turn in news[:limit]]
        for count in range(len(paragraphs), 0, -1):
            more = len(news) - count
            rest = [f"{more:,} more"] if more else []
            rest += [f"{older:,} from before"] if older else []
            notes = [f"And {', and '.join(rest)}: `{self.command}`", *self.notes] if rest else self.notes
            yield listing(count, "\n\n".join([*paragraphs[:count], "\n".join(map(_defused, notes))]).strip())
        yield listing(1, _defused(_link(news[0].item)))  # As for a text message.


def read_digests(settings: Settings, logins: Iterable[str | None]) -> dict[str | None, Digest]:
    """By login as it was given. None stands for the attention list."""
    digests, scope = {}, settings.scope()
    with open_store(settings, [*TOPICS, "alerts"], scope, present=True) as store:
        findings = store.column("findings", "key")
        recipe = f"{version('revtide')} {Recipe.current(store.rules.stored).fingerprint} {findings}"
        newest = store.models(PullRequest, Query(scope, order=("-last_day", "-last_at"), limit=1))
        last_event = next((row.last_at or row.last_day for row in newest), None)
        for typed in dict.fromkeys(logins):
            if typed is not None:
                inbox = inbox_of(store, typed, scope)
                login, doubt, heading = inbox.login, inbox.doubt, inbox.heading(scope)
                notes, turns = inbox.notes(scope), [_turn_in_queue(item) for item in inbox.items]
            else:
                attention = attention_of(store, scope)
                login, doubt, heading = None, attention.doubt, attention.heading(scope)
                notes = attention.notes(MAX_OVERLOADED, scope)
                turns = [_turn_in_attention(item, store.rules) for item in attention.items]
            if doubt:
                logger.warning("%s", doubt)
            home = settings.prefix if settings.broker else ""
            digests[typed] = Digest(
                name=f"{home} {login or ''} {scope.project or sorted(scope.patterns)}",
                login=login,
                heading=heading,
                turns=turns,
                notes=[*notes, f"As of {store.as_of}."],
                command=f"revtide inbox {login or ''}".strip() + scope.flags,
                as_of=store.as_of,
                recipe=recipe,
                reach=_iso(last_event if login else store.as_of),
            )
    return digests


def _turn_in_queue(item: InboxItem) -> Turn:
    former = []
    if item.reason in ("asked", "replied", "yours", "merge"):  # An upgrade alone can bring the other reasons.
        former = [f"{item.key} asked {item.since}", f"{item.key} {item.reason} {item.rounds}"]
    return Turn(item, f"{item.key} {item.turn}", _iso(item.at or item.since), former)


def _turn_in_attention(item: AttentionItem, rules: Rules) -> Turn:
    days = min(rules.unanswered_days if rule == "unanswered" else rules.stalled_days for rule in item.rules)
    former = [f"{item.key} {needs} {item.since}" for needs in ("first_review", "author", "review", "merge")]
    return Turn(item, f"{item.key} {item.since}", _iso(item.since and item.since + timedelta(days)), former)


def _iso(when: date | datetime | None) -> str:
    return when.isoformat() if when else ""


def _paragraph(item: InboxItem | AttentionItem) -> str:
    title = item.title or ""
    title = title if len(title) <= MAX_TITLE else title[: MAX_TITLE - 1] + "…"
    wait = f" (waiting {counted(item.waiting_days, 'day')})" if item.waiting_days else ""
    return "\n".join(map(_defused, [f"{item.key} {title}".strip(), item.why + wait, _link(item)]))


def _link(item: InboxItem | AttentionItem) -> str:
    return item.link if isinstance(item, InboxItem) else item.url


def _defused(line: str) -> str:
    return _REFERENCE.sub("＆", harmless(line)).translate(_LOOK_ALIKES).replace("](", "] (")
