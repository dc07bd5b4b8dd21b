"""The music in a Humdrum file's **kern spines."""

import html
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

from screening.errors import InputError
from screening.reading.bars import Bar, Mark, Note, Words
from screening.reading.chords import STEPS
from screening.reading.limits import MAX_SCORE_NOTES, MAX_TRACKS, check_limit
from screening.reading.musicxml_harmony import KINDS
from screening.reading.pieces import Piece
from screening.reading.score import Omission, Score, bar_quarters, count_on, dotted, exact, finite, follow_words

_NO_KERN = "it has no **kern spine; convert it to **kern, with tabs between the spines"
_END = re.compile(r"\*-(\t+\*-)*")
_VALUE = re.compile(r"(\d+)(?:%(\d+))?")
_PITCH = re.compile(r"([a-gA-G])\1*")
_METRE = re.compile(r"\*M(\d[\d+]*)/(\d+)(?:%(\d+))?")
_WORDS = re.compile(r"!LO:TX.*?:t=([^:]*)")
_LYRICS = ("**text", "**silbe")
_QUALITIES = KINDS | {"maj": "", "min": "m", "min7": "m7", "min6": "m6", "maj6": "6", "hdim7": "m7b5"}
_CHORDS = ("**mxhm", "**jazz", "**harte")
_CHORD = re.compile(r"[\d.]*([A-G][-#b]*)[ :]?([^/;]*)(/[A-G][-#b]*)?")


@dataclass
class Text:
    """One piece of a file."""

    title: str = ""
    lines: list[tuple[int, str]] = field(default_factory=list)
    """Each with its number in the file."""


def split_pieces(text: str) -> list[Text]:
    """The pieces of a file. A title between two is the later one's, and one at the end is the last one's."""
    pieces: list[Text] = []
    title, within = "", False
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1):
        if line.startswith("!!!OTL"):
            title = title or html.unescape(line.partition(":")[2].strip())
        elif line and not line.startswith("!!") and (within or line.startswith("**")):
            if not within:
                pieces.append(Text())
                check_limit(len(pieces), MAX_SCORE_NOTES, "pieces")
            pieces[-1].lines.append((number, line))
            if not (within := not _END.fullmatch(line)):
                pieces[-1].title, title = title, ""
    if not pieces:
        raise InputError(_NO_KERN)
    pieces[-1].title = pieces[-1].title or title
    return pieces


def read_kern(text: Text) -> Piece:
    reader = _Reader(len(re.split(r"\t+", text.lines[0][1])))
    for number, line in text.lines:
        fields = re.split(r"\t+", line)
        if len(fields) != len(reader.spines):
            raise InputError(f"line {number} has {len(fields)} fields for {len(reader.spines)} spines; correct it")
        try:
            reader.read(fields)
        except InputError:
            raise
        except (ArithmeticError, ValueError) as error:
            raise InputError(f"line {number} has a value that makes no sense ({error}); correct it") from error
    return reader.finish().piece(text.title)


@dataclass
class _Spine:
    """A column of the file. Those that split from one spine are the voices of one part."""

    kind: str = ""
    part: int = 0
    voice: int = 0
    free: float = 0.0
    """When its last note or rest ends."""


