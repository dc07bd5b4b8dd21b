"""How long a three-minute song takes on one core, from its file to its hits.

    python -m tests.benchmarks.recording_speed CATALOG FOLDER

The song is the folder's recordings end to end, saved as a stereo MP3 file at 192 kbit/s.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np

from screening.reading.audio import opened, small_copy
from screening.reading.listening import SAMPLE_RATE, listen

SECONDS, RATE, RUNS = 180, 44100, 3


def write_song(path, folder):
    blocks = []
    for file in sorted(folder.iterdir()):
        if sum(map(len, blocks)) < SECONDS * RATE:
            with opened(file) as audio:
                blocks += audio.blocks(RATE)
    samples = np.concatenate(blocks)[: SECONDS * RATE]
    assert len(samples) == SECONDS * RATE, "the folder has too little audio"
    with av.open(path, "w") as output:
        stream = output.add_stream("libmp3lame", RATE, layout="stereo", bit_rate=192_000)
        for second in np.split(samples, SECONDS):
            frame = av.AudioFrame.from_ndarray(second.reshape(1, -1), "flt", "stereo")
            frame.sample_rate = RATE
            output.mux(stream.encode(frame))


def cpu_seconds(function, *arguments):
    start, result = time.process_time(), function(*arguments)
    return time.process_time() - start, result


def decoded(path):
    with opened(path) as audio:
        return list(audio.blocks(SAMPLE_RATE))


def whole_command(catalog, path):
    """Wall-clock and CPU seconds. The reader is the command's child, and is counted once it has been waited for."""
    script = (
        "import atexit, os; atexit.register(lambda: [os.wait() for _ in children]); import psutil;"
        "from screening.cli.main import main\ntry: main()\nfinally: children = psutil.Process().children()"
    )
    command = [sys.executable, "-c", script, "screen", catalog, path, "--workers", "1"]
    cpu, wall = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode in (0, 3) and "Screened 1 query" in done.stdout, done.stderr
    return time.monotonic() - wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


def main(catalog, folder):
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as scratch:
        write_song(path := Path(scratch, "song.mp3"), Path(folder))
        decoding, blocks = cpu_seconds(decoded, path)
        listening, copying = cpu_seconds(listen, blocks)[0], cpu_seconds(small_copy, path)[0]
        print(f"CPU seconds: decoding {decoding:.2f}, listening {listening:.2f}, the copy to play {copying:.2f}")
        whole_command(catalog, path)  # Kernels are compiled once.
        wall, cpu = np.median([whole_command(catalog, path) for _ in range(RUNS)], axis=0)
        print(f"The whole command, median of {RUNS}: {wall:.2f} s, {cpu:.2f} s of CPU")


if __name__ == "__main__":
    main(*sys.argv[1:])
