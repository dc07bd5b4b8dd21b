"""The sung alignment, in plain Python."""

import math
from itertools import product

from tests.naive.default_method import clip


def since(work, j, notes):
    """The doublings since an earlier note. Each time is added to those before it in sixteenths of a doubling."""
    time = work[j][1] / 16
    if notes == 1:
        return time
    return time + math.log2(1 + 2 ** (round(16 * (since(work, j - 1, notes - 1) - time)) / 16))


def passing(work, j, w):
    """What passing over note j of the work earns."""
    near = abs(work[j][0] - work[j - 1][0]) == 1
    return min(w.lost + w.lost_long * clip(work[j + 1][1] / 16, 1.5) + w.lost_near * near, -0.1)


def align(query, work, w):
    """`query` has a dict for each note of its outline. `work` has the rows of `performed.outline`."""
    cells = {}
    for i, q in enumerate(query):
        for j, (pitch, _, _, repeats, _) in enumerate(work):
            ways = [(w.opening * (i < 2 and j < 2), q["pitch"] - pitch, None)]
            steps = product(range(1, min(int(w.reach), i) + 1), range(1, min(int(w.reach), j) + 1))
            fresh = [(1, 1, (w.opening * (i < 3 and j < 3), query[i - 1]["pitch"] - work[j - 1][0], None))] * (
                i * j > 0
            )
            for down, across, (score, key, tempo) in fresh + [(a, b, cells[i - a, j - b]) for a, b in steps]:
                off, slower = (q["pitch"] - pitch - key + 6) % 12 - 6, q[f"time{down}"] - since(work, j, across)
                late = 0 if tempo is None else slower - tempo
                score += max(q["gain"] - q["slope"] * off**2, q["floor"])
                score += 0 if tempo is None else max(q["on_time"] - q[f"slope{down}"] * late**2, w.time_floor)
                score += sum(passing(work, k, w) for k in range(j - across + 1, j))
                score += sum(query[k + 1]["skip"] for k in range(i - down + 1, i))
                if down == across == 1 and repeats <= q["repeats"]:
                    score += q["as_often"] if repeats == q["repeats"] else w.other_repeats
                tempo = slower - late + w.tempo_follows * clip(late, 0.7)
                ways.append((score, key + w.key_follows * clip(off, 1.5), tempo))
            cells[i, j] = max(ways, key=lambda way: way[0])
    return max(score for score, _, _ in cells.values())
