"""The verbatim and near stretches within hits of the arrangement. Their lengths are in chords; a lone note is one."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from screening.arrays import Int64s
from screening.search.copied import discounted
from screening.search.copied_scan import EDIT_NOTES, NEAR, SEED_NOTES, VERBATIM
from screening.search.hits import Hit
from screening.similarity.texture.streams import Streams, streams_of

RULES = {VERBATIM: (1.0, 0), NEAR: (0.5, EDIT_NOTES)}
"""For each kind: the share of a chord's notes that must match, and how many other chords in a row are passed over."""


class Chords(NamedTuple):
    """Successive chords of a part, or of all parts together, that both the query and a work have."""

    notes: int
    """Its length in chords, or less if it only repeats a short figure."""
    work_id: str
    matched: Int64s
    """The query's notes that match, as numbered in the hit."""


def copied_chords(hits: Iterable[Hit]) -> tuple[list[Chords], list[Chords]]:
    """The verbatim stretches and the near ones. Either side may have further notes, such as another melody."""
    found: tuple[list[Chords], list[Chords]] = [], []
    for hit in hits:
        for side, streams in enumerate(map(streams_of, (hit.query, hit.work))):
            for passage in hit.passages:
                pairs, in_query = np.array(passage.same), np.full(len(streams.pitch), -1)
                in_query[pairs[:, side]] = pairs[:, 0]
                for kind, rule in RULES.items():
                    found[kind].extend(_stretches(streams, in_query, hit.work_id, *rule))
    return found


def _stretches(streams: Streams, in_query: Int64s, work_id: str, share: float, skip: int) -> Iterator[Chords]:
    """`in_query` has the query's note for each of the streams' notes that matches, and otherwise -1."""
    for start, stop in pairwise(streams.start):
        notes = streams.note[start:stop]
        edges = np.append(np.flatnonzero(np.diff(streams.chord[start:stop], prepend=-1)), len(notes))
        matches = np.diff(np.append(0, np.cumsum(in_query[notes] >= 0))[edges])
        same = np.flatnonzero(matches >= share * np.diff(edges))
        for run in np.split(same, np.flatnonzero(np.diff(same) > skip + 1) + 1):
            if len(run) >= SEED_NOTES:
                own = edges[run[0] : run[-1] + 2]
                chords = (streams.pitch[notes[first:last]] for first, last in pairwise(own))
                length = discounted(tuple((chord - before[0]).tobytes() for before, chord in pairwise(chords)))
                if length >= SEED_NOTES:
                    matched = in_query[notes[own[0] : own[-1]]]
                    yield Chords(length, work_id, matched[matched >= 0])
