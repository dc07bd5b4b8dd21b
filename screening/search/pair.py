"""One query against one work: its score, and its passages placed in bars and seconds."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Self

import numpy as np

from screening.notes import Array, Line, Notes, Timeline
from screening.search.hits import Hit, Passage, Span
from screening.search.settings import Settings
from screening.similarity import significance
from screening.similarity.contours import PART_NOTES
from screening.similarity.copies import RUN_NOTES, Steps
from screening.similarity.corrections import corrected
from screening.similarity.method import Match, Method
from screening.similarity.methods import DEFAULT, parse
from screening.similarity.parts import Parts
from screening.similarity.query import QueryPart
from screening.similarity.rarity import Rarity, prior
from screening.works import Batch, Work

if TYPE_CHECKING:
    from screening.catalog.snapshot import Snapshot

FURTHER_PARTS_BITS = 30.0
"""In long lines, the score from which a further pair of parts adds its passages to those of the best pair."""
MOST_PASSAGES = 40
"""For each part's worth of the query's notes."""
ASSUMED_SAMENESS = 8.0
"""`compare` has no catalog to tell it how alike the style's tunes are, and two works that someone compares are usually
of one style. With this, about 1% of unrelated pop songs of a style are flagged (tests.benchmarks.false_flags)."""
SLIGHT_BITS = 5.0
"""The most that `compare` gives a pair that shares only a few notes: an evalue of 0.03, which is not flagged."""
LEAST_SAME = 0.25
"""The share of a passage's notes that must agree for them to count there. Variants of one folk tune go this low."""
EARLY = 0.1
"""Quarter notes by which a played note may come before the bar that it belongs to."""


@dataclass(frozen=True, eq=False)
class Side:
    """A work, ready to be either side of many pairs."""

    work: Work
    rarity: Rarity

    @cached_property
    def parts(self) -> Parts:
        return Parts.of_lines(self.work.lines)

    @cached_property
    def asked(self) -> list[QueryPart]:
        return [QueryPart(self.parts.contours, part, self.rarity) for part in range(len(self.parts.line))]

    @cached_property
    def notes(self) -> Notes:
        return Batch.of([self.work]).notes()

    def steps(self, line: int) -> Steps:
        """One of its lines, whole, with the bits that its parts give each note."""
        bits = np.zeros(len(self.work.lines[line]))
        for part in np.flatnonzero(self.parts.line == line)[::-1]:
            first, own = self.parts.contours.first_note[part], self.asked[part].bits.sum(axis=0)
            bits[first : first + len(own)] = own
        return Steps.of(self.work.lines[line], bits)


