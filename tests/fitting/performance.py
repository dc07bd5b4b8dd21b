"""Fits the performed alignment's weights, and the curve that turns its likeness into bits."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from screening.similarity.default.performed import Outline
from screening.similarity.default.significance import performed_likeness
from screening.similarity.encoding.contours import Contours
from screening.similarity.encoding.probe import PerformedProbe
from screening.similarity.encoding.windows import Windows
from screening.similarity.side import Side
from tests import music
from tests.benchmarks import disguises, planting
from tests.fitting import curves
from tests.fitting.descent import descend
from tests.fitting.grounds import STRANGERS

PASSAGES, PASSAGE_NOTES, VERSION_NOTES = 240, 20, 32
"""Passages are short, so that many lie near the threshold."""
SAMPLED, RIVALS, RANKS = 12, 32, np.arange(2, 17)
"""A query's rivals are the best of every twelfth work. These ranks of them say what chance gives it."""
FLAGGED_BITS, SPREAD_BITS, PULL = 28.0, 5.0, 1e-4
"""A flag in the background, with what calibration and the handicap take off; and how far the loss is smoothed."""


@dataclass(frozen=True)
class Case:
    """A query, with the windows of its source."""

    probe: PerformedProbe
    source: Contours


def disguised(source, rng):
    """A passage and its source. A few notes are edited, and it has each disguise about half of the time."""
    line = planting.edited_line(passage := excerpt(source, PASSAGE_NOTES, rng), 0.08, rng)
    notes, swing = (line.pitch, np.float64(line.onset + passage.onset[0])), rng.random()
    if rng.random() < 0.5:
        notes = disguises.with_other_syllables(*notes, rng, rng.uniform(0.1, 0.6))
    if rng.random() < 0.5:
        notes = disguises.in_minor(*notes, [(4, 9, 11), (4, 9)][rng.integers(2)])
    if rng.random() < 0.25:
        notes = disguises.ornamented(*notes, rng)
    if swing < 0.4:
        notes = disguises.humanised(*disguises.swung(*notes, rng.uniform(0.58, 0.76)), rng)
    elif swing < 0.55:
        source = replace(source, onset=np.float32(disguises.swung(source.pitch, source.onset)[1]))
    return replace(music.line(notes[0]), onset=np.float32(notes[1])), source


def excerpt(line, notes, rng):
    own = slice(first := rng.integers(max(len(line) - notes, 0) + 1), first + notes)
    return replace(line, pitch=line.pitch[own], onset=line.onset[own], duration=line.duration[own])


def probe_of(line, ground, model):
    return Side(music.work("", line), ground.rarity._replace(listener=model.listener)).performed_probes[0]


def cases(model, ground):
    """Disguised passages of the catalog, and passages of one transcription of a song against the next."""
    rng, versions = np.random.default_rng(0), ground.rows["versions"]
    lines = [line for line, _ in ground.rows["catalog"] if len(line) >= 2 * PASSAGE_NOTES]
    pairs = [disguised(lines[row], rng) for row in rng.choice(len(lines), PASSAGES)]
    related = [(a, b) for (a, group), (b, other) in pairwise(versions) if group == other]
    pairs += [(excerpt(a, VERSION_NOTES, rng), b) for a, b in related[::3]]
    return [Case(probe_of(query, ground, model), Windows.of_lines([source]).contours) for query, source in pairs]


def likeness(model, outline, probe, lines, windows):
    return performed_likeness(model.terms, outline.scan(lines, windows), probe.contours.size[0], lines.size[windows])


def with_catalog(model, ground, probe, windows):
    return likeness(model, Outline.of(probe, model.performance), probe, ground.lines, windows)


def misses(ground, sources, rivals, least_bits):
    """The share of the sources with fewer bits than that, smoothed. Bits are read off the rivals' likenesses."""
    best, due = [-np.sort(-own)[RANKS - 1] for own in rivals], np.log2(len(ground.catalog) / SAMPLED / (RANKS - 0.5))
    slopes = np.mean(np.diff(best) / np.diff(due), axis=1)
    bits = due.mean() + (sources - np.mean(best, axis=1)) / ((slopes + np.median(slopes)) / 2)
    return np.mean(0.5 - 0.5 * np.tanh((bits - least_bits) / SPREAD_BITS))


def fit_weights(model, ground, threads):
    """Twice, since other weights bring other rivals."""
    start, own, sample = model.performance, cases(model, ground), ground.catalog[::SAMPLED]
    steps = {name: 0.05 if name.endswith("bits") else 0.5 for name in start._fields}
    rivals = [sample[:0]] * len(own)

    def loss(weights):
        if max(weights.same_time, weights.in_other_timing) + weights.same_interval >= 0:
            return np.inf  # Two long loops would gather bits without end.
        away = sum(((getattr(weights, name) - getattr(start, name)) / step) ** 2 for name, step in steps.items())
        sources, others = [], []
        for case, windows in zip(own, rivals, strict=True):
            outline = Outline.of(case.probe, weights)
            sources.append(likeness(model, outline, case.probe, case.source, np.arange(len(case.source))).max())
            others.append(likeness(model, outline, case.probe, ground.lines, windows))
        return misses(ground, sources, others, FLAGGED_BITS) + PULL * away

    for _ in range(2):
        scores = threads.map(lambda case, model=model: with_catalog(model, ground, case.probe, sample), own)
        best = (sample[np.argsort(-one, kind="stable")[:RIVALS]] for one in scores)
        rivals = list(map(np.union1d, rivals, best))
        model = replace(model, performance=descend(loss, model.performance, steps))
    return model


def fit_performance(model, ground, threads):
    model = fit_weights(model, ground, threads)
    strangers = [probe_of(line, ground, model) for name in STRANGERS for line, _ in ground.rows[name][::2]]
    scores = np.concatenate(list(threads.map(lambda p: with_catalog(model, ground, p, ground.catalog), strangers)))
    return replace(model, performed_curve=curves.curve(scores, np.ones(len(scores))))
