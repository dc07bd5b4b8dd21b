"""Metadata values as people type them. Each parser raises `ValueError` with what is wrong and how to mend it."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

TRUE = {"1", "1.0", "true", "t", "yes", "y", "x", "pd", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "si"}
FALSE = {"", "0", "0.0", "false", "f", "no", "n", "falsch", "nein", "faux", "non", "falso"}
BLANK = {"", "-", "n/a", "na", "#n/a", "null", "none", "nan", "unknown"}
"""What is typed or exported for a missing value."""
CLOCK = re.compile(r"[T\s,]+\d{1,2}:\d\d.*")
YEAR_FIRST = re.compile(r"(\d{4})(?:\D{1,2}(\d\d?)\D{1,2}(\d\d?)\D?|(\d\d)(\d\d))")
YEAR_LAST = re.compile(r"(\d\d?)([./-]) ?(\d\d?)[./-] ?(\d{4}|\d\d)")
WORDED_DATES = [f"{order} {year}" for order in ("%d %b", "%d %B", "%b %d", "%B %d") for year in ("%Y", "%y")]
SPREADSHEET_EPOCH = date(1899, 12, 30)


def parse_names(text: str) -> tuple[str, ...]:
    """A list in one cell. Commas do not separate, as they stand within names."""
    return tuple(name for part in re.split(r"[;|\n]", text) if (name := part.strip()).lower() not in BLANK)


def parse_writers(text: str) -> tuple[str, ...]:
    """Writers, whom credits also separate with a spaced slash. A bare one can stand within a name."""
    return tuple(" ".join(name.split()) for name in parse_names(text.replace(" / ", ";")))


def parse_sources(text: str) -> tuple[str, ...]:
    """Ids or ISWCs. An ISWC gets its one spelling."""
    return tuple(_iswc(name) or name for name in parse_names(text))


def parse_iswc(text: str) -> str:
    """An ISWC as T and ten digits."""
    if text.lower() in BLANK:
        return ""
    if iswc := _iswc(text):
        return iswc
    raise ValueError("is not an ISWC; write it as T-123.456.789-0")


def _iswc(text: str) -> str:
    found = re.fullmatch(r"(?:ISWC)?(T[0-9]{10})", re.sub(r"[\W_]", "", text.upper()))
    return found[1] if found else ""


def parse_flag(text: str) -> bool:
    if text.lower() not in TRUE | FALSE | BLANK:
        raise ValueError("is neither yes nor no; write one of them")
    return text.lower() in TRUE


def parse_date(text: str, day_first: bool | None = None) -> date | None:
    """A day in any usual spelling. Where day and month could be swapped, `day_first` must say which is which."""
    if text.lower() in BLANK:
        return None
    readings = _readings(text)
    if not readings:
        raise ValueError("is not a date; write it as YYYY-MM-DD")
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    if day_first is None:
        raise ValueError(f"is ambiguous: it could be {readings[True]} or {readings[False]}; write it as YYYY-MM-DD")
    return readings[day_first]


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """The order of day and month in a column of dates, if those that fit one order alone all agree."""
    orders = {next(iter(found)) for text in set(texts) if len(found := _readings(text)) == 1} - {None}
    return orders.pop() if len(orders) == 1 else None


def _readings(text: str) -> dict[bool | None, date]:
    """The days that a text could mean, by whether the day comes first. None stands for spellings with one order."""
    text = CLOCK.sub("", text)
    spellings: list[tuple[bool | None, str, str]]
    if found := YEAR_FIRST.fullmatch(text):
        spellings = [(None, " ".join(filter(None, found.groups())), "%Y %m %d")]
    elif found := YEAR_LAST.fullmatch(text):
        numbers, year = " ".join(found.group(1, 3, 4)), "%Y" if len(found[4]) == 4 else "%y"
        both: list[tuple[bool | None, str, str]] = [(True, numbers, f"%d %m {year}"), (False, numbers, f"%m %d {year}")]
        spellings = [(None, *both[0][1:])] if found[2] == "." else both
    elif re.fullmatch(r"\d{5}(\.\d+)?", text):
        return {None: SPREADSHEET_EPOCH + timedelta(int(float(text)))}
    else:
        words = re.sub(r"^\w+day\b|(?<=\d)(st|nd|rd|th)\b|[\W_]+", " ", text).strip()
        spellings = [(None, words, layout) for layout in WORDED_DATES]
    readings: dict[bool | None, date] = {}
    for order, words, layout in spellings:
        with suppress(ValueError):
            day = datetime.strptime(words, layout).date()
            future = layout.endswith("%y") and day.year > date.today().year + 1
            readings[order] = day.replace(year=day.year - 100) if future else day
    return readings


PARSERS: dict[str, Callable[[str], Any]] = {
    "title": str,
    "writers": parse_writers,
    "iswc": parse_iswc,
    "registered": parse_date,
    "derived_from": parse_sources,
    "public_domain": parse_flag,
}
"""The parser of each field of `Metadata`."""
