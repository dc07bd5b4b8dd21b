"""Finds the works of a shard that contain a passage, for its prior art. They are called its holders."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from screening.arrays import Bools, Float32s, Floats, Int8s, Int64s
from screening.catalog.index import Index
from screening.notes import Line, ranges
from screening.search.hits import Passage
from screening.similarity import model
from screening.similarity.default.alignment import SAME_TIME
from screening.similarity.default.query import QueryWindow
from screening.similarity.default.scan import FULL, SCAN_STRICT, Profile
from screening.similarity.encoding import patterns
from screening.similarity.encoding.contours import DOUBLING, WINDOW_OVERLAP, Contours
from screening.similarity.encoding.probe import Probe
from screening.similarity.encoding.rarity import Rarity
from screening.similarity.encoding.rows import OF_PITCH, PITCH_ROW, RHYTHM_ROW
from screening.similarity.encoding.windows import Windows

LEAST_NOTES = 4
"""A shorter passage has no pattern to look up."""
CONTAINED = 0.75
"""A work contains a passage if it matches this share of its shared notes' bits. That allows a change or two in 16
notes."""
SEEDS, CORE_SEEDS = 24, 8
"""How many patterns are looked up: the passage's rarest, and a sample of its core's. A window is a candidate if it has
over a third of the first, or all of the second."""
ALIGNED_NOTES, MOST_HOLDERS = 100_000, 200
"""Limits for one passage in one shard: at most ``ALIGNED_NOTES / its notes`` candidates are aligned, and at most
`MOST_HOLDERS` windows are returned."""
ANY_RHYTHM_NOTES = 10
"""A core of at least this many notes is matched by its intervals alone. A shorter one must have the same rhythm too."""
CORE_NOTES, TELLING_NOTES = 7, 16
"""The longest run of shared notes gives a core only if it is enough of all the shared notes: a third of them if it has
`TELLING_NOTES` or more, half if it has `CORE_NOTES` or more, and otherwise all."""


@dataclass(frozen=True, eq=False)
class Wanted:
    """A passage to look for. A work contains it if it has nearly all its shared notes, or has its core exactly.

    The shared notes are those that the query and the matched work both have. The core is the middle of the longest
    unbroken run of them. It finds works that a test by bits would miss. A passage often runs on by chance for a few
    notes, which may be its rarest; and a plain passage has few bits to match.
    """

    profile: Profile
    core: Int8s
    """The core's notes, in the rows of `Contours.notes`. It has no columns if the passage has no core."""
    hashes: Int64s
    weights: Float32s
    """The vote of each pattern in `hashes`: 1 for the passage's, and ``SEEDS + 1`` for the core's. So dividing a
    window's votes by ``SEEDS + 1`` gives both counts, as the quotient and the remainder."""

    @classmethod
    def of(cls, line: Line, passage: Passage, rarity: Rarity) -> Self:
        """A passage of the matched work's line."""
        notes = slice(*passage.work.notes)
        excerpt = Line(line.name, line.pitch[notes], line.onset[notes], line.duration[notes])
        # A stock figure must keep its bits here, or no work could be said to match most of them.
        asked = Probe(Windows.of_lines([excerpt]).contours, 0, rarity._replace(figures=()))
        own, profile = asked.notes, QueryWindow(asked, model.shipped()).profile
        same = np.array(passage.same, np.int64).reshape(-1, 2) - (0, notes.start)
        same = same[same[:, 1] < own.shape[1]]
        core = np.ascontiguousarray(own[:, _core(same, asked.bits[OF_PITCH])])
        hashes, bits = asked.seeds
        rarest, sure = hashes[np.isfinite(bits)][:SEEDS], _core_seeds(core)
        weights = np.repeat(np.array([1, SEEDS + 1], np.float32), (len(rarest), len(sure)))
        return cls(profile.earning_only(same[:, 1]), core, np.concatenate((rarest, sure)), weights)

    def candidates(self, index: Index) -> tuple[Int64s, Float32s, Bools]:
        """The windows worth reading, their votes, and whether each has all of the core's patterns."""
        votes = np.zeros(len(index.live), np.float32)
        patterns.vote(self.hashes, self.weights, *index.postings, len(self.hashes) * len(votes), votes)
        of_passage, of_core = self._needed
        windows = np.flatnonzero(votes > of_passage)
        for_core, for_passage = np.divmod(votes[windows], SEEDS + 1)
        cored = for_core >= of_core
        kept = index.live[windows] & (cored | (for_passage > of_passage))
        return windows[kept], votes[windows[kept]], cored[kept]

    def held_by(self, works: Contours, windows: Int64s, cored: Bools) -> Bools:
        """Whether each of these windows contains it."""
        held = self.profile.scan(works, windows)[SCAN_STRICT] >= max(min(CONTAINED * self.profile.perfect, FULL), 1)
        if (unsure := cored & ~held).any():
            held[unsure] = self._have_core(works, windows[unsure])
        return np.asarray(held)

    @cached_property
    def _needed(self) -> tuple[int, int]:
        """How many of the passage's patterns a candidate must exceed, or else how many of the core's it must have."""
        own = int(np.count_nonzero(self.weights == 1))
        return own // 3, max(len(self.weights) - own, 1)

    def _have_core(self, works: Contours, windows: Int64s) -> Bools:
        places = np.maximum(works.start[windows + 1] - works.start[windows] - self.core.shape[1] + 1, 0)
        starts, pitch = ranges(works.start[windows], places), works.notes[PITCH_ROW]
        for note in range(1, self.core.shape[1]):
            agree = pitch[starts + note] - pitch[starts] == self.core[PITCH_ROW, note] - self.core[PITCH_ROW, 0]
            if note > 1 and self.core.shape[1] < ANY_RHYTHM_NOTES:
                apart = np.abs(works.notes[RHYTHM_ROW, starts + note] - self.core[RHYTHM_ROW, note])
                agree &= apart < SAME_TIME * DOUBLING
            starts = starts[agree]
        return np.isin(windows, np.searchsorted(works.start, starts, "right") - 1)


