"""The Python API: the command line's verbs, returning dataclasses and Arrow tables."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from screening.catalog.info import Info
from screening.catalog.snapshot import Snapshot
from screening.cluster import Cluster, Runner
from screening.progress import Progress, silent
from screening.search.excerpts import BarChoice, SecondsChoice
from screening.search.found import LIMIT, Found
from screening.search.hits import Hit, Screened, Screening
from screening.search.period import Day, Period
from screening.search.settings import Settings
from screening.workflows import verbs
from screening.workflows.research import naming
from screening.workflows.verbs import Inputs, OneWork, PathText
from screening.works import Work

if TYPE_CHECKING:
    from screening.cases.store import Cases
    from screening.catalog.changes import Change
    from screening.report.exhibit import Exhibit
    from screening.search.explanation import Explanation
    from screening.workflows.audit.in_python import AuditResults, Sets


@dataclass(frozen=True, eq=False)
class Results(Screening):
    """A screening, with its views."""

    def table(self) -> pa.Table:
        """The hits, with the columns of the CSV."""
        from screening.report.hits_csv import hits_table

        return hits_table(self)

    def write_csv(self, path: PathText) -> Path | None:
        """Write the hits CSV. An older file with decisions that are not stored is set aside: that path is returned."""
        from screening.report.hits_csv import write_hits

        return write_hits(self, Path(path))

    def write_report(self, folder: PathText, *, progress: Progress = silent) -> Path:
        """Write the report's pages, and return the path of the first."""
        from screening.report.pages import write_report

        return write_report(self, Path(folder), progress=progress)


@dataclass(frozen=True, eq=False)
class Findings(Found):
    """The works that contain a phrase or a passage, with their views."""

    def table(self) -> pa.Table:
        """Every work, with the columns of the CSV."""
        from screening.report.found_csv import found_table

        return found_table(self)

    def write_csv(self, path: PathText) -> None:
        from screening.report.csv_file import write_csv

        write_csv(self.table(), path)


