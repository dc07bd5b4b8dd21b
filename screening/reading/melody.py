"""Finds the few lines of a piece that are kept in a catalog, the likeliest melody first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from screening.arrays import Bools
from screening.errors import InputError
from screening.notes import MIN_NOTES, Line
from screening.reading.pace import scaled, usual_scale
from screening.reading.pieces import Part, Piece, together
from screening.reading.timing import on_the_grid
from screening.reading.top_line import is_monophonic, top_line
from screening.reading.tunefulness import HINT_WEIGHTS, SHAPE_WEIGHTS, Traits, advantages, figures, measure, score
from screening.reading.voices import melody_notes
from screening.works import MAX_LINES

CLEAR_SCORE = 8.0
"""If the best top line scores this much, it is taken for the melody, and no part is searched for inner voices unless
that line's own part accompanies itself. Nine in ten band melodies score this much."""
CLOSE_SCORE = 3.0
"""Lines this close in score are about as likely, as a hymn's soprano and alto are."""
THICK_NOTES = 1.15
THICK_LEAPS = 0.06
"""A part accompanies itself if it has over `THICK_NOTES` notes for each note of its top line, and over `THICK_LEAPS` of
that line's intervals are wider than a fifth."""
RELAY_FREE_SHARE = 0.9
"""Parts take turns if one plays this share of its notes in the other's rests, or in unison with it."""
RELAY_MARGIN = 2.0
"""How much less tuneful than the lead a part may be, and still take its turn with the melody."""
RELAY_SHARE = 0.2
"""A part that adds fewer notes than this share of the lead's only plays fills."""
RELAY_REST_QUARTERS = 4.0
"""The lead counts as resting only between onsets further apart than this. Shorter gaps lie within its own phrase."""
RIVALS = 6
"""How many of the most tuneful lines are tried together."""
TUNE_SHAPE = 0.5
TUNE_STEPS = 0.1
TUNE_MOVES = 0.4
TUNE_PITCH_CLASSES = 4
"""What a line besides the melody needs to be kept: this `Contender.shape`, this share of its moves by step, this share
of its notes moving at all, and this many pitch classes. Most pop hooks pass, and about half of a band's other parts."""
FIGURE_INTERVALS = 5
MIN_NEW_SHARE = 0.35
"""A line is dropped as a doubling or an echo unless over this share of its runs of `FIGURE_INTERVALS` is in no kept
line."""
ORNAMENTED_SHARE = 0.05
NOTICED_QUARTERS = 0.01
"""A lone melody is also kept in a plain form if over `ORNAMENTED_SHARE` of its notes are grace notes, or are early or
late by over `NOTICED_QUARTERS`."""


@dataclass(frozen=True, eq=False)
class Choice:
    """A line, and why it was kept."""

    line: Line
    reason: str
    notes: Part
    """The line as it was drawn from the piece."""

    @classmethod
    def of(cls, notes: Part, reason: str, piece: Piece, *, further: bool = False) -> "Choice":
        """Some notes as a line, with each cut off where the next one starts."""
        duration = np.minimum(notes.duration, np.diff(notes.onset, append=np.inf))
        chord = None
        if piece.chords:
            onsets, masks = zip(*piece.chords, strict=True)
            chord = np.array((0, *masks), np.int16)[np.searchsorted(onsets, notes.onset + 1e-6)]
        played = notes.pitch.astype(np.int16), notes.onset.astype(np.float32), duration.astype(np.float32)
        return cls(Line(notes.name, *played, chord=chord, further=further), reason, notes)


@dataclass(frozen=True, eq=False)
class Contender:
    """A line that might be the melody, and the part whose notes it was drawn from."""

    line: Part
    part: Part
    traits: Traits
    score: float
    shape: float
    """The score for `SHAPE_WEIGHTS` alone: how tuneful the line is, whatever its role in the arrangement."""


def find_lines(piece: Piece, track: str | None = None, *, alone: bool = True) -> list[Choice]:
    """At most `MAX_LINES` lines, each of at least `MIN_NOTES` notes.

    If a track is named, its melody comes first. With `alone` it is then the only line.
    """
    if track is not None and not alone:
        named = find_lines(piece, track)
        others = [
            one for one in find_lines(piece) if not (named and np.array_equal(one.line.pitch, named[0].line.pitch))
        ]
        return [*named, *others][:MAX_LINES]
    pitched = [part for part in piece.parts if not part.drums]
    parts = pitched if track is None else _named(pitched, track)
    if not parts:
        return []
    whole = together(parts)
    found = _solo(whole) if is_monophonic(whole) else _arranged(parts, float(np.ptp(whole.onset)))
    if track is not None:
        found = [(line, "you named its track") for line, _ in found[:1]]
    return [Choice.of(line, reason, piece) for line, reason in found if len(line) >= MIN_NOTES]


