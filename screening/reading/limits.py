"""The most that one input may hold. Each is well above real music: a symphony has some 50,000 notes."""

from pathlib import Path, PurePath

from screening.errors import InputError
from screening.reading.suffixes import AUDIO, suffix_of

LEAST_READ_SECONDS, MOST_READ_SECONDS, READ_SECONDS_PER_BYTE = 15.0, 60.0, 2e-4
"""The CPU time for reading one file, or one slice of a table."""
READ_SECONDS_PER_WORK = 0.01
"""Each work read from a file adds this much to the file's time, so that a book of ordinary tunes may be long."""
MAX_READ_BYTES = 1 << 30
"""The memory for reading one file, or one slice of a table."""
MAX_FILE_BYTES = 32 << 20
"""The largest MIDI file or score, also when unpacked. Melody tables are read in slices and have no limit."""
MAX_RECORDING_BYTES, MAX_RECORDING_SECONDS = 256 << 20, 20 * 60
"""A WAV file of CD quality takes 10 MB a minute."""
MAX_MEMBERS = 1_000_000
MEMBERS_ALLOWANCE, LEAST_MEMBER_BYTES = 100_000, 100
"""Past the allowance, each file of an archive must take up this much of it. A short tune takes twice as much."""
MAX_NAME_CHARACTERS = 1024
UNPACKED_ALLOWANCE_BYTES, MAX_UNPACKING = 256 << 20, 200
"""An archive or a data set may unpack to the allowance, plus so many times its size. Scores shrink 20 to 80 times."""
MAX_SPREADSHEET_BYTES = 512 << 20
MAX_NOTES = 500_000
"""The most notes in a MIDI file, in a row of a melody table, or in a score with its repeats played out."""
MAX_SCORE_NOTES = 100_000
"""The most notes in a score, which cost far more to parse. It also limits a score's bars and an ABC file's tunes."""
MAX_EXPANSION = 10
"""The notes that a large book or table may hold for each of its bytes. Real ones hold under 2."""
MAX_XML_ELEMENTS = 1_500_000
MAX_TUNE_CHARACTERS = 250_000
MAX_BEATS = 256
MAX_PASSES = 99
MAX_JUMPS = 99
MAX_VOICES = 256
MAX_TRACKS = 4096
MAX_CONTROLS = 2_000_000
"""The most pitch bends, and changes of bank or tuning, in a MIDI file."""
MAX_QUARTERS = 1e7
"""The latest onset. Beyond it a float32 no longer tells one beat from the next."""


def check_limit(count: float, limit: float, what: str) -> None:
    """Refuse an input that has more of something than the limit allows."""
    if count > limit:
        raise InputError(f"it is over the limit of {limit:,.0f} {what}; split it into smaller pieces")


def most_bytes(name: PurePath) -> int:
    """The largest that a music file of this name may be."""
    return MAX_RECORDING_BYTES if suffix_of(name) in AUDIO else MAX_FILE_BYTES


def size_of(content: Path | bytes) -> int:
    return content.stat().st_size if isinstance(content, Path) else len(content)


def read_bytes(content: Path | bytes, limit: int = MAX_FILE_BYTES) -> bytes:
    """A file's content, unless it is too large."""
    check_limit(size_of(content), limit, "bytes")
    return content.read_bytes() if isinstance(content, Path) else content


def read_seconds(content: Path | bytes) -> float:
    """The CPU time that reading a file may take."""
    return min(LEAST_READ_SECONDS + READ_SECONDS_PER_BYTE * size_of(content), MOST_READ_SECONDS)


def unpacked_bytes(path: Path) -> int:
    """The most that an archive or a data set may unpack to."""
    return UNPACKED_ALLOWANCE_BYTES + MAX_UNPACKING * size_of(path)
