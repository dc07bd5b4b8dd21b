"""Reviewers' decisions, as they return in later screenings. `screening.cases` keeps them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import pyarrow as pa

from screening.search.hits import Hit, Passage
from screening.search.succession import Kinship, Likeness, Party
from screening.works import Work, column

ESCALATE = "escalate"
CHOICES = (ESCALATE, "licensed", "duplicate", "commonplace", "dismissed")
ABOUT_OWNERS = ("licensed", "duplicate")
"""The decisions that rest on whose works they are, as well as on the notes."""
REOPEN = "reopen"
"""Takes a decision back. An empty cell cannot, since old copies of a CSV are full of them."""

PAIR = pa.schema(
    [
        column("query_id", pa.string(), "The work that was screened."),
        column("query_digest", pa.string(), "A hash of its notes at the time."),
        column("work_id", pa.string(), "The work that it resembled."),
        column("work_digest", pa.string(), "A hash of its notes at the time."),
    ]
)

FindPassages = Callable[[Hit], tuple[Passage, ...]]
OWN_PASSAGES: FindPassages = attrgetter("passages")


class Pair(NamedTuple):
    """Two works with the notes that they had when they were screened."""

    query_id: str
    query_digest: str
    work_id: str
    work_digest: str

    @classmethod
    def of(cls, hit: Hit) -> "Pair":
        return cls(hit.query.id, hit.query.digest, hit.work.id, hit.work.digest)

    def undirected(self) -> "Pair":
        """The same value whichever of the two was the query."""
        return min(self, Pair(self.work_id, self.work_digest, self.query_id, self.query_digest))

    @property
    def notes(self) -> list[str]:
        """The same value for the same two melodies, whatever their ids."""
        return sorted((self.query_digest, self.work_digest))


class View(NamedTuple):
    """What a reviewer had before them. It names the case, and tells whether it has moved on since."""

    pair: Pair
    decision: str = ""
    revision: int | None = 0
    """None in the files of 0.1.0, which did not say."""

    @classmethod
    def of(cls, hit: Hit) -> "View":
        return cls(Pair.of(hit), hit.decision, hit.revision)


class Opinion(NamedTuple):
    """What a reviewer wrote about a pair: a decision, a comment, or both."""

    decision: str = ""
    comment: str = ""

    @classmethod
    def typed(cls, row: dict[str, str]) -> "Opinion":
        """From a spreadsheet's row, without the differences that typing and saving make."""
        return cls(row.get("decision", "").strip().lower(), "\n".join(row.get("comment", "").strip().splitlines()))

    def holds(self, typed: "Opinion") -> bool:
        """Whether this stored opinion has all that was typed."""
        decided = typed.decision in ("", self.decision)
        return decided and all(line.strip() in self.comment for line in typed.comment.splitlines())


@dataclass(frozen=True)
class Precedent:
    """A case, as far as a screening needs it."""

    case: int
    parties: tuple[Party, Party]
    decision: str = ""
    comment: str = ""
    history: tuple[str, ...] = ()
    revision: int = 0
    seen: Likeness | None = None
    """What the reviewer had before them when they decided. None if the case lacks the notes."""

    def kinship(self, hit: Hit) -> Kinship:
        """That of the hit's work which is further from its party."""
        return self._matched(hit)[0]

    def stands_for(self, hit: Hit, passages: FindPassages = OWN_PASSAGES) -> bool:
        """Whether the decision holds for a hit on these works or on their corrections.

        No correction takes an escalation back. Any other decision is in the sender's favour, so it holds only for
        what the reviewer saw.
        """
        kinship, sides = self._matched(hit)
        if self.decision in ("", ESCALATE):
            return True
        other_writers = kinship != Kinship.SAME and not all(party.has_writers_of(work) for party, work in sides)
        if self.decision in ABOUT_OWNERS and other_writers:
            return False
        if all(party.has_notes_of(work) for party, work in sides):
            return True
        if self.seen is None:
            return False
        new = Likeness.of(replace(hit, passages=passages(hit)))
        same_music = all(party.has_notes_of(work) or party.is_drawn_from(work) for party, work in sides)
        return self.seen.covers(new) or (same_music and self.seen.spans(new))

    def _matched(self, hit: Hit) -> tuple[Kinship, list[tuple[Party, Work]]]:
        """Each party with the work that stands for it, whichever of them is the query now."""
        ways = [list(zip(self.parties, works, strict=True)) for works in ((hit.query, hit.work), (hit.work, hit.query))]
        return min(((max(party.kinship(work) for party, work in way), way) for way in ways), key=lambda way: way[0])


@dataclass(frozen=True)
class Decisions:
    """The cases that some queries' hits may belong to."""

    precedents: tuple[Precedent, ...] = ()

    def about(self, queries: Sequence[Work]) -> "Decisions":
        """Only the cases that these queries' hits may belong to."""
        return Decisions(tuple({one.case: one for query in queries for one in self._naming(query).values()}.values()))

    def closest(self, hit: Hit) -> Precedent | None:
        """The case of the hit's two works or, failing that, the latest of those of which they are corrections."""
        ours, theirs = self._naming(hit.query), self._naming(hit.work)
        related = [one for case, one in ours.items() if case in theirs and one.kinship(hit) != Kinship.NONE]
        return min(related, key=lambda one: (one.kinship(hit), -one.case), default=None)

    def apply(self, hit: Hit, passages: FindPassages = OWN_PASSAGES) -> Hit:
        """The hit with its case's history, and with its decision if that stands."""
        if not self.precedents or not (case := self.closest(hit)):
            return hit
        decision, history = case.decision, case.history
        if not case.stands_for(hit, passages):
            decision, history = "", (*history, lapse(case.decision, seen=case.seen is not None))
        return replace(hit, decision=decision, comment=case.comment, history=history, revision=case.revision)

    def _naming(self, work: Work) -> dict[int, Precedent]:
        return self._by_name.get(work.id, {}) | self._by_name.get(work.digest, {})

    @cached_property
    def _by_name(self) -> dict[str, dict[int, Precedent]]:
        """The cases under each of their ids and digests."""
        found: dict[str, dict[int, Precedent]] = {}
        for one in self.precedents:
            for name in (name for party in one.parties for name in (party.id, party.digest)):
                found.setdefault(name, {})[one.case] = one
        return found


FindDecisions = Callable[[Sequence[Work]], Decisions]
"""Gives the cases that some queries' hits may belong to. Only the client calls it."""


def lapse(decision: str, *, seen: bool = True) -> str:
    """Why a case is open again. `seen` is whether it has the notes that were decided on."""
    if not seen:
        return f"open again: a work has changed or is read otherwise, and the notes decided as {decision} were not kept"
    return f"open again: a work has changed since it was decided as {decision}"
