"""The pairs that the model is fitted on.

Each query meets its relatives, the background works that the cheap alignment likes most, and a sample that stands for
the rest. Strangers are the outsiders, whole and as excerpts: songs that the background does not hold.
"""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from screening.similarity.default import significance
from screening.similarity.default.query import QueryWindow
from screening.similarity.encoding.probe import Probe
from tests.fitting.grounds import LABELLED, STRANGERS

EVERY = {"court": 1, "families": 3, "versions": 16} | dict.fromkeys(STRANGERS, 1)
"""Every how many rows of a set are queries."""
LIKED, SAMPLED = (300, 700), 300
"""How many works are taken for the bound on each likeness, and how many of the rest."""


@dataclass(frozen=True)
class Pool:
    """One query, and the windows that it meets."""

    set: str
    fold: int
    probe: Probe
    windows: np.ndarray
    stands_for: np.ndarray
    """How many works each window stands for. It is 0 for a relative, which does not outrank another."""

    def keeping(self, rows):
        return replace(self, windows=self.windows[rows], stands_for=self.stands_for[rows])

    def measures(self, model):
        return QueryWindow(self.probe, model).measure(self.probe.contours, self.windows)

    def scans(self, model):
        return QueryWindow(self.probe, model).profile.scan(self.probe.contours, self.windows)

    def bounds(self, model):
        return significance.bounds(model, self.scans(model), *self.sizes())

    def sizes(self):
        """The query's size for each pair, the work's, and the work's notes."""
        lines = self.probe.contours
        query = np.full(len(self.windows), lines.size[self.probe.window])
        return query, lines.size[self.windows], np.diff(lines.start)[self.windows]


def everything(ground, window, model):
    """A query with the whole catalog."""
    fold, stands_for = zlib.crc32(ground.groups[window].encode()) % 2, np.ones(len(ground.catalog))
    return Pool(ground.sets[window], fold, ground.probe(window, model), ground.catalog, stands_for)


def source_pool(ground, window, model):
    """A borrowing with the versions of its source."""
    sources = ground.relatives(window)
    return replace(everything(ground, window, model), windows=sources, stands_for=np.zeros(len(sources)))


def make_pools(model, ground, threads, sets=tuple(EVERY)):
    def pool(window):
        whole = everything(ground, window, model)
        orders = np.argsort(-whole.bounds(model), axis=1, kind="stable")
        liked = np.union1d(*(order[:count] for order, count in zip(orders, LIKED, strict=True)))
        rest = np.setdiff1d(ground.catalog, liked)
        sample = np.random.default_rng(window).choice(rest, SAMPLED, replace=False)
        relatives = ground.relatives(window) if whole.set in LABELLED else liked[:0]
        stands_for = np.repeat([0, 1, len(rest) / SAMPLED], [len(relatives), len(liked), SAMPLED])
        return replace(whole, windows=np.r_[relatives, liked, sample], stands_for=stands_for)

    return list(threads.map(pool, [window for name in sets for window in ground.queries(name)[:: EVERY[name]]]))


class Pairs:
    """The pairs of many pools, end to end, with their measures."""

    def __init__(self, pools, measures):
        self.pools, self.measures = pools, np.concatenate(measures, axis=1)
        self.query = np.repeat(np.arange(len(pools)), [len(pool.windows) for pool in pools])
        self.stands_for = np.concatenate([pool.stands_for for pool in pools])
        self.query_size, self.work_size, self.work_notes = np.concatenate([pool.sizes() for pool in pools], axis=1)
        self._sets = np.array([pool.set for pool in pools])

    def of(self, *sets):
        """Marks the pairs of these sets' queries."""
        return np.isin(self._sets, sets)[self.query]

    def split(self, values):
        """Each pool's share of some values."""
        return np.split(values, np.flatnonzero(np.diff(self.query)) + 1, axis=-1)
