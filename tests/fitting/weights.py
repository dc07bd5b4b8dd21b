"""Fits the loose alignment's weights to rank related tunes first.

A round takes the scores as linear in the weights, and descends a smooth count of the works that outrank each relative.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from screening.similarity.default import significance
from screening.similarity.model import Weights

SHARES = {"court": 1.3, "families": 0.8, "versions": 0.5}
"""Each set's weight in the loss."""
KEPT = 150
ROUNDS, PROBE, PULL = 5, 0.15, 0.003
"""The fit is pulled towards where it starts."""


def loose_bits(model, weights, pool):
    measures = pool.measures(replace(model, weights=Weights(*weights)))
    return significance.strict_and_loose(model, measures, *pool.sizes()[:2])[1]


def narrowed(model, weights, pool):
    """The pool with only the relatives and the works that come closest to them."""
    closest = np.argsort(-loose_bits(model, weights, pool), kind="stable")[:KEPT]
    return pool.keeping(np.union1d(closest, np.flatnonzero(pool.stands_for == 0)))


def linearised(model, weights, pool):
    bits = loose_bits(model, weights, pool)
    return bits, np.array(
        [loose_bits(model, weights + PROBE * unit, pool) - bits for unit in np.eye(len(weights))]
    ) / PROBE


def gradient(pool, bits, slopes):
    """Of a loss that rises with the relatives' smoothed ranks, and levels off for the hopeless ones."""
    relative = pool.stands_for == 0
    above = 0.5 + 0.5 * np.tanh(2 * (bits[None, :] - bits[relative, None]))
    rank = above @ pool.stands_for
    pressure = sum(0.5 * scale / (rank + scale) ** 2 for scale in (5, 50))
    push = pressure[:, None] * 4 * above * (1 - above) * pool.stands_for / relative.sum()
    return slopes @ push.sum(axis=0) - slopes[:, relative] @ push.sum(axis=1)


def fit_weights(model, pools, threads):
    wide, start = [pool for pool in pools if pool.set in SHARES], np.array(model.weights)
    weights, share = start.copy(), {name: own / sum(p.set == name for p in wide) for name, own in SHARES.items()}
    for turn in range(ROUNDS):
        if turn % 2 == 0:
            narrow = list(threads.map(partial(narrowed, model, weights), wide))
        linear, step, speed = list(threads.map(partial(linearised, model, weights), narrow)), 0 * weights, 0 * weights
        for _ in range(60):
            own = zip(narrow, linear, strict=True)
            slope = sum(share[p.set] * gradient(p, bits + step @ slopes, slopes) for p, (bits, slopes) in own)
            speed = 0.7 * speed + slope + 0.15 * step + 2 * PULL * (weights + step - start)
            step -= 0.15 * speed
        weights = weights + step
    return Weights(*weights.round(2).tolist())


def ranking(pool, bits):
    """Whether a relative is first, whether one is in the top ten, and the average precision."""
    order = np.argsort(-bits, kind="stable")
    found = np.cumsum(np.maximum(pool.stands_for, 1)[order])[pool.stands_for[order] == 0]
    return found[0] == 1, found[0] <= 10, np.mean(np.where(found <= 100, np.arange(1, len(found) + 1) / found, 0))


def rank_loss(pool, bits):
    """The loss that `gradient` is of."""
    relative = pool.stands_for == 0
    rank = (0.5 + 0.5 * np.tanh(2 * (bits[None, :] - bits[relative, None]))) @ pool.stands_for
    return np.mean(sum(0.5 * rank / (rank + scale) for scale in (5, 50)))
