"""Runs a command in a forked child, and kills it at a chosen moment.

The child is forked from a process that has run the command before, so a kill lands in the work and not in imports.
Forking is only safe while the numeric libraries have started no threads, so trials run in a process of their own.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from screening.processes import ONE_THREAD

ROOT = Path(__file__).parents[2]
FILE_EVENTS = {"open", "os.link", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "fcntl.flock"}


def run_forked(command, *, kill_after_seconds=0, kill_at_step=None):
    """Call a function in a child. Returns the file operations that it took, or None if it was killed."""
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        steps = count()

        def watch(event, arguments):
            if event in FILE_EVENTS and next(steps) == kill_at_step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(watch)
            command()
            os.write(writer, str(next(steps)).encode())
        finally:
            os._exit(0)
    os.close(writer)
    if kill_after_seconds:
        time.sleep(kill_after_seconds)
        os.kill(pid, signal.SIGKILL)
    status = os.waitpid(pid, 0)[1]
    with os.fdopen(reader, "rb") as pipe:
        answer = pipe.read()
    assert answer or os.WIFSIGNALED(status), "the command failed"
    return int(answer) if answer else None


def in_new_process(module, *numbers):
    """What the trial that a module serves returns for these numbers. It runs in an empty folder."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", module, "--in", scratch, *map(str, numbers)]
        subprocess.run(command, cwd=ROOT, env=os.environ | ONE_THREAD, stdout=subprocess.DEVNULL, check=True)
        return json.loads(Path(scratch, "outcome.json").read_text())


def serve(trial):
    """Run a module's trial, if `in_new_process` has started this process."""
    if sys.argv[1:2] != ["--in"]:
        return False
    os.chdir(scratch := sys.argv[2])
    Path(scratch, "outcome.json").write_text(json.dumps(trial(*map(int, sys.argv[3:]))))
    return True
