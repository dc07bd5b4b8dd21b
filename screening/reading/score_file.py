"""Opens the XML of a score, plain or compressed, and refuses at once what is over a limit."""

import gc
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from xml.etree import ElementTree
from xml.sax.saxutils import unescape

from screening.errors import InputError
from screening.reading.limits import MAX_FILE_BYTES, MAX_SCORE_NOTES, MAX_XML_ELEMENTS, check_limit
from screening.reading.text import decode

CONTENTS = "META-INF/container.xml"
_LISTED = re.compile(r"""full-path=(?:"([^"]*)"|'([^']*)')""")
_DECLARED = re.compile(rb"""\s*<\?xml[^>]{0,80}encoding ?= ?["'](?!utf-?(?:16|32))([\w.:-]+)""", re.IGNORECASE)
"""A declaration that can be read as ASCII is not in UTF-16, whatever it says."""
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
"""XML forbids them, but they get into lyrics. With NULs the parser would also see UTF-16, past the checks."""


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the garbage collector. A score's tree has no cycles, and the search for them takes a sixth of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def open_xml(data: bytes, note_tag: str, suffixes: tuple[str, ...] = ()) -> ElementTree.Element:
    """The root of a score's XML. In a compressed file, the score is a member with one of these suffixes."""
    return parse_xml(_text(_unpack(data, suffixes) if data.startswith(b"PK") else data), note_tag)


def parse_xml(text: str, note_tag: str) -> ElementTree.Element:
    """Entities are refused: they can name outside files or swell without end, and scores have no use for them."""
    data = text.lstrip("\ufeff \t\r\n").encode(errors="replace").translate(None, _CONTROLS)
    if b"<!ENTITY" in data:
        raise InputError("it declares XML entities, which are never loaded; export it again without them")
    check_limit(data.count(f"</{note_tag}>".encode()), MAX_SCORE_NOTES, "notes")
    check_limit(data.count(b"<") - data.count(b"</"), MAX_XML_ELEMENTS, "XML elements")
    try:
        return ElementTree.fromstring(data, ElementTree.XMLParser(encoding="utf-8"))
    except ElementTree.ParseError as error:
        raise InputError(f"it is not well-formed XML ({error}); export it again") from error


def text_of(element: ElementTree.Element | None) -> str:
    """An element's words, without their formatting."""
    return "" if element is None else " ".join("".join(element.itertext()).split())


def _text(data: bytes) -> str:
    if declared := _DECLARED.match(data):
        with suppress(LookupError):
            return decode(data, declared[1].decode())
    return decode(data)


def _unpack(data: bytes, suffixes: tuple[str, ...]) -> bytes:
    """The first score in the archive's list of contents. That list is often malformed; then it is the largest."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {member.filename: member for member in archive.infolist()}
        contents = _member(archive, members[CONTENTS]).decode("utf-8", "replace") if CONTENTS in members else ""
        scores = {
            name: member
            for name, member in members.items()
            if name.lower().endswith(suffixes) and not name.startswith(("META-INF/", "__MACOSX/", "Excerpts/"))
        }
        if not scores:
            raise InputError("the archive holds no score; export it again")
        listed = (scores.get(unescape(found[1] or found[2] or "")) for found in _LISTED.finditer(contents))
        return _member(archive, next(filter(None, listed), max(scores.values(), key=lambda one: one.file_size)))


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    check_limit(member.file_size, MAX_FILE_BYTES, "bytes when unpacked")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Others unpack without bound.
        raise InputError("its compression is not the one that scores use; export it again")
    with archive.open(member) as file:
        return file.read(MAX_FILE_BYTES)
