"""Corrects the alignments' passages with the close copies and verbatim runs that `copies` finds.

Without this, a passage that was copied note for note could be shown as shorter, or as changed.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from screening.arrays import Bools, Int16s, Int64s
from screening.similarity.default.copies import RUN_NOTES, Steps, close_copies, verbatim_runs
from screening.similarity.default.passages import BONUS, LEAST_BITS, LEAST_NOTES, with_changed_notes
from screening.similarity.encoding.patterns import SURE_PITCHES
from screening.similarity.method import Match

GAP_NOTES = 4
"""Two passages are joined if they have one key, follow each other in both lines, and are at most this many notes
apart."""
NEAR_NOTES = 24
"""A verbatim run within this many notes of a passage in both lines, about two bars, is shown even if it has few
bits."""


@dataclass(frozen=True, eq=False)
class _Draft:
    """A passage that may still be cut, joined or replaced. Its pairs are as in `Match.pairs`."""

    pairs: Int64s
    score: float
    shift: int
    """Semitones from the work's key to the query's, from 0 to 11."""
    same: Int64s
    """The query's notes that agree with their partners in that key."""
    remnant: bool = False
    """It was left over when a closer match replaced the rest of its passage, and is dropped if it is short."""

    @property
    def first(self) -> int:
        return int(self.pairs[0, 0])

    @property
    def last(self) -> int:
        return int(self.pairs[-1, 0])

    def overlaps(self, other: "_Draft") -> bool:
        return self.first <= other.last and other.first <= self.last

    def agreeing(self, among: Bools) -> int:
        """How many of the pairs that `among` marks have the same pitch class."""
        return len(set(self.pairs[among, 0].tolist()).intersection(self.same.tolist()))

    def same_within(self, other: "_Draft") -> int:
        """How many of its agreeing notes lie between the other's first and last note of the query."""
        return int(np.searchsorted(self.same, other.last, "right") - np.searchsorted(self.same, other.first))


def corrected(matches: list[Match], query: Steps, work: Steps) -> list[Match]:
    """The passages in the query's order, after close copies and then verbatim runs have replaced looser matches."""
    passages, runs = _Passages(query, work, matches), verbatim_runs(query, work)
    for pairs in _joined(close_copies(query, work, runs)):
        for in_one_key in passages.split_by_key(with_changed_notes(pairs)):
            passages.offer_copy(in_one_key)
    passages.tidy()
    shown = [pairs for pairs in runs if passages.linked[pairs[:, 0]].all()]
    for offered in (runs, shown):  # A run that is shown whole at first may lose a note when overlaps are settled.
        for pairs in offered:
            passages.offer_run(pairs)
        passages.tidy()
        passages.settle_overlaps()
    return [Match(draft.pairs, draft.score) for draft in passages.drafts]


