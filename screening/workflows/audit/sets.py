"""The sets of pieces that an audit compares, and each one's flag rate."""

import glob
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from screening.errors import InputError
from screening.reading import folders
from screening.reading.formats import NOT_MUSIC
from screening.reading.text import path_text
from screening.workflows.audit.verdict import DEGENERATE, FLAG, PASS, Verdict
from screening.workflows.jobs import AuditJob
from screening.workflows.rates import wilson
from screening.works import Skipped

MOST_COPIED = 20


@dataclass(frozen=True)
class PieceSet:
    """The output of one model or checkpoint, or a baseline."""

    name: str
    paths: tuple[Path, ...]
    baseline: bool


@dataclass
class Tally:
    """What has been found in one set."""

    name: str
    baseline: bool
    verdicts: Counter[str] = field(default_factory=Counter)
    skipped: int = 0
    unopened: str = ""
    """The name of a skipped input that may hold any number of pieces, such as a damaged archive or table; or
    empty."""
    sources: Counter[tuple[str, str]] = field(default_factory=Counter)
    """For each work's id and title, the flagged pieces whose closest work it is."""

    def count(self, verdict: Verdict) -> None:
        self.verdicts[verdict.verdict] += 1
        if verdict.flagged:
            self.sources[verdict.closest_id, verdict.closest_title] += 1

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
    def rate(self) -> float | None:
        return self.flagged / self.judged if self.judged else None

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.flagged, self.judged)

    @property
    def most_copied(self) -> list[tuple[tuple[str, str], int]]:
        return self.sources.most_common(MOST_COPIED)

    def failure(self, max_flag_rate: float | None) -> str:
        """Why the set fails the gate, or empty if it passes.

        What could not be judged may be a copy, so it counts as one.
        """
        if max_flag_rate is None or self.baseline:
            return ""
        if self.rate is None:
            return "has no piece to judge"
        if self.rate > max_flag_rate:
            return f"has a flag rate of {self.rate:.4g}"
        if self.unopened:
            return f"holds {self.unopened}, which could not be judged and may be any number of pieces"
        if (worst := (self.flagged + self.skipped) / (self.judged + self.skipped)) > max_flag_rate:
            return f"may have a flag rate of {worst:.4g}, since {self.skipped:,} of its pieces could not be judged"
        return ""


def find_sets(job: AuditJob) -> list[PieceSet]:
    """The generated sets and then the baselines, each named by as much of its path as tells it from the others."""
    generated, baseline = _expand("generated", job.generated), _expand("baseline", job.baseline)
    generated = {place: paths for place, paths in generated.items() if place not in baseline}
    if not generated:
        raise InputError("generated: it names nothing but the baseline")
    sets = generated | baseline
    return [PieceSet(_name(place, list(sets)), tuple(paths), place in baseline) for place, paths in sets.items()]


def _name(place: Path, places: list[Path]) -> str:
    depth = 1
    while any(other != place and other.parts[-depth:] == place.parts[-depth:] for other in places):
        depth += 1
    return path_text(Path(*place.parts[-depth:]))


def _expand(key: str, patterns: list[Path]) -> dict[Path, list[Path]]:
    """Each folder, archive or table is a set. Music files that are named themselves make one set for each folder."""
    sets = defaultdict(list)
    for pattern in patterns:
        starred = glob.escape(str(pattern)).replace("[*]", "*")  # Brackets in a folder's name are not a pattern.
        paths = [path for path in map(Path, sorted(glob.glob(starred))) if path == pattern or _holds_music(path)]  # noqa: PTH207
        if not paths and folders.holder_of(pattern):
            sets[pattern].append(pattern)
        elif not paths:
            raise InputError(f"{key}: there is no music at {path_text(pattern)}")
        for path in paths:
            sets[path if path.is_dir() or folders.holds_many(path) else path.parent].append(path)
    return sets


def _holds_music(path: Path) -> bool:
    music = path.is_dir() or folders.reason_against(path) != NOT_MUSIC
    return music and not folders.LITTER.fullmatch(path.name)
