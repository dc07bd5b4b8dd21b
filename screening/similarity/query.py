"""One part of a query, made ready for the default method."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from screening.notes import Array
from screening.similarity import alignment, exact, features, histograms, passages, patterns, significance
from screening.similarity.contours import Contours
from screening.similarity.method import Match
from screening.similarity.rarity import Rarity
from screening.similarity.scan import Profile
from screening.similarity.weights import FITTED, Weights

SAMPLED_PAIRS = 48
LOOSE_BITS = 5.5
"""Below this the loose alignment is not shown as a passage: it is long even between unrelated tunes. From here on it
may be the greater part of a flag, which needs 6.6 bits of a single pair, and a flag must show what it rests on."""
COMMON_BITS = 3.0
"""A seed with no more bits than this says nothing."""


@dataclass(frozen=True, eq=False)
class QueryPart:
    """Whatever a stage needs of the query is worked out once, when first asked for."""

    lines: Contours
    part: int
    rarity: Rarity

    @cached_property
    def size(self) -> float:
        return float(self.lines.size[self.part])

    @cached_property
    def features(self) -> Array:
        return self._describe(self.lines, self.part)

    @cached_property
    def profile(self) -> Profile:
        return Profile.of(self.lines.part(self.part), self.lines.keys[self.part], self.features)

    @cached_property
    def bits(self) -> Array:
        """Each note's bits, of pitch and of rhythm."""
        return 2 * self.features[[features.PITCH_BITS, features.RHYTHM_BITS], : -features.LANES]

    @cached_property
    def seeds(self) -> tuple[Array, Array]:
        """The hashes of its patterns and their bits, the rarest first."""
        return patterns.seeds(self.lines.notes, self.lines.start[self.part], self.lines.start[self.part + 1], self.bits)

    @cached_property
    def votes(self) -> tuple[Array, Array]:
        """Its seeds and their weights. One rare seed says more than two that are half as rare."""
        hashes, bits = self.seeds
        return hashes, np.maximum(bits - COMMON_BITS, 0.1) ** 2

    @cached_property
    def codes(self) -> Array:
        """The codes of its segments, the rarest first."""
        bounds = self.lines.start[self.part : self.part + 2]
        first, intervals, rhythms = histograms.cut(bounds, self.lines.notes, stride=1)
        first, bits = first - bounds[0], self.bits.sum(axis=0).cumsum()
        held = bits[first + histograms.SEGMENT_NOTES - 1] - bits[first + 1]
        return np.asarray(histograms.fold(intervals, rhythms)[np.argsort(-held, kind="stable")])

    def ceilings(self, works: Contours, parts: Array) -> Array:
        """The most that each of these parts can score, from the cheap alignment."""
        notes = works.start[parts + 1] - works.start[parts]
        return significance.ceiling(self.profile.scan(works, parts), self.size, works.size[parts], notes)

    def scores(self, works: Contours, parts: Array, ceilings: Array) -> Array:
        """The score of each of these parts."""
        return significance.score(
            self.measure(works, parts), ceilings, self.size, works.size[parts], self.rarity.sameness
        )

    def best(self, works: Contours, parts: Array) -> tuple[float, Array]:
        """The highest score among these parts, and its part in an array of one."""
        ceilings, best = self.ceilings(works, parts), (-np.inf, parts[:1])
        for k in np.argsort(-ceilings, kind="stable"):
            if ceilings[k] > best[0] and (score := self.scores(works, parts[[k]], ceilings[[k]])[0]) > best[0]:
                best = float(score), parts[[k]]
        return best

    def matches(self, works: Contours, part: Array) -> list[Match]:
        """The passages shared with one part, given in an array of one. Notes are counted within the two lines."""
        measures = self.measure(works, part)
        strict, loose = significance.strict_and_loose(measures, self.size, works.size[part], self.rarity.sameness)
        shift = features.best_shift(self.profile.key, works.keys, part[0])
        found = passages.matches(
            self.features, self._describe(works, part[0]), shift, loose=loose[0] > max(strict[0], LOOSE_BITS)
        )
        origin = self.lines.first_note[self.part], works.first_note[part[0]]
        return [Match(match.pairs + origin, match.score) for match in found]

    def matching(self, works: Contours, part: Array) -> tuple[Array, float]:
        """The edges between its segments and one part's, and the total of the matching that the score used."""
        work = self._describe(works, part[0])
        notes = features.length(self.features), features.length(work)
        table = alignment.new_table(*notes)
        alignment.align(self.features, work, table, alignment.STRICT, 0.0, FITTED)
        return exact.segment_edges(table, alignment.width(work), *notes), float(self.measure(works, part)[1, 0])

    def _describe(self, lines: Contours, part: int) -> Array:
        return features.describe(lines.notes, lines.start[part], lines.start[part + 1], self.rarity.chances)

    def measure(self, works: Contours, parts: Array, weights: Weights = FITTED) -> Array:
        """See `exact.measure`."""
        key, chances = self.profile.key, self.rarity.chances
        return exact.measure(self.features, key, parts, works.start, works.notes, works.keys, chances, weights)


def with_sameness(rarity: Rarity, works: Contours) -> Rarity:
    """The model, told how alike some evenly spaced pairs of these works are."""
    sample = np.unique(np.linspace(0, len(works) - 1, SAMPLED_PAIRS).astype(np.int64))
    others = np.roll(sample, len(sample) // 2)
    backwards = [
        QueryPart(works, a, rarity).measure(works, np.array([b]))[3, 0] for a, b in zip(sample, others, strict=True)
    ]
    return replace(rarity, sameness=significance.sameness(np.array(backwards), works.size[sample], works.size[others]))