class _Passages:
    """The passages of two lines. They share no query note."""

    def __init__(self, query: Steps, work: Steps, matches: list[Match]) -> None:
        self.query, self.work = query, work
        self.drafts = [self._draft(match.pairs, match.score) for match in matches]
        self.linked = np.zeros(len(query.pitch), np.bool_)
        """The query's notes that are shown as the same as the work's."""

    def split_by_key(self, pairs: Int64s) -> list[Int64s]:
        """A passage has one transposition, so a copy that changes key is cut where it does."""
        shifts = self._shifts(pairs)
        edges = np.flatnonzero(np.diff(shifts, prepend=-1, append=-1))
        steady = edges[:-1][np.diff(edges) >= RUN_NOTES]
        return np.split(pairs, [after for before, after in pairwise(steady) if shifts[before] != shifts[after]])

    def offer_copy(self, pairs: Int64s) -> None:
        """Add a close copy, unless a longer passage shows as much, or it has few bits and overlaps no passage."""
        copy = self._draft(pairs)
        rivals = [draft for draft in self.drafts if draft.overlaps(copy)]
        shown = any(len(p.same) > len(copy.same) + GAP_NOTES and p.same_within(copy) >= len(copy.same) for p in rivals)
        if not shown and (rivals or copy.score >= LEAST_BITS):
            self._lay(copy)

    def offer_run(self, pairs: Int64s) -> None:
        """Add a verbatim run whose notes the passages show as changed, or leave out."""
        missing = pairs[~self.linked[pairs[:, 0]], 0]
        if not len(missing):
            return
        run = self._draft(pairs)
        rivals = [draft for draft in self.drafts if draft.overlaps(run)]
        crossed = sum(np.count_nonzero((missing >= draft.first) & (missing <= draft.last)) for draft in rivals)
        # One changed note may make a copy equal another verse, and a note or two at its end may match there by chance.
        wronged = crossed > 1 or len(missing) >= LEAST_NOTES
        tuneful = len(set(self.query.pitch[pairs[:, 0]].tolist())) >= SURE_PITCHES
        telling = run.score >= LEAST_BITS or (tuneful and (rivals or any(_near(run, p) for p in self.drafts)))
        if (wronged and telling) or any(_holds(run, draft) for draft in rivals):
            self._lay(run)

    def tidy(self) -> None:
        """Join the drafts that continue each other, and drop the small remnants."""
        self._join()
        self.drafts = [self._trimmed(p) for p in self.drafts if not p.remnant or len(p.same) >= RUN_NOTES]
        self._join()
        self._link()

    def settle_overlaps(self) -> None:
        """Where two neighbours use the same notes of the work, and only one has them exactly, trim the other."""
        for place in range(len(self.drafts) - 1):
            a, b = self.drafts[place : place + 2]
            if _near(a, b) and a.pairs[0, 1] < b.pairs[0, 1] <= a.pairs[-1, 1] < b.pairs[-1, 1]:
                tail, head = a.pairs[:, 1] >= b.pairs[0, 1], b.pairs[:, 1] <= a.pairs[-1, 1]
                for own, straying, other, held in ((place, tail, b, head), (place + 1, head, a, tail)):
                    draft = self.drafts[own]
                    agreeing, exact = draft.agreeing(straying), other.agreeing(held)
                    if exact == held.sum() and agreeing < min(exact, RUN_NOTES, len(draft.same) - 1):
                        self.drafts[own] = self._trimmed(self._rest(draft, draft.pairs[~straying]))
                        break
        self._link()

    def _link(self) -> None:
        self.linked[:] = False
        for draft in self.drafts:
            self.linked[draft.same] = True

    def _shifts(self, pairs: Int64s) -> Int16s:
        return np.asarray((self.query.pitch[pairs[:, 0]] - self.work.pitch[pairs[:, 1]]) % 12)

    def _draft(self, pairs: Int64s, score: float | None = None, *, remnant: bool = False) -> _Draft:
        """A draft of these pairs. If no score is given, it gets what the strict alignment gives its agreeing notes."""
        shifts = self._shifts(pairs)
        shift = int(np.bincount(shifts).argmax())
        ours, theirs = pairs[shifts == shift].T
        if score is None:
            bits = (self.query.bits[ours[1:]] + self.work.bits[theirs[1:]]) / 2
            score = float(np.sum(0.9 * bits + BONUS))
        return _Draft(pairs, score, shift, ours, remnant)

    def _rest(self, draft: _Draft, pairs: Int64s) -> _Draft:
        """What is left of a draft, with its share of the score."""
        rest = self._draft(pairs, 0.0, remnant=True)
        return replace(rest, score=draft.score * draft.same_within(rest) / len(draft.same))

    def _lay(self, new: _Draft) -> None:
        """Add a draft.

        Those that overlap it lose its query notes, and any nearby pairs that reuse its ends in the work.
        """
        drafts, (work_first, work_last) = [new], new.pairs[[0, -1], 1]
        for draft in self.drafts:
            if not draft.overlaps(new):
                drafts.append(draft)
                continue
            ours, theirs = draft.pairs.T
            before = (ours < new.first) & ~((ours >= new.first - GAP_NOTES) & _within_gap(theirs - work_first))
            after = (ours > new.last) & ~((ours <= new.last + GAP_NOTES) & _within_gap(work_last - theirs))
            self.linked[draft.same] = False
            for rest in (draft.pairs[before], draft.pairs[after]):
                if len(rest):
                    drafts.append(self._rest(draft, rest))
                    self.linked[drafts[-1].same] = True
        self.drafts, self.linked[new.same] = drafts, True

    def _join(self) -> None:
        joined: list[_Draft] = []
        for draft in sorted(self.drafts, key=lambda draft: draft.first):
            if joined and joined[-1].shift == draft.shift:
                before = joined[-1]
                down, across = (draft.pairs[0] - before.pairs[-1] - 1).tolist()
                if across >= 0 and max(down, across) <= GAP_NOTES:
                    between = before.pairs[-1] + np.arange(1, 1 + down * (down == across))[:, None]
                    pairs, remnant = np.vstack((before.pairs, between, draft.pairs)), before.remnant and draft.remnant
                    joined[-1] = self._draft(pairs, before.score + draft.score, remnant=remnant)
                    continue
            joined.append(draft)
        self.drafts = joined

    def _trimmed(self, draft: _Draft) -> _Draft:
        """The draft cut back so that it starts and ends on notes that agree."""
        ours = draft.pairs[:, 0]
        if len(draft.same) < 2 or (draft.same[0], draft.same[-1]) == (draft.first, draft.last):
            return draft
        return self._draft(draft.pairs[(ours >= draft.same[0]) & (ours <= draft.same[-1])], draft.score)


def _joined(copies: Iterable[Int64s]) -> list[Int64s]:
    """The copies, with those joined that go on in step. A long query is searched in blocks, which cut a copy up."""
    joined: list[Int64s] = []
    for pairs in copies:
        down, across = pairs[0] - joined[-1][-1] if joined else (0, 0)
        if 0 < down == across <= RUN_NOTES:
            joined[-1] = np.vstack((joined[-1], joined[-1][-1] + np.arange(1, down)[:, None], pairs))
        else:
            joined.append(pairs)
    return joined


def _within_gap(notes: Int64s) -> Bools:
    return np.asarray((notes >= 0) & (notes < GAP_NOTES))


def _near(run: _Draft, draft: _Draft) -> bool:
    """Whether they are in one key, and close together in both lines."""
    apart = np.maximum(run.pairs[0] - draft.pairs[-1], draft.pairs[0] - run.pairs[-1])
    return run.shift == draft.shift and bool(apart.max() <= NEAR_NOTES)


def _holds(run: _Draft, draft: _Draft) -> bool:
    """Whether the run covers the whole draft, or pairs most of the notes that they share just as the draft does."""
    own = draft.pairs[(draft.pairs[:, 0] >= run.first) & (draft.pairs[:, 0] <= run.last)]
    follows = np.count_nonzero(own[:, 1] - own[:, 0] == run.pairs[0, 1] - run.first)
    return len(own) == len(draft.pairs) or bool(run.shift == draft.shift and 2 * follows > len(own))
