"""The pairs that the model is fitted on.

Each query meets its relatives, the background works that the cheap alignment likes most, and a sample that stands for
the rest. Strangers are the outsiders, whole and as excerpts: songs that the background does not hold.
"""

import zlib
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.parquet as pq

from screening import read
from screening.notes import Line
from screening.similarity.default import significance
from screening.similarity.default.query import QueryWindow
from screening.similarity.encoding import rarity
from screening.similarity.encoding.probe import Probe
from screening.similarity.encoding.windows import Windows
from tests.conftest import DATA

LABELLED = {"court": 1, "families": 3, "versions": 16}
"""Every how many rows of a set are queries."""
EXCERPTS = (16, 48, 128)
STRANGERS = (*(f"first {notes}" for notes in EXCERPTS), "outsiders")
LIKED, SAMPLED = 1500, 500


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

    def sizes(self):
        """The query's size for each pair, the work's, and the work's notes."""
        lines = self.probe.contours
        query = np.full(len(self.windows), lines.size[self.probe.window])
        return query, lines.size[self.windows], np.diff(lines.start)[self.windows]


def make_pools(model, threads):
    lines, sets, groups = _lines()
    background = np.flatnonzero(sets == "background")
    heard = rarity.learned(rarity.count(lines.start[: len(background) + 1], lines.notes))._replace(
        listener=model.listener
    )

    def pool(window):
        name, probe = sets[window], Probe(lines, window, heard)
        among = sets == ("background" if name == "borrowings" else name)
        relatives = np.flatnonzero(among & (groups == groups[window]) & (lines.line != lines.line[window]))
        fold = zlib.crc32(groups[window].encode()) % 2
        if name == "borrowings":
            return Pool(name, fold, probe, relatives, np.zeros(len(relatives)))
        everything = Pool(name, fold, probe, background, np.ones(len(background)))
        order = np.argsort(-significance.ceiling(model, everything.scans(model), *everything.sizes()), kind="stable")
        sample = np.random.default_rng(window).choice(order[LIKED:], SAMPLED, replace=False)
        relatives = relatives[: len(relatives) * (name in LABELLED)]
        stands_for = np.repeat([0, 1, (len(order) - LIKED) / SAMPLED], [len(relatives), LIKED, SAMPLED])
        return Pool(name, fold, probe, np.r_[relatives, order[:LIKED], sample], stands_for)

    every = LABELLED | dict.fromkeys(("borrowings", *STRANGERS), 1)
    queries = [w for name, n in every.items() for w in np.flatnonzero((sets == name) & (lines.first_note == 0))[::n]]
    return list(threads.map(pool, queries))


def _lines():
    """All melodies as one set of contours, with each window's set and group."""
    melodies, groups = {}, {}
    for name in ("background", *LABELLED, "borrowings", "outsiders"):
        path = DATA / "melodies" / f"{name}.parquet"
        melodies[name], groups[name] = [work.lines[0] for work in read(path)], pq.read_table(path)["group"].to_pylist()
    for notes, name in zip(EXCERPTS, STRANGERS, strict=False):
        cut = [Line("", one.pitch[:notes], one.onset[:notes], one.duration[:notes]) for one in melodies["outsiders"]]
        melodies[name], groups[name] = cut, groups["outsiders"]
    lines = Windows.of_lines([line for own in melodies.values() for line in own]).contours
    sets = np.repeat(list(melodies), list(map(len, melodies.values())))
    return lines, sets[lines.line], np.concatenate(list(groups.values()))[lines.line]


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
