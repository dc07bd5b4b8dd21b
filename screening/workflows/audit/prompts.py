"""Leaves out of a piece what its model was given, and tells whether the rest follows the work that this came from."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np
import xxhash

from screening.arrays import Bools
from screening.errors import InputError
from screening.notes import MIN_NOTES, Line, Timeline
from screening.search.arrangement_pair import LEAST_SCORE
from screening.search.copied import Stretch, copied_from, counted_notes, covered
from screening.search.copied_scan import SEED_NOTES
from screening.search.hits import Hit
from screening.similarity.texture.matching import Printed
from screening.similarity.texture.significance import scored
from screening.similarity.texture.streams import CHORD_QUARTERS, streams
from screening.textures import Texture, TextureNotes
from screening.workflows.jobs import PromptKeys
from screening.works import Work

SOURCE_SHARE, SOURCE_NOTES = 0.9, 48
"""A work is a prompt's source if one near stretch holds this share of a line of the prompt, or this many notes."""
ARRANGED_SHARE = 0.5
"""Failing that, a passage of the arrangement must match this share of all the prompt's notes."""
FOLLOWED_NOTES = 16
"""A continuation follows the source if that stretch goes on for this many notes, or for 8 and to the line's end."""
SLACK = 1e-3
"""Quarter notes by which rounding may put a note before the end of the prompt."""


class Prompt(NamedTuple):
    """How much of a piece its model was given: at most one of the three lengths is set."""

    notes: int | None = None
    bars: int | None = None
    seconds: float | None = None
    id: str = ""
    """The user's name for it, which samples from one prompt share."""

    @classmethod
    def of(cls, keys: PromptKeys, id: str = "") -> Self:
        return cls(keys.prompt_notes, keys.prompt_bars, keys.prompt_seconds, id)

    @property
    def has_length(self) -> bool:
        return self[:3] != (None, None, None)

    def end(self, work: Work) -> float:
        """Where the continuation starts, in quarter notes."""
        if self.notes:
            melody = work.lines[0]
            return float(melody.onset[self.notes]) if self.notes < len(melody) else math.inf
        if self.bars and work.recording:
            raise InputError(f"{work.id} is a recording, which has no bars: give its prompt as prompt_seconds")
        if self.bars:
            return _after_bars(work, self.bars)
        return _after_seconds(work.timeline, self.seconds) if self.seconds else -math.inf


class Source(NamedTuple):
    """The catalog's work that holds a prompt."""

    follows: bool
    held_notes: int
    followed_notes: int
    """For how many notes after the prompt the piece stays with it."""
    work_id: str


