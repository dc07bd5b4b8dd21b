"""A list of the works that contain a phrase or a passage. The terminal, the CSV and the pages are views of it."""

from dataclasses import dataclass, field
from datetime import date

import pyarrow as pa

from screening.errors import UsageError
from screening.search.hits import PriorWork, Span
from screening.search.period import Period
from screening.works import WORKS

LIMIT = 500
"""How many works of a list are looked into. Each costs a read from the disk, and nobody reads more."""
ABOUT = WORKS.empty_table().select(["id", "title", "registered", "public_domain"]).schema
"""The columns of the works table that a list shows."""


@dataclass(frozen=True)
class Place:
    """Where a work has what was looked for."""

    line: int
    """The index in the work's lines."""
    line_name: str
    span: Span
    differences: int | None = None
    """How many notes are changed, added or dropped. None in prior art, which is not matched note by note."""


@dataclass(frozen=True)
class FoundWork:
    id: str
    title: str
    registered: date | None
    public_domain: bool
    places: tuple[Place, ...]


@dataclass(frozen=True, eq=False)
class Found:
    """The works in order of registration, undated ones last."""

    sought: str
    """What was looked for, in words."""
    songs: tuple[tuple[FoundWork, ...], ...]
    """The copies of each song, the oldest first."""
    catalog_version: int
    catalog_works: int
    rest: pa.Table = field(default_factory=ABOUT.empty_table)
    """The works beyond the limit, with the schema `ABOUT`. They have no places, and their copies are not grouped."""
    period: Period = field(default_factory=Period)
    outside: int = 0
    """How many further works contain it, but lie outside the period."""
    versions: tuple[FoundWork, ...] = ()
    """In prior art, the versions of the pair's own two works. They are not counted."""
    capped: bool = False
    """In prior art, too many works might hold the passage for all to be read."""
    inconclusive: str = ""
    """If the phrase is from a recording that was poorly heard: why, and what to do."""
    unheard_works: tuple[str, ...] = ()
    """The ids of the catalog's recordings that were so poorly heard that they may have it too."""

    @property
    def works(self) -> list[FoundWork]:
        """Those of `songs`."""
        return [work for song in self.songs for work in song]

    @property
    def ids(self) -> list[str]:
        """Of all the works that count, those in `rest` too."""
        return [work.id for work in self.works] + list(self.rest["id"].to_pylist())

    @property
    def count(self) -> int:
        """How many `ids` there are."""
        return sum(map(len, self.songs)) + len(self.rest)

    @property
    def undated(self) -> int:
        return sum(work.registered is None for work in self.works) + int(self.rest["registered"].null_count)


def checked_limit(limit: int | None) -> int | None:
    if limit is not None and not (isinstance(limit, int) and limit > 0):
        raise UsageError(f"limit must be a whole number above 0, or None for all, not {limit!r}")
    return limit


def age(work: FoundWork | PriorWork) -> tuple[date, bool, str]:
    """The key that puts works in order."""
    return work.registered or date.max, not work.public_domain, work.id
