"""The published methods in plain Python, as the papers state them. Lines are `screening.notes.Line`s."""

import itertools
import math
from collections import Counter

import networkx as nx

CONSONANCE = [0, 5.7, 5.325, 3.675, 3.675, 2.85, 4.65]


def sign(value):
    return (value > 0) - (value < 0)


def best_total(weights):
    """Try every matching."""
    weights = weights.T if len(weights) > weights.shape[1] else weights
    choices = itertools.permutations(range(weights.shape[1]), len(weights))
    return max(sum(weights[row, column] for row, column in enumerate(choice)) for choice in choices)


def pitches(line, spelling):
    notes, symbols = line.pitch.tolist(), []
    for before, pitch in zip(notes[:1] + notes, notes, strict=False):
        step = pitch - before
        folded = min(step % 12, -step % 12)
        symbols.append(
            {
                "relative": step,
                "contour": sign(step),
                "absolute": pitch,
                "signed": pitch % 12 * (-1 if step < 0 else 1),
                "exact": abs(step),
                "modulo": folded,
                "directed": sign(step) * folded,
            }[spelling]
        )
    return symbols


def durations(lengths, spelling):
    pairs = zip(lengths[:1] + lengths, lengths, strict=False)
    return [{"relative": b / a, "contour": sign(b - a), "absolute": 4 * b}[spelling] for a, b in pairs]


def edit_distance(a, b, substitute, delete=lambda x: 1, insert=lambda y: 1):
    row = list(itertools.accumulate(map(insert, b), initial=0))
    for x in a:
        above, row = row, [row[0] + delete(x)]
        for j, y in enumerate(b):
            row.append(min(above[j] + substitute(x, y), above[j + 1] + delete(x), row[j] + insert(y)))
    return row[-1]


def paper_distance(a, b, method):
    """Notes are (pitch, duration, weight)."""
    consonance, k = method.cost == "consonance", method.duration_weight

    def substitute(x, y):
        step = abs(x[0] % 12 - y[0] % 12) if consonance else abs(x[0] - y[0])
        pitch = {"distance": step, "unit": min(step, 1), "consonance": CONSONANCE[step] if step <= 6 else 3.35}
        return (pitch[method.cost] + k * abs(x[1] - y[1])) * x[2] * y[2]

    def insert(y):
        return ((3.35 if consonance else 1) + k * abs(y[1])) * y[2]

    return edit_distance(a, b, substitute, insert if consonance else lambda x: x[2], insert)


def paper_score(query, work, method):
    def notes(line):
        weights = [method.downbeat_weight if strong else 1 for strong in line.downbeat]
        return list(
            zip(pitches(line, method.pitch), durations(line.duration.tolist(), method.duration), weights, strict=True)
        )

    def segments(line):
        step = method.length - math.floor(method.length * method.overlap)
        return [notes(line)[first : first + method.length] for first in range(0, len(line), step)]

    if method.whole:
        return -paper_distance(notes(query), notes(work), method)
    graph = nx.Graph()
    for (i, a), (j, b) in itertools.product(enumerate(segments(query)), enumerate(segments(work))):
        d = paper_distance(a, b, method)
        weights = {"log-exponential": math.log1p(math.exp(-d)), "linear": 100 - d, "inverse": 1 / max(d, 0.1)}
        graph.add_edge(("query", i), ("work", j), weight=weights[method.weight])
    return sum(graph.edges[edge]["weight"] for edge in nx.max_weight_matching(graph))


def note_weights(line, method):
    """For a line in 4/4 whose first bar starts at 0."""
    notes, weights = line.pitch.tolist(), []
    for k, pitch in enumerate(notes):
        weight = {0: method.downbeat_weight, 2: method.downbeat_weight**0.5}.get(float(line.onset[k]) % 4, 1)
        if 0 < k < len(notes) - 1:
            arriving, leaving = pitch - notes[k - 1], notes[k + 1] - pitch
            if {arriving, leaving} <= {1, 2} or {arriving, leaving} <= {-1, -2}:
                weight *= method.passing_weight
            if arriving * leaving < 0:
                weight *= method.peak_weight
        weights.append(weight * (method.chord_weight if line.chord[k] & (1 << pitch % 12) else 1))
    return weights


def align_symbols(line, method):
    """(pitch or None for a rest, duration, weight) for each symbol."""
    onsets, lengths = line.onset.tolist(), line.duration.tolist()
    steps = [b - a for a, b in itertools.pairwise(onsets)] + lengths[-1:]
    events = []
    for pitch, weight, step, length in zip(
        pitches(line, method.pitch), note_weights(line, method), steps, lengths, strict=True
    ):
        if method.rests and step - length >= (onsets[-1] - onsets[0]) / (len(line) - 1) / 2:
            events += [(pitch, length, weight), (None, step - length, 1)]
        else:
            events.append((pitch, step, weight))
    symbols, times, weights = zip(*events, strict=True)
    times = durations(list(times), method.duration)
    if method.duration != "contour":
        times = [math.log2(min(max(t, 1 / 4), 4) if method.duration == "relative" else t) for t in times]
    return list(zip(symbols, times, [weight * len(weights) / sum(weights) for weight in weights], strict=True))


def align_score(query, work, method):
    def unlike(x, y):
        if x is None or y is None:
            return 0 if x == y else 3.35 / 5.7 if method.cost == "consonance" else 1
        costs = {"unit": x != y, "distance": min(abs(x - y), 2) / 2}
        return costs.get(method.cost, CONSONANCE[min((x - y) % 12, (y - x) % 12)] / 5.7)

    a, b = align_symbols(query, method), align_symbols(work, method)
    row, best = [0] * (len(b) + 1), 0
    for x in a:
        above, row = row, [0]
        for j, y in enumerate(b):
            pair = 1 - (1 + method.mismatch) * unlike(x[0], y[0]) - method.duration_weight * abs(x[1] - y[1])
            gaps = above[j + 1] - method.gap * x[2], row[j] - method.gap * y[2]
            row.append(max(0, above[j] + pair * math.sqrt(x[2] * y[2]), *gaps))
        best = max(best, *row)
    cells = len(a) * len(b)
    scores = {"shorter": best / min(len(a), len(b)), "mean": best / cells**0.5, "chance": best - math.log(cells)}
    return scores.get(method.normalise, best)


def baseline_score(name, query, work, catalog, length):
    def grams(line):
        steps = pitches(line, "relative")[1:]
        return Counter(tuple(steps[k : k + length]) for k in range(len(steps) - length + 1))

    a, b, have = grams(query), grams(work), Counter(gram for line in catalog for gram in grams(line))
    idf = {gram: math.log(len(catalog) / (have[gram] or 1)) for gram in a | b}
    if not a or not b:
        return 0
    if name == "sum-common":
        return sum(a[gram] + b[gram] for gram in a & b) / (a.total() + b.total())
    if name == "ukkonen":
        return 1 - sum(abs(a[gram] - b[gram]) for gram in idf) / (a.total() + b.total())
    if name == "tversky":
        return sum(idf[gram] for gram in a & b) / sum(idf.values())
    x, y = ([counts[gram] * idf[gram] for gram in idf] for counts in (a, b))
    return sum(p * q for p, q in zip(x, y, strict=True)) / (math.hypot(*x) * math.hypot(*y))
