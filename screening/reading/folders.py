"""Lists the music in the files and folders that a user names."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath

from screening.errors import InputError
from screening.reading.text import path_text
from screening.works import Skipped

MIDI = frozenset({".mid", ".midi", ".kar", ".rmi", ".smf"})
MUSICXML = frozenset({".musicxml", ".xml", ".mxl"})
ABC = frozenset({".abc"})
TABLE = frozenset({".parquet", ".pq"})
READABLE = MIDI | MUSICXML | ABC | TABLE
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
"""Files that may hold music, so passing over them in silence would look like a clean result."""
LITTER = re.compile(
    r"\._.*|~\$.*|__MACOSX|\.AppleDouble|\.Trash.*|\.Spotlight-V100|\.TemporaryItems|\.fseventsd|\$RECYCLE\.BIN"
    r"|System Volume Information|@eaDir|\.git",
    re.IGNORECASE,
)
"""A leading dot is not enough: some titles start with one."""
CATALOG_MARK = "manifests/latest"
"""A catalog within a folder is not input, though it holds Parquet files."""
REPORT_PAGES = "melscreen_pages"
"""Nor are a report's pages, though they hold MIDI excerpts."""


@dataclass(frozen=True)
class Found:
    """A file that can be read."""

    path: Path
    name: str
    """Its path below the folder given, or its name if it was given alone."""

    @property
    def id(self) -> str:
        return self.name.removesuffix(PurePath(self.name).suffix)


def list_files(paths: Iterable[Path]) -> tuple[list[Found], list[Skipped]]:
    """The readable files, sorted within each path and each listed once, and the music that cannot be read."""
    found: dict[str, Found] = {}
    skipped: list[Skipped] = []
    for given in paths:
        if not given.exists():
            raise InputError(f"{path_text(given)}: there is no such file or folder")
        folder = given.is_dir()
        for path in _walk(given, set(), skipped) if folder else [given]:
            suffix = path.suffix.lower()
            if suffix in REFUSALS:
                skipped.append(Skipped(path_text(path), REFUSALS[suffix]))
            elif suffix in READABLE or not folder or (not suffix and _starts_as_midi(path)):
                name = path.relative_to(given).as_posix() if folder else path.name
                found.setdefault(os.path.abspath(path), Found(path, path_text(name)))  # noqa: PTH100 (keeps links apart)
    return list(found.values()), skipped


def _walk(folder: Path, visited: set[Path], skipped: list[Skipped]) -> Iterator[Path]:
    """All files below a folder. Links to folders are followed, to each folder once."""
    if (real := folder.resolve()) in visited:
        return
    visited.add(real)
    try:
        entries = sorted((entry.name, entry.is_dir()) for entry in os.scandir(folder))
    except OSError as error:
        skipped.append(Skipped(path_text(folder), f"the folder cannot be listed: {error.strerror}"))
        return
    for name, is_folder in entries:
        if not LITTER.fullmatch(name) and not (is_folder and _is_output(folder / name)):
            yield from _walk(folder / name, visited, skipped) if is_folder else [folder / name]


def _is_output(folder: Path) -> bool:
    return folder.name == REPORT_PAGES or os.path.lexists(folder / CATALOG_MARK)


def _starts_as_midi(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(4) == b"MThd"
