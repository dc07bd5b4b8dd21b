"""Plants disguised passages of one line in another."""

import numpy as np

from tests import music

KINDS = {
    "exact-12": (12, 0.0, 1),
    "exact-16": (16, 0.0, 1),
    "light-16": (16, 0.125, 1),
    "light-24": (24, 0.125, 1),
    "heavy-24": (24, 0.25, 1),
    "scattered-32": (32, 0.0, 4),
}
"""The notes that are borrowed, the share of them that are edited, and the pieces that they are cut into."""
HOST_NOTES = 150


def planted(host, source, kind, rng):
    """The host's start with a passage of the source in it, in the host's key and at its pace."""
    count, edited, pieces = KINDS[kind]
    first = rng.integers(len(source) - count + 1)
    notes, passage = _notes(host)[:HOST_NOTES], _notes(source)[first : first + count]
    shift = _shift(host, source, notes, passage)
    pace = 2 ** np.round(np.log2(np.median([wait for _, wait in notes]) / np.median([wait for _, wait in passage])))
    passage = [(pitch + shift, wait * pace) for pitch, wait in _edited(passage, edited, rng)]
    places = np.sort(rng.choice(np.arange(1, len(notes)), pieces, replace=False))[::-1]
    for place, piece in zip(places, rng.permutation(pieces), strict=True):
        notes[place:place] = passage[piece * len(passage) // pieces : (piece + 1) * len(passage) // pieces]
    return music.line(*zip(*notes, strict=True))


def edited_line(line, share, rng):
    """A version of a line, with this share of its notes edited."""
    return music.line(*zip(*_edited(_notes(line), share, rng), strict=True))


def _notes(line):
    """Each note's pitch, and the time until the next."""
    waits = np.maximum(np.append(np.diff(line.onset), line.duration[-1]), 0.01)
    return list(zip(line.pitch.tolist(), waits.tolist(), strict=True))


def _shift(host, source, notes, passage):
    ours, theirs = (np.bincount(line.pitch % 12, minlength=12) for line in (host, source))
    key = max(range(12), key=lambda shift: ours @ np.roll(theirs, shift))
    apart = np.mean([pitch for pitch, _ in notes]) - np.mean([pitch for pitch, _ in passage])
    return key + 12 * round((apart - key) / 12)


def _edited(notes, share, rng):
    """Some notes get another pitch, are merged into the note before, or are split in two."""
    notes = list(notes)
    for at in np.sort(rng.choice(np.arange(1, len(notes)), round(share * len(notes)), replace=False))[::-1]:
        (pitch, wait), step = notes[at], int(rng.choice([-3, -2, -2, -1, 1, 2, 2, 3]))
        match rng.choice(["pitch", "merge", "split"], p=[0.45, 0.35, 0.2]):
            case "pitch":
                notes[at] = pitch + step, wait
            case "merge":
                notes[at - 1 : at + 1] = [(notes[at - 1][0], notes[at - 1][1] + wait)]
            case _:
                notes[at : at + 1] = [(pitch, wait / 2), (pitch + step * int(rng.integers(2)), wait / 2)]
    return notes
