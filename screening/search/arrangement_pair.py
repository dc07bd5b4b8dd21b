"""One query against one work's texture: makes their shared stretches a hit of the arrangement."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from screening.arrays import Float64s, Int64s
from screening.notes import Line
from screening.search.hits import Hit, Passage
from screening.search.pair import MOST_PASSAGES, passage_of
from screening.search.settings import FLAG_EVALUE
from screening.similarity.texture.matching import Printed, Stretch
from screening.similarity.texture.significance import evalue, scored
from screening.similarity.texture.streams import streams, streams_of
from screening.textures import Texture
from screening.works import Work

LEAST_SCORE = 25.0
"""A stretch besides the best is shown if it scores this much. About one unrelated pair in a thousand has one."""
NEW_SHARE = 0.25
"""It must also have this share of its query notes in no more complete stretch."""


class Match(NamedTuple):
    """What a query shares with a texture."""

    line: Line
    """The texture's pitched notes."""
    stretches: list[tuple[float, Stretch]]
    """With their scores, the best first."""
    evalue: float


class Arranged:
    """A query, ready to be compared with textures."""

    def __init__(self, work: Work) -> None:
        self.work, self.printed = work, Printed(streams_of(work))
        self.songs: Float64s = np.zeros(len(self.printed.keys))
        """For each of its keys, how many songs of the catalog have it."""

    def match(self, texture: Texture, stored: int, searched: int) -> Match | None:
        """What it shares with a texture, if anything.

        The catalog has `stored` textures. The evalue is for `searched`, which may count new works too.
        """
        theirs = Printed(streams(texture.notes()))
        found = scored(self.printed, theirs, self.songs, stored)
        return Match(theirs.streams.line(), found, evalue(found[0][0], self.printed, searched)) if found else None

    def hit(self, work: Work, match: Match) -> Hit:
        """The hit on the work with that texture, as yet without a rank."""
        lines = self.printed.streams.line(), match.line
        query, other = (
            replace(one, lines=(*one.lines, line)) for one, line in zip((self.work, work), lines, strict=True)
        )
        (score, _), places = match.stretches[0], (len(self.work.lines), len(work.lines))
        hit = Hit(query, other, 0, score, match.evalue, *places, (), arrangement=True)
        return replace(hit, passages=tuple(_passages(hit, match.stretches))[:MOST_PASSAGES])


def compare(query: Work, work: Work) -> Hit | None:
    """The hit of the arrangement between two works with no catalog, if it is flagged."""
    arranged = Arranged(query)
    match = arranged.match(work.texture, 1, 1) if work.texture else None
    return replace(arranged.hit(work, match), rank=1) if match and match.evalue <= FLAG_EVALUE else None


def _passages(hit: Hit, found: list[tuple[float, Stretch]]) -> Iterator[Passage]:
    """The most complete stretch leads. A piece of it may score a little more, since repeats earn nothing."""
    covered = np.zeros(len(hit.query.lines[hit.query_line]), np.bool_)
    strong = [one for one in found if one[0] >= LEAST_SCORE] or found[:1]
    for score, stretch in sorted(strong, key=lambda one: -one[1].total):
        if np.mean(~covered[stretch.query]) >= NEW_SHARE:
            covered[stretch.query] = True
            pairs = np.stack((stretch.query, stretch.work), axis=1)[np.argsort(stretch.query)]
            passage = passage_of(hit.query, hit.query_line, hit.work, hit.work_line, pairs, score)
            yield replace(passage, tempo_ratio=_tempo_ratio(hit, pairs))


def _tempo_ratio(hit: Hit, pairs: Int64s) -> float:
    """Over the whole stretch, since the waits within played chords say nothing."""
    ours, theirs = hit.query.lines[hit.query_line].onset[pairs[:, 0]], hit.work.lines[hit.work_line].onset[pairs[:, 1]]
    return round(float(np.ptp(ours) / np.ptp(theirs)), 3) if np.ptp(ours) and np.ptp(theirs) else 1.0
