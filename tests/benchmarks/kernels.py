"""Each stage's rate on one core, as JSON. A process of its own, since numba chooses its instructions once."""

import json
import sys

import numba
import numpy as np

from screening import Catalog, read
from screening.catalog.index import fit_rarity, open_index
from screening.kernels.lanes import load, maximum, store
from screening.similarity.default.method import Default
from screening.similarity.encoding import patterns
from screening.similarity.side import Side
from tests.benchmarks.machine import best_seconds
from tests.conftest import DATA


@numba.njit
def vector_operations(values, turns):
    """Eight independent chains, of an addition and a maximum a turn, that never leave the registers."""
    a, b, c, d = load(values, 0), load(values, 1), load(values, 2), load(values, 3)
    e, f, g, h, step = load(values, 4), load(values, 5), load(values, 6), load(values, 7), load(values, 8)
    for _ in range(turns):
        a, b, c, d = maximum(a + step, step), maximum(b + step, step), maximum(c + step, step), maximum(d + step, step)
        e, f, g, h = maximum(e + step, step), maximum(f + step, step), maximum(g + step, step), maximum(h + step, step)
    store(values, 0, a + b + c + d + e + f + g + h)


def rates(folder):
    shards = Catalog.open(folder).snapshot.shards
    index = open_index(shards[0], keep=True)
    lines, rarity = index.windows.contours, fit_rarity(shards)
    queries = [
        Default().questions(Side(work, rarity))[0].query for work in read(DATA / "melodies" / "borrowings.parquet")[:10]
    ]
    notes = sum(query.probe.bits.shape[1] for query in queries)
    everything, some, votes = np.arange(len(lines)), np.arange(0, len(lines), 50), np.zeros(len(lines), np.float32)

    def vote(weigh):
        for query in queries:
            hashes = query.probe.seeds[0]
            patterns.vote(hashes, np.full(len(hashes), weigh, np.float32), *index.postings, 1 << 40, votes)

    vote(1)
    entries, block, turns = float(votes.sum(dtype=np.float64)), np.ones(1 << 28, np.int8), 10**7
    return {
        "scan": notes
        * int(lines.start[-1])
        / best_seconds(lambda: [q.profile.scan(lines, everything) for q in queries]),
        "exact": notes
        * int(np.diff(lines.start)[some].sum())
        / best_seconds(lambda: [q.measure(lines, some) for q in queries]),
        "postings": entries / best_seconds(lambda: vote(0)),
        "faiss": sum(len(q.probe.codes) for q in queries)
        / best_seconds(lambda: [index.segments.nearest(q.probe.codes, 24) for q in queries]),
        "vectors": 16 * turns / best_seconds(lambda: vector_operations(np.ones(128, np.int8), turns)),
        "memory": block.nbytes / best_seconds(block.max),
    }


if __name__ == "__main__":
    print(json.dumps(rates(sys.argv[1])))
