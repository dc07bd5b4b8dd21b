"""What an audit measures of a set. Each measure is the mean, over its pieces, of a value from 0 to 1."""

from typing import NamedTuple

STRETCH_NOTES = (8, 16, 32, 64)
SHARE_NOTES = 16
"""A piece's copied share counts stretches of at least this many notes. Chance gives most pieces shorter ones."""


class Measure(NamedTuple):
    """One figure of a set."""

    label: str
    field: str
    """The field of a piece's `Finding` that it is taken from."""
    at_least: int = 0
    """If given, a piece counts as 1 where that field reaches this, and otherwise as 0."""


MEASURES = {
    "flag_rate": Measure("Flagged", "flagged"),
    **{f"verbatim_{n}": Measure(f"{n} or more notes verbatim", "verbatim_notes", n) for n in STRETCH_NOTES},
    **{f"near_{n}": Measure(f"{n} or more notes near", "near_notes", n) for n in STRETCH_NOTES[1:]},
    "verbatim_share": Measure("Mean share of notes verbatim", "verbatim_share"),
    "near_share": Measure("Mean share of notes near", "near_share"),
    "flagged_share": Measure("Mean share of notes in flagged passages", "share_copied"),
    "arrangement_rate": Measure("Flagged for its arrangement", "arrangement_notes", 1),
    "arrangement_share": Measure("Mean share of notes in copied arrangements", "arrangement_share"),
    "follow_rate": Measure("Follows its prompt's source", "follows_source"),
}
TESTED = {"verbatim_32": 1 / 2, "near_32": 1 / 6, "flag_rate": 1 / 6, "arrangement_share": 1 / 6}
"""The measures that decide whether a set copies more than the baseline, each with its part of the level of the test.
People seldom share 32 notes verbatim, so a few recited pieces show there first."""
LEVEL = 0.05
