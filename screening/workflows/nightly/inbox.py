"""A look at the inbox: which files are there, what each holds, and which are still being copied."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from screening.catalog.files import checksum
from screening.errors import InputError
from screening.reading.folders import Found, list_files
from screening.reading.formats import MIDI, NOT_MUSIC, TABLE, format_of
from screening.reading.limits import MAX_FILE_BYTES, check_limit
from screening.reading.midi_chunks import TRACK, is_cut_short
from screening.reading.pieces import reason_for
from screening.reading.text import path_text
from screening.report.files import replacing
from screening.workflows.jobs import NightlyJob
from screening.workflows.nightly.requests import Action, Request, sender_of
from screening.works import Work

HASHES = ".inbox-hashes.json"
"""A cache in the results folder, so that old files need not be opened. Losing it costs only time."""
STALL_SECONDS = 24 * 3600
"""A MIDI file that stays cut short for this long is taken as it is. It has then waited for one night at least."""
MAX_TABLE_BYTES = 256 << 20
STILL_COPYING = "it is still being copied"
CUT_SHORT = "it ends in mid-track, as an unfinished copy does. If it stays so for a day, it is read as it is"


@dataclass(frozen=True, slots=True)
class File:
    """An entry of the inbox."""

    found: Found
    stamp: str
    """Its size and times. Unlike the time of modification, the time of change cannot be set by whoever copies it."""
    sha256: str = ""
    """Empty if it was not opened."""
    fault: str = ""

    @property
    def name(self) -> str:
        return self.found.name

    @property
    def size(self) -> int:
        return int(self.stamp.partition(" ")[0] or 0)

    @property
    def changed_ns(self) -> int:
        return int(self.stamp.rpartition(" ")[2] or 0)

    def has_changed(self) -> bool:
        return _stamp(self.found.path) != self.stamp

    def is_cut_short(self) -> bool:
        """Whether it is the beginning of a MIDI file, whose rest may yet come."""
        path = self.found.path
        with suppress(OSError):  # The reader will say what is wrong with it.
            if format_of(path) is MIDI and time.time() - path.stat().st_ctime < STALL_SECONDS:
                return TRACK in (data := path.read_bytes()) and is_cut_short(data)
        return False

    def unread(self, fault: str, *, id: str = "", described: str = "") -> Request:
        """The request of a file, or of a work in it, that could not be read."""
        request = Request(Action.NONE, self.name, Work(id, ()), sender=sender_of(self.name), fault=fault)
        return replace(request, size=self.size, sha256=self.sha256, stamp=self.stamp, described=described)


@dataclass(frozen=True)
class Inbox:
    """What one look found."""

    music: list[File]
    sheets: list[File]
    """The metadata CSVs."""
    refused: list[File]
    """What may hold music and cannot be read: audio, archives, links and the like."""
    others: list[File]


def require_inbox(job: NightlyJob) -> None:
    """A missing inbox is not an empty one: its path is wrong, or its disk is not mounted."""
    if not job.inbox.is_dir():
        raise InputError(f"inbox: there is no folder {path_text(job.inbox)}. Make it, or mend the job file")


def look(job: NightlyJob, *, remember: bool) -> Inbox:
    """List the inbox, watching the files that it has not seen before for `settle_seconds`."""
    require_inbox(job)
    music, refused, others = list_files([job.inbox], follow_links=False)
    sheets = _sheets(job, others, needed=bool(music))
    files = _settled(job, [*music, *sheets], remember)
    paths = {sheet.path for sheet in sheets}
    refused_files, other_files = (
        [File(one, _stamp(one.path), fault=one.reason) for one in kind if one.path not in paths]
        for kind in (refused, others)
    )
    return Inbox(files[: len(music)], files[len(music) :], refused_files, other_files)


def _sheets(job: NightlyJob, others: list[Found], *, needed: bool) -> list[Found]:
    if job.metadata is None:
        return [one for one in others if one.path.suffix.lower() == ".csv" and one.reason == NOT_MUSIC]
    if job.metadata.exists():
        inside = job.metadata.is_relative_to(job.inbox)
        return [Found(job.metadata, path_text(job.metadata.relative_to(job.inbox) if inside else job.metadata))]
    if needed and not job.require_metadata:
        raise InputError(f"metadata: there is no file {path_text(job.metadata)}. Put it there, or mend the job file")
    return []


def _settled(job: NightlyJob, found: list[Found], remember: bool) -> list[File]:
    """The files with their hashes. One that changes while it is watched has none."""
    cache: dict[str, str] = {}
    with suppress(OSError, ValueError):
        cache = json.loads((job.results / HASHES).read_bytes())
    stamps = [_stamp(one.path) for one in found]
    files = [File(one, stamp, cache.get(f"{stamp} {one.path}", "")) for one, stamp in zip(found, stamps, strict=True)]
    if all(file.sha256 for file in files):
        return files
    settled = time.monotonic() + job.settle_seconds
    files = [file if file.sha256 else _hashed(file, trusted=file.found.path == job.metadata) for file in files]
    time.sleep(max(settled - time.monotonic(), 0))
    files = [File(file.found, file.stamp, fault=STILL_COPYING) if file.has_changed() else file for file in files]
    if remember:
        with replacing(job.results / HASHES) as stream:
            stream.write(json.dumps({f"{file.stamp} {file.found.path}": file.sha256 for file in files if file.sha256}))
    return files


def _stamp(path: Path) -> str:
    try:
        status = path.lstat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _hashed(file: File, *, trusted: bool) -> File:
    path = file.found.path
    try:
        if not path.is_file():
            raise InputError("it is not a regular file")
        if not trusted:
            check_limit(file.size, MAX_TABLE_BYTES if format_of(path) is TABLE else MAX_FILE_BYTES, "bytes")
        return File(file.found, file.stamp, checksum(path))
    except (InputError, OSError) as error:
        return File(file.found, file.stamp, fault=reason_for(error))
