"""Opens a MusicXML file, and refuses at once what is not a score or is over a limit."""

import io
import re
import zipfile
from xml.etree import ElementTree

from screening.errors import InputError
from screening.reading.limits import (
    MAX_BEATS,
    MAX_FILE_BYTES,
    MAX_PASSES,
    MAX_SCORE_NOTES,
    MAX_XML_ELEMENTS,
    check_limit,
)

SCORE_MEMBER = re.compile(r"(?!META-INF/|__MACOSX/).*\.(music)?xml", re.IGNORECASE)
MAX_ALTERATION = 12


def open_score(data: bytes) -> ElementTree.Element:
    """The XML of a score, plain or compressed."""
    root = _parse(_unpack(data) if data.startswith(b"PK") else data)
    if root.tag != "score-partwise":
        raise InputError(f"it holds <{root.tag}>, not a partwise MusicXML score; export it as MusicXML")
    listed = {part.get("id") for part in root.iterfind("part-list/score-part")}
    if any(part.get("id") not in listed for part in root.iterfind("part[@id]")):  # music21 would drop it in silence.
        raise InputError("a part is missing from its list of parts; export it again")
    _check_counts(root)
    return root


def _check_counts(root: ElementTree.Element) -> None:
    """music21 counts up to each of these numbers, and builds something at every step."""
    for what, limit, texts in (
        ("beats in a bar", MAX_BEATS, [item.text for item in root.iter("beats")]),
        ("passes in an ending", MAX_PASSES, [item.get("number") for item in root.iter("ending")]),
        ("semitones in a chord's alteration", MAX_ALTERATION, [item.text for item in root.iter("degree-alter")]),
    ):
        if any(float(number) > limit for text in texts for number in re.findall(r"\d+(?:\.\d*)?", text or "")):
            raise InputError(f"it is over the limit of {limit} {what}; correct that number")


def _unpack(data: bytes) -> bytes:
    """The score within an .mxl file: its largest XML member. The list that should name it is often malformed."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [one for one in archive.infolist() if SCORE_MEMBER.fullmatch(one.filename)]
        if not members:
            raise InputError("the archive holds no score")
        score = max(members, key=lambda member: member.file_size)
        check_limit(score.file_size, MAX_FILE_BYTES, "bytes when unpacked")
        if score.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Others unpack without bound.
            raise InputError("its compression is not the one that MusicXML allows; export it again")
        with archive.open(score) as file:
            return file.read(MAX_FILE_BYTES)


def _parse(data: bytes) -> ElementTree.Element:
    """Entities can name outside files or swell without end, and scores have no use for them."""
    markup = data.replace(b"\0", b"")  # So that the same checks hold for UTF-16.
    if b"<!ENTITY" in markup:
        raise InputError("it declares XML entities, which are never loaded; export it again without them")
    check_limit(markup.count(b"</note>"), MAX_SCORE_NOTES, "notes")
    check_limit(markup.count(b"<measure "), MAX_SCORE_NOTES, "bars")
    check_limit(markup.count(b"<") - markup.count(b"</"), MAX_XML_ELEMENTS, "XML elements")
    try:
        return ElementTree.fromstring(data)
    except ElementTree.ParseError as error:
        raise InputError(f"it is not well-formed XML ({error}); export it again") from error
