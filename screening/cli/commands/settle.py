from typing import Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.console import printable
from screening.errors import UsageError


def settle(
    catalog: CatalogArgument,
    items: Annotated[
        list[str], typer.Argument(help="Keys from `melscreen waiting`, or files or folders of the inbox.")
    ],
    approve: Annotated[bool, typer.Option("--approve", help="Do as it asks.")] = False,
    id: Annotated[str | None, typer.Option(metavar="ID", help="Register it as a new work with this id.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Let it replace the work that has its id.")] = False,
    dismiss: Annotated[bool, typer.Option("--dismiss", help="Do nothing, and stop showing it.")] = False,
) -> None:
    """Answer what is waiting. The next run of the nightly job carries the answer out."""
    from screening.reading.text import path_text
    from screening.workflows.nightly import waiting
    from screening.workflows.nightly.waiting import Answer, Choice

    id = path_text(id or "").strip()
    given = {Choice.APPROVE: approve, Choice.REGISTER: id, Choice.REPLACE: replace, Choice.DISMISS: dismiss}
    if len(choices := [choice for choice, value in given.items() if value]) != 1:
        raise UsageError("give one of --approve, --id, --replace and --dismiss")
    for key, what in waiting.settle(catalog, list(map(path_text, items)), Answer(choices[0], id)).items():
        print(printable(f"{key}  {what}"))
