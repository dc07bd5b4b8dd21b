import os
import secrets
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from screening.cli.arguments import CatalogArgument
from screening.cli.console import say
from screening.errors import MelscreenError
from screening.server.options import PORT, RATE, Options

if TYPE_CHECKING:
    from screening.server.service import Service


def serve(
    catalog: CatalogArgument,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = PORT,
    host: Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs --url.")] = Options.host,
    url: Annotated[str, typer.Option(help="The https address at which other machines reach it.")] = "",
    tls_cert: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="Its certificate.")] = None,
    tls_key: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="That certificate's key.")] = None,
    nights: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="The nightly job's results, for explaining.")
    ] = None,
    workers: Annotated[int, typer.Option(min=1, help="How many processes screen at once.")] = Options.workers,
    rate: Annotated[int, typer.Option(min=1, help="The most requests a second for each login.")] = RATE,
) -> None:
    """Start the review desk and the HTTP API. They take a login's token, or the one in MELSCREEN_TOKEN."""
    try:
        from screening.server import run
    except ModuleNotFoundError as error:
        raise MelscreenError(f"the server needs {error.name}: pip install 'melscreen[serve]'") from error

    token = os.environ.get("MELSCREEN_TOKEN", "").strip()
    # A token is shown only to a person at a terminal, since any other output may end up in a log.
    made = secrets.token_urlsafe(32) if not (token or url) and sys.stderr.isatty() else ""

    def listening(service: "Service") -> None:
        address, login = service.options.address, shlex.join(["melscreen", "login", str(catalog), "Your name"])
        say(f"The desk is at {address}/ and the API is described at {address}/docs. Ctrl-C stops them.")
        if made:
            say(f"This link logs you in until then:\n  {address}/login#{made}\nFor a login of your own: {login}")
        elif not (token or service.logins.all()):
            say(f"Nobody can log in yet. Leave this running, and make a login with:\n  {login}")

    options = Options(
        host=host,
        port=port,
        url=url,
        token=token or made,
        nights=nights,
        workers=workers,
        rate=rate,
        tls_cert=tls_cert,
        tls_key=tls_key,
    )
    run.serve(catalog, options, listening)
