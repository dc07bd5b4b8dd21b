"""Users' bytes as text."""

import os
from pathlib import PurePath

ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949", "gb18030", "big5"),
)
"""Unicode and what Windows saves. With rarer candidates, short Western European text is often misread."""


def decode(data: bytes) -> str:
    """Text in whichever encoding it was saved in."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=ENCODINGS, prefer_superset=True)
    return data.decode(found["encoding"] or "utf-8", "replace")


def path_text(path: PurePath | str) -> str:
    """A path as valid Unicode, which tables need. Bytes that are not text are spelled out, so names stay distinct."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")
