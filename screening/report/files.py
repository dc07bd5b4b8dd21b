"""Output files that appear whole or not at all."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


def remove_partials(folder: Path) -> None:
    """Delete what a killed process was writing. No other may be writing to the folder."""
    for partial in folder.glob(f".{'[0-9a-f]' * 16}.partial"):
        partial.unlink()


@contextmanager
def replacing(path: Path, *, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Write a text file that takes the place of `path` once it is complete."""
    if path.exists() and not path.is_file():  # A pipe or a device must be written to, never replaced.
        with path.open("w", encoding=encoding, newline="") as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("x", encoding=encoding, newline="") as stream:
            yield stream
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
