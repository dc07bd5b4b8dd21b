"""The `melscreen` command."""

import importlib
import os
import pkgutil

import typer

from screening.cli import commands
from screening.cli.console import run_command

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def melscreen() -> None:
    """Screen melodies against a catalog for copying."""


for _module in pkgutil.iter_modules(commands.__path__):
    app.command(_module.name)(getattr(importlib.import_module(f"{commands.__name__}.{_module.name}"), _module.name))


def main() -> None:
    for library in ("OMP", "OPENBLAS"):  # Dask supplies the parallelism.
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    run_command(app)
