"""The few hundred windows of a catalog that are worth scoring: posting lists and FAISS, then the cheap alignment.

The catalog as a whole gets a fixed allowance, and each shard its share of it, so a query costs about the same however
large the catalog grows.
"""

import numpy as np

from screening.arrays import Bools, Float64s, Floats, Int64s
from screening.catalog.index import Index
from screening.similarity.encoding import patterns
from screening.similarity.encoding.probe import Probe

USUAL_NOTES = 150
CANDIDATES, MOST_CANDIDATES = 6000, 40_000
"""The allowance for a query of usual length. A shorter one is cheaper to align, and may share no seed at all with a
variant of it, so it gets far more."""
POSTINGS, LEAST_POSTINGS = 3_000_000, 50_000
"""How many entries of the posting lists one query reads, and the least in a shard, however small its share."""
CROWD = 20
"""So many flagged works in a shard take enough of these allowances to keep a work that matches other notes out."""
SEGMENTS, NEIGHBOURS = 128, 23
"""How many of the query's segments are looked up with FAISS, the rarest, and how many it finds for each."""
NEAREST = 400
"""How many of the windows that FAISS finds are candidates whatever the posting lists say."""
NEAR_VOTE = 1e-6
"""Less than any pattern's vote. The other windows that FAISS finds take the places that the posting lists leave."""
SCORED = 250
"""How many candidates of a query of usual length go on to the exact stage, besides those that could be flagged."""
TRIES_PER_HIT = 4


def candidates(query: Probe, index: Index, share: float, hits: int, crowd: int = 0) -> Int64s:
    """The candidates among a shard's windows, in order, for so many hits. The shard holds `share` of the notes.

    A `crowd` of works that are known to be flagged is allowed for, and as many again.
    """
    allowance = min(CANDIDATES * _brevity(query) ** 2.5, MOST_CANDIDATES)
    quota = max(_quota(share * allowance), TRIES_PER_HIT * hits) + 2 * crowd
    if quota >= len(index.live):
        return np.flatnonzero(index.live)
    votes = np.zeros(len(index.live), np.float32)
    hashes, weights = query.votes
    entries = max(int(POSTINGS * share), LEAST_POSTINGS) + 2 * crowd * len(hashes)
    patterns.vote(hashes, weights, *index.postings, entries, votes)
    votes *= index.vote_scale
    codes = index.segments.codes(query)[: _quota(SEGMENTS * share)]
    near = index.segments.nearest(codes, int(NEIGHBOURS * share**0.5) + 1)
    votes[near] = np.maximum(votes[near], NEAR_VOTE)
    votes[~index.live] = -1
    chosen = _best(votes, quota) | (votes == np.inf)
    chosen[near[: _quota(NEAREST * share)]] = True
    return np.flatnonzero(chosen & index.live)


def promising(query: Probe, ceilings: Float64s, share: float, hits: int, flagged_bits: float) -> Bools:
    """Which candidates to score, given the most that each can score."""
    quota = _quota(share * (SCORED * _brevity(query) ** 2.3 + TRIES_PER_HIT * hits))
    return np.asarray(_best(ceilings, quota) | (ceilings >= flagged_bits))


def _brevity(query: Probe) -> float:
    return float(min(max(USUAL_NOTES / query.bits.shape[1], 0.8), 3))


def _quota(fair_share: float) -> int:
    """Chance gives a shard more or less than its share of the best."""
    return int(fair_share + 2 * fair_share**0.5) + 1


def _best(values: Floats, count: int) -> Bools:
    """Marks the highest values. Ties go to the first, which a partition alone does not promise on every processor."""
    least = np.partition(values, -count)[-count] if count < len(values) else -np.inf
    marks = values > least
    marks[np.flatnonzero(values == least)[: count - np.count_nonzero(marks)]] = True
    return np.asarray(marks)
