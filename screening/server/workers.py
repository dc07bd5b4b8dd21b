"""The processes that search, so that the server's own stays free for pages and decisions."""

import asyncio
import logging
import os
import signal
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import anyio
from anyio import to_process
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from screening.processes import ONE_THREAD
from screening.server import jobs

Result = TypeVar("Result")

QUICK_SECONDS = 1.0
MOST_SLOW = 4
"""A job that takes longer than `QUICK_SECONDS` gives up its place to the next. So many may run beside the workers."""
WARM_SECONDS = 240
"""anyio ends a process that has been idle for five minutes, and a new one takes seconds to load the kernels."""

log = logging.getLogger(__name__)


class Workers:
    """Runs the functions of `jobs`. One that is slow, or kills its process, holds up no other."""

    def __init__(self, catalog: Path, count: int, job_seconds: float) -> None:
        self._catalog, self._count, self._job_seconds = catalog, count, job_seconds
        self._quick, self._slow = asyncio.Semaphore(count), asyncio.Semaphore(MOST_SLOW)
        self._processes = anyio.CapacityLimiter(count + MOST_SLOW)

    async def keep_warm(self) -> None:
        """Have each worker screen something, now and then. Requests wait for that, and it counts against no limit.

        One more process is kept ready, to take the place of a worker whose job is slow.
        """
        os.environ.update(ONE_THREAD, PYTHONSAFEPATH="1")

        async def warm(place: asyncio.Semaphore) -> None:
            async with place:
                await self._call(partial(jobs.warm_up, self._catalog))

        while True:
            ends = await asyncio.gather(*map(warm, [self._quick] * self._count + [self._slow]), return_exceptions=True)
            for error in filter(None, ends):
                log.error("error: a worker cannot screen: %s", error)
            await asyncio.sleep(WARM_SECONDS)

    async def run(self, job: Callable[..., Result], *arguments: Any) -> Result:
        """The job gets the catalog, and then the arguments. Uploaded files are not loaded before its turn has come."""
        await (place := self._quick).acquire()

        async def step_aside() -> None:
            nonlocal place
            await asyncio.sleep(QUICK_SECONDS)
            await self._slow.acquire()
            place = self._slow
            self._quick.release()

        watch = asyncio.create_task(step_aside())
        try:
            given = [
                jobs.Upload(one.filename or "", await one.read()) if isinstance(one, UploadFile) else one
                for one in arguments
            ]
            with anyio.move_on_after(self._job_seconds):
                return await self._call(partial(job, self._catalog, *given))
            raise HTTPException(422, f"it takes over {self._job_seconds:g} s here: use the command line for it")
        except anyio.BrokenWorkerProcess as error:
            raise HTTPException(503, "the process that worked on it was ended, perhaps for lack of memory") from error
        finally:
            watch.cancel()
            place.release()

    async def _call(self, job: Callable[[], Result]) -> Result:
        return await to_process.run_sync(_in_worker, job, cancellable=True, limiter=self._processes)


def _in_worker(job: Callable[[], Result]) -> Result:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which lets the jobs under way finish.
    return job()
