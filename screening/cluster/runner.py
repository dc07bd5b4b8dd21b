"""One way to run many tasks: in process, on a local cluster, or on a scheduler's workers."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Self, TypeVar

from screening.cluster.processes import Processes
from screening.cluster.settings import Cluster

if TYPE_CHECKING:
    from screening.cluster.connection import Connection

Item = TypeVar("Item")
Result = TypeVar("Result")

SECONDS_PER_WORKER = 3.0
"""The work that makes a worker worth starting: about twice what its imports and Dask's cost."""
BYTES_PER_WORKER = 2 << 30
"""The memory set aside for each worker of an automatic cluster: enough to build a full shard."""
TASKS_PER_WORKER = 4
"""How far a map runs ahead of its consumer."""
POLL_SECONDS = 0.2
SWITCH_SECONDS = 0.0005
"""While the client works, its scheduler waits this long for the interpreter at each message, not Python's 5 ms."""


@dataclass
class _Task:
    function: Callable[[Any], Any]
    item: Any
    claim: Callable[[], bool]
    """True for the first to ask, the client or the connection, which must then run it."""
    future: Future[Any]

    def run_here(self) -> None:
        self.future = Future()
        try:
            self.future.set_result(self.function(self.item))
        except Exception as error:  # It is raised when its turn comes, as a worker's would be.
            self.future.set_exception(error)


class Runner:
    """Runs maps where a `Cluster` says. A context manager, for one thread, that starts nothing until it must.

    On a local cluster the calling process is one of the workers: it takes tasks while it would otherwise wait.
    """

    def __init__(self, cluster: Cluster | None = None) -> None:
        self.cluster = cluster or Cluster()
        self._processes = Processes()
        self._connection: Connection | None = None
        self._stack = ExitStack()
        self._width = self.cluster.workers or 1
        self._harmless: dict[int, deque[_Task]] = {}
        """The tasks of each running map whose items this process may take."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._processes.close()
        self._connection = None
        self._stack.close()

    def width(self, seconds: float) -> int:
        """How many workers would share work that takes one core this long."""
        if self.cluster.scheduler:
            return max(self._connect().threads, 2)  # Workers may still be on their way.
        if self.cluster.workers or seconds < 2 * SECONDS_PER_WORKER:
            return self._width
        return max(self._width, int(min(seconds / SECONDS_PER_WORKER, _usable_workers())))

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        *,
        seconds: float,
        killed: Callable[[Item], Result] | None = None,
    ) -> Iterator[Result]:
        """The function's result for each item, in order. Items are drawn a few ahead of the results.

        Args:
            function: It may run more than once for an item, if a worker dies.
            items: They travel through the scheduler, so they should name data rather than hold it.
            seconds: An estimate of all the work on one core, which decides whether a local cluster starts.
            killed: Gives the result for an item that kills its workers, in place of a `ClusterError`.
        """
        self._width = self.width(seconds)
        if self._width == 1:
            yield from map(function, items)
            return
        # Items that may be deadly stay out of this process, so a long map of them needs a worker in its place.
        wanted = self._width if killed and seconds >= SECONDS_PER_WORKER else self._width - 1
        items, tasks = iter(items), deque[_Task]()
        if not killed:
            self._harmless[id(tasks)] = tasks
        try:
            while True:
                for item in islice(items, max(TASKS_PER_WORKER * self.width(seconds) - len(tasks), 0)):
                    self._processes.keep(0 if self.cluster.scheduler else wanted)
                    tasks.append(self._submit(function, item))
                if not tasks:
                    return
                yield self._result(tasks.popleft(), tasks, killed)
        finally:
            self._harmless.pop(id(tasks), None)
            for task in tasks:
                task.claim()

    def _connect(self) -> "Connection":
        if self._connection is None:
            from screening.cluster.connection import Connection

            self._connection = Connection(self.cluster)
            self._stack.callback(self._connection.close)
            self._processes.join(self._connection.address)
            self._stack.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(SWITCH_SECONDS)
        return self._connection

    def _submit(self, function: Callable[[Item], Result], item: Item) -> _Task:
        claim = partial(threading.Lock().acquire, blocking=False)
        return _Task(function, item, claim, self._connect().submit(function, item, claim))

    def _result(self, task: _Task, others: Iterable[_Task], killed: Callable[[Any], Any] | None) -> Any:
        from screening.cluster.connection import WorkerKilled

        self._wait(task)
        if isinstance(task.future.exception(), WorkerKilled):
            # Dask blames every task that a dying worker held, so the verdict is checked with this one running alone.
            for other in others:
                self._wait(other)
            task = self._submit(task.function, task.item)
            self._wait(task)
            if killed and isinstance(task.future.exception(), WorkerKilled):
                return killed(task.item)
        return task.future.result()

    def _wait(self, task: _Task) -> None:
        failure = self._connect().failure
        while not task.future.done():
            if failure.done():
                failure.result()
            self._processes.keep()
            if spare := self._claim_spare():
                spare.run_here()
            else:
                wait([task.future, failure], POLL_SECONDS, FIRST_COMPLETED)

    def _claim_spare(self) -> _Task | None:
        """A task of any running map that no worker has begun, if this process counts as one of the workers."""
        if not 0 < len(self._processes) < self._width:
            return None
        return next((task for tasks in list(self._harmless.values()) for task in tasks if task.claim()), None)


def _usable_workers() -> int:
    """Dask's counts honour CPU affinity and the limits of containers."""
    from dask.system import CPU_COUNT
    from distributed.system import MEMORY_LIMIT

    return int(min(CPU_COUNT, MEMORY_LIMIT // BYTES_PER_WORKER))
