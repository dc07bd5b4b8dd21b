import json
from pathlib import Path
from typing import Annotated

import typer

from screening.cli.arguments import TrackOption
from screening.cli.console import finish_with, say
from screening.cli.method_options import with_method_options


@with_method_options
def compare(
    query: Annotated[
        Path, typer.Argument(metavar="A", help="A file with one work, or one of several: book.abc#3, set.zip/song.mid.")
    ],
    work: Annotated[Path, typer.Argument(metavar="B", help="The work to compare it with, named alike.")],
    method: str,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the report's pages here.")] = None,
    track: TrackOption = None,
) -> None:
    """Show where two works are alike, without a catalog."""
    from screening.cli.tables import show_hit
    from screening.report.hits_json import hit_json
    from screening.workflows import verbs

    screening = verbs.compare(query, work, method=method, track=track)
    if as_json:
        print(json.dumps({"method": method} | hit_json(screening.hits[0])))
    else:
        show_hit(screening.hits[0])
    if report:
        from screening.report.pages import write_report

        say(f"The report is at {write_report(screening, report)}")
    finish_with([screening.hits[0].query, screening.hits[0].work])
