"""The notes of one staff in one bar of MEI."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple
from xml.etree.ElementTree import Element

from screening.reading.bars import Note, Words
from screening.reading.chords import STEPS
from screening.reading.limits import MAX_NOTES, MAX_XML_ELEMENTS, check_limit
from screening.reading.score import Omission, Score, bar_quarters, dotted, exact, finite
from screening.reading.score_file import text_of

ID = "{http://www.w3.org/XML/1998/namespace}id"
_QUARTERS = {"maxima": 32, "long": 16, "breve": 8} | {str(2**k): 4 / 2**k for k in range(12)}
_ALTERS = {"s": 1, "x": 2, "f": -1}
_MOST_COPIES = 16
"""How far a chain of copies of copies is followed."""
_ALTERNATIVES = frozenset({"app", "choice", "subst"})
_PREFERRED = frozenset({"lem", "corr", "reg", "expan", "add"})


def target(item: Element, link: str) -> str:
    """The id that an attribute points to."""
    return item.get(link, "").lstrip("#")


class Links:
    """What a document's elements say of each other."""

    def __init__(self, root: Element) -> None:
        self._by_id = {item.attrib[ID]: item for item in root.iter() if ID in item.attrib}
        self._visited = 0
        self.tied = {target(tie, "startid") for tie in root.iter("tie")} - {""}
        self.tuplets: dict[str, list[Element]] = {}
        """The <tupletSpan> elements, by the id of their first note."""
        for span in root.iterfind(".//tupletSpan[@startid][@endid]"):
            self.tuplets.setdefault(target(span, "startid"), []).append(span)

    def children(self, item: Element) -> Iterator[Element]:
        """The music within an element. Copies are filled in, and of an editor's alternatives one is chosen."""
        within = list(item)
        if item.tag in _ALTERNATIVES:
            within = ([one for one in within if one.tag in _PREFERRED] or within)[:1]
        self._visited += len(within)
        check_limit(self._visited, MAX_XML_ELEMENTS, "XML elements, with its copies")
        for child in within:
            if (copied := self._filled(child)).tag != "del":
                yield copied

    def _filled(self, item: Element) -> Element:
        """An element with the content of the one that it copies, which may be a copy itself."""
        source = item
        for _ in range(_MOST_COPIES):
            original = self._by_id.get(target(source, "copyof") or target(source, "sameas"))
            if original is None or len(source):
                break
            item, source = Element(item.tag, original.attrib | item.attrib), original
            item.extend(list(original))
        return item

    def find(self, item: Element, *tags: str) -> Iterator[Element]:
        """The outermost elements with these tags within an element."""
        for child in self.children(item):
            yield from [child] if child.tag in tags else self.find(child, *tags)


@dataclass
class Staff:
    """What holds for a staff until it is changed."""

    part: int
    signature: dict[str, int] = field(default_factory=dict)
    """The alteration that the key gives each letter."""
    metre: float = 0.0
    beat: float = 1.0
    semitones: int = 0
    value: str = "4"
    octave: str = "4"
    """A note that gives no value or octave has those of the note before."""
    tied: dict[tuple[str, str], int] = field(default_factory=dict)
    """The alterations that ties carry on, by letter and octave."""

    def define(self, definition: Element) -> None:
        """Take on what a definition states, in its attributes or in elements of their own."""
        signs = [definition, *definition.iterfind("keySig"), *definition.iterfind("meterSig")]
        stated = {name.removeprefix("meter."): value for sign in signs for name, value in sign.items()}
        if "count" in stated or "sym" in stated:
            unit = stated.get("unit", "4")
            self.metre, self.beat = bar_quarters(stated.get("count", "4"), unit), bar_quarters("1", unit)
        key = stated.get("keysig") or stated.get("key.sig") or stated.get("sig", "")
        if listed := [one for sign in signs for one in sign.iterfind("keyAccid")]:
            self.signature = {one.get("pname", ""): _alter(one.get("accid", "")) for one in listed}
        elif found := re.fullmatch(r"(\d+)([sf]?)", key):
            letters = ("fcgdaeb" if found[2] == "s" else "beadgcf")[: int(found[1])]
            self.signature = dict.fromkeys(letters, _alter(found[2]))
        self.semitones = round(finite(stated.get("trans.semi"), self.semitones))
        self.value = stated.get("dur.default", self.value)
        self.octave = stated.get("oct.default") or stated.get("octave.default", self.octave)


