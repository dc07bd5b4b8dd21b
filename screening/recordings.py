"""What a work keeps of the recording that it was heard in."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from screening.arrays import Float32s, Float64s

INCONCLUSIVE = "inconclusive"
ADVICE = "send the vocal stem, a longer or clearer recording, or a score"
STEPS_PER_SEMITONE = 10
"""A curve is stored this finely."""
SOUND_RATE, SOUND_BIT_RATE = 16_000, 24_000
SOUND_FRAME_SECONDS, SOUND_FRAME_BYTES = 0.036, 108
"""At this constant bit rate all MP3 frames have one size, so a stretch is cut out without decoding."""
SOUND_DELAY_SECONDS = 1105 / SOUND_RATE
"""How much later an MP3 plays each sample than its source does."""
SOUND_MARGIN_SECONDS = 0.5
"""What is played before and after a stretch."""
MOST_CLIPS, MOST_CLIP_SECONDS = 4, 60.0
"""So many of a hit's passages can be heard, each for so long. A case thus keeps at most 0.75 MB of a recording."""


@dataclass(frozen=True)
class Recording:
    """A recording, apart from its notes."""

    digest: str
    """A hash of the audio as it is encoded in the file, without tags. No decoder or model can change it."""
    model: str
    """The version of the listening that gave the notes."""
    seconds: float
    unheard: str = ""
    """Why the melody was not heard well enough to rule copying out. Empty if it was."""
    curve: bytes = field(default=b"", repr=False)
    """The sung pitch: see `pack_curve`."""
    sound: bytes = field(default=b"", repr=False)
    """A small copy to play, as MP3 frames, which are zeros where they were not kept. A catalog stores none."""

    def sung(self) -> tuple[Float64s, Float64s]:
        """The time of each frame in seconds, and its pitch as a fractional MIDI number, or NaN where none is sung."""
        packed = pa.input_stream(pa.py_buffer(self.curve), "zstd").read() if self.curve else b""
        steps = np.frombuffer(packed, "<i2").cumsum()
        times = np.linspace(0, self.seconds, len(steps), endpoint=False)
        return times, np.where(steps > 0, steps / STEPS_PER_SEMITONE, np.nan)

    def clip(self, start: float, end: float) -> tuple[float, bytes] | None:
        """A stretch with its margins as an MP3 file, and the second at which that starts. None if it was not kept."""
        kept = _frames(start, end)
        if not (sound := self.sound[kept]) or not all(sound[::SOUND_FRAME_BYTES]):
            return None
        return kept.start // SOUND_FRAME_BYTES * SOUND_FRAME_SECONDS - SOUND_DELAY_SECONDS, sound

    def with_sound_of(self, stretches: Iterable[tuple[float, float]]) -> "Recording":
        """Without the sound of anything but these stretches, in seconds. What is left out compresses to nothing."""
        sound = bytearray(len(self.sound))
        for kept in (_frames(*stretch) for stretch in stretches):
            sound[kept] = self.sound[kept]
        return replace(self, sound=bytes(sound))


def pack_curve(pitch: Float32s) -> bytes:
    """Evenly spaced pitches, NaN where there is none, as a Zstandard frame of the 16-bit steps between them."""
    steps = np.round(np.nan_to_num(pitch).clip(0, 127) * STEPS_PER_SEMITONE)
    return bytes(pa.compress(np.diff(steps, prepend=0).astype("<i2").tobytes(), "zstd", asbytes=True))


def inconclusive(unheard: str) -> str:
    """What to tell the user of a recording that was poorly heard, for this reason."""
    return f"{INCONCLUSIVE}: {unheard}; {ADVICE}"


def _frames(start: float, end: float) -> slice:
    end = min(end, start + MOST_CLIP_SECONDS)
    times = np.array([start - SOUND_MARGIN_SECONDS, end + SOUND_MARGIN_SECONDS]) + SOUND_DELAY_SECONDS
    return slice(*((times.clip(0) // SOUND_FRAME_SECONDS).astype(int) * SOUND_FRAME_BYTES).tolist())
