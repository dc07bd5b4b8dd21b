import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from screening.cli.console import finish, progress_bars, say

FOLDER = "melscreen-demo"


def demo(
    folder: Annotated[Path | None, typer.Argument(help=f"Where to put its files. By default ./{FOLDER}.")] = None,
) -> None:
    """Build a small catalog of public-domain tunes, screen new pieces against it, and write a report."""
    say("Building a small catalog and screening new pieces. The first run also compiles melscreen's kernels.")
    import tempfile

    from screening.cli.tables import show_screening
    from screening.workflows.demo import run_demo

    if folder is None:
        folder = Path(FOLDER if os.access(".", os.W_OK) else tempfile.mkdtemp(prefix=f"{FOLDER}-"))
    with progress_bars() as progress:
        done = run_demo(folder, progress=progress)
    print("\nWhat is in the new pieces:")
    for piece in done.pieces:
        print(f"  {piece.id:16}{piece.about}")
    print("\nWhat the screening found:\n")
    show_screening(done.screening)
    print(f"\nNext, open the report to see and hear the passages:\n  {done.report.resolve().as_uri()}")
    print(f"The same hits are in {done.hits}, for a spreadsheet. To screen the pieces again, or files of your own:")
    print(f"  {shlex.join(['melscreen', 'screen', str(done.catalog), str(done.new)])}")
    finish(done.screening.skipped)
