from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from screening.cli.console import say
from screening.cli.research_output import VersionOption
from screening.errors import UsageError


def exhibit(
    a: Annotated[str, typer.Argument(metavar="A", help="A file with one work or, with --catalog, an id.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The work to compare it with, named alike.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the page and the MusicXML files.")],
    catalog: Annotated[Path | None, typer.Option(help="The catalog, for ids, dates and prior art.")] = None,
    bars_a: Annotated[str | None, typer.Option(help="The bars of A: 5-8, or 7-8,1-2 across a repeat.")] = None,
    bars_b: Annotated[str | None, typer.Option(help="The bars of B.")] = None,
    line_a: Annotated[int | None, typer.Option(min=1, help="The line of A. The first is the melody.")] = None,
    line_b: Annotated[int | None, typer.Option(min=1, help="The line of B.")] = None,
    passage: Annotated[int, typer.Option(min=1, help="The shared passage that is shown where no bars are named.")] = 1,
    title: Annotated[str | None, typer.Option(help="The heading, such as the exhibit's number.")] = None,
    source: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="The file of a catalog's work, if it has moved.")
    ] = None,
    limit: Annotated[int, typer.Option(min=0, help="How many songs of prior art to print; 0 is all.")] = 50,
    version: VersionOption = None,
) -> None:
    """Write an exhibit to print: bars of two works with their lyrics, chords, prior art and sources."""
    from screening.catalog.snapshot import Snapshot
    from screening.workflows.research import exhibits

    if catalog is None and (version is not None or source):
        raise UsageError("--version and --source are about a catalog: name it with --catalog")
    with Snapshot.open(catalog, version) if catalog else nullcontext() as snapshot:
        made = exhibits.exhibit(
            a,
            b,
            snapshot,
            bars_a=bars_a,
            bars_b=bars_b,
            line_a=line_a and line_a - 1,
            line_b=line_b and line_b - 1,
            passage=passage - 1,
            title=title or exhibits.TITLE,
            sources=source or (),
            limit=limit or None,
        )
    page = made.write(out)
    for shown in (made.a, made.b):
        if shown.unread:
            say(f"The file of {shown.excerpt.work.id} {shown.unread}, so it has no lyrics. --source names another.")
    print(f"The exhibit is at {page}, with its bars beside it as MusicXML. Print it from a browser.")
