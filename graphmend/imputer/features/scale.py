"""A scale on which models can fit any numbers."""

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Floats

LINEAR_WITHIN = 20.0
"""Further from the median than this many spreads, the scale turns logarithmic, so one wild value cannot rule."""
TAIL, SPREADS_BETWEEN_TAILS = 0.02, 4
"""For normal numbers this makes a spread about one standard deviation, and a few wild ones do not move it."""


class Scale(Struct, frozen=True):
    centre: float
    spread: float
    least: float
    most: float

    @classmethod
    def of(cls, numbers: Floats) -> "Scale":
        known = numbers[~np.isnan(numbers)]
        if not len(known):
            return cls(0.0, 1.0, 0.0, 0.0)
        low, centre, high = np.quantile(known, [TAIL, 1 / 2, 1 - TAIL], method="nearest")
        low, high, least, most = np.array([low, high, known.min(), known.max()]) / SPREADS_BETWEEN_TAILS
        spread = high - low or most - least or 1.0  # dividing first cannot overflow
        return cls(float(centre), float(spread), float(known.min()), float(known.max()))

    def to_model(self, numbers: Floats) -> Floats:
        with np.errstate(over="ignore"):
            scaled = np.clip((numbers / 2 - self.centre / 2) / (self.spread * LINEAR_WITHIN / 2), -1e300, 1e300)
        return np.arcsinh(scaled) * LINEAR_WITHIN

    def from_model(self, scaled: Floats) -> Floats:
        """The result lies within the known values."""
        with np.errstate(over="ignore"):
            numbers: Floats = np.clip(
                np.sinh(scaled / LINEAR_WITHIN) * LINEAR_WITHIN * self.spread + self.centre, self.least, self.most
            )
        return numbers
