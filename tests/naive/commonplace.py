"""Slow twins of the kernels that tell songs apart and count their figures, written from docs/method.md."""

from collections import Counter, defaultdict

import numpy as np

from tests.naive.default_method import intervals, symbols


def founders(lines):
    """For each line, the index of the first line of its song."""
    last_holder, first = {}, []
    for row, notes in enumerate(lines):
        steps = [step % 64 for step in intervals(notes)[1:]]
        runs = {tuple(steps[at : at + 10]) for at in range(max(len(steps) - 9, 1))}
        votes = Counter(first[last_holder[run]] for run in runs if run in last_holder).most_common(1)
        first.append(votes[0][0] if votes and votes[0][1] >= max(0.2 * len(runs), min(6, len(runs))) else row)
        last_holder |= dict.fromkeys(runs, row)
    return first


def figures(notes):
    """Each note's figures, the shortest first, as the row predicted, the note, the context and the symbol."""
    steps, rhythms = zip(*symbols(notes), strict=True)
    for at in range(len(notes)):
        for back, timed in ((3, 0), (3, 3), (4, 4)):
            if at > back:
                yield 0, at, (0, steps[at - back : at], rhythms[at - timed + 1 : at + 1]), steps[at]
        for back, timed in ((0, 3), (0, 4), (2, 4)):
            if at > timed + 1:
                yield 1, at, (1, steps[at - back : at], rhythms[at - timed : at]), rhythms[at]


def revised(chances, notes, shards):
    """Each shard is a list of a song's number and a line's notes."""
    counted, in_all = defaultdict(Counter), Counter()
    for shard in shards:
        holders = defaultdict(lambda: defaultdict(set))
        for song, line in shard:
            for _, _, context, symbol in figures(line):
                holders[context][symbol].add(song)
        for context, by_symbol in holders.items():
            if beyond := +Counter({symbol: len(songs) - 3 for symbol, songs in by_symbol.items()}):
                counted[context] += beyond
                in_all[context] += sum(map(len, by_symbol.values())) - 1
    new = np.array(chances, float)
    for row, at, context, symbol in figures(notes):
        weight = in_all[context] + 2
        new[row, at] = (counted[context][symbol] + (weight - counted[context].total()) * new[row, at]) / weight
    return np.minimum(new, chances**0.7)


def closest_songs(closeness, song, count):
    marked = set()
    for values in closeness.T:
        best = {}
        for row in sorted(range(len(song)), key=lambda row: -values[row]):
            best.setdefault(song[row], row)
        marked.update(list(best.values())[:count])
    return sorted(marked)
