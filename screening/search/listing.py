"""Chooses which of a query's hits are listed.

A place is room for one hit in the list. `--top` limits the places for each stretch of the query, not for the query as a
whole. So a flagged work can only be left out in favour of better ones that match the same notes. Open hits have places
of their own, apart from explained and decided ones. A flagged work that gets no place is counted, in `Hit.left_out`, on
the listed hit that is most like it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

import numpy as np

from screening.arrays import Bools, Int16s
from screening.search.hits import Hit, Passage
from screening.search.runs import interval_runs, intervals
from screening.search.settings import Settings

STRETCH_NOTES = 8
"""A hit gets a place if at least this many of its query notes, or half of them, are matched by fewer listed hits than
there are places. Fewer such notes may only be those by which its passages happen to run further than the others'."""
COPY_SHARE = 0.5
"""Two lines are copies of one song if this share of the longer one's `interval_runs` is in both."""


@dataclass(eq=False)
class _Applicant:
    """A hit that competes for a place."""

    hit: Hit
    find_passages: Callable[[Hit], tuple[Passage, ...]]
    left_out: int = 0
    original: "_Applicant | None" = None
    """The first listed hit on the same song, if this is not it."""

    @cached_property
    def passages(self) -> tuple[Passage, ...]:
        return self.find_passages(self.hit)

    @cached_property
    def notes(self) -> Bools:
        """Marks the notes of the query's line that it matches: all of them, if no passage says which."""
        marks = np.full(len(self.hit.query.lines[self.hit.query_line]), not self.passages)
        for passage in self.passages:
            marks[slice(*passage.query.notes)] = True
        return marks

    @property
    def pitch(self) -> Int16s:
        """The pitches of the work's line."""
        return self.hit.work.lines[self.hit.work_line].pitch

    @cached_property
    def runs(self) -> set[bytes]:
        return interval_runs(self.pitch)

    @property
    def day(self) -> date:
        return self.hit.work.metadata.registered or date.max

    def is_copy_of(self, other: "_Applicant") -> bool:
        return len(self.runs & other.runs) >= COPY_SHARE * max(len(self.runs), len(other.runs), 1)


@dataclass
class _Places:
    """The places for the open hits on one line of a query, or for the others."""

    settings: Settings
    listed: list[_Applicant] = field(default_factory=list)
    losers: list[tuple[_Applicant, _Applicant]] = field(default_factory=list)
    """Each refused hit, with the listed one that it was counted on."""
    refused: dict[tuple[bytes, float], _Applicant] = field(default_factory=dict)
    """For the intervals and score of each refused hit, the listed hit that it was counted on. An exact copy of a
    refused work is then refused at once, without finding its passages."""

    def admit(self, applicant: _Applicant, *, assured: bool) -> bool:
        """Give a flagged hit a place, or count it as left out. One that is `assured` gets a place in any case."""
        key = intervals(applicant.pitch), round(applicant.hit.score, 3)
        if (rival := self.refused.get(key) or self._rival(applicant)) and not assured:
            self.refused[key] = rival
            self.losers.append((applicant, rival))
            rival.left_out += 1
            return False
        self.listed.append(applicant)
        return True

    def oldest_copies(self) -> Iterator[_Applicant]:
        """For each song, the oldest copy that was refused, if it is older than all listed ones. It is listed too."""
        by_song: dict[_Applicant, list[tuple[_Applicant, _Applicant]]] = {}
        for applicant, rival in self.losers:
            by_song.setdefault(rival.original or rival, []).append((applicant, rival))
        for song, losers in by_song.items():
            applicant, rival = min(losers, key=lambda loser: loser[0].day)
            if applicant.day < min(one.day for one in self.listed if (one.original or one) is song):
                rival.left_out -= 1
                yield applicant

    def _rival(self, applicant: _Applicant) -> _Applicant | None:
        """None if there is a place for this hit. Otherwise the listed hit that shares most query notes with it."""
        copies = []
        if self.settings.places_per_song < self.settings.places:
            applicant.original = next(
                (one for one in self.listed if not one.original and applicant.is_copy_of(one)), None
            )
            copies = [one for one in self.listed if applicant.original in (one, one.original or one)]
        for rivals, places in ((copies, self.settings.places_per_song), (self.listed, self.settings.places)):
            if len(rivals) >= places:
                shared = np.array([one.notes[applicant.notes] for one in rivals])
                if np.count_nonzero(shared.sum(axis=0) < places) < min(STRETCH_NOTES, shared.shape[1] / 2):
                    return rivals[int(shared.sum(axis=1).argmax())]
        return None


def choose(ranked: Sequence[Hit], find_passages: Callable[[Hit], tuple[Passage, ...]], settings: Settings) -> list[Hit]:
    """The hits to list, with their ranks and passages, from those of one query in order of significance."""
    listed: list[_Applicant] = []
    places: dict[tuple[bool, int], _Places] = {}
    for rank, hit in enumerate(ranked, 1):
        applicant, assured = _Applicant(hit, find_passages), rank <= min(settings.at_least, settings.places)
        if hit.evalue is not None and hit.evalue > settings.max_evalue and not assured:
            continue
        own = places.setdefault((hit.open, hit.query_line), _Places(settings))
        if own.admit(applicant, assured=assured) if hit.flagged else rank <= settings.places:
            listed.append(applicant)
    if settings.top is None:  # The original must not lose its place to its covers.
        order = {hit: place for place, hit in enumerate(ranked)}
        listed = sorted(
            [*listed, *(one for own in places.values() for one in own.oldest_copies())], key=lambda e: order[e.hit]
        )
    return [
        replace(
            applicant.hit,
            rank=rank,
            left_out=applicant.left_out,
            passages=applicant.passages if settings.evidence else (),
        )
        for rank, applicant in enumerate(listed, 1)
    ]
