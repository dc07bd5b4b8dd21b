"""Metadata values as people type them. Each parser raises `ValueError` with what is wrong and how to mend it."""

import re
from collections.abc import Callable
from datetime import date
from typing import Any

from screening.reading.dates import day_comes_first as day_comes_first
from screening.reading.dates import read_date

TRUE = {"1", "1.0", "true", "t", "yes", "y", "x", "pd", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "si"}
FALSE = {"", "0", "0.0", "false", "f", "no", "n", "falsch", "nein", "faux", "non", "falso"}
BLANK = {"", "-", "n/a", "na", "#n/a", "null", "none", "nan", "unknown"}
"""What is typed or exported for a missing value."""


def parse_names(text: str) -> tuple[str, ...]:
    """A list in one cell. Commas do not separate, as they stand within names."""
    return tuple(name for typed in re.split(r"[;|\n]", text) if (name := typed.strip()).lower() not in BLANK)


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
    return None if text.lower() in BLANK else read_date(text, day_first)


PARSERS: dict[str, Callable[[str], Any]] = {
    "title": str,
    "writers": parse_writers,
    "iswc": parse_iswc,
    "registered": parse_date,
    "derived_from": parse_sources,
    "public_domain": parse_flag,
}
"""The parser of each field of `Metadata`."""
