"""Follows the pitch of the leading voice, frame by frame, with swift-f0's network."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from screening.arrays import AnyArray, Float32s

if TYPE_CHECKING:
    from swift_f0 import SwiftF0

SAMPLE_RATE, HOP = 16000, 256
FRAME_SECONDS = HOP / SAMPLE_RATE
STRETCH_FRAMES, MARGIN_FRAMES, SAMPLED_FRAMES = 1800, 20, 500
"""A recording is heard in stretches of 29 s, each with a margin that covers what the network sees around a frame. The
middle 8 s of each show whether the voice is alone there."""
LOUD_DB, CLEAR, SILENT_DB, SILENT_SHARE = 12.0, 0.75, 28.0, 0.15
"""A voice is alone if its frames within `LOUD_DB` of the loudest have a confidence of `CLEAR` on average. So is one
that leaves `SILENT_SHARE` of the frames `SILENT_DB` quieter, which a band does not."""
SILENT_PEAK, LEAST_PEAK = 1e-3, 0.25
"""The network doubts what is quiet, so a stretch with a peak between these is amplified to the second."""
BASS_HZ = 130.0
"""In a mix, a lower pitch is nearly always the bass."""
SPECTRUM, SIDE_WEIGHT = 2048, 4.0
"""The samples in a spectrum, and how hard a frequency is turned down for differing between left and right."""


class Frames(NamedTuple):
    """One value of each for every `FRAME_SECONDS`."""

    pitch: Float32s
    """As fractional MIDI numbers."""
    confidence: Float32s
    """The chance that a pitch sounds at all."""
    level_db: Float32s


def track(blocks: Iterable[Float32s]) -> Frames:
    """The frames of a recording, given as consecutive blocks in shape (samples, 2)."""
    from swift_f0 import SwiftF0

    network, heard = SwiftF0(threads=1, spin=False), [np.zeros((3, 0), np.float32)]
    for stretch in _stretches(blocks):
        middle, count = (stretch[:, 0] + stretch[:, 1]) / 2, len(stretch) // HOP
        first = max(count - SAMPLED_FRAMES, 0) // 2 if count > 1.5 * SAMPLED_FRAMES else 0
        frames = _frames(network, middle[first * HOP : (count - first) * HOP])
        if not _is_alone(frames):
            frames = _frames(network, _centre(stretch), BASS_HZ)
        elif first:
            frames = _frames(network, middle)
        heard.append(np.array(frames)[:, MARGIN_FRAMES : count - MARGIN_FRAMES])
    return Frames(*np.hstack(heard))


def _stretches(blocks: Iterable[Float32s]) -> Iterator[Float32s]:
    """Each has its margins, which are silent at the ends of the recording."""
    margin, whole = np.zeros((MARGIN_FRAMES * HOP, 2), np.float32), (STRETCH_FRAMES + 2 * MARGIN_FRAMES) * HOP
    held, count = [margin], len(margin)
    for block in blocks:
        held.append(block)
        count += len(block)
        while count >= whole:
            samples = np.concatenate(held)
            yield samples[:whole]
            held, count = [samples[STRETCH_FRAMES * HOP :]], count - STRETCH_FRAMES * HOP
    if count >= len(margin) + HOP:
        yield np.concatenate([*held, margin])


def _frames(network: "SwiftF0", samples: Float32s, lowest_hz: float | None = None) -> Frames:
    peak = float(np.abs(samples).max())
    gain = LEAST_PEAK / peak if SILENT_PEAK < peak < LEAST_PEAK else 1.0
    found = network.detect(samples * np.float32(gain), SAMPLE_RATE, fmin=lowest_hz)
    pitch, level_db = 69 + 12 * np.log2(found.pitch_hz / 440), found.loudness_db - 20 * np.log10(gain)
    return Frames(*np.array((pitch, found.confidence, level_db), np.float32))


def _is_alone(frames: Frames) -> bool:
    level, confidence = (values[MARGIN_FRAMES:-MARGIN_FRAMES] for values in (frames.level_db, frames.confidence))
    quiet, loudest = np.quantile(level, (SILENT_SHARE, 0.95))
    return bool(confidence[level >= loudest - LOUD_DB].mean() >= CLEAR or quiet < loudest - SILENT_DB)


def _centre(stereo: Float32s) -> Float32s:
    """What lies in the middle between left and right, where a mix has its lead."""
    middle, side = (_spectra((stereo[:, 0] + sign * stereo[:, 1]) / 2) for sign in (1, -1))
    power, side_power = (spectra.real**2 + spectra.imag**2 for spectra in (middle, side))
    kept = (power / (power + SIDE_WEIGHT * side_power + 1e-12)) ** 2
    quarters = (np.fft.irfft(middle * kept) * (_WINDOW / 1.5)).reshape(len(kept), 4, -1)
    samples = np.zeros((len(kept) + 3, SPECTRUM // 4), np.float32)
    for quarter in range(4):
        samples[quarter : quarter + len(kept)] += quarters[:, quarter]
    return samples.ravel()[SPECTRUM : SPECTRUM + len(stereo)]


_WINDOW = np.hanning(SPECTRUM + 1)[:-1].astype(np.float32)
"""Its squares add up to 1.5 where four overlap."""


def _spectra(samples: Float32s) -> AnyArray:
    return np.fft.rfft(sliding_window_view(np.pad(samples, SPECTRUM), SPECTRUM)[:: SPECTRUM // 4] * _WINDOW)
