"""The music in a score of MuseScore 3 or 4."""

from contextlib import suppress
from typing import NamedTuple
from xml.etree.ElementTree import Element

from screening.errors import InputError
from screening.notes import ASSUMED_BAR_LENGTH
from screening.reading.bars import Bar, Jump, Mark, Note, Words
from screening.reading.chords import NO_CHORD, chord_mask, quality_tones
from screening.reading.pieces import Piece
from screening.reading.score import (
    QUARTERS,
    Omission,
    Score,
    bar_quarters,
    dotted,
    ending_passes,
    exact,
    finite,
    follow_words,
)
from screening.reading.score_file import open_xml, text_of, uncollected

_LABELS: dict[str, str] = {"start": "", "end": "", "coda": Mark.TO_CODA, "codab": Mark.CODA}
"""What the labels of markers mean, where that is not the `Mark` of the same name."""
_GRACES = frozenset(
    {
        "acciaccatura",
        "appoggiatura",
        "grace4",
        *(f"grace{value}{side}" for value in (8, 16, 32) for side in ("", "after")),
    }
)
_OTTAVAS = {"8va": 12, "8vb": -12, "15ma": 24, "15mb": -24, "22ma": 36, "22mb": -36}
_MOST_BARS_BACK = 4
"""The most bars that one repeat sign can stand for."""
_C_SPELLING = 14
"""MuseScore spells a root by its place on the line of fifths, and this is that of C."""


class _Ottava(NamedTuple):
    """An octave line. Its ends are each a bar's row and a time in that bar."""

    start: tuple[int, float]
    stop: tuple[int, float]
    semitones: int


@uncollected()
def read_musescore(data: bytes) -> Piece:
    root = open_xml(data, "Note", (".mscx",))
    if root.tag == "museScore" and root.get("version", "").startswith(("1.", "2.")):
        raise InputError("it is from MuseScore 2 or older; save it with MuseScore 3 or later, or export it as MusicXML")
    if (music := root.find("Score")) is None:  # The scores within this one are its parts, set out for printing.
        raise InputError(f"it holds <{root.tag}>, not a MuseScore score; save it again")
    staves = music.findall("Staff")
    players = [(part, staff) for part in music.iterfind("Part") for staff in part.iterfind("Staff")]
    if not staves or len(staves) > len(players):
        raise InputError("its staves do not match its list of instruments; save it again")
    score = Score()
    _lay_out(score, staves[0])
    for staff, (part, listed) in zip(staves, players, strict=False):
        row = score.add_staff(text_of(part.find("Instrument/longName")) or part.findtext("trackName", ""))
        if listed.find("StaffType[@group='percussion']") is not None or part.findtext("Instrument/useDrumset") == "1":
            score.drums.add(row)
        written = music.findtext("Style/concertPitch") != "1"
        _StaffReader(score, row, round(finite(part.findtext("Instrument/transposeChromatic"))) * written).read(staff)
    return score.piece(_title(music))


def _title(music: Element) -> str:
    """The printed title, or else the one in the score's properties, and then the movement's if that says more."""
    printed = (text for text in music.iterfind("Staff/VBox/Text") if text.findtext("style", "").lower() == "title")
    title = next((text_of(text.find("text")) for text in printed), "")
    work, movement = (music.findtext(f"metaTag[@name='{kind}Title']", "").strip() for kind in ("work", "movement"))
    title = title or work
    return title if movement.casefold() in title.casefold() else ": ".join(filter(None, (title, movement)))


def _is_bar(item: Element) -> bool:
    """A rest of several bars is stored twice: as those bars, and as it is printed."""
    return item.tag == "Measure" and item.find("multiMeasureRest") is None


def _lay_out(score: Score, top: Element) -> None:
    """Make the bars. Their numbers, repeat signs and the breaks between movements are stored in the top staff."""
    number = 0
    for item in top:
        if _is_bar(item):
            with score.bar(len(score.bars), number + 1) as bar:
                number += (item.findtext("irregular", "0") == "0") + int(item.findtext("noOffset", "0"))
                bar.number = number
                if item.find("startRepeat") is not None:
                    bar.marks.add(Mark.REPEAT_START)
                if item.find("endRepeat") is not None:
                    bar.times = max(1, round(finite(item.findtext("endRepeat"), 2)))
        if (section := item.find("LayoutBreak[subtype='section']")) is not None:
            score.movements.add(len(score.bars))
            number *= section.findtext("startWithMeasureOne") == "0"