@dataclass(frozen=True, eq=False)
class Prompted:
    """A piece with its prompt."""

    work: Work
    prompt: Prompt

    @property
    def cuts(self) -> list[int]:
        """How many notes of each line belong to the prompt."""
        end = self.prompt.end(self.work) - SLACK
        return [int(np.searchsorted(line.onset, end)) for line in self.work.lines]

    @property
    def prompt_id(self) -> str:
        """The user's, or else a hash of the prompt's intervals. Empty if there is no prompt."""
        notes, end = self.work.texture.notes() if self.work.texture else self.work.lines[0], self.prompt.end(self.work)
        given = notes.pitch[notes.onset < end - SLACK].astype(np.int64)
        return self.prompt.id or (xxhash.xxh3_64_hexdigest(np.diff(given).tobytes()) if len(given) else "")

    def source(self, near: Sequence[Stretch]) -> Source | None:
        """From the near stretches of the whole piece. Of several works, one that the piece follows is taken."""
        cuts, found = self.cuts, []
        for stretch in near:
            line, cut = self.work.lines[stretch.line], cuts[stretch.line]
            held = min(stretch.stop, cut) - stretch.first
            if held >= max(min(SOURCE_SHARE * cut, SOURCE_NOTES), SEED_NOTES):
                followed = counted_notes(line, cut, stretch.stop) if stretch.stop > cut else 0
                follows = followed >= (SEED_NOTES if stretch.stop == len(line) else FOLLOWED_NOTES)
                found.append(Source(follows, held, followed, stretch.work_id))
        if found and not max(found).follows:
            found += self._resumed(found, near)
        return max(found, default=None)

    def _resumed(self, sources: Sequence[Source], near: Sequence[Stretch]) -> list[Source]:
        """Later stretches of a source that hold a repeat of the prompt, as a second verse does, and enough besides."""
        lines, cuts, held = self.work.lines, self.cuts, {source.work_id: source.held_notes for source in sources}
        given = _long(_part(line, np.arange(len(line)) < cut) for line, cut in zip(lines, cuts, strict=True))
        repeats, found = covered(lines, copied_from(lines, given).near), []
        for number, start, stop, _, work_id in near:
            if work_id in held and (first := max(start, cuts[number])) < stop:
                notes, repeated = counted_notes(lines[number], first, stop), int(repeats[number][first:stop].sum())
                if repeated >= SEED_NOTES and notes - repeated >= FOLLOWED_NOTES:
                    found.append(Source(True, held[work_id], notes, work_id))
        return found

    def arranged_source(self, hits: Iterable[Hit]) -> Source | None:
        """From the whole piece's hits of the arrangement. Notes that start together count as one that is followed."""
        end, found = self.prompt.end(self.work) - SLACK, []
        for hit in filter(attrgetter("flagged"), hits):
            onsets = hit.query.lines[hit.query_line].onset
            for passage in hit.passages:
                same = onsets[[ours for ours, _ in passage.same]]
                held, later = int(np.sum(same < end)), same[same >= end]
                if held and held >= ARRANGED_SHARE * np.sum(onsets < end):
                    followed = int(np.sum(np.diff(later, prepend=-np.inf) > CHORD_QUARTERS))
                    found.append(Source(followed >= FOLLOWED_NOTES, held, followed, hit.work_id))
        return max(found, default=None)

    def continuation(self, *, follows: bool) -> Work | None:
        """The piece without its prompt, or None if no line is left.

        Repeating a prompt takes no memory of the catalog, so repeats are left out too, unless it `follows` its source.
        """
        end, cuts = self.prompt.end(self.work), self.cuts
        if end <= 0:
            return self.work
        given, lines = (
            _long(_part(line, side(np.arange(len(line)), cut)) for line, cut in zip(self.work.lines, cuts, strict=True))
            for side in (np.less, np.greater_equal)
        )
        if given and lines and not follows:
            repeats = covered(lines, copied_from(lines, given).near)
            lines = _long(_part(line, ~marks) for line, marks in zip(lines, repeats, strict=True))
        if not lines:
            return None
        if texture := self.work.texture:
            notes = texture.notes()
            texture = texture.since(end)
            if not follows:
                texture = _without_repeats(texture, _texture_of(notes, notes.onset < end - SLACK))
        return replace(self.work, lines=(replace(lines[0], further=False), *lines[1:]), texture=texture)


def _part(line: Line, kept: Bools) -> Line:
    arrays: dict[str, Any] = {name: own[kept] for name, own in vars(line).items() if isinstance(own, np.ndarray)}
    return replace(line, **arrays)


def _texture_of(notes: TextureNotes, kept: Bools) -> Texture:
    return Texture.of(notes.pitch[kept], notes.onset[kept], notes.duration[kept], notes.part[kept])


def _without_repeats(texture: Texture, given: Texture) -> Texture:
    """A comparison gives only its best few stretches, so it is made again until it finds none."""
    while texture and given:
        notes = texture.notes()
        ours, repeats = Printed(streams(notes)), np.zeros(len(notes.pitch), np.bool_)
        for score, stretch in scored(ours, Printed(streams(given.notes())), np.zeros(len(ours.keys)), 1):
            if score >= LEAST_SCORE:
                found = set(zip(ours.streams.pitch[stretch.query], ours.streams.onset[stretch.query], strict=True))
                repeats |= [note in found for note in zip(notes.pitch, notes.onset, strict=True)]
        if not repeats.any():
            break
        texture = _texture_of(notes, ~repeats)
    return texture


def _long(lines: Iterable[Line]) -> Sequence[Line]:
    return [line for line in lines if len(line) >= MIN_NOTES]


def _after_bars(work: Work, count: int) -> float:
    """Bars are counted as they are played, and a pickup is not counted."""
    timeline, onset, last = work.timeline, 0.0, max(float(line.onset[-1]) for line in work.lines)
    while count and onset <= last:
        number, start, length = (own[0] for own in timeline.bars(np.array([onset + SLACK])))
        count -= bool(number > 0)
        onset = min(float(start + length), *(run for run in timeline.bar_onset if run > onset + SLACK), math.inf)
    return onset


def _after_seconds(timeline: Timeline, seconds: float) -> float:
    onsets = np.array([0.0, *timeline.tempo_onset[1:]])
    onsets = np.append(onsets, onsets[-1] + 1e9)  # The last tempo goes on.
    return float(np.interp(seconds, timeline.seconds(onsets), onsets))
