"""Reads many sources on a runner, as a stream of batches."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TypeVar

from screening.cluster import Runner
from screening.progress import Progress, silent
from screening.reading.sources import Source, read_sources, unpacked
from screening.works import Batch, Skipped

TASK_SECONDS = 1.0
"""Long enough to hide a task's overhead, short enough to share the work evenly and to move the progress bar."""
TASK_BYTES = 4 << 20
"""The content that one task may carry. Dask is slow with larger messages."""
REPEATED_ID = "an earlier work in the input has the same id; give it another"

Result = TypeVar("Result")
Read = tuple[Batch, list[Skipped]]


def read_batches(sources: Collection[Source], runner: Runner, progress: Progress = silent) -> Iterator[Read]:
    """The works in order, a bounded batch at a time. Of works with one id the first is kept, and the rest named."""
    seen: set[str] = set()
    for read, skipped in map_sources(read_sources, sources, runner, progress):
        batch, repeated = _without_repeats(read, seen)
        yield batch, skipped + repeated


def map_sources(
    function: Callable[[list[Source]], tuple[Result, list[Skipped]]],
    sources: Collection[Source],
    runner: Runner,
    progress: Progress = silent,
) -> Iterator[tuple[Result, list[Skipped]]]:
    """Run a function that reads sources, task by task and in order."""
    seconds, total = sum(source.seconds for source in sources), sum(source.works for source in sources)
    counts, done = deque[int](), 0

    def tasks() -> Iterator[list[Source]]:
        for task in _tasks(unpacked(sources)):
            counts.append(sum(source.works for source in task))
            yield task

    here = seconds < TASK_SECONDS and not runner.cluster.scheduler  # It would be over before a local cluster is up.
    results = map(function, tasks()) if here else runner.map(function, tasks(), seconds=seconds)
    progress("Reading", done, total)
    for result, skipped in results:
        done += counts.popleft()
        progress("Reading", done, max(done, total))
        yield result, skipped


def _tasks(sources: Iterable[Source]) -> Iterator[list[Source]]:
    """Files are grouped. A table's slice goes alone, as it is quick to read but large."""
    task: list[Source] = []
    seconds, carried = 0.0, 0
    for source in sources:
        size = len(source.data or b"")
        full = seconds + source.seconds > TASK_SECONDS or carried + size > TASK_BYTES
        if task and (source.slice or task[-1].slice or full):
            yield task
            task, seconds, carried = [], 0.0, 0
        task.append(source)
        seconds, carried = seconds + source.seconds, carried + size
    if task:
        yield task


def _without_repeats(batch: Batch, seen: set[str]) -> Read:
    kept, repeated = [], []
    for row, id in enumerate(batch.works["id"].to_pylist()):
        if id in seen:
            source = batch.works["source"][row].as_py()
            repeated.append(Skipped(source, REPEATED_ID, id))
        else:
            seen.add(id)
            kept.append(row)
    return batch.take(kept) if repeated else batch, repeated
