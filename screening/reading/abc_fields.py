"""The values of ABC's fields, such as K: and M:, and what they set for a voice."""

import html
import re
import unicodedata
from dataclasses import dataclass, field

from screening.reading.limits import MAX_SCORE_NOTES, check_limit
from screening.reading.score import bar_quarters

ACCIDENTALS = {"^^": 2, "^": 1, "=": 0, "_": -1, "__": -2}
FIFTHS = "FCGDAEB"
MODES = {"lyd": 1, "maj": 0, "ion": 0, "mix": -1, "dor": -2, "min": -3, "aeo": -3, "m": -3, "phr": -4, "loc": -5}
"""The sharps that each mode has more than the major key of its tonic."""

_CLEF = re.compile(
    r"(?i)(?:\bclef *= *[a-z]+|\b(?:treble|alto|tenor|baritone|bass|soprano|mezzo|perc))"
    r"[a-z]*\d?(?P<octave>[-+](?:8|15))?"
)
_OPTION = re.compile(r'\b([A-Za-z]{3,20}|nm|[mt]) ?= *("[^"]*"|\S*)')
_KEY_ACCIDENTAL = re.compile(r"(\^\^?|__?|=)([A-Ga-g])")
_TONIC = re.compile(r"([A-Ga-g])([#b]?) *([A-Za-z]*)")
_FRACTION = r"(\d{1,4}) ?/ ?([1-9]\d{0,3})"
_MARKS = dict(
    zip("`'^~=u.\"oHvc;", "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328", strict=True)
)
_LETTERS = dict(
    zip(("ss", "AE", "ae", "OE", "oe", "AA", "aa", "/O", "/o", "\\", "%", "&"), "ßÆæŒœÅåØø\\%&", strict=True)
)
_ESCAPE = re.compile(
    r"\\(?:u([\da-fA-F]{4})|(ss|AE|ae|OE|oe|AA|aa|/[Oo]|[\\%&])|([`'^~=u.\"oHvc;])([A-Za-z]))|&#?\w{2,8};"
)


class FieldError(ValueError):
    """A field's value is not understood."""


