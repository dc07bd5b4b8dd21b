"""A shard's derived files: its notes as the default method reads them, posting lists, counts, segments and FAISS."""

from dataclasses import fields
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from screening.catalog.keeping import Keeper
from screening.catalog.segments import FAISS_FILE, SegmentIndex, write_segments
from screening.catalog.shard import Shard, require_usable
from screening.errors import CatalogError
from screening.notes import Array
from screening.similarity import patterns, rarity
from screening.similarity.contours import Contours
from screening.similarity.parts import Parts
from screening.similarity.query import with_sameness
from screening.works import Batch

KEPT_INDEXES = 32
"""How many shards' indexes a process keeps mapped between single queries: about two million works."""


def write_index(folder: Path, batch: Batch) -> None:
    """Write everything that is derived from a shard's works and lines into its folder."""
    parts = Parts.of(batch)
    start, notes = parts.contours.start, parts.contours.notes
    arrays = {f"contours-{name}": values for name, values in vars(parts.contours).items()}
    arrays |= {f"parts-{name}": values for name, values in vars(parts).items() if name != "contours"}
    arrays |= {f"postings-{name}": values for name, values in patterns.postings(start, notes)._asdict().items()}
    arrays["counts"] = rarity.count(start, notes)
    arrays["segment-parts"] = write_segments(folder, parts, batch.works["id"])
    for name, values in arrays.items():
        with (folder / f"{name}.npy").open("wb") as file:  # numpy's own writer hides why a write failed.
            np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(values))
            file.write(values.data)


class Index:
    """A shard's index, mapped into memory piece by piece. Letting go of it gives the memory back."""

    def __init__(self, shard: Shard) -> None:
        self.shard = shard
        self.stamps = shard.check_index()

    @cached_property
    def parts(self) -> Parts:
        lines = Contours(*(_map(self.shard, f"contours-{field.name}") for field in fields(Contours)))
        if not lines.sound():
            require_usable(self.shard.read_live())
            raise _damaged(self.shard.folder / "contours-start.npy")
        return Parts(lines, *(_map(self.shard, f"parts-{field.name}") for field in fields(Parts)[1:]))

    @cached_property
    def live(self) -> Array:
        """For each part, whether its work is still in the catalog."""
        return self.shard.live()[self.parts.work] if self.shard.removed else np.ones(len(self.parts.work), np.bool_)

    @cached_property
    def vote_scale(self) -> Array:
        """What a vote is worth to each part. Long parts gather more by chance."""
        return np.asarray(np.exp2(-0.4 * self.parts.contours.size))

    @cached_property
    def postings(self) -> patterns.Postings:
        lists = patterns.Postings(*(_map(self.shard, f"postings-{name}") for name in patterns.Postings._fields))
        if len(lists.start) != len(lists.keys) + 1 or lists.parts.dtype != np.uint16:
            raise _damaged(self.shard.folder / "postings-start.npy")
        return lists

    @cached_property
    def segments(self) -> SegmentIndex:
        return SegmentIndex(self.shard.file(FAISS_FILE), _map(self.shard, "segment-parts"))


_kept = Keeper[Index](KEPT_INDEXES)


def open_index(shard: Shard, *, keep: bool) -> Index:
    """A shard's index, once its files are known to be intact.

    Keeping it spares the next query the page faults, at the price of the pages that it touches.
    """
    index = Index(shard)
    if keep:
        kept = _kept.get(shard)
        if kept and kept.stamps == index.stamps:  # Otherwise it may map a file that has since been replaced.
            index = kept
        _kept.offer(shard, index)
    return index


@lru_cache(4)
def fit_rarity(shards: tuple[Shard, ...]) -> rarity.Rarity:
    """The model of a catalog's intervals, rhythms and style. The largest shard speaks for the style."""
    if not shards:
        return rarity.prior()
    counts = np.zeros(rarity.COUNTS_SHAPE, np.int64)
    for shard in shards:
        counts += _map(shard, "counts")
    return with_sameness(rarity.Rarity.fit(counts), Index(max(shards, key=lambda shard: shard.notes)).parts.contours)


def _map(shard: Shard, name: str) -> Array:
    path = shard.file(f"{name}.npy")
    try:
        # Copy on write, because numba would compile every kernel a second time for a read-only array.
        return np.asarray(np.load(path, mmap_mode="c", allow_pickle=False))
    except (ValueError, EOFError) as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> CatalogError:
    return CatalogError(f"{path} is damaged: `melscreen reindex` rebuilds it")
