"""The catalogs that the model is fitted on, each with the queries that meet it."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pyarrow.parquet as pq

from screening import read
from screening.similarity.encoding import figures, rarity
from screening.similarity.encoding.probe import Probe
from screening.similarity.encoding.songs import songs
from screening.similarity.encoding.windows import Windows
from screening.works import Batch
from tests import music
from tests.benchmarks.styles import by_role, first_notes
from tests.conftest import DATA

LABELLED = ("court", "families", "versions")
EXCERPTS = {f"first {notes}": notes for notes in (16, 48, 128)}
STRANGERS = (*EXCERPTS, "outsiders")
"""The sets of songs that the catalog does not hold."""


@dataclass(frozen=True)
class Ground:
    """Sets of lines, each with its group. The set named catalog comes first."""

    rows: dict[str, list]

    def keeping(self, works):
        """With only so many works of the catalog, evenly spread."""
        catalog = self.rows["catalog"]
        return replace(self, rows=self.rows | {"catalog": catalog[:: len(catalog) // works][:works]})

    def hidden_in(self, other):
        return replace(self, rows=self.rows | {"catalog": other.rows["catalog"] + self.rows["catalog"]})

    @cached_property
    def lines(self):
        """The windows of all sets. Those of the catalog come first."""
        return Windows.of_lines([line for own in self.rows.values() for line, _ in own]).contours

    @cached_property
    def sets(self):
        return np.repeat(list(self.rows), list(map(len, self.rows.values())))[self.lines.line]

    @cached_property
    def groups(self):
        return np.array([group for own in self.rows.values() for _, group in own])[self.lines.line]

    @cached_property
    def catalog(self):
        return np.flatnonzero(self.sets == "catalog")

    @cached_property
    def song(self):
        return songs(Windows.of(Batch.of([music.work("", line) for line, _ in self.rows["catalog"]])))

    @cached_property
    def rarity(self):
        start, notes = self.lines.start[: len(self.catalog) + 1], self.lines.notes
        return rarity.learned(rarity.count(start, notes))._replace(figures=[figures.count(start, notes, self.song)])

    def queries(self, name):
        return np.flatnonzero((self.sets == name) & (self.lines.first_note == 0))

    def probe(self, window, model):
        return Probe(self.lines, window, self.rarity._replace(listener=model.listener))

    def relatives(self, window):
        """The windows in a query's group: in the catalog for a borrowing, and else in the query's own set."""
        among = self.sets == ("catalog" if self.sets[window] == "borrowings" else self.sets[window])
        rows = np.flatnonzero(among)
        return rows[(self.groups[rows] == self.groups[window]) & (self.lines.line[rows] != self.lines.line[window])]


@cache
def background():
    rows = {}
    for name in ("background", *LABELLED, "borrowings", "outsiders"):
        path = DATA / "melodies" / f"{name}.parquet"
        lines, groups = (work.lines[0] for work in read(path)), pq.read_table(path)["group"].to_pylist()
        rows["catalog" if name == "background" else name] = list(zip(lines, groups, strict=True))
    for name, notes in EXCERPTS.items():
        rows[name] = [(first_notes(line, notes), group) for line, group in rows["outsiders"]]
    return Ground(rows)


@cache
def style(name):
    roles, groups = by_role(name)
    sets = {"catalog": "catalog", "outsiders": "outsider", "borrowings": "borrowing"}
    return Ground({own: [(work.lines[0], groups[work.id]) for work in roles[role]] for own, role in sets.items()})
