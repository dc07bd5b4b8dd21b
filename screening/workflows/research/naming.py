"""Works as a user names them: by a file, or by an id in the catalog."""

from collections.abc import Sequence

from screening.catalog.snapshot import Snapshot
from screening.errors import InputError
from screening.reading.text import first_few
from screening.works import Work


def registered(snapshot: Snapshot, ids: Sequence[str]) -> list[Work]:
    """The catalog's works with these ids, each once. It is an error if one is missing."""
    works = snapshot.find(ids)
    if missing := [id for id in ids if id not in works]:
        raise InputError(f"version {snapshot.version} of the catalog has no work with the id {first_few(missing)}")
    return [works[id] for id in dict.fromkeys(ids)]
