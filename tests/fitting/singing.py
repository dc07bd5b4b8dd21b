"""Fits the sung alignment's weights, its curves and its caution, on half of the gathered recordings."""

from dataclasses import dataclass, replace

import numpy as np

from screening.search import cohort
from screening.similarity.default import calibration
from screening.similarity.default.significance import sung_likeness, sung_size
from screening.similarity.default.sung import Singer
from screening.similarity.encoding.contours import Contours
from screening.similarity.encoding.sung_probe import SungProbe
from screening.similarity.encoding.windows import Windows
from screening.similarity.side import Side
from tests.benchmarks import recordings
from tests.fitting import curves, performance
from tests.fitting.descent import descend

LEVELS, PULL = (12.0, 23.0), 0.04
"""About the bits of the top ten in the background, and of a flag there."""
STEPS = {"time_slope": 0.5, "opening": 0.5, "pitch_floor": 0.25, "time_floor": 0.25, "added": 0.25, "lost": 0.25}
"""Other weights move by tenths."""
CURVE_BITS, HEADROOM = (2.0, 6.0, 12.0), 2.0
"""Above these the few tunes that people hum meet their own variants. Calibration raises no score, so the curve is put
this much too high, and a cohort takes off what is due. Without one, the caution's shift does."""
COPY_BITS, FALSE_ALARMS, TAILS = 16.0, 0.01, np.arange(1, 2.5, 0.05).round(2)
"""A work that the true melody gives so many bits may be a copy of it, and is no stranger."""


@dataclass(frozen=True)
class Case:
    """A recording's first line, its true melody's windows, and the catalog's windows without that melody's copies."""

    probe: SungProbe
    source: Contours
    strangers: np.ndarray


def cases(model, ground, threads):
    def strangers(group):
        probe = performance.probe_of(recordings.melodies()[group].lines[0], ground, model)
        bits = model.performed_curve(performance.with_catalog(model, ground, probe, ground.catalog))
        return ground.catalog[bits < COPY_BITS]

    takes = [take for take in recordings.takes() if take.fitted and take.work]
    groups = sorted({take.group for take in takes})
    others, rarity = dict(zip(groups, threads.map(strangers, groups), strict=True)), ground.rarity
    sources = {group: Windows.of_lines(recordings.melodies()[group].lines).contours for group in groups}
    return [Case(Side(take.work, rarity).sung_probes[0], sources[take.group], others[take.group]) for take in takes]


def likeness(singer, lines, windows, *, rough=False):
    bits = singer.rough.scan(lines, windows) / 2 if rough else singer.measure(lines, windows)
    return sung_likeness(bits, sung_size(singer.probe), lines.size[windows])


def fit_weights(start, ground, own, threads):
    """Twice, since other weights bring other rivals."""
    weights, rivals = start, [ground.catalog[:0]] * len(own)
    steps = {name: STEPS.get(name, 0.1) for name in weights._fields if name != "reach"}

    def loss(tried):
        away = sum(((getattr(tried, name) - getattr(start, name)) / step) ** 2 for name, step in steps.items())
        sources, others = [], []
        for case, windows in zip(own, rivals, strict=True):
            singer = Singer.of(case.probe, tried)
            sources.append(likeness(singer, case.source, np.arange(len(case.source))).max())
            others.append(likeness(singer, ground.lines, windows))
        return np.mean([performance.misses(ground, sources, others, level) for level in LEVELS]) + PULL * away / len(
            own
        )

    def best(case):
        sample = case.strangers[:: performance.SAMPLED]
        scores = likeness(Singer.of(case.probe, weights), ground.lines, sample)
        return sample[np.argsort(-scores, kind="stable")[: performance.RIVALS]]

    for _ in range(2):
        rivals = list(map(np.union1d, rivals, threads.map(best, own)))
        weights = descend(loss, weights, steps)
    return weights


def least_tail(caution, bits, songs, works):
    """The caution with the lowest tail at which few enough recordings flag a stranger."""
    standings = [calibration.Standing.of(one, works) for one in songs]
    best = np.array([calibration.levelled(one.max(), own, caution) for one, own in zip(bits, standings, strict=True)])
    best = np.minimum(best, [one.max() for one in bits])
    for tail in TAILS.tolist():
        flagged = calibration.tempered(best, works, 0, caution._replace(tail=tail)) >= np.log2(works / 0.01)
        if flagged.mean() <= FALSE_ALARMS:
            break
    return caution._replace(tail=tail)


def usual_curve(likenesses):
    """The curve of the median recording. Pooled, a few with many chance hits would set it."""
    shares = 1 - 1 / (1 + 2 ** np.array(CURVE_BITS))
    return curves.through(np.median([np.quantile(own, shares) for own in likenesses], axis=0), CURVE_BITS)


def fit_kind(start, ground, own, threads):
    """The weights and both curves for some cases, and each case's bits against its strangers."""
    weights = fit_weights(start, ground, own, threads)

    def scores(case):
        singer = Singer.of(case.probe, weights)
        return [likeness(singer, ground.lines, case.strangers, rough=rough) for rough in (False, True)]

    exact, rough = zip(*threads.map(scores, own), strict=True)
    curve, rough_curve = usual_curve(exact), usual_curve(rough)
    curve = curve._replace(bits=tuple(bits + HEADROOM for bits in curve.bits))
    return weights, curve, rough_curve, list(map(curve, exact))


def fit_singing(model, ground, threads):
    everything = cases(model, ground, threads)
    free, produced = ([case for case in everything if case.probe.produced == wanted] for wanted in (False, True))
    *of_free, bits = fit_kind(model.singing, ground, free, threads)
    *of_produced, more_bits = fit_kind(model.produced, ground, produced, threads)
    songs = [
        cohort.by_song(ground.song[case.strangers][top := np.argsort(-one)[:200]], one[top, None])[:, 0]
        for case, one in zip(free + produced, bits + more_bits, strict=True)
    ]
    caution = least_tail(model.sung_caution, bits + more_bits, songs, len(ground.catalog))
    names = "singing", "sung_curve", "rough_sung_curve", "produced", "produced_curve", "rough_produced_curve"
    return replace(model, **dict(zip(names, of_free + of_produced, strict=True)), sung_caution=caution)
