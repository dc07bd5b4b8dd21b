"""Tasks that workers can import."""

import os
import signal
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import psutil

from screening.errors import InputError
from screening.reading import limits
from screening.reading.bounded import bounded


def slowly(item):
    time.sleep(0.1)
    return item, os.getpid()


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def die_of_poison(item):
    return die() if item == "poison" else slowly(item)[0]


def die_once(item):
    """Given a path, kill the worker the first time."""
    if isinstance(item, os.PathLike) and not item.exists():
        item.touch()
        die()
    return slowly(item)[0]


def refuse(item):
    raise InputError(f"{item} is wrong")


def add_up(count):
    """One long call into C, which no signal handler or other thread can interrupt."""
    yield sum(range(count))


def read_for_a_moment(count):
    with patch.object(limits, "MOST_READ_SECONDS", 0.3):
        try:
            return bounded(partial(add_up, count), Path(__file__))
        except InputError as error:
            return str(error)


def ends(process):
    """Whether a process ends soon. An orphan may stay a zombie, where nothing collects those."""
    with suppress(psutil.NoSuchProcess):
        for _ in range(200):
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.05)
        return False
    return True
