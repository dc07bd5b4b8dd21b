"""The few thousand parts of a catalog that are worth aligning with a query: posting lists joined with FAISS.

The catalog as a whole gets a fixed allowance, and each shard its share of it, so a query costs about the same however
large the catalog grows.
"""

import numpy as np

from screening.catalog.index import Index
from screening.notes import Array
from screening.similarity import patterns
from screening.similarity.query import QueryPart

CANDIDATES = 3000
"""For a query of `USUAL_NOTES`. A shorter one is cheaper to align and has fewer seeds, so it gets more."""
USUAL_NOTES = 150
POSTINGS = 1_000_000
"""How many entries of the posting lists one query reads."""
NEIGHBOURS = 12
"""How many segments FAISS finds for each of the query's."""
COMMON_BITS = 5.0
"""Seeds vote with their bits above this."""


def candidates(query: QueryPart, index: Index, share: float) -> Array:
    """The candidates among a shard's parts, in order. The shard holds `share` of the catalog's notes."""
    lines = index.parts.contours
    allowance = CANDIDATES * min(max(USUAL_NOTES / query.bits.shape[1], 0.7), 4)
    quota = int(allowance * share + 3 * (allowance * share) ** 0.5) + 1
    if quota >= len(lines):
        return np.flatnonzero(index.live)
    keys, bits = query.seeds
    votes = np.zeros(len(lines), np.float32)
    patterns.vote(keys, np.maximum(bits - COMMON_BITS, 0), *index.postings, int(POSTINGS * share), votes)
    votes *= index.vote_scale
    votes[index.segments.nearest(query.codes, int(NEIGHBOURS * share) + 1)] = np.inf
    counted = votes[np.isfinite(votes)]
    least = np.partition(counted, -quota)[-quota] if len(counted) > quota else -1
    return np.flatnonzero((votes > least) & index.live)
