"""ABC tunes, through abcnotes. It reads one voice at a time, so the voices are taken apart first."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from math import prod
from typing import Any

import abcnotes

from screening.errors import InputError
from screening.reading.bars import Bar, Mark, Note, perform, playing_order
from screening.reading.limits import MAX_SCORE_NOTES, MAX_TUNE_CHARACTERS, MAX_VOICES, check_limit
from screening.reading.pieces import Piece

MIDDLE_C = 60
FIELD = re.compile(r"[A-Za-z+]:|%")
MARKS = {
    "segno": Mark.SEGNO,
    "s": Mark.SEGNO,
    "coda": Mark.CODA,
    "o": Mark.CODA,
    "dacoda": Mark.CODA,
    "fine": Mark.FINE,
}
JUMPS = {Mark.DA_CAPO: ("dc", "dacapo"), Mark.DAL_SEGNO: ("ds", "dalsegno")}


def split_tunes(text: str) -> tuple[str, dict[str, str]]:
    """The file's own header, and each tune by its number. Where numbers repeat, tunes are counted from 1."""
    header, *tunes = re.split(r"(?m)^[ \t]*X:", re.sub(r"\r\n?", "\n", text), maxsplit=MAX_SCORE_NOTES + 1)
    check_limit(len(tunes), MAX_SCORE_NOTES, "tunes")
    if not tunes:
        return "", {"1": header}
    numbers = [found[1] for tune in tunes if (found := re.match(r" *(\d+)", tune))]
    if len(set(numbers)) < len(tunes):
        numbers = [str(k + 1) for k in range(len(tunes))]
    shared = "".join(re.findall(r"(?m)^(?:[LM]:|(?:I:|%%)propagate).{0,40}\n", header)[-8:])
    return shared, {number: f"X:{tune}" for number, tune in zip(numbers, tunes, strict=True)}


def read_abc(text: str) -> Piece:
    check_limit(len(text), MAX_TUNE_CHARACTERS, "characters")
    if re.search(r"[|\[][\d,-]*-\d{3}", text):
        raise InputError("it has an ending for a hundred passes or more; correct its numbers")
    if not (key := re.search(r"(?m)^[ \t]*K:.*", text)):
        raise InputError("it has no K: line; add the key above the notes")
    voices = _voices(text[: key.end()], _without_prose(text[key.end() :]))
    tunes = [abcnotes.Tune(abc=voice, strict=False) for voice in voices.values()]
    settings = [" ".join(re.findall(rf"V: *{re.escape(voice)}\b([^\]\n]*)", text)) for voice in voices]
    bars: list[Bar] = []
    sections: dict[int, str] = {}
    for part, tune in enumerate(tunes):
        _add_voice(bars, sections, tune, part, _semitones(f"{settings[part]} {key[0]}"))
    _number(bars)
    names = [found[1] if (found := re.search(r'\b(?:name|nm)="(.*?)"', own)) else "" for own in settings]
    unknown = sum(isinstance(token, abcnotes.Unknown) for tune in tunes for token in tune.tokens)
    repairs = [f"ignored a character that is not ABC ({unknown}x)"] if unknown else []
    return perform(_order(bars, sections, tunes[0].header.get("parts", "")), names, tunes[0].title or "", repairs)


def _without_prose(body: str) -> str:
    """A blank line ends a tune, but people also leave one between its lines, so those with bar lines are kept."""
    first, *later = re.split(r"\n\s*\n", body.strip(), maxsplit=1)
    return "\n".join([first, *(line for line in "".join(later).split("\n") if "|" in line or FIELD.match(line))])


def _voices(header: str, body: str) -> dict[str, str]:
    """Each voice as a tune of its own."""
    opening, *switches = re.split(r"(?m)(?:^V:|\[V:) *([^\s\]]+)[^\]\n]*\]?", body)
    voices: dict[str, list[str]] = {}
    if switches and all(FIELD.match(line) for line in opening.split("\n") if line.strip()):
        header = f"{header}\n{opening}"
    else:
        voices["1"] = [opening]
    for voice, music in zip(switches[::2], switches[1::2], strict=True):
        voices.setdefault(voice, []).append(music)
    check_limit(len(voices), MAX_VOICES, "voices")
    check_limit(len(voices) * len(header), MAX_TUNE_CHARACTERS, "characters of header, over all its voices")
    return {voice: "\n".join([header, *music]) for voice, music in voices.items()}


def _semitones(settings: str) -> int:
    """From written to sounding pitch."""
    shifts = dict(re.findall(r"\b(transpose|octave)=([-+]?\d\d?)", settings))
    return int(shifts.get("transpose", 0)) + 12 * int(shifts.get("octave", 0))


