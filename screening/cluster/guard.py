"""Runs a task on a worker, if that has the client's versions.

This file travels as source text and needs only the standard library, so any Python can run it, with any melscreen or
none. Bytecode would crash a worker of another Python.
"""

import pickle
import socket
import sys
from typing import Any


def versions() -> str:
    try:
        from screening import __version__ as found
    except ImportError:
        found = "no version"
    return f"{found} of melscreen on Python {sys.version_info.major}.{sys.version_info.minor}"


def run(wanted: str, task: bytes | None) -> tuple[str, Any]:
    """Why this worker must not run the task, or an empty text and the task's result."""
    if (found := versions()) != wanted:
        return f"a worker on {socket.gethostname()} has {found}, and this is {wanted}: install the same on all", None
    return "", pickle.loads(task)() if task else None
