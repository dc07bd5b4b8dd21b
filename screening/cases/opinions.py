"""What a reviewer's decision and comment add to a case's history, given what they had seen of it."""

import hashlib
import json
from dataclasses import dataclass
from functools import partial

from screening.cases.history import Event, History, Kind
from screening.errors import UsageError
from screening.search.decisions import CHOICES, REOPEN, Pair, View

MAX_COMMENT, MAX_NAME = 32_767, 200
"""Characters. A spreadsheet's cell holds no longer comment."""
NOTES_CHANGED = "a work has had other notes since"


@dataclass(frozen=True)
class Entry:
    """A decision, a comment or both, about the case that a reviewer had in view."""

    view: View
    reviewer: str
    decision: str = ""
    """One of `CHOICES`, `REOPEN`, or empty to leave it as it is."""
    comment: str = ""
    request: str = ""
    """Equal for a retry. Left out, a retry is the same reviewer saying the same about the same view."""
    overrules_own: bool = True
    """Whether it replaces a decision in the same name that the view did not show. One name may be several programs."""

    def __post_init__(self) -> None:
        require_name(self.reviewer)
        if self.decision not in ("", REOPEN, *CHOICES):
            raise UsageError(f"{self.decision!r} is not a decision; use {', '.join(CHOICES)} or {REOPEN}")
        if len(self.comment) > MAX_COMMENT:
            raise UsageError(f"a comment may have {MAX_COMMENT:,} characters, and this one has {len(self.comment):,}")

    @property
    def key(self) -> str:
        return hashed(self.request or [self.view, self.reviewer, self.decision, self.comment])


def require_name(name: str) -> None:
    if not name.strip() or len(name) > MAX_NAME or not name.isprintable():
        raise UsageError(f"{name[:MAX_NAME]!r} is no reviewer's name: give one line of up to {MAX_NAME} characters")


def hashed(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def events_for(entry: Entry, history: History, pair: Pair, evidence: int | None) -> list[Event]:
    """What an entry adds to the case that now has this pair and evidence. Nothing, if it has been stored before."""
    if any(event.request == entry.key for event in history):
        return []
    seen, stale_notes = revision_seen(entry.view, history), entry.view.pair.notes != pair.notes
    event = partial(
        Event,
        who=entry.reviewer,
        revision=history.revision + 1,
        seen=seen,
        evidence=None if stale_notes else evidence,
        request=entry.key,
    )
    events = []
    if entry.decision:
        decision = "" if entry.decision == REOPEN else entry.decision
        unseen = [one for one in history.of_kind(Kind.DECIDED) if one.revision > seen]
        unseen = [one for one in unseen if one.who != entry.reviewer or not entry.overrules_own]
        if stale_notes:
            events.append(event(Kind.CONFLICT, decision=decision, text=NOTES_CHANGED))
        elif unseen and decision != history.decision:
            events.append(event(Kind.CONFLICT, decision=decision, text=f"had not seen that {unseen[-1].summary}"))
        else:
            events.append(event(Kind.DECIDED, decision=decision))
    if comment := entry.comment.strip():
        events.append(event(Kind.COMMENTED, text=comment))
    return events


def revision_seen(view: View, history: History) -> int:
    """How much of this history a view has shown."""
    if view.revision is None:
        shown = [event for event in history.of_kind(Kind.DECIDED) if event.decision == view.decision]
        return shown[-1].revision if shown else 0
    return view.revision if view.revision <= history.revision else 0  # It is of a history that a restore has lost.
