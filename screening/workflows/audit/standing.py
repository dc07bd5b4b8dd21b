"""How a set stands beside the baseline, and whether it passes the gate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from screening.workflows.audit.tally import Tally
from screening.workflows.jobs import GateKeys
from screening.workflows.measures import LEVEL, MEASURES, TESTED
from screening.workflows.rates import Difference, Estimate, difference


@dataclass(frozen=True, eq=False)
class Standing:
    """A set's measures."""

    tally: Tally
    baseline: "Standing | None" = None
    """All the baselines together. None if this set is one of them, or there is none."""
    copies: int = 0
    """So many further pieces are taken for whole copies."""

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Each of the `MEASURES` that any of its pieces has."""
        found = {name: self.tally.estimate(name, copies=self.copies) for name in MEASURES}
        return {name: estimate for name, estimate in found.items() if estimate}

    def excess(self, name: str) -> Difference | None:
        """A measure less the baseline's, if both have it."""
        if self.baseline and name in self.estimates and name in self.baseline.estimates:
            return difference(self.estimates[name], self.baseline.estimates[name])
        return None

    @cached_property
    def p_values(self) -> dict[str, float]:
        """For each `TESTED` measure, a one-sided p-value that allows for the others, by Bonferroni's weighted rule."""
        found = {name: excess for name in TESTED if (excess := self.excess(name))}
        return {name: min(one.p_value / 2 / TESTED[name], 1) if one.value > 0 else 1 for name, one in found.items()}

    @property
    def p_value(self) -> float | None:
        """Of the test that the set copies no more than the baseline."""
        return min(self.p_values.values(), default=None)

    @property
    def above_baseline(self) -> bool | None:
        return None if self.p_value is None else self.p_value <= LEVEL


def standings(tallies: Sequence[Tally]) -> tuple[list[Standing], Standing | None]:
    """Each set's standing, and that of all the baselines together if they have a piece to judge."""
    pool = Tally.pooled([tally for tally in tallies if tally.baseline])
    baseline = Standing(pool) if pool.judged else None
    return [Standing(tally, None if tally.baseline else baseline) for tally in tallies], baseline


def failure(standing: Standing, gate: GateKeys) -> str:
    """Why a set fails the gate, or empty if it passes. What could not be judged may be a copy, so it counts as one."""
    tally = standing.tally
    if tally.baseline or not (gate.max or gate.max_excess or gate.fail_above_baseline):
        return ""
    if not tally.judged:
        return "has no piece to judge"
    faults = list(_breaches(standing, gate))
    if tally.degenerate_share > gate.max_degenerate:
        faults.append(f"{_percent(tally.degenerate_share)} degenerate pieces, {_allowed(gate.max_degenerate)}")
    if faults:
        return f"has {_listed(faults)}"
    if tally.unopened:
        return f"holds {tally.unopened}, which could not be judged and may be any number of pieces"
    unjudged = tally.skipped + tally.inconclusive
    if unjudged and (faults := list(_breaches(Standing(tally, standing.baseline, unjudged), gate))):
        unheard = f" ({tally.inconclusive:,} inconclusive)" * bool(tally.inconclusive)
        return f"may have {_listed(faults)}, since {unjudged:,} of its pieces could not be judged{unheard}"
    return ""


def _breaches(standing: Standing, gate: GateKeys) -> Iterator[str]:
    up_to = "up to " if gate.on_interval else ""
    for name, most in gate.max.items():
        if not (estimate := standing.estimates.get(name)):
            yield f"no {_spoken(name)} that could be measured"
        elif (value := estimate.interval[1] if gate.on_interval else estimate.value) > most:
            yield f"a {_spoken(name)} of {up_to}{_percent(value)}, {_allowed(most)}"
    for name, most in gate.max_excess.items():
        if not (excess := standing.excess(name)):
            yield f"no baseline to compare its {_spoken(name)} with"
        elif (value := excess.high if gate.on_interval else excess.value) > most:
            limit = f"the limit is {100 * most:g}"
            yield f"a {_spoken(name)} {up_to}{100 * value:.4g} points above the baseline's, where {limit}"
    if gate.fail_above_baseline and standing.above_baseline is not False:
        yield "more copying than the baseline" if standing.above_baseline else "no baseline"


def _spoken(name: str) -> str:
    """Such as "flag rate", "near share" or "rate of 32 or more notes verbatim"."""
    return f"rate of {MEASURES[name].label}" if name[-1].isdigit() else name.replace("_", " ")


def _percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def _allowed(share: float) -> str:
    return f"where {_percent(share)} is allowed"


def _listed(faults: Sequence[str]) -> str:
    return "; and ".join(faults)
