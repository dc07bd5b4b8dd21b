"""Synthesised singing, and the files that recorders save it in."""

import hashlib
import io

import numpy as np

from screening.notes import Line, Timeline
from screening.recordings import SOUND_BIT_RATE, Recording, pack_curve
from screening.works import Work

RATE = 16000
ENCODERS = {
    ".wav": ("wav", "pcm_s16le"),
    ".aiff": ("aiff", "pcm_s24be"),
    ".flac": ("flac", "flac"),
    ".mp3": ("mp3", "libmp3lame"),
    ".ogg": ("ogg", "libopus"),
    ".m4a": ("ipod", "aac"),
    ".webm": ("webm", "libopus"),
}


def sung(pitches, seconds=0.3, *, rate=RATE):
    """Mono samples of a voice with five partials that sings these MIDI pitches, each for so many seconds."""
    notes = []
    for pitch, length in zip(pitches, np.broadcast_to(seconds, len(pitches)), strict=True):
        time = np.arange(round(length * rate)) / rate
        phase = 2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * time
        swell = np.clip(np.minimum(time, length - 0.03 - time) / 0.02, 0, 1)
        notes.append(0.3 * swell * sum(np.sin(k * phase) / k**1.5 for k in range(1, 6)))
    return np.concatenate(notes).astype(np.float32)


def encoded(samples, suffix=".wav", *, rate=RATE, layout="mono", **tags):
    """The bytes of an audio file with these mono samples in each of its channels."""
    import av

    file, (container, codec) = io.BytesIO(), ENCODERS[suffix]
    with av.open(file, "w", container) as output:
        output.metadata.update(tags)
        stream = output.add_stream(codec, rate, layout=layout)
        channels = np.repeat(np.asarray(samples, np.float32), av.AudioLayout(layout).nb_channels)
        frame = av.AudioFrame.from_ndarray(channels[None], "flt", layout)
        frame.sample_rate, frame.pts = rate, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def memo(line, suffix=".wav"):
    """The bytes of a file in which a line is sung a fourth lower, at 120 quarter notes a minute."""
    return encoded(sung(line.pitch - 5, line.duration.astype(float) / 2), suffix)


def mumble():
    """The bytes of a file with too little singing to rule anything out."""
    return encoded(sung([60, 63, 58, 65, 61, 66]))


def noise(seconds=3):
    return np.random.default_rng(0).normal(0, 0.1, seconds * RATE)


def recorded(id, pitches, *, unheard=""):
    """The work of a recording with these notes, sung 20 cents sharp, made without listening. Its sound is no MP3."""
    count, pitch = len(pitches), np.array(pitches, np.int16)
    times = np.arange(count, dtype=np.float32) * 0.4, np.full(count, 0.35, np.float32)
    line = Line("melody", pitch, *times, cents=np.full(count, 20, np.int8), doubt=np.full(count, 5, np.int8))
    digest, curve = hashlib.sha256(pitch.tobytes()).hexdigest()[:24], pack_curve(np.repeat(pitch + 0.2, 25))
    recording = Recording(
        digest, "test", 0.4 * count, unheard, curve, b"\xff" * round(0.4 * count * SOUND_BIT_RATE / 8)
    )
    return Work(id, (line,), Timeline(tempo_onset=(0.0,), tempo_qpm=(60.0,)), recording=recording)
