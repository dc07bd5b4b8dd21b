"""Lists the music in the files and folders that a user names."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple

from screening.errors import InputError
from screening.reading.formats import NOT_MUSIC, format_of
from screening.reading.text import path_text

REFUSALS = {
    suffix: reason
    for suffixes, reason in {
        ".wav .mp3 .flac .ogg .oga .opus .m4a .aac .aif .aiff .wma .mp4": "it is audio; transcribe it to MIDI first",
        ".mscz .mscx .sib .mus .musx .dorico .capx .gp .gp3 .gp4 .gp5 .gpx .krn .mei .ly": (
            "this notation format is not read; export it as MusicXML or MIDI"
        ),
        ".zip .tar .gz .tgz .7z .rar": "it is an archive; unpack it first",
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
LINK = "it is a link, which is not followed here; put the file or folder itself in its place"


@dataclass(frozen=True)
class Found:
    """A file, or a folder that was not entered."""

    path: Path
    name: str
    """Its path below the folder given, or its name if it was given alone."""
    reason: str = ""
    """Why it is not read, if it is not."""

    @property
    def id(self) -> str:
        return self.name.removesuffix(PurePath(self.name).suffix)


class Listing(NamedTuple):
    """The files found at some paths, without those that match `LITTER`."""

    music: list[Found]
    refused: list[Found]
    """What may hold music, but cannot be read."""
    others: list[Found]
    """What gives no sign of holding music."""


def list_files(paths: Iterable[Path], *, follow_links: bool = True) -> Listing:
    """Everything at these paths, sorted within each path and each listed once."""
    listing, seen = Listing([], [], []), set[str]()
    for given in paths:
        if not given.exists():
            raise InputError(f"{path_text(given)}: there is no such file or folder")
        folder = given.is_dir()
        for path, fault in _walk(given, follow_links) if folder else [(given, "")]:
            if (place := os.path.abspath(path)) in seen:  # noqa: PTH100 (keeps links apart)
                continue
            seen.add(place)
            suffix = path.suffix.lower()
            music = format_of(path) or not folder or (not suffix and not fault and _starts_as_midi(path))
            reason = fault or REFUSALS.get(suffix, "" if music else NOT_MUSIC)
            kind = listing.others if reason in (NOT_MUSIC, OUTPUT) else listing.refused if reason else listing.music
            kind.append(Found(path, path_text(path.relative_to(given).as_posix() if folder else path.name), reason))
    return listing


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


def _starts_as_midi(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(4) == b"MThd"
