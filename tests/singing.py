"""Synthesised singing, and the files that recorders save it in."""

import numpy as np

RATE = 16000


def sung(pitches, seconds=0.3, *, rate=RATE):
    """Mono samples of a voice with five partials that sings these MIDI pitches, each for so many seconds."""
    notes = []
    for pitch, length in zip(pitches, np.broadcast_to(seconds, len(pitches)), strict=True):
        time = np.arange(round(length * rate)) / rate
        phase = 2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * time
        swell = np.clip(np.minimum(time, length - 0.03 - time) / 0.02, 0, 1)
        notes.append(0.3 * swell * sum(np.sin(k * phase) / k**1.5 for k in range(1, 6)))
    return np.concatenate(notes).astype(np.float32)
