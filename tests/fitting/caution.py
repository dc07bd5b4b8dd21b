"""Fits how far a query's cohort is believed, on catalogs of several styles and sizes.

About one stranger in a hundred is to be flagged in each, and as many borrowings and relatives as can be.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from screening.search import cohort
from screening.similarity.default import calibration, significance
from screening.similarity.default.calibration import PAIR_BITS, SHARED_BITS, Standing, levelled, tempered
from screening.similarity.encoding import rarity
from screening.similarity.encoding.probe import Probe
from tests.fitting import grounds
from tests.fitting.descent import descend
from tests.fitting.pairs import EVERY, everything, source_pool

STYLES, SMALL = ("oneills", "hooks", "standards"), (10, 100)
"""Styles to fit on, and the sizes to which the first two are also cut."""
STEPS = {"slope_doubt": 2.5, "tail": 0.05, "small_tail": 0.01, "plain_tail": 0.1}
LEAST = np.array([-np.inf, 2.5, 1, 0, 0, 0])
FALSE_ALARMS, CHANCE_HITS, MISSES, PULL = 50.0, 0.01, 1.5, 1e-5
"""The weights in the loss: of the square of false alarms above 1%, of the squared logarithm of the hits at an evalue of
1, of misses, and of the steps from the start."""
WORTH = {"background borrowings": 5, "oneills borrowings": 2}
"""Other sets' misses count once."""
KEPT_PAIRS, PARTNERS, PAIR_SHARE = 8, 20, 0.005
"""Without a catalog, each outsider meets `PARTNERS` others, and each likeness is to flag `PAIR_SHARE` of those."""


@dataclass(frozen=True)
class Contest:
    """The queries of one set in one catalog. Arrays have a row for each."""

    name: str
    strangers: bool
    works: int
    cohorts: list
    plainness: np.ndarray
    bits: np.ndarray
    """Shape (queries, 2, `KEPT_PAIRS`): the likenesses of the pairs that each may be flagged for."""
    most: np.ndarray
    """The most that those pairs may score."""

    @cached_property
    def standings(self):
        """For each likeness, a `Standing` whose fields are columns."""
        both = np.array([[Standing.of(own, self.works) for own in songs.T] for songs in self.cohorts])
        return [Standing(*own[..., None]) for own in both.transpose(1, 2, 0)]

    def margins(self, cautions):
        """Minus log2 of each pair's evalue."""

        def score(both):
            own = zip(both, cautions, strict=True)
            return np.logaddexp2(*(tempered(bits, self.works, self.plainness[:, None], one) for bits, one in own))

        both = self.bits.swapaxes(0, 1)
        calibrated = score(map(levelled, both, self.standings, cautions)) - SHARED_BITS
        return np.min([calibrated, score(both), self.most], axis=0) - np.log2(self.works)


def scored(model, pool):
    """The bits of the two likenesses, and the score before calibration."""
    sizes = pool.sizes()[:2]
    bits = significance.strict_and_loose(model, pool.measures(model), *sizes)
    return bits, np.minimum(np.logaddexp2(*bits), significance.ceiling(pool.bounds(model), pool.scans(model), *sizes))


def contest(model, label, ground, name, threads):
    def query(window):
        pool = everything(ground, window, model)
        nominees = pool.keeping(cohort.closest_songs(pool.bounds(model).T.copy(), ground.song, cohort.SONGS))
        bits, most = scored(model, nominees)
        songs = cohort.by_song(ground.song[nominees.windows], bits.T)
        if name not in grounds.STRANGERS:
            bits, most = scored(model, source_pool(ground, window, model))
        best = np.resize(np.argsort(-most, kind="stable"), KEPT_PAIRS)
        return songs, calibration.plainness_of(pool.probe.figure_chances), bits[:, best], most[best]

    cohorts, *arrays = zip(*threads.map(query, ground.queries(name)[:: EVERY.get(name, 1)]), strict=True)
    return Contest(f"{label} {name}", name in grounds.STRANGERS, len(ground.catalog), cohorts, *map(np.array, arrays))


def contests(model, threads):
    background, styles = grounds.background(), {name: grounds.style(name) for name in STYLES}
    sets = [("background", background, name) for name in background.rows if name != "catalog"]
    sets += [(label, ground, name) for label, ground in styles.items() for name in ("outsiders", "borrowings")]
    sets += [(f"{size} {label}", styles[label].keeping(size), "outsiders") for label in STYLES[:2] for size in SMALL]
    sets += [("mixed", styles[STYLES[0]].hidden_in(background), "outsiders")]
    return [contest(model, *one, threads) for one in sets]


def with_shifts(model, ground):
    """The model with the shifts that suit two songs of one style, compared alone."""
    songs, alone = ground.queries("outsiders"), rarity.learned()._replace(listener=model.listener)

    def bits(place):
        pool = replace(everything(ground, songs[place], model), probe=Probe(ground.lines, songs[place], alone))
        return scored(model, replace(pool, windows=np.roll(songs, -place)[1 : PARTNERS + 1]))[0]

    strict, loose = np.quantile(np.hstack(list(map(bits, range(len(songs))))), 1 - PAIR_SHARE, axis=1) - PAIR_BITS
    return replace(
        model,
        strict_caution=model.strict_caution._replace(shift=round(strict, 1)),
        loose_caution=model.loose_caution._replace(shift=round(loose, 1)),
    )


def loss(contests, cautions):
    errors, misses = 0, []
    for one in contests:
        margins = one.margins(cautions)
        flagged = np.mean(0.5 + 0.5 * np.tanh(margins.max(axis=1) - PAIR_BITS))
        if one.strangers:
            errors += FALSE_ALARMS * max(flagged - 0.01, 0) ** 2
            errors += CHANCE_HITS * np.log(np.mean(margins > 0) * KEPT_PAIRS + 1e-9) ** 2
        else:
            misses += [1 - flagged] * WORTH.get(one.name, 1)
    return errors + MISSES * np.mean(misses)


def fit_cautions(model, contests):
    """Each likeness in turn, twice over."""
    starts = model.strict_caution, model.loose_caution
    cautions = list(starts)
    for row in (1, 0, 1, 0):

        def pulled(caution, row=row):
            if (np.array(caution) < LEAST).any():
                return np.inf
            away = sum(((getattr(caution, key) - getattr(starts[row], key)) / step) ** 2 for key, step in STEPS.items())
            return loss(contests, [*cautions[:row], caution, *cautions[row + 1 :]]) + PULL * away

        cautions[row] = descend(pulled, cautions[row], STEPS)
    return replace(model, strict_caution=cautions[0], loose_caution=cautions[1])