@dataclass
class Settings:
    """What the fields so far have set. A voice starts with a copy of the header's."""

    key: dict[str, int] = field(default_factory=dict)
    """The semitones by which the key signature alters each letter."""
    unit: float = 0.0
    """The length of a note without a number, in quarter notes."""
    metre: float = 0.0
    compound: bool = False
    tempo: tuple[float, float] | None = None
    """A beat in quarter notes, or 0 for the unit; and the beats in a minute."""
    shifts: dict[str, int] = field(default_factory=dict)
    """The semitones from written to sounding pitch, by their cause."""
    reach: str = "pitch"
    """How far an accidental carries within its bar: to every octave ("pitch"), to its own ("octave"), or "not"."""
    symbols: dict[str, str] = field(default_factory=lambda: {"S": "segno", "O": "coda"})
    name: str = ""
    drums: bool = False

    def follow(self, letter: str, value: str) -> None:
        """Take in a field. Dictionaries are replaced and never changed, as voices share them."""
        if letter == "K":
            self._set_key(self._without_options(value))
        elif letter == "V":
            self._without_options(value)
        elif letter == "M":
            self._set_metre(value)
        elif letter == "L":
            self._set_unit(value)
        elif letter == "Q":
            self._set_tempo(re.sub(r'"[^"]*"', "", value))
        elif letter == "I":
            self._instruct(value)
        elif letter == "U" and (found := re.match(r"([H-Wh-w~]) *= *[!+]([^!+]*)", value)):
            self.symbols = self.symbols | {found[1]: found[2]}

    def _without_options(self, value: str) -> str:
        """Follow the clef, name and transposition in a K: or V: field, and return the rest."""
        value = value[:500]
        if clef := _CLEF.search(re.sub(r'"[^"]*"|\b(?:name|nm)=\S*', "", value)):
            octave = {"+8": 12, "-8": -12, "+15": 24, "-15": -24}.get(clef["octave"], 0)
            self.shifts, self.drums = self.shifts | {"clef": octave}, "perc" in clef[0].lower()
        for option, text in _OPTION.findall(value):
            if option in ("name", "nm"):
                self.name = self.name or plain_text(text.strip('"'))
            elif option in ("transpose", "octave") and re.fullmatch(r"[-+]?\d\d?", text):
                self.shifts = self.shifts | {option: int(text) * (12 if option == "octave" else 1)}
        return _OPTION.sub(_unless_a_mode, _CLEF.sub("", value)).strip()

    def _set_key(self, value: str) -> None:
        own = {letter.upper(): ACCIDENTALS[sign] for sign, letter in _KEY_ACCIDENTAL.findall(value)}
        value, explicit = re.subn(r"(?i)exp\w*", "", _KEY_ACCIDENTAL.sub("", value.replace("♯", "#").replace("♭", "b")))
        if not (value := value.strip()):
            self.key = own if explicit else self.key | own
        elif explicit or value.lower().startswith("none"):
            self.key = own
        elif value[:2] in ("HP", "Hp"):  # The Highland pipes.
            self.key = {"F": 1, "C": 1} | own
        elif found := _TONIC.match(value):
            mode = MODES.get(found[3][:3].lower() or "maj")
            sharps = FIFTHS.index(found[1].upper()) - 1 + {"#": 7, "b": -7, "": 0}[found[2]] + (mode or 0)
            self.key = {letter: (sharps - k + 6) // 7 for k, letter in enumerate(FIFTHS)} | own
            if mode is None:
                raise FieldError
        else:
            raise FieldError

    def _set_metre(self, value: str) -> None:
        value = {"C|": "2/2", "C": "4/4"}.get(value.replace(" ", "").upper(), value)
        found = re.search(r"([\d+() ]{1,40})/ *(\d{1,4})", value[:80])
        self.metre = bar_quarters(found[1], found[2]) if found else 0.0
        self.compound = bool(found and found[1].strip() in ("6", "9", "12"))
        if not self.metre and value.lower() not in ("", "none", "free"):
            raise FieldError

    def _set_unit(self, value: str) -> None:
        if not (found := re.match(r"([1-9]\d{0,3})(?: ?/ ?([1-9]\d{0,3})|$)", value)):
            raise FieldError
        self.unit = 4 * int(found[1]) / int(found[2] or 1)

    def _set_tempo(self, value: str) -> None:
        beats, _, count = value[:80].rpartition("=")
        if found := re.match(r" *(\d{1,4}(?:\.\d+)?)(?![\d/])", count):
            self.tempo = sum(4 * int(a) / int(b) for a, b in re.findall(_FRACTION, beats)), float(found[1])

    def _instruct(self, value: str) -> None:
        """Follow an I: field or a %% line. Most concern only the printing."""
        if found := re.match(r"propagate-accidentals +(not|octave|pitch)", value):
            self.reach = found[1]
        elif found := re.match(r"MIDI[ =]+transpose +([-+]?\d\d?)\b", value):
            self.shifts = self.shifts | {"playback": int(found[1])}
        elif found := re.match(r"MIDI[ =]+channel +(\d+)", value):
            self.drums = found[1] == "10"
        elif value.startswith(("octave", "clef")):
            self._without_options(value)


def _unless_a_mode(option: re.Match[str]) -> str:
    """In "K:Dmix=c" the sign is a natural, and no option."""
    return option[0] if re.fullmatch(r"(?:[=^_]*[A-Ga-g])+", option[2]) and option[1] not in ("m", "middle") else ""


def sections_of(form: str) -> str:
    """The letters that a header's P: field plays: "A(BC)2" gives "ABCBC". Empty if it is only a remark."""
    form = re.sub(r"[. ]", "", form)
    if not re.fullmatch(r"(?:[A-Z)]\d{0,3}|\()+", form):
        return ""
    played, opened = "", list[int]()
    for sign, times in re.findall(r"(\D)(\d*)", form):
        if sign == "(":
            opened.append(len(played))
        elif sign != ")":
            played += sign * int(times or 1)
        elif opened:
            played += played[opened.pop() :] * (int(times or 1) - 1)
        check_limit(len(played), MAX_SCORE_NOTES, "sections")
    return played


def plain_text(text: str) -> str:
    r"""A title or a name, with spellings such as \'e, &eacute; and \u00e9 made into their letters."""

    def letter(found: re.Match[str]) -> str:
        if found[1]:
            return html.unescape(f"&#x{found[1]};")
        if found[3]:
            return unicodedata.normalize("NFC", found[4] + _MARKS[found[3]])
        return _LETTERS[found[2]] if found[2] else html.unescape(found[0])

    return _ESCAPE.sub(letter, text)
