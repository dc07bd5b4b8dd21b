"""A passage's two sides in the query's key and tempo, for the play buttons and as MIDI files."""

import io
from dataclasses import dataclass, replace

import mido
import numpy as np

from screening.arrays import Float32s, Float64s, Int16s
from screening.notes import ASSUMED_TEMPO_QPM
from screening.report.notation.rhythm import write_bars
from screening.search.hits import Hit, Passage

TICKS_PER_QUARTER = 480
SHORTEST_NOTE = 1 / 16
"""Quarter notes. A note of no length would not be heard."""
_SLOWEST_MIDI_TEMPO = 0xFFFFFF
_PROGRAMS = {"query": 0, "work": 71}
"""Piano and clarinet, which the ear can follow apart."""


@dataclass(frozen=True, eq=False)
class Voice:
    """One side. Times are in the query's quarter notes, from the first note of either side."""

    first_note: int
    pitch: Int16s
    onset: Float64s
    duration: Float64s


@dataclass(frozen=True)
class Sound:
    voices: dict[str, Voice]
    tempo_qpm: float
    metre: tuple[int, int]
    """That of the query's bar in which the passage starts."""
    upbeat: float
    """Quarter notes from that bar's start to the first note."""

    @classmethod
    def of(cls, hit: Hit, passage: Passage) -> "Sound":
        """The work is shifted so that most of its notes fall on their partners, but keeps its own rhythm."""
        query, work = hit.query.lines[hit.query_line], hit.work.lines[hit.work_line]
        ours, theirs = slice(*passage.query.notes), slice(*passage.work.notes)
        pairs = np.array(passage.same + passage.changed or [(ours.start, theirs.start)])
        stretched = work.onset.astype(np.float64) * passage.tempo_ratio
        lags = np.sort(query.onset[pairs[:, 0]] - stretched[pairs[:, 1]])
        query_onset, work_onset = query.onset[ours].astype(np.float64), stretched[theirs] + lags[len(lags) // 2]
        start = min(query_onset[0], work_onset[0])
        work_pitch = np.clip(work.pitch[theirs] + passage.transposition, 0, 127)
        work_duration = work.duration[theirs] * passage.tempo_ratio
        voices = {
            "query": _voice(ours.start, query.pitch[ours], query_onset - start, query.duration[ours], hit),
            "work": _voice(theirs.start, work_pitch, work_onset - start, work_duration, hit),
        }
        seconds = np.ptp(hit.query.timeline.seconds(query_onset))
        tempo_qpm = float(60 * np.ptp(query_onset) / seconds) if seconds else ASSUMED_TEMPO_QPM
        first_bar = write_bars(query, hit.query.timeline, range(ours.start, ours.start + 1))[0]
        upbeat = max(float(start - hit.query.timeline.bars(np.array([start])).start[0]), 0)
        return cls(voices, tempo_qpm, first_bar.metre, upbeat)

    def schedule(self) -> dict[str, list[tuple[int, int, float, float]]]:
        """For each side, each note's index in its line, its pitch, and its start and length in seconds."""
        pace = 60 / self.tempo_qpm
        return {
            side: [
                (voice.first_note + place, pitch, round(onset * pace, 3), round(duration * pace, 3))
                for place, (pitch, onset, duration) in enumerate(_notes(voice))
            ]
            for side, voice in self.voices.items()
        }

    def midi_files(self) -> dict[str, bytes]:
        """A file for each side, and one with both. They start at a bar line, so that an editor bars them rightly."""
        tempo = mido.MetaMessage("set_tempo", tempo=min(mido.bpm2tempo(self.tempo_qpm), _SLOWEST_MIDI_TEMPO))
        metre = mido.MetaMessage("time_signature", numerator=min(self.metre[0], 255), denominator=self.metre[1])
        voices = {side: replace(voice, onset=voice.onset + self.upbeat) for side, voice in self.voices.items()}
        tracks = {side: _track(side, channel, voice) for channel, (side, voice) in enumerate(voices.items())}
        chosen = {side: [track] for side, track in tracks.items()} | {"both": list(tracks.values())}
        return {name: _midi([[tempo, metre], *own]) for name, own in chosen.items()}


def _voice(first_note: int, pitch: Int16s, onset: Float64s, duration: Float32s, hit: Hit) -> Voice:
    until_next = np.inf if hit.arrangement else np.diff(onset, append=np.inf)
    return Voice(first_note, pitch, onset, np.maximum(np.minimum(duration, until_next), SHORTEST_NOTE))


def _notes(voice: Voice) -> list[tuple[int, float, float]]:
    return list(zip(voice.pitch.tolist(), voice.onset.tolist(), voice.duration.tolist(), strict=True))


def _track(side: str, channel: int, voice: Voice) -> list[mido.Message]:
    events = sorted(
        (round(time * TICKS_PER_QUARTER), kind, place, pitch)
        for place, (pitch, onset, duration) in enumerate(_notes(voice))
        for kind, time in (("note_on", onset), ("note_off", onset + duration))
    )
    track = [
        mido.MetaMessage("track_name", name=side),
        mido.Message("program_change", channel=channel, program=_PROGRAMS[side]),
    ]
    now = 0
    for tick, kind, _, pitch in events:
        track.append(mido.Message(kind, skip_checks=True, channel=channel, note=pitch, velocity=80, time=tick - now))
        now = tick
    return track


def _midi(tracks: list[list[mido.Message]]) -> bytes:
    file = io.BytesIO()
    mido.MidiFile(tracks=tracks, ticks_per_beat=TICKS_PER_QUARTER).save(file=file)
    return file.getvalue()
