"""A look at the inbox: which files are there, what each holds, and which are still being copied."""

import hashlib
import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from screening.catalog.files import checksum
from screening.errors import InputError
from screening.reading import folders
from screening.reading.folders import Found, list_files
from screening.reading.limits import MAX_FILE_BYTES
from screening.reading.metadata import Entry, match_entries, read_metadata
from screening.reading.midi_chunks import TRACK, is_cut_short
from screening.reading.text import path_text
from screening.report.files import replacing
from screening.workflows.jobs import NightlyJob
from screening.works import Skipped

HASHES = ".inbox-hashes.json"
"""A cache in the results folder, so that old files need not be opened. Losing it costs only time."""
STALL_SECONDS = 24 * 3600
"""A MIDI file that stays cut short for this long is taken as it is. It has then waited for one night at least."""
STILL_COPYING = "it is still being copied"


@dataclass(frozen=True, slots=True)
class File:
    """A file that has stopped changing."""

    found: Found
    stamp: str
    """Its size and times. Unlike the time of modification, the time of change cannot be set by whoever copies it."""
    sha256: str
    """Empty if it cannot be opened."""
    entry: Entry | None
    """Its row of metadata."""

    @property
    def name(self) -> str:
        return self.found.name

    @property
    def size(self) -> int:
        return int(self.stamp.partition(" ")[0] or 0)

    def has_changed(self) -> bool:
        return _stamp(self.found.path) != self.stamp

    def is_stalled(self) -> bool:
        """Whether it is the first part of a MIDI file, whose rest may yet come."""
        path = self.found.path
        if not self.sha256 or path.suffix.lower() not in folders.MIDI or self.size > MAX_FILE_BYTES:
            return False
        data = path.read_bytes()
        return TRACK in data and is_cut_short(data) and time.time() - path.stat().st_ctime < STALL_SECONDS

    def continues(self, size: int, sha256: str) -> bool:
        """Whether it starts with the bytes of an earlier file."""
        with self.found.path.open("rb") as stream:
            return size <= self.size and hashlib.sha256(stream.read(size)).hexdigest() == sha256


@dataclass(frozen=True)
class Inbox:
    """What one look found."""

    files: list[File]
    refused: list[Skipped]
    """Audio, archives and the like, each named by its path below the inbox."""
    strays: list[Entry]
    """The rows of metadata that match no file."""
    waiting: list[Skipped]


def require_inbox(job: NightlyJob) -> None:
    """A missing inbox is not an empty one: its path is wrong, or its disk is not mounted."""
    if not job.inbox.is_dir():
        raise InputError(f"inbox: there is no folder {path_text(job.inbox)}. Make it, or mend the job file")


def look(job: NightlyJob, *, remember: bool) -> Inbox:
    """List the inbox, watching the files that it has not seen before for `settle_seconds`."""
    require_inbox(job)
    found, unread, _ = list_files([job.inbox])
    refused = [Skipped(path_text(file.path), file.reason) for file in unread]
    sheets = _sheets(job) if found else []
    stamps = {path: _stamp(path) for path in [*(file.path for file in found), *sheets]}
    hashes = _settled_hashes(job, stamps, remember)
    refused = [replace(item, source=os.path.relpath(item.source, path_text(job.inbox))) for item in refused]
    if busy := [sheet for sheet in sheets if sheet not in hashes]:
        return Inbox(
            [], refused, [], [Skipped(path_text(sheet), f"{STILL_COPYING}, so all files wait") for sheet in busy]
        )
    entries, strays = match_entries([entry for sheet in sheets for entry in _entries(job, sheet)], found)
    files = [File(f, stamps[f.path], hashes[f.path], entries.get(f.path)) for f in found if f.path in hashes]
    return Inbox(files, refused, strays, [Skipped(f.name, STILL_COPYING) for f in found if f.path not in hashes])


def _sheets(job: NightlyJob) -> list[Path]:
    """The metadata CSVs."""
    if job.metadata is None:
        sheets = sorted(job.inbox.rglob("*.[cC][sS][vV]"))
        return [s for s in sheets if not any(map(folders.LITTER.fullmatch, s.relative_to(job.inbox).parts))]
    if not job.metadata.exists() and not job.require_metadata:
        raise InputError(f"metadata: there is no file {path_text(job.metadata)}. Put it there, or mend the job file")
    return [job.metadata] if job.metadata.exists() else []


def _entries(job: NightlyJob, sheet: Path) -> list[Entry]:
    """A CSV that was found in a subfolder describes that subfolder's files."""
    below = Path() if job.metadata else sheet.parent.relative_to(job.inbox)
    return [replace(entry, file=path_text(below / entry.file)) for entry in read_metadata(sheet)]


def _settled_hashes(job: NightlyJob, stamps: dict[Path, str], remember: bool) -> dict[Path, str]:
    """The hash of each file that does not change while it is watched."""
    cache: dict[str, str] = {}
    with suppress(OSError, ValueError):
        cache = json.loads((job.results / HASHES).read_bytes())
    keys = {path: f"{stamp} {path}" for path, stamp in stamps.items()}
    hashes = {path: cache[key] for path, key in keys.items() if key in cache}
    if unseen := [path for path in stamps if path not in hashes]:
        settled = time.monotonic() + job.settle_seconds
        fresh = {path: _sha256(path) for path in unseen}
        time.sleep(max(settled - time.monotonic(), 0))
        hashes |= {path: sha256 for path, sha256 in fresh.items() if _stamp(path) == stamps[path]}
        if remember:
            with replacing(job.results / HASHES) as stream:
                stream.write(json.dumps({keys[path]: sha256 for path, sha256 in hashes.items() if sha256}))
    return hashes


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _sha256(path: Path) -> str:
    with suppress(OSError):  # The reader will say what is wrong with it.
        if path.is_file():
            return checksum(path)
    return ""
