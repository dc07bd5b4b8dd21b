"""A score as its reader fills it in, staff by staff. What notation means in every format is settled here."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from itertools import chain, pairwise

from screening.errors import InputError
from screening.notes import ASSUMED_BAR_LENGTH
from screening.reading.bars import Bar, Jump, Mark, Note, Words, perform
from screening.reading.limits import MAX_BEATS, MAX_NOTES, MAX_PASSES, MAX_SCORE_NOTES, MAX_TRACKS, check_limit
from screening.reading.pieces import Piece
from screening.reading.repeats import playing_order

_VALUES = "maxima long breve whole half quarter eighth 16th 32nd 64th 128th 256th 512th 1024th"
QUARTERS = {name: 32 / 2**halved for halved, name in enumerate(_VALUES.split())}
"""The length of each note value, by the name that MusicXML and MuseScore give it."""

_TICKS = 256 * 9 * 5 * 7 * 11 * 13
"""Divides a quarter note evenly for every note value, in tuplets of up to 16."""

_JUMP = re.compile(
    r"(?:.*\b)?(?:(?P<capo>d\.? ?c\b|da capo)|d\.? ?s\b|dal segno)(?:.*?(?:(?P<fine>fine)|(?P<coda>coda|𝄌)))?.*"
)
_SIGNS = {
    Mark.TO_CODA: re.compile(r"(to|al|alla|da) ?(coda|𝄌)\W*(\d|i+)?"),
    Mark.CODA: re.compile(r"(𝄌 ?)?coda\W*(\d|i+)?|𝄌"),
    Mark.SEGNO: re.compile(r"segno|𝄋"),
    Mark.FINE: re.compile(r"fine"),
}
_ASIDE = re.compile(r"\W*\b(on|after|before|in|for|until) (the )?(d\.? ?[cs]\b|da capo|dal segno).*|.*\bonly\b.*")
"""What only mentions a jump, as in "tacet on D.S." or "D.C. only"."""
_WITH_REPEATS = re.compile(r"\b(with|con) r(ep|ip)")
_LONGEST_SIGN = 80


class Omission(Enum):
    """What a score may print that gives no note of a part."""

    GRACE = "a grace note"
    CUE = "a cue note, which is not played"
    SLASH = "a slash, which has no pitch"
    UNPITCHED = "a percussion note, which has no pitch"
    CHORD = "a chord symbol that is not understood"


class Score:
    """The bars of a score, and its staves. Each staff becomes a part."""

    def __init__(self) -> None:
        self.bars: list[Bar] = []
        self.movements: set[int] = {0}
        """The rows at which movements start. Repeats and jumps stay within their movement."""
        self._forms: dict[int, list[Bar]] = {}
        """For the first row of a movement that lists its sections in playing order, the bars in that order."""
        self.drums: set[int] = set()
        """The staves whose pitches only stand for drums."""
        self.omitted: Counter[Omission] = Counter()
        self.names: list[str] = []
        """Those of the staves."""
        self._copied = 0

    def add_staff(self, name: str) -> int:
        """Returns the number that its notes have as their `part`."""
        self.names.append(" ".join(name.split()))
        check_limit(len(self.names), MAX_TRACKS, "staves")
        return len(self.names) - 1

    @contextmanager
    def bar(self, row: int, number: int) -> Iterator[Bar]:
        """The bar at this row, for a reader to fill. The first staff to reach it gives it its printed number."""
        if row == len(self.bars):
            check_limit(row + 1, MAX_SCORE_NOTES, "bars")
            self.bars.append(Bar(number))
        try:
            yield self.bars[row]
        except InputError:
            raise
        except (ArithmeticError, KeyError, ValueError) as error:
            raise InputError(f"bar {number} has a value that makes no sense ({error}); export it again") from error

    def add_slashes(self, bar: Bar, slashes: Sequence[Note]) -> None:
        """Add a bar's notes with slashes for heads. Those of a voice that all stand on one pitch only mark time."""
        pitches = Counter((part, voice) for part, voice, _ in {(one.part, one.voice, one.pitch) for one in slashes})
        pitched = [note for note in slashes if pitches[note.part, note.voice] > 1]
        bar.notes += pitched
        self.omitted[Omission.SLASH] += len(slashes) - len(pitched)

    def repeat_bar(self, row: int, staff: int, back: int) -> None:
        """Fill a staff's bar that holds only a repeat sign, with the notes of the bar that lies `back` before it."""
        if 0 < back <= row:
            notes = [note for note in self.bars[row - back].notes if note.part == staff]
            self._copied += len(notes)
            check_limit(self._copied, MAX_NOTES, "notes, with its repeats")
            self.bars[row].notes += notes

    def add_chord(self, bar: Bar, onset: float, mask: int | None, printed: str) -> None:
        bar.words.append(Words(None, onset, printed))
        if mask is None:
            self.omitted[Omission.CHORD] += 1
        else:
            bar.chords[onset] = mask

    def set_form(self, rows: range, sections: Sequence[range]) -> None:
        """Play these rows section by section, whatever their signs say. Rows that are in no section follow."""
        check_limit(sum(map(len, sections)), MAX_SCORE_NOTES, "bars, with its repeats")
        if listed := list(chain.from_iterable(sections)):
            self.movements = {row for row in self.movements if row not in rows} | {rows.start, rows.stop}
            self._forms[rows.start] = [self.bars[row] for row in listed + sorted(set(rows).difference(listed))]

    def piece(self, title: str) -> Piece:
        """The music as it is played."""
        for bar in self.bars:
            bar.length = bar.length or bar.metre or ASSUMED_BAR_LENGTH
        cuts = pairwise(sorted({*self.movements, len(self.bars)}))
        order = chain.from_iterable(
            self._forms.get(first) or playing_order(self.bars[first:stop]) for first, stop in cuts
        )
        repairs = [f"left out {what.value} ({count}x)" for what in Omission if (count := self.omitted[what])]
        return perform(order, self.names, title.strip(), repairs, self.drums)


