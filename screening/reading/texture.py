"""Takes a piece's texture: the notes of all its parts."""

from collections.abc import Sequence

import numpy as np

from screening.reading.pieces import Part, together
from screening.reading.top_line import is_monophonic
from screening.textures import DRUMS, Texture


def texture_of(parts: Sequence[Part]) -> Texture:
    """It is empty if the parts play one line between them. Beyond 255 pitched parts, some share a number."""
    if is_monophonic(together(parts)) and not any(part.drums for part in parts):
        return Texture()
    pitch, onset, duration = map(np.concatenate, zip(*((p.pitch, p.onset, p.duration) for p in parts), strict=True))
    numbers = [DRUMS if part.drums else number % DRUMS for number, part in enumerate(parts)]
    return Texture.of(pitch, onset, duration, np.repeat(numbers, [len(part) for part in parts]))
