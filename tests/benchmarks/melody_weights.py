"""Fits the weights in `reading.tunefulness` and `reading.voices`, and prints them with their cross-validated F1."""

from dataclasses import replace
from functools import partial

import numpy as np

from screening.notes import MIN_NOTES
from screening.reading import tunefulness, voices
from screening.reading.midi import read_midi
from screening.reading.top_line import CHORD_QUARTERS, top_line
from tests.benchmarks.arrangements import note_f1, true_melodies

FOLDS = 4
TRAITS = [*tunefulness.SHAPE_WEIGHTS, *tunefulness.ROLE_WEIGHTS]


def cross_validate(cases, fit, f1):
    """The mean F1 of held-out files. Folds are runs of files, as neighbours tend to share an arranger."""
    scores = []
    for held in np.array_split(np.arange(len(cases)), FOLDS):
        weights = fit([case for k, case in enumerate(cases) if k not in held])
        scores += [f1(cases[k], weights) for k in held]
    return np.mean(scores)


def band_case(path, melodies):
    """The traits and the F1 of each part's top line."""
    parts = [part for part in read_midi(path.read_bytes()).parts if not part.drums]
    quarters = np.ptp(np.concatenate([part.onset for part in parts]))
    lines = [(line, len(part)) for part in parts if len(line := top_line(part)) >= MIN_NOTES]
    traits = [tunefulness.measure(line, notes, quarters) for line, notes in lines]
    return np.array([[t[name] for name in TRAITS] for t in traits]), np.array([note_f1(x, melodies) for x, _ in lines])


def fit_band(cases):
    """A softmax over each file's parts, with a Gaussian prior on standardised weights."""
    scale = np.concatenate([traits for traits, _ in cases]).std(0)
    weights = np.zeros(len(TRAITS))
    for _ in range(500):
        slope = -weights
        for traits, f1 in cases:
            odds = np.exp((traits - traits.mean(0)) / scale @ weights)
            right = odds * (f1 >= f1.max() - 0.1)
            slope = slope + (right / right.sum() - odds / odds.sum()) @ traits / scale
        weights += 0.02 * slope
    return dict(zip(TRAITS, weights / scale, strict=True))


def band_f1(case, weights):
    return case[1][np.argmax(case[0] @ list(weights.values()))]


def piano_case(path, melodies):
    """The part, which of its notes are the melody, and the melody."""
    [part], [(pitch, onset)] = read_midi(path.read_bytes()).parts, melodies
    rows = np.flatnonzero(((np.abs(part.onset[:, None] - onset) <= 0.02) & (part.pitch[:, None] == pitch)).any(1))
    rows = rows[np.diff(part.onset[rows], prepend=-1) > CHORD_QUARTERS]
    return part, np.isin(np.arange(len(part)), rows), melodies


def plainer(part, melody, rng):
    """The piece as most sheet music has it: a legato melody over a lower accompaniment. Half are then played."""
    onset = np.round((part.onset - part.onset[melody][0]) * 12) / 12
    duration = np.maximum(np.round(part.duration * 4), 1) / 4
    duration[melody] = np.minimum(np.diff(onset[melody], append=np.inf), 2) * rng.choice([1, 0.95, 0.8])
    at = np.searchsorted(onset[melody], onset, "right") - 1
    lowest = np.min([part.pitch[melody].take(at + step, mode="clip") for step in (-1, 0, 1, 2)], 0)
    kept = melody | ((part.pitch < lowest - 2) & (at >= 0) & (onset < onset[melody][at] + 8))
    noise = rng.integers(2) * rng.normal(size=(3, len(part)))
    onset, duration = onset + 0.02 * noise[0], duration * np.exp(0.15 * noise[1])
    part = replace(part, onset=onset, duration=duration, velocity=np.round(80 + 8 * noise[2]) / 127)
    rows = np.flatnonzero(kept)[np.argsort(onset[kept], kind="stable")]
    return part.take(rows), melody[rows]


def fit_piano(cases):
    """Adagrad, on the pieces as they are, made plainer, and with even velocities: first on the likelihood, then F1."""
    rng = np.random.default_rng(0)
    pieces = [case[:2] for case in cases] + [plainer(*case[:2], rng) for case in cases[::3]]
    pieces += [(replace(part, velocity=0 * part.velocity), melody) for part, melody, _ in cases[1::4]]
    fixed = [(voices.note_features(part), voices.link_features(part), voices.can_link(part)) for part, _ in pieces]
    chances, weights = {}, dict.fromkeys(voices.WEIGHTS, 0.0)
    for nudge, epochs, rate in ((likelihood_nudge, 4, 0.5), (f1_nudge, 12, 0.25)):
        squares = dict.fromkeys(weights, 1e-8)
        for k in np.concatenate([rng.permutation(len(pieces)) for _ in range(epochs)]):
            (part, melody), (notes, links, possible) = pieces[k], fixed[k]
            if k in chances and rng.random() > 0.1:
                notes = notes | voices.learned_features(part, chances[k])
            chances[k], slopes = nudged_slopes(notes, links, possible, weights, partial(nudge, melody))
            for name, slope in slopes.items():
                squares[name] += slope**2
                weights[name] += rate * slope / np.sqrt(squares[name])
    return weights


def likelihood_nudge(melody, chances):
    """So strong that only the true chain is left."""
    return 100 * (melody - 0.5)


def f1_nudge(melody, chances):
    """A small step along the slope of the expected F1."""
    return 0.02 * (melody - chances @ melody / (chances.sum() + melody.sum()))


def nudged_slopes(notes, links, possible, weights, nudge):
    """The notes' chances, and each weight's slope: how its feature's expected sum moves when the gains are nudged."""
    gain, link_gain = voices.weigh(notes, weights), np.where(possible, voices.weigh(links, weights), -np.inf)
    chances, link_chances = voices.chain_chances(gain, link_gain, weights["new entry"])
    nudged, nudged_links = voices.chain_chances(gain + nudge(chances), link_gain, weights["new entry"])
    change, link_change = nudged - chances, nudged_links - link_chances
    slopes = {name: change @ values for name, values in notes.items()}
    slopes |= {name: np.sum(link_change * values) for name, values in links.items()}
    return chances, slopes | {"new entry": change.sum() - link_change.sum()}


def piano_f1(case, weights):
    part, _, melodies = case
    return note_f1(top_line(part.take(voices.melody_notes(part, weights))), melodies)


MODELS = {"band": (band_case, fit_band, band_f1), "piano": (piano_case, fit_piano, piano_f1)}

if __name__ == "__main__":
    for kind, (make_case, fit, f1) in MODELS.items():
        cases = [make_case(*item) for item in true_melodies(kind).items()]
        print({name: round(float(weight), 2) for name, weight in fit(cases).items()})
        print(f"{kind}: F1 {cross_validate(cases, fit, f1):.3f} on held-out files")
