"""The files in a zip or tar archive. Nothing is written to disk, and all unpacking is done in a reader process.

An archive is gone through twice: once to list it, and once for the contents that are wanted. A compressed tar can only
be read from its start, so one process unpacks it for all the workers.
"""

import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import NamedTuple

from screening.errors import InputError
from screening.reading import limits
from screening.reading.bounded import streamed
from screening.reading.limits import check_limit, most_bytes
from screening.reading.pieces import reason_for
from screening.reading.signatures import shows_music
from screening.reading.suffixes import ZIP, suffix_of
from screening.reading.text import path_text

LINK = "it is a link, which is not followed here; put the file or folder itself in its place"
NOT_REGULAR = "it is not a regular file"
CHANGED = "it changed while it was being read; run the command again"
ENCRYPTED_FLAG, UTF8_FLAG = 1, 1 << 11
CHUNK_BYTES = 1 << 20
Place = tuple[int, int, int]
"""A member's position, its size, and the most that it may have."""


@dataclass(frozen=True)
class Archive:
    """An archive as it was when it was listed."""

    path: Path
    """Absolute."""
    stamp: tuple[int, int]

    @classmethod
    def at(cls, path: Path) -> "Archive":
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(NOT_REGULAR)
        return cls(path.absolute(), (status.st_size, status.st_mtime_ns))

    @property
    def is_zip(self) -> bool:
        return suffix_of(self.path) == ZIP


class Member(NamedTuple):
    """A file in an archive."""

    archive: Archive
    name: str
    """Its path within the archive."""
    position: int
    """Its number in a zip, or the offset of its content in a tar."""
    size: int
    fault: str = ""
    """Why it is not a file that can be read, whatever it holds."""
    shows_music: bool = False

    @property
    def place(self) -> Place:
        return self.position, self.size, most_bytes(PurePath(self.name))


class Allowance(NamedTuple):
    """The most that an archive may hold, however large it is."""

    files: int = limits.MAX_MEMBERS
    bytes: float = float("inf")


def list_members(path: Path, allowance: Allowance) -> tuple[list[Member], str]:
    """An archive's files in the order stored, and why any others cannot be read. A fault never raises."""
    try:
        archive = Archive.at(path)
        files = limits.MEMBERS_ALLOWANCE + limits.size_of(path) // limits.LEAST_MEMBER_BYTES
        allowance = Allowance(min(allowance.files, files), min(allowance.bytes, limits.unpacked_bytes(path)))
        items = list(streamed(partial(_list, archive, allowance), path))
    except (InputError, OSError) as error:
        return [], reason_for(error)
    faults = [item for item in items if isinstance(item, str)]
    return [item for item in items if isinstance(item, Member)], "".join(faults)


def unpack(archive: Archive, places: Sequence[Place]) -> Iterator[bytes | InputError]:
    """The content of the members at these places, or why each cannot be had.

    A compressed tar is unpacked again from its start whenever a position is lower than the one before.
    """
    done = 0
    try:
        for content in streamed(partial(_contents, archive, places), archive.path):
            done += 1
            yield content
    except (InputError, OSError) as error:
        yield from [InputError(f"its archive could not be unpacked: {reason_for(error)}")] * (len(places) - done)


def contents(members: Sequence[Member]) -> Iterator[tuple[Member, bytes | InputError]]:
    """Some members of one archive, each with its content, in the order stored."""
    if members := sorted(members, key=lambda member: member.position):
        yield from zip(members, unpack(members[0].archive, [one.place for one in members]), strict=True)


def _list(archive: Archive, allowance: Allowance) -> Iterator[Member | str | None]:
    """The members, and last the reason why there may be more. None only shows that the work goes on."""
    try:
        yield from (_list_zip if archive.is_zip else _list_tar)(archive, allowance)
    except (InputError, PermissionError):
        raise
    except Exception as error:  # Each decompressor has errors of its own.
        kind = "zip" if archive.is_zip else "tar"
        cause = str(error).partition(":\n")[0]
        raise InputError(f"it is damaged, unfinished or not a {kind} archive ({cause}); pack it again") from error


