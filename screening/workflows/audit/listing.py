"""A set's pieces, listed once and then streamed in memory that does not grow with their number."""

import pickle
import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from operator import length_hint
from pathlib import Path

from screening.catalog.snapshot import Snapshot
from screening.cluster import Cluster, Runner
from screening.errors import InputError
from screening.reading.in_memory import Music, hold
from screening.reading.one_file import Works
from screening.reading.sources import Source, find_sources, read_sources
from screening.reading.stream import read_batches
from screening.reading.text import path_text
from screening.reading.validity import check_works
from screening.workflows.audit.prompt_tables import Prompts
from screening.workflows.audit.sets import PieceSet, check_names
from screening.workflows.spot_check import FEWEST_WORKS, sample_of
from screening.works import Skipped, Work

CATALOG_SAMPLE = "catalog sample"
FILES_AT_ONCE = 2000
WORKS_AT_ONCE = 256
"""Works are cut from a table's batch in copies this small, so that one kept for the report holds little memory."""


class _Packed(Collection[Source]):
    """Sources that are kept compressed. As objects, those of 100,000 files would take 90 MB."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._count, starts = len(sources), range(0, len(sources), FILES_AT_ONCE)
        self._packs = [zlib.compress(pickle.dumps(sources[first : first + FILES_AT_ONCE])) for first in starts]

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Source]:
        return (source for pack in self._packs for source in pickle.loads(zlib.decompress(pack)))

    def __contains__(self, source: object) -> bool:
        return any(own == source for own in self)


class Listing(ABC):
    """One set's pieces."""

    def __init__(self, pieces: PieceSet, count: int) -> None:
        self.set, self.prompts = pieces, Prompts(pieces.prompt, pieces.prompts)
        self.count = count
        """How many pieces there are, as far as is known before reading them."""
        self.skipped: list[Skipped] = []
        self.stray_rows: list[Skipped] = []
        """The rows of its metadata that match none of its files."""

    @abstractmethod
    def works(self, runner: Runner) -> Iterator[Work]:
        """The pieces. Any that cannot be read go to `skipped`."""


class Stored(Listing):
    """Files, data sets and table slices."""

    def __init__(self, pieces: PieceSet, within: Listing | None = None) -> None:
        sources, skipped = find_sources(pieces.paths, metadata=pieces.metadata, track=pieces.track, strict=True)
        super().__init__(pieces, sum(source.works for source in sources))
        for item in skipped:
            stray = pieces.metadata and item.source == path_text(pieces.metadata)
            (self.stray_rows if stray else self.skipped).append(item)
        if not sources and not self.skipped:
            raise InputError(f"there is no music in {path_text(pieces.paths[0])}: name another set")
        self.prompts.check(pieces.name, (within or self).prompts.read_columns(sources))
        self._slices = [source for source in sources if source.slice]
        self._files = _Packed([source for source in sources if not source.slice])

    def works(self, runner: Runner) -> Iterator[Work]:
        yield from self._read(self._files, runner)
        # A table's slices are quick to read but large, and workers would hold several ready.
        yield from self._read(self._slices, Runner(Cluster(workers=1)))

    def _read(self, sources: Collection[Source], runner: Runner) -> Iterator[Work]:
        for batch, skipped in read_batches(sources, runner):
            self.skipped += skipped
            for first in range(0, len(batch), WORKS_AT_ONCE):
                yield from batch.take(range(first, min(first + WORKS_AT_ONCE, len(batch))))


class InMemory(Listing):
    """Pieces that a program gives, perhaps as it makes them."""

    def __init__(self, pieces: PieceSet, given: Iterable[Music | Work]) -> None:
        super().__init__(pieces, length_hint(given))
        self.skipped += given.skipped if isinstance(given, Works) else ()
        self._given = given

    def works(self, runner: Runner) -> Iterator[Work]:
        telling = ""  # One id that the table of prompts has, or else any.
        for work in self._read(runner):
            telling = telling if telling and telling in self.prompts else work.id
            yield work
        self.prompts.check(self.set.name, [telling])

    def _read(self, runner: Runner) -> Iterator[Work]:
        for number, piece in enumerate(self._given, 1):
            item = piece if isinstance(piece, Work) else hold(piece, number)
            if isinstance(item, Path):
                stored = Stored(replace(self.set, paths=(item,), metadata=None, prompts=None), self)
                yield from stored.works(runner)
                self.skipped += stored.skipped
                continue
            works, skipped = (
                check_works([item]) if isinstance(item, Work) else read_sources([Source.of(item, self.set.track)])
            )
            self.skipped += skipped
            yield from works


class CatalogSample(Listing):
    """Works of the catalog, as the baseline where none is given. Each is compared with all the others."""

    def __init__(self, snapshot: Snapshot, count: int) -> None:
        super().__init__(PieceSet(CATALOG_SAMPLE, (), baseline=True), min(count, snapshot.works))
        self._snapshot = snapshot

    def works(self, runner: Runner) -> Iterator[Work]:
        return iter(sample_of(self._snapshot, self.count))


def with_baseline(listings: Sequence[Listing], snapshot: Snapshot, sample: int) -> list[Listing]:
    """The generated sets and then the baselines. If there is none, a sample of so many works is added."""
    listings = sorted(listings, key=lambda listing: listing.set.baseline)
    if sample and snapshot.works >= FEWEST_WORKS and not listings[-1].set.baseline:
        listings.append(CatalogSample(snapshot, sample))
    check_names([listing.set for listing in listings])
    return listings


def stray_rows(listings: Sequence[Listing]) -> list[Skipped]:
    """The rows of metadata that match no file in any of the sets that share them."""
    sets = Counter(
        path_text(listing.set.metadata) for listing in listings if listing.set.metadata and listing.set.paths
    )
    missed = Counter(row for listing in listings for row in listing.stray_rows)
    return [row for row, count in missed.items() if count == sets[row.source]]
