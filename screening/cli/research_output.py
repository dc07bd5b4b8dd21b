"""Lists of works as the command line shows and writes them."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from screening.cli.console import console, printable, say
from screening.cli.option_groups import option_group
from screening.errors import UsageError
from screening.reading.text import first_few

if TYPE_CHECKING:
    from screening.search.found import Found

PageOption = Annotated[Path | None, typer.Option(metavar="HTML", help="Write the result as a page.")]
NightOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A night's dated folder: use its version, settings and new works.")
]
VersionOption = Annotated[int | None, typer.Option(metavar="N", help="A retained version of the catalog.")]
QueryArgument = Annotated[str, typer.Argument(help="An id in the catalog or the night, or a file with one work.")]
WorkArgument = Annotated[str, typer.Argument(help="The id of the catalog's work.")]


@dataclass(frozen=True)
class Listing:
    """Where a list goes, and how many of its works are looked into."""

    out: Path | None
    page: Path | None
    asked_limit: int | None

    @property
    def limit(self) -> int | None:
        from screening.search.found import LIMIT

        return LIMIT if self.asked_limit is None else self.asked_limit or None

    def show(self, found: "Found") -> None:
        from screening.report.csv_file import write_csv
        from screening.report.found_csv import found_table
        from screening.report.research_wording import found_summary

        to_stdout = self.out == Path("-")
        if self.out:
            write_csv(found_table(found), sys.stdout if to_stdout else self.out)
        if self.page:
            write_page(self.page, heading="Works that contain it", found=found)
        if not to_stdout:
            _print_first(found)
        (say if to_stdout else print)(printable("\n".join(found_summary(found))))


def _listing(
    out: Annotated[Path | None, typer.Option(metavar="CSV", help="Write every work here; - is stdout.")] = None,
    page: PageOption = None,
    limit: Annotated[
        int | None, typer.Option(min=0, show_default="500", help="How many works are looked into; 0 is all.")
    ] = None,
) -> Listing:
    check_csv(out)
    check_page(page)
    return Listing(out, page, limit)


with_listing_options = option_group("listing", _listing)
"""Gives a command with a ``listing: Listing`` parameter these options."""


def check_csv(out: Path | None) -> None:
    from screening.reading.formats import format_of

    if out and (format_of(out) or out.is_dir()):
        raise UsageError(f"--out writes a CSV, and {out} is a folder or is named as music: give a name such as x.csv")


def check_page(page: Path | None) -> None:
    if page and (page.suffix.lower() not in (".html", ".htm") or page.is_dir()):
        raise UsageError(f"--page writes HTML, so give {page} a name that ends in .html")


def write_page(page: Path, **values: object) -> None:
    from screening.report.files import replacing
    from screening.report.templating import render

    with replacing(page) as stream:
        stream.write(render("report/templates/finding.html", **values))


def _print_first(found: "Found") -> None:
    from rich.table import Column

    from screening.cli.tables import MAX_ROWS, plain_table, work_label
    from screening.report.research_wording import places
    from screening.report.wording import counted

    table = plain_table(
        Column("song", justify="right"),
        Column("registered", no_wrap=True),
        Column("work", overflow="fold"),
        Column(
            "bars or time" if any(not p.span.bars for w in found.works for p in w.places) else "bars", overflow="fold"
        ),
    )
    for number, (work, *copies) in enumerate(found.songs[:MAX_ROWS], 1):
        remarks = ["[public domain]"] * work.public_domain
        remarks += [f"and {counted(len(copies), 'copy', 'copies')}: {first_few([c.id for c in copies])}"] * bool(copies)
        label = work_label(work.id, work.title, *map(printable, remarks))
        table.add_row(str(number), str(work.registered or "undated"), label, printable(places(work, "-")))
    if found.songs:
        console().print(table)
    if more := found.count - sum(map(len, found.songs[:MAX_ROWS])):
        print(f"... and {counted(more, 'more work')}. The CSV that --out writes has them all.")
