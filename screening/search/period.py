"""The days of registration that a search is limited to."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import TYPE_CHECKING, Self

from screening.errors import UsageError

if TYPE_CHECKING:  # The command line imports this module before it needs NumPy.
    import pyarrow as pa

    from screening.arrays import Bools

Day = date | str | int | None
"""A date, or its text. A year alone stands for its first day."""


@dataclass(frozen=True)
class Period:
    """Only confirmed dates count. An undated work may be from any time, so it is inside unless `dated_only`."""

    since: date | None = None
    """The first day that is inside."""
    before: date | None = None
    """The first day that is no longer inside."""
    dated_only: bool = False

    @classmethod
    def of(cls, since: Day = None, before: Day = None, dated_only: bool = False) -> Self:
        """From what a user gives."""
        first, stop = _day("since", since), _day("before", before)
        if first and stop and first >= stop:
            raise UsageError(f"no day is both since {first} and before {stop}: give the earlier date as since")
        return cls(first, stop, dated_only)

    def __bool__(self) -> bool:
        """Whether it leaves anything out."""
        return bool(self.since or self.before or self.dated_only)

    def holds(self, day: date | None) -> bool:
        return (self.since or date.min) <= day < (self.before or date.max) if day else not self.dated_only

    def inside(self, registered: pa.ChunkedArray) -> Bools:
        """`holds`, for a column of dates."""
        import numpy as np

        days = registered.to_numpy()
        dated = (days >= np.datetime64(self.since or date.min)) & (days < np.datetime64(self.before or date.max))
        return np.asarray(dated if self.dated_only else dated | np.isnat(days))


def _day(name: str, given: Day) -> date | None:
    if given is None or isinstance(given, date):
        return given.date() if isinstance(given, datetime) else given
    from screening.reading.dates import read_date

    text = str(given).strip()
    with suppress(ValueError):  # Unlike a day of registration, a limit may lie in the future.
        return date.fromisoformat(f"{text}-01-01" if re.fullmatch(r"\d{4}", text) else text)
    try:
        return read_date(text)
    except ValueError as error:
        raise UsageError(f"{name}: {text!r} {error}") from error