class Catalog:
    """One version of a catalog. Others' changes do not show until `refresh`; its own do at once.

    It is a context manager. Large jobs start local workers by themselves, unless `cluster` says otherwise.
    Threads may share one: each call keeps the version that was current when it began.
    """

    def __init__(self, snapshot: Snapshot, cluster: Cluster | None, progress: Progress) -> None:
        self.snapshot, self._cluster, self._progress = snapshot, cluster, progress

    @classmethod
    def open(
        cls, path: PathText, *, version: int | None = None, cluster: Cluster | None = None, progress: Progress = silent
    ) -> Self:
        """Open the current version, or a retained one."""
        return cls(Snapshot.open(Path(path), version), cluster, progress)

    @classmethod
    def create(cls, path: PathText, *, cluster: Cluster | None = None, progress: Progress = silent) -> Self:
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

    def info(self, *, quick: bool = False) -> Info:
        """Its counts and versions and, unless `quick`, how well its evalues hold."""
        with Runner(self._cluster) as runner:
            return verbs.info(self.snapshot, quick=quick, runner=runner, progress=self._progress)

    def add(
        self, inputs: Inputs, *, metadata: PathText | None = None, replace: bool = False, track: str | None = None
    ) -> "Change":
        """Add works. One whose id is taken by other notes is skipped, unless `replace`."""
        with Runner(self._cluster) as runner:
            change = verbs.add(
                self.snapshot.path,
                inputs,
                metadata=metadata,
                track=track,
                replace_taken=replace,
                runner=runner,
                progress=self._progress,
            )
        self.refresh()
        return change

    def remove(self, ids: str | Iterable[str]) -> "Change":
        """Remove works by id."""
        from screening.catalog import changes

        with Runner(self._cluster) as runner:
            change = changes.remove(self.snapshot.path, ids, runner=runner, progress=self._progress)
        self.refresh()
        return change

    def cases(self) -> "Cases":
        """The cases under review. They belong to no version, so they always show as they are now."""
        from screening.cases.store import Cases

        return Cases.open(self.snapshot.path)

    def work(self, id: str) -> Work:
        """The work with this id, to screen or to look at. Raises `InputError` if there is none."""
        return naming.registered(self.snapshot, [id])[0]

    def screen(
        self, inputs: Inputs, *, metadata: PathText | None = None, track: str | None = None, **settings: Any
    ) -> Results:
        """Screen works against the catalog. `settings` are the fields of `Settings`, such as `top` and `max_evalue`."""
        with Runner(self._cluster) as runner:
            screening = verbs.screen(
                self.snapshot,
                inputs,
                Settings.of(settings),
                metadata=metadata,
                track=track,
                runner=runner,
                progress=self._progress,
            )
        return Results(**vars(screening))

    def check(self, piece: OneWork, *, track: str | None = None, **settings: Any) -> Screened:
        """Screen one piece in this process. Raises `InputError` if it cannot be screened."""
        return verbs.check(self.snapshot, piece, Settings.of(settings), track=track)

    def audit(self, generated: "Sets", *, baseline: "Sets | None" = None, **keys: Any) -> "AuditResults":
        """Measure how much sets of pieces copy from the catalog. `keys` are those of the audit's job file."""
        from screening.workflows.audit.in_python import audit

        with Runner(self._cluster) as runner:
            return audit(self.snapshot, generated, baseline, keys, runner, self._progress)

    def find(
        self,
        notes: str | None = None,
        *,
        abc: str | None = None,
        work: OneWork | None = None,
        bars: BarChoice | None = None,
        seconds: SecondsChoice | None = None,
        line: int = 0,
        rhythm: bool = False,
        differences: int = 0,
        since: Day = None,
        before: Day = None,
        dated_only: bool = False,
        limit: int | None = LIMIT,
    ) -> Findings:
        """Every work that contains these note names, this ABC, or these bars or seconds of a work or its id."""
        from screening.workflows.research import phrases

        found = phrases.find(
            self.snapshot,
            notes,
            abc=abc,
            work=work,
            bars=bars,
            seconds=seconds,
            line=line,
            rhythm=rhythm,
            differences=differences,
            period=Period.of(since, before, dated_only),
            limit=limit,
        )
        return Findings(**vars(found))

    def prior_art(self, hit: Hit, passage: int = 0, *, limit: int | None = LIMIT) -> Findings:
        """The works behind the prior-art count of ``hit.passages[passage]``, in this version of the catalog."""
        from screening.workflows.research import pairs

        return Findings(**vars(pairs.prior_art_of(self.snapshot, hit, passage, limit)))

    def explain(
        self, query: OneWork, work_id: str, *, night: PathText | None = None, track: str | None = None, **settings: Any
    ) -> "Explanation":
        """Why a pair is, or is not, listed. `query` may be an id, and `night` is a dated folder of the nightly job."""
        from screening.workflows.research import pairs

        return pairs.explain(self.snapshot, query, work_id, Settings.of(settings), night=night, track=track)

    def exhibit(self, a: OneWork, b: OneWork, **choices: Any) -> "Exhibit":
        """As `screening.exhibit`, with prior art. The two may be ids."""
        from screening.workflows.research import exhibits

        return exhibits.exhibit(a, b, self.snapshot, **choices)


def exhibit(a: OneWork, b: OneWork, **choices: Any) -> "Exhibit":
    """Some bars of two works, to print. `choices` are `bars_a`, `bars_b`, `line_a`, `line_b`, `passage` and `title`."""
    from screening.workflows.research import exhibits

    return exhibits.exhibit(a, b, **choices)


def compare(query: OneWork, work: OneWork, *, method: str = "default", track: str | None = None) -> Hit:
    """How alike two works are, and where. The evalue is the chance that an unrelated work scores as high."""
    return verbs.compare(query, work, method=method, track=track).hits[0]
