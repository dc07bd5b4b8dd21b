"""A manifest: the JSON file that says what one version of a catalog holds."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from screening import __version__
from screening.catalog.files import StoredFile
from screening.catalog.layout import current_versions
from screening.catalog.manifest_json import FileJson, ManifestJson, RecordJson, ShardJson
from screening.catalog.shard import Shard
from screening.errors import CatalogError
from screening.similarity import model

FORMAT = 2
RETAIN_DAYS = 90.0
MANIFESTS, SHARDS, RECORDS = "manifests", "shards", "records"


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
    format: int = FORMAT
    """The format that it was read in. It is always written in the newest."""
    model: str = ""
    """The name of the model of the release that wrote it. Empty in format 1."""

    def files(self, catalog: Path) -> list[tuple[Path, StoredFile]]:
        """Every file that the version needs, with its folder."""
        in_shards = [(shard.folder, file) for shard in self.shards for file in shard.files]
        return in_shards + [(catalog / RECORDS, file) for files in self.records.values() for file in files]

    def encode(self) -> bytes:
        """The file's content. It holds no path, so the catalog can be moved."""
        stored = ManifestJson(
            FORMAT,
            __version__,
            self.version,
            self.operation,
            self.created,
            self.retain_days,
            [_encode_shard(shard) for shard in self.shards],
            {kind: [RecordJson(*astuple(file)) for file in files] for kind, files in self.records.items()},
            model.shipped().name,
        )
        content = msgspec.to_builtins(stored)
        return json.dumps(content | {"checksum": _checksum(content)}).encode()


def manifest_path(catalog: Path, version: int) -> Path:
    """Where a version's manifest is."""
    return catalog / MANIFESTS / f"{version:08}.json"


def decode(data: bytes, catalog: Path, version: int) -> Manifest:
    """Read a manifest that a stranger may have written: it can name nothing outside its catalog."""
    try:
        content = json.loads(data)
        if content["format"] > FORMAT:
            raise _newer(catalog, f"format {content['format']}")
        if content.pop("checksum") != _checksum(content):
            raise ValueError("its checksum is wrong")
        stored = msgspec.convert(content, ManifestJson)
        if stored.version != version:
            raise ValueError("it belongs to another version")
    except (ValueError, TypeError, KeyError, RecursionError, msgspec.ValidationError) as error:
        path = manifest_path(catalog, version)
        raise CatalogError(f"{path} is damaged ({error}): restore it from a backup") from error
    shards = tuple(_decode_shard(shard, catalog) for shard in stored.shards)
    records = {kind: _decode_files(files) for kind, files in stored.records.items()}
    return Manifest(
        version, stored.operation, stored.created, stored.retain_days, shards, records, stored.format, stored.model
    )


def _encode_shard(shard: Shard) -> ShardJson:
    counts = shard.works, shard.lines, shard.notes
    removals = shard.removed, shard.removed_notes, shard.removed_since
    files = [FileJson(*astuple(file)) for file in shard.files]
    return ShardJson(shard.folder.name, *counts, *removals, files, dict(shard.indexes))


def _decode_shard(shard: ShardJson, catalog: Path) -> Shard:
    for name, version in shard.indexes.items():
        if version > current_versions().get(name, 0):
            raise _newer(catalog, f"version {version} of the index {name!r}")
    counts = shard.works, shard.lines, shard.notes
    removals = shard.removed, shard.removed_notes, shard.removed_since
    return Shard(catalog / SHARDS / shard.folder, *counts, *removals, _decode_files(shard.files), shard.indexes)


def _decode_files(files: Sequence[FileJson]) -> tuple[StoredFile, ...]:
    return tuple(StoredFile(file.name, file.size, file.sha256, file.xxh3) for file in files)


def _newer(catalog: Path, what: str) -> CatalogError:
    return CatalogError(f"{catalog} has {what}, which melscreen {__version__} cannot read: install a newer melscreen")


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
