"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

CatalogArgument = Annotated[Path, typer.Argument(help="The catalog's folder.", show_default=False)]
PathsArgument = Annotated[
    list[Path], typer.Argument(help="Music files, folders, archives, melody tables or data sets.")
]
TrackOption = Annotated[str | None, typer.Option(help="The name or number of the part with the melody.")]
