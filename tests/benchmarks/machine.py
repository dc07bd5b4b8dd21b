"""Times calls and whole commands, and watches the memory of all their processes."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

SAMPLE_SECONDS = 0.1


@dataclass(frozen=True)
class Cost:
    seconds: float
    bytes: int
    """The peak of the sum of the processes' resident sizes. Mapped files count in each process that touches them."""
    output: str


def resident(process):
    """The resident bytes of a process and all that it started."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for one in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += one.memory_info().rss
    return total


def python(*arguments, cwd=None, **environment):
    start, peak = time.perf_counter(), 0
    command, options = [sys.executable, *map(str, arguments)], {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=cwd, env=os.environ | environment, text=True, **options) as process:
        watched = psutil.Process(process.pid)
        while True:
            try:
                output = process.communicate(timeout=SAMPLE_SECONDS)[0]
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, resident(watched))
    assert process.returncode in (0, 3), output
    return Cost(time.perf_counter() - start, peak, output)


def melscreen(*arguments, **options):
    return python("-m", "screening", *arguments, **options)


def best_seconds(function, repeats=3, clock=time.perf_counter):
    """The quickest of some calls in this process."""
    times = []
    for _ in range(repeats):
        start = clock()
        function()
        times.append(clock() - start)
    return min(times)


def time_with_children():
    """The processor time of this process and of those that it keeps, such as the one that reads files."""
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def cpu_seconds(function, *arguments, repeats=1):
    """The same in processor time. With repeats, compiling and a cold disk do not count."""
    return best_seconds(lambda: function(*arguments), repeats, time.process_time)
