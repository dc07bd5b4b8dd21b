"""MusicXML's chord symbols."""

from xml.etree.ElementTree import Element

from screening.reading.chords import NO_CHORD, STEPS, Tones, chord_mask, degree_semitones, quality_tones
from screening.reading.score import finite

KINDS = {
    "major": "",
    "minor": "m",
    "augmented": "aug",
    "diminished": "dim",
    "dominant": "7",
    "dominant-seventh": "7",
    "major-seventh": "maj7",
    "minor-seventh": "m7",
    "diminished-seventh": "dim7",
    "augmented-seventh": "aug7",
    "half-diminished": "m7b5",
    "augmented-ninth": "aug9",
    "major-minor": "mM7",
    "major-sixth": "6",
    "minor-sixth": "m6",
    "dominant-ninth": "9",
    "major-ninth": "maj9",
    "minor-ninth": "m9",
    "dominant-11th": "11",
    "major-11th": "maj11",
    "minor-11th": "m11",
    "dominant-13th": "13",
    "major-13th": "maj13",
    "minor-13th": "m13",
    "suspended-second": "sus2",
    "suspended-fourth": "sus4",
    "power": "5",
    "pedal": "5no5",
    "Neapolitan": "",
    "Italian": "7no5",
    "French": "7b5",
    "German": "7",
    "Tristan": "m7b5",
}
"""Each kind of chord, as a lead sheet would spell it."""
_SIGNS = {"1": "#", "2": "##", "-1": "b", "-2": "bb"}


def harmony_mask(harmony: Element, semitones: int) -> int | None:
    """The pitch classes of a <harmony>, transposed. None if it is malformed, or a numeral that names no root."""
    kind = harmony.find("kind")
    if kind is None:
        return None
    name = (kind.text or "").strip()
    if name == "none":
        return NO_CHORD
    spelled = KINDS.get(name, kind.get("text", name))
    try:
        root, tones = _pitch(harmony, "root", semitones), quality_tones(spelled)
        if root is None or tones is None:
            return None
        for degree in harmony.iterfind("degree"):
            _change(tones, degree)
        return chord_mask(root, tones, _pitch(harmony, "bass", semitones))
    except (KeyError, ValueError):
        return None


def harmony_text(harmony: Element) -> str:
    """A <harmony> as a lead sheet would print it, without its degrees. Empty if it has no root."""
    kind, root, bass = harmony.find("kind"), _name(harmony, "root"), _name(harmony, "bass")
    if kind is None or not root:
        return ""
    return root + (kind.get("text") or KINDS.get((kind.text or "").strip(), "")) + (bass and f"/{bass}")


def _name(harmony: Element, tag: str) -> str:
    if (named := harmony.find(tag)) is None:
        return ""
    return named.findtext(f"{tag}-step", "").strip() + _SIGNS.get(named.findtext(f"{tag}-alter", "").strip(), "")


def _pitch(harmony: Element, tag: str, semitones: int) -> int | None:
    named = harmony.find(tag)
    if named is None:
        return None
    return STEPS[named.findtext(f"{tag}-step", "").strip()] + round(finite(named.findtext(f"{tag}-alter"))) + semitones


def _change(tones: Tones, degree: Element) -> None:
    number, alter = int(degree.findtext("degree-value", "")), round(finite(degree.findtext("degree-alter")))
    verb = degree.findtext("degree-type", "").strip()
    if verb == "subtract":
        tones.pop(number, None)
    elif verb == "alter" and number in tones:
        tones[number] += alter
    else:  # Some programs call an added minor seventh flat, though by the specification it is unaltered.
        tones[number] = degree_semitones(number, max(alter, 0) if number == 7 else alter)
