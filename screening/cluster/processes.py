"""The worker processes of a local cluster.

They are plain subprocesses, because Dask's own way of starting them imports the user's script again, which must then
have a `__main__` guard. They are also started before this process imports Dask, so that both import at once.
"""

import os
import subprocess
import sys
from contextlib import suppress

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


class Processes:
    """A set of workers. Each reads the scheduler's address from a pipe, and ends when that pipe closes."""

    def __init__(self) -> None:
        self._processes: list[subprocess.Popen[bytes]] = []
        self._address = ""

    def __len__(self) -> int:
        return len(self._processes)

    def keep(self, count: int = 0) -> None:
        """Replace the workers that have died, and start more until there are `count`."""
        count = max(count, len(self))
        for process in [process for process in self._processes if process.poll() is not None]:
            self._end(process)
        while len(self) < count:
            self._processes.append(_start())
            self._tell(self._processes[-1])

    def join(self, address: str) -> None:
        """Send the workers, and all later ones, to this scheduler."""
        self._address = address
        for process in self._processes:
            self._tell(process)

    def close(self) -> None:
        """End the workers at once. They hold nothing that needs saving."""
        self._address = ""
        for process in list(self._processes):
            self._end(process)

    def _tell(self, process: subprocess.Popen[bytes]) -> None:
        if self._address and process.stdin:
            with suppress(BrokenPipeError):  # It has died already, and will be replaced.
                process.stdin.write(f"{self._address}\n".encode())

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        process.kill()
        process.communicate()
        self._processes.remove(process)


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "screening.cluster.worker"],
        env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        bufsize=0,
        process_group=0,  # Ctrl-C is for the client, which then ends its workers.
    )
