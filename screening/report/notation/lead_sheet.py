"""Some bars of one line at their own pitch, with their lyrics and chord symbols."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from screening.beats import BAR_TOLERANCE
from screening.report.notation import spelling
from screening.report.notation.grid import QUARTER
from screening.report.notation.mei import Staff
from screening.report.notation.rhythm import Bar, write_bars
from screening.search.excerpts import Excerpt


@dataclass(frozen=True)
class LeadSheet:
    staff: Staff
    bars: list[Bar]

    @classmethod
    def of(cls, excerpt: Excerpt, lyrics: Mapping[int, str], chords: Sequence[tuple[float, str]]) -> Self:
        """`lyrics` are by the notes of the whole line, and `chords` by their rising onsets."""
        line, notes = excerpt.work.lines[excerpt.line], range(*excerpt.span.notes)
        bars, pitch = write_bars(line, excerpt.work.timeline, notes), excerpt.notes.pitch
        starts, end = [bar.onset - BAR_TOLERANCE for bar in bars], bars[-1].onset + bars[-1].quarters - BAR_TOLERANCE
        sounding = [(bars[0].onset, name) for onset, name in chords if onset < starts[0]][-1:]
        by_bar: dict[float, dict[int, str]] = {}
        for onset, name in sounding + [(onset, name) for onset, name in chords if starts[0] <= onset < end]:
            bar = bars[bisect_right(starts, onset) - 1]
            if (into := onset - bar.onset) < bar.quarters:  # A run of silent bars shows only those of its first.
                by_bar.setdefault(bar.onset, {})[min(round(into * QUARTER), round(bar.quarters * QUARTER) - 1)] = name
        key, clef = spelling.key_signature(pitch, line.pitch), spelling.clefs(pitch, pitch)[0]
        return cls(Staff("sheet", line.pitch.tolist(), dict.fromkeys(notes, "plain"), key, clef, lyrics, by_bar), bars)

    @property
    def has_lyrics(self) -> bool:
        return any(note in self.staff.lyrics for note in self.staff.roles)
