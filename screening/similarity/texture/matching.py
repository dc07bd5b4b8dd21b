"""The stretches that two textures share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.notes import ranges
from screening.similarity.texture.fingerprints import Fingerprints, fingerprints
from screening.similarity.texture.following import follow
from screening.similarity.texture.streams import Streams

MOST_PLACES = 8
"""A fingerprint is followed from no more of its places in the other piece."""
MOST_VISITS = 3
"""A place is no longer started from once it lies in this many traces, of which the best will do."""
MOST_RATIO = 8.0
"""Note values differ by no more than this factor."""
LEAST_TOTAL = 14.0
"""A trace with a lower total is little more than the fingerprint that it grew from."""


@dataclass(frozen=True, eq=False)
class Printed:
    """A piece's streams with their fingerprints."""

    streams: Streams

    @cached_property
    def prints(self) -> Fingerprints:
        return fingerprints(self.streams)

    @cached_property
    def by_key(self) -> Int64s:
        """The order that sorts the fingerprints by key."""
        return np.argsort(self.prints.key, kind="stable")

    @cached_property
    def keys(self) -> Int64s:
        """Its different keys, in the order in which they first come."""
        first = np.diff(self.prints.key[self.by_key], prepend=-1) != 0
        return np.asarray(self.prints.key[np.sort(self.by_key[first])])


class Stretch(NamedTuple):
    """Notes of the query and of the work that correspond, chord by chord."""

    query: Int64s
    work: Int64s
    chord: Int64s
    """For each pair of notes, a number that those of one chord share."""
    total: float
    """As in `Trace`."""


def stretches(query: Printed, work: Printed, tries: int) -> Iterator[Stretch]:
    """Where a stream of the query lies in the work, and then where a stream of the work lies in the query.

    Each direction is followed from at most `tries` fingerprints.
    """
    yield from _stretches(query, work, tries)
    yield from (one._replace(query=one.work, work=one.query) for one in _stretches(work, query, tries))


def _stretches(ours: Printed, theirs: Printed, tries: int) -> Iterator[Stretch]:
    streams, traces = ours.streams, 0
    visits, last_partner = np.zeros(len(streams.note), np.int64), np.full((MOST_VISITS, len(streams.note)), -1)
    for place, partner, ratio, slack in _seeds(ours, theirs):
        if visits[place] >= MOST_VISITS or partner in last_partner[:, place].tolist():
            continue
        places, partners, total = follow(streams, theirs.streams, place, partner, ratio, slack)
        if total >= LEAST_TOTAL:
            last_partner[visits[places] % MOST_VISITS, places] = partners
            visits[places] += 1
            yield Stretch(streams.note[places], partners, streams.chord[places], total)
        if (traces := traces + 1) == tries:
            return


def _seeds(ours: Printed, theirs: Printed) -> Iterator[tuple[int, int, float, float]]:
    """The arguments of `follow` for each pair of equal fingerprints.

    Each of our keys has a turn before any has a second, and those that the other piece repeats least go first.
    """
    keys = theirs.prints.key[theirs.by_key]
    first = np.searchsorted(keys, ours.prints.key)
    count = np.searchsorted(keys, ours.prints.key, side="right") - first
    shared = np.flatnonzero(count)
    shared = shared[np.argsort(first[shared], kind="stable")]
    turn = np.arange(len(shared)) - np.searchsorted(first[shared], first[shared])
    shared = shared[np.lexsort((shared, count[shared], turn))]
    count = np.minimum(count[shared], MOST_PLACES)
    own, other = np.repeat(shared, count), theirs.by_key[ranges(first[shared], count)]
    (our_span, our_spread), (their_span, their_spread) = _timing(ours, own), _timing(theirs, other)
    ratio = their_span / our_span
    slack, usable = np.maximum(our_spread * ratio, their_spread), (ratio <= MOST_RATIO) & (ratio * MOST_RATIO >= 1)
    columns = ours.prints.first[own], theirs.streams.note[theirs.prints.first[other]], ratio, slack
    return zip(*(column[usable].tolist() for column in columns), strict=True)


def _timing(piece: Printed, rows: Int64s) -> tuple[Float64s, Float64s]:
    """How long some fingerprints last, and the spreads of their streams."""
    streams, first, last = piece.streams, piece.prints.first[rows], piece.prints.last[rows]
    spread = streams.spread[np.searchsorted(streams.start, first, side="right") - 1]
    return np.maximum(streams.onset[streams.note[last]] - streams.onset[streams.note[first]], spread), spread
