"""The other works of the catalog that contain a passage."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from screening.arrays import Int64s, Integers
from screening.catalog.index import Index, searching
from screening.catalog.snapshot import Snapshot
from screening.errors import UsageError
from screening.search.found import LIMIT, Found, FoundWork, Place, age
from screening.search.hits import Hit, Passage, PriorArt, PriorWork
from screening.search.holders import LEAST_NOTES, MOST_HOLDERS, Holders, Wanted
from screening.search.occurrences import Occurrences
from screening.search.placing import places
from screening.search.runs import interval_runs
from screening.search.scope import Scope
from screening.search.songs import Songs
from screening.similarity.encoding.contours import WINDOW_NOTES
from screening.similarity.encoding.rows import PITCH_ROW

MOST_WORKS = 200
"""No further shard is searched once so many songs contain a passage: it is commonplace."""
LISTED = 3
WEAK_RANK, WEAK_EVALUE = 3, 1.0
"""A hit with a worse rank and a higher evalue than these gets no prior art. Looking for it would cost more than the
rest of the screening."""


def with_prior_art(hits: Sequence[Hit], scope: Scope) -> list[Hit]:
    """The hits with their passages' prior art, which is not sought for those of the arrangement."""
    inquiries = [
        _Inquiry.of(hit, passage, scope)
        for hit in hits
        if not hit.arrangement
        if hit.rank <= WEAK_RANK or (hit.evalue is not None and hit.evalue <= WEAK_EVALUE)
        for passage in hit.passages
        if len(range(*passage.work.notes)) >= LEAST_NOTES
    ]
    one_query = len({hit.query_id for hit in hits}) == 1
    for shard in scope.shards if inquiries else ():
        with searching(shard, keep=one_query) as index:
            _search(Holders(index), inquiries, MOST_WORKS)
    found = {id(inquiry.passage): inquiry.prior_art() for inquiry in inquiries}
    return [replace(hit, passages=tuple(replace(p, prior_art=found.get(id(p))) for p in hit.passages)) for hit in hits]


def all_prior_art(
    hit: Hit, passage: Passage, scope: Scope, snapshot: Snapshot, sought: str, limit: int | None = LIMIT
) -> Found:
    """The works behind a passage's count, by the same search. It reads up to `limit` in each shard, or else all."""
    if len(range(*passage.work.notes)) < LEAST_NOTES:
        raise UsageError(f"a passage of under {LEAST_NOTES} notes has no prior art; `melscreen find` takes 3")
    inquiry, placed = _Inquiry.of(hit, passage, scope), dict[int, Place]()
    pitch = hit.work.lines[hit.work_line].pitch[slice(*passage.work.notes)]
    for shard in scope.shards:
        with searching(shard, keep=True) as index:
            known = len(inquiry.admitted)
            windows = _search(Holders(index, max(limit or shard.notes, MOST_HOLDERS)), [inquiry], np.inf)
            if len(windows):
                by_window = dict(zip(windows.tolist(), _places(index, windows, pitch), strict=True))
                placed |= {id(work): by_window[window] for work, window in inquiry.admitted[known:]}

    def listed(works: list[PriorWork]) -> tuple[FoundWork, ...]:
        found = (FoundWork(w.id, w.title, w.registered, w.public_domain, (placed[id(w)],)) for w in works)
        return tuple(sorted(found, key=age))

    songs = tuple(sorted(map(listed, inquiry.by_song.values()), key=lambda song: age(song[0])))
    return Found(sought, songs, snapshot.version, snapshot.works, versions=listed(inquiry.versions), capped=inquiry.cut)


