"""Hits whose passages are known, made without a search."""

import csv
from dataclasses import replace

import numpy as np

from screening.search.hits import Hit, Passage, Screened, Screening, Span
from tests.music import borrow, tune, work


def span(piece, first, stop):
    line = piece.lines[0]
    bars = piece.timeline.bars(line.onset[[first, stop - 1]])[0]
    seconds = piece.timeline.seconds(np.array([line.onset[first], line.onset[stop - 1] + line.duration[stop - 1]]))
    return Span((first, stop), tuple(bars.tolist()), tuple(seconds.tolist()), (tuple(bars.tolist()),))


def passage(query, source, *, at=20, start=10, notes=20, semitones=3, **changes):
    """The passage that `borrow` plants with the same arguments."""
    same = tuple((at + k, start + k) for k in range(notes))
    spans = span(query, at, at + notes), span(source, start, start + notes)
    return replace(Passage(*spans, 40.0, semitones, 1.0, same, (), (), ()), **changes)


def hit(query_id="new", work_id="old", *, seed=1, length=60, notes=20, title="", **changes):
    """A query that borrows from a work, three semitones higher."""
    source = work(work_id, tune(seed, length), title=title)
    query = work(query_id, borrow(tune(seed + 1, length), source.lines[0], notes=notes))
    return replace(Hit(query, source, 1, 40.0, 1e-4, 0, 0, (passage(query, source, notes=notes),)), **changes)


def screening(*hits, clear=(), skipped=()):
    """A screening with these hits, and with queries that have none."""
    by_query = {}
    for one in hits:
        by_query.setdefault(one.query_id, []).append(one)
    queries = [Screened(own[0].query, tuple(own)) for own in by_query.values()]
    queries += [Screened(work(id, tune(0)), ()) for id in clear]
    return Screening(tuple(queries), tuple(skipped), "default", 1, 36520)


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def save_csv(path, rows, *, encoding="utf-8-sig", delimiter=","):
    """Save rows as a spreadsheet does, with a question mark for what the encoding lacks."""
    with path.open("w", encoding=encoding, errors="replace", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return path
