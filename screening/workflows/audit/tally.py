"""What has been found in one set. It keeps a few numbers of each piece, and none of its notes."""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import xxhash

from screening.arrays import Float32s, Int64s
from screening.recordings import INCONCLUSIVE
from screening.workflows.audit.findings import VERSION, Finding
from screening.workflows.audit.prompts import Prompt
from screening.workflows.audit.verdict import DEGENERATE, FLAG, PASS
from screening.workflows.measures import MEASURES
from screening.workflows.rates import Estimate
from screening.works import Skipped

MOST_COPIED = 20
FIELDS = (*dict.fromkeys(measure.field for measure in MEASURES.values()), "melody_notes")
ALONE = 0
"""The group of a piece that shares a prompt with no other."""


@dataclass(eq=False)
class Tally:
    """The counts of one set, and the values of its judged pieces."""

    name: str
    baseline: bool
    verdicts: Counter[str] = field(default_factory=Counter)
    skipped: int = 0
    unopened: str = ""
    """The name of a skipped input that may hold any number of pieces, such as a damaged archive or table; or
    empty."""
    sources: Counter[tuple[str, str]] = field(default_factory=Counter)
    """For each work's id and title, the flagged pieces whose closest work it is."""
    prompted: int = 0
    """The pieces whose prompt was left out."""
    prompt_lengths: dict[str, tuple[float, float]] = field(default_factory=dict)
    """For each unit that prompts were given in, the shortest and the longest."""
    unsearched_works: int = 0
    """If any piece has chords or several parts: the catalog's works that are stored without their texture."""
    without_row: int = 0
    """The pieces that the set's table of prompts does not name."""
    _values: "array[float]" = field(default_factory=lambda: array("f"))
    _groups: "array[int]" = field(default_factory=lambda: array("q"))

    @classmethod
    def pooled(cls, tallies: Sequence["Tally"]) -> "Tally":
        """Several baselines as one."""
        pool = cls("baseline", baseline=True)
        for tally in tallies:
            pool.verdicts += tally.verdicts
            pool._values += tally._values
            pool._groups += tally._groups
        return pool

    def count(self, finding: Finding) -> None:
        self.verdicts[finding.verdict] += 1
        self.prompted += bool(finding.prompt_notes or finding.prompt_source_id)
        self.unsearched_works = max(self.unsearched_works, finding.unsearched_works)
        if finding.flagged:
            self.sources[finding.closest_id, finding.closest_title] += 1
        if finding.verdict in (FLAG, PASS):
            self._values.extend(np.array([getattr(finding, name) for name in FIELDS], np.float32).tolist())
            self._groups.append(
                xxhash.xxh3_64_intdigest(finding.prompt_id.encode()) >> 1 if finding.prompt_id else ALONE
            )

    def count_prompt(self, prompt: Prompt) -> None:
        for unit, length in zip(("note", "bar", "second"), prompt[:3], strict=True):
            if length:
                least, most = self.prompt_lengths.get(unit, (length, length))
                self.prompt_lengths[unit] = min(least, length), max(most, length)

    def count_skipped(self, skipped: Sequence[Skipped]) -> None:
        self.skipped, self.unopened = len(skipped), next((item.source for item in skipped if not item.id), "")

    @property
    def flagged(self) -> int:
        return self.verdicts[FLAG]

    @property
    def judged(self) -> int:
        return self.verdicts[FLAG] + self.verdicts[PASS]

    @property
    def degenerate(self) -> int:
        return self.verdicts[DEGENERATE]

    @property
    def degenerate_share(self) -> float:
        """Among the judged and the degenerate pieces."""
        return self.degenerate / max(self.judged + self.degenerate, 1)

    @property
    def prompts(self) -> int:
        """How many different ones the judged pieces are known to have."""
        return len(set(self._groups) - {ALONE})

    @property
    def inconclusive(self) -> int:
        return self.verdicts[INCONCLUSIVE]

    @property
    def versions(self) -> int:
        return self.verdicts[VERSION]

    @property
    def most_copied(self) -> list[tuple[tuple[str, str], int]]:
        return self.sources.most_common(MOST_COPIED)

    @property
    def median_notes(self) -> float | None:
        """Of the judged pieces' melodies, without their prompts."""
        return float(np.median(self.column("melody_notes"))) if self.judged else None

    def column(self, name: str) -> Float32s:
        """A field of each judged piece. NaN where it has none."""
        return np.frombuffer(self._values, np.float32)[FIELDS.index(name) :: len(FIELDS)].copy()

    def estimate(self, name: str, *, copies: int = 0) -> Estimate | None:
        """One of the `MEASURES`, or None if no piece has it. `copies` adds so many pieces that are wholly copied."""
        measure = MEASURES[name]
        values = self.column(measure.field)
        known = ~np.isnan(values)
        if not known.any():
            return None
        values = np.append((values >= measure.at_least if measure.at_least else values)[known], np.ones(copies))
        groups: Int64s = np.append(np.array(self._groups, np.int64)[known], np.full(copies, ALONE))
        return Estimate.of(values, np.where(groups == ALONE, -1 - np.arange(len(groups)), groups))
