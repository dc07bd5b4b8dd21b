"""The main job in small: a catalog of public-domain tunes, and new pieces of which some borrow from them."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from screening.catalog import changes
from screening.catalog.snapshot import Snapshot
from screening.cluster import Cluster, Runner
from screening.errors import UsageError
from screening.progress import Progress, silent
from screening.reading.sources import Source, find_sources, read_sources
from screening.report.csv_file import write_csv
from screening.report.hits_csv import write_hits
from screening.report.pages import write_report
from screening.search.hits import Screening
from screening.search.settings import Settings
from screening.workflows.demo_tunes import Tune, load_tunes
from screening.workflows.verbs import screen_works

MARKER = ".melscreen-demo"
"""The file by which the demo knows a folder as its own."""


@dataclass(frozen=True)
class Demo:
    """What the demo found, and where it put things."""

    pieces: list[Tune]
    screening: Screening
    new: Path
    catalog: Path
    hits: Path
    report: Path


def run_demo(folder: Path, *, progress: Progress = silent) -> Demo:
    """Write the music into a new folder or one of an earlier demo, register the tunes and screen the new pieces."""
    _take_folder(folder)
    tunes, pieces, settings = load_tunes("tunes"), load_tunes("new"), Settings()
    new, catalog, hits = folder / "new", folder / "catalog", folder / "hits.csv"
    with Runner(Cluster(workers=1)) as runner:
        changes.add(catalog, _written(folder / "tunes", tunes), replace=True, runner=runner, progress=progress)
        queries, skipped = read_sources(_written(new, pieces))
        with Snapshot.open(catalog) as snapshot:
            screening = screen_works(snapshot, list(queries), settings, runner, progress, skipped=skipped)
        write_hits(screening, hits)
        report = write_report(screening, folder / "report", runner=runner, progress=progress)
    return Demo(pieces, screening, new, catalog, hits, report)


def _take_folder(folder: Path) -> None:
    if folder.exists() and not (folder / MARKER).exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists and was not made by the demo; name a new folder: melscreen demo FOLDER")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()


def _written(folder: Path, tunes: list[Tune]) -> list[Source]:
    """Write tunes as MIDI files, with a metadata CSV beside their folder."""
    folder.mkdir(exist_ok=True)
    rows = [{"file": f"{tune.id}.mid", "title": tune.piece.title, "derived_from": tune.derived_from} for tune in tunes]
    for tune, row in zip(tunes, rows, strict=True):
        tune.write_midi(folder / row["file"])
    write_csv(pa.Table.from_pylist(rows), folder.with_suffix(".csv"))
    return find_sources([folder / row["file"] for row in rows], metadata=folder.with_suffix(".csv"))[0]
