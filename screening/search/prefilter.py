"""The few thousand parts of a catalog that are worth aligning with a query: posting lists joined with FAISS.

The catalog as a whole gets a fixed allowance, and each shard its share of it, so a query costs about the same however
large the catalog grows.
"""

import numpy as np

from screening.catalog.index import Index
from screening.notes import Array
from screening.similarity import patterns
from screening.similarity.query import QueryPart

CANDIDATES, USUAL_NOTES = 6000, 150
"""The allowance for a query of usual length. A shorter one is cheaper to align and has fewer seeds, so it gets more."""
POSTINGS = 3_000_000
"""How many entries of the posting lists one query reads."""
SEGMENTS, NEIGHBOURS = 32, 24
"""How many of the query's segments are looked up with FAISS, the rarest, and how many it finds for each."""


def candidates(query: QueryPart, index: Index, share: float, hits: int) -> Array:
    """The candidates among a shard's parts, in order, for so many hits. The shard holds `share` of the notes."""
    allowance = share * CANDIDATES * min(max((USUAL_NOTES / query.bits.shape[1]) ** 1.3, 0.6), 5)
    quota = max(int(allowance + 2 * allowance**0.5), 4 * hits)
    if quota >= len(index.live):
        return np.flatnonzero(index.live)
    votes = np.zeros(len(index.live), np.float32)
    patterns.vote(*query.votes, *index.postings, int(POSTINGS * share), votes)
    votes *= index.vote_scale
    votes[~index.live] = -1
    least = np.partition(votes, -quota)[-quota]
    chosen = (votes > least) | (votes == np.inf)
    chosen[np.flatnonzero(votes == least)[: max(quota - np.count_nonzero(chosen), 0)]] = True
    chosen[index.segments.nearest(query.codes[: int(SEGMENTS * share**0.5) + 4], int(NEIGHBOURS * share**0.5) + 1)] = (
        True
    )
    return np.flatnonzero(chosen & index.live)