@dataclass(frozen=True)
class Holders:
    """Searches one shard for many passages."""

    index: Index
    most: int = MOST_HOLDERS
    """With a higher limit, more candidates are aligned in proportion."""

    def of(self, wanted: Wanted) -> tuple[Int64s, bool]:
        """A window of each work that contains a passage, and whether there may be more."""
        windows, votes, cored = wanted.candidates(self.index)
        if not len(windows):
            return windows, False
        aligned = ALIGNED_NOTES * self.most // MOST_HOLDERS // len(wanted.profile.rows)
        read = self._most_telling(windows, votes, max(aligned, self.most))
        held = windows[read][wanted.held_by(self.index.windows.contours, windows[read], cored[read])]
        held = held[np.unique(self.index.windows.work[held], return_index=True)[1]]
        kept = held[self._most_telling(held, np.zeros(len(held)), self.most)]
        return kept, len(read) < len(windows) or len(kept) < len(held)

    def _most_telling(self, windows: Int64s, votes: Floats, most: int) -> Int64s:
        """The indexes in `windows` of the `most` that matter most: by votes, and then by `_seniority`.

        Windows of exactly the same size are taken for copies of one song, and all but one of them come last.
        """
        if len(windows) <= most:
            return np.arange(len(windows))
        by_age = np.argsort(self._seniority[self.index.windows.work[windows]], kind="stable")
        copy = np.ones(len(windows), np.bool_)
        copy[np.unique(self.index.windows.contours.size[windows[by_age]], return_index=True)[1]] = False
        return np.asarray(by_age[np.lexsort((-votes[by_age], copy))[:most]])

    @cached_property
    def _seniority(self) -> Int64s:
        """Each work's rank when those in the public domain come first, then the oldest, and undated ones last."""
        works = self.index.shard.columns("registered", "public_domain")
        return np.argsort(np.lexsort((works["registered"].to_numpy(), ~works["public_domain"].to_numpy())))


def _core(same: Int64s, bits: Float32s) -> slice:
    """The middle three quarters of the longest run of shared notes, if that run is much of the passage."""
    edges = np.r_[0, np.flatnonzero((np.diff(same, axis=0) != 1).any(axis=1)) + 1, len(same)]
    longest = int(np.diff(edges).argmax())
    notes = int(edges[longest + 1] - edges[longest])
    if notes < LEAST_NOTES or notes * (3 if notes >= TELLING_NOTES else 2 if notes >= CORE_NOTES else 1) < len(same):
        return slice(0)
    first, trim = int(same[edges[longest], 1]), max(min((notes + 2) // 8, (notes - CORE_NOTES) // 2), 0)
    first, stop = first + trim, first + notes - trim
    # Only this many notes are sure to lie within one window of a long work, so a longer core is cut to its rarest.
    if stop - first > WINDOW_OVERLAP:
        first += int(np.convolve(bits[first:stop], np.ones(WINDOW_OVERLAP), "valid").argmax())
    return slice(first, min(stop, first + WINDOW_OVERLAP))


def _core_seeds(core: Int8s) -> Int64s:
    """The hashes of a sample of the patterns under which every window that has this core is listed."""
    # Give each interval 1 bit and each rhythm 1/8. A pattern's bits then tell its kind: they are a whole number only if
    # it has no rhythms, and that number is its count of intervals.
    counting = np.repeat(np.array([[1], [1 / 8]], np.float32), core.shape[1], axis=1)
    hashes, bits = patterns.seeds(core, 0, core.shape[1], counting)
    if core.shape[1] >= ANY_RHYTHM_NOTES:
        hashes = hashes[(bits == np.floor(bits)) & (bits < patterns.KINDS[patterns.SURE][patterns.INTERVALS])]
    return hashes[:: len(hashes) // (CORE_SEEDS + 1) + 1]
