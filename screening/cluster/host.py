"""The program that runs a local cluster. It forks a Dask scheduler and workers, and replaces workers that die.

Dask's own `LocalCluster` would import the user's script again, open HTTP ports, and have each worker import everything
anew. Here the imports are made once. This process starts no thread, so it is always safe to fork.
"""

import asyncio
import gc
import logging
import os
import pickle
import select
import shutil
import signal
import sys
import traceback
from collections.abc import Callable, Coroutine
from importlib import import_module
from typing import Any

import dask
from distributed import Scheduler, Security, Worker

CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.worker-saturation": 1.0,  # A task waits for any free worker, not behind a busy one.
    "distributed.worker.profile.enabled": False,  # This and the next two only feed a dashboard, and cost CPU time.
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.low-level-log-length": 0,  # Otherwise Dask keeps the last thousand messages in memory, whole.
}
POLL_SECONDS = 0.1


class _NoHttp:
    """Dask opens an HTTP port even with no dashboard, and asks no key there."""

    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        pass


class _Scheduler(_NoHttp, Scheduler):
    pass


class _Worker(_NoHttp, Worker):
    pass


async def _schedule(options: dict[str, Any]) -> None:
    async with _Scheduler(**options) as scheduler:
        os.write(1, pickle.dumps((scheduler.address, options["security"])))
        await scheduler.finished()


async def _work(address: str, options: dict[str, Any]) -> None:
    # No memory limit: Dask counts mapped index files as used memory, though the system can drop them at any time.
    async with _Worker(address, nthreads=1, memory_limit=0, **options) as worker:
        await worker.finished()


def _fork(serve: Callable[..., Coroutine[Any, Any, None]], *arguments: Any) -> int:
    gc.freeze()  # Otherwise each child's collector walks, and so copies, all that was imported.
    if pid := os.fork():
        return pid
    try:
        asyncio.run(serve(*arguments))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def host(scratch: str, *modules: str) -> None:
    """Serve until the scheduler ends, or stdin closes, as it does however the client ends.

    Each line of stdin gives the scheduler's address and the number of workers wanted.
    """
    # The key is made for this cluster alone. Only the client is told it, through its pipe.
    options = {"host": "127.0.0.1", "port": 0, "protocol": "tls://", "security": Security.temporary()}
    options |= {"dashboard": False, "local_directory": scratch}
    scheduler = _fork(_schedule, options)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    for module in modules:  # The client has loaded these, so its tasks are likely to need them.
        import_module(module)
    address, wanted, workers = "", "0", 0
    while (ended := os.waitpid(-1, os.WNOHANG)[0]) != scheduler:
        workers -= bool(ended)
        if select.select([0], [], [], POLL_SECONDS)[0]:
            if not (orders := os.read(0, 1 << 16).decode()):
                return
            *_, address, wanted = orders.split()
        while workers < int(wanted):
            _fork(_work, address, options)
            workers += 1


if __name__ == "__main__":
    logging.disable()
    dask.config.set(CONFIG)
    try:
        host(*sys.argv[1:])
    except Exception:
        traceback.print_exc()
    finally:
        shutil.rmtree(sys.argv[1], ignore_errors=True)
        os.killpg(os.getpid(), signal.SIGKILL)
