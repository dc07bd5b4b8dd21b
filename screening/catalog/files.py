"""Stored files: their checksums, and getting them safely to disk."""

import hashlib
import os
import re
import uuid
from dataclasses import dataclass
from pathlib import Path

import xxhash

UNIQUE_NAME = re.compile(r"[0-9a-f]{32}(\.\w+)?")
"""The names of shards, side tables' files and draft manifests. Nothing that is named otherwise is ever deleted."""


def unique_name(suffix: str = "") -> str:
    """A name that no other writer will choose."""
    return uuid.uuid4().hex + suffix


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@dataclass(frozen=True)
class StoredFile:
    """What a manifest says of a file."""

    name: str
    size: int
    sha256: str
    xxh3: str = ""
    """A checksum that is several times quicker to take, so that readers can afford it. Format 1 has none."""

    @classmethod
    def seal(cls, path: Path) -> "StoredFile":
        """Flush a finished file to the disk and take its checksums."""
        sync(path)
        return cls(path.name, path.stat().st_size, checksum(path), quick_checksum(path))

    def fault(self, folder: Path) -> str | None:
        """What is wrong with the file, if anything."""
        path = folder / self.name
        if not path.is_file():
            return f"{path} is missing"
        if path.stat().st_size != self.size or checksum(path) != self.sha256:
            return f"{path} does not match its checksum"
        return None


def checksum(path: Path) -> str:
    """The SHA-256 of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def quick_checksum(path: Path) -> str:
    """The 128-bit XXH3 of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
