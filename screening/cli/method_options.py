"""The options that choose a method and set its parameters. `screening.similarity.methods` checks them."""

from typing import Annotated, Any

import typer

from screening.cli.option_groups import option_group


def _option(description: str, *names: str) -> Any:
    return typer.Option(*names, help=description, rich_help_panel="Options of the published methods")


def _spec(
    method: Annotated[
        str, typer.Option(help="default, or a published one: paper, align, sum-common, ukkonen, tfidf, tversky.")
    ] = "default",
    length: Annotated[int | None, _option("paper: notes in a segment. Baselines: intervals in an n-gram.")] = None,
    overlap: Annotated[float | None, _option("paper: the share of a segment that the next one repeats.")] = None,
    weight: Annotated[str | None, _option("paper: an edge's weight: log-exponential, linear or inverse.")] = None,
    whole: Annotated[bool | None, _option("paper: whole melodies' edit distance, with no matching.", "--whole")] = None,
    pitch: Annotated[
        str | None, _option("paper, align: relative, contour, absolute, signed, exact, modulo or directed.")
    ] = None,
    duration: Annotated[str | None, _option("paper, align: relative, contour or absolute.")] = None,
    cost: Annotated[str | None, _option("paper, align: of a changed pitch: distance, unit or consonance.")] = None,
    duration_weight: Annotated[float | None, _option("paper, align: the cost of a difference in duration.")] = None,
    downbeat_weight: Annotated[float | None, _option("paper, align: the weight of notes on strong beats.")] = None,
    passing_weight: Annotated[float | None, _option("align: the weight of passing notes.")] = None,
    peak_weight: Annotated[float | None, _option("align: the weight of the contour's top and bottom notes.")] = None,
    chord_weight: Annotated[float | None, _option("align: the weight of chord notes, where harmony is given.")] = None,
    mismatch: Annotated[float | None, _option("align: the penalty for a wholly different pitch.")] = None,
    gap: Annotated[float | None, _option("align: the penalty for an added or dropped note.")] = None,
    rests: Annotated[bool | None, _option("align: take rests as symbols.", "--rests/--no-rests")] = None,
    normalise: Annotated[str | None, _option("align: allow for lengths: none, shorter, mean or chance.")] = None,
) -> str:
    given = {name: value for name, value in locals().items() if value is not None and name != "method"}
    from screening.similarity.methods import spell

    return spell(" ".join([method, *(f"{name}={value}" for name, value in given.items())]))


with_method_options = option_group("method", _spec)
"""Gives a command with a ``method: str`` parameter these options, and passes it their spec, spelled in full."""
