"""Every work of a catalog that contains a phrase."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from screening.arrays import Int8s, Int64s
from screening.catalog.index import Index
from screening.catalog.shard import Shard, inconclusive_ids
from screening.catalog.snapshot import Snapshot
from screening.notes import offsets
from screening.search.found import ABOUT, LIMIT, Found, FoundWork, Place
from screening.search.occurrences import Occurrences, WholeLines, occurrences
from screening.search.period import Period
from screening.search.phrase import Phrase
from screening.search.placing import places
from screening.search.runs import interval_runs
from screening.search.songs import Songs
from screening.similarity.encoding.rows import PITCH_ROW
from screening.similarity.encoding.windows import Windows

OLDEST_FIRST = [("registered", "ascending"), ("public_domain", "descending"), ("id", "ascending")]


def find(snapshot: Snapshot, phrase: Phrase, period: Period, limit: int | None = LIMIT) -> Found:
    """All the works. The oldest `limit` of them get their places, and are grouped by song."""
    shards = [_InShard.of(shard, phrase, period, limit) for shard in snapshot.shards]
    about = pa.concat_tables([ABOUT.empty_table(), *(one.about for one in shards)])
    order = pc.sort_indices(about, OLDEST_FIRST).to_numpy().astype(np.int64)
    first, starts = order[:limit], offsets(np.array([len(one.about) for one in shards], np.int64))
    details: dict[int, tuple[tuple[Place, ...], Int8s]] = {}
    for one, start in zip(shards, starts, strict=False):
        own = np.sort(first[(first >= start) & (first < start + len(one.about))])
        details |= zip(own.tolist(), one.details(one.rows[own - start]), strict=True)
    songs, by_song = Songs(interval_runs(phrase.notes.pitch)), dict[int, list[FoundWork]]()
    for at, row in zip(first.tolist(), about.take(first).to_pylist(), strict=True):
        by_song.setdefault(songs.number(details[at][1]), []).append(FoundWork(**row, places=details[at][0]))
    rest, outside = about.take(order[len(first) :]), sum(one.outside for one in shards)
    grouped = tuple(map(tuple, by_song.values()))
    unheard = inconclusive_ids(snapshot.shards)
    return Found(phrase.name, grouped, snapshot.version, snapshot.works, rest, period, outside, unheard_works=unheard)


@dataclass(frozen=True, eq=False)
class _InShard:
    """A shard's works that contain the phrase and lie in the period."""

    shard: Shard
    rows: Int64s
    about: pa.Table
    outside: int
    found: Occurrences
    """Only in those that may be among the oldest of the catalog, since a common phrase has many millions."""

    @classmethod
    def of(cls, shard: Shard, phrase: Phrase, period: Period, limit: int | None) -> Self:
        windows = Index(shard).windows  # Only this index is read, so the others' checksums are not taken.
        found = occurrences(WholeLines(windows.contours), phrase)
        owner = _owners(windows)[found.line]
        holders = np.flatnonzero((np.bincount(owner, minlength=shard.works) > 0) & shard.live())
        about = shard.columns(*ABOUT.names).take(holders).cast(ABOUT) if len(holders) else ABOUT.empty_table()
        inside = period.inside(about["registered"])
        rows, about = holders[inside], about.filter(inside)
        if limit is not None and len(rows) > limit:
            kept = np.isin(owner, rows[pc.sort_indices(about, OLDEST_FIRST).to_numpy()[:limit]], kind="table")
            found = Occurrences(*(values[kept] for values in found))
        return cls(shard, rows, about, len(holders) - len(rows), found)

    def details(self, rows: Int64s) -> list[tuple[tuple[Place, ...], Int8s]]:
        """For each of these works, rising, its places and the pitches of its melody."""
        if not len(rows):
            return []
        windows = Index(self.shard).windows
        owner = _owners(windows)[self.found.line]
        kept = np.isin(owner, rows)
        placed = places(self.shard, windows, Occurrences(*(values[kept] for values in self.found)))
        edges = np.searchsorted(owner[kept], np.append(rows, self.shard.works)).tolist()
        melodies = (windows.contours.window(window)[PITCH_ROW].copy() for window in np.searchsorted(windows.work, rows))
        return [(tuple(placed[edges[k] : edges[k + 1]]), melody) for k, melody in enumerate(melodies)]


def _owners(windows: Windows) -> Int64s:
    """The work of each line."""
    return np.asarray(windows.work[windows.contours.first_note == 0], np.int64)
