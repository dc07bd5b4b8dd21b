"""How melscreen starts a Python process of its own."""

import os
import sys

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


def python_command(module: str) -> list[str]:
    """Runs a module. Unlike `multiprocessing`, this never imports the user's script, so that needs no main guard."""
    return [sys.executable, "-P", "-m", module]


def environment() -> dict[str, str]:
    """The new process imports what this one can, and uses one core."""
    return os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
