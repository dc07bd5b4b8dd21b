"""A shard's derived files: the segment table and the indexes."""

from pathlib import Path

from screening.works import Batch


def write_index(folder: Path, batch: Batch) -> None:
    """Write everything that is derived from a shard's works and lines into its folder."""
