"""From a score to the measured chance of being right."""

import numpy as np
from scipy.optimize import isotonic_regression

from graphmend.rule_miner.columns import Floats, Mask

LEAST_PER_STEP = 25


def calibrate(hidden_scores: Floats, right: Mask, scores: Floats) -> Floats:
    """Fit a rising curve to how often the hidden cells were right, and read `scores` off it.

    Each step of the curve counts one more hit and one more miss than it saw, so few trials cannot give certainty.

    >>> calibrate(np.full(8, 0.99), np.ones(8, bool), np.array([0.99])).tolist()
    [0.9]
    """
    if not len(right):
        return np.zeros(len(scores))
    order = np.argsort(hidden_scores, kind="stable")
    ranked, hits = hidden_scores[order], right[order].astype(float)
    steps = max(1, len(ranked) // max(LEAST_PER_STEP, len(ranked) // 60))
    # Equal scores share a step, or the order of the rows would decide between them.
    starts = np.unique(np.searchsorted(ranked, ranked[np.arange(steps) * len(ranked) // steps]))
    sizes = np.diff(starts, append=len(ranked))
    starts = starts[isotonic_regression(np.add.reduceat(hits, starts) / sizes, weights=sizes).blocks[:-1]]
    sizes = np.diff(starts, append=len(ranked))
    means = np.add.reduceat(ranked, starts) / sizes
    seen = np.add.reduceat(hits, starts)
    rates = np.minimum((seen + 2 * np.minimum(means, 0.5)) / (sizes + 2), 1)
    # Below the scores that were tried, the hidden cells vouch for nothing.
    return np.asarray(np.interp(scores, [0, *means], [0, *np.maximum.accumulate(rates)]))
