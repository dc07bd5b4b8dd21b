"""Whether a work is an earlier one corrected, and whether a reviewer of the earlier one saw what a new hit shows."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from screening.notes import Line
from screening.search.hits import Hit, Span
from screening.search.listing import COPY_SHARE
from screening.search.relations import has_no_other_writers
from screening.search.runs import interval_runs, intervals
from screening.works import Metadata, Work

SHARE_SLACK = 0.05
"""By how much the share of a line that lies in passages may grow, as when a wrong note elsewhere is deleted."""
STEPS_PER_QUARTER = 48
WHOLE_SHARE, GRID_QUARTERS = 0.98, 0.26
"""Lines lie whole within a texture if this share of their notes start so near to one of its notes of their pitch. A
line's timing is rounded, and a texture's is not."""
TIME_SLACK = 0.1
"""By what share the time that passages take up may grow, when another line of the same music is matched."""


class Kinship(IntEnum):
    """What a work is to the one in a case. The closest comes first."""

    SAME = 0
    SUCCESSOR = 1
    """It has taken that work's place."""
    VERSION = 2
    """It has that work's id and most of its melody, and both may still be in use."""
    NONE = 3


@dataclass(frozen=True)
class Party:
    """One of the two works of a case."""

    id: str
    digest: str
    registered: bool = False
    """The catalog had it when the case was filed."""
    gone: bool = False
    """It was registered, and the catalog no longer has these notes under this id."""
    writers: tuple[str, ...] = ()
    source: str = ""
    runs: frozenset[bytes] | None = None
    """The `interval_runs` of its lines. None if the case lacks its notes."""
    texture: str = ""
    """A hash of the notes of all its parts, if they are known."""
    lines: tuple[Line, ...] = ()
    """Its lines, if the notes of its other parts are not known, as in all that 0.1.0 stored."""

    @classmethod
    def of(cls, work: Work) -> "Party":
        facts = work.metadata.writers, work.source, runs_of(work), work.texture_digest
        return cls(work.id, work.digest, False, False, *facts, work.kept_lines if work.texture is None else ())

    def is_drawn_from(self, work: Work) -> bool:
        """Whether its lines lie whole within a work's texture, as when another reader has drawn them from its file."""
        if not (self.lines and work.texture):
            return False
        notes = work.texture.notes()
        pitch, onset = (np.concatenate([getattr(line, name) for line in self.lines]) for name in ("pitch", "onset"))
        apart = max(float(notes.onset.max()), float(onset.max())) + 1
        theirs, ours = np.sort(notes.pitch * apart + notes.onset), pitch.astype(np.float64) * apart + onset
        near = np.searchsorted(theirs, ours + GRID_QUARTERS) > np.searchsorted(theirs, ours - GRID_QUARTERS)
        return bool(near.mean() >= WHOLE_SHARE)

    def has_notes_of(self, work: Work) -> bool:
        """Whether no note is known to differ, in the kept lines or in any other part."""
        return self.digest == work.digest and len({self.texture, work.texture_digest} - {""}) <= 1

    def kinship(self, work: Work) -> Kinship:
        if (self.id, self.digest) == (work.id, work.digest):
            return Kinship.SAME
        if self.gone and (self.id == work.id or self.digest == work.digest):
            return Kinship.SUCCESSOR
        if self.digest == work.digest:  # Only the same file, before it had its id: anybody can send the same notes.
            described_late = not self.registered and self.source == work.source != "" and self.has_writers_of(work)
            return Kinship.SUCCESSOR if described_late else Kinship.NONE
        if self.id != work.id:
            return Kinship.NONE
        if self.runs is None or self.is_drawn_from(work):
            return Kinship.VERSION if self.registered else Kinship.SUCCESSOR
        runs = runs_of(work)
        alike = len(runs & self.runs) >= COPY_SHARE * max(min(len(runs), len(self.runs)), 1)
        return Kinship.VERSION if alike else Kinship.NONE

    def has_writers_of(self, work: Work) -> bool:
        """Whether it named the same writers or none. A work that keeps the id may also leave them out."""
        ours = Metadata(writers=self.writers)
        return has_no_other_writers(ours, work.metadata) or (self.id == work.id and not work.metadata.writers)


@dataclass(frozen=True)
class Likeness:
    """What a hit shows, in a form that does not depend on the key, the place in the work, or which is the query."""

    passages: tuple[tuple[str, str], ...]
    """Each passage's intervals and rhythm, on one side and on the other."""
    shares: tuple[float, float]
    """The share of each side's line that lies in a passage."""
    seconds: tuple[tuple[tuple[float, float], ...], ...] = ()
    """For each side, when its passages start and end."""
    closeness: float = 0.0
    """The share of the passages' notes that are the same."""
    whole: bool = False
    """The passages take up all of both works."""

    @classmethod
    def of(cls, hit: Hit) -> "Likeness":
        query, work = hit.query.lines[hit.query_line], hit.work.lines[hit.work_line]
        spelled = tuple((_spelled(query, passage.query), _spelled(work, passage.work)) for passage in hit.passages)
        seconds = tuple(one.query.seconds for one in hit.passages), tuple(one.work.seconds for one in hit.passages)
        same = sum(len(one.same) for one in hit.passages)
        other = sum(len(one.changed) + len(one.added) + len(one.dropped) for one in hit.passages)
        whole = min(hit.query_share, hit.work_share) >= 1 - SHARE_SLACK
        return cls(spelled, hit.line_shares, seconds, same / max(same + other, 1), whole)

    def spans(self, new: "Likeness") -> bool:
        """Whether a hit between other lines of the same music lies in the same stretches of it, and is no closer."""
        if not (self.seconds and new.passages) or new.closeness > self.closeness + SHARE_SLACK:
            return False
        return self.whole or any(
            all(
                _length(was + now) <= (1 + TIME_SLACK) * _length(was)
                for was, now in zip(self.seconds, way, strict=True)
            )
            for way in (new.seconds, new.seconds[::-1])
        )

    def covers(self, new: "Likeness") -> bool:
        """Whether all that matches in the new hit matched here too, note for note, and is no more of either work."""
        mirror = Likeness(tuple((theirs, ours) for ours, theirs in new.passages), (new.shares[1], new.shares[0]))
        return bool(new.passages) and any(map(self._holds, (new, mirror)))

    def _holds(self, new: "Likeness") -> bool:
        seen = (any(a in ours and b in theirs for ours, theirs in self.passages) for a, b in new.passages)
        return all(seen) and all(now <= was + SHARE_SLACK for now, was in zip(new.shares, self.shares, strict=True))


def runs_of(work: Work) -> frozenset[bytes]:
    return frozenset(run for line in work.kept_lines for run in interval_runs(line.pitch))


def _length(stretches: tuple[tuple[float, float], ...]) -> float:
    """The time that lies in any of them."""
    total, reached = 0.0, -np.inf
    for start, end in sorted(stretches):
        total, reached = total + max(end - max(start, reached), 0), max(end, reached)
    return total


def _spelled(line: Line, span: Span) -> str:
    """Each step from a note to the next, so that a part of a passage is a part of its text."""
    notes = slice(*span.notes)
    steps = np.rint(np.diff(line.onset[notes]) * STEPS_PER_QUARTER).astype(int).tolist()
    return "".join(f"({interval} {step})" for interval, step in zip(intervals(line.pitch[notes]), steps, strict=True))