class _Head(NamedTuple):
    """A note whose pitch still depends on the accidentals before it, in any voice. A grace note has no duration."""

    onset: float
    duration: float
    voice: int
    stated: dict[str, str]
    signature: dict[str, int]


class StaffBar:
    """Reads a <staff>. Times are in quarter notes from the start of the bar."""

    def __init__(self, score: Score, links: Links, staff: Staff) -> None:
        self.score, self.links, self.staff = score, links, staff
        self.length = 0.0
        """0 if it has only signs that fill a bar of any length."""
        self.bars_back = 0
        """If it has a repeat sign, how many bars that stands for."""
        self.onsets: dict[str, float] = {}
        """By the id of each note, chord and rest."""
        self.words: list[Words] = []
        self._heads: list[_Head] = []
        self._spans: list[Element] = []
        self._now, self._voice = 0.0, 0
        self._gaps, self._gap = 0, 0.0
        """How many spaces of a voice give no value, and the time that each is given."""

    def notes(self, music: Element) -> list[Note]:
        for voice, layer in enumerate(self.links.find(music, "layer")):
            self._voice, first, first_words = voice, len(self._heads), len(self.words)
            self._layer(layer, 0.0)
            if self._gaps and self._now < self.staff.metre:  # They share what is left of the bar.
                del self._heads[first:], self.words[first_words:]
                self._layer(layer, (self.staff.metre - self._now) / self._gaps)
            self.length = max(self.length, self._now)
        accidentals: dict[tuple[str, str], int] = {}
        heads = sorted(self._heads, key=attrgetter("onset"))
        return [note for head in heads if (note := self._note(head, accidentals))]

    def _layer(self, layer: Element, gap: float) -> None:
        self._now, self._spans, self._gaps, self._gap = 0.0, [], 0, gap
        self._group(layer, 1.0)

    def _group(self, group: Element, ratio: float) -> None:
        for item in self.links.children(group):
            match item.tag:
                case "space" if "dur" not in item.attrib:
                    self._gaps += 1
                    self._now = exact(self._now + self._gap)
                case "note" | "chord" | "rest" | "space":
                    self._event(item, 0 if "grace" in item.attrib else ratio)
                case "tuplet":
                    self._group(item, ratio * _ratio(item))
                case "graceGrp":
                    self._group(item, 0)
                case "fTrem":  # Each of its two notes has the value of both together.
                    self._group(item, ratio / 2)
                case "keySig" | "meterSig":
                    self.staff.define(item)
                case "multiRest":
                    self._now += max(0.0, finite(item.get("num"), 1)) * self.staff.metre
                case "mRpt" | "mRpt2":
                    self.bars_back = 1 + (item.tag == "mRpt2")
                case "beatRpt":
                    self._again(finite(item.get("beatdef"), 1) * self.staff.beat)
                case "halfmRpt":
                    self._again(self.staff.metre / 2)
                case _:
                    self._group(item, ratio)

    def _event(self, event: Element, ratio: float) -> None:
        notes = [event] if event.tag == "note" else list(self.links.find(event, "note"))
        ids = {one.get(ID, "") for one in (event, *notes)}
        self._spans += [span for id in ids for span in self.links.tuplets.get(id, ())]
        for span in self._spans:
            ratio *= _ratio(span)
        self._spans = [span for span in self._spans if target(span, "endid") not in ids]
        self.onsets |= dict.fromkeys(ids - {""}, self._now)
        quarters = ratio * self._quarters((notes[0].attrib if notes else {}) | event.attrib)
        for note in notes:
            stated = event.attrib | note.attrib
            for sign in self.links.find(note, "accid", "syl"):
                stated |= {"syl": ""} if sign.tag == "syl" else {k: v for k, v in sign.items() if k != ID}
            if self.links.tied & {note.get(ID), event.get(ID)}:
                stated["tie"] = "i"
            self.staff.octave = stated.setdefault("oct", self.staff.octave)
            duration = 0 if "grace" in stated else ratio * self._quarters(stated)
            self._heads.append(_Head(self._now, duration, self._voice, stated, self.staff.signature))
        if quarters and (len(event) or "syl" in event.attrib):
            self._lyrics(event)
        self._now = exact(self._now + quarters)

    def _lyrics(self, event: Element) -> None:
        if text := event.get("syl"):
            self.words.append(Words(self.staff.part, self._now, text))
        for verse in list(event.iter("verse")) or [event]:
            if syllables := list(verse.iter("syl")):
                goes_on = syllables[-1].get("wordpos") in ("i", "m") or syllables[-1].get("con") == "d"
                text, number = " ".join(map(text_of, syllables)), "" if verse is event else verse.get("n", "")
                self.words.append(Words.sung(self.staff.part, self._now, text, number, goes_on=goes_on))

    def _quarters(self, stated: dict[str, str]) -> float:
        """The value that is played, where that differs from the printed one."""
        self.staff.value = stated.get("dur", self.staff.value)
        if stated.get("dur.ges") in _QUARTERS:
            return dotted(_QUARTERS[stated["dur.ges"]], int(stated.get("dots.ges", "0")))
        return dotted(_QUARTERS[self.staff.value], int(stated.get("dots.ges") or stated.get("dots", "0")))

    def _again(self, quarters: float) -> None:
        """Repeat the last stretch of this voice."""
        last = [head for head in self._heads if head.voice == self._voice and head.onset >= self._now - quarters]
        self._heads += [head._replace(onset=exact(head.onset + quarters)) for head in last]
        check_limit(len(self._heads), MAX_NOTES, "notes, with its repeats")
        self._now += max(0.0, quarters)

    def _note(self, head: _Head, accidentals: dict[tuple[str, str], int]) -> Note | None:
        stated, staff = head.stated, self.staff
        if not (letter := stated.get("pname.ges") or stated.get("pname")):
            self.score.omitted[Omission.UNPITCHED] += 1
            return None
        place = letter, stated["oct"]
        if "accid" in stated:
            accidentals[place] = _alter(stated["accid"])
        alter = staff.tied.pop(place, accidentals.get(place, head.signature.get(letter, 0)))
        if accidental := stated.get("accid.ges") or stated.get("accid"):
            alter = _alter(accidental)
        if tied := stated.get("tie", "t") != "t":
            staff.tied[place] = alter
        if head.duration <= 0:
            self.score.omitted[Omission.GRACE] += 1
            return None
        pitch = STEPS[letter.upper()] + alter + 12 * (int(stated.get("oct.ges", place[1])) + 1) + staff.semitones
        return Note(staff.part, head.onset, head.duration, pitch, tied, "syl" in stated, head.voice)


def _ratio(tuplet: Element) -> float:
    """Without `numbase`, the notes take the time of the power of two below their number. Duplets and quadruplets, which
    belong to compound time, take that of three."""
    count = int(tuplet.get("num", "3"))
    return finite(tuplet.get("numbase"), 3 if count in (2, 4) else 2 ** (count.bit_length() - 1)) / count


def _alter(accidental: str) -> int:
    """Such as "s" for a sharp and "ff" for a double flat. Quarter tones are passed over."""
    spelled = accidental.replace("t", accidental[-1:] * 2)
    return 0 if "q" in spelled else sum(_ALTERS.get(letter, 0) for letter in spelled)
