"""Reviewers' decisions, as the catalog keeps them and as they return in later screenings."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from screening.search.hits import Hit
from screening.works import column

if TYPE_CHECKING:
    from screening.catalog.snapshot import Snapshot

RECORD_KIND = "decisions"
CHOICES = ("escalate", "licensed", "duplicate", "commonplace", "dismissed")
REOPEN = "reopen"
"""Takes a decision back. An empty cell cannot, since old copies of a CSV are full of them."""

DECISIONS = pa.schema(
    [
        column("query_id", pa.string(), "The work that was screened."),
        column("query_digest", pa.string(), "A hash of its notes at the time."),
        column("work_id", pa.string(), "The work that it resembled."),
        column("work_digest", pa.string(), "A hash of its notes at the time."),
        column("decision", pa.string(), f"One of {', '.join(CHOICES)}. Empty if the pair is open."),
        column("comment", pa.string(), "The reviewer's comment, or empty."),
        column("reviewer", pa.string(), "Who stored it."),
        column("time", pa.timestamp("ms", "UTC"), "When it was stored. A pair's last row is the one that stands."),
    ]
)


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


class Opinion(NamedTuple):
    """What a reviewer wrote about a pair: a decision, a comment, or both."""

    decision: str = ""
    comment: str = ""

    @classmethod
    def typed(cls, row: dict[str, str]) -> "Opinion":
        """From a spreadsheet's row, without the differences that typing and saving make."""
        return cls(row.get("decision", "").strip().lower(), "\n".join(row.get("comment", "").strip().splitlines()))


@dataclass(frozen=True)
class Decisions:
    """Every opinion on every undirected pair, the oldest first."""

    history: dict[Pair, list[Opinion]]

    def about(self, ids: Iterable[str]) -> "Decisions":
        """Only the decisions on pairs with one of these works."""
        return Decisions({pair: self.history[pair] for id in ids for pair in self._pairs_of.get(id, ())})

    @cached_property
    def _pairs_of(self) -> dict[str, list[Pair]]:
        pairs: dict[str, list[Pair]] = {}
        for pair in self.history:
            for id in (pair.query_id, pair.work_id):
                pairs.setdefault(id, []).append(pair)
        return pairs

    def standing(self, pair: Pair) -> Opinion:
        """The pair's last opinion, which is empty if it has none."""
        return self.history.get(pair.undirected(), [Opinion()])[-1]

    def apply(self, hit: Hit) -> Hit:
        """The hit with the decision and comment that stand for its two melodies."""
        opinions = self.history.get(Pair.of(hit).undirected()) if self.history else None
        if not opinions:
            return hit
        return replace(hit, decision=opinions[-1].decision, comment=opinions[-1].comment, revision=len(opinions))


def load_decisions(snapshot: "Snapshot") -> Decisions:
    """The decisions stored in one version of a catalog."""
    history: dict[Pair, list[Opinion]] = {}
    if (records := snapshot.records(RECORD_KIND)) is not None:
        for *pair, decision, comment in zip(
            *records.select(Pair._fields + Opinion._fields).to_pydict().values(), strict=True
        ):
            history.setdefault(Pair(*pair).undirected(), []).append(Opinion(decision, comment))
    return Decisions(history)
