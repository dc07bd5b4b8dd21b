"""Verbatim runs and close copies, worked out note by note from two lines."""

import math
from functools import cache


def _step(line, note, back=1):
    return int(line.pitch[note]) - int(line.pitch[note - back]) if note >= back else 0


def _rhythm(line, note):
    onset = line.onset
    return math.log2((onset[note] - onset[note - 1]) / (onset[note - 1] - onset[note - 2])) if note > 1 else 0


def _same_rhythm(query, i, work, j):
    return abs(_rhythm(query, i) - _rhythm(work, j)) < 0.13


def run_ending(query, i, work, j):
    """How many notes up to these two have the same intervals and rhythm."""
    notes = 1
    while notes <= min(i, j) and _step(query, i - notes + 1) == _step(work, j - notes + 1):
        if notes > 1 and not _same_rhythm(query, i - notes + 2, work, j - notes + 2):
            break
        notes += 1
    return notes


def earned(query, i, work, j, down, across):
    """What a close copy earns for reaching these two notes over so many of each line."""
    if _step(query, i, down) != _step(work, j, across):
        return -7
    return -3 if down + across > 2 else 3 if _same_rhythm(query, i, work, j) else 1


def closest_copy_score(query, work):
    @cache
    def ending(i, j):
        ways = [(down, across) for down in (1, 2) for across in (1, 2) if down <= i and across <= j]
        return max([0, *(ending(i - a, j - b) + earned(query, i, work, j, a, b) for a, b in ways)])

    return max(ending(i, j) for i in range(len(query)) for j in range(len(work)))
