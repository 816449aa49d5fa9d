"""Finds out which lists of a domain carry pull-request notifications, and when they did."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from revtide.mail.formats.senders import NOTIFIERS
from revtide.producer.feeds.ponymail_api import Archive, ListedMail
from revtide.producer.feeds.sources import Context
from revtide.producer.intake import Parsed, Rejected, read_mail
from revtide.support.clock import today

SAMPLED_MAILS = 5
"""Of each month, at most: the first that is about a pull request settles it."""

_LIKELY = re.compile(r"\[PR\]|pull request|\(PR #", re.IGNORECASE)
_UNLIKELY = re.compile(r"\): Workflow run |\[D\] ")

Posts = list[tuple[str, str]]
"""Each month in which a notifier wrote to a list, with that notifier's address. The newest is first."""


def first_month(months: Iterable[str], context: Context) -> str:
    """Where reading starts. ``months`` are those that have mail."""
    return context.settings.since or window_month(months, context)


def window_month(months: Iterable[str], context: Context) -> str:
    """Where the longest window starts."""
    settings = context.settings
    last_day = settings.as_of if isinstance(settings.as_of, date) else today()
    ends_at_latest = settings.as_of == "latest" or not (settings.as_of or settings.broker or context.follow)
    past = [month for month in months if month <= f"{last_day:%Y-%m}"]
    if ends_at_latest and past and max(past) < f"{last_day:%Y-%m}":
        last_day = date.fromisoformat(f"{max(past)}-01")
    return f"{last_day - timedelta(days=settings.horizon - 1):%Y-%m}"


async def notifier_posts(archive: Archive, address: str) -> Posts:
    """One small request for each notifier: the archive's counts by month obey a filter on the sender."""
    posts: Posts = []
    for sender in sorted(NOTIFIERS):
        listing = await archive.listing(address, "lte=1d", brief=True, sender=sender)
        posts += [(month, sender) for month in listing.counts if month <= f"{today():%Y-%m}"]
    return sorted(posts, reverse=True)


class Survey:
    """A notifier also writes of builds and discussions, so some of its mail is read to be sure."""

    def __init__(self) -> None:
        self._without: set[tuple[str, str, str]] = set()
        """The list, month and sender where none was found. A later survey need not look there again."""

    async def carriers(self, archive: Archive, addresses: Sequence[str]) -> dict[str, list[str]]:
        """The lists that have had pull-request notifications, each with its months up to the last of them."""
        found = {}
        for address in addresses:
            posts = await notifier_posts(archive, address)
            for number, (month, sender) in enumerate(posts):
                if (address, month, sender) in self._without:
                    continue
                listing = await archive.listing(address, month, sender=sender)
                if await _is_about_pull_requests(archive, listing.emails):
                    found[address] = [month for month, _ in posts[number:]]
                    break
                if month < f"{today():%Y-%m}":
                    self._without.add((address, month, sender))
        return found


async def _is_about_pull_requests(archive: Archive, mails: list[ListedMail]) -> bool:
    """A mail that cannot be read counts only if its subject speaks of a pull request."""
    possible = [mail for mail in mails if not _UNLIKELY.search(mail.subject or "")]
    likely = [mail for mail in possible if _LIKELY.search(mail.subject or "")]
    sample = likely or possible
    for mail in sample[:: max(len(sample) // SAMPLED_MAILS, 1)][:SAMPLED_MAILS]:
        raw = await archive.source(mail.permalink)
        for outcome in read_mail(raw, mail.permalink) if raw else ():
            if isinstance(outcome, Parsed) or (likely and isinstance(outcome, Rejected)):
                return True
    return False