@dataclass(frozen=True, eq=False)
class LinePair:
    """A line of the query against a line of the work, by a published method or, with None, the default one."""

    query: Side
    work: Side
    query_line: int
    work_line: int
    method: Method | None

    @classmethod
    def best(cls, query: Side, work: Side, method: Method | None) -> Self:
        """The pair of lines with the highest score."""
        lines = product(range(len(query.work.lines)), range(len(work.work.lines)))
        return max((cls(query, work, *pair, method) for pair in lines), key=lambda pair: pair.score)

    @cached_property
    def score(self) -> float:
        if self.method is None:
            return self._partners[0][0]
        return float(self.method.scorer(self.work.notes)(self._notes[0], np.array([self.work_line]), 1)[0])

    def matching(self) -> tuple[Array, float] | None:
        """The edge weights between the lines' segments and the total of their matching, if the method has one."""
        if self.method is not None:
            return self.method.matching(*self._notes)
        _, query, part = self._partners[0]
        return query.matching(self.work.parts.contours, part)

    def passages(self) -> tuple[Passage, ...]:
        """Where the lines are alike, the strongest passage first."""
        matches = self._matches() if self.method is None else self.method.matches(*self._notes)
        most = MOST_PASSAGES * (1 + len(self.query.work.lines[self.query_line]) // PART_NOTES)
        return tuple(self._passage(match) for match in matches[:most])

    @cached_property
    def _notes(self) -> tuple[Notes, Notes]:
        return self.query.notes.line(self.query_line), self.work.notes.line(self.work_line)

    @cached_property
    def _partners(self) -> list[tuple[float, QueryPart, Array]]:
        """Each part of the query's line with its best part of the work's, and their score. The best come first."""
        works, partners = self.work.parts, []
        parts = np.flatnonzero(works.line == self.work_line)
        for own in np.flatnonzero(self.query.parts.line == self.query_line):
            query = self.query.asked[own]
            score, part = query.best(works.contours, parts)
            partners.append((score - float(works.handicap[part[0]] + self.query.parts.handicap[own]), query, part))
        return sorted(partners, key=lambda partner: -partner[0])

    def _matches(self) -> list[Match]:
        """The parts' alignments, corrected by what the whole lines have note for note."""
        query, work = self.query.steps(self.query_line), self.work.steps(self.work_line)
        return sorted(corrected(self._aligned(), query, work), key=lambda match: -match.score)

    def _aligned(self) -> list[Match]:
        """Parts overlap, so a later one's passages give up the notes that are taken."""
        free, found = np.ones(len(self.query.work.lines[self.query_line]), np.bool_), []
        for place, (score, query, part) in enumerate(self._partners):
            for match in (
                query.matches(self.work.parts.contours, part) if not place or score >= FURTHER_PARTS_BITS else ()
            ):
                if len(pairs := match.pairs[free[match.pairs[:, 0]]]) > 1:
                    free[pairs[0, 0] : pairs[-1, 0] + 1] = False
                    found.append(Match(pairs, match.score))
        return found

    def _passage(self, match: Match) -> Passage:
        query, work = self.query.work.lines[self.query_line], self.work.work.lines[self.work_line]
        ours, theirs = match.pairs.T
        apart = query.pitch[ours] - work.pitch[theirs]
        same = apart % 12 == np.bincount(apart % 12).argmax()
        transposition = Counter(apart[same].tolist()).most_common(1)[0][0]
        return Passage(
            query=_span(query, self.query.work.timeline, ours),
            work=_span(work, self.work.work.timeline, theirs),
            score=match.score,
            transposition=transposition,
            tempo_ratio=_tempo_ratio(np.diff(query.onset[ours]), np.diff(work.onset[theirs])),
            same=tuple(map(tuple, match.pairs[same].tolist())),
            changed=tuple(map(tuple, match.pairs[~same].tolist())),
            added=_passed_over(ours),
            dropped=_passed_over(theirs),
        )


def compare(query: Work, work: Work, method: str = DEFAULT) -> Hit:
    """How alike two works are. The evalue is that of a catalog of this one work: the chance of such a score."""
    rarity, published = replace(prior(), sameness=ASSUMED_SAMENESS), parse(method)
    pair = LinePair.best(Side(query, rarity), Side(work, rarity), published)
    hit = Hit(query, work, 1, pair.score, None, pair.query_line, pair.work_line, pair.passages())
    if published is not None:
        return hit
    score = hit.score if _substantial(hit) else min(hit.score, SLIGHT_BITS)
    return replace(hit, score=score, evalue=significance.evalue(score, 1))


def _substantial(hit: Hit) -> bool:
    """Whether the passages would pass for evidence: enough shared notes, and not lost among others that differ."""
    longer = max(len(hit.query.lines[hit.query_line]), len(hit.work.lines[hit.work_line]))
    shared = sum(len(p.same) for p in hit.passages if len(p.same) >= LEAST_SAME * len(range(*p.query.notes)))
    return shared >= min(RUN_NOTES, longer)


def matching(
    snapshot: "Snapshot", query: Work, work: Work, query_line: int, work_line: int, method: str
) -> tuple[float, Array | None, float]:
    """A hit's score, worked out afresh, with its matching's edge weights and total if the method has one."""
    from screening.search.scope import Scope

    scope = Scope.of(snapshot, Settings(method=method))
    pair = LinePair(Side(query, scope.rarity), Side(work, scope.rarity), query_line, work_line, scope.method)
    weights, total = pair.matching() or (None, 0.0)
    return pair.score, weights, total


def _span(line: Line, timeline: Timeline, notes: Array) -> Span:
    first, last = int(notes[0]), int(notes[-1])
    onsets = line.onset[[first, last]]
    runs, seconds = timeline.bar_runs(*onsets + EARLY), timeline.seconds(onsets + np.array([0, line.duration[last]]))
    return Span((first, last + 1), (runs[0][0], runs[-1][1]), (float(seconds[0]), float(seconds[1])), runs)


def _tempo_ratio(query_times: Array, work_times: Array) -> float:
    ratios = sorted(a / b for a, b in zip(query_times.tolist(), work_times.tolist(), strict=True) if a > 0 < b)
    return round(ratios[len(ratios) // 2], 3) if ratios else 1.0


def _passed_over(notes: Array) -> tuple[int, ...]:
    return tuple(sorted(set(range(notes[0], notes[-1])).difference(notes.tolist())))