def _places(index: Index, windows: Int64s, pitch: Integers) -> list[Place]:
    """In each of these windows, rising, the stretch that has most of a passage's intervals."""
    contours, wanted, stretches = index.windows.contours, np.diff(pitch[:WINDOW_NOTES]), []
    for window in windows.tolist():
        steps = np.pad(np.diff(contours.window(window)[PITCH_ROW]), len(wanted), constant_values=-128)
        agree = sliding_window_view(steps, len(wanted)) == wanted
        same = (best := agree.sum(axis=1).argmax()) - len(wanted) + np.flatnonzero(agree[best])
        stretches.append(contours.first_note[window] + (same[[0, -1]] + (0, 2) if len(same) else np.array([0, 1])))
    first, stop = np.transpose(stretches)
    found = places(index.shard, index.windows, Occurrences(contours.line[windows], first, stop, first * 0))
    return [replace(place, differences=None) for place in found]


def _search(holders: Holders, inquiries: list["_Inquiry"], most_songs: float) -> Int64s:
    """Give each inquiry its holders in one shard. Returns the windows of all of them."""
    index, found = holders.index, list[tuple[_Inquiry, int]]()
    for inquiry in inquiries:
        own, cut = ((), True) if len(inquiry.by_song) >= most_songs else holders.of(inquiry.wanted)
        inquiry.cut |= cut
        found += [(inquiry, int(window)) for window in own]
    windows = np.unique(np.array([window for _, window in found], np.int64))
    if found:
        rows = index.shard.take_works(index.windows.work[windows])
        columns = rows.select(["id", "digest", "title", "registered", "public_domain"])
        works = dict(zip(windows.tolist(), columns.to_pylist(), strict=True))
        for inquiry, window in found:
            inquiry.admit(works[window], window, index.windows.contours.window(window)[PITCH_ROW])
    return windows


@dataclass
class _Inquiry:
    """A passage, and the works found to contain it."""

    hit: Hit
    passage: Passage
    wanted: Wanted
    by_song: dict[int, list[PriorWork]] = field(default_factory=dict)
    versions: list[PriorWork] = field(default_factory=list)
    admitted: list[tuple[PriorWork, int]] = field(default_factory=list)
    """The works of both, each with its window in its shard."""
    cut: bool = False

    @classmethod
    def of(cls, hit: Hit, passage: Passage, scope: Scope) -> Self:
        return cls(hit, passage, Wanted.of(hit.work.lines[hit.work_line], passage, scope.rarity))

    def admit(self, row: dict[str, Any], window: int, pitch: Integers) -> None:
        """Count a work that contains the passage. Its sender's unconfirmed claims are ignored."""
        if any(row["id"] == own.id and row["digest"] == own.digest for own in (self.hit.query, self.hit.work)):
            return
        registered, matched = row["registered"], self.hit.work.metadata.registered
        older = bool(registered and matched and registered < matched)
        work, (songs, own) = PriorWork(row["id"], row["title"], registered, older, row["public_domain"]), self._songs
        self.admitted.append((work, window))
        if (song := songs.number(pitch)) in own and not (older or work.public_domain):
            self.versions.append(work)
        else:
            self.by_song.setdefault(song, []).append(work)

    def prior_art(self) -> PriorArt:
        works = sorted(map(_spokesman, self.by_song.values()), key=age)
        listed = works[:LISTED] + [work for work in works[LISTED:] if work.public_domain][:1]
        return PriorArt(len(works), tuple(listed), self.cut, len(self.versions))

    @cached_property
    def _songs(self) -> tuple[Songs, set[int]]:
        """The numbering of the songs that contain the passage, and the numbers that it gives the query and the work."""
        work, query = self.hit.work.lines[self.hit.work_line].pitch, self.hit.query.lines[self.hit.query_line].pitch
        in_work, in_query = work[slice(*self.passage.work.notes)], query[slice(*self.passage.query.notes)]
        songs = Songs(interval_runs(in_work) | interval_runs(in_query))
        return songs, {songs.number(work), songs.number(query)}


def _spokesman(copies: list[PriorWork]) -> PriorWork:
    """The copy that is named for a song: the earliest that is older or in the public domain, or else the earliest."""
    return min(copies, key=lambda work: (not (work.older or work.public_domain), age(work)))
