"""The music in a MusicXML score, through music21."""

import warnings
from typing import Any
from xml.etree import ElementTree

from music21 import bar as barlines
from music21 import chord, harmony, instrument, meter, note, repeat, spanner, stream, tempo
from music21.musicxml.xmlToM21 import MusicXMLImporter, PartParser

from screening.reading.bars import Bar, Mark, Note, perform, playing_order
from screening.reading.pieces import Piece

MARKS = {
    Mark.SEGNO: (repeat.Segno,),
    Mark.CODA: (repeat.Coda,),
    Mark.FINE: (repeat.Fine,),
    Mark.DA_CAPO: (repeat.DaCapo, repeat.DaCapoAlFine, repeat.DaCapoAlCoda),
    Mark.DAL_SEGNO: (repeat.DalSegno, repeat.DalSegnoAlFine, repeat.DalSegnoAlCoda),
}


class _PartParser(PartParser):
    def xmlMeasureToMeasure(self, mxMeasure: Any) -> Any:
        """A part that counts as sorted is searched whole for each bar added, which takes minutes for a long one."""
        self.stream.isSorted = False
        return super().xmlMeasureToMeasure(mxMeasure)


class _Importer(MusicXMLImporter):
    def xmlPartToPart(self, mxPart: Any, mxScorePart: Any) -> Any:
        parser = _PartParser(mxPart, mxScorePart=mxScorePart, parent=self)
        parser.parse()
        return parser.stream if parser.appendToScoreAfterParse else None


def read_musicxml(root: ElementTree.Element) -> Piece:
    with warnings.catch_warnings(action="ignore"):  # They are about engraving.
        importer: MusicXMLImporter = _Importer()  # type: ignore[no-untyped-call]
        importer.xmlRootToScore(root, importer.stream)
    parts = list(importer.stream.parts)
    bars: list[Bar] = []
    for index, part in enumerate(parts):
        _add_part(bars, part, index)
    title = root.findtext("work/work-title") or root.findtext("movement-title") or ""
    return perform(playing_order(bars), [" ".join((part.partName or "").split()) for part in parts], title.strip())


def _add_part(bars: list[Bar], part: stream.Part, index: int) -> None:
    measures = list(part.getElementsByClass(stream.Measure))
    bars += [Bar(measure.number) for measure in measures[len(bars) :]]
    semitones, metre = _semitones(part.getInstrument()), 0.0
    for bar, measure in zip(bars, measures, strict=False):
        for item in measure.flatten():
            if isinstance(item, meter.TimeSignature):
                metre = float(item.barDuration.quarterLength)
            elif isinstance(item, instrument.Instrument):
                semitones = _semitones(item)
            else:
                _add_item(bar, item, index, semitones)
        bar.length, bar.metre = max(bar.length, float(measure.highestTime)), metre
    rows = {id(measure): row for row, measure in enumerate(measures)}
    for bracket in part.spannerBundle.getByClass(spanner.RepeatBracket):
        if spanned := [rows[id(measure)] for measure in bracket if id(measure) in rows]:
            for bar in bars[min(spanned) : max(spanned) + 1]:
                bar.passes = frozenset(bracket.numberRange) - {0}


def _semitones(player: Any) -> int:
    """From written to sounding pitch."""
    return int(player.transposition.semitones) if player.transposition else 0


def _add_item(bar: Bar, item: Any, part: int, semitones: int) -> None:
    onset = float(item.offset)
    if isinstance(item, harmony.Harmony):
        bar.chords[onset] = sum({1 << (pitch.pitchClass + semitones) % 12 for pitch in item.pitches})
    elif isinstance(item, note.Note | chord.Chord) and item.quarterLength:
        for one in item.notes if isinstance(item, chord.Chord) else [item]:
            tied = one.tie is not None and one.tie.type in ("start", "continue")
            bar.notes.append(
                Note(part, onset, float(item.quarterLength), one.pitch.midi + semitones, tied, bool(item.lyrics))
            )
    elif isinstance(item, tempo.MetronomeMark) and (qpm := item.getQuarterBPM()):
        bar.tempos[onset] = float(qpm)
    elif isinstance(item, barlines.Repeat) and item.direction == "start":
        bar.marks.add(Mark.REPEAT_START)
    elif isinstance(item, barlines.Repeat):
        bar.times = item.times or 2
    elif isinstance(item, repeat.RepeatMark):
        bar.marks |= {mark for mark, kinds in MARKS.items() if isinstance(item, kinds)}
