"""Chooses the pieces that get pages of evidence, so that every set has its share and no one work takes a set's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from screening.workflows.audit.findings import VERSION, Finding
from screening.workflows.audit.prompts import Prompted
from screening.workflows.audit.tally import Tally
from screening.workflows.audit.verdict import FLAG, PASS

ORDER = (FLAG, VERSION, PASS)
LONG_NOTES = 32
"""A piece that passes gets a page too if it has so many notes verbatim."""
LINKED_WORKS = 10
"""How many of a set's most-copied works its page lists. Each gets a page before any other work."""


class Shown(NamedTuple):
    """A piece for the report."""

    id: str
    """Within its set."""
    piece: Prompted
    finding: Finding


@dataclass
class Shortlist:
    """The pieces of one set that are most worth seeing."""

    tally: Tally
    places: int
    pieces: list[Shown] = field(default_factory=list)

    def offer(self, shown: Shown) -> None:
        verdict = shown.finding.verdict
        if verdict in ORDER and (verdict != PASS or shown.finding.verbatim_notes >= LONG_NOTES):
            self.pieces.append(shown)
            if len(self.pieces) > 2 * self.places:
                self.cut(self.places)

    def cut(self, places: int) -> None:
        """Keep the best, in order: first the most significant piece of each work, then the second, and so on.

        Melodies and arrangements take turns, since their evalues are on different scales.
        """
        linked = {id for (id, _), count in self.tally.most_copied[:LINKED_WORKS] if count > 1}
        turns, of_kind, ranks = Counter[tuple[str, str]](), Counter[object](), {}
        for shown in sorted(self.pieces, key=lambda one: one.finding.evalue or 0.0):
            verdict, work_id = shown.finding.verdict, shown.finding.closest_id
            turns[verdict, work_id] += 1
            rank = ORDER.index(verdict), turns[verdict, work_id], work_id not in linked
            of_kind[rank, shown.finding.found_in] += 1
            ranks[shown] = *rank, of_kind[rank, shown.finding.found_in]
        self.pieces = sorted(ranks, key=ranks.__getitem__)[:places]


def share_out(shortlists: Sequence[Shortlist], places: int) -> None:
    """Cut the lists to so many places in all, which the sets take in turn."""
    rounds = zip_longest(*([number] * len(one.pieces) for number, one in enumerate(shortlists)))
    taken = Counter(islice((number for number in chain.from_iterable(rounds) if number is not None), places))
    for number, shortlist in enumerate(shortlists):
        shortlist.cut(taken[number])