class _StaffReader:
    """Adds one staff to a score. Times are in quarter notes from the start of the bar.

    Notes are stored at concert pitch, but chord symbols as they are printed: `semitones` takes those to concert pitch.
    """

    def __init__(self, score: Score, staff: int, semitones: int) -> None:
        self.score, self.staff, self.semitones = score, staff, semitones
        self.metre, self.stretch = ASSUMED_BAR_LENGTH, 1.0
        """A staff with a time signature of its own has `stretch` times as much music in a bar as the others."""
        self.ottavas: list[_Ottava] = []
        self.bars_back: dict[int, int] = {}
        """For the rows with a repeat sign, how far back the repeated bar lies."""
        self.tuplets: list[float] = []
        self.notes: list[Note] = []
        self.slashes: list[Note] = []
        self.row, self.now = 0, 0.0

    def read(self, staff: Element) -> None:
        for self.row, measure in enumerate(filter(_is_bar, staff)):
            with self.score.bar(self.row, self.row + 1) as bar:
                self._measure(measure, bar)
        for row, back in sorted(self.bars_back.items()):
            if row < len(self.score.bars):
                self.score.repeat_bar(row, self.staff, back)

    def _measure(self, measure: Element, bar: Bar) -> None:
        self.notes, self.slashes = [], []
        for number, voice in enumerate(measure.iterfind("voice")):
            self.now, self.tuplets = 0.0, [1.0]
            for item in voice:
                self._item(item, bar, number, measure)
        for sign in measure:
            _steer(sign, bar)
        self.ottavas = [ottava for ottava in self.ottavas if ottava.stop > (self.row, 0.0)]
        bar.notes += map(self._sounding, self.notes) if self.ottavas else self.notes
        self.score.add_slashes(bar, self.slashes)
        bar.metre = bar.metre or self.metre
        bar.length = bar.length or _quarters(measure.get("len"))

    def _item(self, item: Element, bar: Bar, voice: int, measure: Element) -> None:
        match item.tag:
            case "Chord" if not _GRACES.isdisjoint(mark.tag for mark in item):
                self.score.omitted[Omission.GRACE] += len(item.findall("Note"))
            case "Chord" | "Rest":
                for lyric in item.findall("Lyrics"):
                    goes_on, verse = lyric.findtext("syllabic") in ("begin", "middle"), lyric.findtext("no", "0")
                    text = text_of(lyric.find("text"))
                    bar.words.append(Words.sung(self.staff, self.now, text, verse, goes_on=goes_on))
                self._chord(item, voice)
            case "location":
                self._move(_quarters(item.findtext("fractions")))
            case "Tuplet":
                ratio = finite(item.findtext("normalNotes"), 1) / finite(item.findtext("actualNotes"), 1)
                self.tuplets.append(self.tuplets[-1] * ratio)
            case "endTuplet" if len(self.tuplets) > 1:
                self.tuplets.pop()
            case "TimeSig" if not self.now:  # One at the bar's end only gives warning of the next.
                self.stretch = finite(item.findtext("stretchN"), 1) / finite(item.findtext("stretchD"), 1)
                self.metre = bar_quarters(item.findtext("sigN", ""), item.findtext("sigD", "")) / self.stretch
            case "RepeatMeasure" | "MeasureRepeat":
                back, place = int(item.findtext("subtype", "1")), int(measure.findtext("measureRepeatCount", "1"))
                first = self.row + 1 - place
                self.bars_back |= dict.fromkeys(range(first, first + min(back, _MOST_BARS_BACK)), back)
            case "Spanner":
                self._line(item)
            case "Harmony" | "FretDiagram":
                for harmony in item.iter("Harmony"):
                    self.score.add_chord(bar, self.now, _harmony_mask(harmony, self.semitones), _harmony_text(harmony))
            case "Tempo":
                bar.tempos[self.now] = round(60 * finite(item.findtext("tempo")), 2)
            case "StaffText" | "SystemText":
                follow_words(bar, text_of(item.find("text")))
            case _:
                _steer(item, bar)

    def _move(self, quarters: float) -> None:
        self.now = max(0.0, exact(self.now + quarters))

    def _chord(self, chord: Element, voice: int) -> None:
        """A rest is a chord of no notes."""
        value = chord.findtext("durationType", "")
        quarters = _quarters(chord.findtext("duration")) or dotted(
            QUARTERS.get(value, 0), int(chord.findtext("dots", "0"))
        )
        quarters *= self.tuplets[-1] / self.stretch
        sung = chord.find("Lyrics") is not None
        for head in chord.iterfind("Note") if quarters > 0 else ():
            silent, slash = head.findtext("play") == "0", head.findtext("head") == "slash"
            if silent and (slash or "1" in (head.findtext("small"), chord.findtext("small"))):
                self.score.omitted[Omission.SLASH if slash else Omission.CUE] += 1
                continue
            tied = any(line.find("Tie") is not None for line in head.findall("Spanner"))
            note = Note(self.staff, self.now, quarters, int(head.findtext("pitch", "")), tied, sung, voice)
            (self.slashes if slash else self.notes).append(note)
        self._move(quarters)

    def _line(self, spanner: Element) -> None:
        """Where an ending's bracket or an octave line starts, the file says how far away its end is."""
        if (end := spanner.find("next/location")) is None:
            return
        stop = self.row + int(end.findtext("measures", "0")), exact(self.now + _quarters(end.findtext("fractions")))
        if (volta := spanner.find("Volta")) is not None:
            passes = ending_passes(volta.findtext("endings") or text_of(volta.find("beginText")))
            for bar in self.score.bars[self.row : stop[0] + (stop[1] > 0)]:
                bar.passes = passes
        elif semitones := _OTTAVAS.get(spanner.findtext("Ottava/subtype", "")):
            self.ottavas.append(_Ottava((self.row, self.now), stop, semitones))

    def _sounding(self, note: Note) -> Note:
        over = [line.semitones for line in self.ottavas if line.start <= (self.row, note.onset) < line.stop]
        return note._replace(pitch=note.pitch + over[-1]) if over else note


