"""Reading the input of an addition into parts: shards without an index, on the catalog's storage.

The workers write the parts and later read them, so notes never pass through the scheduler.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from screening.catalog.shard import SHARD_NOTES, Shard, require_visible, work_notes, write_tables
from screening.catalog.writer import Writer, new_folder, pack
from screening.reading.sources import Source, read_sources
from screening.works import Batch, Skipped

PART_NOTES = SHARD_NOTES // 5
"""Parts this small fill a shard to four fifths or more."""
TASK_SECONDS = 1.0

Staged = tuple[list[Shard], list[Skipped]]


def stage(writer: Writer, inputs: Iterable[Source | Batch]) -> Staged:
    """The parts that hold the input's works in order, and what could not be read."""
    parts, sources = [], []
    for item in inputs:
        if isinstance(item, Batch):
            parts += write_parts(writer.path, item)
        else:
            sources.append(item)
    read, skipped = _stage_sources(writer, sources) if sources else ([], [])
    for part in read:
        require_visible(part.folder)
    return parts + read, skipped


def write_parts(catalog: Path, batch: Batch) -> list[Shard]:
    """Write a batch as one part, or as several if it is large."""
    notes = work_notes(batch)
    cuts = np.flatnonzero(np.diff((np.cumsum(notes) - 1) // PART_NOTES)) + 1
    pieces = (batch.take(rows) if len(cuts) else batch for rows in np.split(np.arange(len(batch)), cuts))
    return [write_tables(new_folder(catalog), piece) for piece in pieces if len(piece)]


def _stage_sources(writer: Writer, sources: Sequence[Source]) -> Staged:
    seconds, total = sum(source.seconds for source in sources), sum(source.works for source in sources)

    def run(tasks: Sequence[Sequence[Source]]) -> Iterator[Staged]:
        return writer.runner.map(partial(_read, writer.path), tasks, seconds=seconds, killed=set_aside)

    def set_aside(task: Sequence[Source]) -> Staged:
        if len(task) == 1:
            return [], [task[0].skipped("reading it killed the worker, so it was set aside")]
        return _joined(list(run([task[: len(task) // 2], task[len(task) // 2 :]])))

    tasks = pack(sources, _load, 1.0)
    results, done = [], 0
    writer.progress("Reading", done, total)
    for task, result in zip(tasks, run(tasks), strict=True):
        results.append(result)
        done += sum(source.works for source in task)
        writer.progress("Reading", done, total)
    return _joined(results)


def _load(source: Source) -> float:
    """The share of a task that a source takes up."""
    return source.slice.notes / PART_NOTES if source.slice else source.seconds / TASK_SECONDS


def _read(catalog: Path, sources: Sequence[Source]) -> Staged:
    require_visible(catalog)
    batch, skipped = read_sources(sources)
    return write_parts(catalog, batch), skipped


def _joined(results: Sequence[Staged]) -> Staged:
    return [part for parts, _ in results for part in parts], [item for _, skipped in results for item in skipped]
