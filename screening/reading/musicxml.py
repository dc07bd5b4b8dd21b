"""The music in a MusicXML score."""

import math
import re
from contextlib import suppress
from xml.etree.ElementTree import Element

from screening.errors import InputError
from screening.reading.bars import Bar, Jump, Mark, Note, Words
from screening.reading.chords import STEPS
from screening.reading.musicxml_harmony import harmony_mask, harmony_text
from screening.reading.pieces import Piece
from screening.reading.score import (
    QUARTERS,
    Omission,
    Score,
    bar_quarters,
    dotted,
    ending_passes,
    finite,
    follow_words,
)
from screening.reading.score_file import open_xml, uncollected

_SOUND_SIGNS = {"segno": Mark.SEGNO, "coda": Mark.CODA, "tocoda": Mark.TO_CODA, "fine": Mark.FINE}
_STEERING = frozenset({*_SOUND_SIGNS, "dacapo", "dalsegno"})
_BAR_NUMBER = re.compile(r"\s*(-?\d{1,9})")


@uncollected()
def read_musicxml(data: bytes) -> Piece:
    root = open_xml(data, "note", (".xml", ".musicxml"))
    names = {
        part.get("id"): part.findtext("part-name") or part.findtext("score-instrument/instrument-name", "")
        for part in root.iterfind("part-list/score-part")
    }
    score = Score()
    for part_id, measures in _parts(root):
        _PartReader(score, names.get(part_id, "")).read(measures)
    if any(sign.get("after-jump") == "yes" for sign in root.iter("repeat")):
        for bar in score.bars:
            bar.jump = bar.jump and bar.jump._replace(repeats=True)
    return score.piece(root.findtext("work/work-title") or root.findtext("movement-title") or "")


def _parts(root: Element) -> list[tuple[str | None, list[Element]]]:
    """Each part's id, and its <measure> elements as a partwise score has them."""
    if root.tag == "score-partwise":
        return [(part.get("id"), part.findall("measure")) for part in root.iterfind("part")]
    if root.tag != "score-timewise":
        raise InputError(f"it holds <{root.tag}>, not a MusicXML score; export it as MusicXML")
    parts: dict[str | None, list[Element]] = {}
    for measure in root.iterfind("measure"):
        for part in measure.iterfind("part"):
            parts.setdefault(part.get("id"), []).append(part)
            part.attrib = measure.attrib
    return list(parts.items())


