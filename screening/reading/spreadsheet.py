"""CSV files as spreadsheets save them: any usual delimiter and encoding, with titles above the header."""

import csv
import io
import logging
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from screening.errors import InputError
from screening.reading.folders import content_at
from screening.reading.limits import MAX_SPREADSHEET_BYTES, read_bytes
from screening.reading.text import decode, encoding_of, path_text

DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 50
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
TELLING_WORDS = 10
"""With this many words that are not ASCII, the guessed encoding is trusted. With one or two, one guess in 15 is
wrong."""

log = logging.getLogger(__name__)

Row = tuple[int, dict[str, str]]
"""The number of the line that a row starts on, and its cells by header."""


def read_rows(path: Path, required: set[str], data: bytes | None = None) -> list[Row]:
    """The rows below the first line that has the required headers, without the empty ones.

    Headers are in lower case, with underscores for spaces. Cells are as saved, and a row has one for every header.
    `data` is the file's content, if that is at hand.
    """
    try:
        data = read_bytes(content_at(path) if data is None else data, MAX_SPREADSHEET_BYTES)
        if data.startswith(WORKBOOK_SIGNATURES):
            raise InputError("it is a workbook; save it as CSV")
        text = decode(data, encoding := encoding_of(data))
        rows = list(_rows(io.StringIO(text, newline="").readlines(), required))
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    if not (text.isascii() or encoding.lower().startswith("utf")):
        _show_doubtful_words(path, text, encoding)
    return rows


def _show_doubtful_words(path: Path, text: str, encoding: str) -> None:
    """The bytes of "Hélène" in Western Europe are those of "Hélčne" in Central Europe. Only the user knows which."""
    words = dict.fromkeys(word for word in re.split(r'[ \t\r\n,;|"]+', text) if not word.isascii())
    if len(words) < TELLING_WORDS:
        message = "warning: %s is not Unicode, and seems to be %s. If it does not say %s, save it as CSV UTF-8"
        log.warning(message, path_text(path), encoding, ", ".join(repr(word[:40]) for word in words))


def _rows(lines: list[str], required: set[str]) -> Iterator[Row]:
    number, delimiter, headers = _find_header(lines, required)
    if repeated := sorted({name for name in headers if name and headers.count(name) > 1}):
        raise InputError(f"line {number} has the column {repeated[0]!r} twice; remove one")
    reader = csv.reader(islice(lines, number, None), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = number + 1
    try:
        for cells in reader:
            if "".join(cells[len(headers) :]).strip():
                raise InputError(f"line {line} has more cells than the header; quote any cell that holds {delimiter!r}")
            if "".join(cells).strip() and _headers(cells[:2]) != headers[:2]:
                yield (
                    line,
                    {name: cell for name, cell in zip(headers, cells + [""] * len(headers), strict=False) if name},
                )
            line = number + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} cannot be read ({error}); check its quotation marks") from error


def _find_header(lines: list[str], required: set[str]) -> tuple[int, str, list[str]]:
    """The header's line number, the delimiter and the headers."""
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES], 1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), [])
            if required <= set(headers := _headers(cells)):
                return number, delimiter, headers
    raise InputError(f"no header row has the columns {', '.join(sorted(required))}; add one, or name another file")


def _headers(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