def count_on(bars: Sequence[Bar], row: int) -> int:
    """The number of a bar that has none printed. A pickup is bar 0, and the two halves of a bar share a number."""
    bar, last = bars[row], bars[row - 1]
    if not row:
        return int(not 0 < exact(bar.length) < bar.metre)
    begun = last.number and last.length and (row == 1 or bars[row - 2].number != last.number)
    return last.number + (not (begun and bar.length and exact(last.length + bar.length) == last.metre))


def finite(text: str | None, default: float = 0.0) -> float:
    """A number in a score."""
    value = float(text) if text and not text.isspace() else default
    if not math.isfinite(value):
        raise ValueError(text)
    return value


def exact(quarters: float) -> float:
    """A time without the error that adding up tuplets leaves, so that notes that start together have equal onsets."""
    ticks = quarters * _TICKS
    return round(ticks) / _TICKS if abs(ticks - round(ticks)) < 1e-3 else quarters


def dotted(quarters: float, dots: int) -> float:
    return quarters * (2 - 0.5**dots)


def bar_quarters(beats: str, unit: str) -> float:
    """The length of a bar of this time signature. Beats may be a sum, such as "3+2". 0 if they are not numbers."""
    count, units = sum(map(float, re.findall(r"\d+(?:\.\d+)?", beats))), re.search(r"[1-9]\d{0,3}", unit)
    if count > MAX_BEATS:
        raise InputError(f"it is over the limit of {MAX_BEATS} beats in a bar; correct that number")
    return 4 * count / int(units[0]) if units else 0.0


def ending_passes(label: str) -> frozenset[int]:
    """The passes that an ending's label names, such as "1, 2" or "1.-3."."""
    spans = [
        (float(first), float(last or first)) for first, last in re.findall(r"(\d+)(?:\.? ?[-\u2013] ?(\d+))?", label)
    ]
    if any(max(span) > MAX_PASSES for span in spans):
        raise InputError(f"it is over the limit of {MAX_PASSES} passes in an ending; correct that number")
    return frozenset(k for first, last in set(spans) for k in range(int(first), int(last) + 1)) - {0}


def follow_words(bar: Bar, words: str) -> None:
    """Mark the bar, if these words over it steer the playing, as "D.S. al Coda" does."""
    words = _ASIDE.sub("", " ".join(words[:_LONGEST_SIGN].lower().split())).strip("().! ")
    if found := _JUMP.fullmatch(words):
        until = Mark.FINE if found["fine"] else Mark.TO_CODA if found["coda"] else ""
        bar.jump = Jump("" if found["capo"] else Mark.SEGNO, until, repeats=bool(_WITH_REPEATS.search(words)))
    else:
        bar.marks |= {mark for mark, spelling in _SIGNS.items() if spelling.fullmatch(words)}
