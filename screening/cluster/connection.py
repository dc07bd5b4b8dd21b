"""The link to a Dask scheduler, local or remote.

It runs on an event loop in a daemon thread, so that a silent scheduler can neither block the caller nor its exit.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import AsyncExitStack, suppress
from typing import Any, TypeVar

import dask
from distributed import Client, KilledWorker, Scheduler, Security
from distributed.client import FutureCancelledError
from distributed.protocol import pickle

from screening import __version__
from screening.cluster.settings import Cluster
from screening.errors import ClusterError

Result = TypeVar("Result")

LOOPBACK: dict[str, Any] = {
    "host": "127.0.0.1",
    "port": 0,
    "protocol": "tcp://",
    "dashboard": False,
    "dashboard_address": "127.0.0.1:0",  # Dask opens this HTTP port even with no dashboard, by default to everyone.
}
LOCAL_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.allowed-failures": 1,
    "distributed.worker.profile.enabled": False,
}
CLIENT_CONFIG = {
    "distributed.admin.large-graph-warning-threshold": "1GB",
    "distributed.admin.low-level-log-length": 4,  # Otherwise Dask keeps the last thousand tasks in memory, whole.
}
LOGGERS = ("distributed", "distributed.client", "tornado")
WATCH_SECONDS = 0.25
CLOSE_SECONDS = 2.0


class WorkerKilled(ClusterError):
    """Dask gave up on a task because the workers that held it died."""


class Connection:
    """A Dask client, with a scheduler of its own if the cluster names none."""

    def __init__(self, cluster: Cluster) -> None:
        self.threads = 0
        """The most worker threads that the cluster has had."""
        self._name = cluster.scheduler or "the local scheduler"
        # Dask's setting for connections (30 s unless changed) also says how long to bear silence, or no workers.
        self._patience = float(dask.utils.parse_timedelta(dask.config.get("distributed.comm.timeouts.connect")))
        self._slots = asyncio.Semaphore(0)
        self._stack = AsyncExitStack()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._serve, name="melscreen-dask", daemon=True).start()
        try:
            self.address = self._start(self._open(cluster)).result()
        except BaseException:
            self.close()
            raise
        self.failure = self._start(self._watch())
        """Finishes, with a `ClusterError`, when the scheduler is lost or has had no workers for too long."""

    def submit(self, function: Callable[[Any], Result], item: Any, claim: Callable[[], bool]) -> Future[Result | None]:
        """Run a task as soon as a worker is free, unless `claim` then says that it has been taken by the client.

        Workers never hold a queue, which balances the load and lets the client take over any task that waits.
        """
        return self._start(self._run(function, item, claim))

    def close(self) -> None:
        """Drop the tasks and disconnect."""
        with suppress(OSError):  # The work is over, and a lost scheduler has been reported already.
            self._start(self._stack.aclose()).result(CLOSE_SECONDS)
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _start(self, work: Coroutine[Any, Any, Result]) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def _serve(self) -> None:
        self._loop.set_exception_handler(lambda loop, context: None)  # Failures reach the caller through futures.
        with asyncio.Runner(loop_factory=lambda: self._loop):
            self._loop.run_forever()

    async def _open(self, cluster: Cluster) -> str:
        for logger in map(logging.getLogger, LOGGERS):
            self._stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        self._stack.enter_context(dask.config.set(CLIENT_CONFIG))
        try:
            address = cluster.scheduler or await self._open_scheduler()
            if cluster.tls_files:
                address = f"tls://{address.removeprefix('tls://')}"
            client = Client(address, security=_security(cluster), asynchronous=True, set_as_default=False)
            self._client = await self._stack.enter_async_context(client)
        except (OSError, RuntimeError) as error:
            cause = error.__cause__ or error
            raise ClusterError(f"cannot connect to {self._name}: {cause}. Check its address and TLS files") from error
        return address

    async def _open_scheduler(self) -> str:
        with dask.config.set(LOCAL_CONFIG):
            return str((await self._stack.enter_async_context(Scheduler(**LOOPBACK))).address)

    async def _watch(self) -> None:
        staffed = time.monotonic()
        while True:
            threads = await self._count_threads()
            for _ in range(self.threads, threads):
                self._slots.release()
                self.threads += 1
            if threads:
                staffed = time.monotonic()
            elif time.monotonic() - staffed > self._patience:
                raise ClusterError(f"{self._name} has had no workers for {self._patience:g} s: start some")
            await asyncio.sleep(WATCH_SECONDS if self.threads else WATCH_SECONDS / 10)

    async def _count_threads(self) -> int:
        try:
            if self._client.status == "running":
                return sum((await asyncio.wait_for(self._client.nthreads(), self._patience)).values())
        except OSError as error:
            raise self._lost() from error
        raise self._lost()

    async def _run(self, function: Callable[[Any], Result], item: Any, claim: Callable[[], bool]) -> Result | None:
        async with self._slots:
            if not claim():
                return None
            if self._client.status != "running":
                raise self._lost()
            # As bytes, the task passes the scheduler without its having to import the kernels.
            task = self._client.submit(_guarded(__version__), pickle.dumps((function, item)), pure=False)
            try:
                refusal, result = await task
            except KilledWorker as error:
                raise WorkerKilled("a task killed its workers again and again: check their memory and logs") from error
            except FutureCancelledError as error:
                raise self._lost() from error
        if refusal:
            raise ClusterError(refusal)
        return result  # type: ignore[no-any-return]

    def _lost(self) -> ClusterError:
        return ClusterError(f"lost the connection to {self._name}: check that it is running, then run this again")


def _security(cluster: Cluster) -> Security:
    if not cluster.tls_files:
        return Security()
    ca_file, cert, key = cluster.tls_files.values()
    return Security(require_encryption=True, tls_ca_file=ca_file, tls_client_cert=cert, tls_client_key=key)


def _guarded(version: str) -> Callable[[bytes], tuple[str, Any]]:
    """A task's wrapper. Being a closure it is sent whole, so it also runs on a worker that lacks this package."""

    def melscreen(task: bytes) -> tuple[str, Any]:
        import distributed

        try:
            from screening import __version__ as found
        except ImportError:
            found = "no version"
        if found != version:
            worker = distributed.get_worker().address
            return f"the worker {worker} has {found} of melscreen and this is {version}: install the same on all", None
        function, item = pickle.loads(task)
        return "", function(item)

    return melscreen
