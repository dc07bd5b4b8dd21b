"""Fits the strict alignment's scores, so that disguised borrowings outscore the best chance hits of strangers."""

from dataclasses import replace

import numpy as np

from screening.similarity.default import significance
from tests.fitting.descent import descend
from tests.fitting.pairs import everything, source_pool

STEPS = {
    "kept": 0.1,
    "other_interval": 0.5,
    "one_for_two": 0.5,
    "changed": 0.5,
    "changed_bits": 0.1,
    "segment_floor": 0.5,
}
FALSE_ALARMS = np.array([0.015, 0.02, 0.03, 0.04, 0.05, 0.06, 0.08])
"""The borrowings that are found are counted at each of these rates. One rate alone would rest on a few strangers."""
TRIED, KEPT, SOFTNESS, PULL = 8, 3, 3.0, 2e-4


def likeness(model, pool):
    return significance.likenesses(model.terms, pool.measures(model), *pool.sizes()[:2])[0]


def best_of(model, pool, count):
    return pool.keeping(np.argsort(-likeness(model, pool), kind="stable")[:count])


def contest(model, ground, threads):
    """A function that gives the share of the ground's borrowings that a model finds."""

    def closest(window):
        pool = everything(ground, window, model)
        return best_of(model, pool.keeping(np.argsort(-pool.bounds(model)[0], kind="stable")[:TRIED]), KEPT)

    def best(model, pools):
        return np.array(list(threads.map(lambda pool: likeness(model, pool).max(), pools)))

    strangers = list(threads.map(closest, ground.queries("outsiders")))
    places = np.round(FALSE_ALARMS * len(strangers)).astype(int)
    strangers = [strangers[k] for k in np.argsort(-best(model, strangers), kind="stable")[: 4 * places[-1]]]
    borrowings = [best_of(model, source_pool(ground, window, model), 1) for window in ground.queries("borrowings")]

    def found(tried):
        bars = -np.sort(-best(tried, strangers))[places]
        return np.mean(0.5 + 0.5 * np.tanh((best(tried, borrowings)[:, None] - bars) / SOFTNESS))

    return found


def fit_edits(model, grounds, threads):
    contests = [contest(model, ground, threads) for ground in grounds]

    def loss(edits):
        away = sum(((getattr(edits, name) - getattr(model.edits, name)) / step) ** 2 for name, step in STEPS.items())
        return PULL * away - np.mean([found(replace(model, edits=edits)) for found in contests])

    return descend(loss, model.edits, STEPS)
