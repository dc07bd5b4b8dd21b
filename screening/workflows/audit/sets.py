"""The sets of pieces that a job names."""

import glob
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from screening.errors import InputError
from screening.reading import folders
from screening.reading.formats import NOT_MUSIC
from screening.reading.text import path_text
from screening.workflows.audit.prompts import Prompt
from screening.workflows.jobs import AuditKeys, ReadingKeys, SetKeys


@dataclass(frozen=True)
class PieceSet:
    """The output of one model or checkpoint, or a baseline."""

    name: str
    paths: tuple[Path, ...]
    baseline: bool
    track: str | None = None
    metadata: Path | None = None
    prompt: Prompt = Prompt()  # noqa: RUF009 (it is a tuple)
    prompts: Path | pa.Table | None = None

    @classmethod
    def of(cls, name: str, paths: Sequence[Path], own: ReadingKeys, job: AuditKeys, *, baseline: bool) -> "PieceSet":
        """A set's own keys go before the job's. The job's prompts are not a baseline's."""
        usual = ReadingKeys() if baseline else job
        prompt = Prompt.of(own if Prompt.of(own).has_length else usual)
        track, metadata = own.track or job.track, own.metadata or job.metadata
        return cls(name, tuple(paths), baseline, track, metadata, prompt, own.prompts or usual.prompts)


def find_sets(generated: Sequence[SetKeys], baseline: Sequence[SetKeys], job: AuditKeys) -> list[PieceSet]:
    """The generated sets and then the baselines, each named by as much of its path as tells it from the others."""
    ours, human = _expand("generated", generated), _expand("baseline", baseline)
    ours = {place: found for place, found in ours.items() if place not in human}
    if generated and not ours:
        raise InputError("generated: it names nothing but the baseline")
    places = ours | human
    return [
        PieceSet.of(keys.name or _name(place, list(places)), paths, keys, job, baseline=place in human)
        for place, (keys, paths) in places.items()
    ]


def check_names(sets: Sequence[PieceSet]) -> None:
    """Results tell sets apart by their names alone."""
    for name, count in Counter(one.name for one in sets).items():
        if count > 1:
            raise InputError(f"{count} sets are named {name!r}: give each a name of its own")


def _name(place: Path, places: list[Path]) -> str:
    depth = 1
    while any(other != place and other.parts[-depth:] == place.parts[-depth:] for other in places):
        depth += 1
    return path_text(Path(*place.parts[-depth:]))


def _expand(key: str, entries: Sequence[SetKeys]) -> dict[Path, tuple[SetKeys, list[Path]]]:
    """Each folder, archive or table is a set. Music files that are named themselves make one set for each folder.

    A set that a pattern and a later entry both name keeps its place, and takes the later one's keys.
    """
    sets, keys = defaultdict(list), {}
    for entry in entries:
        pattern = entry.path
        starred = glob.escape(str(pattern)).replace("[*]", "*")  # Brackets in a folder's name are not a pattern.
        matches = map(Path, sorted(glob.glob(starred), key=_in_numeric_order))  # noqa: PTH207
        paths = [path for path in matches if path == pattern or _holds_music(path)]
        if not paths and folders.holder_of(pattern):
            sets[pattern].append(pattern)
            keys[pattern] = entry
        elif not paths:
            raise InputError(f"{key}: there is no music at {path_text(pattern)}")
        for path in paths:
            place = path if path.is_dir() or folders.holds_many(path) else path.parent
            sets[place].append(path)
            keys[place] = entry
    return {place: (keys[place], paths) for place, paths in sets.items()}


def _in_numeric_order(name: str) -> tuple[list[str | float], str]:
    """So that step-900 comes before step-1000."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", name)
    return [float(part) if place % 2 else part for place, part in enumerate(parts)], name


def _holds_music(path: Path) -> bool:
    music = path.is_dir() or folders.reason_against(path) != NOT_MUSIC
    return music and not folders.LITTER.fullmatch(path.name)
