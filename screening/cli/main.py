"""The `melscreen` command."""

import os
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated

import typer

from screening import __version__
from screening.cli.console import run_command

COMMANDS = {
    "Screening": ("demo", "screen", "compare", "inspect"),
    "Reviewing": ("review", "cases", "case", "database"),
    "The desk and the API": ("serve", "login", "logins", "revoke"),
    "Research": ("find", "prior_art", "explain", "exhibit"),
    "The catalog": ("add", "remove", "info", "verify", "compact", "reindex"),
    "Jobs": ("run", "replay", "evaluate"),
    "Intake": ("waiting", "settle", "claims", "confirm"),
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for _panel, _names in COMMANDS.items():
    for _name in _names:
        app.command(rich_help_panel=_panel)(getattr(import_module(f"screening.cli.commands.{_name}"), _name))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"melscreen {__version__}")
        raise typer.Exit


@app.callback()
def melscreen(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Screen melodies against a catalog for copying. Start with `melscreen demo`."""


def main() -> None:
    for library in ("OMP", "OPENBLAS"):  # Dask supplies the parallelism.
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # The locale's may lack a title's script.
    run_command(app)
