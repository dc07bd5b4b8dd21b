"""One way to run many tasks: in process, on a local cluster, or on a scheduler's workers."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing
from itertools import islice
from typing import TYPE_CHECKING, Self, TypeVar

from screening.cluster.local import LocalCluster
from screening.cluster.settings import Cluster

if TYPE_CHECKING:
    from screening.cluster.connection import Connection

Item = TypeVar("Item")
Result = TypeVar("Result")

SECONDS_PER_WORKER = 3.0
"""The seconds of work that justify starting one more worker: about twice what it costs to start one."""
BYTES_PER_WORKER = 2 << 30
"""The memory set aside for each worker of an automatic cluster: enough to build a full shard."""
TASKS_PER_WORKER = 4
"""How many tasks for each worker are submitted before their results are asked for."""


class Runner:
    """Runs maps where a `Cluster` says. A context manager, for one thread, that starts nothing until it must."""

    def __init__(self, cluster: Cluster | None = None) -> None:
        self.cluster = cluster or Cluster()
        self._width = self.cluster.workers or 1
        self._local: LocalCluster | None = None
        self._connection: Connection | None = None
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._local = self._connection = None
        self._stack.close()

    def width(self, seconds: float) -> int:
        """How many workers would share work that takes one core this long."""
        if self.cluster.scheduler:
            return max(self._connect().threads(), 2)  # Workers may still be on their way.
        if self.cluster.workers or seconds < 2 * SECONDS_PER_WORKER:
            return self._width
        return max(self._width, int(min(seconds / SECONDS_PER_WORKER, _usable_workers())))

    def map(self, function: Callable[[Item], Result], items: Iterable[Item], *, seconds: float) -> Iterator[Result]:
        """The function's result for each item, in order. Items are drawn a few ahead of the results.

        Args:
            function: It may run more than once for an item, if a worker dies.
            items: They travel through the scheduler, so they should name data rather than hold it.
            seconds: An estimate of all the work on one core, which decides whether a local cluster starts.
        """
        self._width = self.width(seconds)
        if self._width == 1:
            yield from map(function, items)
            return
        items, running = iter(items), deque[Future[Result]]()
        try:
            while True:
                for item in islice(items, max(TASKS_PER_WORKER * self.width(seconds) - len(running), 0)):
                    running.append(self._connect().submit(function, item))
                if not running:
                    return
                yield self._connect().result(running.popleft())
        finally:
            for future in running:
                future.cancel()

    def _connect(self) -> "Connection":
        if not (self.cluster.scheduler or self._local):
            self._local = self._stack.enter_context(closing(LocalCluster()))
        from screening.cluster.connection import Connection  # Only now, so that a local cluster imports Dask meanwhile.

        if self._local:
            self._local.grow(self._width)
        if not self._connection:
            link = (
                Connection(*self._local.entrance, "the local cluster") if self._local else Connection.to(self.cluster)
            )
            self._stack.callback(link.close)
            link.check_versions()
            self._connection = link
        return self._connection


def _usable_workers() -> int:
    """Dask's counts honour CPU affinity and the limits of containers."""
    from dask.system import CPU_COUNT
    from distributed.system import MEMORY_LIMIT

    return int(min(CPU_COUNT, MEMORY_LIMIT // BYTES_PER_WORKER))
