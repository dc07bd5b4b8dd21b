"""The Python API: the command line's verbs, returning dataclasses and Arrow tables."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from screening.catalog.snapshot import Snapshot
from screening.cluster import Cluster, Runner
from screening.errors import InputError
from screening.progress import Progress, silent
from screening.reading.sources import Source, find_music, read
from screening.reading.stream import read_batches
from screening.reading.validity import check_work, check_works
from screening.search.hits import Hit, Screened, Screening
from screening.search.settings import Settings
from screening.works import Batch, Skipped, Work

if TYPE_CHECKING:
    from screening.catalog.changes import Change
    from screening.catalog.info import Info

Place = PathLike[str] | str
Piece = Place | Work | list[Work]
"""One work: its file, the work itself, or the list of one that `read` returns."""
Inputs = Place | Work | Iterable[Place | Work]
"""Files, folders, melody tables or works already read: one, or several."""


@dataclass(frozen=True, eq=False)
class Results(Screening):
    """A screening, with its views."""

    def table(self) -> pa.Table:
        """The hits, with the columns of the CSV."""
        from screening.report.hits_csv import hits_table

        return hits_table(self)

    def write_csv(self, path: Place) -> Path | None:
        """Write the hits CSV. An older file with decisions that are not stored is set aside: that path is returned."""
        from screening.report.hits_csv import write_hits

        return write_hits(self, Path(path))

    def write_report(self, folder: Place, *, runner: Runner | None = None, progress: Progress = silent) -> Path:
        """Write the report's pages, and return the path of the first."""
        from screening.report.pages import write_report

        return write_report(self, Path(folder), runner=runner, progress=progress)


class Catalog:
    """One version of a catalog. Others' changes do not show until `refresh`; its own do at once.

    It is a context manager. Large jobs start local workers by themselves, unless `cluster` says otherwise.
    """

    def __init__(self, snapshot: Snapshot, cluster: Cluster | None, progress: Progress) -> None:
        self.snapshot, self._cluster, self._progress = snapshot, cluster, progress

    @classmethod
    def open(
        cls, path: Place, *, version: int | None = None, cluster: Cluster | None = None, progress: Progress = silent
    ) -> Self:
        """Open the current version, or a retained one."""
        return cls(Snapshot.open(Path(path), version), cluster, progress)

    @classmethod
    def create(cls, path: Place, *, cluster: Cluster | None = None, progress: Progress = silent) -> Self:
        """Open a catalog, making an empty one if there is none."""
        from screening.catalog import changes

        changes.create(Path(path))
        return cls.open(path, cluster=cluster, progress=progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.snapshot.close()

    def __len__(self) -> int:
        return self.snapshot.works

    def refresh(self) -> None:
        """Move on to the current version."""
        self.snapshot = Snapshot.open(self.snapshot.path)

    def info(self) -> "Info":
        """Its counts and versions."""
        from screening.catalog.info import describe

        return describe(self.snapshot)

    def add(
        self, inputs: Inputs, *, metadata: Place | None = None, replace: bool = False, track: str | None = None
    ) -> "Change":
        """Add works. One whose id is taken by other notes is skipped, unless `replace`."""
        from screening.catalog import changes

        works, sources, skipped = _gather(inputs, metadata, track)
        with Runner(self._cluster) as runner:
            given: list[Source | Batch] = [Batch.of(works), *sources] if works else [*sources]
            change = changes.add(self.snapshot.path, given, replace=replace, runner=runner, progress=self._progress)
        self.refresh()
        return _with_skipped(change, skipped)

    def remove(self, ids: str | Iterable[str]) -> "Change":
        """Remove works by id."""
        from screening.catalog import changes

        with Runner(self._cluster) as runner:
            change = changes.remove(self.snapshot.path, ids, runner=runner, progress=self._progress)
        self.refresh()
        return change

    def screen(
        self,
        inputs: Inputs,
        *,
        metadata: Place | None = None,
        track: str | None = None,
        runner: Runner | None = None,
        **settings: Any,
    ) -> Results:
        """Screen works against the catalog. `settings` are the fields of `Settings`, such as `top` and `max_evalue`."""
        from screening.search import engine
        from screening.similarity.methods import spell

        chosen = Settings.of(settings)
        method, (queries, sources, skipped) = spell(chosen.method), _gather(inputs, metadata, track)
        with Runner(self._cluster) as own:
            for batch, unread in read_batches(sources, runner or own, self._progress):
                queries += batch
                skipped += unread
            screened = tuple(
                engine.screen(self.snapshot, queries, chosen, runner=runner or own, progress=self._progress)
            )
        return Results(screened, tuple(skipped), method, self.snapshot.version, self.snapshot.works)

    def check(self, piece: Piece, *, track: str | None = None, **settings: Any) -> Screened:
        """Screen one piece in this process. Raises `InputError` if it cannot be screened."""
        from screening.search import engine

        return next(engine.screen(self.snapshot, [_one(piece, track)], Settings.of(settings)))


def compare(query: Piece, work: Piece, *, method: str = "default", track: str | None = None) -> Hit:
    """How alike two works are, and where. The evalue is the chance that an unrelated work scores as high."""
    from screening.search import pair

    return pair.compare(_one(query, track), _one(work, track), method)


def _one(piece: Piece, track: str | None) -> Work:
    if isinstance(piece, Work):
        return check_work(piece)
    name, works = ("the list", piece) if isinstance(piece, list) else (piece, read(piece, track=track))
    if not all(isinstance(work, Work) for work in works):
        raise InputError("the list holds something other than works: `screening.melody` makes a work from notes")
    if len(works) != 1:
        raise InputError(f"{name} holds {len(works)} works, and one is needed here; `screen` takes any number")
    return check_work(works[0]) if isinstance(piece, list) else works[0]


def _gather(
    inputs: Inputs, metadata: Place | None, track: str | None
) -> tuple[list[Work], list[Source], list[Skipped]]:
    """The valid works among those that were given as such, the sources in the paths, and what is left out."""
    given = [inputs] if isinstance(inputs, str | PathLike | Work) else list(inputs)
    paths = [item for item in given if not isinstance(item, Work)]
    sources, skipped = find_music(paths, metadata=Path(metadata) if metadata else None, track=track)
    works, invalid = check_works(item for item in given if isinstance(item, Work))
    return works, sources, invalid + skipped


def _with_skipped(change: "Change", skipped: list[Skipped]) -> "Change":
    return replace(change, skipped=(*skipped, *change.skipped))
