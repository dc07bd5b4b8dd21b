"""Reads from a shard just enough to say where notes lie in their works."""

from dataclasses import fields

import numpy as np

from screening.catalog.shard import LINES_FILE, WORKS_FILE, Shard
from screening.catalog.tables import take_rows
from screening.notes import Line, Timeline
from screening.search.found import Place
from screening.search.occurrences import Occurrences
from screening.search.spans import spans
from screening.similarity.encoding.windows import Windows
from screening.works import flatten


def places(shard: Shard, windows: Windows, found: Occurrences) -> list[Place]:
    """A place for each occurrence."""
    lines = np.unique(found.line)
    window = np.searchsorted(windows.contours.line, lines)
    names = [field.name for field in fields(Timeline)]
    works = windows.work[window].astype(np.int64)
    timelines = take_rows(shard.file(WORKS_FILE), works, names).to_pylist()
    sung = np.isin(works, shard.recordings()["row"].to_numpy())
    table = take_rows(shard.file(LINES_FILE), lines, ("name", "onset", "duration"))
    (start, onset), duration = flatten(table["onset"]), flatten(table["duration"])[1]
    notes, edges = np.c_[found.first, found.stop], np.searchsorted(found.line, np.append(lines, shard.lines))
    result = []
    for row, (name, number) in enumerate(zip(table["name"].to_pylist(), windows.line[window].tolist(), strict=True)):
        own, within = slice(*start[row : row + 2]), slice(*edges[row : row + 2])
        blank = np.zeros(len(onset[own]), np.int8)
        line = Line(name, blank.astype(np.int16), onset[own], duration[own], cents=blank if sung[row] else None)
        timeline = Timeline(**{key: tuple(values) for key, values in timelines[row].items()})
        both = zip(spans(line, timeline, notes[within]), found.differences[within].tolist(), strict=True)
        result += [Place(number, name, span, differences) for span, differences in both]
    return result
