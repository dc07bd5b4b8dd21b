"""Fits the cheap alignment's weights, and the ceiling: as low as it can be while few strong pairs are held down."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from screening.similarity.default import significance
from screening.similarity.model import ScanWeights
from tests.fitting.descent import descend
from tests.fitting.grounds import STRANGERS
from tests.fitting.pairs import Pairs

FLOORS = (12.0, 15.0, 18.5, 25.0)
"""Scores that a search may have to reach: from a tenth hit in the background to a flag among 300,000 works."""
STRICT_KEPT, LOOSE_KEPT = 0.995, 0.95
"""The share of the strong pairs that each bound is to lie above. Higher shares make a search slower."""
LOOSE_STEPS = {
    "loose": 0.005,
    "loose_size": 0.01,
    "strict": 0.01,
    "query_size": 0.1,
    "work_size": 0.1,
    "unequal_sizes": 0.1,
}
SCAN_STEP, SCAN_EVERY, SCAN_WINDOWS = 0.05, 4, 150
"""The cheap alignment is fitted on every fourth pool's most alike windows."""


def fit_scan(model, pairs, threads):
    """The weights with which the cheap scores best predict the loose likeness, by least squares."""
    bits = pairs.split(significance.strict_and_loose(model, pairs.measures, pairs.query_size, pairs.work_size)[1])
    chosen = [
        (pool, np.argsort(-own, kind="stable")[:SCAN_WINDOWS], own)
        for pool, own in zip(pairs.pools, bits, strict=True)
        if pool.set != "borrowings"
    ][::SCAN_EVERY]
    pools = [pool.keeping(rows) for pool, rows, _ in chosen]
    wanted = np.concatenate([own[rows] for _, rows, own in chosen]).clip(None, FLOORS[-1])
    query, work, _ = np.concatenate([pool.sizes() for pool in pools], axis=1)
    scale = np.sqrt(significance.loose_scale(model.terms, query, work))

    def loss(scan):
        strict, _, loose = np.concatenate(
            list(threads.map(lambda p: p.scans(replace(model, scan=scan)), pools)), axis=1
        )
        terms = np.c_[loose * scale, strict, query, work, np.minimum((query - work) ** 2, 6), np.ones(len(query))]
        return np.linalg.lstsq(terms, wanted)[1][0]

    return descend(loss, model.scan, dict.fromkeys(ScanWeights._fields, SCAN_STEP))


def fit_ceiling(model, pairs: Pairs, scans):
    sizes = pairs.query_size, pairs.work_size
    strict_likeness = significance.likenesses(model.terms, pairs.measures, *sizes)[0]
    strict, loose = significance.strict_and_loose(model, pairs.measures, *sizes)
    strangers = pairs.of(*STRANGERS)

    def passing(bits):
        """The mean logarithm of the share of strangers that a search would score, to list hits or only to flag them."""
        passed = 0.5 + 0.5 * np.tanh(bits[strangers] - np.array(FLOORS)[:, None])
        return np.log(passed @ pairs.stands_for[strangers]).mean()

    def with_slack(ceiling):
        """The ceiling with the slack that keeps enough strong pairs, and its bound in bits."""
        bound = significance.strict_bound(ceiling._replace(slack=0.0), model.terms, scans, *sizes, pairs.work_notes)
        slack = _margin(strict_likeness - bound, strict, STRICT_KEPT)
        return ceiling._replace(slack=slack), model.strict_curve(bound + slack)

    def with_offset(ceiling):
        bound = significance.loose_bound(ceiling._replace(offset=0.0), scans, *sizes)
        offset = _margin(loose - bound, loose, LOOSE_KEPT)
        return ceiling._replace(offset=offset), bound + offset

    ceiling = with_slack(descend(lambda tried: passing(with_slack(tried)[1]), model.ceiling, {"pieces": 0.05}))[0]
    return with_offset(descend(lambda tried: passing(with_offset(tried)[1]), ceiling, LOOSE_STEPS))[0]


def _margin(excess, bits, kept):
    """What covers the excess of this share of the pairs, between any two of the `FLOORS`."""
    bands = [excess[(bits >= low) & (bits < high)] for low, high in pairwise(FLOORS)]
    return round(float(max(np.quantile(band, kept) for band in bands)), 2)
