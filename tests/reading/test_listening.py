"""What is heard in synthesised singing, alone and in a mix."""

import numpy as np
import pytest

from screening.reading.listening import listen, tracking
from tests.music import tune
from tests.singing import RATE, noise, sung

pytest.importorskip("swift_f0", reason="needs the extra `audio`")
PITCHES = (lambda pitch: pitch[np.diff(pitch, prepend=0) != 0])(tune(3, 50).pitch)


def stereo(left, right=None):
    return np.column_stack((left, left if right is None else right))


def moves(heard):
    pitch = heard.lines[0].pitch
    return pitch[np.diff(pitch, prepend=0) != 0].tolist()


@pytest.mark.parametrize("semitones", [0, 0.4, -17.3])
def test_a_voice_is_heard_note_for_note_in_any_tuning_and_register(semitones):
    heard = listen([stereo(sung(PITCHES + semitones))])
    assert moves(heard) == (PITCHES + round(semitones)).tolist()
    assert np.abs(heard.lines[0].cents).max() < 20
    assert heard.conclusive


def test_neither_the_blocks_nor_the_stretches_change_what_is_heard(monkeypatch):
    samples = stereo(sung(PITCHES))
    whole = tracking.track([samples])
    monkeypatch.setattr(tracking, "STRETCH_FRAMES", 150)
    pieces = tracking.track(np.array_split(samples, 37))
    assert len(pieces.pitch) == len(whole.pitch) == len(samples) // tracking.HOP
    voiced = whole.confidence > 0.9
    assert pieces.pitch[voiced] == pytest.approx(whole.pitch[voiced], abs=0.05)


def test_the_lead_of_a_mix_is_heard_far_better_for_the_other_instruments_being_to_the_sides():
    lead, rng = sung(PITCHES), np.random.default_rng(0)

    def part(lowest, seconds):
        return np.resize(sung(rng.integers(lowest, lowest + 8, 20), seconds), len(lead))

    left, right = (sum(part(lowest, seconds) for lowest in (50, 59, 68)) for seconds in (0.7, 0.8))
    middle = lead + part(31, 0.9)

    def heard_right(samples):
        lines, middles = listen([samples / 4]).lines, (np.arange(len(PITCHES)) + 0.5) * 0.3
        return max((np.mean(one.pitch[np.searchsorted(one.onset, middles) - 1] == PITCHES) for one in lines), default=0)

    assert heard_right(stereo(middle + left, middle + right)) > heard_right(stereo(middle + (left + right) / 2)) + 0.15


def test_a_slide_into_each_note_is_no_note():
    slides = np.column_stack((PITCHES - 1.5, PITCHES)).ravel()
    pitch = np.repeat(slides, np.resize([round(0.08 * RATE), round(0.3 * RATE)], len(slides)))
    phase = 2 * np.pi * np.cumsum(440 * 2 ** ((pitch - 69) / 12)) / RATE
    voice = np.float32(0.3 * sum(np.sin(k * phase) / k**1.5 for k in range(1, 6)))
    assert moves(listen([stereo(voice)])) == PITCHES.tolist()


@pytest.mark.parametrize("samples", [0, 100, 3 * RATE])
def test_silence_has_no_lines_and_is_inconclusive(samples):
    heard = listen([np.zeros((samples, 2), np.float32)])
    assert (heard.lines, heard.conclusive) == ((), False)


def talk(seconds):
    """A voice whose pitch never rests."""
    turns = np.random.default_rng(0).uniform(45, 56, round(seconds / 0.22))
    pitch = np.interp(np.arange(seconds * RATE) / RATE, np.arange(len(turns)) * 0.22, turns)
    phase = 2 * np.pi * np.cumsum(440 * 2 ** ((pitch - 69) / 12)) / RATE
    return 0.3 * sum(np.sin(k * phase) / k**1.5 for k in range(1, 6))


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (lambda: sung(PITCHES[:15]), "too few"),
        (lambda: talk(12), "spoken"),
        (lambda: sung(33 + PITCHES % 5), "bass line"),
        (lambda: sung(PITCHES + 99 - PITCHES.max()), "too high"),
        (lambda: np.append(sung(PITCHES), noise(15)), "parts of it"),
        (lambda: np.append(sung(PITCHES), np.zeros(15 * RATE)), ""),
        (lambda: sung(PITCHES) / 150, ""),
    ],
)
def test_a_recording_is_conclusive_only_if_a_melody_was_heard_wherever_it_sounds(samples, reason):
    heard = listen([stereo(np.float32(samples()))])
    assert (reason in heard.reason, heard.conclusive) == (True, not reason), heard.reason
