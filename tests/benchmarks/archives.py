"""How the cost of reading grows with an archive or a data set. Run as `python -m tests.benchmarks.archives`."""

import base64
import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.benchmarks.machine import python
from tests.benchmarks.page import table
from tests.music import midi_bytes, tune, write_archive

COUNTS = (300, 3000)
PADDING_BYTES = 40_000
"""Each file is made as large as a band's arrangement, by a chunk that readers pass over."""
READ = """
import sys, psutil
from screening.cluster import Cluster, Runner
from screening.reading.sources import find_sources
from screening.reading.stream import read_batches
works = sum(len(batch) for batch, _ in read_batches(find_sources(sys.argv[1:])[0], Runner(Cluster(workers=1))))
print(works, sum(sum(one.cpu_times()[:4]) for one in (psutil.Process(), *psutil.Process().children())))
"""


def write_all(folder, count):
    """The same files in each form. The archives hold them in a random order."""
    rng, tunes = np.random.default_rng(0), [midi_bytes(tune(k)) for k in range(50)]
    chunk = b"Junk" + PADDING_BYTES.to_bytes(4)
    files = {f"{k}.mid": tunes[k % 50] + chunk + rng.bytes(PADDING_BYTES) for k in rng.permutation(count)}
    (folder / "folder").mkdir()
    with (folder / "set.jsonl").open("w") as lines:
        for name, data in files.items():
            (folder / "folder" / name).write_bytes(data)
            print(json.dumps({"file": name, "midi": base64.b64encode(data).decode()}), file=lines)
    pq.write_table(pa.table({"file": list(files), "midi": list(files.values())}), folder / "set.parquet")
    for name in ("set.zip", "set.tar.gz"):
        write_archive(folder / name, files)


def main():
    rows = {}
    for count in COUNTS:
        with tempfile.TemporaryDirectory() as folder:
            write_all(Path(folder), count)
            for name in sorted(os.listdir(folder)):  # noqa: PTH208
                cost = python("-c", READ, Path(folder, name))
                works, seconds = cost.output.split()
                assert int(works) == count, cost.output
                rows.setdefault(name, [name]).append(f"{float(seconds):.1f} CPU s, {cost.bytes / 1e6:.0f} MB")
    print(table(("Input", *(f"{count:,} files" for count in COUNTS)), rows.values()), end="")


if __name__ == "__main__":
    main()
