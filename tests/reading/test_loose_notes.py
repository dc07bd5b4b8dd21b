"""`screening.melody`, which takes notes from memory."""

from dataclasses import replace

import mido
import numpy as np
import pytest

import screening
from screening.errors import InputError
from tests.music import tune, work

TUNE = tune(1, 120)
ROOTS = [(at, (48, 45, 41, 43)[at // 4 % 4]) for at in range(0, int(TUNE.onset[-1]), 2)]
PIANO = np.array(
    sorted(
        [(at, pitch, length, 100) for at, pitch, length in zip(TUNE.onset, TUNE.pitch, TUNE.duration, strict=True)]
        + [(at, root + step, 2, 50) for at, root in ROOTS for step in (-12, -5, 0, 4)]
    )
).T
"""Onsets, pitches, durations and velocities: the tune over block chords."""


def as_midi(path, onset, pitch, duration, velocity):
    ons = [(at, 1, note, force) for at, note, force in zip(onset, pitch, velocity, strict=True)]
    events = sorted(ons + [(at, 0, note, 0) for at, note in zip(onset + duration, pitch, strict=True)])
    waits = np.diff([round(480 * event[0]) for event in events], prepend=0).tolist()
    track = [
        mido.Message("note_on", note=int(note), velocity=int(force), time=wait)
        for wait, (_, _, note, force) in zip(waits, events, strict=True)
    ]
    mido.MidiFile(tracks=[mido.MidiTrack(track)], ticks_per_beat=480).save(path)
    return screening.read(path)[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_piano_piece_has_the_lines_of_its_midi_file_in_whatever_order_its_notes_come(tmp_path, seed):
    onset, pitch, duration, velocity = np.random.default_rng(seed).permutation(PIANO, axis=1)
    found = screening.melody(pitch, onset, duration, velocity)
    assert found.digest == as_midi(tmp_path / "piano.mid", *PIANO).digest
    assert found.lines[0].pitch.tolist() == TUNE.pitch.tolist()


def test_chords_need_neither_durations_nor_velocities():
    found = screening.melody(np.append(TUNE.pitch, TUNE.pitch - 4), np.tile(TUNE.onset, 2))
    assert found.lines[0].pitch.tolist() == TUNE.pitch.tolist()
    assert found.lines[0].duration[:-1].tolist() == TUNE.duration[:-1].tolist()


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_a_plain_melody_keeps_its_exact_notes_and_their_downbeats(order):
    onset, duration, downbeat = TUNE.onset / 1.5, TUNE.duration / 1.5 + 0.005, TUNE.onset % 4 == 0
    found = screening.melody(TUNE.pitch[order], onset[order], duration[order], downbeat=downbeat[order], title="Air")
    assert found.digest == work("air", replace(TUNE, onset=onset, duration=duration)).digest
    assert (found.lines[0].downbeat.tolist(), found.metadata.title) == (downbeat.tolist(), "Air")


def test_a_loosely_played_melody_is_also_kept_on_the_beat_as_from_midi(tmp_path):
    onset = 1 + TUNE.onset + np.random.default_rng(0).integers(-15, 16, len(TUNE)) / 480
    duration, velocity = np.full(len(TUNE), 0.125), np.full(len(TUNE), 80)
    found = screening.melody(TUNE.pitch, onset, duration)
    assert found.digest == as_midi(tmp_path / "played.mid", onset, TUNE.pitch, duration, velocity).digest
    assert found.lines[1].onset.tolist() == (1 + TUNE.onset).tolist()


@pytest.mark.parametrize(
    ("notes", "cause"),
    [
        ({"velocity": [0.5] * 6}, "velocity is not a MIDI number"),
        ({"onset": range(5)}, "pitch and onset differ in length"),
        ({"onset": [0, 1, np.nan, 3, 4, 5], "duration": [1] * 6}, "onset is missing"),
        ({"onset": [0, 0, 0, 1, 1, 1]}, "too short"),
    ],
)
def test_notes_that_make_no_melody_are_refused_with_the_cause(notes, cause):
    with pytest.raises(InputError, match=f"^air: .*{cause}"):
        screening.melody([60, 64, 67, 62, 65, 69], id="air", **notes)
