"""Slow twins of the default method's kernels, written from docs/method.md. A note is (pitch, time, rhythm)."""

import math
from collections import Counter, defaultdict
from itertools import groupby, pairwise

import numpy as np

from screening.similarity.model import shipped

E, W = shipped().edits, shipped().weights


def clip(value, limit):
    return max(-limit, min(limit, value))


def encode(line):
    gaps = [float(b) - float(a) for a, b in pairwise(line.onset)]
    positive = sorted(gap for gap in gaps if gap > 0) or [1]
    times = [0] + [16 * math.log2(max(gap / positive[len(positive) // 2], 1 / 16)) for gap in gaps]
    rhythms = [0, 0] + [b - a for a, b in pairwise(times[1:])]
    return [
        (int(p), clip(round(t), 60), clip(round(r), 60)) for p, t, r in zip(line.pitch, times, rhythms, strict=True)
    ]


def intervals(notes):
    return [0] + [b[0] - a[0] for a, b in pairwise(notes)]


def symbols(notes):
    return [(clip(step, 15) + 15, (note[2] + 2) // 4 + 15) for step, note in zip(intervals(notes), notes, strict=True)]


def count(lines):
    counts, met = Counter(), set()
    for notes in lines:
        said = symbols(notes)
        for at in range(3, len(notes)):
            if (context := tuple(intervals(notes)[max(1, at - 13) : at + 1])) not in met:
                met.add(context)
                for kind in (0, 1):
                    counts[kind, said[at - 2][kind], said[at - 1][kind], said[at][kind]] += 1
    return counts


def listen(heard, fresh, fidelity, goes_on, starts):
    """The forward algorithm of a hidden Markov model whose states are lags, and "new"."""
    belief, chances = {"new": 1.0}, [1.0]
    for note in range(1, len(heard)):
        joint = {"new": belief["new"] * fresh[note]}
        for lag in set(belief) - {"new"}:
            if lag <= note:
                joint[lag] = belief[lag] * (
                    fidelity * (abs(heard[note] - heard[note - lag]) < 0.9) + (1 - fidelity) * fresh[note]
                )
        chances.append(sum(joint.values()))
        going_on = {lag: goes_on * joint[lag] / chances[-1] for lag in set(joint) - {"new"}}
        free = 1 - sum(going_on.values())
        belief = {lag: going_on.get(lag, 0) + free * starts / (note + 1) for lag in range(1, note + 2)}
        belief["new"] = free * (1 - starts)
    return np.array(chances)


def fresh_chances(notes, chances):
    said = [(15, 15), *symbols(notes)]
    fresh = np.ones((2, len(notes)))
    for kind in (0, 1):
        for note in range(1 + kind, len(notes)):
            fresh[kind, note] = chances[kind, said[note - 1][kind], said[note][kind], said[note + 1][kind]]
    return fresh


def surprisal(notes, fresh, habits):
    pitch = (listen([note[0] for note in notes], fresh[0], *habits) + listen(intervals(notes), fresh[0], *habits)) / 2
    expected, most = np.array([pitch, listen([note[1] / 3 for note in notes], fresh[1], *habits)]), np.array([[7], [5]])
    catalog, listener = np.minimum(-np.log2(fresh), most), np.minimum(-np.log2(expected), most)
    bits = np.minimum((catalog + listener) / 2, np.maximum(2.5 * (listener - 0.3), 0))
    kinds = [(step > 0, abs(step) > 2) if 0 < abs(step) <= 5 else object() for step in intervals(notes)]
    places = [place for _, run in groupby(kinds) for place, _ in enumerate(run, 1)]
    bits[0] *= np.minimum(2 / np.array(places), 1) ** 2
    return bits


class Side:
    """A line's notes with their bits. Those that the strict alignment uses may be others."""

    def __init__(self, notes, bits, strict=None):
        self.notes, self.count, (self.p, self.r), self.strict = notes, len(notes), bits, strict
        fresh = sum(map(self.new, range(self.count)))
        self.loose = [
            np.array(own) * min((0.02 + usual * fresh) / (0.02 + sum(own[: self.count])), 1)
            for own, usual in zip(bits, (2.8, 2.1), strict=True)
        ]

    def backwards(self):
        pitch, time, rhythm = (list(reversed(column)) for column in zip(*self.notes, strict=True))
        notes = list(zip(pitch, [0, *time], [0, 0, *(-r for r in rhythm)], strict=False))
        return Side(notes, ([0, *self.p[::-1]], [0, 0, *self.r[::-1]]))

    def interval(self, at, span=1):
        return self.notes[at][0] - self.notes[at - span][0]

    def rhythm(self, at, span=1):
        return self.notes[at][2] / 16 if span == 1 else self.time(at, 2) - self.time(at - 2)

    def time(self, at, span=1):
        return self.notes[at][1] / 16 + (span - 1) * math.log2(1 + 2 ** -self.rhythm(at))

    def new(self, at):
        return min(self.p[at] + self.r[at], 1)

    def long(self, at):
        return max(-1, min(2, self.time(at + 1) - 0.25)) if at + 1 < self.count else 1.5


def graded(apart, same, near, far):
    return same if abs(apart) < 0.13 else near if abs(apart) < 0.65 else far


def strict_step(q, i, w, j, a, b):
    def rhythm(i, j):
        return graded(q.rhythm(i) - w.rhythm(j), 0.9 * q.strict[1][i], -0.8, -1.6)

    apart, bits = q.interval(i, a) != w.interval(j, b), q.strict[0]
    if a == b == 1:
        return (E.other_interval if apart else E.kept + 0.9 * bits[i]) + rhythm(i, j)
    if a == b == 2:
        changed = E.changed + E.changed_bits * (bits[i] + bits[i - 1])
        return -math.inf if apart else changed + rhythm(i, j) + rhythm(i - 1, j - 1)
    timed = graded(q.rhythm(i, a) - w.rhythm(j, b), 0.9 * q.strict[1][i], 0, 0)
    return (-6 if apart else E.one_for_two + 0.8 * bits[i]) + timed


def in_key(q, i, w, j, shift):
    return (q.interval(i, i) - w.interval(j, j) - shift) % 12 == 0


def loose_step(q, i, w, j, a, b, shift, tempo):
    p, r, new = (q.loose[0][i] + w.loose[0][j]) / 2, (q.loose[1][i] + w.loose[1][j]) / 2, (q.new(i) + w.new(j)) / 2
    long = (q.long(i) + w.long(j)) / 2 * new
    if in_key(q, i, w, j, shift):
        score = 0.1 + W.in_key * new + W.in_key_bits * p + W.in_key_long * long
    else:
        score = W.off_key + W.off_key_bits * p + W.off_key_long * long
    times = W.on_time * new + W.on_time_bits * r, W.near_time * new + W.near_time_bits * r
    score += graded(w.time(j, b) + tempo - q.time(i, a), *times, W.off_time + W.off_time_bits * r)
    if a == b == 1:
        apart = abs(q.interval(i) - w.interval(j))
        score += W.other_interval * min(apart, 8) if apart else W.same_interval_bits * p
        return score + graded(q.rhythm(i) - w.rhythm(j), W.same_rhythm_bits * r, 0, 0)
    return score + (W.skip_both if a == b else W.skip)


def table(rows, columns, step, start, steps=((1, 1), (1, 2), (2, 1), (2, 2)), most=math.inf):
    scores = defaultdict(lambda: -math.inf)
    for i in rows:
        for j in range(columns):
            ways = [scores[i - a, j - b] + step(i, j, a, b) for a, b in steps if i - a >= rows[0] and j >= b]
            scores[i, j] = min(max([start(i, j), *ways]), most)
    return scores


def strict(q, w):
    return max(
        table(range(q.count), w.count, lambda i, j, a, b: strict_step(q, i, w, j, a, b), lambda i, j: 0).values()
    )


def loose(q, w, shift, tempo):
    def start(i, j):
        return (0 if in_key(q, i, w, j, shift) else -9) + W.opening * (i < 3 and j < 3)

    def step(i, j, a, b):
        return loose_step(q, i, w, j, a, b, shift, tempo)

    return max(0, *table(range(q.count), w.count, step, start).values())


def segment_edges(q, w):
    edges = np.zeros((len(range(0, q.count - 6, 2)), math.ceil(w.count / 2)))
    for first in range(0, q.count - 6, 2):
        scores = table(
            range(first, first + 7),
            w.count,
            lambda i, j, a, b: strict_step(q, i, w, j, a, b),
            lambda i, j, first=first: 0 if i == first else -math.inf,
            steps=((1, 1), (1, 2), (2, 1)),
        )
        for end in range(w.count):
            weight = (scores[first + 6, end] - E.segment_floor) / 3
            edges[first // 2, end // 2] = max(edges[first // 2, end // 2], weight)
    return edges


def best_shift(query_keys, work_keys):
    return max(range(12), key=lambda shift: (int(np.roll(work_keys, shift).astype(int) @ query_keys), shift))


def scan(profile, notes, shift):
    """The cheap alignments in whole numbers from 0 to 255. A row and a column of zeros come before the notes."""
    names = ("iv", "leap", "pc", "rhythm", "same", "timed", "split", "changed", "other", "kept", "off", "even", "near")
    rows = [dict(zip(names, row, strict=True)) for row in profile.tolist()]

    def interval(j, span):
        return clip(notes[j][0] - notes[j - span][0], 60) if j >= span else 64

    def byte(score):
        return max(0, min(255, score))

    strict, timed, loose = defaultdict(int), defaultdict(int), defaultdict(int)
    for i, row in enumerate(rows):
        for j, note in enumerate(notes):
            apart, late = abs(interval(j, 1) - row["iv"]), abs(note[2] - row["rhythm"])
            step = row["timed"] if late <= 2 else -2 if late <= 10 else -3
            timed[i, j] = byte(strict[i - 1, j - 1] + step)
            strict[i, j] = byte(
                max(
                    strict[i - 1, j - 1] + step + (row["other"] if apart else row["same"]),
                    strict[i - 1, j - 2] + (row["split"] if interval(j, 2) == row["iv"] else -12),
                    strict[i - 2, j - 1] + (row["split"] if interval(j, 1) == row["leap"] else -12),
                    timed[i - 1, j - 1] + step + row["changed"] if interval(j, 2) == row["leap"] else 0,
                )
            )
            step = (row["even"] if late <= 2 else row["near"] if late <= 10 else -2) + (apart <= 1)
            reached = byte(max(loose[i - 1, j - 1] + step, loose[i - 1, j - 2] - 3, loose[i - 2, j - 1] - 3))
            loose[i, j] = byte(
                reached + (row["kept"] if (note[0] - notes[0][0] + shift) % 12 == row["pc"] else row["off"])
            )
    columns = [max(strict[i, j] for i in range(len(rows))) for j in range(len(notes))]
    return max(columns), sum(min(max(best - 24, 0), 127) for best in columns), max(loose.values())


def rhythm_class(rhythm):
    return int(math.copysign(sum(abs(rhythm) >= edge for edge in (4, 13, 29)), rhythm))


def patterns(notes, kinds, *, listed):
    """The patterns that a query asks for or, if `listed`, that the catalog lists."""
    found, steps = set(), intervals(notes)
    for kind, (pitches, rhythms, semitones, every) in enumerate(kinds):
        for at in range(max(pitches, rhythms + 1), len(notes), every if listed else 1):
            rounded = [
                math.copysign(math.ceil(abs(step) / semitones), step) for step in steps[at - pitches + 1 : at + 1]
            ]
            found.add((kind, *rounded, *(rhythm_class(note[2]) for note in notes[at - rhythms + 1 : at + 1])))
    return found


def segment(notes):
    """A segment's intervals and rhythms."""
    return tuple(intervals(notes)[1:]), tuple(rhythm_class(note[2]) for note in notes[2:])


def code(steps, rhythms):
    """A segment's histogram, folded into the bits that its bins hash to."""

    def scramble(number):
        mixed = number * 0x9E3779B97F4A7C15 % 2**64
        return (mixed ^ mixed >> 32) >> 2

    histogram = Counter((0, a, b) for a, b in pairwise(steps))
    histogram.update((1, a + b, 0) for a, b in pairwise(steps))
    histogram.update((2, step, rhythm) for step, rhythm in zip(steps[1:], rhythms, strict=True))
    histogram.update((3, a, b) for a, b in pairwise(rhythms))
    bits = {scramble(scramble((kind << 20) + (a + 512 << 10) + b + 512)) % 32 for kind, a, b in histogram}
    return sum(1 << bit for bit in bits).to_bytes(4, "little")
