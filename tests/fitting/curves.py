"""Fits the terms that make the two likenesses, and the curves that turn each into bits."""

from dataclasses import replace

import numpy as np

from screening.similarity.default import significance
from screening.similarity.default.exact import BACKWARDS_MEASURE
from screening.similarity.model import Curve
from tests.fitting.descent import descend
from tests.fitting.grounds import STRANGERS
from tests.fitting.weights import SHARES, rank_loss

CURVE_BITS = (2.0, 6.0, 12.0, 17.0)
"""The scores at which each curve is read off the strangers. Higher ones are too rare to count, and are often real
quotations, so a curve goes straight on from there."""
FLAGGED_BITS = np.log2(36_520 / 0.01) + 2
"""A flag in the background, and about what calibration takes off there."""
LEVEL_BITS = (12.0, 15.0)
"""Strangers of every length should pass these scores equally often. Higher ones are too rare to count."""
POWER, LEVELNESS = 2.0, 0.1
"""The weights in the loss of missed borrowings and false alarms, and of the lengths' disagreement."""
FALSE_ALARM = 4
"""How many misses a false alarm is as bad as."""
STEPS = {"matching": 0.05, "strict_size": 0.1, "loose_size": 0.01, "strict_in_loose": 0.03}
PULL = 1e-4
"""The loss is nearly flat in some terms, so each is pulled towards where it starts."""
HIGH_SHARE = 0.01


def exceeded(values, weights, shares):
    """The values that these shares of the weight lie above."""
    order = np.argsort(-values, kind="stable")
    return np.interp(shares, (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum(), values[order])


def with_backwards(model, pairs):
    """The model with what is high backwards, among strangers of about the usual size."""
    own = pairs.of("first 48")
    scaled = pairs.measures[BACKWARDS_MEASURE] * significance.loose_scale(
        model.terms, pairs.query_size, pairs.work_size
    )
    high = exceeded(scaled[own], pairs.stands_for[own], HIGH_SHARE)
    return replace(model, terms=model.terms._replace(high_backwards=float(round(high))))


def with_curves(model, pairs):
    own = pairs.of(*STRANGERS)
    sizes, weights = (pairs.query_size[own], pairs.work_size[own]), pairs.stands_for[own]
    strict, loose = significance.likenesses(model.terms, pairs.measures[:, own], *sizes)
    return replace(model, strict_curve=curve(strict, weights), loose_curve=curve(loose, weights))


def curve(likeness, weights):
    return through(exceeded(likeness, weights, 1 / (1 + 2 ** np.array(CURVE_BITS))), CURVE_BITS)


def through(likeness, bits):
    points = likeness.round(1)
    slopes = (np.diff(bits) / np.diff(points)).round(2)
    return Curve(tuple(points.tolist()), bits, tuple(slopes[[0, -1]].tolist()))


def scores(model, pairs):
    """Without the ceiling."""
    return np.logaddexp2(*significance.strict_and_loose(model, pairs.measures, pairs.query_size, pairs.work_size))


def chance_hits(pairs, bits, least):
    """For each length of stranger, the share of its pairs with so many bits."""
    return np.array([np.average(bits[own] >= least, 0, pairs.stands_for[own]) for own in map(pairs.of, STRANGERS)])


def flagged(bits):
    """The share of these scores that are flagged, smoothed."""
    return np.mean(0.5 + 0.5 * np.tanh((np.array(bits) - FLAGGED_BITS) / 2))


def loss(model, pairs):
    bits = scores(with_curves(model, pairs), pairs)
    by_set, sources, strangers = {name: [] for name in SHARES}, [], []
    for pool, own in zip(pairs.pools, pairs.split(bits), strict=True):
        if pool.set in SHARES:
            by_set[pool.set].append(rank_loss(pool, own))
        elif pool.set == "borrowings":
            sources.append(own.max())
        if pool.set in STRANGERS:
            strangers.append(own.max())
    errors = 1 - flagged(sources) + FALSE_ALARM * flagged(strangers)
    uneven = np.mean([np.var(np.log(chance_hits(pairs, bits, least) + 1e-9)) for least in LEVEL_BITS])
    return sum(SHARES[name] * np.mean(own) for name, own in by_set.items()) + POWER * errors + LEVELNESS * uneven


def fit_terms_and_curves(model, pairs):
    model = with_backwards(model, pairs)

    def pulled(terms):
        away = sum(((getattr(terms, name) - getattr(model.terms, name)) / step) ** 2 for name, step in STEPS.items())
        return loss(replace(model, terms=terms), pairs) + PULL * away

    terms = descend(pulled, model.terms, STEPS)
    return with_curves(with_backwards(replace(model, terms=terms), pairs), pairs)