def _list_zip(archive: Archive, allowance: Allowance) -> Iterator[Member]:
    with zipfile.ZipFile(archive.path) as file:
        entries = file.infolist()
        check_limit(len(entries), allowance.files, "files")
        # A file that is over its own limit stays packed.
        sizes = (one.file_size for one in entries if one.file_size <= most_bytes(PurePath(one.filename)))
        check_limit(sum(sizes), allowance.bytes, "bytes when unpacked")
        for position, entry in enumerate(entries):
            if not (name := _zip_name(entry)).endswith("/"):
                fault = LINK if stat.S_ISLNK(entry.external_attr >> 16) else ""
                yield _member(Member(archive, name, position, entry.file_size, fault), partial(_unzip, file, position))


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """Unless a name is marked as UTF-8, the format has it in code page 437. macOS and Linux leave the mark out."""
    name = entry.orig_filename
    if not entry.flag_bits & UTF8_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _list_tar(archive: Archive, allowance: Allowance) -> Iterator[Member | str | None]:
    with tarfile.open(archive.path, encoding="utf-8") as file:
        last, cause = "its start", "it is cut short"
        with suppress(EOFError):
            with suppress(tarfile.ReadError):
                for count, entry in enumerate(iter(file.next, None), 1):
                    check_limit(count, allowance.files, "files")
                    if entry.offset_data + entry.size > allowance.bytes:
                        limit = f"the limit of {allowance.bytes:,.0f} bytes when unpacked"
                        yield f"it is over {limit}, so nothing after {last} is read; split it into smaller pieces"
                        return
                    if not entry.isdir():
                        yield (member := _tar_member(archive, file, entry))
                        last = repr(member.name)
            # tarfile takes a damaged header for the end, and a compressor's checksum comes after the end.
            for count, chunk in enumerate(iter(partial(file.fileobj.read, CHUNK_BYTES), b"")):
                if chunk.strip(b"\0") or count * CHUNK_BYTES > allowance.bytes:
                    cause = "it is damaged"
                    break
                yield None
            else:
                cause = cause if file.fileobj.tell() < file.offset + tarfile.BLOCKSIZE else ""
        if cause:
            yield f"{cause}, so nothing after {last} is read; pack it again"


def _tar_member(archive: Archive, file: tarfile.TarFile, entry: tarfile.TarInfo) -> Member:
    regular = entry.isreg() and not entry.issparse() and entry.size >= 0
    fault = LINK if entry.issym() or entry.islnk() else "" if regular else NOT_REGULAR
    member = Member(archive, entry.name, entry.offset_data, entry.size, fault)
    return _member(member, lambda count: _untar(file, member.position, min(count, member.size)))


def _member(member: Member, read: Callable[[int], bytes]) -> Member:
    """The member under a path that stays within its archive, and with what its first bytes show."""
    steps = path_text(member.name).replace("\0", "").split("/")
    name = "/".join(step for step in steps if step not in ("", ".", ".."))
    if not 0 < len(name) <= limits.MAX_NAME_CHARACTERS:
        fault = f"its path is empty or over the limit of {limits.MAX_NAME_CHARACTERS:,} characters; rename it"
        return member._replace(name=f"file at {member.position}", fault=fault)
    try:
        return member._replace(name=name, shows_music=not member.fault and shows_music(PurePath(name), read))
    except Exception:  # It may be music, so it is read, and the reading says what is wrong.
        return member._replace(name=name, shows_music=True)


def _contents(archive: Archive, places: Sequence[Place]) -> Iterator[bytes | InputError]:
    if Archive.at(archive.path) != archive:
        raise InputError(CHANGED)
    with zipfile.ZipFile(archive.path) if archive.is_zip else tarfile.open(archive.path) as file:
        read = partial(_unzip, file) if isinstance(file, zipfile.ZipFile) else partial(_untar, file)
        for position, size, limit in places:
            try:
                check_limit(size, limit, "bytes")
                if len(content := read(position, size)) < size:
                    raise EOFError("it is cut short")
                yield content
            except InputError as error:
                yield error
            except Exception as error:
                yield InputError(f"it is damaged in its archive ({error}); pack it again")


def _unzip(file: zipfile.ZipFile, position: int, count: int) -> bytes:
    entry = file.infolist()[position]
    if entry.flag_bits & ENCRYPTED_FLAG:
        raise InputError("it is encrypted; pack it again without a password")
    try:
        with file.open(entry) as stream:
            return stream.read(count)
    except NotImplementedError:
        raise InputError("its method of compression is not read; pack it again with Deflate, the usual one") from None


def _untar(file: tarfile.TarFile, position: int, count: int) -> bytes:
    file.fileobj.seek(position)
    return file.fileobj.read(count)
