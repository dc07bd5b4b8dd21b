"""Checking a catalog's files against their checksums."""

from screening.catalog import versions
from screening.catalog.shard import remedy
from screening.catalog.snapshot import Snapshot
from screening.errors import CatalogError
from screening.progress import Progress, silent


def check(snapshot: Snapshot, progress: Progress = silent) -> list[str]:
    """A sentence for each changed or missing file, of this version and of every other that is retained."""
    files = snapshot.manifest.files(snapshot.path)
    faults = []
    for done, (folder, file) in enumerate(files, 1):
        if fault := file.fault(folder):
            faults.append(f"{fault}: {remedy(folder / file.name)}")
        progress("Checking", done, len(files))
    checked = set(files)
    numbers = [version for version in versions.retained(snapshot.path) if version != snapshot.version]
    for done, version in enumerate(numbers, 1):
        try:
            with Snapshot.open(snapshot.path, version) as other:
                own = [entry for entry in other.manifest.files(snapshot.path) if entry not in checked]
                checked.update(own)
                found = filter(None, (file.fault(folder) for folder, file in own))
                faults += [f"{fault}: version {version} needs it; restore it, or purge old versions" for fault in found]
        except CatalogError as error:
            if version in versions.retained(snapshot.path):  # Otherwise it has just expired.
                faults.append(str(error))
        progress("Checking other versions", done, len(numbers))
    return faults
