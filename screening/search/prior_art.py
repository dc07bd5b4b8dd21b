"""The other works of the catalog that contain a passage."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import numpy as np

from screening.catalog.index import Index, open_index
from screening.notes import Array, Line
from screening.search.hits import Hit, Passage, PriorArt, PriorWork
from screening.search.scope import Scope
from screening.similarity import patterns
from screening.similarity.parts import Parts
from screening.similarity.query import QueryPart
from screening.similarity.scan import FULL

CONTAINED = 0.75
"""The share of a passage's bits that a work must match to contain it: a changed note or two in sixteen."""
MOST_WORKS = 200
"""Counting stops here. A passage in so many works is commonplace, or from a song with very many copies."""
SEEDS, POSTINGS, CANDIDATES = 24, 1 << 20, 300
"""A passage's rarest seeds are looked up in each shard, and the parts that hold over a third of them aligned."""
LISTED = 3
SONG_INTERVALS, SAME_SONG = 6, 0.3
"""Two lines are one song if, the passage apart, this share of the shorter's runs of so many intervals is in both."""
WEAK_RANK, WEAK_EVALUE = 3, 1.0
"""A hit that is weaker than both gets no prior art: the search would cost more than all the rest."""


@dataclass
class _Inquiry:
    """A passage as the matched work has it, and the works found to contain it."""

    hit: Hit
    passage: Passage
    asked: QueryPart
    holders: list[tuple[dict[str, Any], set[bytes]]] = field(default_factory=list)


def with_prior_art(hits: Sequence[Hit], scope: Scope) -> list[Hit]:
    """The hits with their passages' prior art."""
    wanted = [hit for hit in hits if hit.rank <= WEAK_RANK or (hit.evalue or np.inf) <= WEAK_EVALUE]
    inquiries = [_Inquiry(hit, passage, _ask(hit, passage, scope)) for hit in wanted for passage in hit.passages]
    one_query = len({hit.query_id for hit in hits}) == 1
    for shard in scope.shards if inquiries else ():
        _search(open_index(shard, keep=one_query), inquiries)
    found = {id(inquiry.passage): _prior_art(inquiry) for inquiry in inquiries}
    return [replace(hit, passages=tuple(replace(p, prior_art=found.get(id(p))) for p in hit.passages)) for hit in hits]


def _ask(hit: Hit, passage: Passage, scope: Scope) -> QueryPart:
    line, notes = hit.work.lines[hit.work_line], slice(*passage.work.notes)
    excerpt = Line(line.name, line.pitch[notes], line.onset[notes], line.duration[notes])
    return QueryPart(Parts.of_lines([excerpt]).contours, 0, scope.rarity)


def _search(index: Index, inquiries: list[_Inquiry]) -> None:
    found = [(inquiry, part) for inquiry in inquiries for part in _holders(index, inquiry)]
    if found:
        rows = index.shard.take_works(index.parts.work[[part for _, part in found]])
        works = rows.select(["id", "title", "registered", "public_domain"]).to_pylist()
        for (inquiry, part), work in zip(found, works, strict=True):
            if work["id"] not in (inquiry.hit.query_id, inquiry.hit.work_id):
                inquiry.holders.append((work, _runs(index.parts.contours.part(part)[0])))


def _holders(index: Index, inquiry: _Inquiry) -> list[int]:
    """A part of each of the shard's works that contain the passage."""
    if len(inquiry.holders) >= MOST_WORKS:
        return []
    hashes, bits = inquiry.asked.seeds
    hashes, votes = hashes[np.isfinite(bits)][:SEEDS], np.zeros(len(index.live), np.float32)
    patterns.vote(hashes, np.ones(len(hashes), np.float32), *index.postings, POSTINGS, votes)
    parts, profile = np.flatnonzero(votes > len(hashes) // 3), inquiry.asked.profile
    parts = parts[index.live[parts]]
    if not len(parts):
        return []
    parts = np.sort(parts[np.argsort(-votes[parts], kind="stable")[:CANDIDATES]])
    parts = parts[profile.scan(index.parts.contours, parts)[0] >= max(min(CONTAINED * profile.perfect, FULL), 1)]
    return list(parts[np.unique(index.parts.work[parts], return_index=True)[1]][: MOST_WORKS + 2])


def _runs(pitch: Array) -> set[bytes]:
    intervals = np.diff(pitch).astype(np.int8).tobytes()
    return {intervals[at : at + SONG_INTERVALS] for at in range(len(intervals) - SONG_INTERVALS + 1)}


def _prior_art(inquiry: _Inquiry) -> PriorArt:
    """Copies of the two works themselves count only if they are older than the matched one, or in the public domain."""
    hit = inquiry.hit
    if not inquiry.holders:
        return PriorArt(0, ())
    own = hit.work.lines[hit.work_line].pitch, hit.query.lines[hit.query_line].pitch
    songs, firsts = _Songs(_runs(own[0][slice(*inquiry.passage.work.notes)])), dict[int, PriorWork]()
    theirs = {songs.number(_runs(pitch)) for pitch in own}
    holders = [(_prior_work(row, hit.work.metadata.registered), runs) for row, runs in inquiry.holders]
    for work, runs in sorted(holders, key=lambda h: (h[0].registered or date.max, not h[0].public_domain, h[0].id)):
        song = songs.number(runs)
        if song not in theirs or work.older or work.public_domain:
            first = firsts.setdefault(song, work)
            firsts[song] = work if work.public_domain and not (first.older or first.public_domain) else first
    works = list(firsts.values())
    listed = works[:LISTED] + [work for work in works[LISTED:] if work.public_domain][:1]
    return PriorArt(len(works), tuple(listed), capped=len(inquiry.holders) >= MOST_WORKS)


def _prior_work(row: dict[str, Any], matched: date | None) -> PriorWork:
    return PriorWork(**row, older=bool(row["registered"] and matched and row["registered"] < matched))


@dataclass
class _Songs:
    """Numbers lines so that the copies of one song share a number."""

    passage: set[bytes]
    sizes: list[int] = field(default_factory=list)
    song_of: dict[bytes, int] = field(default_factory=dict)

    def number(self, runs: set[bytes]) -> int:
        runs = runs - self.passage
        if not runs and self.sizes:
            return 0  # It holds nothing but the passage, so it is an excerpt of the matched work.
        for song, shared in Counter(self.song_of[run] for run in runs if run in self.song_of).most_common(1):
            if shared >= SAME_SONG * min(len(runs), self.sizes[song]):
                return song
        self.song_of |= dict.fromkeys(runs.difference(self.song_of), len(self.sizes))
        self.sizes.append(len(runs))
        return len(self.sizes) - 1
