"""What a user chooses about a screening."""

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Self

from screening.errors import UsageError
from screening.search.period import Period

FLAG_EVALUE = 0.01
"""A hit at or below this evalue is flagged: chance would give one such for about one query in a hundred."""
USUAL_TOP, USUAL_COPIES = 10, 3


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The method and the cut-offs."""

    method: str = "default"
    """A method's name, then any parameters: ``"paper length=5 overlap=0.8"``."""
    top: int | None = None
    """The most hits for one stretch of a query. Left out, it is ten, of which three may be copies of one song."""
    max_evalue: float = 0.1
    """Less significant hits are left out. It does not apply to a method without calibration."""
    flag_evalue: float = FLAG_EVALUE
    """A hit at or below this evalue is flagged."""
    exhaustive: bool = False
    """Score every work, with no prefilter."""
    at_least: int = 0
    """This many of a query's best hits are kept whatever their evalue."""
    evidence: bool = True
    """Find each hit's passages. A ranking alone is quicker."""
    prior_art: bool = True
    """Look for other works that contain the passages."""
    arrangements: bool = True
    """Search the textures too, if the method has evalues."""
    unlisted_arrangements: bool = False
    """Also compare the textures of the works that the melody flags, for `Screened.unlisted_arrangements`."""
    period: Period = field(default_factory=Period)
    """Only the works of these dates can be hits. Evalues and prior art are still those of the whole catalog."""

    def __post_init__(self) -> None:
        for name, value, least in (("top", 1 if self.top is None else self.top, 1), ("at_least", self.at_least, 0)):
            if not isinstance(value, Integral) or value < least:
                raise UsageError(f"{name} must be a whole number, {least} or more, not {value!r}")
        for name, evalue in (("max-evalue", self.max_evalue), ("flag_evalue", self.flag_evalue)):
            if not isinstance(evalue, Real) or not evalue > 0:
                raise UsageError(f"{name} must be a number above 0 (inf takes in every hit), not {evalue!r}")

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        """From a caller's keywords, which give the fields of the `Period` one by one."""
        dates = [one.name for one in fields(Period)]
        names = [one.name for one in fields(cls) if one.name != "period"] + dates
        if unknown := sorted(given.keys() - set(names)):
            raise UsageError(f"there is no setting {unknown[0]!r}: the settings are {', '.join(names)}")
        period = Period.of(**{name: given[name] for name in dates if name in given})
        return cls(**{name: value for name, value in given.items() if name not in dates}, period=period)

    @property
    def places(self) -> int:
        """The most hits for one stretch of a query."""
        return self.top or USUAL_TOP

    @property
    def places_per_song(self) -> int:
        """How many of those may be copies of one song."""
        return self.top or USUAL_COPIES
