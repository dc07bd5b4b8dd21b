"""The check that every stored file passes before it is read, so that no answer comes from a damaged one.

A process takes a file's checksum once. After that it only asks the system whether the file has been touched.
"""

import os
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from screening.catalog.files import StoredFile, checksum, quick_checksum
from screening.errors import CatalogError

Stamp = tuple[int, ...]
"""A file's inode, size and times, and a period of time. While it stays the same, the file need not be checked again."""

TRUST_SECONDS = 900
"""A failing disk changes a file without the system's knowing, so every stamp changes this often."""
TICK_SECONDS = 1.0
"""The coarsest step of a file system's clock. A file changed less long ago could change again and keep the same
times."""
REMEMBERED_FILES = 1 << 16
"""Enough for the files of 200 million works."""
NOTED_BYTES = 1 << 20
"""The SHA-256 of a smaller file takes under a millisecond, so no marker is left for it: see `_matches_marker`."""
_STARTED = time.monotonic()


def stamp(path: Path | str) -> Stamp:
    """A file's stamp. It has the time of the inode's last change, which a program cannot set back as it can mtime."""
    status = os.stat(path)  # noqa: PTH116 (each query stamps hundreds of files, and making a `Path` costs more)
    young = abs(time.time() - status.st_ctime) < TICK_SECONDS
    period = time.monotonic_ns() if young else int((time.monotonic() - _STARTED) // TRUST_SECONDS)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, period


def require_intact(path: str, stored: StoredFile, remedy: str) -> Stamp:
    """The stamp of a file that is as its manifest says. Any other raises an error that gives the remedy."""
    try:
        if _matches(path, stored, now := stamp(path)):
            return now
        fault = "does not match its checksum"
    except FileNotFoundError:
        fault = "is missing"
    except OSError as error:
        fault = f"cannot be read ({error.strerror})"
    raise CatalogError(f"{path} {fault}: {remedy}")


@lru_cache(REMEMBERED_FILES)
def _matches(name: str, stored: StoredFile, stamp: Stamp) -> bool:
    path = Path(name)
    if stored.xxh3:
        return quick_checksum(path) == stored.xxh3
    return checksum(path) == stored.sha256 if stored.size < NOTED_BYTES else _matches_marker(path, stored)


def _matches_marker(path: Path, stored: StoredFile) -> bool:
    """Check a file of format 1, whose manifest has only the slow SHA-256, and whose catalog may be read-only.

    The first check leaves a marker in the user's cache: an empty file named after both the file's quick checksum and
    its SHA-256. Later checks take the quick checksum, and look for that marker. It cannot go out of date.
    """
    from platformdirs import user_cache_path

    before, quick = path.stat().st_ctime_ns, quick_checksum(path)
    marker = user_cache_path("melscreen") / "checksums" / f"{quick}-{stored.sha256}"
    with suppress(OSError):
        if marker.exists():
            return True
    if checksum(path) != stored.sha256:
        return False
    with suppress(OSError):  # Without a cache, each process takes the SHA-256.
        if path.stat().st_ctime_ns == before:
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
    return True
