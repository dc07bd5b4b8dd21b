"""Reading the input of an addition into staged shards, which have tables but no index, on the catalog's storage.

The workers write them and later read them, so notes never pass through the scheduler.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from screening.catalog.shard import SHARD_NOTES, Shard, require_visible, work_notes, write_tables
from screening.catalog.writer import Writer, new_folder
from screening.reading.sources import Source, read_sources
from screening.reading.stream import map_sources
from screening.works import Batch, Skipped

STAGED_NOTES = SHARD_NOTES // 5
"""The most notes in a staged shard. With units this small, packing fills each final shard to four fifths or more."""


def stage(writer: Writer, inputs: Iterable[Source | Batch]) -> tuple[list[Shard], list[Skipped]]:
    """The staged shards that hold the input's works in order, and what could not be read."""
    staged, sources, skipped = [], [], []
    for item in inputs:
        if isinstance(item, Batch):
            staged += write_staged(writer.path, item)
        else:
            sources.append(item)
    if sources:
        for shards, unread in map_sources(partial(_read, writer.path), sources, writer.runner, writer.progress):
            staged += shards
            skipped += unread
    return staged, skipped


def write_staged(catalog: Path, batch: Batch) -> list[Shard]:
    """Write a batch as one staged shard, or as several if it is large."""
    notes = work_notes(batch)
    cuts = np.flatnonzero(np.diff((np.cumsum(notes) - 1) // STAGED_NOTES)) + 1
    batches = (batch.take(rows) if len(cuts) else batch for rows in np.split(np.arange(len(batch)), cuts))
    return [write_tables(new_folder(catalog), one) for one in batches if len(one)]


def _read(catalog: Path, sources: Sequence[Source]) -> tuple[list[Shard], list[Skipped]]:
    require_visible(catalog)
    batch, skipped = read_sources(sources)
    return write_staged(catalog, batch), skipped
