"""A work as either side of a pair."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from screening.notes import Notes
from screening.similarity.encoding.probe import PerformedProbe, Probe
from screening.similarity.encoding.rarity import Rarity
from screening.similarity.encoding.swing import straightened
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
        """One for each window, with its swing taken out."""
        lines = [replace(line, onset=straightened(line.onset)) for line in self.work.lines]
        swung = [line.onset is not own.onset for line, own in zip(lines, self.work.lines, strict=True)]
        contours = Windows.of_lines(lines).contours if any(swung) else self.windows.contours
        own = zip(self.probes, self.windows.line, strict=True)
        return [PerformedProbe.of(replace(probe, contours=contours) if swung[line] else probe) for probe, line in own]

    @cached_property
    def notes(self) -> Notes:
        """All its lines, the further ones too."""
        lines = tuple(replace(line, further=False) for line in self.work.lines)
        return Batch.of([replace(self.work, lines=lines)]).notes()