def _add_voice(bars: list[Bar], sections: dict[int, str], tune: Any, part: int, semitones: int) -> None:
    """Add a voice to the bars, and note the bars at which labelled sections start."""
    row, passes, marks = 0, frozenset[int](), set[Mark]()
    for tokens in tune.bars:
        if isinstance(line := tokens[0], abcnotes.BarLine):
            if line.repeat_end and row:
                bars[row - 1].times = 2
            if line.endings or line.repeat_end or line.repeat_start or line.double:
                passes = frozenset(line.endings or ())
            marks |= {Mark.REPEAT_START} if line.repeat_start else set()
        timed = [token for token in tokens if isinstance(token, abcnotes.Note | abcnotes.Rest)]
        for text in (_text(token) for token in tokens if isinstance(token, abcnotes.BodyField | abcnotes.InlineField)):
            if text.lstrip("[").startswith("P:"):
                sections[row] = text.strip("[]")[2:].strip()
        marks |= {mark for token in tokens if isinstance(token, abcnotes.Decoration) if (mark := _mark(token))}
        if not timed:
            continue
        if row == len(bars):
            bars.append(Bar())
        bar, row = bars[row], row + 1
        bar.marks, bar.passes, marks = bar.marks | marks, bar.passes or passes, set()
        _set_time(bar, timed[0].time_sig)
        _add_notes(bar, tokens, part, semitones)


def _text(token: Any) -> str:
    return str(token._text)


def _mark(decoration: Any) -> Mark | None:
    word = re.sub(r"[^a-z]", "", _text(decoration).lower())
    return MARKS.get(word) or next((mark for mark, starts in JUMPS.items() if word.startswith(starts)), None)


def _set_time(bar: Bar, time: Any) -> None:
    if time._meter:
        bar.metre = 4 * time._meter[0] / time._meter[1]
    beat, per_minute, _ = time._tempo or (None, None, "")
    if per_minute:
        bar.tempos[0.0] = 4 * per_minute * (beat[0] / beat[1] if beat else time.unit_len)


def _add_notes(bar: Bar, tokens: list[Any], part: int, semitones: int) -> None:
    """A chord moves the time on by the length of its first note."""
    now, chord = 0.0, None
    for token in tokens:
        if isinstance(token, abcnotes.ChordBracket):
            chord = now if _text(token) == "[" else None
        elif isinstance(token, abcnotes.VoiceOverlay):
            now = 0.0
        elif isinstance(token, abcnotes.ChordSymbol) and (mask := _chord_mask(_text(token).strip('"()'))) is not None:
            bar.chords[now] = mask
        elif isinstance(token, abcnotes.Rest):
            now += 4 * token.abs_duration
        elif isinstance(token, abcnotes.Note) and not token.grace and token.abs_duration:
            onset, duration = now if chord is None else chord, 4 * token.abs_duration
            bar.notes.append(Note(part, onset, duration, MIDDLE_C + token.pitch.abs_value + semitones, token.tie))
            now += duration if onset == now else 0
        bar.length = max(bar.length, now)


@lru_cache(maxsize=1024)
def _chord_mask(symbol: str) -> int | None:
    """A chord symbol's pitch classes. None for other text in quotes."""
    if not re.fullmatch(r"[A-G][#b]?(maj|min|dim|aug|sus|add|[mM+#b\d]){0,6}(/[A-Ga-g][#b]?)?", symbol):
        return 0 if symbol.replace(".", "") == "NC" else None
    from music21 import exceptions21, harmony

    root, _, bass = symbol.partition("/")
    spelled = "/".join(re.sub(r"^(.)b", r"\1-", name[0].upper() + name[1:]) for name in (root, bass) if name)
    with suppress(ValueError, exceptions21.Music21Exception):
        return sum({1 << pitch.pitchClass for pitch in harmony.ChordSymbol(spelled).pitches})
    return None


def _number(bars: list[Bar]) -> None:
    """Number the bars.

    A pickup is bar 0, two halves of a bar share a number, and a rest of several bars counts each.
    """
    number, room = int(not (len(bars) > 1 and bars[0].length < bars[0].metre)), 0.0
    for row, bar in enumerate(bars):
        completes = row > 1 and abs(bar.length - room) < 1e-6
        bar.number, room = number - completes, 0.0 if completes else bar.metre - bar.length
        if not bar.notes and bar.metre and bar.length > bar.metre:
            number += round(bar.length / bar.metre) - 1
        number += not completes


def _order(bars: list[Bar], sections: dict[int, str], form: str) -> Iterator[Bar]:
    """The bars in playing order.

    A header such as ``P:ABA`` is followed if its letters are exactly the tune's sections.
    """
    labelled: dict[str, list[Bar]] = {}
    label = ""
    for row, bar in enumerate(bars):
        label = sections.get(row, label)
        labelled.setdefault(label, []).append(bar)
    if not form or set(re.sub(r"[\d(). ]", "", form)) != set(labelled) - {""}:
        return playing_order(bars)
    check_limit(len(form) * prod(max(int(n), 1) for n in re.findall(r"\d+", form)), MAX_SCORE_NOTES, "sections")
    return chain.from_iterable(playing_order(labelled.get(label, [])) for label in ["", *abcnotes.parse_parts(form)])
