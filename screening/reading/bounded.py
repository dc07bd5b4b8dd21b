"""The bound on the time and memory that reading one file may take, whatever its format.

A parser that is deep in C code cannot be stopped from within its process. So files are read in another process, the
reader, which is killed when it passes a limit. It is kept for the next file, one for each thread that is reading.
"""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Pipe
from typing import Any, TypeVar

import psutil

from screening.errors import InputError
from screening.processes import environment, python_command
from screening.reading import limits, reader_process

Item = TypeVar("Item")

WATCH_SECONDS = 0.02
"""How often the reader's memory is measured. A process can fill some 50 MB in this time."""
SMALL_PROCESS_BYTES = 512 << 20
"""A larger caller is not forked, and a reader that has grown larger is not kept."""
ADVICE = "export it again, or split it into smaller pieces"


class _Died(InputError):
    """The reader ended, and not for passing a limit."""


class _Reader:
    def __init__(self) -> None:
        self._channel, channel = Pipe()
        lifeline, self._lifeline = Pipe(duplex=False)
        with channel, lifeline:
            start = _fork if _may_fork() else _spawn
            self._process = psutil.Process(start(lifeline.fileno(), channel.fileno()))
        self.small = True

    def run(self, function: Callable[..., Iterable[Item]], arguments: tuple[Any, ...]) -> list[Item] | InputError:
        try:
            before = now = self._process.memory_info().rss
            self._channel.send((function, arguments, limits.MAX_READ_SECONDS))
            while not self._channel.poll(WATCH_SECONDS):
                now = self._process.memory_info().rss
                if now - before > limits.MAX_READ_BYTES:
                    raise InputError(f"reading it takes over {limits.MAX_READ_BYTES >> 20:,} MiB of memory; {ADVICE}")
            self.small = now < SMALL_PROCESS_BYTES
            return self._channel.recv()  # type: ignore[no-any-return]
        except (EOFError, OSError, psutil.NoSuchProcess):
            if self.end() == -signal.SIGPROF:
                raise InputError(f"reading it takes over {limits.MAX_READ_SECONDS:g} s of CPU time; {ADVICE}") from None
            raise _Died(f"it crashed the process that read it; {ADVICE}") from None

    def end(self) -> int | None:
        """Stop the process, and return its exit code."""
        self._channel.close()
        self._lifeline.close()
        with suppress(psutil.NoSuchProcess):
            self._process.kill()
        return self._process.wait()  # type: ignore[no-any-return]


_idle: list[_Reader] = []
os.register_at_fork(after_in_child=_idle.clear)


def bounded(function: Callable[..., Iterable[Item]], *arguments: Any) -> list[Item]:
    """What a function yields for one file. Raises `InputError` if it fails, crashes or passes a limit."""
    try:
        return _attempt(function, arguments)
    except _Died:  # It may have been killed from outside, which is not the file's fault.
        return _attempt(function, arguments, _Reader())


def _attempt(
    function: Callable[..., Iterable[Item]], arguments: tuple[Any, ...], reader: _Reader | None = None
) -> list[Item]:
    with suppress(IndexError):
        reader = reader or _idle.pop()
    reader = reader or _Reader()
    try:
        outcome = reader.run(function, arguments)
    except BaseException:
        reader.end()
        raise
    if reader.small:
        _idle.append(reader)
    else:
        reader.end()
    if isinstance(outcome, InputError):
        raise outcome
    return outcome


def _may_fork() -> bool:
    """A fork saves a short command half its time, in imports. But it copies the locks that other threads hold.

    The thread that draws progress bars holds none that a reader needs.
    """
    threads = [thread for thread in threading.enumerate() if type(thread).__module__ != "rich.live"]
    return sys.platform == "linux" and len(threads) == 1 and psutil.Process().memory_info().rss < SMALL_PROCESS_BYTES


def _fork(lifeline: int, channel: int) -> int:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # It counts libraries' idle threads.
        pid = os.fork()
    if not pid:
        try:
            os.dup2(lifeline, 0)
            os.dup2(channel, 1)
            reader_process.serve()
        finally:
            os._exit(1)
    return pid


def _spawn(lifeline: int, channel: int) -> int:
    streams = [(os.POSIX_SPAWN_DUP2, lifeline, 0), (os.POSIX_SPAWN_DUP2, channel, 1)]
    return os.posix_spawn(sys.executable, python_command(reader_process.__name__), environment(), file_actions=streams)
