"""What the audit says of one piece."""

from dataclasses import dataclass

import numpy as np

from screening.errors import UsageError
from screening.notes import Line
from screening.search.hits import FLAG_EVALUE, Screened
from screening.search.settings import Settings

PASS, FLAG, DEGENERATE = "pass", "flag", "degenerate"
MAX_STUCK_PITCHES = 2
"""A line with no more pitches than this is a repeated note or a trill."""
PATTERN_NOTES = 4
MIN_NOVELTY = 0.1
MAX_LOOP_PATTERNS = 12
"""A line is a loop if it has no more 4-note patterns than this, and plays each ten times over on average."""


@dataclass(frozen=True)
class Verdict:
    """One piece's result. The fields after `notes` describe its closest work, and are empty if it has none."""

    verdict: str
    """pass, flag, or degenerate: not a melody, and so in no rate."""
    notes: int
    closest_id: str = ""
    closest_title: str = ""
    evalue: float | None = None
    relation: str = ""
    longest_notes: int = 0
    """The length of the longest passage: among the flagged works' if there are any, or else the closest work's."""
    longest_work_id: str = ""
    longest_bars: tuple[int, int] | None = None
    longest_work_bars: tuple[int, int] | None = None
    share_copied: float = 0.0
    """The share of a line's notes that lie in the passages of any flagged work, for the line where it is greatest."""

    @property
    def flagged(self) -> bool:
        return self.verdict == FLAG


def audit_settings(flag_evalue: float = FLAG_EVALUE, *, exhaustive: bool = False) -> Settings:
    """The settings that find what a verdict needs: the flagged works, and the closest one in any case."""
    return Settings(max_evalue=flag_evalue, at_least=1, prior_art=False, exhaustive=exhaustive)


def judge(screened: Screened, flag_evalue: float = FLAG_EVALUE) -> Verdict:
    """Pass or flag a screened piece."""
    if any(hit.evalue is None for hit in screened.hits):
        raise UsageError("a verdict needs evalues, which only the default method gives")
    lines = screened.query.lines
    flagged = [hit for hit in screened.hits if hit.evalue is not None and hit.evalue <= flag_evalue]
    if all(map(_is_stuck, lines)) or (not flagged and all(map(_is_loop, lines))):  # A copied hook may be looped.
        return Verdict(DEGENERATE, len(lines[0]))
    if not screened.hits:
        return Verdict(PASS, len(lines[0]))
    copied = [np.zeros(len(line), np.bool_) for line in lines]
    for hit in flagged:
        for passage in hit.passages:
            copied[hit.query_line][slice(*passage.query.notes)] = True
    closest = screened.hits[0]
    passages = [(len(range(*p.query.notes)), hit.work_id, p) for hit in flagged or [closest] for p in hit.passages]
    length, work_id, longest = max(passages, key=lambda found: found[0], default=(0, "", None))
    return Verdict(
        FLAG if flagged else PASS,
        len(lines[0]),
        closest_id=closest.work_id,
        closest_title=closest.work.metadata.title,
        evalue=closest.evalue,
        relation="; ".join(closest.relations),
        longest_notes=length,
        longest_work_id=work_id,
        longest_bars=longest.query.bars if longest else None,
        longest_work_bars=longest.work.bars if longest else None,
        share_copied=max(float(line.mean()) for line in copied),
    )


def _is_stuck(line: Line) -> bool:
    return len(set(line.pitch.tolist())) <= MAX_STUCK_PITCHES


def _is_loop(line: Line) -> bool:
    steps = np.diff(line.pitch).tolist()
    patterns = len(set(zip(*(steps[k:] for k in range(PATTERN_NOTES - 1)), strict=False)))
    return _is_stuck(line) or patterns <= min(MAX_LOOP_PATTERNS, MIN_NOVELTY * len(line))
