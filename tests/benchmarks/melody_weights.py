"""Fits the weights that find the melody, and prints their cross-validated F1.

python -m tests.benchmarks.melody_weights GATHERED

GATHERED is the folder that the evaluation data's `gather` fills. The weights of `reading.tunefulness` are printed, and
those of `reading.voices` are written to their file.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np

from screening.notes import MIN_NOTES, Timeline
from screening.reading import tunefulness, voices
from screening.reading.melody import find_lines
from screening.reading.midi import read_midi
from screening.reading.pace import scaled, usual_scale
from screening.reading.pieces import Part, Piece, together
from screening.reading.top_line import CHORD_QUARTERS, top_line
from screening.reading.voice_features import Texture
from tests.benchmarks.arrangements import note_f1, true_melodies

UNITS = 32
LESSONS, LESSON_NOTES, LIKELIHOOD_SHARE = 8000, (300, 1500, 4000), 0.6
RATE, DECAY = 0.008, 0.01
FOLDS = 3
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
    f1 = [note_f1(line, melodies) for line, _ in lines]
    return np.array([[t[name] for name in TRAITS] for t in traits]), np.array(f1)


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


def piano_case(path):
    """A POP909 file with its tracks merged, and which of its notes are the melody."""
    parts = read_midi(path.read_bytes()).parts
    [sung] = [part for part in parts if part.title == "MELODY"]
    rows = np.concatenate([[p.onset, p.pitch, p.duration, p.velocity, np.full(len(p), p is sung)] for p in parts], 1)
    onset, pitch, duration, velocity, melody = rows[:, np.lexsort(rows[3::-1])]
    end = onset + duration  # On one channel, a release ends the oldest note of its key.
    end[np.argsort(pitch, kind="stable")] = end[np.lexsort((end, pitch))]
    part = Part("piano", "", pitch.astype(np.int64), onset, end - onset, velocity)
    return part, melody > 0


def plainer(part, melody, rng):
    """The piece as most sheet music has it: a legato melody over a lower accompaniment. Half are then played."""
    part, melody = written(part, melody)
    onset, duration = part.onset, part.duration.copy()
    duration[melody] = np.diff(onset[melody], append=np.inf).clip(0.1, 2) * rng.choice([1, 0.95, 0.8])
    at = np.searchsorted(onset[melody], onset, "right") - 1
    lowest = np.min([part.pitch[melody].take(at + step, mode="clip") for step in (-1, 0, 1, 2)], 0)
    kept = melody | ((part.pitch < lowest - 2) & (at >= 0) & (onset < onset[melody][at] + 8))
    noise = rng.integers(2) * rng.normal(size=(3, len(part)))
    onset, duration = onset + 0.02 * noise[0], duration * np.exp(0.15 * noise[1])
    part = replace(part, onset=onset, duration=duration, velocity=np.round(80 + 8 * noise[2]) / 127)
    return in_order(part.take(kept), melody[kept])


def beginners(part, melody, rng):
    """The melody, made more angular than a singer's, over a left hand that keeps to one pattern and never rests."""
    part, melody = written(part, melody)
    sung, pace = top_line(part.take(melody)), rng.choice([1, 2])
    waits = np.diff(sung.onset, append=sung.onset[-1] + 1)
    waits = pace * (rng.permutation(waits) if rng.integers(2) else waits).clip(0.25, rng.choice([1, 6]))
    drift = np.repeat(rng.integers(-5, 6, len(sung)), rng.integers(4, 30))[: len(sung)]
    pitch = np.round((sung.pitch - sung.pitch.mean()) * rng.uniform(1, 1.5)).astype(np.int64) + drift
    pitch += rng.integers(53, 68) - pitch.min()
    right = replace(sung, pitch=pitch, onset=np.cumsum(waits) - waits, duration=waits.clip(0, 2) * rng.choice([1, 0.9]))
    step, voices_at_once = ((0.5, 1), (1, 1), (1, 3), (2, 3), (4, 3))[rng.integers(5)]
    onset = np.arange(0, waits.sum(), step).repeat(voices_at_once)
    roots = rng.integers(-7, 1, len(onset))[np.int64(onset // 4)] + pitch.min() - rng.integers(7, 20)
    pattern = (0, 4, 7) if voices_at_once > 1 else rng.choice([0, 2, 4, 5, 7], rng.choice([4, 8, 16]))
    left = Part("", "", roots + np.resize(pattern, len(onset)), onset, step + 0 * onset, 0.6 + 0 * onset)
    return in_order(together([right, left]), np.argsort(np.append(right.onset, onset), kind="stable") < len(right))


def written(part, melody, rng=None):
    """The piece as a notation program has it: on the beat, in whole sixteenths and without dynamics."""
    onset = np.round((part.onset - part.onset[melody][0]) * 12) / 12
    duration = np.maximum(np.round(part.duration * 4), 1) / 4
    return in_order(replace(part, onset=onset, duration=duration, velocity=np.full(len(part), 0.6)), melody)


def even(part, melody, rng):
    """The piece as it was played, without its dynamics."""
    return replace(part, velocity=np.full(len(part), 0.6)), melody


def played(part, melody, rng):
    """The piece with the unsteadiness of a live performance, which blurs what sets POP909's melody tracks apart."""
    noise = rng.normal(size=(3, len(part)))
    onset, duration = part.onset + 0.02 * noise[0], part.duration * np.exp(0.2 * noise[1])
    velocity = np.round(127 * part.velocity + 6 * noise[2]) / 127
    return in_order(replace(part, onset=onset, duration=duration, velocity=velocity), melody)


def as_it_is(part, melody, rng):
    return part, melody


FORMS = {as_it_is: 0.5, plainer: 0.12, beginners: 0.13, written: 0.07, even: 0.08, played: 0.1}
"""The forms in which pieces are shown to the fit, with the share of each."""


def in_order(part, melody):
    rows = np.lexsort((part.pitch, part.onset))
    return part.take(rows), melody[rows]


def lesson(case, rng):
    """A stretch of a piece in one of `FORMS`, in any key, and in note values that are near the usual ones."""
    part, melody = rng.choice(list(FORMS), p=list(FORMS.values()))(*case, rng)
    notes = int(rng.choice(LESSON_NOTES))
    rows = np.arange(len(part))[max(rng.integers(len(part)) - notes // 2, 0) :][:notes]
    part, melody = part.take(rows), melody[rows]
    part = scaled(replace(part, pitch=part.pitch + rng.integers(-4, 5)), usual_scale([part], always=True))
    part = scaled(part, rng.choice([0.5, 1, 2], p=[0.1, 0.87, 0.03]))
    melody[melody] = np.diff(part.onset[melody], prepend=-np.inf) > CHORD_QUARTERS  # A voice has no chords.
    return Texture(part), melody


def fit_piano(cases):
    """Adam, on each round of the search of each lesson: first on the likelihood, then on the expected F1."""
    rng = np.random.default_rng(0)
    weights = first_weights(lesson(cases[0], rng)[0], rng)
    means, squares = ([np.zeros_like(values) for values in weights] for _ in range(2))
    for step in range(LESSONS):
        done = step / LESSONS
        nudge = likelihood_nudge if done < LIKELIHOOD_SHARE else f1_nudge
        slopes = lesson_slopes(*lesson(cases[rng.integers(len(cases))], rng), weights, nudge)
        for values, slope, mean, square in zip(weights, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += max(0.01, 1 / (step + 1)) * (slope**2 - square)
            values += RATE * (1 - done) * (mean / (np.sqrt(square) + 1e-8) - DECAY * values)
    return weights


def first_weights(texture, rng):
    learned = texture.learned(np.ones(len(texture.part)))
    shapes = (len(texture.notes()), UNITS), (len(learned), UNITS), UNITS, len(texture.links()), 1
    return voices.Weights(*(rng.normal(0, 0.15, shape).astype(np.float32) for shape in shapes))


def likelihood_nudge(melody, chances):
    """So strong that only the true chain is left."""
    return 100 * (melody - 0.5), 1


def f1_nudge(melody, chances):
    """A small step along the slope of the expected F1, and the factor that makes its slopes as large as the others."""
    return 0.02 * (melody - chances @ melody / (chances.sum() + melody.sum() + 1)), 200


def lesson_slopes(texture, melody, weights, nudge):
    """Each weight's slope: how the expected sum of what it multiplies moves when the notes' gains are nudged."""
    notes, links = voices.stacked(texture.notes()), voices.stacked(texture.links())
    link_gains, fixed = voices.link_gains(links, texture.can_link(), weights), weights.notes.T @ notes
    learned = np.zeros((len(weights.learned), len(melody)), np.float32)
    slopes = [np.zeros_like(values) for values in weights]
    for _ in range(voices.ROUNDS):
        inputs = fixed + weights.learned.T @ learned
        gain, active = voices.note_gains(inputs, weights), voices.active(inputs)
        chances, link_chances = voices.chain_chances(gain, link_gains, weights.entry.item())
        push, factor = nudge(melody, chances)
        nudged, nudged_links = voices.chain_chances(gain + push, link_gains, weights.entry.item())
        change, link_change = np.float32(nudged - chances), np.float32(nudged_links - link_chances)
        back = (active * weights.units[:, None] * change).T
        own = notes @ back, learned @ back, (inputs * active) @ change, np.tensordot(links, link_change.T)
        for slope, more in zip(slopes, (*own, change.sum() - link_change.sum()), strict=True):
            slope += factor * more
        learned = voices.stacked(texture.learned(chances))
    return slopes


def piano_f1(case, weights):
    """Of the first line, as the product finds it."""
    part, melody = case
    with mock.patch.object(voices, "shipped", lambda: weights):
        first = find_lines(Piece((part,), Timeline()))[0].line
    return note_f1(first, [(part.pitch[melody], part.onset[melody])])


def band():
    cases = [band_case(*item) for item in true_melodies("band").items()]
    print({name: round(float(weight), 2) for name, weight in fit_band(cases).items()})
    print(f"band: F1 {cross_validate(cases, fit_band, band_f1):.3f} on held-out files")


def piano(folder):
    """The songs of the evaluation data's piano files are left out, so that those stay a fair test."""
    kept_back = {path.stem.removeprefix("piano-") for path in true_melodies("piano")}
    cases = [piano_case(path) for path in sorted(folder.glob("*.mid")) if path.stem not in kept_back]
    weights = {name: values.astype(float).round(3).tolist() for name, values in fit_piano(cases)._asdict().items()}
    Path(voices.__file__).with_name(voices.WEIGHTS_FILE).write_text(json.dumps(weights).replace("], ", "],\n") + "\n")
    print(f"piano: F1 {cross_validate(cases, fit_piano, piano_f1):.3f} on held-out files, of {len(cases)}")


if __name__ == "__main__":
    band()
    piano(Path(sys.argv[1]) / "piano")
