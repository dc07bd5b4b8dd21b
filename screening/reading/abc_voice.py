"""One voice of an ABC tune: its music, sign by sign, made into bars."""

import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache

from screening.notes import ASSUMED_BAR_LENGTH
from screening.reading.abc_fields import ACCIDENTALS, Settings
from screening.reading.abc_lyrics import Underlay
from screening.reading.bars import EVERY_PASS, Bar, Mark, Note, Words
from screening.reading.chords import STEPS, symbol_mask
from screening.reading.limits import MAX_SCORE_NOTES, check_limit
from screening.reading.score import ending_passes

MIDDLE_C = 60
UNKNOWN = "ignored a character that is not ABC"
MARKS = {"segno": Mark.SEGNO, "coda": Mark.CODA, "dacoda": Mark.CODA, "fine": Mark.FINE}
JUMPS = {Mark.DA_CAPO: ("dc", "dacapo"), Mark.DAL_SEGNO: ("ds", "dalsegno")}
TUPLET_TIMES = {2: 3, 3: 2, 4: 3, 6: 2, 8: 3}
"""A tuplet of so many notes takes the time of so many. Others take 3 in a compound metre, and otherwise 2."""
MOST_NESTED_TUPLETS = 4

Heads = list[tuple[int, int, int]]
"""The notes of one stem. Each has its row among its bar's notes, its pitch as a natural, and its alteration."""

_LENGTH = r"\d{0,6}/{0,8}\d{0,6}"
_NOTE = rf"(\^\^?|__?|=)?(\d?/\d?)?([A-Ga-g])([,']{{0,9}})({_LENGTH})"
_ENDING = r"\d{1,9}(?:[,-]\d{1,9})*+"
SIGNS = re.compile(
    rf"""
    (?: [ \t`y\\$*).~] | \((?![1-9&]) )*+  # Spaces, slurs and the like change no note.
    (?: (?P<note> (?:(?:\^\^?|__?)(?:\d?/\d?)?|=)? [A-Ga-g] [,']{{0,9}} {_LENGTH} )
    | (?P<bar> (?: (?: :++\ ?(?=\|) | \[(?=\|) )? [|:] [|:\]]*+ (?:\ ?\[?{_ENDING})? ) | \[{_ENDING} )
    | (?P<quoted> "[^"]*+" )
    | (?P<broken> >{{1,3}} | <{{1,3}} )
    | (?P<rest> [zx] {_LENGTH} )
    | (?P<tie> - )
    | \( (?P<tuplet> [1-9]\d? (?::\d{{0,2}}){{0,2}} )
    | (?P<grace> \{{/? | \}} )
    | (?P<chord> \[ | \] {_LENGTH} )
    | (?P<long_rest> [ZX] \d{{0,9}} )
    | (?P<overlay> \(& | &\)? )
    | (?P<old_chord> \+ (?!f+\+) (?:[\^_=]{{0,2}} [A-Ga-g] [,'\d/ ]*+){{2,}}+ \+ )
    | (?P<decoration> [H-Wh-w] | ! (?:D\.?[CS][ .a-zA-Z]{{0,12}} | [^!|\[\]:\s]*+) ! | \+ [^+|\s]*+ \+ )
    | ! | $ | (?P<unknown> . ) )
    """,
    re.VERBOSE | re.ASCII,
)
"""Matches any one sign. `Voice` has a method for each named group."""


@lru_cache(maxsize=256)
def _length(text: str) -> float:
    """The units that the numbers after a note stand for: "3/2", "/" and the like."""
    times, slash, rest = text.partition("/")
    over = rest.lstrip("/")
    return int(times or 1) / ((int(over or 2) or 2) * 2 ** (len(rest) - len(over)) if slash else 1)


@lru_cache(maxsize=4096)
def _written(text: str) -> tuple[str, int, int | None, float]:
    """A note's letter, its pitch as a natural, its accidental, and its length in units."""
    sign, fraction, letter, octaves, length = re.findall(_NOTE, text)[0]
    octave = letter.islower() + octaves.count("'") - octaves.count(",")
    accidental = ACCIDENTALS.get(sign)
    if accidental and fraction:  # A microtone goes to the nearest semitone.
        accidental = round(accidental * _length(fraction))
    return letter.upper(), MIDDLE_C + 12 * octave + STEPS[letter.upper()], accidental, _length(length)


def _bar_line(line: str) -> tuple[int, int, bool]:
    """The colons with which a bar line closes a repeat, those with which it opens one, and whether it is double."""
    line = line.replace(" ", "").removesuffix("[")
    colons = line.count(":")
    if "|" not in line:
        return colons // 2, colons // 2, False
    opening = colons if line.startswith("|:") else len(line) - len(line.rstrip(":"))
    return colons - opening, opening, len(line.replace("[|]", "|")) - colons > 1


