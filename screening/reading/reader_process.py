"""The process in which files are read. `bounded` starts it.

Its stdout is a socket for requests and answers, the channel. Its stdin is a socket that carries nothing, the lifeline:
when that closes, the caller has ended.
"""

import fcntl
import gc
import logging
import os
import pickle
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from screening.errors import InputError
from screening.reading.limits import READ_SECONDS_PER_WORK
from screening.reading.pieces import Reading, reason_for

PORTION_SECONDS = 0.01
"""A stream's items are handed over after this much work, which unpacks 10 MB at most."""

_stream: Iterator[Any] = iter(())


def serve() -> None:
    """Answer requests until the caller ends."""
    _drop_inheritance()
    channel = socket.socket(fileno=os.dup(1))
    channel.setblocking(True)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    # The lifeline closes however the caller ends. Linux then ends this process with SIGIO, even in mid-parse.
    with suppress(OSError):
        fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)
    with suppress(EOFError, OSError), channel.makefile("rwb") as stream:
        while True:
            pickle.dump(_timed(*pickle.load(stream)), stream, pickle.HIGHEST_PROTOCOL)
            stream.flush()


def _drop_inheritance() -> None:
    """A forked process must not hold its caller's file locks, nor run its handlers and finalisers."""
    gc.freeze()
    os.chdir("/")  # It may outlive the caller's folder. The paths that it gets are absolute.
    logging.disable()
    signal.set_wakeup_fd(-1)
    for number in signal.valid_signals():
        if number in (signal.SIGPROF, signal.SIGIO) or callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the caller.
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    os.closerange(3, max(map(int, os.listdir("/dev/fd"))) + 1)  # noqa: PTH208
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115


def _timed(task: Callable[[], Iterable[object]], seconds: float) -> object:
    """What the task yields, or why it failed. The system ends this process when the CPU time runs out."""
    items = []
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        for item in task():
            items.append(item)
            if isinstance(item, Reading):
                left, _ = signal.getitimer(signal.ITIMER_PROF)
                signal.setitimer(signal.ITIMER_PROF, min(left + READ_SECONDS_PER_WORK, seconds))
    except Exception as error:  # Parsers fail in many ways, and their errors may not survive pickling.
        return InputError(reason_for(error))
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return items


def portion(task: Callable[[], Iterable[Any]] | None = None) -> Iterator[Any]:
    """The first items of a task, or the next of the one begun last. A `StopIteration` or an error follows them all."""
    global _stream
    until = time.monotonic() + PORTION_SECONDS
    try:
        _stream = iter(task()) if task else _stream
        for item in _stream:
            yield item
            if time.monotonic() > until:
                return
        yield StopIteration()
    except Exception as error:
        yield InputError(reason_for(error))


@cache
def leave_compiling_untimed() -> None:
    """Stop the clock while numba compiles, which takes ten seconds once, and must not count against a file."""
    from numba.core import event

    class Stopwatch(event.Listener):  # type: ignore[misc]
        def on_start(self, _: event.Event) -> None:
            left.append(signal.setitimer(signal.ITIMER_PROF, 0)[0])

        def on_end(self, _: event.Event) -> None:
            signal.setitimer(signal.ITIMER_PROF, left.pop())

    left: list[float] = []
    event.register("numba:compile", Stopwatch())


if __name__ == "__main__":
    serve()