def _named(parts: Sequence[Part], track: str) -> Sequence[Part]:
    """The parts with this title or place. A number is a track's or, in a file of one track, a channel's."""
    wanted = str(track).strip().casefold()
    places = [part.place.split(", ") for part in parts]
    for matches in (
        [wanted in (p.name.casefold(), p.title.casefold(), p.place, *at) for p, at in zip(parts, places, strict=True)],
        [place[0].endswith(f" {wanted}") for place in places],
        [not wanted.isdigit() and wanted in part.title.casefold() for part in parts],
    ):
        if any(matches):
            return [part for part, match in zip(parts, matches, strict=True) if match]
    raise InputError(f"it has no track {track!r} with pitched notes; name one of: {'; '.join(p.name for p in parts)}")


def _solo(part: Part) -> list[tuple[Part, str]]:
    """A lone melody is taken as it stands. Loose timing or many grace notes would hide it, so it is kept plain too."""
    found, top = [(part, "it is the only line")], top_line(part)
    plain = on_the_grid(top)
    changed = len(part) - len(top) + np.count_nonzero(np.abs(np.diff(plain.onset - top.onset)) > NOTICED_QUARTERS)
    if changed > max(1, ORNAMENTED_SHARE * len(part)):
        found.append(
            (replace(plain, place=f"{part.place}, plain"), "it is the melody on the beat, without grace notes")
        )
    return found


def _arranged(parts: Sequence[Part], quarters: float) -> list[tuple[Part, str]]:
    """The lines of a piece with chords or several parts, each with its reason. `quarters` is the piece's length."""
    scale = usual_scale(parts)
    parts, quarters = [scaled(part, scale) for part in parts], quarters * scale
    rivals = _ranked([_contender(part, quarters) for part in parts])
    if rivals and (rivals[0].score < CLEAR_SCORE or _accompanies_itself(rivals[0])):
        voices = [voice for rival in rivals[:RIVALS] for voice in _voices(rival, quarters, alone=len(parts) == 1)]
        rivals = _ranked([*rivals[RIVALS:], *voices])
    if not rivals:
        return []
    by_shape = sorted(rivals, key=lambda rival: -rival.shape)
    lead = _lead(rivals)
    relays = [_relay(one, by_shape[:RIVALS], quarters) for one in dict.fromkeys((lead, by_shape[0]))]
    first = _ranked([lead, *relays])[0]
    found = [(first.line, _reason(first, rivals))]
    others = [rival for rival in by_shape if rival.line.place not in first.line.place.split(" + ")]
    for rival in others[: 2 * RIVALS]:
        if len(found) < MAX_LINES and _is_tune(rival) and _is_new(rival.line, [line for line, _ in found]):
            found.append((rival.line, "it has a tune of its own"))
    return [(scaled(on_the_grid(line), 1 / scale), reason) for line, reason in found]


def _contender(notes: Part, quarters: float, *, drawn_from: Part | None = None) -> Contender | None:
    """The top line of some notes, unless it is too short."""
    if len(notes) < MIN_NOTES or len(line := top_line(notes)) < MIN_NOTES:
        return None
    part = drawn_from or notes
    traits = measure(line, len(part), quarters)
    return Contender(line, part, traits, score(traits), score(traits, SHAPE_WEIGHTS))


def _ranked(contenders: Sequence[Contender | None]) -> list[Contender]:
    return sorted(filter(None, contenders), key=lambda contender: -contender.score)


def _lead(rivals: Sequence[Contender]) -> Contender:
    """The best line.

    If loudness, lyrics and names say nothing, the highest of the close rivals leads, by convention.
    """
    clues = ("is played loudly", *HINT_WEIGHTS)
    if len({tuple(round(rival.traits[name], 3) for name in clues) for rival in rivals}) > 1:
        return rivals[0]
    close = [rival for rival in rivals if rival.score >= rivals[0].score - CLOSE_SCORE]
    return max(close, key=lambda rival: rival.line.pitch.mean())


