"""Narrows a catalog down to the few hundred windows that are worth scoring.

`candidates` finds some thousands with the posting lists and FAISS. The method gives each a ceiling, and `promising`
keeps the highest. The limits here, called allowances, are for the whole catalog. Each shard gets its share of them, so
a query costs about the same however large the catalog grows.
"""

import numpy as np

from screening.arrays import Bools, Float64s, Floats, Int64s
from screening.catalog.index import Index
from screening.similarity.encoding import patterns
from screening.similarity.encoding.probe import Probe

USUAL_NOTES = 150
CANDIDATES, MOST_CANDIDATES = 6000, 40_000
"""The candidates for a query of `USUAL_NOTES`, and the most for any query. A short query gets far more, since it is
cheaper to align, and may share no seed at all with a variant of it."""
POSTINGS, LEAST_POSTINGS = 3_000_000, 50_000
"""How many entries of the posting lists one query reads, and the least in a shard, however small its share."""
CROWD = 20
"""If a shard has this many flagged works, they may have crowded out a work that matches other notes of the query. The
shard is then searched again with larger allowances."""
SEGMENTS, NEIGHBOURS = 128, 23
"""How many of the query's segments are looked up with FAISS, the rarest, and how many it finds for each."""
NEAREST = 400
"""How many of the windows that FAISS finds are candidates whatever the posting lists say."""
NEAR_VOTE = 1e-6
"""The vote for the other windows that FAISS finds. It is below any pattern's, so they only fill what room is left."""
SCORED = 250
"""How many candidates of a query of usual length go on to the exact stage, besides those that could be flagged."""
TRIES_PER_HIT = 4
"""Both stages pass on at least about this many windows for each hit that is asked for."""


def candidates(
    query: Probe, index: Index, share: float, hits: int, crowd: int = 0, among: Bools | None = None
) -> Int64s:
    """A query's candidates among a shard's windows, in rising order.

    Args:
        share: The shard's share of the catalog's notes, from 0 to 1.
        hits: How many hits are wanted.
        crowd: How many flagged works have been found here so far. Room is added for twice as many.
        among: Marks the windows to choose from, if they are fewer than all that are in the catalog.
    """
    live = index.live if among is None else among
    share *= query.share
    allowance = min(CANDIDATES * _brevity(query) ** 2.5, MOST_CANDIDATES)
    quota = max(_quota(share * allowance), TRIES_PER_HIT * hits) + 2 * crowd
    if quota >= len(live):
        return np.flatnonzero(live)
    votes = np.zeros(len(live), np.float32)
    hashes, weights = query.votes
    entries = max(int(POSTINGS * share), LEAST_POSTINGS) + 2 * crowd * len(hashes)
    patterns.vote(hashes, weights, *index.postings, entries, votes)
    votes *= index.vote_scale
    codes = index.segments.codes(query)[: _quota(SEGMENTS * share)]
    near = index.segments.nearest(codes, int(NEIGHBOURS * share**0.5) + 1)
    votes[near] = np.maximum(votes[near], NEAR_VOTE)
    votes[~live] = -1
    chosen = _best(votes, quota) | (votes == np.inf)
    chosen[near[: _quota(NEAREST * share)]] = True
    return np.flatnonzero(chosen & live)


def promising(query: Probe, ceilings: Float64s, share: float, hits: int, flagged_bits: float) -> Bools:
    """Marks the candidates to score: those with the highest ceilings, and all whose ceilings could be flagged."""
    share *= query.share
    quota = _quota(share * (SCORED * _brevity(query) ** 2.3 + TRIES_PER_HIT * hits))
    return np.asarray(_best(ceilings, quota) | (ceilings >= flagged_bits))


def _brevity(query: Probe) -> float:
    """How many times shorter than usual a query is, from 0.8 to 3."""
    return float(min(max(USUAL_NOTES / query.bits.shape[1], 0.8), 3))


def _quota(fair_share: float) -> int:
    """A shard's share of an allowance, plus two standard deviations, since the best windows are not spread evenly."""
    return int(fair_share + 2 * fair_share**0.5) + 1


def _best(values: Floats, count: int) -> Bools:
    """Marks the highest values. Ties go to the first, which a partition alone does not promise on every processor."""
    least = np.partition(values, -count)[-count] if count < len(values) else -np.inf
    marks = values > least
    marks[np.flatnonzero(values == least)[: count - np.count_nonzero(marks)]] = True
    return np.asarray(marks)
