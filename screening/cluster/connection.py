"""The link to a Dask scheduler, local or remote. It turns Dask's failures, and its silences, into errors."""

import asyncio
import inspect
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from operator import call
from typing import Any, TypeVar
from uuid import uuid4

import dask
from distributed import Client, KilledWorker, Security
from distributed.client import FutureCancelledError
from distributed.protocol import pickle

from screening.cluster import guard
from screening.cluster.settings import Cluster
from screening.errors import ClusterError

Result = TypeVar("Result")

GUARD = inspect.getsource(guard)
WATCH_SECONDS = 0.5
CLOSE_SECONDS = 2.0
LARGE_TASK = "40 MiB"
"""Dask warns above this size. A task may carry a whole file out of an archive, of up to 32 MiB. Dask's advice, to
scatter it, would lose the file with a worker that dies."""


class Connection:
    """A Dask client."""

    def __init__(self, address: str, security: Security, name: str) -> None:
        self._name = name
        # Dask's setting for connections (30 s unless changed) also says how long to bear silence, or no workers.
        self._patience = float(dask.utils.parse_timedelta(dask.config.get("distributed.comm.timeouts.connect")))
        try:
            self._client: Any = Client(address, security=security, set_as_default=False)
        except (OSError, RuntimeError) as error:
            cause = error.__cause__ or error
            raise ClusterError(f"cannot connect to {name}: {cause}. Check its address and TLS files") from error
        stream: Any = self._client.scheduler_comm
        stream.recent_message_log = deque(maxlen=0)  # It would keep a thousand tasks, whole.

    @classmethod
    def to(cls, cluster: Cluster) -> "Connection":
        """Connect to the scheduler that the user names."""
        name = str(cluster.scheduler)
        if not cluster.tls_files:
            return cls(name, Security(), name)
        ca_file, cert, key = cluster.tls_files.values()
        security = Security(require_encryption=True, tls_ca_file=ca_file, tls_client_cert=cert, tls_client_key=key)
        return cls(f"tls://{name.removeprefix('tls://')}", security, name)

    def check_versions(self) -> None:
        """Refuse a cluster whose present workers differ from this process. Those that join later refuse their tasks."""
        for refusal, _ in self._ask(partial(self._client.run, call, _guarded(None), on_error="ignore")).values():
            if refusal:
                raise ClusterError(refusal)

    def threads(self) -> int:
        """How many tasks the workers can run at once."""
        return sum(self._ask(self._client.nthreads).values())

    def submit(self, function: Callable[[Any], Result], item: Any) -> Future[Result]:
        """Give Dask a task. Cancelling the future drops it."""
        # As bytes, the task passes the scheduler without its having to import melscreen.
        task = _guarded(pickle.dumps(partial(function, item)))
        return asyncio.run_coroutine_threadsafe(self._run(task), self._client.loop.asyncio_loop)

    def result(self, future: Future[Result]) -> Result:
        """Wait for a task, as long as the scheduler answers and has workers."""
        staffed = time.monotonic()
        while not wait([future], WATCH_SECONDS).done:
            if self.threads():
                staffed = time.monotonic()
            elif time.monotonic() - staffed > self._patience:
                raise ClusterError(f"{self._name} has had no workers for {self._patience:g} s: start some")
        return future.result()

    def close(self) -> None:
        """Drop the tasks and disconnect."""
        with suppress(OSError):  # The work is over, and a lost scheduler has been reported already.
            self._client.close(CLOSE_SECONDS)

    async def _run(self, task: Callable[[], tuple[str, Any]]) -> Any:
        if self._client.status != "running":
            raise self._lost()
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": LARGE_TASK}):
            future = self._client.submit(call, task, key=f"melscreen-{uuid4().hex}", fifo_timeout="0s")
        try:
            refusal, result = await future
        except KilledWorker as error:
            raise ClusterError("a task killed its workers again and again: check their memory and logs") from error
        except FutureCancelledError as error:
            raise self._lost() from error
        finally:
            future.release()
        if refusal:
            raise ClusterError(refusal)
        return result

    def _ask(self, question: Callable[[], Any]) -> Any:
        """Call a method of the client. On the client's own loop it is a coroutine, which can be given a deadline."""

        async def ask() -> Any:
            return await question()

        if self._client.status != "running":
            raise self._lost()
        try:
            return self._client.sync(ask, callback_timeout=self._patience)
        except OSError as error:
            raise self._lost() from error

    def _lost(self) -> ClusterError:
        return ClusterError(f"lost the connection to {self._name}: check that it is running, then run this again")


def _guarded(task: bytes | None) -> Callable[[], tuple[str, Any]]:
    """A call of `guard.run` made of text, bytes and built-in functions alone, so that any worker can load it."""
    names = {"source": GUARD, "wanted": guard.versions(), "task": task}
    return partial(eval, "exec(source, own := {}) or own['run'](wanted, task)", names)
