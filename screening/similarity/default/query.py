"""One window of a query, made ready for the default method's two stages."""

from dataclasses import dataclass
from functools import cached_property

from screening.arrays import Float32s, Float64s, Int64s
from screening.similarity.default import exact, features
from screening.similarity.default.scan import Profile
from screening.similarity.encoding.contours import Contours
from screening.similarity.encoding.probe import Probe
from screening.similarity.model import Model


@dataclass(frozen=True, eq=False)
class QueryWindow:
    """A query's window with its features and its profile. Each is worked out once, when first needed."""

    probe: Probe
    model: Model

    @cached_property
    def size(self) -> float:
        return float(self.probe.contours.size[self.probe.window])

    @cached_property
    def features(self) -> Float32s:
        """Its features as a work has them."""
        contours = self.probe.contours
        return features.describe(contours.notes, contours.start[self.probe.window], self.probe.bits)

    @cached_property
    def gains(self) -> Float32s:
        """Its features with the rows that a query has too."""
        return features.with_gains(self.features, self.probe.figure_bits, self.model.edits)

    @cached_property
    def profile(self) -> Profile:
        return Profile.of(self.probe.notes, self.probe.contours.keys[self.probe.window], self.gains, self.model)

    def measure(self, works: Contours, windows: Int64s) -> Float64s:
        """Its measures against these windows of `works`, in shape (4, windows): see `exact.measure`."""
        (chances, listener, _), fitted = self.probe.rarity, (self.model.edits, self.model.weights)
        return exact.measure(
            self.gains, self.profile.key, windows, works.start, works.notes, works.keys, chances, listener, *fitted
        )
