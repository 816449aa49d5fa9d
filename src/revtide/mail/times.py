"""Chooses a mail's time from what its headers claim. The clock is never asked."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import lru_cache

_GITBOX_STAMP = re.compile(r"<(\d{10})\d\d\.\d+\.\d+\.(?:gitbox|asfpy)@")
_USUAL = re.compile(r" ?(?:\w{3}, +)?(\d\d? [A-Z][a-z]{2} \d{4}) (\d\d:\d\d:\d\d [-+]\d{4})", re.ASCII)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_LONGEST_DELAY = timedelta(days=180)
_LARGEST_SKEW = timedelta(days=2)


def mail_time(date: str, message_id: str | None, received: Sequence[str]) -> datetime | None:
    """The Date, else the stamp in a GitBox Message-ID, else the earliest Received time.

    A Date is passed over when there are such other witnesses and all of them contradict it.
    """
    if received and (claimed := confirmed_time(date, received[-1])):
        return claimed
    claimed = parse_time(date)
    stamp = message_id and _GITBOX_STAMP.match(message_id)
    if not stamp and not received:
        return claimed
    witnesses = [datetime.fromtimestamp(int(stamp[1]), UTC)] if stamp else []
    witnesses += sorted(filter(None, (parse_time(hop.rpartition(";")[2]) for hop in received[-100:])))
    if not witnesses:
        return claimed
    if claimed and any(-_LARGEST_SKEW <= witness - claimed <= _LONGEST_DELAY for witness in witnesses):
        return claimed
    return witnesses[0]


def confirmed_time(date: str, first_hop: str) -> datetime | None:
    """The Date, if the first server wrote down the same day. That spares reading the other witnesses."""
    return parse_time(date) if date[3:4] == "," and date[5:16] in first_hop else None


def parse_time(text: str) -> datetime | None:
    """An RFC 5322 date as a UTC instant. ``-0000`` and unknown zones mean UTC; 1970 means an unset clock."""
    try:
        if usual := _USUAL.match(text):  # Many times as fast, and the form that every notifier uses.
            time = datetime.fromisoformat(_iso_day(usual[1]) + usual[2].replace(" ", ""))
        else:
            time = parsedate_to_datetime(text[:200])
        if time.tzinfo is not UTC:
            time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError, IndexError):
        return None
    return time if 1970 < time.year < 3000 else None


@lru_cache(maxsize=1024)
def _iso_day(day: str) -> str:
    number, month, year = day.split()
    return f"{year}-{_MONTHS.index(month) + 1:02}-{number:0>2}T"
