"""The music in an MEI score."""

import re
from contextlib import suppress
from dataclasses import replace
from xml.etree.ElementTree import Element

from screening.errors import InputError
from screening.reading.bars import Bar, Mark
from screening.reading.chords import symbol_mask
from screening.reading.limits import MAX_SCORE_NOTES, check_limit
from screening.reading.mei_notes import ID, Links, Staff, StaffBar, target
from screening.reading.pieces import Piece
from screening.reading.score import Score, count_on, dotted, ending_passes, exact, finite, follow_words
from screening.reading.score_file import open_xml, text_of, uncollected

_NAMESPACE = "http://www.music-encoding.org/ns/mei"
_SIGNS = {"segno": Mark.SEGNO, "coda": Mark.CODA, "fine": Mark.FINE, "daCapo": Mark.DA_CAPO, "dalSegno": Mark.DAL_SEGNO}


@uncollected()
def read_mei(data: bytes) -> Piece:
    root = open_xml(data, "note")
    for item in root.iter():
        item.tag = item.tag.removeprefix(f"{{{_NAMESPACE}}}")
    if next(root.iter("music"), None) is None:
        raise InputError(f"it holds <{root.tag}> without MEI's <music>; export it again")
    if any(staff.get("notationtype", "").startswith(("mensural", "neume")) for staff in root.iter("staffDef")):
        raise InputError("it is in mensural notation or neumes; transcribe it to modern notation first")
    check_limit(len(list(root.iter("note"))), MAX_SCORE_NOTES, "notes")
    reader = _Reader(Links(root))
    try:
        reader.walk(root)
    except RecursionError:
        raise InputError("an element is copied within itself, or nested too deeply; export it again") from None
    title = root.find(".//fileDesc/titleStmt/title")
    return reader.score.piece("" if title is None else " ".join((title.text or "").split()) or text_of(title))


