"""The sung alignment, in plain Python."""

import math

from tests.naive.default_method import clip


def align(query, work, w):
    """`query` has a dict for each note of its outline. `work` has the rows of `performed.outline`."""
    cells = {}
    for i, q in enumerate(query):
        for j, (pitch, time, rhythm, repeats, _) in enumerate(work):
            ways = [(w.opening * (i < 2 and j < 2), q["pitch"] - pitch, None)]
            for down, across in ((1, 1), (1, 2), (2, 1), (2, 2)):
                if (i - down, j - across) not in cells:
                    continue
                score, key, tempo = cells[i - down, j - across]
                off = (q["pitch"] - pitch - key + 6) % 12 - 6
                span = time / 16 + (across - 1) * math.log2(1 + 2 ** (-rhythm / 16))
                slower = q["time" if down == 1 else "two_times"] - span
                late = 0 if tempo is None else slower - tempo
                score += max(q["gain"] - q["slope"] * off**2, q["floor"]) + (down - 1) * q["skip"]
                score += 0 if tempo is None else max(q["on_time"] - w.time_slope * late**2, w.time_floor)
                if across == 2:
                    near = abs(work[j - 1][0] - work[j - 2][0]) == 1
                    score += min(w.lost + w.lost_long * clip(time / 16, 1.5) + w.lost_near * near, -0.1)
                if down == across == 1 and repeats <= q["repeats"]:
                    score += q["as_often"] if repeats == q["repeats"] else w.other_repeats
                tempo = slower - late + w.tempo_follows * clip(late, 0.7)
                ways.append((score, key + w.key_follows * clip(off, 1.5), tempo))
            cells[i, j] = max(ways, key=lambda way: way[0])
    return max(score for score, _, _ in cells.values())