class _PartReader:
    """Adds one part to a score. Times are in quarter notes from the start of the bar."""

    def __init__(self, score: Score, name: str) -> None:
        self.score, self.name = score, name
        self.staves: list[int] = []
        self.voices: dict[str | None, int] = {}
        self.divisions, self.metre = 1.0, 0.0
        self.semitones: dict[int | None, int] = {None: 0}
        """From written to sounding pitch, for the staves that have their own, and under None for the others."""
        self.bars_back: dict[int, int] = {}
        """For each staff that is in a stretch of bar repeats, how far back the repeated bar lies."""
        self.ending: tuple[int, frozenset[int]] | None = None
        """The first row and the passes of the ending whose bracket is open."""
        self.starts_repeat = False
        """Whether the bar before ended with the sign that starts a repeat."""
        self.slashed: set[int] = set()
        """The staves that are in a stretch of slash notation."""
        self.slashes: list[Note] = []
        self.chord_staff: str | None = None
        """A chord that is spread over two staves belongs to that of its first note."""
        self.clefs: set[str | None] = set()
        self.now = self.onset = self.end = 0.0

    def read(self, measures: list[Element]) -> None:
        number = 0
        self._staff("1")
        for row, measure in enumerate(measures):
            if found := _BAR_NUMBER.match(measure.get("number", str(number + 1))):
                number = int(found[1])
            with self.score.bar(row, number) as bar:
                self._measure(measure, bar, row)
        if self.clefs == {"percussion"}:
            self.score.drums.update(self.staves)

    def _measure(self, measure: Element, bar: Bar, row: int) -> None:
        self.now = self.onset = self.end = 0.0
        if self.starts_repeat:
            bar.marks.add(Mark.REPEAT_START)
        self.starts_repeat, self.slashes, first_note = False, [], len(bar.notes)
        for item in measure:
            match item.tag:
                case "note":
                    self._note(item, bar)
                case "backup":
                    self._move(-self._quarters(item))
                case "forward":  # It may fill a bar as a rest does, but it also carries signs past the bar line.
                    self._move(self._quarters(item))
                    if measure.get("implicit") != "yes":
                        self.end = max(self.end, min(self.now, self.metre or self.now))
                case "attributes":
                    self._attributes(item)
                case "harmony":
                    mask = harmony_mask(item, self.semitones[None])
                    self.score.add_chord(bar, self._placed(item), mask, harmony_text(item))
                case "direction":
                    _direction(item, bar, self.now)
                case "sound":
                    _sound(item, bar, self.now)
                case "barline":
                    self._barline(item, bar, row)
        if self.slashes:
            self.score.add_slashes(bar, self.slashes)
        written = {note.part for note in bar.notes[first_note:]}
        for staff in self.bars_back.keys() - written:
            self.score.repeat_bar(row, staff, self.bars_back[staff])
        bar.length = max(bar.length, self.end if written else self._silent_length(measure))
        bar.metre = self.metre or bar.metre

    def _silent_length(self, measure: Element) -> float:
        """A whole-bar rest fills its bar, whatever duration it is given. In a pickup, the other parts decide."""
        rests = measure.findall("note[rest]")
        whole = all(
            rest.find("rest[@measure='yes']") is not None
            or (rest.findtext("type", "whole") in ("whole", "breve") and self._quarters(rest) in (4, 8))
            for rest in rests
        )
        if not (rests and whole and self.metre and self.end >= min(self.metre, QUARTERS["whole"])):
            return self.end
        return 0.0 if measure.get("implicit") == "yes" else self.metre

    def _quarters(self, item: Element, tag: str = "duration") -> float:
        return finite(item.findtext(tag)) / self.divisions

    def _move(self, quarters: float) -> None:
        """Counted in divisions, so that a triplet's thirds add up to a whole."""
        self.now = max(0.0, round((self.now + quarters) * self.divisions, 6) / self.divisions)

    def _placed(self, harmony: Element) -> float:
        with suppress(ValueError):
            return max(0.0, self.now + self._quarters(harmony, "offset"))
        return self.now

    def _staff(self, number: str | None) -> int:
        """The score's number for a staff of this part."""
        wanted = max(1, int(number or 1))
        while len(self.staves) < wanted:
            self.staves.append(self.score.add_staff(self.name))
        return self.staves[wanted - 1]

    def _note(self, note: Element, bar: Bar) -> None:
        if note.find("grace") is not None:
            self.score.omitted[Omission.GRACE] += 1
            return
        duration = _printed_quarters(note) if note.find("duration") is None else self._quarters(note)
        if note.find("chord") is None:
            self.onset, self.chord_staff = self.now, note.findtext("staff")
            self._move(duration)
            self.end = max(self.end, self.now)
        pitch = note.find("pitch")
        if pitch is None or duration <= 0:
            self.score.omitted[Omission.UNPITCHED] += note.find("unpitched") is not None
        elif note.find("cue") is not None:
            self.score.omitted[Omission.CUE] += 1
        else:
            staff = self._staff(self.chord_staff)
            key = _key(pitch) + self.semitones.get(staff, self.semitones[None])
            voice = self.voices.setdefault(note.findtext("voice"), len(self.voices))
            notes = self.slashes if staff in self.slashed or note.findtext("notehead") == "slash" else bar.notes
            lyrics = note.findall("lyric")
            notes.append(Note(staff, self.onset, duration, key, _is_tied(note), bool(lyrics), voice))
            for lyric in lyrics:
                text = " ".join([one.text or "" for one in lyric.findall("text")])
                goes_on = lyric.findtext("syllabic") in ("begin", "middle")
                bar.words.append(Words.sung(staff, self.onset, text, lyric.get("number", ""), goes_on=goes_on))

    def _attributes(self, attributes: Element) -> None:
        self.divisions = finite(attributes.findtext("divisions"), self.divisions)
        if self.divisions <= 0:
            raise ValueError(f"{self.divisions:g} divisions")
        self._staff(attributes.findtext("staves"))
        if (time := attributes.find("time")) is not None:
            fractions = zip(time.iterfind("beats"), time.iterfind("beat-type"), strict=False)
            self.metre = sum(bar_quarters(beats.text or "", unit.text or "") for beats, unit in fractions)
        for transpose in attributes.iterfind("transpose"):
            shift = round(finite(transpose.findtext("chromatic")) + 12 * finite(transpose.findtext("octave-change")))
            if number := transpose.get("number"):
                self.semitones[self._staff(number)] = shift
            else:
                self.semitones = {None: shift}
        self.clefs.update(clef.findtext("sign") for clef in attributes.iterfind("clef"))
        for style in attributes.iterfind("measure-style"):
            self._style(style)

    def _style(self, style: Element) -> None:
        staves = {self._staff(style.get("number"))} if style.get("number") else set(self.staves)
        if (repeat := style.find("measure-repeat")) is not None:
            back = round(finite(repeat.text, 1)) if repeat.get("type") == "start" else 0
            self.bars_back |= dict.fromkeys(staves, back)
        if (slash := style.find("slash")) is not None:
            starts = slash.get("type") == "start" and slash.find("except-voice") is None
            self.slashed = self.slashed | staves if starts else self.slashed - staves

    def _barline(self, barline: Element, bar: Bar, row: int) -> None:
        side = barline.get("location", "right")
        if (repeat := barline.find("repeat")) is not None:
            if repeat.get("direction") == "backward":
                closed = self.score.bars[row - 1] if side == "left" and row and not self.end else bar
                closed.times = max(0, round(finite(repeat.get("times")))) or 2
            elif side == "right" and self.end:
                self.starts_repeat = True
            else:
                bar.marks.add(Mark.REPEAT_START)
        for ending in barline.iterfind("ending"):
            passes = ending_passes(ending.get("number", "")) or ending_passes(ending.text or "")
            if ending.get("type") == "start":
                self.ending, bar.passes = (row, passes), passes
            elif self.ending:
                for within in self.score.bars[self.ending[0] : row + 1]:
                    within.passes = self.ending[1]
                self.ending = None
            else:
                bar.passes = passes
        bar.marks |= {sign for sign in (Mark.SEGNO, Mark.CODA) if barline.find(sign) is not None}


