"""The windows of some works' lines, with the work and the line that each belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from screening.arrays import Float32s, Float64s, Int32s, Int64s, Integers
from screening.notes import Line, offsets
from screening.similarity.encoding.contours import Contours, contours
from screening.works import Batch, flatten

EXTRA_LINE_BITS = 3.0
"""The bits taken off the score of any line but a work's likeliest melody. A work has up to three such lines, and
accompaniments resemble each other."""
FURTHER_LINES_BITS = 4.0
"""All the further lines of a query together have the chances of one line with this handicap."""


@dataclass(frozen=True, eq=False)
class Windows:
    """The windows of some works, in the order of the works and their lines."""

    contours: Contours
    work: Int32s
    """For each window, its work's row in the batch or shard."""
    line: Integers
    """Which of its work's lines it was cut from."""
    handicap: Float32s
    """The bits that are taken off its scores, because a work with several lines or windows has several chances to
    match."""

    @classmethod
    def of(cls, batch: Batch) -> Self:
        """The windows of the kept lines of a batch's works."""
        lines = contours(*flatten(batch.lines["pitch"]), flatten(batch.lines["onset"])[1])
        return cls._owned(lines, batch.first_line, _kept_handicaps(batch.first_line), np.int8)

    @classmethod
    def of_lines(cls, lines: Sequence[Line]) -> Self:
        """The windows of one work, whose further lines come last."""
        pitch, onset = np.concatenate([line.pitch for line in lines]), np.concatenate([line.onset for line in lines])
        start, further = offsets(np.array([len(line) for line in lines])), sum(line.further for line in lines)
        handicaps = np.append(
            _kept_handicaps(np.array([0, len(lines) - further])), FURTHER_LINES_BITS + shared_handicaps(further)
        )
        return cls._owned(contours(start, pitch, onset), np.array([0, len(lines)]), handicaps, np.int16)

    @classmethod
    def _owned(cls, lines: Contours, first_line: Int64s, of_line: Float64s, number: type) -> Self:
        """A window's handicap is that of its line, plus log2 of the number of windows in the line."""
        work = (np.searchsorted(first_line, lines.line, side="right") - 1).astype(np.int32)
        handicap = np.asarray((of_line + np.log2(np.bincount(lines.line)))[lines.line], np.float32)
        return cls(lines, work, (lines.line - first_line[work]).astype(number), handicap)


def _kept_handicaps(first_line: Int64s) -> Float64s:
    """A work's first line has ``log2(1 + other lines / 2 ** EXTRA_LINE_BITS)``, and each other `EXTRA_LINE_BITS`."""
    counts = np.diff(first_line)
    extra = np.arange(first_line[-1]) != np.repeat(first_line[:-1], counts)
    return np.where(extra, EXTRA_LINE_BITS, np.repeat(np.log2(1 + (counts - 1) * 2**-EXTRA_LINE_BITS), counts))


def shared_handicaps(count: int) -> Float64s:
    """The handicaps of lines that share one line's chances: the k-th likeliest in proportion to 1 / k."""
    shares = 1 / np.arange(1, count + 1)
    return np.asarray(np.log2(shares.sum() / shares))
