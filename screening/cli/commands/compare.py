import json
from pathlib import Path
from typing import Annotated

import typer

from screening.cli.arguments import TrackOption
from screening.cli.console import say
from screening.cli.method_options import with_method_options


@with_method_options
def compare(
    query: Annotated[Path, typer.Argument(metavar="A", help="A file with one work.")],
    work: Annotated[Path, typer.Argument(metavar="B", help="The file to compare it with.")],
    method: str,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the report's pages here.")] = None,
    track: TrackOption = None,
) -> None:
    """Show where two works are alike, without a catalog."""
    from screening import api
    from screening.cli.tables import hit_json, show_hit
    from screening.search.hits import Screened

    hit = api.compare(query, work, method=method, track=track)
    if as_json:
        print(json.dumps({"method": method} | hit_json(hit)))
    else:
        show_hit(hit)
    if report:
        results = api.Results((Screened(hit.query, (hit,)),), (), method, None, 1)
        say(f"The report is at {results.write_report(report)}")