def _quarters(fraction: str | None) -> float:
    """A fraction of a whole note, such as "3/8"."""
    count, _, unit = (fraction or "").partition("/")
    return 4 * finite(count) / finite(unit, 1)


def _steer(sign: Element, bar: Bar) -> None:
    """Mark the bar, if this is a marker or a jump."""
    if sign.tag == "Marker":
        bar.marks.add(_label(sign, "label"))
    elif sign.tag == "Jump":
        labels = (_label(sign, tag) for tag in ("jumpTo", "playUntil", "continueAt"))
        bar.jump = Jump(next(labels), next(labels), next(labels), sign.findtext("playRepeats") == "1")


def _label(sign: Element, tag: str) -> str:
    label = sign.findtext(tag, "")
    return _LABELS.get(label, label)


def _harmony_mask(harmony: Element, semitones: int) -> int | None:
    """The pitch classes of a chord symbol, transposed. None for text that MuseScore found no root in."""
    symbol = next(harmony.iter("harmonyInfo"), harmony)
    name = symbol.findtext("name", "")
    if name.replace(".", "") == "NC":
        return NO_CHORD
    with suppress(ValueError):
        root, bass = symbol.findtext("root", ""), symbol.findtext("bass") or symbol.findtext("base")
        if tones := quality_tones(name.removeprefix("=")):
            return chord_mask(_spelled(root) + semitones, tones, _spelled(bass) + semitones if bass else None)
    return None


def _harmony_text(harmony: Element) -> str:
    symbol = next(harmony.iter("harmonyInfo"), harmony)
    root, bass = _name(symbol.findtext("root")), _name(symbol.findtext("bass") or symbol.findtext("base"))
    return root + symbol.findtext("name", "").removeprefix("=") + (bass and f"/{bass}")


def _name(place: str | None) -> str:
    with suppress(ValueError, IndexError):
        sharps, letter = divmod(int(place or "") - _C_SPELLING + 1, 7)
        return "FCGDAEB"[letter] + ("bb", "b", "", "#", "##")[sharps + 2]
    return ""


def _spelled(place: str) -> int:
    return 7 * (int(place) - _C_SPELLING)
