"""Lists the music in the files, folders and archives that a user names."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path, PurePath
from typing import NamedTuple

from screening.errors import InputError
from screening.reading.archives import LINK, Allowance, Member, contents, list_members
from screening.reading.formats import NOT_MUSIC, TABLE, format_of
from screening.reading.signatures import shows_music
from screening.reading.suffixes import JSON_LINES, is_archive, suffix_of, without_suffix
from screening.reading.text import path_text

REFUSALS = {
    suffix: reason
    for suffixes, reason in {
        ".wma .amr .3gp .ape .wv .m4p": "this kind of audio is not read; convert it to WAV, FLAC or MP3",
        ".sib .mus .musx .dorico .capx .gp .gp3 .gp4 .gp5 .gpx .ly": (
            "this notation format is not read; export it as MusicXML or MIDI"
        ),
        ".7z .rar .gz .bz2 .xz .zst": "it is packed in a way that is not read; unpack it, or pack it as zip or tar",
    }.items()
    for suffix in suffixes.split()
}
"""Why files with these suffixes are refused. They may hold music, so ignoring them would look like a clean result."""
LITTER = re.compile(
    r"\._.*|~\$.*|__MACOSX|\.AppleDouble|\.Trash.*|\.Spotlight-V100|\.TemporaryItems|\.fseventsd|\$RECYCLE\.BIN"
    r"|System Volume Information|@eaDir|\.git|\.DS_Store|Thumbs\.db|desktop\.ini|\.~lock\..*#"
    r"|.*\.(part|partial|filepart|crdownload)",
    re.IGNORECASE,
)
"""What systems and unfinished uploads leave. A leading dot is not enough: some titles start with one."""
CATALOG_MARK = "manifests/latest"
"""A catalog within a folder is not input, though it holds Parquet files."""
REPORT_PAGES = "melscreen_pages"
"""A folder of this name holds a report's pages. It is not input either, though it holds MIDI excerpts."""
OUTPUT = "it is a catalog or a report, which is never read as input"
NESTED = "an archive or a table within an archive is not read; unpack it first"
SHADOWED = "a later file in its archive has the same path; rename one of them"
NO_SUCH_FILE = "there is no such file or folder"


@dataclass(frozen=True)
class Found:
    """A file, or a folder that was not entered. An archive counts as a folder, so its members' paths go through it."""

    path: Path
    name: str
    """Its path below the folder given, or its name if it was given alone."""
    reason: str = ""
    """Why it is not read, if it is not."""
    member: Member | None = None
    column: str = ""
    """The column of a data set that the user names as its music."""

    @property
    def unpacked_name(self) -> str:
        """The name that it would have if its archive were unpacked: `set/song.mid` for `set.zip/song.mid`."""
        if not (self.member and self.name.endswith(tail := f"/{self.member.name}")):
            return self.name
        return without_suffix(self.name.removesuffix(tail)) + tail

    @property
    def id(self) -> str:
        return without_suffix(self.unpacked_name)


class Listing(NamedTuple):
    """The files found at some paths, without those that match `LITTER`."""

    music: list[Found]
    refused: list[Found]
    """What may hold music, but cannot be read."""
    others: list[Found]
    """What gives no sign of holding music."""

    @classmethod
    def of(cls, files: Iterable[Found]) -> "Listing":
        listing = cls([], [], [])
        for file in files:
            unread = listing.others if file.reason in (NOT_MUSIC, OUTPUT) else listing.refused
            (unread if file.reason else listing.music).append(file)
        return listing


def list_files(paths: Iterable[Path], *, follow_links: bool = True, enter_archives: bool = True) -> Listing:
    """Everything at these paths, sorted within each path and each listed once.

    An archive that is not entered is listed as music.
    """
    files: dict[object, Found] = {}
    listed = cache(partial(list_archive, prefix="", allowance=Allowance()))  # Many paths may go through one archive.
    for given in paths:
        for file in _found_at(given, follow_links, enter_archives) if given.exists() else _within(given, listed):
            place = os.path.abspath(file.path)  # noqa: PTH100 (keeps links apart)
            files.setdefault((place, file.column, file.member and file.member.position), file)
    return Listing.of(files.values())


