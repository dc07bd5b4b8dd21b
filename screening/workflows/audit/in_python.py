"""An audit that a program asks for. It returns Arrow tables, and writes no file unless it is told to."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from screening.catalog.snapshot import Snapshot
from screening.cluster import Runner
from screening.errors import UsageError
from screening.progress import Progress, silent
from screening.reading.in_memory import Music, is_music
from screening.report.csv_file import write_csv
from screening.report.pages import INDEX, check_folder
from screening.workflows.audit import tables
from screening.workflows.audit.listing import InMemory, Listing, Stored, with_baseline
from screening.workflows.audit.pages import PIECES_FILE, summary, write_results
from screening.workflows.audit.results import Audit
from screening.workflows.audit.sets import PieceSet, find_sets
from screening.workflows.jobs import AuditKeys, ReadingKeys, SetKeys, checked
from screening.workflows.ledger import unsaved_ledger
from screening.works import Skipped, Work

OneSet = PathLike[str] | str | Iterable[Music | Work]
"""A path as in a job file, or pieces."""
Sets = OneSet | Mapping[str, OneSet]


@dataclass(frozen=True, eq=False)
class AuditResults:
    """The tables have the columns of the CSV files with their names."""

    pieces: pa.Table = field(repr=False)
    rates: pa.Table = field(repr=False)
    measures: pa.Table = field(repr=False)
    shares: pa.Table = field(repr=False)
    most_copied: pa.Table = field(repr=False)
    skipped: tuple[Skipped, ...]
    failures: dict[str, str]
    """The name of each set that fails the gate, with the reason."""
    summary: str = field(repr=False)
    """For a model card, in Markdown."""
    _audit: Audit = field(repr=False)

    def write(self, folder: PathLike[str] | str, *, progress: Progress = silent) -> Path:
        """Write the tables, the plots and the pages as the job does, and return the path of the first page."""
        check_folder(folder := Path(folder), audit=True)
        write_csv(self.pieces, folder / PIECES_FILE)
        with Runner() as runner:
            write_results(self._audit, folder, runner, progress)
        return folder / INDEX


def audit(
    snapshot: Snapshot,
    generated: Sets,
    baseline: Sets | None,
    given: dict[str, Any],
    runner: Runner,
    progress: Progress,
) -> AuditResults:
    """`given` has the keys of a job file. Its `prompts` may also be an Arrow table."""
    prompts = given.pop("prompts") if isinstance(given.get("prompts"), pa.Table) else None
    keys = checked(AuditKeys, given)
    listings = [*_listings(generated, keys, prompts, baseline=False)]
    if not listings:
        raise UsageError("there is no generated set: give a path, or pieces")
    listings += _listings({} if baseline is None else baseline, keys, None, baseline=True)
    found = Audit(snapshot, keys)
    with unsaved_ledger(snapshot, keys.settings()) as ledger:
        rows = found.examine(with_baseline(listings, snapshot, keys.baseline_sample), ledger, runner, progress)
        pieces = pa.concat_tables(tables.pieces_tables(rows))
    return AuditResults(
        pieces,
        tables.rates_table(found),
        tables.measures_table(found),
        tables.shares_table(found),
        tables.most_copied_table(found),
        tuple(found.skipped),
        found.failures,
        summary(found),
        found,
    )


def _listings(sets: Sets, keys: AuditKeys, prompts: pa.Table | None, *, baseline: bool) -> Iterator[Listing]:
    def with_prompts(pieces: PieceSet) -> PieceSet:
        return pieces if prompts is None else replace(pieces, prompts=prompts)

    for name, given in sets.items() if isinstance(sets, Mapping) else [("", sets)]:
        if isinstance(given, str | PathLike):
            entry = [checked(SetKeys, {"path": Path(given), "name": str(name)})]
            found = find_sets([], entry, keys) if baseline else find_sets(entry, [], keys)
            yield from (Stored(with_prompts(pieces)) for pieces in found)
        elif is_music(given) or not isinstance(given, Iterable):
            raise UsageError("a set is a path, or a list of pieces: put a single piece in a list")
        else:
            name = str(name) or ("baseline" if baseline else "generated")
            yield InMemory(with_prompts(PieceSet.of(name, (), ReadingKeys(), keys, baseline=baseline)), given)