class _Reader:
    """Fills a score line by line. Times are in quarter notes from the start. All that is on a line starts together."""

    def __init__(self, spines: int) -> None:
        check_limit(spines, MAX_TRACKS, "spines")
        self.score, self.spines = Score(), [_Spine() for _ in range(spines)]
        self.now = self.start = self.end = self.metre = 0.0
        self.coming: Bar | None = Bar(-1)
        """The bar that the next note will open, if a bar line has been passed. Its number is -1 if none is printed."""
        self.words, self.tempo, self.notes, self.voices = "", 0.0, 0, 0
        self.labels: list[tuple[str, int]] = []
        """The name and first row of each section."""
        self.form: list[str] = []

    def read(self, fields: list[str]) -> None:
        if fields[0].startswith("*"):
            self._interpret(fields)
        elif fields[0].startswith("="):
            self._bar_line(fields[0])
        elif fields[0].startswith("!"):
            self.words = " ".join(found[1] for found in map(_WORDS.match, fields) if found) or self.words
        else:
            self._music(fields)

    def finish(self) -> Score:
        if not self.score.names:
            raise InputError(_NO_KERN)
        bars = self.score.bars
        self._close(self.end)
        for row, bar in enumerate(bars):
            if bar.number < 0:
                follows = not row and len(bars) > 1 and bars[1].number > 0
                bar.number = bars[1].number - 1 if follows else count_on(bars, row)
        stops = [*(row for _, row in self.labels[1:]), len(bars)]
        sections = {name: range(first, stop) for (name, first), stop in zip(self.labels, stops, strict=False)}
        for name, rows in sections.items():
            if name[-1].isdigit() and name[:-1] in sections:  # "A1" is the first ending of "A".
                for row in rows:
                    bars[row].passes = frozenset({int(name[-1])} - {0})
        opening = [range(self.labels[0][1])] if self.labels and self.form else []
        self.score.set_form(range(len(bars)), opening + [sections.get(name, range(0)) for name in self.form])
        return self.score

    def _bar_line(self, sign: str) -> None:
        self.coming = self.coming or Bar(-1)
        if number := re.match(r"=+(\d{1,9})", sign):
            self.coming.number = int(number[1])
        if re.search(r"[|!]:", sign):
            self.coming.marks.add(Mark.REPEAT_START)
        if self.score.bars:
            self._follow_words()
            self.score.bars[-1].times = 2 if re.search(r":[|!]", sign) else self.score.bars[-1].times

    def _interpret(self, fields: list[str]) -> None:
        for spine, sign in reversed(list(zip(self.spines, fields, strict=True))):  # The top staff is the last spine.
            if sign.startswith("**"):
                spine.kind, spine.part = sign, self.score.add_staff("") if sign == "**kern" else 0
            elif spine.kind == "**kern":
                self._state(spine, sign)
        swapped = [k for k, sign in enumerate(fields) if sign == "*x"]
        for left, right in zip(swapped[::2], swapped[1::2], strict=False):
            self.spines[left], self.spines[right] = self.spines[right], self.spines[left]
        spines: list[_Spine] = []
        for spine, sign, before in zip(self.spines, fields, ["", *fields], strict=False):
            if sign == before == "*v":
                spines[-1].free = min(spines[-1].free, spine.free)
            elif sign != "*-":
                spines.append(spine)
            if sign in ("*^", "*+"):
                self.voices += 1
                spines.append(replace(spine, voice=self.voices, kind=spine.kind if sign == "*^" else ""))
        check_limit(len(spines), MAX_TRACKS, "spines")
        self.spines = spines

    def _state(self, spine: _Spine, sign: str) -> None:
        if metre := _METRE.match(sign):
            self.metre = bar_quarters(metre[1], metre[2]) * finite(metre[3], 1)
        elif sign.startswith("*MM"):
            with suppress(ValueError):
                self.tempo = finite(sign[3:])
        elif sign.startswith('*I"'):
            self.score.names[spine.part] = sign[3:].strip()
        elif sign.startswith("*clefX"):
            self.score.drums.add(spine.part)
        elif sign.startswith("*>["):
            self.form = [name.strip() for name in sign[3:].rstrip("]").split(",")]
        elif sign.startswith("*>") and sign[2:] and "[" not in sign:
            self.coming = self.coming or Bar(-1)
            if (label := (sign[2:].strip(), len(self.score.bars))) not in self.labels[-1:]:
                self.labels.append(label)

    def _music(self, fields: list[str]) -> None:
        events: list[tuple[_Spine, str]] = []
        sung, singer, verse = set(), -1, 0
        words: list[tuple[int | None, str, int]] = []
        for spine, token in zip(self.spines, fields, strict=True):
            if spine.kind == "**kern":
                singer, verse = spine.part, 0
                events += [(spine, token)] * (token != ".")
            elif spine.kind in _LYRICS:
                verse += 1
                if token != ".":
                    sung.add(singer)
                    words.append((singer, _syllable(token), verse))
            elif spine.kind in _CHORDS and (chord := _CHORD.match(token)):
                root, bass = (name.replace("-", "b") for name in (chord[1], chord[3] or ""))
                words.append((None, root + _QUALITIES.get(chord[2], chord[2]) + bass, 1))
        if not events:
            return
        self.now = max(self.now, *(spine.free for spine, _ in events))
        if self.coming:
            self._close(self.now)
            check_limit(len(self.score.bars) + 1, MAX_SCORE_NOTES, "bars")
            self.score.bars.append(self.coming)
            self.coming.metre, self.coming, self.start = self.metre, None, self.now
        bar = self.score.bars[-1]
        if self.tempo:
            bar.tempos[exact(self.now - self.start)], self.tempo = self.tempo, 0.0
        self._follow_words()
        bar.words += [Words(part, exact(self.now - self.start), text, verse) for part, text, verse in words]
        for spine, token in events:
            self._chord(spine, token.split(), bar, spine.part in sung)

    def _chord(self, spine: _Spine, notes: list[str], bar: Bar, sung: bool) -> None:
        """A note or a rest is a chord of one. Pitches are written as they sound, with every accidental."""
        self.notes += len(notes)
        check_limit(self.notes, MAX_SCORE_NOTES, "notes")
        first = _quarters(notes[0], 1.0) if notes else 0.0
        for note in notes:
            if "r" in note or not (letters := _PITCH.search(note)):
                continue
            if duration := _quarters(note, first):
                octave = 4 + len(letters[0]) if letters[1].islower() else 5 - len(letters[0])
                pitch = 12 * octave + STEPS[letters[1].upper()] + note.count("#") - note.count("-")
                tied = "[" in note or "_" in note
                bar.notes.append(
                    Note(spine.part, exact(self.now - self.start), duration, pitch, tied, sung, spine.voice)
                )
            else:
                self.score.omitted[Omission.GRACE] += 1
        spine.free = exact(self.now + first)
        self.end = max(self.end, spine.free)

    def _follow_words(self) -> None:
        if self.words:
            follow_words(self.score.bars[-1], self.words)
            self.words = ""

    def _close(self, time: float) -> None:
        if self.score.bars:
            self.score.bars[-1].length = exact(time - self.start)


def _syllable(token: str) -> str:
    """Older files write an umlaut as a backslash, its letter and a 3."""
    return html.unescape(re.sub(r"\\([aouAOU])3", r"&\1uml;", token)).lstrip("-").strip("|")


def _quarters(note: str, default: float) -> float:
    """A value is the number of such notes in a whole note, as in "8" or "3%2". Each zero doubles a whole note."""
    if "q" in note.lower():
        return 0.0
    if not (value := _VALUE.search(note)):
        return default
    wholes = finite(value[2], 1) / finite(value[1]) if value[1].strip("0") else 2.0 ** len(value[1])
    return dotted(4 * wholes, note.count("."))
