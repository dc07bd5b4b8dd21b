"""Phrases found by trying every place, and every key."""

from itertools import pairwise


def exact_places(pitch, phrase, *, any_octave=False):
    """The first notes of all the stretches of a line that have a phrase's intervals."""

    def text(notes):
        return "".join(chr(256 + ((b - a) % 12 if any_octave else b - a)) for a, b in pairwise(notes))

    line, wanted = text(pitch), text(phrase)
    return [at for at in range(len(line)) if line.startswith(wanted, at)] if wanted in line else []


def distance(pitch, phrase, *, anywhere, any_octave=False):
    """The fewest changed, added and dropped notes, in the best key, to all these notes or to some stretch of them."""
    best = len(phrase) + len(pitch)
    for shift in {(a - b) % 12 if any_octave else a - b for a in pitch for b in phrase}:
        row = [0 if anywhere else read for read in range(len(pitch) + 1)]
        for wanted in phrase:
            above, row = row, [row[0] + 1]
            for read, note in enumerate(pitch):
                off = note - wanted - shift
                changed = (off % 12 if any_octave else off) != 0
                row.append(min(above[read] + changed, above[read + 1] + 1, row[-1] + 1))
        best = min(best, min(row) if anywhere else row[-1])
    return best
