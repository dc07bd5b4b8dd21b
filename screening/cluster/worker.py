"""The program that each worker process of a local cluster runs."""

import asyncio
import logging
import os
import sys
import threading

import dask
from distributed import Worker

from screening.cluster.connection import LOCAL_CONFIG, LOOPBACK


async def serve(address: str) -> None:
    """Run tasks for a scheduler, one at a time."""
    # No memory limit: Dask counts mapped index files as used memory, though the system can drop them at any time.
    async with Worker(address, nthreads=1, memory_limit=0, **LOOPBACK) as worker:
        await worker.finished()


def end_with_client() -> None:
    """The client's pipe closes however the client ends, so no worker outlives it."""
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    logging.disable()
    dask.config.set(LOCAL_CONFIG)
    if scheduler := sys.stdin.readline().strip():
        threading.Thread(target=end_with_client, daemon=True).start()
        asyncio.run(serve(scheduler))
