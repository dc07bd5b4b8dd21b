"""Works as a user names them: by a file, or by an id in the catalog."""

import os
from collections.abc import Sequence
from pathlib import Path

from screening.catalog.snapshot import Snapshot
from screening.errors import InputError
from screening.reading.folders import holder_of
from screening.reading.in_memory import hold
from screening.reading.one_file import reading_of, split_pick
from screening.reading.pieces import Reading
from screening.reading.text import first_few
from screening.workflows.verbs import OneWork, one_work
from screening.works import Work


def registered(snapshot: Snapshot, ids: Sequence[str]) -> list[Work]:
    """The catalog's works with these ids, each once. It is an error if one is missing."""
    works = snapshot.find(ids)
    if missing := [id for id in ids if id not in works]:
        raise InputError(f"version {snapshot.version} of the catalog has no work with the id {first_few(missing)}")
    return [works[id] for id in dict.fromkeys(ids)]


def named(
    given: OneWork, snapshots: Sequence[Snapshot], *, track: str | None = None, sheet: bool = False
) -> Work | Reading:
    """A work that is at hand or in one of these catalogs, or else the reading of a piece.

    Text is first taken for an id, and then for a piece. A `Path` is always a file. See `Source` for `sheet`.
    """
    if isinstance(given, Work | list):
        return one_work(given, track)
    if isinstance(given, str) and snapshots:
        for snapshot in snapshots:
            if found := snapshot.find([given]):
                return found[given]
        if isinstance(path := hold(given), Path) and not is_there(path):
            raise InputError(f"{given!r} is neither the id of a work in the catalog nor a file")
    return reading_of(given, track=track, sheet=sheet)


def is_there(path: Path) -> bool:
    """Whether a file exists, or else the book, archive or table that the path picks from."""
    file = split_pick(path)[0]
    return os.path.lexists(file) or holder_of(file) is not None


def work_of(named: Work | Reading) -> Work:
    return named if isinstance(named, Work) else named.work
