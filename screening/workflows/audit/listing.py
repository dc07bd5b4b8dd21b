"""A set's pieces, listed once and then streamed in memory that does not grow with their number."""

import json
import zlib
from collections.abc import Iterator
from pathlib import Path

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


class Listing:
    """The files and table slices of one set."""

    def __init__(self, pieces: PieceSet) -> None:
        self.set = pieces
        sources, self.skipped = find_sources(pieces.paths, strict=True)
        if not sources and not self.skipped:
            raise InputError(f"there is no music in {path_text(pieces.paths[0])}: mend the job file")
        self.count = sum(source.works for source in sources)
        """How many pieces there are, as far as is known before reading them."""
        self._slices = [source for source in sources if source.slice]
        # As objects, the sources of 100,000 files would take 90 MB.
        files = [(str(source.path), source.id, source.seconds) for source in sources if not source.slice]
        starts = range(0, len(files), FILES_AT_ONCE)
        self._files = [zlib.compress(json.dumps(files[first : first + FILES_AT_ONCE]).encode()) for first in starts]

    def works(self, runner: Runner) -> Iterator[Work]:
        """The pieces in files, then those in tables. Any that cannot be read are added to `skipped`."""
        for packed in self._files:
            files = json.loads(zlib.decompress(packed))
            yield from self._read([Source(Path(path), id, seconds=seconds) for path, id, seconds in files], runner)
        # A table's slices are quick to read but large, and workers would hold several ready.
        yield from self._read(self._slices, Runner(Cluster(workers=1)))

    def _read(self, sources: list[Source], runner: Runner) -> Iterator[Work]:
        for batch, skipped in read_batches(sources, runner):
            self.skipped += skipped
            for first in range(0, len(batch), WORKS_AT_ONCE):
                yield from batch.take(range(first, min(first + WORKS_AT_ONCE, len(batch))))
