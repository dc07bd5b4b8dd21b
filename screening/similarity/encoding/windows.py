"""The windows of some works' lines, with the work and the line that each belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from screening.arrays import Float32s, Int8s, Int32s, Int64s
from screening.notes import Line, offsets
from screening.similarity.encoding.contours import Contours, contours
from screening.works import Batch, flatten

EXTRA_LINE_BITS = 3.0
"""The bits taken off the score of any line but a work's likeliest melody. A work has up to three such lines, and
accompaniments resemble each other."""


@dataclass(frozen=True, eq=False)
class Windows:
    """The windows of some works, in the order of the works and their lines."""

    contours: Contours
    work: Int32s
    """For each window, its work's row in the batch or shard."""
    line: Int8s
    """Which of its work's lines it was cut from."""
    handicap: Float32s
    """The bits that are taken off its scores, because a work with several lines or windows has several chances to
    match."""

    @classmethod
    def of(cls, batch: Batch) -> Self:
        """The windows of a batch's works."""
        return cls._owned(contours(*flatten(batch.lines["pitch"]), flatten(batch.lines["onset"])[1]), batch.first_line)

    @classmethod
    def of_lines(cls, lines: Sequence[Line]) -> Self:
        """The windows of one work."""
        pitch, onset = np.concatenate([line.pitch for line in lines]), np.concatenate([line.onset for line in lines])
        start = offsets(np.array([len(line) for line in lines]))
        return cls._owned(contours(start, pitch, onset), np.array([0, len(lines)]))

    @classmethod
    def _owned(cls, lines: Contours, first_line: Int64s) -> Self:
        work = (np.searchsorted(first_line, lines.line, side="right") - 1).astype(np.int32)
        return cls(lines, work, (lines.line - first_line[work]).astype(np.int8), _handicaps(lines, first_line))


def _handicaps(lines: Contours, first_line: Int64s) -> Float32s:
    """Each window's `Windows.handicap`: that of its line, plus log2 of the number of windows in the line.

    A work's first line has ``log2(1 + other lines / 2 ** EXTRA_LINE_BITS)``, and each other line `EXTRA_LINE_BITS`.
    """
    counts = np.diff(first_line)
    extra = np.arange(first_line[-1]) != np.repeat(first_line[:-1], counts)
    of_line = np.where(extra, EXTRA_LINE_BITS, np.repeat(np.log2(1 + (counts - 1) * 2**-EXTRA_LINE_BITS), counts))
    return np.asarray((of_line + np.log2(np.bincount(lines.line)))[lines.line], np.float32)
