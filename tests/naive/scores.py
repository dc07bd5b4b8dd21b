"""Scores as music21 reads them. It shares no code with our readers."""

import warnings
from pathlib import Path

import music21

CORPUS = Path(music21.__file__).parent / "corpus"


def music21_notes(path, repeats=True):
    """The onset and sounding pitch of each note that is struck. Grace notes and chord symbols are left out."""
    with warnings.catch_warnings(action="ignore"):
        score = music21.converter.parse(path, forceSource=True, storePickle=False)
        score.toSoundingPitch(inPlace=True)
        parts = [part.expandRepeats() if repeats else part for part in score.parts]
    return {
        (round(float(item.offset), 3), note.pitch.midi)
        for part in parts
        for item in part.flatten().getElementsByClass(["Note", "Chord"]).getElementsNotOfClass("Harmony")
        for note in (item.notes if item.isChord else [item])
        if item.quarterLength and not (note.tie and note.tie.type in ("stop", "continue"))
    }


def struck(piece):
    """The same of a piece that we read."""
    return {
        (round(onset, 3), pitch)
        for part in piece.parts
        for onset, pitch in zip(part.onset.tolist(), part.pitch.tolist(), strict=True)
    }
