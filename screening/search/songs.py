"""Tells which of the works that contain a passage are copies of one song."""

from collections import Counter
from dataclasses import dataclass, field

from screening.arrays import Integers
from screening.search.runs import interval_runs

SAME_SONG, LEAST_SHARED_RUNS = 0.3, 4
"""Two lines are one song if, outside the passage, they share `SAME_SONG` of the shorter one's `interval_runs`. They
must also share `LEAST_SHARED_RUNS`, since the few notes beside a passage may agree by chance."""


@dataclass
class Songs:
    """Gives lines numbers, so that copies of one song share one. Lines with little besides the passage all get 0."""

    passage: set[bytes]
    sizes: list[int] = field(default_factory=lambda: [0])
    song_of: dict[bytes, int] = field(default_factory=dict)

    def number(self, pitch: Integers) -> int:
        whole = interval_runs(pitch)
        runs = whole - self.passage
        in_common = Counter(self.song_of[run] for run in self.song_of.keys() & runs)
        for song, shared in sorted(in_common.items(), key=lambda item: (-item[1], item[0])):
            if shared >= max(SAME_SONG * min(len(runs), self.sizes[song]), min(LEAST_SHARED_RUNS, self.sizes[song])):
                return song
        if len(runs) <= SAME_SONG * len(whole):
            return 0
        self.song_of |= dict.fromkeys(runs.difference(self.song_of), len(self.sizes))
        self.sizes.append(len(runs))
        return len(self.sizes) - 1
