"""Slow twins of the kernels that search textures."""

import math
from itertools import pairwise

WORD = (1 << 64) - 1


def spread(onsets):
    waits = [min(b - a, 2.0) for a, b in pairwise(onsets) if b > a]
    return min(math.prod(wait ** (wait / sum(waits)) for wait in waits) / 4, 0.12) if waits else 0.12


def chords(notes):
    """The pitches of each chord of some (onset, pitch), from the bottom up."""
    within, groups = spread([onset for onset, _ in notes]), []
    for note in notes:
        if groups and note[0] - groups[-1][-1][0] <= within and note[0] - groups[-1][0][0] <= 1.5 * within:
            groups[-1].append(note)
        else:
            groups.append([note])
    return [sorted({pitch for _, pitch in group}) for group in groups]


def scramble(number):
    mixed = number * 0x9E3779B97F4A7C15 & WORD
    return (mixed ^ mixed >> 32) >> 2


def fingerprints(stream):
    """The key, the first place and the last of each fingerprint that is kept of a list of chords."""
    places, found = [(number, pitch) for number, chord in enumerate(stream) for pitch in chord], []
    for first, (own, anchor) in enumerate(places):
        band = [(at, *places[at]) for at in range(first, min(first + 81, len(places)))]
        band = [(at, chord, pitch - anchor) for at, chord, pitch in band if -4 <= pitch - anchor <= 12]
        order = sorted({chord for _, chord, _ in band})
        struck = {(order.index(chord), interval) for _, chord, interval in band}
        taken = [note for note in band if (order.index(note[1]) - 1, note[2]) not in struck][:9]
        if len(taken) < 9 or len({note[2] for note in taken}) < 4 or taken[-1][1] == own:
            continue
        digits = [2 * (b[2] + 4) + (a[1] != b[1]) for a, b in pairwise(taken)]
        hashed = scramble(scramble(sum(digit * 64**place for place, digit in enumerate(reversed(digits))) + 1))
        if hashed % 4 == 0:
            found.append((hashed >> 6, first, taken[-1][0]))
    return found


def follow(ours, theirs, seed, partner, ratio, slack):
    """The pairs of the best stretch around a seed, and its total. Both sides are lists of (onset, pitch)."""
    pairs, whole, shift = [(seed, partner)], 1, theirs[partner][1] - ours[seed][1]
    for sign, places in ((-1, range(seed - 1, -1, -1)), (1, range(seed + 1, len(ours)))):
        (here, edge), there, pace = ours[seed], theirs[partner][0], ratio
        steps, total, best, kept = [(seed, partner)], 0, 0, 1
        for place in places:
            onset, pitch = ours[place]
            wait = (onset - here) * pace
            used = [other for _, other in steps if theirs[other][1] == pitch + shift][-1:]
            late = {k: t - (there + wait) for k, (t, p) in enumerate(theirs) if p == pitch + shift and k not in used}
            other = min(late, key=lambda k: abs(late[k]), default=None)
            if other is None or abs(late[other]) > slack + min(0.12 * abs(wait), 2 * slack):
                total -= 0.75 if pitch > edge else 2
                if total < best - 16:
                    break
                continue
            steps.append((place, other))
            here, there, edge, total = onset, there + wait + late[other] / 2, max(pitch, edge - 0.5), total + 1
            pace *= 1 + sign * late[other] / 2 / (abs(wait) + 16 * slack)
            if total > best:
                best, kept = total, len(steps)
        pairs, whole = pairs + steps[1:kept], whole + best
    return sorted(pairs), whole


def look_up(keys, works, song, live):
    """How many songs have each key, and each work's votes. `works` has a set of keys for each."""
    songs, earned = [], []
    for key in keys:
        rows = [row for row, own in enumerate(works) if key in own]
        counts = [len({song[row] for row in rows[: at + 1] if live[row]}) for at in range(len(rows))]
        count = max(counts, default=0)
        songs.append(count if count <= 16 else 17 * len(rows) / (counts.index(17) + 1))
        vote = 1 - math.log(max(count - 1, 1)) / math.log(max(len(works), 250))
        earned.append([vote if row in rows and live[row] and count <= 16 else 0 for row in range(len(works))])
    runs = [(first, stop) for stop in range(len(keys) + 1) for first in range(stop)]
    votes = [
        max((sum(own[row] for own in earned[first:stop]) - (stop - 1 - first) / 16 for first, stop in runs), default=0)
        for row in range(len(works))
    ]
    return songs, votes
