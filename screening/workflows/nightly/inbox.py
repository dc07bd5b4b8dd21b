"""A look at the inbox: which files are there, what each holds, and which are still being copied."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from screening.catalog.files import checksum
from screening.errors import InputError
from screening.reading.archives import NOT_REGULAR, Allowance, contents
from screening.reading.folders import Found, Listing, holds_many, list_archive, list_files
from screening.reading.formats import MIDI, NOT_MUSIC, format_of
from screening.reading.limits import MAX_FILE_BYTES, check_limit, most_bytes
from screening.reading.midi_chunks import TRACK, is_cut_short
from screening.reading.pieces import reason_for
from screening.reading.suffixes import is_archive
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
"""The largest table or archive."""
ARCHIVE_ALLOWANCE = Allowance(files=50_000, bytes=1 << 30)
"""It has room for 20,000 works, each with the litter that macOS adds."""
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
    content: bytes | None = None
    """That of a CSV in an archive."""

    @property
    def name(self) -> str:
        return self.found.name

    @property
    def size(self) -> int:
        return int(self.stamp.partition(" ")[0] or 0)

    @property
    def changed_ns(self) -> int:
        return int(self.stamp.rpartition(" ")[2] or 0)

    @property
    def key(self) -> str:
        """Its place in the cache of hashes."""
        return f"{self.stamp} {self.found.path}"

    def has_changed(self) -> bool:
        return _stamp(self.found) != self.stamp

    def is_cut_short(self) -> bool:
        """Whether it is the beginning of a MIDI file, whose rest may yet come."""
        path = self.found.path
        with suppress(OSError):  # The reader will say what is wrong with it.
            if format_of(path) is MIDI and not self.found.member and time.time() - path.stat().st_ctime < STALL_SECONDS:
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
    """What may hold music and cannot be read: damaged archives, links and the like."""
    others: list[File]


def require_inbox(job: NightlyJob) -> None:
    """A missing inbox is not an empty one: its path is wrong, or its disk is not mounted."""
    if not job.inbox.is_dir():
        raise InputError(f"inbox: there is no folder {path_text(job.inbox)}. Make it, or mend the job file")


def look(job: NightlyJob, *, remember: bool) -> Inbox:
    """List the inbox, watching the files that it has not seen before for `settle_seconds`."""
    require_inbox(job)
    cache: dict[str, str] = {}
    with suppress(OSError, ValueError):
        cache = json.loads((job.results / HASHES).read_bytes())
    music, refused, others = list_files([job.inbox], follow_links=False, enter_archives=False)
    sheets = _sheets(job, others, needed=bool(music))
    settled = _settled(job, [*music, *sheets], cache)
    paths = {sheet.path for sheet in sheets}
    inbox = Inbox([], settled[len(music) :], _unopened(refused, paths), _unopened(others, paths))
    for file in settled[: len(music)]:
        if is_archive(file.found.path) and not file.fault:
            _add_archive(inbox, file, job, cache)
        else:
            inbox.music.append(file)
    hashes = {file.key: file.sha256 for file in (*settled, *inbox.music) if file.sha256}
    if remember and hashes.keys() - cache.keys():
        with replacing(job.results / HASHES) as stream:
            stream.write(json.dumps(hashes))
    return inbox


def _unopened(found: list[Found], sheets: set[Path]) -> list[File]:
    return [File(one, _stamp(one), fault=one.reason) for one in found if one.path not in sheets]


def _add_archive(inbox: Inbox, archive: File, job: NightlyJob, cache: dict[str, str]) -> None:
    """Take an archive's files as a folder's. If some are missing, it waits whole, since its CSV may be among them."""
    found, fault = list_archive(archive.found.path, f"{archive.name}/", ARCHIVE_ALLOWANCE)
    music, refused, others = Listing.of(found)
    sheets = [] if job.metadata else _sheets(job, others, needed=False)
    if sum(sheet.member.size for sheet in sheets if sheet.member) > MAX_FILE_BYTES:
        fault = f"its CSVs are over the limit of {MAX_FILE_BYTES:,} bytes; split it into smaller pieces"
    files = [] if fault else list(_hashed_members(music, sheets, cache))
    if archive.has_changed():
        inbox.refused.append(File(archive.found, archive.stamp, fault=STILL_COPYING))
    elif fault:
        inbox.refused.append(replace(archive, fault=f"none of its files is taken, since {fault}"))
    else:
        inbox.music.extend(files[: len(music)])
        inbox.sheets.extend(files[len(music) :])
        inbox.refused.extend(_unopened(refused, set()))
        inbox.others.extend(_unopened(others, {sheet.path for sheet in sheets}))
        inbox.others.extend([] if found else [replace(archive, fault=NOT_MUSIC)])


def _hashed_members(music: list[Found], sheets: list[Found], cache: dict[str, str]) -> Iterator[File]:
    """One archive's files with their hashes, and its CSVs with their contents too. It is unpacked once for all."""
    files = {one.member: _cached(one, cache) for one in (*music, *sheets)}
    for member, content in contents([member for member, file in files.items() if member and not file.sha256]):
        if isinstance(content, InputError):
            files[member] = replace(files[member], fault=str(content))
        else:
            kept = content if files[member].found.reason else None
            files[member] = replace(files[member], sha256=hashlib.sha256(content).hexdigest(), content=kept)
    yield from files.values()


def _sheets(job: NightlyJob, others: list[Found], *, needed: bool) -> list[Found]:
    if job.metadata is None:
        return [one for one in others if one.path.suffix.lower() == ".csv" and one.reason == NOT_MUSIC]
    if job.metadata.exists():
        inside = job.metadata.is_relative_to(job.inbox)
        return [Found(job.metadata, path_text(job.metadata.relative_to(job.inbox) if inside else job.metadata))]
    if needed and not job.require_metadata:
        raise InputError(f"metadata: there is no file {path_text(job.metadata)}. Put it there, or mend the job file")
    return []


def _cached(found: Found, cache: dict[str, str]) -> File:
    file = File(found, _stamp(found))
    return replace(file, sha256=cache.get(file.key, ""))


def _settled(job: NightlyJob, found: list[Found], cache: dict[str, str]) -> list[File]:
    """The files with their hashes. One that changes while it is watched has none."""
    files = [_cached(one, cache) for one in found]
    if all(file.sha256 for file in files):
        return files
    settled = time.monotonic() + job.settle_seconds
    files = [file if file.sha256 else _hashed(file, trusted=file.found.path == job.metadata) for file in files]
    time.sleep(max(settled - time.monotonic(), 0))
    return [File(file.found, file.stamp, fault=STILL_COPYING) if file.has_changed() else file for file in files]


def _stamp(found: Found) -> str:
    """A file in an archive has its own size and the archive's times."""
    try:
        status = (found.member.archive.path if found.member else found.path).lstat()
    except OSError:
        return ""
    return f"{found.member.size if found.member else status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _hashed(file: File, *, trusted: bool) -> File:
    path = file.found.path
    try:
        if not path.is_file():
            raise InputError(NOT_REGULAR)
        if not trusted:
            check_limit(file.size, MAX_TABLE_BYTES if holds_many(path) else most_bytes(path), "bytes")
        return File(file.found, file.stamp, checksum(path))
    except (InputError, OSError) as error:
        return File(file.found, file.stamp, fault=reason_for(error))
