"""Gives a night's hits again, from its folder and the version of the catalog that it was screened against."""

from pathlib import Path

from pydantic import ValidationError

from screening.cluster import Runner
from screening.errors import InputError, UsageError
from screening.progress import Progress, silent
from screening.search.hits import Screening
from screening.workflows.nightly.night import Night, only
from screening.workflows.results import RECORD_FILE, Record, write_evidence


def night_at(folder: Path) -> tuple[Path, Night, Record]:
    """The folder that a user names, which may hold late hits, with its night and its own record."""
    folder = (folder.parent if folder.name == RECORD_FILE else folder).resolve()
    try:
        record = Record.read(folder)
    except (FileNotFoundError, NotADirectoryError, ValidationError) as error:
        raise InputError(f"{folder} has no readable {RECORD_FILE}: name a night's dated folder") from error
    if record.job != "nightly":
        raise InputError(f"{folder} holds the results of a job of the kind {record.job!r}: name a night's dated folder")
    return folder, Night(folder if record.only_works is None else folder.parent), record


def replay(
    folder: Path, out: Path, *, catalog: Path | None = None, runner: Runner, progress: Progress = silent
) -> tuple[Screening, Record]:
    """Screen a night's works as it did, and write the hits and the report to `out`. The catalog is not changed."""
    folder, night, record = night_at(folder)
    if (out / RECORD_FILE).exists():
        raise UsageError(f"{out} holds a job's own results, which a replay would overwrite: name another folder")
    with record.open_catalog(catalog or folder / record.catalog) as snapshot:
        out.mkdir(parents=True, exist_ok=True)
        screening = night.screen(snapshot, record.screening.settings(), out, runner, progress)
    if record.only_works is not None:
        screening = only(screening, record.only_works)
    write_evidence(screening, out, runner, progress)
    return screening, record
