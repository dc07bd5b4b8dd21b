"""A phrase to look for, and how closely a work must have it."""

from dataclasses import dataclass

from screening.errors import UsageError
from screening.notes import Line

LEAST_NOTES, MOST_NOTES = 3, 1000
MOST_DIFFERENCES = 8


@dataclass(frozen=True, eq=False)
class Phrase:
    """It is found in any key and at any tempo. Rests are passed over."""

    notes: Line
    name: str
    """What the user asked for, in words."""
    any_octave: bool = False
    """Each note may lie in any octave."""
    rhythm: bool = False
    """Each wait from one note to the next must have the same ratio to the wait before."""
    differences: int = 0
    """How many notes may be changed, added or dropped. With `rhythm`, they may only be changed."""

    def __post_init__(self) -> None:
        if not LEAST_NOTES <= (count := len(self.notes)) <= MOST_NOTES:
            advice = "; `screen` takes a whole piece" * (count > MOST_NOTES)
            raise UsageError(f"a phrase has {LEAST_NOTES} to {MOST_NOTES:,} notes, and this has {count:,}{advice}")
        most = min((count - 2) // 3, MOST_DIFFERENCES)  # With more, nearly every work would match.
        if not isinstance(self.differences, int) or not 0 <= self.differences <= most:
            raise UsageError(
                f"a phrase of {count} notes allows {f'0 to {most}' if most else 'no'} differences, not "
                f"{self.differences!r}: the first needs 5 notes, and each further one 3 more"
            )
