"""The bound on the time and memory that reading one file may take, whatever its format.

A parser that is deep in C code cannot be stopped from within its process. So files are read in another process, the
reader, which is killed when it passes a limit. It is kept for the next file, one for each thread that is reading.
"""

import atexit
import os
import pickle
import select
import signal
import socket
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import psutil

from screening.errors import InputError
from screening.processes import environment, python_command
from screening.reading import limits, reader_process

Item = TypeVar("Item")

WATCH_MILLISECONDS = 20
"""How often the reader's memory is measured. A process can fill some 50 MB in this time."""
SMALL_PROCESS_BYTES = 512 << 20
"""A caller that uses more memory than this starts its reader afresh instead of forking. A reader that has grown by more
than this is ended after its file."""
ADVICE = "export it again, or split it into smaller pieces"


class _Died(InputError):
    """The reader ended, and not for passing a limit."""


class _Reader:
    def __init__(self) -> None:
        self._channel, channel = socket.socketpair()
        self._lifeline, lifeline = socket.socketpair()
        with channel, lifeline:
            for end in (self._channel, channel):
                end.setblocking(True)  # Whatever default timeout the caller has set.
            start = _fork if _may_fork() else _spawn
            self._process = psutil.Process(start(lifeline.fileno(), channel.fileno()))
        self._first_bytes = self._process.memory_info().rss
        self.small = True

    def run(self, task: Callable[[], Iterable[Item]], seconds: float) -> list[Item] | InputError:
        answer = select.poll()
        answer.register(self._channel, select.POLLIN)
        try:
            before = now = self._process.memory_info().rss
            self._channel.sendall(pickle.dumps((task, seconds)))
            while not answer.poll(WATCH_MILLISECONDS):
                now = self._process.memory_info().rss
                if now - before > limits.MAX_READ_BYTES:
                    raise InputError(f"reading it takes over {limits.MAX_READ_BYTES >> 20:,} MiB of memory; {ADVICE}")
            self.small = now - self._first_bytes < SMALL_PROCESS_BYTES
            with self._channel.makefile("rb") as stream:
                return pickle.load(stream)  # type: ignore[no-any-return]
        except (EOFError, OSError, pickle.UnpicklingError, psutil.NoSuchProcess):
            if self.end() == -signal.SIGPROF:
                raise InputError(f"reading it takes over {seconds:.0f} s of CPU time; {ADVICE}") from None
            raise _Died(f"it crashed the process that read it; {ADVICE}") from None

    def release(self) -> None:
        """Close our ends of its sockets. The process ends once no other process has them open either."""
        self._channel.close()
        self._lifeline.close()

    def end(self) -> int | None:
        """Stop the process, and return its exit code."""
        with suppress(psutil.NoSuchProcess):
            self._process.kill()
        self.release()
        return self._process.wait()  # type: ignore[no-any-return]


_idle: list[_Reader] = []
_FIRST, _LAST = 0, -1
"""Streams take their readers from one end of the idle ones, so those at the other keep the parsers that they loaded."""


def _forget() -> None:
    """Let go of the idle readers. This runs at exit, and in a fork of the caller, which must not share them."""
    while _idle:
        _idle.pop().release()


atexit.register(_forget)
os.register_at_fork(after_in_child=_forget)


def bounded(task: Callable[[], Iterable[Item]], content: Path | bytes) -> list[Item]:
    """What a task that reads this file yields. Raises `InputError` if it fails, crashes or passes a limit."""
    reader, answer = _begin(task, limits.read_seconds(content), _LAST)
    _put_back(reader, len(_idle))
    if isinstance(answer, InputError):
        raise answer
    return answer


def streamed(task: Callable[[], Iterable[Item]], path: Path) -> Iterator[Item]:
    """As `bounded`, for a task that goes through a file of any size: the limits hold for each item that it yields.

    The task keeps a reader to itself until it ends, and runs only a little ahead of the caller.
    """
    seconds = limits.read_seconds(path)
    reader, answer = _begin(partial(reader_process.portion, task), seconds, _FIRST)
    while not isinstance(answer, InputError) and not isinstance(answer[-1], StopIteration | InputError):
        try:
            yield from answer
        except BaseException:
            reader.end()
            raise
        answer = _attempt(reader, reader_process.portion, seconds)
    _put_back(reader, _FIRST)
    if isinstance(answer, InputError):
        raise answer
    yield from answer[:-1]
    if isinstance(answer[-1], InputError):
        raise answer[-1]


def _begin(task: Callable[[], Iterable[Item]], seconds: float, place: int) -> tuple[_Reader, list[Item] | InputError]:
    """Run a task in the idle reader at this place, or in a new one."""
    try:
        reader = _idle.pop(place)
    except IndexError:
        reader = _Reader()
    try:
        return reader, _attempt(reader, task, seconds)
    except _Died:  # It may have been killed from outside, which is not the file's fault.
        return (reader := _Reader()), _attempt(reader, task, seconds)


def _attempt(reader: _Reader, task: Callable[[], Iterable[Item]], seconds: float) -> list[Item] | InputError:
    try:
        return reader.run(task, seconds)
    except BaseException:
        reader.end()
        raise


def _put_back(reader: _Reader, place: int) -> None:
    if reader.small:
        _idle.insert(place, reader)
    else:
        reader.end()


def _may_fork() -> bool:
    """Whether the reader may be a fork, which saves a short command half its time by skipping the imports.

    A fork also copies any locks that other threads hold, so there must be no other thread. The one that draws progress
    bars is harmless, as it holds no lock that a reader needs.
    """
    threads = [thread for thread in threading.enumerate() if type(thread).__module__ != "rich.live"]
    return sys.platform == "linux" and len(threads) == 1 and psutil.Process().memory_info().rss < SMALL_PROCESS_BYTES


def _fork(lifeline: int, channel: int) -> int:
    if registry := sys.modules.get("numba.core.registry"):  # Both sides will load kernels: prepare numba only once.
        registry.cpu_target.target_context.refresh()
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
