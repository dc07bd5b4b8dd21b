"""Outlines and the performed alignment, in plain Python. Notes are those of `default_method.encode`."""

import math
from collections import defaultdict
from itertools import groupby

COLUMNS = (
    "interval interval_too leap leap_too rhythm merged repeats retimed "
    "same mode other even uneven one_for_two changed on swung near off"
)


def outline(notes):
    """Each run of equal pitches as its pitch, time, rhythm, the repeats before it, and its merged rhythm."""
    runs = [list(run) for _, run in groupby(notes, key=lambda note: note[0])]
    waits = [None] + [sum(2 ** (note[1] / 16) for note in [*runs[k - 1][1:], runs[k][0]]) for k in range(1, len(runs))]
    waits = [wait and min(wait, 2 ** (60 / 16)) for wait in waits]

    def steps(ratio):
        return max(-60, min(60, 16 * math.log2(ratio)))

    return [
        (
            run[0][0],
            steps(waits[k]) if k else 0,
            steps(waits[k] / waits[k - 1]) if k > 1 else 0,
            len(runs[k - 1]) - 1 if k else 0,
            steps((waits[k] + waits[k - 1]) / waits[k - 2]) if k > 2 else 0,
        )
        for k, run in enumerate(runs)
    ]


def step(row, work, j, down, across):
    """What a query's note earns against note j of an outline, so many notes after the last pair."""
    q = dict(zip(COLUMNS.split(), row, strict=True))
    moved = max(-60, min(60, work[j][0] - work[j - across][0]))
    apart = abs(work[j][2 if across == 1 else 4] - q["rhythm" if down == 1 else "merged"])
    time = q["on"] if apart <= 3 else q["near"] if apart <= 17 else q["off"]
    if down == across == 1:
        time = max(time, q["swung"]) if abs(work[j][2] - q["retimed"]) <= 3 else time
        pitch = q["same"] if moved == q["interval"] else q["mode"] if moved == q["interval_too"] else q["other"]
        return pitch + time + (q["even"] if work[j][3] == q["repeats"] else q["uneven"])
    if moved not in ((q["interval"], q["interval_too"]) if down == 1 else (q["leap"], q["leap_too"])):
        return -60
    return time + (q["changed"] if down == across else q["one_for_two"])


def align(rows, work, most=math.inf):
    scores = defaultdict(int)
    for i in range(1, len(rows)):
        for j in range(1, len(work)):
            ways = [(down, across) for down in (1, 2) for across in (1, 2) if down <= i and across <= j]
            reached = (scores[i - down, j - across] + step(rows[i], work, j, down, across) for down, across in ways)
            scores[i, j] = min(max(0, *reached), most)
    return max(scores.values(), default=0)
