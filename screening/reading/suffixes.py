"""The suffixes of the files that hold other files, many works or audio."""

from pathlib import PurePath

ZIP = ".zip"
ARCHIVES = (ZIP, ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tbz", ".tar.xz", ".txz")
PARQUET = (".parquet", ".pq")
JSON_LINES = (".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz")
UNCOMPRESSED = (".wav", ".wave", ".aif", ".aiff", ".aifc", ".caf")
AUDIO = (*UNCOMPRESSED, ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".mp4", ".webm")
_DOUBLE = tuple(suffix for suffix in (*ARCHIVES, *JSON_LINES) if suffix.count(".") == 2)


def suffix_of(path: PurePath) -> str:
    """A file's suffix in lower case. That of `set.tar.gz` is `.tar.gz`."""
    name = path.name.lower()
    return name[name.rindex(".", 0, name.rindex(".")) :] if name.endswith(_DOUBLE) else path.suffix.lower()


def without_suffix(name: str) -> str:
    return name[: len(name) - len(suffix_of(PurePath(name)))]


def is_archive(path: PurePath) -> bool:
    return suffix_of(path) in ARCHIVES
