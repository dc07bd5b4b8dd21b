"""Fits the loose alignment's weights to rank related tunes first, and cross-validates the fit by group.

Each query meets its relatives, the background works that the cheap alignment likes most, and a sample of the rest. A
round takes the scores as linear in the weights, and descends a smooth count of the works that outrank each relative.

    python -m tests.benchmarks.loose_weights
"""

import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow.parquet as pq

from screening import read
from screening.similarity.default import significance
from screening.similarity.default.query import QueryWindow
from screening.similarity.encoding import rarity
from screening.similarity.encoding.windows import Windows
from screening.similarity.model import Weights
from tests.conftest import DATA

START = Weights(0.05, 0.3, 0.8, 0.5, -2.2, 0.2, -0.3, 0.6, 0.6, -0.5, 0.4, -1.5, 0.2, 0.3, -0.1, 0.2, -2.3, -3.0, 5.0)
"""A guess, made before any fitting. The fit is pulled towards it."""
SETS = {"court": (1, 1.3), "families": (3, 0.8), "versions": (16, 0.5)}
"""Every how many rows of a set are queries, and the set's weight in the loss."""
LIKED, SAMPLED, KEPT = 1500, 1000, 150
ROUNDS, PROBE, PULL = 5, 0.15, 0.003


@dataclass
class Query:
    set: str
    fold: int
    asked: QueryWindow
    windows: np.ndarray
    stands_for: np.ndarray
    """How many works each window stands for: 0 for a relative, which does not outrank another."""

    def bits(self, weights):
        lines = self.asked.lines
        measures = self.asked.measure(lines, self.windows, Weights(*weights))
        return significance.strict_and_loose(measures, self.asked.size, lines.size[self.windows])[1]

    def narrowed(self, weights):
        """With only the relatives and the works that come closest to them."""
        keep = np.union1d(np.argsort(-self.bits(weights))[:KEPT], np.flatnonzero(self.stands_for == 0))
        return Query(self.set, self.fold, self.asked, self.windows[keep], self.stands_for[keep])

    def slopes(self, weights):
        bits = self.bits(weights)
        probes = [self.bits(weights + PROBE * unit) - bits for unit in np.eye(len(weights))[1:]]
        return bits, np.array([0 * bits, *probes]) / PROBE


def queries():
    names = ["background", *SETS]
    paths = [DATA / "melodies" / f"{name}.parquet" for name in names]
    works = [read(path) for path in paths]
    lines = Windows.of_lines([work.lines[0] for own in works for work in own]).contours
    group = np.concatenate([pq.read_table(path)["group"].to_pylist() for path in paths])[lines.line]
    kind = np.repeat(names, list(map(len, works)))[lines.line]
    background, rng = np.flatnonzero(kind == "background"), np.random.default_rng(0)
    model = rarity.Rarity.fit(rarity.count(lines.start[: len(background) + 1], lines.notes))
    for name, (every, _) in SETS.items():
        for window in np.flatnonzero((kind == name) & (lines.first_note == 0))[::every]:
            asked = QueryWindow(lines, window, model)
            order = np.argsort(-asked.ceilings(lines, background))
            relatives = np.flatnonzero((group == group[window]) & (lines.line != lines.line[window]))
            windows = np.r_[relatives, order[:LIKED], rng.choice(order[LIKED:], SAMPLED, replace=False)]
            stands_for = np.repeat([0, 1, (len(order) - LIKED) / SAMPLED], [len(relatives), LIKED, SAMPLED])
            yield Query(name, zlib.crc32(group[window].encode()) % 2, asked, windows, stands_for)


def gradient(query, bits, slopes):
    """Of a loss that rises with the relatives' smoothed ranks, and levels off for the hopeless ones."""
    relative = query.stands_for == 0
    above = 0.5 + 0.5 * np.tanh(2 * (bits[None, :] - bits[relative, None]))
    rank = above @ query.stands_for
    pressure = sum(0.5 * scale / (rank + scale) ** 2 for scale in (5, 50))
    push = pressure[:, None] * 4 * above * (1 - above) * query.stands_for / relative.sum()
    return slopes @ push.sum(axis=0) - slopes[:, relative] @ push.sum(axis=1)


def fit(wide, pool):
    weights, share = (
        np.array(START),
        {name: weight / sum(q.set == name for q in wide) for name, (_, weight) in SETS.items()},
    )
    for turn in range(ROUNDS):
        if turn % 2 == 0:
            narrow = list(pool.map(Query.narrowed, wide, [weights] * len(wide)))
        linear, step, speed = list(pool.map(Query.slopes, narrow, [weights] * len(wide))), 0 * weights, 0 * weights
        for _ in range(60):
            pairs = zip(narrow, linear, strict=True)
            slope = sum(share[q.set] * gradient(q, bits + step @ slopes, slopes) for q, (bits, slopes) in pairs)
            speed = 0.7 * speed + slope + 0.15 * step + 2 * PULL * (weights + step - START)
            step -= 0.15 * speed
        weights += step
    return weights


def ranks(query, weights):
    """The rank of the best relative, and the average precision."""
    bits = query.bits(weights)
    order = np.argsort(-bits)
    found = np.cumsum(np.maximum(query.stands_for, 1)[order])[query.stands_for[order] == 0]
    return (
        query.set,
        found[0] == 1,
        found[0] <= 10,
        np.mean(np.where(found <= 100, np.arange(1, len(found) + 1) / found, 0)),
    )


def show(what, results):
    for name in SETS:
        first, top_ten, average = np.mean([result[1:] for result in results if result[0] == name], axis=0)
        print(f"{what:9} {name:9} first {first:.3f}  top ten {top_ten:.3f}  MAP {average:.3f}", flush=True)


def main():
    everything = list(queries())
    with ThreadPoolExecutor(2) as pool:
        folds = [fit([query for query in everything if query.fold != fold], pool) for fold in (0, 1)]
        show("held out", list(pool.map(lambda query: ranks(query, folds[query.fold]), everything)))
        weights = fit(everything, pool)
        show("fitted", list(pool.map(lambda query: ranks(query, weights), everything)))
    print(Weights(*weights.round(2).tolist()))


if __name__ == "__main__":
    main()
