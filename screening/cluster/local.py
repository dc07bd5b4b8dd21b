"""A local cluster, as its client sees it: one process, which runs `host`, and a pipe each way."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from screening.errors import ClusterError
from screening.processes import environment, python_command

if TYPE_CHECKING:
    from distributed import Security


class LocalCluster:
    """A scheduler and workers on this machine.

    The host starts at once, so that it imports Dask while the client does.
    """

    def __init__(self) -> None:
        # Dask imports from its scratch folder, which by default lies where any user may have made it first.
        self._scratch = tempfile.TemporaryDirectory(prefix="melscreen-", ignore_cleanup_errors=True)
        modules = [name for name in list(sys.modules) if name.startswith("screening.") and ".cli" not in name]
        self._host = subprocess.Popen(
            [*python_command("screening.cluster.host"), self._scratch.name, *modules],
            env=environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,  # Ctrl-C is for the client, which then ends the whole group.
        )
        self._workers = 0

    @cached_property
    def entrance(self) -> tuple[str, "Security"]:
        """The scheduler's address, and the key that it admits."""
        assert self._host.stdout
        try:
            return pickle.load(self._host.stdout)  # type: ignore[no-any-return]
        except EOFError:
            raise ClusterError("the local cluster did not start: use one worker, which needs none") from None

    def grow(self, workers: int) -> None:
        """Have at least this many workers."""
        assert self._host.stdin
        if workers > self._workers:
            self._workers = workers
            with suppress(BrokenPipeError):  # The connection reports a cluster that is lost.
                os.write(self._host.stdin.fileno(), f"{self.entrance[0]} {workers}\n".encode())

    def close(self) -> None:
        """End its processes at once. They hold nothing that needs saving."""
        with suppress(ProcessLookupError, PermissionError):  # They have ended. macOS says so with the second.
            os.killpg(self._host.pid, signal.SIGKILL)
        self._host.communicate()
        self._scratch.cleanup()
