"""One staff as MEI, the text that verovio reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from xml.sax.saxutils import escape

from screening.report.notation import spelling
from screening.report.notation.grid import QUARTER
from screening.report.notation.rhythm import VALUES, Bar, Group, Symbol

_CLEFS = {
    "descant": 'clef.shape="G" clef.line="2" clef.dis="8" clef.dis.place="above"',
    "treble": 'clef.shape="G" clef.line="2"',
    "tenor": 'clef.shape="G" clef.line="2" clef.dis="8" clef.dis.place="below"',
    "bass": 'clef.shape="F" clef.line="4"',
}
_ACCIDENTALS = {-2: "ff", -1: "f", 0: "n", 1: "s", 2: "x"}
_HEADS = {"changed": 'head.shape="diamond"', "added": 'head.shape="x"', "outside": 'cue="true"'}
"""Each role has its own shape, so that it shows without colour. Other notes have the usual one."""

_Accidentals = dict[tuple[str, int], int]
"""What has been written so far in a bar, for each letter and octave."""


@dataclass(frozen=True)
class Staff:
    """One side of a passage, ready to be written."""

    side: str
    pitch: Sequence[int]
    """The whole line, in the common key."""
    roles: Mapping[int, str]
    """Whether each of the passage's notes is the same, changed or added."""
    key: int
    clef: str
    lyrics: Mapping[int, str] = field(default_factory=dict)
    """Each note's syllable. It ends in a hyphen if its word goes on."""
    chords: Mapping[float, Mapping[int, str]] = field(default_factory=dict)
    """By the onset of their bar, and then by the tick in it."""

    def syllable(self, symbol: Symbol) -> tuple[str, str] | None:
        """The text under a head, and its place in a longer word: "i" if first, "m" in the middle, "t" if last."""
        if symbol.note is None or symbol.tied_from or not (text := self.lyrics.get(symbol.note)):
            return None
        before = max((note for note in self.lyrics if note < symbol.note), default=-1)
        begun, goes_on = self.lyrics.get(before, "").endswith("-"), text.endswith("-")
        return text.removesuffix("-"), ("m" if begun else "i") if goes_on else "t" * begun


def to_mei(staff: Staff, systems: Sequence[Sequence[Bar]]) -> str:
    """A score with one system on each page. Each note gets its role and a class such as query-12."""
    metre, elements = systems[0][0].metre, []
    signature = f"{abs(staff.key)}{'s' if staff.key > 0 else 'f'}" if staff.key else "0"
    definition = f'<staffDef n="1" lines="5" {_CLEFS[staff.clef]} keysig="{signature}"/>'
    opening = f"<scoreDef {_metre(metre)}><staffGrp>{definition}</staffGrp></scoreDef>"
    for system in systems:
        elements.append("<pb/>")
        for bar in system:
            if bar.metre != metre:
                metre = bar.metre
                elements.append(f"<scoreDef {_metre(metre)}/>")
            layer = f'<staff n="1"><layer n="1">{_bar(bar, staff)}</layer></staff>'
            elements.append(
                f'<measure n="{bar.number}"><mNum>{bar.number}</mNum>{layer}{_chords(bar, staff)}</measure>'
            )
    return (
        '<mei xmlns="http://www.music-encoding.org/ns/mei" meiversion="5.1"><meiHead/><music><body><mdiv>'
        f"<score>{opening}<section>{''.join(elements)}</section></score></mdiv></body></music></mei>"
    )


def _metre(metre: tuple[int, int]) -> str:
    return f'meter.count="{metre[0]}" meter.unit="{metre[1]}"'


def _chords(bar: Bar, staff: Staff) -> str:
    beat = 4 * QUARTER / bar.metre[1]
    chords = staff.chords.get(bar.onset, {}).items()
    return "".join(f'<harm staff="1" tstamp="{1 + at / beat:g}">{escape(name)}</harm>' for at, name in chords)


def _bar(bar: Bar, staff: Staff) -> str:
    if not bar.notes:
        return "<mRest/>" if bar.stands_for == 1 else f'<multiRest num="{bar.stands_for}" block="true"/>'
    written: _Accidentals = {}
    elements = []
    for group in bar.groups:
        beamed = "".join(_beamed(group, staff, written))
        elements.append(f'<tuplet num="3" numbase="2">{beamed}</tuplet>' if group.triplet else beamed)
    return "".join(elements)


def _beamed(group: Group, staff: Staff, written: _Accidentals) -> Iterator[str]:
    for flagged, run in groupby(group.symbols, lambda symbol: symbol.note is not None and 0 < symbol.ticks < QUARTER):
        elements = [_symbol(symbol, staff, written) for symbol in run]
        yield f"<beam>{''.join(elements)}</beam>" if flagged and len(elements) > 1 else "".join(elements)


def _symbol(symbol: Symbol, staff: Staff, written: _Accidentals) -> str:
    fraction, dots = VALUES.get(symbol.ticks, (8, 0))
    value = f'dur="{fraction}"' + ' dots="1"' * dots + ' grace="unacc"' * (not symbol.ticks)
    if symbol.note is None:
        return f"<rest {value}/>"
    pitch = staff.pitch[symbol.note : symbol.note + 2]
    name = spelling.name(pitch[0], pitch[-1], staff.key)
    role = staff.roles.get(symbol.note, "outside")
    marks = [f'pname="{name.letter}" oct="{min(max(name.octave, 0), 9)}"', value, _HEADS.get(role, "")]
    expected = written.get((name.letter, name.octave), spelling.signature_alter(name.letter, staff.key))
    if name.alter != expected and not symbol.tied_from:
        written[name.letter, name.octave] = name.alter
        marks.append(f'accid="{_ACCIDENTALS[name.alter]}"')
    if symbol.tied_from or symbol.tied_on:
        marks.append(f'tie="{"i" if not symbol.tied_from else "m" if symbol.tied_on else "t"}"')
    verse = ""
    if syllable := staff.syllable(symbol):
        text, place = syllable
        joined = f' wordpos="{place}"' * bool(place) + ' con="d"' * (place in ("i", "m"))
        verse = f'<verse n="1"><syl{joined}>{escape(text)}</syl></verse>'
    return f'<note type="{role} {staff.side}-{symbol.note}" {" ".join(marks)}>{verse}</note>'
