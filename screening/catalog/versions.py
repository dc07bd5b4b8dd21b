"""A catalog's numbered versions: listing, committing, holding and dropping them.

Locks are `flock` locks, which the system releases however their process ends.
"""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from screening.catalog.files import UNIQUE_NAME, sync, unique_name
from screening.catalog.manifest import MANIFESTS, Manifest, manifest_path
from screening.errors import CatalogError

MANIFEST_NAME = re.compile(r"[0-9]{8,}\.json")
LATEST = "latest"
"""A file that holds the newest version's number. Without it, a lost manifest would silently undo the last change."""
LOCK = "lock"


def retained(catalog: Path) -> list[int]:
    """The versions that can still be opened, rising. A folder that is not a catalog has none."""
    try:
        names = [path.name for path in (catalog / MANIFESTS).iterdir()]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(int(name.removesuffix(".json")) for name in names if MANIFEST_NAME.fullmatch(name))


def current(catalog: Path) -> int:
    """The newest version."""
    reached = 0
    with suppress(OSError, ValueError):
        reached = int((catalog / MANIFESTS / LATEST).read_bytes())
    version = max(retained(catalog), default=-1)
    if version < reached and reached:
        raise CatalogError(
            f"{manifest_path(catalog, reached)} is missing: restore it from a backup, "
            f"or delete {catalog / MANIFESTS / LATEST} to give up the changes in it"
        )
    if version < 0:
        raise CatalogError(f"there is no catalog at {catalog}: `melscreen add` makes one")
    return version


def is_vacant(folder: Path) -> bool:
    """Whether nothing is there but what the system, or a killed attempt to make a catalog, leaves."""
    if not folder.exists():
        return True
    if not folder.is_dir():
        return False
    drafts = folder / MANIFESTS
    if drafts.is_dir() and not all(UNIQUE_NAME.fullmatch(path.name) for path in drafts.iterdir()):
        return False
    return all(path.name in (MANIFESTS, LOCK, "lost+found", ".DS_Store") for path in folder.iterdir())


def publish(catalog: Path, manifest: Manifest) -> bool:
    """Make a manifest its version, in one step. False if another writer took that number first."""
    folder = catalog / MANIFESTS
    draft = folder / unique_name(".tmp")
    draft.write_bytes(manifest.encode())
    sync(draft)
    path = manifest_path(catalog, manifest.version)
    try:
        os.link(draft, path)  # Unlike a rename, this fails if the name is taken.
    except OSError:
        if not path.exists():
            raise
        if not path.samefile(draft):  # NFS repeats a request whose answer is lost, and the repeat fails.
            return False
    finally:
        draft.unlink()
    sync(folder)
    with suppress(OSError):  # The version stands, whatever becomes of this.
        draft.write_text(f"{manifest.version}\n")
        draft.replace(folder / LATEST)
    return True


def hold(catalog: Path, version: int) -> BinaryIO | None:
    """Open a version's manifest. It cannot expire until the file is closed. None if it is gone."""
    path = manifest_path(catalog, version)
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return None
    fcntl.flock(file, fcntl.LOCK_SH)
    if path.exists():
        return file
    file.close()
    return None


def drop(catalog: Path, version: int) -> bool:
    """Delete a version's manifest, unless a reader holds it."""
    path = manifest_path(catalog, version)
    with path.open("r+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        path.unlink()
    return True


@contextmanager
def lock(catalog: Path, *, alone: bool, wait: bool = True) -> Iterator[None]:
    """Writers share this lock. Expiry takes it alone, as it cannot tell their new files from abandoned ones."""
    with os.fdopen(os.open(catalog / LOCK, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "r+b") as file:
        fcntl.flock(file, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | (0 if wait else fcntl.LOCK_NB))
        yield
