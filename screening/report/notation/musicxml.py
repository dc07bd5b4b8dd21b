"""A lead sheet as MusicXML 4.0, for a notation program."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from screening import __version__
from screening.reading.chord_names import split_symbol
from screening.reading.chords import degree_semitones, quality_tones
from screening.reading.musicxml_harmony import KINDS
from screening.reading.text import printable
from screening.report.notation import spelling
from screening.report.notation.grid import QUARTER
from screening.report.notation.lead_sheet import LeadSheet
from screening.report.notation.mei import Staff
from screening.report.notation.rhythm import VALUES, Bar, Symbol

SIGNATURE = "<software>melscreen"
_TYPES = {1: "whole", 2: "half", 4: "quarter", 8: "eighth", 16: "16th", 32: "32nd"}
_CLEFS = {"descant": ("G", 2, 1), "treble": ("G", 2, 0), "tenor": ("G", 2, -1), "bass": ("F", 4, 0)}
_SYLLABIC = {"": "single", "i": "begin", "m": "middle", "t": "end"}
_TONES = {kind: quality_tones(spelled) or {} for kind, spelled in KINDS.items() if kind.islower()}


def to_musicxml(sheet: LeadSheet, title: str, writers: tuple[str, ...], source: str) -> str:
    """The bars keep their printed numbers, and are written out in the order played."""
    score, staff = Element("score-partwise", version="4.0"), sheet.staff
    _add(_add(score, "work"), "work-title", title)
    about = _add(score, "identification")
    for writer in writers:
        _add(about, "creator", writer, type="composer")
    _add(_add(about, "encoding"), "software", f"melscreen {__version__}")
    _add(about, "source", source)
    _add(_add(_add(score, "part-list"), "score-part", id="P1"), "part-name", "Melody")
    part, metre = _add(score, "part", id="P1"), None
    heads = [one for bar in sheet.bars for group in bar.groups for one in group.symbols if one.note is not None]
    for bar in sheet.bars:
        measure = _add(part, "measure", number=str(bar.number))
        if bar.metre != metre:
            _attributes(_add(measure, "attributes"), staff, bar, first=metre is None)
            metre = bar.metre
        _fill(measure, bar, staff, heads)
        for silent in range(1, bar.stands_for):
            _rest(_add(part, "measure", number=str(bar.number + silent)), bar)
    indent(score)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(score, "unicode")}\n'


def _add(parent: Element, tag: str, value: object = None, /, **attributes: str) -> Element:
    element = SubElement(parent, tag, attributes)
    element.text = None if value is None else printable(str(value))
    return element


def _group(parent: Element, tag: str, **children: object) -> Element:
    element = _add(parent, tag)
    for name, value in children.items():
        _add(element, name.replace("_", "-"), value)
    return element


def _attributes(attributes: Element, staff: Staff, bar: Bar, *, first: bool) -> None:
    if first:
        _add(attributes, "divisions", QUARTER)
        _group(attributes, "key", fifths=staff.key)
    _group(attributes, "time", beats=bar.metre[0], beat_type=bar.metre[1])
    if first:
        sign, line, octaves = _CLEFS[staff.clef]
        _group(attributes, "clef", sign=sign, line=line, clef_octave_change=octaves)


def _rest(measure: Element, bar: Bar) -> None:
    note = _add(measure, "note")
    _add(note, "rest", measure="yes")
    _add(note, "duration", round(bar.quarters * QUARTER))


def _fill(measure: Element, bar: Bar, staff: Staff, heads: list[Symbol]) -> None:
    chords, now = sorted(staff.chords.get(bar.onset, {}).items()), 0
    if not bar.notes:
        for at, name in chords:
            _harmony(measure, name, at)
        _rest(measure, bar)
        return
    for symbol, ticks, tuplet in _timed(bar):
        while chords and chords[0][0] < now + ticks:
            at, name = chords.pop(0)
            _harmony(measure, name, at - now)
        ties = ["stop"] * (symbol.tied_from and symbol is not heads[0])
        ties += ["start"] * (symbol.tied_on and symbol is not heads[-1])
        _note(_add(measure, "note"), symbol, ticks, tuplet, ties, staff)
        now += ticks


def _timed(bar: Bar) -> Iterator[tuple[Symbol, int, list[str]]]:
    """Each symbol, the ticks that it sounds for, and the ends of a triplet that it stands at."""
    for group in bar.groups:
        timed = [symbol for symbol in group.symbols if symbol.ticks and group.triplet]
        for symbol in group.symbols:
            ends = [end for end, at in (("start", 0), ("stop", -1)) if timed[1:] and symbol is timed[at]]
            yield symbol, symbol.ticks * 2 // 3 if group.triplet else symbol.ticks, ends


def _note(note: Element, symbol: Symbol, ticks: int, tuplet: list[str], ties: list[str], staff: Staff) -> None:
    if not ticks:
        _add(note, "grace", slash="yes")
    if symbol.note is None:
        _add(note, "rest")
    else:
        pitch = staff.pitch[symbol.note : symbol.note + 2]
        name = spelling.name(pitch[0], pitch[-1], staff.key)
        _group(note, "pitch", step=name.letter.upper(), alter=name.alter, octave=max(name.octave, 0))
    if ticks:
        _add(note, "duration", ticks)
    for tie in ties:
        _add(note, "tie", type=tie)
    fraction, dots = VALUES.get(symbol.ticks, (8, 0))
    _add(note, "type", _TYPES[fraction])
    if dots:
        _add(note, "dot")
    if ticks != symbol.ticks:
        _group(note, "time-modification", actual_notes=3, normal_notes=2)
    if ties or tuplet:
        notations = _add(note, "notations")
        for tag, end in [*(("tied", tie) for tie in ties), *(("tuplet", end) for end in tuplet)]:
            _add(notations, tag, type=end)
    if syllable := staff.syllable(symbol):
        _group(note, "lyric", syllabic=_SYLLABIC[syllable[1]], text=syllable[0])


def _harmony(measure: Element, name: str, offset: int) -> None:
    """The nearest kind of chord, with degrees for the rest. What is not understood is written as words."""
    symbol = split_symbol(name)
    if not (symbol and (tones := quality_tones(symbol.quality))):
        direction = _add(measure, "direction", placement="above")
        _group(direction, "direction-type", words=name)
        _add(direction, "offset", offset)
        return
    harmony = _add(measure, "harmony")
    kind, usual = min(_TONES.items(), key=lambda item: len(item[1].items() ^ tones.items()))
    _group(harmony, "root", root_step=symbol.root[0], root_alter=_alter(symbol.root))
    _add(harmony, "kind", kind, text=symbol.quality)
    if symbol.bass:
        _group(harmony, "bass", bass_step=symbol.bass[0], bass_alter=_alter(symbol.bass))
    for degree in sorted({degree for degree, _ in usual.items() ^ tones.items()}):
        verb = "subtract" if degree not in tones else "alter" if degree in usual else "add"
        plain = usual.get(degree, degree_semitones(degree))
        changed = {"degree_value": degree, "degree_alter": tones.get(degree, plain) - plain, "degree_type": verb}
        _group(harmony, "degree", **changed).set("print-object", "no")
    _add(harmony, "offset", offset)


def _alter(name: str) -> int:
    return name.count("#") - name.count("b")