def _key(pitch: Element) -> int:
    """The MIDI number of a <pitch>. A quarter tone is rounded up."""
    natural = STEPS[pitch.findtext("step", "").strip()] + 12 * (int(pitch.findtext("octave", "")) + 1)
    alter = pitch.findtext("alter")
    return natural + math.floor(finite(alter) + 0.5) if alter else natural


def _printed_quarters(note: Element) -> float:
    """The length that a note's value, dots and tuplet give it."""
    actual, normal = (finite(note.findtext(f"time-modification/{kind}-notes"), 1) for kind in ("actual", "normal"))
    return dotted(QUARTERS.get(note.findtext("type", ""), 0), len(note.findall("dot"))) * normal / actual


def _is_tied(note: Element) -> bool:
    """<tie> is for the ear and <tied> for the eye. Some programs write only one of them."""
    ties = note.findall("tie") or [tie for marks in note.findall("notations") for tie in marks.findall("tied")]
    return any(tie.get("type") in ("start", "continue") for tie in ties) if ties else False


def _direction(direction: Element, bar: Bar, now: float) -> None:
    """What is printed counts only where no <sound> says how to play it."""
    for metronome in direction.iterfind("direction-type/metronome"):
        beat = dotted(QUARTERS.get(metronome.findtext("beat-unit", ""), 0), len(metronome.findall("beat-unit-dot")))
        if per_minute := re.search(r"\d{1,4}(\.\d+)?", metronome.findtext("per-minute", "")):
            bar.tempos[now] = beat * float(per_minute[0])
    sound = direction.find("sound")
    steered = set() if sound is None else sound.attrib.keys() & _STEERING
    if not steered or steered & {"dacapo", "dalsegno"}:
        follow_words(bar, " ".join(words.text or "" for words in direction.iterfind("direction-type/words")))
    if not steered:
        bar.marks |= {sign for sign in (Mark.SEGNO, Mark.CODA) if direction.find(f"direction-type/{sign}") is not None}
    if sound is not None:
        _sound(sound, bar, now)


def _sound(sound: Element, bar: Bar, now: float) -> None:
    with suppress(ValueError):
        if tempo := finite(sound.get("tempo")):
            bar.tempos[now] = tempo
    bar.marks |= {mark for name, mark in _SOUND_SIGNS.items() if sound.get(name, "no") != "no"}
    if "segno" in sound.attrib:
        bar.marks.add(f"segno {sound.get('segno')}")
    if sound.get("forward-repeat") == "yes":
        bar.marks.add(Mark.REPEAT_START)
    if "dalsegno" in sound.attrib:
        bar.jump = (bar.jump or Jump())._replace(to=f"segno {sound.get('dalsegno')}")
    elif sound.get("dacapo") == "yes":
        bar.jump = (bar.jump or Jump())._replace(to="")
