"""What the cases are told when one of their works changes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Correction:
    """What became of a registered work."""

    id: str
    digest: str
    text: str
    """For the history."""
    new_id: str
    new_title: str | None = None
