"""What bytes hold, where no file name says so."""

import re
import zlib
from collections.abc import Callable
from pathlib import PurePath

from screening.reading.suffixes import AUDIO, JSON_LINES, suffix_of

HEAD_BYTES = 1 << 20
"""How much of a file is looked at. A row of a data set may have long cells before its music."""
SIGNATURE_BYTES = 16
"""Enough to know MIDI or audio by."""
GZIP = 16 + zlib.MAX_WBITS
SIGNATURES = {
    suffix: re.compile(pattern, re.DOTALL)
    for suffix, pattern in {
        ".mid": rb"\AMThd|\ARIFF.{0,4}RMID",
        ".wav": rb"\A(?:RIFF|RF64).{0,4}WAVE",
        ".aiff": rb"\AFORM.{0,4}AIF[FC]",
        ".caf": rb"\Acaff\x01",
        ".flac": rb"\AfLaC",
        ".mp3": rb"\AID3[\x02-\x04]|\A\xff[\xe2\xe3\xf0-\xfb]",
        ".ogg": rb"\AOggS\x02",
        ".m4a": rb"\A[\x08-\x40]ftyp(?:M4A|mp4|iso|3gp|dash)",
        ".webm": rb"\A\x1aE\xdf\xa3",
        ".mscz": rb"\APK\x03\x04(?=.*\.mscx)(?=.*META-INF/container\.xml)",
        ".mxl": rb"\APK\x03\x04.*META-INF/container\.xml",
        ".musicxml": rb"<score-(?:part|time)wise",
        ".mscx": rb"<museScore\b",
        ".mei": rb"<mei\b",
        ".krn": rb"(?:\A|[\n\r\t])\*\*kern\s",
        ".abc": rb"(?:\A|[\n\r]|\\n)[ \t]*(?:X: *\d+\s*(?:[\n\r]|\\n)|K:[^\n\r]{0,200}(?:[\n\r]|\\n)\s*\S)",
    }.items()
}
"""By the suffix that a file with such content has. Each is sought without the zero bytes that UTF-16 adds to text."""
BYTE_ORDER_MARK = re.compile(rb"\A(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)")
AUDIO_IN_BASE64 = r"UklGR.{7}QVZF|ZkxhQw|SUQz[ABw]|T2dnUwAC|//[uvMNO][\w+/]{99}|AAAA.GZ0eX"
"""How WAV, FLAC, MP3 with and without a tag, Ogg and M4A begin."""
MUSIC_IN_JSON = re.compile(
    rb'[",](?:'
    + AUDIO_IN_BASE64.encode()
    + rb')|TVRoZ|\[ *77, *84, *104, *100|\\[nr] *K:|"K:|<score-|"(?i:midi|abc)" *:'
)
"""The start of audio or MIDI in base64, MIDI as numbers, ABC's key, a score, or a column that is named for music."""


def suffix_for(data: bytes) -> str:
    """The suffix that a file of these bytes would have, or empty if they are not known as music."""
    head = BYTE_ORDER_MARK.sub(b"", data[:HEAD_BYTES]).replace(b"\0", b"")
    return next((suffix for suffix, signature in SIGNATURES.items() if signature.search(head)), "")


def shows_music(name: PurePath, read: Callable[[int], bytes]) -> bool:
    """Whether a file holds music, if its suffix leaves that open. `read` gives so many of its first bytes.

    MIDI files and uploaded recordings often have no suffix, and JSON Lines is a format for logs too.
    """
    if (suffix := suffix_of(name)) not in JSON_LINES:
        return not suffix and suffix_for(read(SIGNATURE_BYTES)) in (".mid", *AUDIO)
    try:
        head = read(HEAD_BYTES)
        head = zlib.decompressobj(GZIP).decompress(head, HEAD_BYTES) if suffix.endswith(".gz") else head
    except zlib.error:  # It may be music, so it is read, and the reading says what is wrong.
        return True
    return bool(MUSIC_IN_JSON.search(head.replace(b"\0", b"")))
