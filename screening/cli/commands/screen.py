import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument, TrackOption
from screening.cli.cluster_options import with_cluster_options
from screening.cli.console import Exit, finish_with, progress_bars, say
from screening.cli.method_options import with_method_options
from screening.cli.period_options import with_period_options
from screening.cluster import Cluster, Runner
from screening.errors import UsageError
from screening.report import wording
from screening.search.period import Period
from screening.search.settings import Settings

STDOUT = Path("-")


@with_cluster_options
@with_method_options
@with_period_options
def screen(
    catalog: CatalogArgument,
    method: str,
    cluster: Cluster,
    period: Period,
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH...", help="Music files, folders, archives, melody tables or data sets."),
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", metavar="ID...", help="Screen these works of the catalog, not files.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="CSV", help="Write the ranked hits here; - is stdout.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the report's pages here.")] = None,
    top: Annotated[
        int | None,
        typer.Option(help="The most hits for one stretch of a query.", show_default="10, with 3 copies of one song"),
    ] = Settings.top,
    max_evalue: Annotated[
        float, typer.Option(help="Leave out hits that chance gives more often.")
    ] = Settings.max_evalue,
    exhaustive: Annotated[bool, typer.Option("--exhaustive", help="Skip the prefilter.")] = False,
    metadata: Annotated[Path | None, typer.Option(metavar="CSV", help="The queries' ids, writers and dates.")] = None,
    track: TrackOption = None,
    file_cases: Annotated[bool, typer.Option("--file-cases", help="Put the hits in the queue of cases.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
    fail_on_flag: Annotated[
        bool, typer.Option("--fail-on-flag", help="Exit with 4 if a query is flagged, or is in the catalog.")
    ] = False,
) -> None:
    """Find the catalog's works that these melodies resemble."""
    from screening.catalog.snapshot import Snapshot
    from screening.cli.tables import show_screening
    from screening.report.hits_csv import write_hits
    from screening.report.hits_json import screening_json
    from screening.workflows import verbs
    from screening.workflows.research.naming import registered

    if as_json and out == STDOUT:
        raise UsageError("--json and --out - both write to stdout: give --out the name of a file")
    if fail_on_flag and method != Settings.method:
        raise UsageError("--fail-on-flag needs evalues, which only the default method gives")
    if not (inputs or ids):
        raise UsageError("name the files to screen, or works of the catalog with --id")
    ids, paths = ([*ids, *(inputs or ())], []) if ids else ([], list(map(Path, inputs or ())))
    _check_outputs(out, report, [*paths, *filter(None, [metadata])])
    settings, page = Settings(method=method, top=top, max_evalue=max_evalue, exhaustive=exhaustive, period=period), None
    with Runner(cluster) as runner, progress_bars() as progress, Snapshot.open(catalog) as snapshot:
        queries = registered(snapshot, ids) if ids else paths
        results = verbs.screen(
            snapshot, queries, settings, metadata=metadata, track=track, runner=runner, progress=progress
        )
        if file_cases:
            from screening.cases.store import Cases

            say(f"The hits are in {wording.counted(len(Cases.open(catalog).file(results)), 'case')}.")
        if out and out != STDOUT and (kept := write_hits(results, out)):
            say(wording.set_aside(out, kept))
        if report:
            from screening.report.pages import write_report

            page = write_report(results, report, runner=runner, progress=progress)
    if out == STDOUT:
        write_hits(results, sys.stdout)
        say(wording.summary(results))
    elif as_json:
        print(json.dumps(screening_json(results)))
        say(wording.summary(results))
    else:
        show_screening(results)
    if page:
        say(f"The report is at {page}")
    try:
        finish_with((screened.query for screened in results.queries), results.skipped)
    finally:  # A flag outranks skipped inputs.
        if fail_on_flag and any(screened.flagged for screened in results.queries):
            raise typer.Exit(Exit.OVER_THRESHOLD)


def _check_outputs(out: Path | None, report: Path | None, inputs: list[Path]) -> None:
    """Refuse now what could not be written after a long run."""
    from screening.reading.formats import format_of

    if out and format_of(out):  # As after `--out inbox/*.mid`.
        raise UsageError(f"--out writes a CSV, and {out} is named as music: give a name such as hits.csv")
    if out and (out.is_dir() or not next(filter(Path.exists, out.absolute().parents)).is_dir()):
        raise UsageError(f"cannot write {out}: --out takes the name of a file, in a folder")
    if out and out.resolve() in map(Path.resolve, inputs):
        raise UsageError(f"{out} is one of the inputs: give --out another name")
    if report:
        from screening.report.pages import check_report_folder

        check_report_folder(report)