class Voice:
    """Takes a voice's lines of music in order, and gathers its `bars`."""

    def __init__(self, part: int, settings: Settings, repairs: Counter[str]) -> None:
        self.part, self.settings, self.bars = part, settings, list[Bar]()
        self.double_bars: set[int] = set()
        """The rows of the bars that follow a double bar line."""
        self.written = 0
        """How many bars it has read, counting each layer of an overlay of several bars."""
        self.underlay = Underlay(part)
        self._repairs = repairs
        self._bar, self._now, self._layer = Bar(), 0.0, 0
        self._accidentals: dict[str | int, int] = {}
        self._tied: dict[int, int] = {}
        """The alteration of each natural pitch from which a tie leads to the next note or chord."""
        self._last: tuple[list[Note], Heads, float] = ([], [], 0.0)
        """The latest note, chord or rest: the notes of its bar, its own among them, and its length."""
        self._chord: Heads | None = None
        self._in_grace = False
        self._next_scale = 1.0
        """What a broken rhythm multiplies the next length by."""
        self._tuplets: list[tuple[float, int]] = []
        """What each open tuplet multiplies lengths by, and how many notes it has left."""
        self._counted = False
        """Whether the open tuplet says how many notes it takes in. Only then may another lie within it."""
        self._times = 2
        """How often the start of the open repeat says that it is played."""
        self._segno = False
        self._overlaid: tuple[int, float] | None = None
        """Between "(&" and "&)", the row and the time to which each "&" goes back."""
        self._ahead: list[Bar] = []
        """The bars that an earlier layer has written and this one has yet to reach, the nearest last."""

    def read(self, music: str) -> None:
        for sign in SIGNS.finditer(music):
            if kind := sign.lastgroup:
                _HANDLERS[kind](self, sign[kind])

    def end_line(self) -> None:
        """Grace notes that are not closed end here. A chord goes on, as mail programs wrap lines anywhere."""
        self.underlay.end_line()
        self._in_grace = False

    def _end_layer(self) -> None:
        self._in_grace = False
        if self._chord is not None:
            self._on_chord("]")
        self._bar.length = max(self._bar.length, self._now)

    def end_bar(self) -> None:
        """End the bar, unless it is still empty."""
        self._end_layer()
        bar = self._bar
        if bar.length:
            self.bars.append(bar)
            self.written += 1
            self._bar = self._ahead.pop() if self._ahead else Bar(passes=bar.passes)
        elif self.bars:
            closing = bar.marks & {Mark.FINE, *JUMPS}
            self.bars[-1].marks |= closing
            bar.marks -= closing
        self._now, self._layer, self._accidentals = 0.0, self._layer if self._overlaid else 0, {}

    def finish(self) -> None:
        """End the last bar."""
        self._catch_up()
        self.end_bar()

    def _catch_up(self) -> None:
        """End an overlay of several bars, and go on from where its longest layer stops."""
        self._end_layer()
        while self._ahead:
            self.bars += [self._bar] if self._bar.length else []
            self._bar = self._ahead.pop()
        self._overlaid, self._now, self._layer = None, self._bar.length, 0

    def _on_note(self, text: str) -> None:
        letter, natural, alter, units = _written(text)
        settings = self.settings
        scope = letter if settings.reach == "pitch" else natural
        if alter is None:
            alter = self._tied.get(natural) if self._tied else None
            if alter is None:
                alter = self._accidentals.get(scope, settings.key.get(letter, 0))
        elif settings.reach != "not":
            self._accidentals[scope] = alter
        if self._in_grace or not units:
            return
        notes, length = self._bar.notes, units * settings.unit
        own, onset = (len(notes), natural, alter), self._now
        if self._chord is None:
            length *= self._advance([own], length)
        else:
            self._chord.append(own)
        pitch = natural + alter + sum(settings.shifts.values())
        notes.append(Note(self.part, onset, length, pitch, False, False, self._layer))

    def _advance(self, own: Heads, length: float) -> float:
        """Move on past a note, chord or rest. Returns what tuplets and broken rhythm multiply its length by."""
        scale, self._next_scale = self._next_scale, 1.0
        if self._tuplets:
            for ratio, _ in self._tuplets:
                scale *= ratio
            self._tuplets = [(ratio, left - 1) for ratio, left in self._tuplets if left > 1]
        if not self._now:
            self._start_bar()
        if self._segno:
            self._bar.marks.add(Mark.SEGNO)
            self._segno = False
        if own and not self._layer:
            self.underlay.stems.append((self._bar, self._now))
        self._now += length * scale
        self._last, self._tied = (self._bar.notes, own, length * scale), {}
        return scale

    def _start_bar(self) -> None:
        settings = self.settings
        self._bar.metre = settings.metre
        if settings.tempo:
            self._bar.tempos[0.0] = (settings.tempo[0] or settings.unit) * settings.tempo[1]

    def _stretch(self, own: Heads, scale: float) -> None:
        notes = self._bar.notes
        for row, _, _ in own:
            notes[row] = notes[row]._replace(duration=notes[row].duration * scale)

    def _on_rest(self, text: str) -> None:
        if self._chord is None and not self._in_grace:
            self._advance([], _length(text[1:]) * self.settings.unit)

    def _on_long_rest(self, text: str) -> None:
        check_limit((self.written + (count := int(text[1:] or 1))) * (count > 1), MAX_SCORE_NOTES, "bars")
        for done in range(count):
            if done:
                self.end_bar()
            self._advance([], self.settings.metre or ASSUMED_BAR_LENGTH)

    def _on_chord(self, text: str) -> None:
        """A chord moves the time on by the length of its first note."""
        own, self._chord = self._chord, None
        if own:
            units, notes = _length(text[1:]) or 1.0, self._bar.notes
            self._stretch(own, units * self._advance(own, units * notes[own[0][0]].duration))
            self._tied = {natural: alter for row, natural, alter in own if notes[row].tied}
        if text == "[" and not self._in_grace:
            self._chord = []

    def _on_old_chord(self, text: str) -> None:
        self.read(f"[{text[1:-1]}]")

    def _on_tie(self, text: str) -> None:
        if self._in_grace:
            return
        notes, own = (self._bar.notes, self._chord[-1:]) if self._chord else self._last[:2]
        if not all(notes[row].tied for row, _, _ in own[:1] + own[-1:]):
            for row, _, _ in own:
                notes[row] = notes[row]._replace(tied=True)
            if not self._chord:
                self._tied = {natural: alter for _, natural, alter in own}

    def _on_broken(self, text: str) -> None:
        notes, own, length = self._last
        if notes is self._bar.notes and self._next_scale == 1 and self._chord is None and not self._in_grace:
            short = 0.5 ** len(text)
            scale, self._next_scale = (2 - short, short) if text[0] == ">" else (short, 2 - short)
            self._stretch(own, scale)
            self._now += length * (scale - 1)

    def _on_tuplet(self, text: str) -> None:
        notes, time, count = (int(number or 0) for number in f"{text}::".split(":")[:3])
        if notes > 1 and not self._in_grace:
            if not (self._counted and len(self._tuplets) < MOST_NESTED_TUPLETS):
                self._tuplets = []
            self._counted = bool(count or self._tuplets)
            time = time or TUPLET_TIMES.get(notes, 3 if self.settings.compound else 2)
            self._tuplets.append((time / notes, count or notes))

    def _on_grace(self, text: str) -> None:
        self._in_grace = text != "}"

    def _on_overlay(self, text: str) -> None:
        """An "&" goes back to the start of the bar or, after "(&", to that sign."""
        if text == "(&":
            self._overlaid = self._overlaid or (len(self.bars), self._now)
        elif text == "&)" and self._overlaid:
            self._catch_up()
        else:
            self._end_layer()
            row, self._now = self._overlaid or (len(self.bars), 0.0)
            while len(self.bars) > row:
                self._ahead.append(self._bar)
                self._bar, self._accidentals = self.bars.pop(), {}
            self._layer, self._last, self._tied = self._layer + 1, ([], [], 0.0), {}

    def _on_quoted(self, text: str) -> None:
        if text[1] in "ABCDEFGN(" and (mask := symbol_mask(text[1:-1], sum(self.settings.shifts.values()))) is not None:
            self._bar.chords[self._now] = mask
            self._bar.words.append(Words(None, self._now, text[1:-1]))

    def _on_decoration(self, text: str) -> None:
        if name := text[1:-1] or self.settings.symbols.get(text):
            word = re.sub(r"[^a-z]", "", name.lower())
            mark = MARKS.get(word) or next((jump for jump, starts in JUMPS.items() if word.startswith(starts)), None)
            if mark is Mark.SEGNO:  # It belongs to the next note, which may be in the next bar.
                self._segno = True
            elif mark:
                self._bar.marks.add(mark)

    def _on_bar(self, text: str) -> None:
        if text == "|":
            self.end_bar()
            return
        line = text.rstrip("0123456789,-")
        ending = ending_passes(text[len(line) :])
        closing, opening, double = _bar_line("|:" if line == ":" and not self._now else line)
        self.end_bar()
        if closing and self.bars:
            self.bars[-1].times = max(self._times, closing + 1)
        if opening:
            self._bar.marks.add(Mark.REPEAT_START)
        if opening or closing:
            self._times = max(opening, 1) + 1
        if double:
            self.double_bars.add(len(self.bars))
        if ending or closing or opening or double:
            self._bar.passes = ending or EVERY_PASS

    def _on_unknown(self, text: str) -> None:
        if not text.isspace():
            self._repairs[UNKNOWN] += 1


_HANDLERS: dict[str, Callable[[Voice, str], None]] = {kind: getattr(Voice, f"_on_{kind}") for kind in SIGNS.groupindex}
