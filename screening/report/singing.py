"""A passage in which a side is a recording: its sung pitch over the other side's notes, and what the buttons play."""

import base64
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.recordings import MOST_CLIP_SECONDS, SOUND_MARGIN_SECONDS
from screening.report.rolls import WIDTH, time_ticks
from screening.search.hits import Hit, Passage
from screening.works import Work

ROW_SECONDS = 16.0
SEMITONE, MARGIN_SEMITONES = 7, 3
"""The height of a semitone, and how many are left above and below the notes."""
LEAP_SEMITONES = 2.5
"""The curve is broken where it moves further than this from one frame to the next."""
SHORTEST_SECONDS = 0.05

Played = tuple[int, float, float, float]
"""A note's index in its line, its pitch, and its start and length in seconds."""


class Row(NamedTuple):
    """Some seconds of the picture."""

    curve: str
    """SVG path data."""
    notes: list[tuple[str, str]]
    """The classes and the path data of each note: its side with its index, and its role."""
    ticks: list[tuple[float, str]]


@dataclass(frozen=True)
class Singing:
    """All is in the time and the key of the recording. If both sides are recordings, that is the query."""

    sung: str
    """Which side that is."""
    other: str
    shift: int
    """The semitones by which the other side is moved. It is also tuned to the singer."""
    schedule: dict[str, list[Played]]
    """Each side's notes, from the start of the recording."""
    clips: dict[str, tuple[float, str]]
    """For each recording whose sound is at hand: the second at which its clip starts, and the MP3 in base64."""
    rows: list[Row]
    height: int
    whole: bool

    @classmethod
    def of(cls, hit: Hit, passage: Passage) -> Self:
        sung, other = ("query", "work") if hit.query.recording else ("work", "query")
        pairs = dict(zip(("query", "work"), np.array(sorted(passage.same + passage.changed)).T, strict=True))
        sides = {name: _Side.of(hit, passage, name, pairs[name]) for name in pairs}
        shift = passage.transposition if sung == "query" else -passage.transposition
        apart = sides[sung].pitch[pairs[sung]] - sides[other].pitch[pairs[other]]
        tuned = shift + float(np.median(((apart - shift + 6) % 12 - 6).clip(-1, 1)))
        start, end = getattr(passage, sung).seconds
        stop = min(end, start + MOST_CLIP_SECONDS)
        schedule = {
            sung: sides[sung].played(sides[sung], 0, stop),
            other: sides[other].played(sides[sung], tuned, stop),
        }
        clips = {
            name: (round(clip[0], 3), base64.b64encode(clip[1]).decode())
            for name, side in sides.items()
            if side.work.recording and (clip := side.work.recording.clip(*getattr(passage, name).seconds))
        }
        pitches = [pitch for notes in schedule.values() for _, pitch, _, _ in notes]
        low, top = round(min(pitches)) - MARGIN_SEMITONES, round(max(pitches)) + MARGIN_SEMITONES
        notes = [(f"{other}-{note[0]} {sides[other].roles.get(note[0], 'added')}", note) for note in schedule[other]]
        start, stop = max(start - SOUND_MARGIN_SECONDS, 0), stop + SOUND_MARGIN_SECONDS
        edges = np.linspace(start, stop, int((stop - start) // ROW_SECONDS) + 2).tolist()
        recording = sides[sung].work.recording
        assert recording
        curve = recording.sung()
        rows = [_row(curve, notes, (edges[k], edges[k + 1]), (low, top)) for k in range(len(edges) - 1)]
        return cls(sung, other, shift, schedule, clips, rows, (top - low) * SEMITONE, end < stop)


@dataclass(frozen=True, eq=False)
class _Side:
    work: Work
    notes: Int64s
    pitch: Float64s
    """Of its whole line."""
    times: Float64s
    """Shape (notes, 2): when each starts and ends, in its own work's seconds."""
    paired: Float64s
    """When the notes that have a partner start, rising."""
    roles: dict[int, str]

    @classmethod
    def of(cls, hit: Hit, passage: Passage, name: str, paired: Int64s) -> Self:
        work: Work = getattr(hit, name)
        line, notes = work.lines[getattr(hit, f"{name}_line")], np.arange(*getattr(passage, name).notes)
        times = work.timeline.seconds(np.c_[line.onset[notes], line.onset[notes] + line.duration[notes]])
        roles = {pair[name == "work"]: role for role in ("same", "changed") for pair in getattr(passage, role)}
        return cls(work, notes, line.exact_pitch, times, np.sort(work.timeline.seconds(line.onset[paired])), roles)

    def played(self, sung: "_Side", shift: float, stop: float) -> list[Played]:
        """Its notes that start before `stop`, once each is moved to where its partner is sung."""
        pace = np.ptp(sung.paired) / (np.ptp(self.paired) or 1)
        moved = np.interp(self.times, self.paired, sung.paired) + pace * (self.times - self.paired[-1]).clip(0)
        start, length = moved[:, 0], np.diff(moved)[:, 0].clip(SHORTEST_SECONDS)
        columns = self.notes, (self.pitch[self.notes] + shift).round(2), start.round(3), length.round(3)
        return list(zip(*(column[start < stop].tolist() for column in columns), strict=True))


def _row(
    curve: tuple[Float64s, Float64s],
    notes: list[tuple[str, Played]],
    seconds: tuple[float, float],
    pitches: tuple[int, int],
) -> Row:
    (start, stop), (low, top), (times, pitch) = seconds, pitches, curve
    scale = WIDTH / (stop - start)
    frames = np.flatnonzero((times >= start) & (times <= stop) & (pitch >= low) & (pitch <= top))
    joined = (np.diff(frames, prepend=-2) == 1) & (np.abs(np.diff(pitch[frames], prepend=0)) <= LEAP_SEMITONES)
    points = zip(joined, (times[frames] - start) * scale, (top - pitch[frames]) * SEMITONE, strict=True)
    strokes = []
    for classes, (_, note, onset, length) in notes:
        left, right = (max(onset, start) - start) * scale, (min(onset + length, stop) - start) * scale
        if right > left:  # A gap keeps repeated notes apart.
            strokes.append((classes, f"M{left:.1f} {(top - note) * SEMITONE:.1f}h{max(right - left - 1.5, 1):.1f}"))
    path = "".join(f"{'L' if goes_on else 'M'}{x:.1f} {y:.1f}" for goes_on, x, y in points)
    return Row(path, strokes, time_ticks(start, stop))
