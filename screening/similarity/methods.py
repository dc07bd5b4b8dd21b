"""The methods by name. A spec is a name and any parameters: ``"paper length=5 overlap=0.8"``."""

from dataclasses import fields
from typing import Any, get_args

from screening.errors import UsageError
from screening.similarity.default.method import Default
from screening.similarity.method import Method
from screening.similarity.published.baselines import SumCommon, TfIdf, Tversky, Ukkonen
from screening.similarity.published.local import Align
from screening.similarity.published.paper import Paper

DEFAULT = "default"
METHODS: dict[str, Any] = {
    DEFAULT: Default,
    "paper": Paper,
    "align": Align,
    "sum-common": SumCommon,
    "ukkonen": Ukkonen,
    "tfidf": TfIdf,
    "tversky": Tversky,
}
LARGEST = 1000
"""No parameter makes musical sense above this, and float32 scores stay finite below it."""
SMALLEST_FACTOR = 0.001
"""The least for the parameters in `FACTORS`. They multiply a note's costs, so at 0 it would match anything."""
FACTORS = ("downbeat-weight", "passing-weight", "peak-weight", "chord-weight")


def parse(spec: str) -> Method:
    """The method that a spec names."""
    name, *settings = spec.split() or [""]
    if name not in METHODS:
        raise UsageError(f"there is no method {name!r}: choose from {', '.join(METHODS)}")
    kinds, values = _parameters(name), {}
    for setting in settings:
        key, _, text = setting.partition("=")
        key = key.replace("_", "-")
        if key not in kinds:
            owners = [other for other in METHODS if key in _parameters(other)]
            raise UsageError(
                f"method {name} has no option {key!r}: "
                + (f"it is for --method {' or '.join(owners)}" if owners else f"it has {', '.join(kinds) or 'none'}")
            )
        values[key.replace("-", "_")] = _value(key, kinds[key], text)
    method: Method = METHODS[name](**values)
    return method


def spell(spec: str) -> str:
    """A spec with every parameter written out, so that it means the same if a default changes."""
    method, name = parse(spec), spec.split()[0]
    return " ".join([name, *(f"{key}={getattr(method, key.replace('-', '_'))}".lower() for key in _parameters(name))])


def _parameters(name: str) -> dict[str, Any]:
    """The type of each parameter that a user may set. Fields that a method learns from the catalog are left out."""
    return {f.name.replace("_", "-"): f.type for f in fields(METHODS[name]) if f.repr}


def _value(key: str, kind: Any, text: str) -> Any:
    if kind in (int, float):
        least = 1 if kind is int else SMALLEST_FACTOR if key in FACTORS else 0
        try:
            if least <= kind(text) <= LARGEST:
                return kind(text)
        except ValueError:
            pass
        raise UsageError(f"{key} must be a {'whole ' * (kind is int)}number from {least} to {LARGEST}, not {text!r}")
    choices = {"true": True, "false": False} if kind is bool else {choice: choice for choice in get_args(kind)}
    if text.lower() not in choices:
        raise UsageError(f"{key} must be one of {', '.join(choices)}, not {text!r}")
    return choices[text.lower()]
