"""Catalogs that grew a little at a time, against the same works loaded at once. The queries are the borrowings."""

import math
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from screening.catalog import changes
from screening.catalog.snapshot import Snapshot
from screening.cluster import Cluster, Runner
from screening.reading.one_file import read
from screening.reading.sources import find_sources, read_sources
from screening.search.engine import screen
from screening.search.settings import Settings
from tests.benchmarks.machine import cpu_seconds
from tests.benchmarks.page import print_rows
from tests.conftest import DATA

NIGHTS = 365
FIRST_WORKS, GROWN_WORKS, GROWTH_STEPS = 10, 10_000, 60
REPEATS = 3
BORROWINGS = DATA / "melodies" / "borrowings.parquet"


def load(folder, works, stops):
    """A catalog made by one addition for each stop."""
    for first, stop in pairwise([0, *stops]):
        changes.add(folder, [works.take(np.arange(first, stop))])
    return Snapshot.open(folder)


def screened(snapshot, queries, settings):
    with Runner(Cluster(workers=1)) as runner:
        return list(screen(snapshot, queries, settings, runner=runner))


def seconds(snapshot, queries):
    return cpu_seconds(screened, snapshot, queries, Settings())


def found(snapshot, queries, sources):
    """The shares of the queries whose source is in the top ten, and flagged."""
    results = screened(snapshot, queries, Settings(max_evalue=math.inf, evidence=False))
    right = [hit for one in results for hit in one.hits if hit.work_id == sources[hit.query_id]]
    return f"{len(right) / len(queries):.3f} / {sum(hit.flagged for hit in right) / len(queries):.3f}"


def compare(name, works, stops, queries, sources):
    with tempfile.TemporaryDirectory() as scratch:
        grown, bulk = load(Path(scratch, "grown"), works, stops), load(Path(scratch, "bulk"), works, stops[-1:])
        quality = [found(snapshot, queries, sources) for snapshot in (grown, bulk)]
        times = np.min([[seconds(snapshot, queries) for snapshot in (grown, bulk)] for _ in range(REPEATS)], axis=0)
    return [
        (f"{name} ({len(grown.shards)} shards): time over one bulk load's", f"{times[0] / times[1]:.2f}x", "1.3x"),
        (f"{name}: sources in the top ten / flagged", quality[0], f"{quality[1]} (one bulk load)"),
    ]


def rows(every=1):
    """Pass `every` to screen only every so many of the borrowings."""
    background, _ = read_sources(find_sources([DATA / "melodies" / "background.parquet"])[0])
    queries = read(BORROWINGS)[::every]
    labels = pq.ParquetFile(BORROWINGS).read(["id", "source_id"]).to_pydict()
    sources = dict(zip(labels["id"], labels["source_id"], strict=True))
    order = np.random.default_rng(0).permutation(len(background))
    is_source = np.isin(background.works["id"].to_pylist(), labels["source_id"])[order]
    with_sources = order[np.sort(np.argsort(~is_source, kind="stable")[:GROWN_WORKS])]
    nightly = np.linspace(0, len(background), NIGHTS + 1)[1:].round().astype(int)
    thousandfold = np.geomspace(FIRST_WORKS, GROWN_WORKS, GROWTH_STEPS).round().astype(int)
    growth = f"A catalog grown from {FIRST_WORKS} works to {GROWN_WORKS:,}"
    return [
        *compare(f"The background in {NIGHTS} additions", background.take(order), nightly, queries, sources),
        *compare(growth, background.take(with_sources), thousandfold, queries, sources),
    ]


if __name__ == "__main__":
    print_rows(rows(*map(int, sys.argv[1:])))
