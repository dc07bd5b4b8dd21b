"""The process in which files are read. `bounded` starts it, with a lifeline as stdin and a channel as stdout."""

import fcntl
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from screening.errors import InputError
from screening.reading.limits import READ_SECONDS_PER_WORK
from screening.reading.pieces import reason_for


def serve() -> None:
    """Answer requests until the caller ends."""
    _drop_inheritance()
    channel = Connection(os.dup(1))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    # The lifeline closes however the caller ends. Linux then ends this process with SIGIO, even in mid-parse.
    with suppress(OSError):
        fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)
    with suppress(EOFError, OSError):
        while True:
            channel.send(_timed(*channel.recv()))


def _drop_inheritance() -> None:
    """A forked process must not hold its caller's file locks, nor run its handlers and finalisers."""
    gc.freeze()
    logging.disable()
    signal.set_wakeup_fd(-1)
    for number in signal.valid_signals():
        if number in (signal.SIGPROF, signal.SIGIO) or callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the caller.
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    os.closerange(3, max(map(int, os.listdir("/dev/fd"))) + 1)  # noqa: PTH208
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115


def _timed(function: Callable[..., Iterable[Any]], arguments: tuple[Any, ...], seconds: float) -> object:
    """What the function yields, or why it failed. The system ends this process when the CPU time runs out."""
    items = []
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        for item in function(*arguments):
            items.append(item)
            left, _ = signal.getitimer(signal.ITIMER_PROF)
            signal.setitimer(signal.ITIMER_PROF, min(left + READ_SECONDS_PER_WORK, seconds))
    except Exception as error:  # Parsers fail in many ways, and their errors may not survive pickling.
        return InputError(reason_for(error))
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return items


if __name__ == "__main__":
    serve()
