"""ABC 2.1: a file's tunes, and each tune's lines, fields and voices."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from copy import copy

from screening.errors import InputError
from screening.reading.abc_fields import FieldError, Settings, plain_text, sections_of
from screening.reading.abc_form import complete_repeats, in_order, together
from screening.reading.abc_voice import Voice
from screening.reading.bars import Bar, perform
from screening.reading.limits import MAX_SCORE_NOTES, MAX_TUNE_CHARACTERS, MAX_VOICES, check_limit
from screening.reading.pieces import Piece
from screening.reading.score import count_on
from screening.reading.text import decode

MUSIC = ""
"""Stands in place of a field's letter for a line of music."""
PROSE_SHARE = 0.25
"""A line without a bar line is prose if music hardly uses this share of its letters. In English it is half."""

_FIELD = re.compile(r"(?![A-Ga-gxzZ]:[|:])([A-Za-z+]):")
_INLINE_FIELD = re.compile(r'"[^"]*+"|\[([A-Za-z]):((?![|:])[^\[\]]*+)\]')
_COMMENT = re.compile(r"(?<!\\)%.*")
_CHARSET = re.compile(rb"(?m)^(?:I:|%%) ?abc-charset +(iso-8859-\d\d?)\b")
_SHARED = re.compile(r"(?m)^(?:[LMU]:|(?:I:|%%) ?propagate).{0,80}\n")
_ESCAPES = {"r\\n": "\n", "n": "\n", "t": " ", '"': '"', "\\": "\\"}


def abc_text(data: bytes) -> str:
    """A file's text. UTF-8 is the standard, and many files that declare another charset have since been saved in it."""
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode()
    with suppress(LookupError):
        if declared := _CHARSET.search(data):
            return decode(data, declared[1].decode())
    return decode(data)


def split_tunes(text: str) -> tuple[str, dict[str, str]]:
    """What the file's header sets for all tunes, and each tune by its number.

    Where numbers repeat, tunes are counted from 1.
    """
    if re.search(r"\\n ?K:", text):  # Text that was copied out of JSON or a program still has its escapes.
        text = re.sub(r'\\(r\\n|[nt"\\])', lambda found: _ESCAPES[found[1]], text)
    text = re.sub(r"\r\n?", "\n", text.replace("\ufeff", ""))
    header, *tunes = re.split(r"(?m)^[ \t]*X:", text, maxsplit=MAX_SCORE_NOTES + 1)
    check_limit(len(tunes), MAX_SCORE_NOTES, "tunes")
    if not tunes:
        return "", {"1": header}
    numbers = [found[1] for tune in tunes if (found := re.match(r" *(\d+)", tune))]
    if len(set(numbers)) < len(tunes):
        numbers = [str(k + 1) for k in range(len(tunes))]
    shared = "".join(_SHARED.findall(header)[-32:])
    return shared, {number: f"X:{tune}" for number, tune in zip(numbers, tunes, strict=True)}


def read_abc(text: str) -> Piece:
    """One tune."""
    check_limit(len(text), MAX_TUNE_CHARACTERS, "characters")
    tune, lines = _Tune(), _lines(text)
    tune.read_header(lines)
    tune.read_body(lines)
    return tune.piece()


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """Each field's letter and value, and each line of music. Comments and blocks of text are left out.

    A blank line ends a tune, but people also leave one between its lines, so later lines with bar lines are kept.
    """
    block = playing = ended = False
    blocks_end = "%%end" in text
    for line in map(str.strip, text.replace("\n+:", " ").split("\n")):
        if line.startswith(("%%begin", "%%end")):
            block = line.startswith("%%begin") and blocks_end
        elif block:
            continue
        elif line.startswith("%%"):
            yield "I", line[2:].lstrip()
        elif not line:
            ended = playing
        elif found := _FIELD.match(line := _COMMENT.sub("", line) if "%" in line else line):
            yield found[1], line[2:].rstrip("\\ \t").lstrip()
        elif "|" in line or (line and not ended):
            playing = playing or "|" in line or not _is_prose(line)
            yield MUSIC, line


def _is_prose(line: str) -> bool:
    letters = re.sub(r'"[^"]*+"|![^!]*+!|\+[^+]*+\+|\[[A-Za-z]:[^\[\]]*+\]|[\W\d_]', "", line)
    return len(re.findall(r"[h-tw\x80-\uffff]", letters)) > max(1, PROSE_SHARE * len(letters))


