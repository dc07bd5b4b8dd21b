"""A work as either side of a pair."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from screening.notes import Notes
from screening.similarity.encoding.probe import Probe
from screening.similarity.encoding.rarity import Rarity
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
    def notes(self) -> Notes:
        """All its lines, the further ones too."""
        lines = tuple(replace(line, further=False) for line in self.work.lines)
        return Batch.of([replace(self.work, lines=lines)]).notes()