def list_archive(path: Path, prefix: str, allowance: Allowance) -> tuple[list[Found], str]:
    """An archive's files, sorted as a folder's are and named with a prefix; and why any others cannot be read."""
    members, fault = list_members(path, allowance)
    files, last = [], {member.name: member for member in members}
    for member in sorted(members, key=lambda member: member.name.split("/")):
        if not any(map(LITTER.fullmatch, steps := member.name.split("/"))):
            reason = member.fault or _reason(name := PurePath(member.name), member.shows_music)
            if REPORT_PAGES in steps[:-1]:
                reason = OUTPUT
            elif not reason and holds_many(name):
                reason = NESTED
            elif not reason and last[member.name] is not member:
                reason = SHADOWED
            files.append(Found(path / member.name, prefix + member.name, reason, member))
    return files, fault


def holds_many(path: PurePath) -> bool:
    """Whether a file is named as an archive, a melody table or a data set."""
    return is_archive(path) or format_of(path) is TABLE


def holder_of(path: Path) -> Path | None:
    """The archive or table that a path goes through, as `set.zip/song.mid` and `set.parquet/column` do."""
    return next((above for above in path.parents if holds_many(above) and os.path.isfile(above)), None)  # noqa: PTH113


def content_at(path: Path) -> Path | bytes:
    """What to read for a file: its path, or its content if it is in an archive."""
    if not (archive := holder_of(path)):
        return path
    files, fault = list_archive(archive, "", Allowance())
    for _, content in contents([file.member for file in files if file.member and file.path == path][-1:]):
        if isinstance(content, InputError):
            raise content
        return content
    raise InputError(fault or NO_SUCH_FILE)


def reason_against(path: Path) -> str:
    """Why a file in a folder is not read, or empty."""
    return _reason(path, shows_music(path, partial(_head, path)))


def _reason(name: PurePath, shows_music: bool) -> str:
    suffix = suffix_of(name)
    music = shows_music or is_archive(name) or (format_of(name) and suffix not in JSON_LINES)
    return REFUSALS.get(suffix, "" if music else NOT_MUSIC)


def _found_at(given: Path, follow_links: bool, enter_archives: bool) -> Iterator[Found]:
    folder = given.is_dir()
    for path, fault in _walk(given, follow_links) if folder else [(given, "")]:
        name = path_text(path.relative_to(given).as_posix() if folder else path.name)
        if enter_archives and is_archive(path) and not fault:
            files, fault = list_archive(path, f"{name}/" if folder else "", Allowance())
            yield from files
            if fault or not files:
                yield Found(path, name, fault or NOT_MUSIC)
        else:
            yield Found(path, name, fault or (reason_against(path) if folder else REFUSALS.get(suffix_of(path), "")))


def _within(given: Path, listed: Callable[[Path], tuple[list[Found], str]]) -> list[Found]:
    """What a path names within an archive or a table."""
    if not (holder := holder_of(given)):
        raise InputError(f"{path_text(given)}: {NO_SUCH_FILE}")
    inner = path_text(given.relative_to(holder).as_posix())
    if not is_archive(holder):
        return [Found(holder, path_text(holder.name), column=inner)]
    files, fault = listed(holder)
    if alone := [file for file in files if file.name == inner]:
        return [replace(one, name=one.path.name, reason=one.reason * (one.reason != NOT_MUSIC)) for one in alone]
    below = [replace(one, name=one.name[len(inner) + 1 :]) for one in files if one.name.startswith(f"{inner}/")]
    if not below:
        raise InputError(f"{path_text(holder)}: {fault}" if fault else f"{path_text(given)}: {NO_SUCH_FILE}")
    return [*below, Found(holder, path_text(holder.name), fault)] if fault else below


def _walk(root: Path, follow_links: bool) -> Iterator[tuple[Path, str]]:
    """All files below a folder, and each entry that cannot be entered with the reason. Each folder is entered once."""
    visited, ahead = set[tuple[int, int]](), [root]
    while ahead:
        path = ahead.pop()
        try:
            if path != root and not follow_links and path.is_symlink():
                yield path, LINK
            elif not stat.S_ISDIR((status := path.stat()).st_mode):
                yield path, ""
            elif path != root and (path.name == REPORT_PAGES or os.path.lexists(path / CATALOG_MARK)):
                yield path, OUTPUT
            elif (status.st_dev, status.st_ino) not in visited:
                visited.add((status.st_dev, status.st_ino))
                ahead += sorted((entry for entry in path.iterdir() if not LITTER.fullmatch(entry.name)), reverse=True)
        except OSError as error:
            yield path, f"it cannot be opened: {error.strerror}"


def _head(path: Path, count: int) -> bytes:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as file:
        return file.read(count)
