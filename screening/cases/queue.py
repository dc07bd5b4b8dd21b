"""The queue: cases that pass some filters, conflicts and open ones first, and the most significant first among them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from typing import Any, Self

import sqlalchemy as sa

from screening.cases import tables
from screening.cases.case import SELECT, STATUSES, Case, read_cases
from screening.cases.history import Status
from screening.errors import UsageError
from screening.search.decisions import CHOICES
from screening.search.relations import folded

MOST_WORDS = 20
_CASE = tables.cases.c
_ORDER = _CASE.place, _CASE.weakness, _CASE.number


@dataclass(frozen=True, kw_only=True)
class Filter:
    """Which cases are wanted. All conditions must hold, and None is no condition."""

    status: str | Sequence[str] | None = None
    """One of `Status`, or several."""
    flagged: bool | None = None
    decision: str | None = None
    assignee: str | None = None
    """Empty for the cases that nobody has."""
    night: str | None = None
    since: date | None = None
    until: date | None = None
    """The last day that counts."""
    sender: str | None = None
    relation: str | None = None
    """Such as "identical melody", or a part of that."""
    work: str | None = None
    """The id of either work."""
    text: str | None = None
    """Words that must all occur in the ids and titles, in any case and with or without accents."""

    def __post_init__(self) -> None:
        if unknown := [status for status in self.statuses if status not in STATUSES]:
            raise UsageError(f"{unknown[0]!r} is not a status; use {', '.join(Status)}")
        if self.decision and self.decision not in CHOICES:
            raise UsageError(f"{self.decision!r} is not a decision; use {', '.join(CHOICES)}")
        if len((self.text or "").split()) > MOST_WORDS:
            raise UsageError(f"the text to look for may have up to {MOST_WORDS} words")

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        """From a caller's keywords."""
        names = [field.name for field in fields(cls)]
        if unknown := sorted(given.keys() - set(names)):
            raise UsageError(f"there is no filter {unknown[0]!r}: the filters are {', '.join(names)}")
        return cls(**given)

    @property
    def statuses(self) -> Sequence[str]:
        return [self.status] if isinstance(self.status, str) else self.status or STATUSES

    @property
    def places(self) -> list[int]:
        return [STATUSES.index(Status(status)) for status in self.statuses]

    def conditions(self) -> Iterator[sa.ColumnElement[bool]]:
        if self.status:
            yield _CASE.place.in_(self.places)
        for name in ("flagged", "decision", "assignee", "night", "sender"):
            if (value := getattr(self, name)) is not None:
                yield _CASE[name] == value
        if self.since:
            yield _CASE.day >= self.since
        if self.until:
            yield _CASE.day <= self.until
        if self.relation:
            yield _CASE.relation.contains(self.relation, autoescape=True)
        if self.work is not None:
            yield (_CASE.query_id == self.work) | (_CASE.work_id == self.work)
        for word in folded(self.text or "").split():
            yield _CASE.words.contains(word, autoescape=True)


@dataclass(frozen=True)
class Page:
    """A stretch of the queue."""

    cases: list[Case]
    total: int
    """How many cases pass the filter."""
    counts: dict[Status, int]
    """How many of each status pass its other conditions."""


def page(connection: sa.Connection, wanted: Filter, offset: int, limit: int | None, *also: Any) -> Page:
    others = [*replace(wanted, status=None).conditions(), *also]
    # Adding 0 keeps the database off the queue's index. Filtering in its order jumps about the table, and is ten
    # times slower than reading straight through.
    place = _CASE.place + sa.literal_column("0") if others or offset else _CASE.place
    by_place = sa.select(place, sa.func.count()).where(*others).group_by(place)
    counts = dict.fromkeys(Status, 0) | {STATUSES[at]: count for at, count in connection.execute(by_place)}
    total = sum(count for status, count in counts.items() if status in wanted.statuses)
    if offset >= total:
        return Page([], total, counts)
    numbers = sa.select(_CASE.number).where(place.in_(wanted.places), *others).order_by(place, *_ORDER[1:])
    chosen = numbers.offset(max(offset, 0)).limit(limit).subquery()
    select = SELECT.join(chosen, chosen.c.number == _CASE.number).order_by(*_ORDER)
    return Page(read_cases(connection, select), total, counts)


def neighbours(connection: sa.Connection, wanted: Filter, case: Case) -> tuple[int | None, int | None]:
    """The numbers of the cases before and after this one, which itself need not pass the filter."""
    row, others = case.row(), sa.select(_CASE.number).where(*wanted.conditions()).limit(1)
    place, own = sa.tuple_(*_ORDER), sa.tuple_(*(sa.literal(row[column.name]) for column in _ORDER))
    before = others.where(place < own).order_by(*(column.desc() for column in _ORDER))
    return connection.scalar(before), connection.scalar(others.where(place > own).order_by(*_ORDER))
