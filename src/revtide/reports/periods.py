"""The days that a report covers, and dates as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from revtide.model.events import YEARS

_DAY = timedelta(days=1)
_MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
_DAY_SHAPES: tuple[str, ...] = (
    "%Y-%m-%d",
    "%Y%m%d",
    "%d-%b-%Y",
    "%d-%B-%Y",
    "%b-%d-%Y",
    "%B-%d-%Y",
    "%d-%b-%y",
)
_MONTH_SHAPES = ("%Y-%m", "%m-%Y", "%b-%Y", "%B-%Y")
_TIME = re.compile(r"[T ]+\d\d?:\d\d.*")
_EITHER_ORDER = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)")


class Period(NamedTuple):
    """Whole UTC days, both ends included."""

    first: date
    last: date

    @classmethod
    def of_quarter(cls, quarter: str) -> "Period":
        """Written as in 2024Q2."""
        month = int(quarter[:4]) * 12 + 3 * (int(quarter[-1]) - 1)
        return cls.of_months(range(month, month + 3))

    @classmethod
    def of_months(cls, months: range) -> "Period":
        return cls(_first_day(months.start), _first_day(months.stop) - _DAY)

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def months(self) -> range:
        """Every month that it touches, numbered as ``month_of`` does."""
        return range(month_of(self.first), month_of(self.last) + 1)

    @property
    def is_whole_months(self) -> bool:
        return self == Period.of_months(self.months)

    def before(self) -> "Period":
        """As many calendar months, if it is whole months, so that a quarter meets a quarter; else days."""
        if self.is_whole_months:
            return Period.of_months(range(self.months.start - len(self.months), self.months.start))
        return Period(self.first - self.days * _DAY, self.first - _DAY)

    def year_before(self) -> "Period":
        if self.is_whole_months:
            return Period.of_months(range(self.months.start - 12, self.months.stop - 12))
        return Period(*map(_year_before, self))

    def is_as_long_as(self, other: "Period") -> bool:
        """In whole months, or else in days, give or take a leap day."""
        if self.is_whole_months and other.is_whole_months:
            return len(self.months) == len(other.months)
        return abs(self.days - other.days) <= self.days // 60

    @property
    def ordinals(self) -> range:
        """Its days, as the stages number them."""
        return range(self.first.toordinal(), self.last.toordinal() + 1)

    @property
    def name(self) -> str:
        return self.calendar_name or self.dates

    @property
    def calendar_name(self) -> str | None:
        """``November 2017``, ``2024 Q2`` or ``2023``, if it is one of those."""
        months, year = self.months, self.first.year
        if self.is_whole_months and len(months) in (1, 3, 12) and months.start % len(months) == 0:
            names = {1: f"{month_name(self.first)} {year}", 3: f"{year} Q{self.first.month // 3 + 1}"}
            return names.get(len(months), str(year))
        return None

    @property
    def dates(self) -> str:
        return str(self.first) if self.days == 1 else f"{self.first} to {self.last}"


def month_of(day: date) -> int:
    return day.year * 12 + day.month - 1


def month_name(day: date) -> str:
    """In English, as the rest of a report is, whatever the locale."""
    return _MONTHS[day.month - 1]


def name_of_months(run: range) -> str:
    """``2024-03`` or ``2024-03 to 2024-05``."""
    first, last = (f"{day:%Y-%m}" for day in Period.of_months(run))
    return first if len(run) == 1 else f"{first} to {last}"


def _year_before(day: date) -> date:
    return day.replace(year=day.year - 1, day=28 if (day.month, day.day) == (2, 29) else day.day)


def _first_day(month: int) -> date:
    return date(month // 12, month % 12 + 1, 1)


def puts_day_first(texts: Iterable[str]) -> bool | None:
    """Whether dates such as 01/02/2024 start with the day, if these show it and agree."""
    found = [match for text in texts if (match := _EITHER_ORDER.fullmatch(_TIME.sub("", text)))]
    day_first = any(int(match[1]) > 12 or match[2] == "." for match in found)
    return None if day_first == any(int(match[3]) > 12 for match in found) else day_first


def read_date(text: str, *, day_first: bool | None = None) -> Period:
    """A month or a year stands for all of its days.

    Raises ValueError, with advice, if it is no date or could be two.
    """
    plain = _TIME.sub("", text.strip())
    words, days = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", plain), _DAY_SHAPES
    if match := _EITHER_ORDER.fullmatch(plain):
        if day_first is None and int(match[1]) != int(match[3]):
            raise ValueError(f"{text!r} may start with the day or with the month: write YYYY-MM-DD")
        days = (("%d-%m-" if day_first else "%m-%d-") + ("%Y" if len(match[4]) == 4 else "%y"),)
    elif plain.isdigit() and len(plain) not in (4, 8):
        days = ()  # A spreadsheet's count of days must not pass for a year, a month and a day.
    words = re.sub(r"[\s,./-]+", "-", words)
    if day := _first_fit(words, days):
        return Period(day, day)
    for shapes, length in ((_MONTH_SHAPES, 1), (("%Y",), 12)):
        if day := _first_fit(words, shapes):
            return Period.of_months(range(month_of(day), month_of(day) + length))
    raise ValueError(f"{text[:60]!r} is not a date: write YYYY-MM-DD, YYYY-MM or YYYY")


def _first_fit(words: str, shapes: Iterable[str]) -> date | None:
    for shape in shapes:
        try:
            day = datetime.strptime(words, shape).replace(tzinfo=UTC).date()
        except ValueError:
            continue
        if day.year in YEARS:
            return day
    return None
