"""Reading a shard's indexes: its notes as the default method reads them, posting lists, figures and segments."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache, partial

import numpy as np

from screening.arrays import AnyArray, Bools, Float32s, Int32s, Int64s
from screening.catalog.first_segments import FirstSegmentIndex
from screening.catalog.guard import Stamp
from screening.catalog.keeping import Keeper
from screening.catalog.layout import INDEXES, Files, build_index
from screening.catalog.segments import SegmentIndex
from screening.catalog.shard import REINDEX, Shard, require_usable
from screening.errors import CatalogError
from screening.notes import Notes
from screening.similarity.encoding import patterns, rarity
from screening.similarity.encoding.contours import Contours
from screening.similarity.encoding.windows import Windows
from screening.similarity.texture.postings import Postings as TexturePostings

KEPT_INDEXES = 32
"""How many shards' indexes a process keeps mapped between single queries: about two million works."""
FIGURE_SHARDS = 32
"""The most shards whose figures a query is looked up in. In a larger catalog they are spread evenly over it."""


class Index:
    """A shard's indexes, mapped into memory file by file. Letting go of this gives the memory back."""

    def __init__(self, shard: Shard, stamps: Sequence[Stamp] = ()) -> None:
        self.shard, self.stamps = shard, stamps

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Index) and self.shard == other.shard

    def __hash__(self) -> int:
        return hash(self.shard)

    @property
    def notes(self) -> Notes:
        """All the shard's lines, from its tables."""
        return self.shard.read().notes()

    @cached_property
    def windows(self) -> Windows:
        read = partial(self.read, "contours")
        lines = Contours(
            start=read("contours-start.npy"),
            line=read("contours-line.npy"),
            first_note=read("contours-first_note.npy"),
            notes=read("contours-notes.npy"),
            keys=read("contours-keys.npy"),
            size=read("contours-size.npy"),
        )
        if not lines.well_formed():
            require_usable(self.shard.read_live())
            raise self._damaged("contours-start.npy")
        return Windows(lines, read("parts-work.npy"), read("parts-line.npy"), read("parts-handicap.npy"))

    @cached_property
    def live(self) -> Bools:
        """For each window, whether its work is still in the catalog."""
        return self.shard.live()[self.windows.work] if self.shard.removed else np.ones(len(self.windows.work), np.bool_)

    @cached_property
    def vote_scale(self) -> Float32s:
        """The factor on each window's votes, ``2 ** (-0.4 * size)``, since a large window gathers more by chance."""
        return np.asarray(np.exp2(-0.4 * self.windows.contours.size))

    @cached_property
    def song(self) -> Int32s:
        """For each window, a number that the versions of one song share."""
        return self.read("figures", "songs.npy")

    @cached_property
    def postings(self) -> patterns.Postings:
        read = partial(self.read, "postings")
        keys, start, entries = read("postings-keys.npy"), read("postings-start.npy"), read("postings-parts.npy")
        if len(start) != len(keys) + 1 or entries.dtype != np.uint16:
            raise self._damaged("postings-start.npy")
        return patterns.Postings(keys, start, entries)

    @cached_property
    def segments(self) -> SegmentIndex:
        reader = FirstSegmentIndex if self.shard.indexes.get("segments") == 1 else SegmentIndex
        try:
            return reader(self.read("segments", "segments.faiss"), self.read("segments", "segment-parts.npy"))
        except RuntimeError as error:
            raise self._damaged("segments.faiss") from error

    @cached_property
    def textures(self) -> TexturePostings:
        """Only a shard with a stored texture has these."""
        found = TexturePostings(*(self.read("textures", f"textures-{name}.npy") for name in TexturePostings._fields))
        if not found.well_formed():
            raise self._damaged("textures-start.npy")
        return found

    @cached_property
    def first_window(self) -> Int64s:
        """For each work, its first window."""
        return np.searchsorted(self.windows.work, np.arange(self.shard.works))

    @cached_property
    def work_song(self) -> Int32s:
        """For each work, its `song`."""
        return self.song[self.first_window]

    @cached_property
    def work_live(self) -> Bools:
        """For each work, whether it is still in the catalog."""
        return self.shard.live()

    def read(self, index: str, name: str) -> AnyArray:
        """A file of one of the indexes: mapped if the shard has a version that can be read, and otherwise built."""
        if self.shard.indexes.get(index) not in (INDEXES[index].version, *INDEXES[index].also_reads):
            return _built(self.shard, index)[name]
        path = self.shard.file(name)
        try:
            # Copy on write, because numba would compile every kernel a second time for a read-only array.
            return np.asarray(np.load(path, mmap_mode="c") if path.suffix == ".npy" else np.memmap(path, mode="c"))
        except (ValueError, EOFError) as error:
            raise self._damaged(name) from error

    def _damaged(self, name: str) -> CatalogError:
        return CatalogError(f"{self.shard.folder / name} is damaged: {REINDEX}")


@cache
def _built(shard: Shard, index: str) -> Files:
    """An index that an outdated shard lacks. It is not stored, since a reader may have no right to write."""
    return build_index(index, require_usable(shard.read()), None if index == "contours" else Index(shard).windows)


_kept = Keeper[Index](KEPT_INDEXES)


def open_index(shard: Shard, *, keep: bool) -> Index:
    """A shard's index, once its files are known to be intact.

    Keeping it spares the next query the page faults, at the price of the pages that it touches.
    """
    index = Index(shard, shard.check_index())
    if keep:
        kept = _kept.get(shard)
        if kept and kept.stamps == index.stamps:  # Otherwise it may map a file that has since been replaced.
            index = kept
        _kept.offer(shard, index)
    return index


@contextmanager
def searching(shard: Shard, *, keep: bool) -> Iterator[Index]:
    """A shard's index for a search. It is checked again afterwards, since a mapped file may change while in use."""
    yield open_index(shard, keep=keep)
    shard.check_index()


class StoredFigures:
    """Some shards' tables of figures. They are mapped when first used, and only the shards travel to a worker."""

    def __init__(self, shards: Sequence[Shard]) -> None:
        self.shards = shards

    def __reduce__(self) -> tuple[type, tuple[Sequence[Shard]]]:
        return StoredFigures, (self.shards,)

    def __iter__(self) -> Iterator[Int64s]:
        return iter(self._tables)

    @cached_property
    def _tables(self) -> list[Int64s]:
        return [Index(shard).read("figures", "figures.npy") for shard in self.shards]


def fit_rarity(shards: tuple[Shard, ...]) -> rarity.Rarity:
    """How rare each interval, rhythm and figure is in a catalog."""
    return _counted(shards)._replace(figures=StoredFigures(shards[:: len(shards) // (FIGURE_SHARDS + 1) + 1]))


@lru_cache(4)
def _counted(shards: tuple[Shard, ...]) -> rarity.Rarity:
    counts = (Index(shard).read("counts", "counts.npy") for shard in shards)
    return rarity.learned(sum(counts, np.zeros(rarity.COUNTS_SHAPE, np.int64)) if shards else None)
