"""The JSON of a manifest, for all formats. These names are stored, so they must not change with the code's own."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct, field

from screening.catalog.files import UNIQUE_NAME

Count = Annotated[int, Meta(ge=0)]
Time = Annotated[datetime, Meta(tz=True)]
PlainName = Annotated[str, Meta(pattern=r"\A\w[\w.-]*\Z")]
UniqueName = Annotated[str, Meta(pattern=rf"\A{UNIQUE_NAME.pattern}\Z")]
FIRST_INDEXES = {"contours": 1, "postings": 1, "counts": 1, "segments": 1}
"""The indexes of a shard of format 1, whose manifest does not list them."""


class FileJson(Struct):
    name: PlainName
    size: Count
    sha256: PlainName
    xxh3: str = ""


class RecordJson(FileJson):
    name: UniqueName


class ShardJson(Struct):
    folder: UniqueName
    works: Count
    lines: Count
    notes: Count
    removed: tuple[Count, ...]
    removed_notes: Count
    removed_since: Time | None
    files: Annotated[list[FileJson], Meta(min_length=2)]
    indexes: dict[str, Count] = field(default_factory=FIRST_INDEXES.copy)

    def __post_init__(self) -> None:
        if max(self.removed, default=-1) >= self.works:
            raise ValueError("it removes a row that is not there")


class ManifestJson(Struct):
    format: Count
    melscreen: str
    version: Count
    operation: str
    created: Time
    retain_days: Annotated[float, Meta(ge=0)]
    shards: list[ShardJson]
    records: dict[str, list[RecordJson]]
    model: str = ""
