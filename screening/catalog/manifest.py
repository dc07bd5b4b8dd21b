"""A manifest: the JSON file that says what one version of a catalog holds."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from screening import __version__
from screening.catalog.files import UNIQUE_NAME, StoredFile
from screening.catalog.shard import Shard
from screening.errors import CatalogError

FORMAT = 2
RETAIN_DAYS = 90.0
MANIFESTS, SHARDS, RECORDS = "manifests", "shards", "records"
PLAIN_NAME = re.compile(r"\w[\w.-]*")


@dataclass(frozen=True)
class Manifest:
    """One version of a catalog."""

    version: int = 0
    operation: str = "create"
    created: datetime = field(default_factory=lambda: datetime.now(UTC))
    retain_days: float = RETAIN_DAYS
    """How long a version is kept after the next one is made."""
    shards: tuple[Shard, ...] = ()
    records: Mapping[str, tuple[StoredFile, ...]] = field(default_factory=dict)
    """The files of each kind of side table, oldest first."""

    def files(self, catalog: Path) -> list[tuple[Path, StoredFile]]:
        """Every file that the version needs, with its folder."""
        in_shards = [(shard.folder, file) for shard in self.shards for file in shard.files]
        return in_shards + [(catalog / RECORDS, file) for files in self.records.values() for file in files]

    def encode(self) -> bytes:
        """The file's content. It holds no path, so the catalog can be moved."""
        content = {
            "format": FORMAT,
            "melscreen": __version__,
            **vars(self),
            "created": self.created.isoformat(),
            "shards": [_encode_shard(shard) for shard in self.shards],
            "records": {kind: [vars(file) for file in files] for kind, files in self.records.items()},
        }
        return json.dumps(content | {"checksum": _checksum(content)}).encode()


def manifest_path(catalog: Path, version: int) -> Path:
    """Where a version's manifest is."""
    return catalog / MANIFESTS / f"{version:08}.json"


def decode(data: bytes, catalog: Path, version: int) -> Manifest:
    """Read a manifest that a stranger may have written: it can name nothing outside its catalog."""
    path = manifest_path(catalog, version)
    try:
        content = json.loads(data)
        if content["format"] > FORMAT:
            raise CatalogError(
                f"{catalog} has format {content['format']}, and melscreen {__version__} reads up to format {FORMAT}: "
                "install a newer melscreen"
            )
        _require(content.pop("checksum") == _checksum(content), "its checksum is wrong")
        _require(content["version"] == version, "it belongs to another version")
        return Manifest(
            version,
            str(content["operation"]),
            _time(content["created"]),
            float(content["retain_days"]),
            tuple(_decode_shard(shard, catalog) for shard in content["shards"]),
            {kind: tuple(_file(file, UNIQUE_NAME) for file in files) for kind, files in content["records"].items()},
        )
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise CatalogError(f"{path} is damaged ({error}): restore it from a backup") from error


def _encode_shard(shard: Shard) -> dict[str, Any]:
    return vars(shard) | {
        "folder": shard.folder.name,
        "removed_since": shard.removed_since and shard.removed_since.isoformat(),
        "files": [vars(file) for file in shard.files],
    }


def _decode_shard(entry: dict[str, Any], catalog: Path) -> Shard:
    works, removed = _count(entry["works"]), tuple(map(_count, entry["removed"]))
    _require(max(removed, default=-1) < works, "it removes a row that is not there")
    return Shard(
        catalog / SHARDS / _name(entry["folder"], UNIQUE_NAME),
        works,
        _count(entry["lines"]),
        _count(entry["notes"]),
        removed,
        _count(entry["removed_notes"]),
        _time(entry["removed_since"]) if removed else None,
        tuple(_file(file, PLAIN_NAME) for file in entry["files"]),
    )


def _file(entry: dict[str, Any], pattern: re.Pattern[str]) -> StoredFile:
    checksums = _name(entry["sha256"], PLAIN_NAME), str(entry.get("xxh3", ""))
    return StoredFile(_name(entry["name"], pattern), _count(entry["size"]), *checksums)


def _name(name: str, pattern: re.Pattern[str]) -> str:
    _require(bool(pattern.fullmatch(name)), f"{name!r} is not the name of a catalog's file")
    return name


def _count(value: Any) -> int:
    _require(type(value) is int and value >= 0, "a count is not a whole number")
    return int(value)


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
