"""Compares our reading of ABC tunes with abc2midi's. That program is only ever run by tests and benchmarks."""

import re
import subprocess
import tempfile
from enum import Enum
from pathlib import Path

import mido

from screening.errors import InputError
from screening.reading.abc import abc_text, read_abc, split_tunes

TICKS = 480
SLACK_TICKS = 12
"""abc2midi starts each note a tick late, and rounds the notes of tuplets."""
PLAINLY = "%%MIDI ratio 3 1\n%%MIDI chordattack 0\n"
ORNAMENT = re.compile(r'(\[[A-Za-z]:[^\]]*\])|"[^"]*"|![^!|\s]*!|\+[a-z]+\+|\{[^}]*\}|[.~H-Wh-w]')


class Outcome(Enum):
    SAME = "The same pitches at the same times"
    REPEATS = "The same once the starts of repeats are written where section 4.8 places them"
    BAR_LINES = "The same once unusual bar lines, which section 4.8 allows, are spelled in the usual way"
    TUPLETS = "The same once tuplets are given the time that section 4.13 gives them"
    BROKEN = "The same pitches; a broken rhythm between unequal notes, which section 4.4 leaves undefined"
    OTHER = "Other differences"
    UNPLAYED = "abc2midi plays nothing"


def compare(tune, reader=read_abc):
    """How a reader's notes compare with abc2midi's, ornaments aside."""
    tune = without_ornaments(tune)
    own, (played, _) = ours(tune, reader), theirs(tune)
    if not played or agree(own, played):
        return Outcome.SAME if played else Outcome.UNPLAYED
    played, complaints = theirs(with_starts(tune))
    if agree(own, played):
        return Outcome.REPEATS
    for outcome, spelled in ((Outcome.BAR_LINES, with_usual_bar_lines(tune)), (Outcome.TUPLETS, with_times(tune))):
        if spelled != tune and any(agree(own, theirs(one)[0]) for one in (spelled, with_starts(spelled))):
            return outcome
    same_pitches = [pitch for _, pitch in own] == [pitch for _, pitch in played]
    return Outcome.BROKEN if same_pitches and "Cannot apply broken rhythm" in complaints else Outcome.OTHER


def tunes_of(paths):
    """The text of each tune in these files, by a name."""
    books = {path: split_tunes(abc_text(path.read_bytes())) for path in paths if path.is_file()}
    return {f"{path}#{k}": header + tune for path, (header, own) in books.items() for k, tune in own.items()}


def without_ornaments(tune):
    """abc2midi plays ornaments as notes and swings hornpipes. It ignores da capo and dal segno, so these go too."""
    lines = [line for line in tune.split("\n") if not re.match(r"R:|[wm]:|%%MIDI +(?!transpose)", line)]
    return "\n".join(line if re.match(r"[A-Za-z]:|%", line) else plain(line) for line in lines)


def plain(line):
    return (ORNAMENT.sub(r"\1", line).strip() or "%") if line.strip() else ""


def with_usual_bar_lines(tune):
    """abc2midi overlooks the repeat sign in "|]:" and in "::|]", among others."""
    return tune.replace("|]:", "|:").replace("::|]", ":|]")


def with_times(tune):
    """abc2midi takes 3/4 for a compound metre, so it plays five notes in the time of three and not of two."""
    return re.sub(r"(\([579])(?![\d:])", r"\1:2", tune) if re.search(r"(?m)^M: *3/", tune) else tune


def with_starts(tune):
    """The tune with a start of repeat after each double bar line or repeat from which ABC 2.1 would go back.

    abc2midi guesses otherwise after a second ending, and in later voices.
    """
    voices, name = {}, ""
    header, key, body = re.split(r"(?m)(^K:.*)", tune, maxsplit=1)
    signs = re.split(
        r"(?m)(^V: *\S+|\[V: *[^\s\]]+|^[A-Za-z%][:%].*|::|:*\|[|\]]*:*(?: *\[?\d[\d,-]*)?|\[\d[\d,-]*)", body
    )
    for k in range(1, len(signs), 2):
        if found := re.match(r"\[?V: *(.*)", sign := signs[k]):
            name = found[1]
        elif not re.match(r"[A-Za-z%]", sign):
            place, repeated = voices.get(name, (None, False))
            if sign.startswith(":") and place:
                signs[place] += " |:"
            if sign.startswith(":"):
                place, repeated = None if sign[-1].isdigit() else k, True
            elif repeated and sign in ("||", "|]"):
                place = k
            voices[name] = (None, False) if sign.endswith(":") else (place, repeated)
    return header + key + "".join(signs)


def theirs(tune):
    """Each note's tick and pitch as abc2midi plays it, and its complaints."""
    with tempfile.TemporaryDirectory() as folder:
        source, played = Path(folder, "tune.abc"), Path(folder, "tune.mid")
        header, _, rest = tune.partition("X:")
        rest = rest.partition("\n")[2] if rest else ""
        source.write_text(f"X:1\n{PLAINLY}{header}{rest}\n", encoding="utf-8")
        done = subprocess.run(["abc2midi", source, "-o", played], capture_output=True, check=False, timeout=60)
        notes = []
        for track in mido.MidiFile(played, clip=True).tracks if played.exists() and not done.returncode else ():
            tick = 0
            for message in track:
                tick += message.time
                notes += [(tick, message.note)] if message.type == "note_on" and message.velocity else []
    return sorted(notes), done.stdout.decode(errors="replace")


def ours(tune, reader=read_abc):
    try:
        parts = reader(tune).parts
    except InputError:
        return []
    return sorted(
        note for part in parts for note in zip((TICKS * part.onset).round().tolist(), part.pitch.tolist(), strict=True)
    )


def agree(one, other):
    """Whether these are the same pitches at the same times."""
    one, other = (sorted(notes, key=lambda note: note[::-1]) for notes in (one, other))
    return len(one) == len(other) and all(
        a[1] == b[1] and abs(a[0] - b[0]) <= SLACK_TICKS for a, b in zip(one, other, strict=True)
    )
