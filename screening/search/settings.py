"""What a user chooses about a screening."""

from dataclasses import dataclass

from screening.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The method and the cut-offs."""

    method: str = "default"
    """A method's name, then any parameters: ``"paper length=5 overlap=0.8"``."""
    top: int = 10
    """The most hits for one query."""
    max_evalue: float = 0.1
    """Less significant hits are left out. It does not apply to a method without calibration."""
    exhaustive: bool = False
    """Score every work, with no prefilter."""
    at_least: int = 0
    """This many of a query's best hits are kept whatever their evalue."""
    evidence: bool = True
    """Find each hit's passages. A ranking alone is quicker."""
    prior_art: bool = True
    """Look for other works that contain the passages."""

    def __post_init__(self) -> None:
        if self.top < 1:
            raise UsageError(f"top must be 1 or more, not {self.top}")
        if self.at_least < 0:
            raise UsageError(f"at_least must be 0 or more, not {self.at_least}")
        if not self.max_evalue > 0:
            raise UsageError(f"max-evalue must be above 0 (inf keeps every hit), not {self.max_evalue}")
