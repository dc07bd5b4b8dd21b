"""A work as either side of a pair."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from screening.notes import Notes, offsets
from screening.similarity.encoding.contours import retimed
from screening.similarity.encoding.probe import PerformedProbe, Probe
from screening.similarity.encoding.rarity import Rarity
from screening.similarity.encoding.sung_probe import SungProbe
from screening.similarity.encoding.swing import timings
from screening.similarity.encoding.windows import Windows
from screening.works import Batch, Work


@dataclass(frozen=True, eq=False)
class Side:
    """A query or a work of the catalog, with its windows and notes. These are worked out once, for all its pairs."""

    work: Work
    rarity: Rarity
    prepared: dict[object, Any] = field(default_factory=dict)
    """A cache in which a method may keep what it has worked out from this work."""

    @cached_property
    def windows(self) -> Windows:
        return Windows.of_lines(self.work.lines)

    @cached_property
    def probes(self) -> list[Probe]:
        """One for each window."""
        lines = (self.work.lines[line] for line in self.windows.line)
        return [Probe(self.windows.contours, window, self.rarity, line.further) for window, line in enumerate(lines)]

    @cached_property
    def performed_probes(self) -> list[PerformedProbe]:
        """One for each window, in both of its `swing.timings`."""
        lines, written = self.work.lines, self.windows.contours
        start, pitch = (
            offsets(np.array(list(map(len, lines)))),
            np.concatenate([line.pitch for line in lines], dtype=np.int16),
        )
        onsets = zip(*(timings(line.onset) for line in lines), strict=True)
        straight, other = (retimed(written, start, pitch, np.concatenate(own, dtype=np.float32)) for own in onsets)
        return [PerformedProbe.of(probe, straight, other) for probe in self.probes]

    @cached_property
    def sung_probes(self) -> list[SungProbe]:
        """One for each window of a recording."""
        own = zip(self.probes, self.windows.line, strict=True)
        return [SungProbe.heard(probe, self.work.lines[line]) for probe, line in own]

    @cached_property
    def notes(self) -> Notes:
        """All its lines, the further ones too."""
        lines = tuple(replace(line, further=False) for line in self.work.lines)
        return Batch.of([replace(self.work, lines=lines)]).notes()
