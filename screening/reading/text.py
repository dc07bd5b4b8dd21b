"""Users' bytes as text."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import PurePath

ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949", "gb18030", "big5"),
    "iso8859-9",
)
"""Unicode and what Windows saves. With rarer candidates, short Western European text is often misread.

ISO 8859-9 brings chardet's better model of Turkish. ``python -m tests.benchmarks.decoding`` measures a change.
"""
HEAD_STARTS = {"Windows-1252": 1.4}
"""Multiplies chardet's confidence, so that the commonest encoding wins a close call. Files in it often mix languages,
and so fit none of chardet's models well."""


def encoding_of(data: bytes) -> str:
    import chardet

    guesses = chardet.detect_all(
        data, ignore_threshold=True, max_bytes=len(data) or 1, include_encodings=ENCODINGS, prefer_superset=True
    )
    best = max(guesses, key=lambda guess: guess["confidence"] * HEAD_STARTS.get(guess["encoding"] or "", 1))
    return best["encoding"] or "utf-8"


def decode(data: bytes, encoding: str | None = None) -> str:
    """Text in whichever encoding it was saved in."""
    return data.decode(encoding or encoding_of(data), "replace")


def as_file(text: str) -> bytes:
    """A piece's text in UTF-8, without an XML declaration, which may name the encoding that it once had."""
    return re.sub(r"\A\ufeff?\s*<\?xml [^>]*>", "", text).encode(errors="replace")


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() or c in "\n\t" or unicodedata.category(c) == "Zs" else "\ufffd" for c in text)


def first_few(names: Sequence[str], most: int = 3) -> str:
    """Names for a message, in quotes: 'a', 'b', 'c' and 12 more."""
    return ", ".join(map(repr, names[:most])) + (f" and {len(names) - most:,} more" if names[most:] else "")


def path_text(path: PurePath | str) -> str:
    """A path as valid Unicode, which tables need. Bytes that are not text are spelled out, so names stay distinct."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")
