"""The other works of the catalog that contain a passage."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np

from screening.arrays import Integers
from screening.catalog.index import Index, searching
from screening.search.hits import Hit, Passage, PriorArt, PriorWork
from screening.search.holders import LEAST_NOTES, Holders, Wanted
from screening.search.runs import interval_runs
from screening.search.scope import Scope
from screening.similarity.encoding.rows import PITCH_ROW

MOST_WORKS = 200
"""No further shard is searched once so many songs contain a passage: it is commonplace."""
LISTED = 3
SAME_SONG, LEAST_SHARED_RUNS = 0.3, 4
"""Two lines are one song if, outside the passage, they share `SAME_SONG` of the shorter one's `interval_runs`. They
must also share `LEAST_SHARED_RUNS`, since the few notes beside a passage may agree by chance."""
WEAK_RANK, WEAK_EVALUE = 3, 1.0
"""A hit with a worse rank and a higher evalue than these gets no prior art. Looking for it would cost more than the
rest of the screening."""


def with_prior_art(hits: Sequence[Hit], scope: Scope) -> list[Hit]:
    """The hits with their passages' prior art, which is not sought for those of the arrangement."""
    inquiries = [
        _Inquiry(hit, passage, Wanted.of(hit.work.lines[hit.work_line], passage, scope.rarity))
        for hit in hits
        if not hit.arrangement
        if hit.rank <= WEAK_RANK or (hit.evalue is not None and hit.evalue <= WEAK_EVALUE)
        for passage in hit.passages
        if len(range(*passage.work.notes)) >= LEAST_NOTES
    ]
    one_query = len({hit.query_id for hit in hits}) == 1
    for shard in scope.shards if inquiries else ():
        with searching(shard, keep=one_query) as index:
            _search(index, inquiries)
    found = {id(inquiry.passage): inquiry.prior_art() for inquiry in inquiries}
    return [replace(hit, passages=tuple(replace(p, prior_art=found.get(id(p))) for p in hit.passages)) for hit in hits]


def _search(index: Index, inquiries: list["_Inquiry"]) -> None:
    holders, found = Holders(index), list[tuple[_Inquiry, int]]()
    for inquiry in inquiries:
        windows, cut = ((), True) if len(inquiry.by_song) >= MOST_WORKS else holders.of(inquiry.wanted)
        inquiry.cut |= cut
        found += [(inquiry, int(window)) for window in windows]
    if found:
        windows = np.unique([window for _, window in found])
        rows = index.shard.take_works(index.windows.work[windows])
        columns = rows.select(["id", "digest", "title", "registered", "public_domain"])
        works = dict(zip(windows.tolist(), columns.to_pylist(), strict=True))
        for inquiry, window in found:
            inquiry.admit(works[window], index.windows.contours.window(window)[PITCH_ROW])


@dataclass
class _Inquiry:
    """A passage, and the works found to contain it."""

    hit: Hit
    passage: Passage
    wanted: Wanted
    by_song: dict[int, list[PriorWork]] = field(default_factory=dict)
    versions: int = 0
    cut: bool = False

    def admit(self, row: dict[str, Any], pitch: Integers) -> None:
        """Count a work that contains the passage. Its sender's unconfirmed claims are ignored."""
        if any(row["id"] == own.id and row["digest"] == own.digest for own in (self.hit.query, self.hit.work)):
            return
        registered, matched = row["registered"], self.hit.work.metadata.registered
        older = bool(registered and matched and registered < matched)
        songs, own = self._songs
        if (song := songs.number(pitch)) in own and not (older or row["public_domain"]):
            self.versions += 1
        else:
            work = PriorWork(row["id"], row["title"], registered, older, row["public_domain"])
            self.by_song.setdefault(song, []).append(work)

    def prior_art(self) -> PriorArt:
        works = sorted(map(_spokesman, self.by_song.values()), key=_age)
        listed = works[:LISTED] + [work for work in works[LISTED:] if work.public_domain][:1]
        return PriorArt(len(works), tuple(listed), self.cut, self.versions)

    @cached_property
    def _songs(self) -> tuple["_Songs", set[int]]:
        """The numbering of the songs that contain the passage, and the numbers that it gives the query and the work."""
        work, query = self.hit.work.lines[self.hit.work_line].pitch, self.hit.query.lines[self.hit.query_line].pitch
        in_work, in_query = work[slice(*self.passage.work.notes)], query[slice(*self.passage.query.notes)]
        songs = _Songs(interval_runs(in_work) | interval_runs(in_query))
        return songs, {songs.number(work), songs.number(query)}


def _age(work: PriorWork) -> tuple[date, bool, str]:
    return work.registered or date.max, not work.public_domain, work.id


def _spokesman(copies: list[PriorWork]) -> PriorWork:
    """The copy that is named for a song: the earliest that is older or in the public domain, or else the earliest."""
    return min(copies, key=lambda work: (not (work.older or work.public_domain), _age(work)))


@dataclass
class _Songs:
    """Gives lines numbers, so that copies of one song share one. Lines with little besides the passage all get 0."""

    passage: set[bytes]
    sizes: list[int] = field(default_factory=lambda: [0])
    song_of: dict[bytes, int] = field(default_factory=dict)

    def number(self, pitch: Integers) -> int:
        whole = interval_runs(pitch)
        runs = whole - self.passage
        in_common = Counter(self.song_of[run] for run in self.song_of.keys() & runs)
        for song, shared in sorted(in_common.items(), key=lambda item: (-item[1], item[0])):
            if shared >= max(SAME_SONG * min(len(runs), self.sizes[song]), min(LEAST_SHARED_RUNS, self.sizes[song])):
                return song
        if len(runs) <= SAME_SONG * len(whole):
            return 0
        self.song_of |= dict.fromkeys(runs.difference(self.song_of), len(self.sizes))
        self.sizes.append(len(runs))
        return len(self.sizes) - 1
