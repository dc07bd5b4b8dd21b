"""One query against one work: turns a method's pairing into a hit, with its passages in bars and seconds."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from screening.arrays import Bools, Floats, Int16s, Int64s
from screening.notes import Line, Timeline
from screening.search.hits import Hit, Passage, Span
from screening.search.relations import are_identical
from screening.search.spans import spans
from screening.similarity.default.copies import RUN_NOTES
from screening.similarity.encoding import rarity
from screening.similarity.encoding.contours import WINDOW_NOTES
from screening.similarity.method import Method, Pairing
from screening.similarity.methods import DEFAULT, parse
from screening.similarity.side import Side
from screening.works import Work

MOST_PASSAGES = 40
"""The most passages that a hit keeps, for each `WINDOW_NOTES` of the query's line."""
SLIGHT_EVALUE = 0.03
"""`compare` gives no lower evalue than this to a pair that shares only a few notes, so that it is not flagged."""
LEAST_SAME = 0.25
"""`compare` counts a passage's notes as shared only if this share of them agree. In folk variants so few may."""
IN_TUNE_SEMITONES = 0.6
"""A sung note that is closer than this to its partner is the same note. A wrong note is about a semitone off."""
MODE_NOTES = 4
"""Fewer changed notes than this may all move one way by chance."""


@dataclass(frozen=True, eq=False)
class ScoredPair:
    """Two works, and what a method found between them."""

    query: Side
    work: Side
    method: Method
    pairing: Pairing

    @cached_property
    def shown(self) -> Pairing:
        """The lines that the hit shows. Of two copies of a hymn the basses may score most, but people know the tune."""
        pairing, ours, theirs = self.pairing, self.query.work.lines, self.work.work.lines
        if (
            (pairing.query_line or pairing.work_line)
            and self.method.evalue(pairing.score, 1) is not None
            and 2 * len(ours[0]) >= len(ours[pairing.query_line])
            and are_identical(ours[0], theirs[0])
        ):
            return self.method.best(self.query, self.work, (0, 0))
        return pairing

    def hit(self, works: int) -> Hit:
        """The pair as a hit in a catalog of so many works, as yet without rank or passages."""
        score, query_line, work_line = self.pairing.score, self.shown.query_line, self.shown.work_line
        return Hit(
            self.query.work, self.work.work, 0, score, self.method.evalue(score, works), query_line, work_line, ()
        )

    def passages(self) -> tuple[Passage, ...]:
        """Where the lines are alike, the strongest passage first."""
        most = MOST_PASSAGES * (1 + len(self.query.work.lines[self.shown.query_line]) // WINDOW_NOTES)
        lines = self.query.work, self.shown.query_line, self.work.work, self.shown.work_line
        matches = self.method.matches(self.query, self.work, self.shown)[:most]
        return tuple(passage_of(*lines, match.pairs, match.score) for match in matches)


def passage_of(
    query_work: Work, query_line: int, other_work: Work, work_line: int, pairs: Int64s, score: float
) -> Passage:
    """The passage in which these notes of two lines correspond. `pairs` has a row for each, in the query's order."""
    query, work = query_work.lines[query_line], other_work.lines[work_line]
    ours, theirs = pairs.T
    apart = query.pitch[ours] - work.pitch[theirs]
    same = apart % 12 == np.bincount(apart % 12).argmax()
    transposition = Counter(apart[same].tolist()).most_common(1)[0][0]
    if sung := query.cents is not None or work.cents is not None:
        same, transposition = _in_tune(query.exact_pitch[ours] - work.exact_pitch[theirs])
    onsets: tuple[Floats, Floats] = query.onset[ours], work.onset[theirs]
    if query_work.recording or other_work.recording:
        onsets = query_work.timeline.seconds(onsets[0]), other_work.timeline.seconds(onsets[1])
    return Passage(
        query=_span(query, query_work.timeline, ours),
        work=_span(work, other_work.timeline, theirs),
        score=score,
        transposition=transposition,
        tempo_ratio=_tempo_ratio(*onsets),
        same=tuple(map(tuple, pairs[same].tolist())),
        changed=tuple(map(tuple, pairs[~same].tolist())),
        added=_passed_over(ours),
        dropped=_passed_over(theirs),
        mode_shift=0 if sung else _mode_shift(apart[~same] - transposition),
    )


def compare(query: Work, work: Work, method: str = DEFAULT) -> Hit:
    """How alike two works are. The evalue is that of a catalog of this one work: the chance of such a score."""
    sides, parsed = (Side(query, rarity.learned()), Side(work, rarity.learned())), parse(method)
    pair = ScoredPair(*sides, parsed, parsed.best(*sides))
    hit, slight = replace(pair.hit(1), rank=1, passages=pair.passages()), pair.method.least_score(SLIGHT_EVALUE, 1)
    if slight is not None and hit.score > slight and not _substantial(hit):
        return replace(hit, score=slight, evalue=SLIGHT_EVALUE)
    return hit


def _substantial(hit: Hit) -> bool:
    """Whether the passages would pass for evidence: enough shared notes, and not lost among others that differ."""
    longer = max(len(hit.query.lines[hit.query_line]), len(hit.work.lines[hit.work_line]))
    shared = sum(len(p.same) for p in hit.passages if len(p.same) >= LEAST_SAME * len(range(*p.query.notes)))
    return shared >= min(RUN_NOTES, longer)


def _in_tune(apart: Floats) -> tuple[Bools, int]:
    """Which pairs are the same in a key that may lie between two semitones, and the nearest transposition."""
    keys = np.arange(0, 12, 0.1)
    off = (apart - keys[:, None] + 6) % 12 - 6
    best = np.minimum(np.abs(off), IN_TUNE_SEMITONES).sum(axis=1).argmin()
    same = np.abs(off[best]) < IN_TUNE_SEMITONES
    in_key = np.floor(apart - off[best] + 0.55).astype(int)  # No key of the grid lies on this edge.
    return same, Counter(in_key[same].tolist()).most_common(1)[0][0]


def _span(line: Line, timeline: Timeline, notes: Int64s) -> Span:
    return spans(line, timeline, np.array([[notes.min(), notes.max() + 1]]))[0]


def _tempo_ratio(ours: Floats, theirs: Floats) -> float:
    """From the onsets of paired notes. Times are taken over four notes, which evens out swing and loose timing."""
    span = min(4, len(ours) - 1)
    times = ((onsets[span:] - onsets[: len(onsets) - span]).tolist() for onsets in (ours, theirs))
    ratios = sorted(a / b for a, b in zip(*times, strict=True) if a > 0 < b)
    return round(ratios[len(ratios) // 2], 3) if ratios else 1.0


def _mode_shift(moves: Int16s) -> int:
    """See `Passage.mode_shift`. `moves` has the semitones by which each changed note differs."""
    return next((way for way in (-1, 1) if np.count_nonzero(moves == way) >= max(MODE_NOTES, 0.8 * len(moves))), 0)


def _passed_over(notes: Int64s) -> tuple[int, ...]:
    return tuple(sorted(set(range(notes.min(), notes.max())).difference(notes.tolist())))
