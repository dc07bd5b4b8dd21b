"""The parts of works' lines, and whose they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from screening.notes import Array, Line, offsets
from screening.similarity.contours import Contours, contours
from screening.similarity.significance import handicaps
from screening.works import Batch, flatten


@dataclass(frozen=True, eq=False)
class Parts:
    """What the default method needs to know of some works."""

    contours: Contours
    work: Array
    """The row of each part's work."""
    line: Array
    """Which of its work's lines it was cut from."""
    handicap: Array
    """The bits that it pays for being one of several."""

    @classmethod
    def of(cls, batch: Batch) -> Self:
        """The parts of a batch's works."""
        return cls._owned(contours(*flatten(batch.lines["pitch"]), flatten(batch.lines["onset"])[1]), batch.first_line)

    @classmethod
    def of_lines(cls, lines: Sequence[Line]) -> Self:
        """The parts of one work."""
        pitch, onset = np.concatenate([line.pitch for line in lines]), np.concatenate([line.onset for line in lines])
        start = offsets(np.array([len(line) for line in lines]))
        return cls._owned(contours(start, pitch, onset), np.array([0, len(lines)]))

    @classmethod
    def _owned(cls, lines: Contours, first_line: Array) -> Self:
        work = (np.searchsorted(first_line, lines.line, side="right") - 1).astype(np.int32)
        return cls(lines, work, (lines.line - first_line[work]).astype(np.int8), handicaps(lines, first_line))