class _Reader:
    """Fills a score, in the order of the document."""

    def __init__(self, links: Links) -> None:
        self.score, self.links, self.row = Score(), links, 0
        self.common = Staff(0)
        """What has been stated for all staves."""
        self.staves: dict[str, Staff] = {}
        self.rows: dict[str, range] = {}
        """The bars of each section and ending, by its id."""
        self.bars_back: dict[tuple[int, int], int] = {}
        """For each row and part with a repeat sign, how far back the repeated bar lies."""
        self.starts_repeat, self.tempo = False, 0.0

    def walk(self, item: Element) -> None:
        match item.tag:
            case "meiHead" | "front" | "back":
                pass
            case "scoreDef" | "staffDef":
                self._define(item)
            case "measure":
                self._measure(item)
            case "section" if item.find("staff") is not None:  # Music without bar lines.
                self._measure(item)
            case "parts":
                first = self.row
                for part in self.links.children(item):
                    self.row, self.staves = first, {}
                    self._section(part)
                self.row = len(self.score.bars)
            case "mdiv":
                self.score.movements.add(self.row)
                self._section(item)
            case _:
                self._section(item)

    def _section(self, section: Element) -> None:
        first = self.row
        for child in self.links.children(section):
            self.walk(child)
        rows = self.rows[section.get(ID, "")] = range(first, self.row)
        if section.tag == "ending":
            passes = ending_passes(section.get("n", "")) or ending_passes(section.get("label", ""))
            for row in rows:
                self.score.bars[row].passes = passes
        if forms := [one.get("plist", "") for one in section.iterfind("expansion") if one.get("type") != "norep"]:
            self.score.set_form(rows, [self.rows.get(id.lstrip("#"), range(0)) for id in forms[0].split()])

    def _staff(self, item: Element, place: int = 1) -> Staff:
        if (number := item.get("n", str(place))) not in self.staves:
            part = self.score.add_staff(item.get("label") or text_of(item.find("label")))
            self.staves[number] = replace(self.common, part=part, tied={})
        return self.staves[number]

    def _define(self, definition: Element) -> None:
        self.tempo = _tempo(definition) or self.tempo
        if definition.tag == "scoreDef":
            for staff in (self.common, *self.staves.values()):
                staff.define(definition)
        for place, own in enumerate(definition.iter("staffDef"), 1):
            (staff := self._staff(own, place)).define(own)
            if own.get("clef.shape") == "perc" or own.find("clef[@shape='perc']") is not None:
                self.score.drums.add(staff.part)

    def _measure(self, measure: Element) -> None:
        printed, staves = re.match(r"\d{1,9}", measure.get("n", "")), 0
        onsets: dict[str, float] = {}
        with self.score.bar(self.row, int(printed[0]) if printed else self.row + 1) as bar:
            for item in self.links.find(measure, "scoreDef", "staffDef", "staff"):
                if item.tag == "staff":
                    onsets |= self._notes(item, self._staff(item, staves := staves + 1), bar)
                else:
                    self._define(item)
            if not printed:
                bar.number = count_on(self.score.bars, self.row)
            self._bar_lines(measure, bar)
            for sign in measure:
                self._sign(sign, bar, onsets)
        self.row += 1

    def _notes(self, music: Element, staff: Staff, bar: Bar) -> dict[str, float]:
        """Add a staff to a bar, and return the onsets of its notes by their ids."""
        reader = StaffBar(self.score, self.links, staff)
        bar.notes += (notes := reader.notes(music))
        bar.words += reader.words
        bar.length, bar.metre = max(bar.length, reader.length), staff.metre or bar.metre
        self.bars_back |= {(self.row + k, staff.part): reader.bars_back for k in range(reader.bars_back)}
        if not notes:
            self.score.repeat_bar(self.row, staff.part, self.bars_back.get((self.row, staff.part), 0))
        return reader.onsets

    def _bar_lines(self, measure: Element, bar: Bar) -> None:
        left, right = measure.get("left"), measure.get("right")
        if self.starts_repeat or left in ("rptstart", "rptboth"):
            bar.marks.add(Mark.REPEAT_START)
        if left in ("rptend", "rptboth") and self.row:
            self.score.bars[self.row - 1].times = 2
        if right in ("rptend", "rptboth"):
            bar.times = 2
        self.starts_repeat = right in ("rptstart", "rptboth")
        if self.tempo:
            bar.tempos[0.0], self.tempo = self.tempo, 0.0

    def _sign(self, sign: Element, bar: Bar, onsets: dict[str, float]) -> None:
        """Add what stands over a bar's staves: a jump, a tempo or a chord symbol."""
        if sign.tag in ("dir", "repeatMark"):
            follow_words(bar, text_of(sign))
            bar.marks.update(filter(None, [_SIGNS.get(sign.get("func", ""))]))
        elif sign.tag == "tempo" and (tempo := _tempo(sign)):
            bar.tempos[self._onset(sign, onsets)] = tempo
        elif sign.tag == "harm" and sign.find("fb") is None:
            semitones = self.staves.get(sign.get("staff", ""), self.common).semitones
            self.score.add_chord(bar, self._onset(sign, onsets), symbol_mask(text := text_of(sign), semitones), text)

    def _onset(self, sign: Element, onsets: dict[str, float]) -> float:
        beat, beats = self.staves.get(sign.get("staff", ""), self.common).beat, 0.0
        with suppress(ValueError):
            beats = max(0.0, finite(sign.get("tstamp")) - 1)
        return onsets.get(target(sign, "startid"), exact(beats * beat))


def _tempo(item: Element) -> float:
    """In quarter notes a minute, or 0 if it states none."""
    with suppress(ValueError, ArithmeticError):
        beat = dotted(4 / finite(item.get("mm.unit"), 4), int(item.get("mm.dots", "0")))
        return finite(item.get("midi.bpm")) or finite(item.get("mm")) * beat
    return 0.0