def _accompanies_itself(top: Contender) -> bool:
    leaps = np.abs(np.diff(top.line.pitch)) > 7
    return len(top.part) > THICK_NOTES * len(top.line) and bool(leaps.mean() > THICK_LEAPS)


def _voices(top: Contender, quarters: float, *, alone: bool) -> list[Contender]:
    """The contenders in one part: its top line, and two more if it accompanies itself.

    Those are the melody that `melody_notes` traces through it, and the best line in its other notes, which never ranks
    higher. Nor does the top line of a part that plays `alone`, as that is the music which the tracing was fitted to.
    """
    if not _accompanies_itself(top):
        return [top]
    part, melody = top.part, melody_notes(top.part)
    first = _contender(part.take(melody), quarters, drawn_from=part)
    rest = replace(part.take(~melody), place=f"{part.place}, second voice")
    second = _contender(rest, quarters)
    if second and _accompanies_itself(second):
        second = _contender(rest.take(melody_notes(rest)), quarters)
    if not first:
        return [top]
    top = replace(top, line=replace(top.line, place=f"{part.place}, top notes"))
    top = replace(top, score=min(first.score, top.score)) if alone else top
    return [first, top, *([replace(second, part=part, score=min(first.score, second.score))] if second else [])]


def _relay(lead: Contender, rivals: Sequence[Contender], quarters: float) -> Contender | None:
    """The lead joined by the tuneful parts that carry on where it rests, if there are any."""
    line, parts = lead.line, [lead.part]
    for rival in rivals:
        if rival.shape < lead.shape - RELAY_MARGIN or any(rival.part is part for part in parts):
            continue
        free, unison = _turns(line, rival.line)
        if np.mean(free | unison) >= RELAY_FREE_SHARE and free.sum() >= RELAY_SHARE * len(lead.line):
            line = together([line, rival.line.take(free)])
            parts.append(rival.part)
    return _contender(line, quarters, drawn_from=together(parts)) if len(parts) > 1 else None


def _turns(lead: Part, other: Part) -> tuple[Bools, Bools]:
    """Which of the other line's notes start while the lead rests, and which double it."""
    before = np.searchsorted(lead.onset, other.onset + 0.125) - 1
    since = other.onset - lead.onset[before]
    following = np.append(lead.onset, np.inf)[before + 1]
    rests = (following - lead.onset[before] > RELAY_REST_QUARTERS) & (
        since > np.maximum(0.125, 0.75 * lead.duration[before])
    )
    return (before < 0) | rests, (np.abs(since) <= 0.125) & ((other.pitch - lead.pitch[before]) % 12 == 0)


def _is_tune(rival: Contender) -> bool:
    """Whether it is a tune.

    Broken chords, pedal notes and simple basses are not: they have few steps or few pitches.
    """
    pitch = rival.line.pitch
    return bool(
        rival.shape >= TUNE_SHAPE
        and rival.traits["moves by step"] >= TUNE_STEPS
        and np.count_nonzero(np.diff(pitch)) >= TUNE_MOVES * len(pitch)
        and np.count_nonzero(np.bincount(pitch % 12)) >= TUNE_PITCH_CLASSES
    )


def _is_new(line: Part, kept: Sequence[Part]) -> bool:
    """Whether enough of its figures are in no kept line, in whatever octave and at whatever time."""
    own, *others = (figures(np.diff(one.pitch) % 12, FIGURE_INTERVALS).tolist() for one in (line, *kept))
    known = set().union(*others)
    return sum(figure not in known for figure in own) > MIN_NEW_SHARE * len(own)


def _reason(first: Contender, rivals: Sequence[Contender]) -> str:
    """What settled it between the first line and the best line of another part."""
    joined = [f"{place}, " for place in first.line.place.split(" + ")]
    others = [rival for rival in rivals if not any(place.startswith(f"{rival.part.place}, ") for place in joined)]
    if len(joined) > 1 and not others:
        return "its parts take turns with the melody"
    if not others:
        return "it is the likeliest melody of the only part that has a line"
    rival = others[0]
    if first.score < rival.score:
        return "it is the highest of the parts that are about equally like a melody"
    if best := advantages(first.traits, rival.traits)[:3]:
        return f"it {', '.join(best)}, compared with the next best part, {rival.part.name}"
    return f"it is as much like a melody as the next best part, {rival.part.name}"