class _Tune:
    def __init__(self) -> None:
        self._title = self._form = ""
        self._header = Settings()
        self._declared: dict[str, list[tuple[str, str]]] = {}
        """What the header sets for single voices."""
        self._voices: dict[str, Voice] = {}
        self._voice: Voice | None = None
        self._sections: dict[int, str] = {}
        self._label = ""
        """The label of a section whose music has not yet begun."""
        self._begun: set[str] = set()
        self._start: list[Bar] = []
        """The bars that all voices have behind them, as they start each section together."""
        self._bars = 0
        self._repairs: Counter[str] = Counter()

    def read_header(self, lines: Iterator[tuple[str, str]]) -> None:
        own: list[tuple[str, str]] | None = None
        for letter, value in lines:
            if letter == "T":
                self._title = self._title or plain_text(value)
            elif letter == "P":
                self._form = sections_of(value)
            elif letter == "V":
                name, _, options = value.replace("\t", " ").partition(" ")
                (own := self._declared.setdefault(name, [])).append((letter, options))
            elif letter == "I" and own is not None and value.startswith("MIDI"):
                own.append((letter, value))
            elif not self._follow(self._header, letter, value) and letter == "K" and not self._header.key:
                raise InputError(f"its key, {value[:40]!r}, is not understood; write it as in K:G or K:Ador")
            if letter == "K":
                self._header.unit = self._header.unit or (0.25 if 0 < self._header.metre < 3 else 0.5)
                return
        raise InputError("it has no K: line; add the key above the notes")

    def read_body(self, lines: Iterator[tuple[str, str]]) -> None:
        for letter, value in lines:
            if letter != MUSIC:
                self._field(letter, value)
            elif "|" not in value and _is_prose(value):
                self._repairs["left out a line of text among the music"] += 1
            else:
                self._music_line(value.replace('\\"', ""))

    def _music_line(self, line: str) -> None:
        done = 0
        for found in _INLINE_FIELD.finditer(line) if "[" in line else ():
            if found[1]:
                self._music(line[done : found.start()])
                self._field(found[1], found[2].strip())
                done = found.end()
        self._music(line[done:])
        if self._voice:
            self._voice.end_line()

    def _music(self, music: str) -> None:
        if not music or music.isspace():
            return
        voice = self._voice or self._switch(next(iter(self._declared), "1"))
        if self._label:
            voice.end_bar()
            self._sections.setdefault(len(voice.bars), self._label)
            self._begun.add(self._label)
            self._label = ""
        before = voice.written
        voice.read(music)
        self._count(voice.written - before)

    def _count(self, bars: int) -> None:
        self._bars += bars
        check_limit(self._bars, MAX_TUNE_CHARACTERS, "bars, over all its voices")

    def _field(self, letter: str, value: str) -> None:
        if letter == "V":
            name, _, options = value.replace("\t", " ").partition(" ")
            self._follow(self._switch(name).settings, letter, options)
        elif letter == "w" and self._voice:
            self._voice.underlay.add(value)
        elif letter == "P":
            self._label = self._form and (value[0] if re.match(r"[A-Z]\b", value) else value)
        else:  # Before the first voice, a field is for all of them.
            self._follow(self._voice.settings if self._voice else self._header, letter, value)

    def _switch(self, name: str) -> Voice:
        if self._voices and re.fullmatch("[A-Z]", self._label) and self._label not in self._begun:
            self._begun.add(self._label)
            for voice in self._voices.values():
                voice.end_bar()
            self._start = max((voice.bars for voice in self._voices.values()), key=len)[:]
        if name not in self._voices:
            check_limit(len(self._voices) + 1, MAX_VOICES, "voices")
            self._voices[name] = Voice(len(self._voices), settings := copy(self._header), self._repairs)
            for letter, value in self._declared.get(name, ()):
                self._follow(settings, letter, value)
        voice = self._voice = self._voices[name]
        rests = [Bar(length=bar.length, metre=bar.metre) for bar in self._start[len(voice.bars) :]]
        self._count(len(rests))
        voice.bars += rests
        return voice

    def _follow(self, settings: Settings, letter: str, value: str) -> bool:
        """Whether the field is understood."""
        try:
            settings.follow(letter, value)
        except FieldError:
            self._repairs[f"ignored what is not understood in a {letter}: field"] += 1
            return False
        return True

    def piece(self) -> Piece:
        voices = list(self._voices.values())
        for voice in voices:
            voice.finish()
        bars = together([voice.bars for voice in voices] or [[]])
        longest = max(voices, key=lambda voice: len(voice.bars), default=None)
        complete_repeats(bars, longest.double_bars if longest else set())
        for row, bar in enumerate(bars):
            bar.number = count_on(bars, row) if len(bars) > 1 else 1
        return perform(
            in_order(bars, self._sections, self._form),
            [voice.settings.name for voice in voices],
            self._title,
            [f"{repair} ({count}x)" for repair, count in self._repairs.items()],
            {voice.part for voice in voices if voice.settings.drums},
        )
