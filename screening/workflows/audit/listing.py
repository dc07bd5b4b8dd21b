"""A set's pieces, listed once and then streamed in memory that does not grow with their number."""

import pickle
import zlib
from collections.abc import Collection, Iterator, Sequence

from screening.cluster import Cluster, Runner
from screening.errors import InputError
from screening.reading.sources import Source, find_sources
from screening.reading.stream import read_batches
from screening.reading.text import path_text
from screening.workflows.audit.sets import PieceSet
from screening.works import Work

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


class Listing:
    """The files, data sets and table slices of one set."""

    def __init__(self, pieces: PieceSet) -> None:
        self.set = pieces
        sources, self.skipped = find_sources(pieces.paths, strict=True)
        if not sources and not self.skipped:
            raise InputError(f"there is no music in {path_text(pieces.paths[0])}: mend the job file")
        self.count = sum(source.works for source in sources)
        """How many pieces there are, as far as is known before reading them."""
        self._slices = [source for source in sources if source.slice]
        self._files = _Packed([source for source in sources if not source.slice])

    def works(self, runner: Runner) -> Iterator[Work]:
        """The pieces in files and data sets, then those in melody tables. Any that cannot be read go to `skipped`."""
        yield from self._read(self._files, runner)
        # A table's slices are quick to read but large, and workers would hold several ready.
        yield from self._read(self._slices, Runner(Cluster(workers=1)))

    def _read(self, sources: Collection[Source], runner: Runner) -> Iterator[Work]:
        for batch, skipped in read_batches(sources, runner):
            self.skipped += skipped
            for first in range(0, len(batch), WORKS_AT_ONCE):
                yield from batch.take(range(first, min(first + WORKS_AT_ONCE, len(batch))))
