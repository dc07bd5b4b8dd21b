"""Reads many sources on a runner, as a stream of batches."""

from collections.abc import Iterator, Sequence

from screening.cluster import Runner
from screening.progress import Progress, silent
from screening.reading.sources import Source, read_sources
from screening.works import Batch, Skipped

TASK_SECONDS = 1.0
"""Long enough to hide a task's overhead, short enough to share the work evenly and to move the progress bar."""

Read = tuple[Batch, list[Skipped]]


def read_batches(sources: Sequence[Source], runner: Runner, progress: Progress = silent) -> Iterator[Read]:
    """The works in order, a bounded batch at a time. Of works with one id the first is kept, and the rest named."""
    tasks = list(_tasks(sources))
    seconds, total = sum(source.seconds for source in sources), sum(source.works for source in sources)

    def set_aside(task: list[Source]) -> Read:
        """Read a task that killed its workers again, in halves, until the source that does it stands alone."""
        if len(task) == 1:
            return Batch.of([]), [task[0].skipped("reading it killed the worker, so it was set aside")]
        halves = [task[: len(task) // 2], task[len(task) // 2 :]]
        results = list(runner.map(read_sources, halves, seconds=seconds, killed=set_aside))
        return Batch.concat([batch for batch, _ in results]), [item for _, skipped in results for item in skipped]

    seen: set[str] = set()
    done = 0
    progress("Reading", done, total)
    results = runner.map(read_sources, tasks, seconds=seconds, killed=set_aside)
    for task, (batch, skipped) in zip(tasks, results, strict=True):
        batch, repeated = _without_repeats(batch, seen)
        done += sum(source.works for source in task)
        progress("Reading", done, total)
        yield batch, skipped + repeated


def _tasks(sources: Sequence[Source]) -> Iterator[list[Source]]:
    """Files are grouped. A table's slice goes alone, as it is quick to read but large."""
    task: list[Source] = []
    seconds = 0.0
    for source in sources:
        if task and (source.slice or task[-1].slice or seconds + source.seconds > TASK_SECONDS):
            yield task
            task, seconds = [], 0.0
        task.append(source)
        seconds += source.seconds
    if task:
        yield task


def _without_repeats(batch: Batch, seen: set[str]) -> Read:
    kept, repeated = [], []
    for row, id in enumerate(batch.works["id"].to_pylist()):
        if id in seen:
            source = batch.works["source"][row].as_py()
            repeated.append(Skipped(source, "an earlier work in the input has the same id; give it another", id))
        else:
            seen.add(id)
            kept.append(row)
    return batch.take(kept) if repeated else batch, repeated
