"""Dates as people type them and as spreadsheets save them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from math import floor

from dateutil import parser

ADVICE = "write it as YYYY-MM-DD"
SPREADSHEET_EPOCH = date(1899, 12, 30)
DAY_NUMBER = re.compile(r"(\d{1,5}|-[1-5]?\d{1,5})(\.\d+)?", re.ASCII)
"""Days since the epoch, with the time of day as a fraction. Some spreadsheets count backwards for earlier dates."""
YEAR_OR_PLACEHOLDER = re.compile(r"(-?\d\d?|1\d{3}|20\d\d)(\.\d+)?")
"""Day numbers that a person may as well have typed, such as 1850, 99 or -1."""
YEAR_FIRST = re.compile(r"\W*\d{4}")
DOTTED = re.compile(r"\d\d?\.")
"""Wherever dates are written with dots, the day comes first."""
UNKNOWN_SEPARATORS = re.compile(r"[年月日년월일_]|\.(?=\s|$)")

Readings = dict[bool | None, date]
"""The days that a text could mean. The key is True if the day comes first, False if the month does, and None if the
spelling allows only one order."""


class _Years(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """The latest year with these last two digits, up to next year.

        Next year's digits are more likely a slip than a date a century ago. They give a future date, which is refused.
        """
        latest = date.today().year + 1
        return year if century_specified or year >= 100 else latest - (latest - year) % 100


_WORDS = _Years()


def read_date(text: str, day_first: bool | None = None) -> date:
    """A past day in any usual spelling. Where day and month could be swapped, `day_first` must say which is which."""
    day = _day_number(text) if DAY_NUMBER.fullmatch(text) else _settled(_readings(text), day_first)
    if day > datetime.now(UTC).date() + timedelta(1):  # It is already tomorrow in some time zones.
        raise ValueError(f"is in the future ({day}); give the day on which the work was registered")
    return day


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """The order of day and month in a column of dates, if those that fit one order alone all agree."""
    orders = {next(iter(found)) for text in set(texts) if len(found := _readings(text)) == 1} - {None}
    return orders.pop() if len(orders) == 1 else None


def _day_number(text: str) -> date:
    number = floor(float(text))
    day = SPREADSHEET_EPOCH + timedelta(number)
    if YEAR_OR_PLACEHOLDER.fullmatch(text):
        other = "a placeholder" if number <= 0 else "a year in the future" if number > date.today().year else "a year"
        raise ValueError(f"is ambiguous: it could be {other}, or a spreadsheet's day number for {day}; {ADVICE}")
    return day


def _settled(readings: Readings, day_first: bool | None) -> date:
    if not readings:
        raise ValueError(f"is not a date with a day, a month and a year; {ADVICE}")
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    if day_first is None:
        raise ValueError(f"is ambiguous: it could be {readings[True]} or {readings[False]}; {ADVICE}")
    return readings[day_first]


@lru_cache(maxsize=1 << 15)
def _readings(text: str) -> Readings:
    with suppress(ValueError):  # The usual spelling, and a hundred times quicker.
        return {None: datetime.fromisoformat(text).date()}
    if text.isdigit() or DAY_NUMBER.fullmatch(text):
        return {}
    if any(map(_WORDS.month, re.findall(r"[A-Za-z]+", text))):
        return {None: day} if (day := _parsed(text, day_first=not YEAR_FIRST.match(text))) else {}
    layouts: dict[bool | None, tuple[str, str]] = {True: ("day", "month"), False: ("month", "day")}
    if YEAR_FIRST.match(text) or DOTTED.match(text):
        layouts = {None: ("year", "month") if YEAR_FIRST.match(text) else layouts[True]}
    # Where the order that it is given does not fit, dateutil tries others. So check what it took the numbers for.
    numbers = [int(digits) for digits in re.findall(r"\d{4}|\d\d?", text)[:2]]
    return {
        order: day
        for order, layout in layouts.items()
        if (day := _parsed(text, day_first=layout[0] == "day")) and [getattr(day, unit) for unit in layout] == numbers
    }


def _parsed(text: str, *, day_first: bool) -> date | None:
    """The date in a text, or None unless it has a day, a month and a year.

    dateutil fills in what is missing from a default. So the text is parsed with two defaults, and both must agree.
    """
    words = UNKNOWN_SEPARATORS.sub(" ", text)
    with suppress(ValueError, ArithmeticError):
        first, second = (
            parser.parse(words, _WORDS, default=default, dayfirst=day_first, ignoretz=True).date()
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 20))
        )
        return first if first == second else None
    return None
