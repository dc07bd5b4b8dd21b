"""What the audit's plots show. chart.svg draws them."""

from collections.abc import Callable, Sequence
from itertools import cycle
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from screening.reading.folders import holds_many
from screening.reading.suffixes import without_suffix
from screening.workflows.audit import tables
from screening.workflows.audit.results import Audit
from screening.workflows.audit.standing import Standing
from screening.workflows.measures import MEASURES, STRETCH_NOTES

INKS = ("#17559b", "#c55a00", "#00805e", "#a23b8c", "#3b9fd8", "#8a6d00")
"""They differ to colour-blind readers too. More sets than these are shaded from the light of `RAMP` to its dark."""
RAMP = np.array([(150, 200, 235), (8, 30, 88)])
BASELINE_INK = "#5c6675"
MARKS = ("M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0", "M0-6L6 5H-6z", "M0-6L6 0 0 6-6 0z", "M0 6L6-5H-6z")
BASELINE_MARK = "M-4-4h8v8h-8z"
TICKS = {
    0.04: (0, 0.001, 0.005, 0.01, 0.02, 0.04),
    0.25: (0, 0.01, 0.02, 0.05, 0.1, 0.25),
    1.0: (0, 0.01, 0.05, 0.1, 0.25, 0.5, 1),
}
"""For each top of the scale. It is a square-root scale, so that 1% and 50% can both be read."""
SIDE_STEP = 0.025
PROGRESS = ("flag_rate", "verbatim_16", "verbatim_32", "near_32")
MOST_TICKS, TICK_LETTERS, LEGEND_LETTERS = 12, 16, 26


class Point(NamedTuple):
    """`x` is from 0 to 1 across its panel. Without an interval, `low` and `high` are the value."""

    x: float
    value: float
    low: float
    high: float


class Series(NamedTuple):
    """One line. A baseline's is dashed, with hollow marks and a band for its intervals."""

    name: str
    ink: str
    mark: str
    points: list[Point]
    baseline: bool = False


class Panel(NamedTuple):
    """One plot of a chart."""

    title: str
    x_title: str
    x_ticks: list[tuple[float, str]]
    series: list[Series]
    all_marked: bool = True
    """Otherwise only the points at its ticks have marks."""
    slanted: bool = False
    """Its ticks are names, which need more room."""

    @property
    def y_ticks(self) -> tuple[float, ...]:
        most = max((point.high for series in self.series for point in series.points), default=0)
        return next(ticks for top, ticks in TICKS.items() if most <= top)


class Chart(NamedTuple):
    """Panels in two columns."""

    title: str
    panels: list[Panel]


def charts(audit: Audit) -> dict[str, Chart]:
    """By their files' names."""
    found = {"stretches.svg": _stretches(audit), "shares.svg": _shares(audit)}
    return found | {"checkpoints.svg": _checkpoints(audit)} if len(audit.generated) > 1 else found


def _stretches(audit: Audit) -> Chart:
    few = len(audit.generated) <= len(INKS)
    places = np.linspace(0.1, 0.9, len(STRETCH_NOTES)).tolist()
    names = {
        "Verbatim": [f"verbatim_{notes}" for notes in STRETCH_NOTES],
        "Near": [f"near_{notes}" if f"near_{notes}" in MEASURES else f"verbatim_{notes}" for notes in STRETCH_NOTES],
    }

    def panel(kind: str) -> Panel:
        series = _each_set(
            audit, lambda one: [_point(x, one, name) for x, name in zip(places, names[kind], strict=True)]
        )
        ticks = list(zip(places, map(str, STRETCH_NOTES), strict=True))
        return Panel(
            kind, "notes in the longest copied stretch, at least", ticks, (_side_by_side if few else _bare)(series)
        )

    return Chart(f"Pieces with a copied stretch{', with 95% intervals' * few}", list(map(panel, names)))


def _shares(audit: Audit) -> Chart:
    def panel(kind: str) -> Panel:
        def points(standing: Standing) -> list[Point]:
            shares = zip(tables.SHARE_STEPS.tolist(), tables.reaching(standing.tally, kind), strict=True)
            return [Point(step, share, share, share) for step, share in shares]

        ticks = [(step, f"{step:.0%}") for step in (0.05, 0.25, 0.5, 0.75, 1)]
        return Panel(kind.title(), "share of a piece's notes copied, at least", ticks, _each_set(audit, points), False)

    return Chart("Pieces by the share of their notes that is copied", [panel("verbatim"), panel("near")])


def _checkpoints(audit: Audit) -> Chart:
    sets = audit.generated
    places = ((np.arange(len(sets)) + 0.5) / len(sets)).tolist()
    names = [_short(one.tally.name, TICK_LETTERS) for one in sets]
    ticks = list(zip(places, names, strict=True))[:: len(sets) // (MOST_TICKS + 1) + 1]

    def panel(name: str) -> Panel:
        points = [_point(x, one, name) for x, one in zip(places, sets, strict=True) if one.tally.judged]
        series = [Series("generated", INKS[0], MARKS[0], points)]
        if audit.baseline:
            band = [_point(x, audit.baseline, name) for x in (0, 1)]
            series.insert(0, Series("baseline", BASELINE_INK, "", band, baseline=True))
        return Panel(MEASURES[name].label, "", ticks, series, slanted=True)

    return Chart("The sets in order, with 95% intervals", list(map(panel, PROGRESS)))


def _point(x: float, standing: Standing, measure: str) -> Point:
    estimate = standing.estimates[measure]
    return Point(x, estimate.value, *estimate.interval)


def _each_set(audit: Audit, points: Callable[[Standing], list[Point]]) -> list[Series]:
    sets = audit.generated
    series = [
        Series(_short(one.tally.name, LEGEND_LETTERS), ink, mark, points(one))
        for one, ink, mark in zip(sets, _inks(len(sets)), cycle(MARKS), strict=False)
        if one.tally.judged
    ]
    if audit.baseline:
        series.insert(0, Series("baseline", BASELINE_INK, BASELINE_MARK, points(audit.baseline), baseline=True))
    return series


def _side_by_side(series: Sequence[Series]) -> list[Series]:
    """Each moved a little, so that their intervals do not hide each other."""
    return [
        one._replace(
            points=[point._replace(x=point.x + SIDE_STEP * (k - (len(series) - 1) / 2)) for point in one.points]
        )
        for k, one in enumerate(series)
    ]


def _bare(series: Sequence[Series]) -> list[Series]:
    """Without their intervals, since many would hide the lines."""
    return [one._replace(points=[Point(x, value, value, value) for x, value, _, _ in one.points]) for one in series]


def _inks(count: int) -> Sequence[str]:
    if count <= len(INKS):
        return INKS
    return ["#{:02x}{:02x}{:02x}".format(*shade) for shade in np.linspace(RAMP[0], RAMP[1], count, dtype=int)]


def _short(name: str, letters: int) -> str:
    """Checkpoints differ at the end of their names, before any suffix."""
    if len(name) > letters and holds_many(PurePath(name)):
        name = without_suffix(name)
    return name if len(name) <= letters else f"…{name[1 - letters :]}"
