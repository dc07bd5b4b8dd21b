"""Tasks that workers can import."""

import os
import signal
import time

from screening.catalog import staging
from screening.errors import InputError

READ = staging._read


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


def read_or_die(catalog, sources):
    return die() if any(source.id == "poison" for source in sources) else READ(catalog, sources)
