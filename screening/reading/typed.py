"""A phrase as a person types it: note names, or a few bars of ABC."""

import re

import numpy as np

from screening.errors import InputError, UsageError
from screening.notes import Line
from screening.reading.chords import STEPS
from screening.reading.text import first_few

MOST_CHARACTERS = 20_000
_SYLLABLES = {"do": "C", "ut": "C", "re": "D", "ré": "D", "mi": "E", "fa": "F", "sol": "G", "so": "G", "la": "A"}
_SYLLABLES |= {"si": "B", "ti": "B"}
_ALTERS = {"#": 1, "♯": 1, "s": 1, "x": 2, "𝄪": 2, "b": -1, "♭": -1, "𝄫": -2, "n": 0, "♮": 0}
_WORDS = re.compile(r"[ -]?(double[ -]?)?(sharp|flat|natural)", re.IGNORECASE)
_BETWEEN = re.compile(r"[\s,;|/>→\[\]()'\"\u2013\u2014]+|(?<=\d)-|(?<=\s)-|-(?=[A-Za-z>])")
_NAME = re.compile(rf"((?i:{'|'.join(_SYLLABLES)}|[A-G]))([#♯]{{1,2}}|[b♭]{{1,2}}|[sx𝄪𝄫n♮]|)(\d|-1|)")
_FIELDS = re.compile(r"\s*([KLM]):\s*([^\s|]+(?: +(?i:maj|min|dor|phr|lyd|mix|aeo|loc)[a-z]*)?)")
_HELP = "Write notes as in 'G4 F#4 Bb3', with or without octaves. ABC goes in --abc"


def read_names(text: str) -> tuple[Line, bool]:
    """Some note names or MIDI numbers as a line of quarter notes, and whether all of them say their octave."""
    signs = {"sharp": "#", "flat": "b", "natural": "n"}
    text = _WORDS.sub(lambda word: signs[word[2].lower()] * (2 if word[1] else 1), _bounded(text))
    notes = [note for word in _BETWEEN.split(text) if word for note in _notes(word)]
    if outside := [str(pitch) for pitch, _ in notes if not 0 <= pitch <= 127]:
        raise UsageError(f"the pitch {first_few(outside)} is outside MIDI's range, which is C-1 to G9, or 0 to 127")
    pitch, beats = np.array([pitch for pitch, _ in notes], np.int16), np.ones(len(notes), np.float32)
    return Line("phrase", pitch, np.cumsum(beats) - 1, beats), all(placed for _, placed in notes)


def _notes(word: str) -> list[tuple[int, bool]]:
    """Notes may run together if each starts with a capital or follows an octave. A lone "bb" is B flat."""
    if re.fullmatch(r"[0-9]{2,3}", word):
        return [(int(word), True)]
    names = [word] if _NAME.fullmatch(word) else re.split(r"(?<=.)(?=[A-G])|(?<=\d)(?=[a-g])", word)
    notes = []
    for name in names:
        if not (found := _NAME.fullmatch(name)):
            raise UsageError(f"{word[:40]!r} is not the name of a note. {_HELP}")
        letter = _SYLLABLES.get(found[1].lower(), found[1].upper())
        pitch = STEPS[letter] + sum(_ALTERS[sign] for sign in found[2]) + 12 * (int(found[3] or 4) + 1)
        notes.append((pitch, bool(found[3])))
    return notes


def read_abc_phrase(text: str) -> Line:
    """The top notes of some ABC. It needs no header, and its K:, L: and M: may stand on the line of the notes."""
    from screening.reading.abc import read_abc, split_tunes

    text = _bounded(text)
    if "\n" not in text.strip() and "\\n" not in text:
        fields = {}
        while found := _FIELDS.match(text):
            fields[found[1]], text = found[2], text[found.end() :]
        text = "".join(f"{letter}:{fields[letter]}\n" for letter in "MLK" if letter in fields) + text
    if not re.search(r"(^|\n|\\n)\s*K:", text):
        text = re.sub(r"\A((?:\s*[H-Y]:.*\n)*)", r"\1K:C\n", text)
    header, tunes = split_tunes(text)
    try:
        piece = read_abc(header + next(iter(tunes.values())))
    except InputError as error:
        raise UsageError(f"the ABC cannot be read: {error}") from error
    if piece.repairs:
        raise UsageError(f"the ABC is not all understood: {piece.repairs[0]}. Note names go in --notes")
    if len(tunes) > 1 or len(piece.parts) != 1:
        raise UsageError("the ABC must hold one voice of one tune, with notes in it")
    (part,) = piece.parts
    order = np.lexsort((-part.pitch, part.onset))
    top = order[np.unique(part.onset[order], return_index=True)[1]]
    times = (values[top].astype(np.float32) for values in (part.onset, part.duration))
    return Line("phrase", part.pitch[top].astype(np.int16), next(times), next(times))


def _bounded(text: str) -> str:
    if len(text) > MOST_CHARACTERS:
        raise UsageError(f"a phrase may have {MOST_CHARACTERS:,} characters; `screen` takes a whole piece")
    return text
