"""Chooses a mail's time from what its headers claim. The clock is never asked."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

_GITBOX_STAMP = re.compile(r"<(\d{10})\d\d\.\d+\.\d+\.(?:gitbox|asfpy)@")
_MONTHS = {
    "Jan": "01", "Feb": "02", "Mar": "03", "Apr": "04", "May": "05", "Jun": "06",
    "Jul": "07", "Aug": "08", "Sep": "09", "Oct": "10", "Nov": "11", "Dec": "12",
}  # fmt: skip
_USUAL = re.compile(
    rf" ?(?:\w{{3}}, +)?(\d\d?) ({'|'.join(_MONTHS)}) (\d{{4}}) (\d\d:\d\d:\d\d) ([-+]\d{{4}})"
)
_LONGEST_DELAY = timedelta(days=180)
_LARGEST_SKEW = timedelta(days=2)


def mail_time(date: str, message_id: str | None, received: Sequence[str]) -> datetime | None:
    """The Date, else the stamp in a GitBox Message-ID, else the earliest Received time.

    A Date is passed over when there are such other witnesses and all of them contradict it.
    """
    claimed = parse_time(date)
    if claimed and received and date[3:4] == "," and date[5:16] in received[-1]:
        return claimed  # The first server wrote down the same day, which spares reading the others.
    stamp = _GITBOX_STAMP.match(message_id or "")
    if not stamp and not received:
        return claimed
    witnesses = [datetime.fromtimestamp(int(stamp[1]), UTC)] if stamp else []
    witnesses += sorted(filter(None, (parse_time(hop.rpartition(";")[2]) for hop in received[-100:])))
    if not witnesses:
        return claimed
    if claimed and any(-_LARGEST_SKEW <= witness - claimed <= _LONGEST_DELAY for witness in witnesses):
        return claimed
    return witnesses[0]


def parse_time(text: str) -> datetime | None:
    """An RFC 5322 date as a UTC instant. ``-0000`` and unknown zones mean UTC; 1970 means an unset clock."""
    try:
        if usual := _USUAL.match(text):  # Three times as fast, and the form that every notifier uses.
            day, month, year, clock, zone = usual.groups()
            time = datetime.fromisoformat(f"{year}-{_MONTHS[month]}-{day:0>2}T{clock}{zone}")
        else:
            time = parsedate_to_datetime(text[:200])
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError, IndexError):
        return None
    return time if 1970 < time.year < 3000 else None
