"""The options that say where a command's work runs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from screening.cli.option_groups import option_group
from screening.cluster.settings import Cluster


def _option(help: str, metavar: str, **options: Any) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Cluster", show_default=False, **options)


def _file(help: str) -> Any:
    return _option(help, "FILE", exists=True, dir_okay=False)


def _cluster(
    workers: Annotated[int | None, _option("Use N cores. By default, as many as the job gains from.", "N")] = None,
    scheduler: Annotated[str | None, _option("Run on this Dask scheduler's workers.", "ADDRESS")] = None,
    tls_ca_file: Annotated[Path | None, _file("The certificate of the cluster's authority.")] = None,
    tls_cert: Annotated[Path | None, _file("This client's certificate.")] = None,
    tls_key: Annotated[Path | None, _file("This client's private key.")] = None,
) -> Cluster:
    return Cluster(workers, scheduler, tls_ca_file, tls_cert, tls_key)


with_cluster_options = option_group("cluster", _cluster)
