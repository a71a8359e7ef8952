"""From a score to the measured chance of being right.

The curve is an isotonic regression, as in Zadrozny and Elkan, "Transforming Classifier Scores into Accurate
Multiclass Probability Estimates", KDD 2002.
"""

import numpy as np
from msgspec import Struct
from scipy.optimize import isotonic_regression

from graphmend.graph_schema.columns.coded import Floats, Mask

LEAST_PER_STEP, MOST_STEPS = 25, 60
"""A step of fewer trials would mostly follow their luck."""
TRUSTED_FROM = 400
"""A ranking that learned from this many cells gives scores that are close to chances already."""
LUCK = 2
"""A gap is luck as far as its square lies within this many variances."""
PRIOR_TRIALS = 2
"""They are added to each step, so that a few hits cannot make it sure."""
DOUBTED_TRIALS, PRIOR_RATE = 50, (0.5, 0.9)
"""Those added trials hit at most at the first rate up to 100 real ones, and at the second from 500."""


class Calibration(Struct, frozen=True):
    """A rising curve through how often the hidden cells were right. Below the scores tried, it falls to nothing."""

    scores: list[float]
    rates: list[float]

    @classmethod
    def fit(cls, scores: Floats, right: Mask) -> "Calibration":
        """A step moves from its score to its share of hits as far as luck cannot explain the gap (James-Stein).

        It counts two more trials than it saw, at its own score but never as sure hits. With few cells the score is
        itself in doubt, and at most one of those trials is a hit.

        >>> Calibration.fit(np.ones(8), np.ones(8, bool)).rates
        [0.0, 0.9]
        """
        if not len(right):
            return cls([0.0], [0.0])
        order = np.argsort(scores, kind="stable")
        ranked, hits = scores[order], right[order].astype(float)
        steps = max(1, len(ranked) // max(LEAST_PER_STEP, len(ranked) // MOST_STEPS))
        # Equal scores share a step, or the order of the rows would decide between them.
        starts = np.unique(np.searchsorted(ranked, ranked[np.arange(steps) * len(ranked) // steps]))
        sizes = np.diff(starts, append=len(ranked))
        starts = starts[isotonic_regression(np.add.reduceat(hits, starts) / sizes, weights=sizes).blocks[:-1]]
        sizes = np.diff(starts, append=len(ranked))
        means = np.add.reduceat(ranked, starts) / sizes
        gaps = np.add.reduceat(hits, starts) / sizes - means
        luck = LUCK * min(1, len(ranked) / TRUSTED_FROM) * means * (1 - means) / sizes
        rates = isotonic_regression(means + gaps * np.maximum(1 - luck / (gaps**2 + 1e-12), 0), weights=sizes).x
        most = np.clip(1 - DOUBTED_TRIALS / len(ranked), *PRIOR_RATE)
        rates = np.maximum.accumulate((rates * sizes + PRIOR_TRIALS * np.minimum(means, most)) / (sizes + PRIOR_TRIALS))
        return cls([0.0, *means.tolist()], [0.0, *rates.round(12).tolist()])

    def level_from(self, lowest: float) -> "Calibration":
        """Hold the first step's rate down to this score, for scores that are no chances.

        >>> Calibration([0.0, 0.4], [0.0, 0.95]).level_from(0.1).confidence(np.array([0.2])).tolist()
        [0.95]
        """
        if len(self.scores) < 2 or not 0 < lowest < self.scores[1]:
            return self
        return Calibration([0.0, lowest, *self.scores[1:]], [0.0, self.rates[1], *self.rates[1:]])

    def confidence(self, scores: Floats) -> Floats:
        return np.where(np.isnan(scores), np.nan, np.interp(scores, self.scores, self.rates))
