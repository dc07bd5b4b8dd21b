"""A case's events, and what they add up to."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum


class Kind(StrEnum):
    """What happened to a case."""

    FILED = "filed"
    DECIDED = "decided"
    """With no decision, the earlier one was taken back."""
    CONFLICT = "conflict"
    """Somebody decided without having seen a colleague's decision, or a change of the notes. It did not take effect."""
    COMMENTED = "commented"
    ASSIGNED = "assigned"
    CHANGED = "changed"
    """One of its works was corrected or withdrawn."""
    LAPSED = "lapsed"
    """The decision does not hold for a corrected work."""


class Status(StrEnum):
    """Where a case stands, in the order of the queue."""

    CONFLICT = "conflict"
    OPEN = "open"
    DECIDED = "decided"
    EXPLAINED = "explained"


OPINIONS = (Kind.DECIDED, Kind.CONFLICT, Kind.COMMENTED)


@dataclass(frozen=True)
class Event:
    """One entry of a case's history."""

    kind: Kind
    who: str = ""
    """Empty for what melscreen did by itself."""
    decision: str = ""
    text: str = ""
    """The comment, the assignee, or what changed."""
    revision: int = 0
    """The case's revision after it. Only decisions, conflicts and comments raise it."""
    seen: int = 0
    """The revision that the reviewer had before them."""
    evidence: int | None = None
    """The number of the hit that the case showed then."""
    request: str = ""
    """Tells a retry from a new request."""
    time: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def summary(self) -> str:
        """What happened, in words."""
        ruling = f"decided {self.decision}" if self.decision else "took the decision back"
        return {
            Kind.DECIDED: f"{self.who} {ruling}",
            Kind.CONFLICT: f"conflict: {self.who} {ruling}, but {self.text}",
            Kind.COMMENTED: f"{self.who} commented: {self.text}",
            Kind.ASSIGNED: f"{self.who} " + {"": "released it", self.who: "claimed it"}.get(self.text, self._given),
        }.get(self.kind, self.text)

    @property
    def _given(self) -> str:
        return f"assigned it to {self.text}"

    def __str__(self) -> str:
        return f"{self.time:%Y-%m-%d %H:%M} UTC: {self.summary}"


class History(tuple[Event, ...]):
    """A case's events, the oldest first."""

    def of_kind(self, *kinds: Kind) -> list[Event]:
        return [event for event in self if event.kind in kinds]

    def plus(self, events: Iterable[Event]) -> "History":
        return History((*self, *events))

    @property
    def revision(self) -> int:
        return max((event.revision for event in self), default=0)

    @property
    def ruling(self) -> Event | None:
        """The event whose decision stands."""
        last = self.of_kind(Kind.DECIDED, Kind.LAPSED)[-1:]
        return last[0] if last and last[0].decision else None

    @property
    def decision(self) -> str:
        return self.ruling.decision if self.ruling else ""

    @property
    def conflicts(self) -> list[Event]:
        """Those that nobody has seen and then decided."""
        seen = max((event.seen for event in self.of_kind(Kind.DECIDED)), default=0)
        return [event for event in self.of_kind(Kind.CONFLICT) if event.revision > seen]

    @property
    def comment(self) -> str:
        """All comments. Where there are several, each has its author's name."""
        comments = self.of_kind(Kind.COMMENTED)
        return "\n".join(f"{event.who}: {event.text}" if comments[1:] else event.text for event in comments)

    @property
    def lines(self) -> tuple[str, ...]:
        """What reviewers have said, and what has become of it."""
        return tuple(map(str, self.of_kind(*OPINIONS, Kind.LAPSED)))

    def status(self, *, explained: bool) -> Status:
        if self.conflicts:
            return Status.CONFLICT
        return Status.DECIDED if self.decision else Status.EXPLAINED if explained else Status.OPEN
