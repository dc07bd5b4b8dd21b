"""What the audit says of one piece."""

from dataclasses import dataclass, replace

import numpy as np

from screening.arrays import Integers
from screening.errors import UsageError
from screening.recordings import INCONCLUSIVE
from screening.report import wording
from screening.search.copied import PATTERN_NOTES
from screening.search.hits import Hit, Screened
from screening.textures import DRUMS
from screening.works import Work

PASS, FLAG, DEGENERATE = "pass", "flag", "degenerate"
MAX_STUCK_PITCHES = 2
"""A line with no more pitches than this is a repeated note or a trill."""
MIN_NOVELTY = 0.1
MAX_LOOP_PATTERNS = 12
"""A line is a loop if it has no more 4-note patterns than this, and plays each ten times over on average."""


@dataclass(frozen=True)
class Verdict:
    """One piece's result. The fields after `notes` describe its closest work, and are empty if it has none."""

    verdict: str
    """pass or flag. Or, in no rate: degenerate, for what is no melody, or inconclusive, for one poorly heard."""
    notes: int
    """In the line that has the longest passage, or else in the likeliest melody."""
    closest_id: str = ""
    closest_title: str = ""
    evalue: float | None = None
    relation: str = ""
    longest_notes: int | None = 0
    """The length of the longest passage: among the flagged works', and so 0 for a piece that passes."""
    longest_work_id: str = ""
    longest_bars: str = ""
    longest_work_bars: str = ""
    share_copied: float | None = 0.0
    """The share of a line's notes that lie in the passages of any flagged work, for the line where it is greatest.
    Like the longest passage, it is None for a flagged piece that was screened without evidence."""

    @property
    def flagged(self) -> bool:
        return self.verdict == FLAG


def judge(screened: Screened) -> Verdict:
    """Pass or flag a screened piece. One that the catalog holds under the same name is a copy like any other."""
    hits, lines = [*filter(None, [screened.itself]), *screened.hits], screened.query.lines
    if any(hit.evalue is None for hit in hits):
        raise UsageError("a verdict needs evalues, which only the default method gives")
    flagged = [hit for hit in hits if hit.flagged]
    if screened.inconclusive and not flagged:
        return Verdict(INCONCLUSIVE, len(lines[0]))
    played = [line.pitch for line in lines] + _all_pitches(screened.query)
    stuck = all(map(_is_stuck, played)) and not screened.inconclusive
    if stuck or (not flagged and all(map(_is_loop, played))):  # A copied hook may be looped.
        return Verdict(DEGENERATE, len(lines[0]))
    if not (closest := closest_hit(screened)):
        return Verdict(PASS, len(lines[0]))
    lines = max((hit.query.lines for hit in hits), key=len)  # A hit of the arrangement has one line more.
    about = closest.work_id, closest.work.metadata.title, closest.evalue, "; ".join(closest.relations)
    verdict = Verdict(FLAG if flagged else PASS, len(lines[0]), *about)
    if not (passages := [(hit, passage) for hit in flagged for passage in hit.passages]):
        return replace(verdict, longest_notes=None, share_copied=None) if flagged else verdict
    copied = [np.zeros(len(line), np.bool_) for line in lines]
    for hit in flagged:
        copied[hit.query_line][list(hit.query_covered)] = True
    hit, longest = max(passages, key=lambda found: len(range(*found[1].query.notes)))
    return replace(
        verdict,
        notes=len(lines[hit.query_line]),
        longest_notes=len(range(*longest.query.notes)),
        longest_work_id=hit.work_id,
        longest_bars=wording.place(longest.query),
        longest_work_bars=wording.place(longest.work),
        share_copied=max(float(line.mean()) for line in copied),
    )


def closest_hit(screened: Screened) -> Hit | None:
    """The work itself, or else the most significant hit of either kind."""
    return screened.itself or min(screened.hits, key=lambda hit: hit.evalue or 0.0, default=None)


def _all_pitches(piece: Work) -> list[Integers]:
    """Its texture as one more line, if it has one. An accompaniment may be rich and have no tune."""
    notes = piece.texture.notes() if piece.texture else None
    return [] if notes is None else [notes.pitch[notes.part != DRUMS]]


def _is_stuck(pitch: Integers) -> bool:
    return len(set(pitch.tolist())) <= MAX_STUCK_PITCHES


def _is_loop(pitch: Integers) -> bool:
    steps = np.diff(pitch).tolist()
    patterns = len(set(zip(*(steps[k:] for k in range(PATTERN_NOTES - 1)), strict=False)))
    return _is_stuck(pitch) or patterns <= min(MAX_LOOP_PATTERNS, MIN_NOVELTY * len(pitch))
