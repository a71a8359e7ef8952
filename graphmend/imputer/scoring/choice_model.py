"""A linear model that chooses among each cell's candidates, or "none of them".

It is the conditional logit of McFadden, "Conditional Logit Analysis of Qualitative Choice Behavior", 1974.
"""

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, Mask
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.features.matrix import Matrix

RIDGE = 1.5
"""The pull of the weights towards their start, which keeps them steady on a few dozen cells."""
LARGEST_SCORE = 50
"""The exponential of this is safe to add up, and its chance is 1 already."""
NEWTON_STEPS = 15
"""A bound only: the tolerances usually end the search sooner."""
SHORTENING, SHORTENINGS, LEAST_GAIN = 0.4, 12, 0.2
"""A step is shortened until it gains this share of what it promised. Otherwise it has overshot the least loss."""
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 0.003, 0.05
"""A smaller gain in the loss is far below its own noise, so the search stops there."""


def choice_chances(scores: Floats, cells: Positions) -> Floats:
    """A softmax over each cell's candidates and one more choice, with the score 0, that all are wrong."""
    odds = _odds(scores)
    return odds / (1 + np.bincount(cells, odds)[cells])


def fit_choice(features: Matrix, cells: Positions, right: Mask, start: Floats) -> Matrix:
    """The weights of the features, by Newton's method. `features` has the shape (candidates, weights)."""
    weights = start.astype(np.float32)
    if not len(cells):
        return weights
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    wanted = right / np.maximum(np.bincount(cells, right)[cells], 1)  # within a tolerance, several may be right

    def loss(trial: Matrix) -> tuple[float, Floats]:
        scores = features @ trial
        surprise = np.log1p(np.add.reduceat(_odds(scores), starts)).sum() - wanted @ np.minimum(scores, LARGEST_SCORE)
        return surprise + RIDGE / 2 * ((trial - start) ** 2).sum(), choice_chances(scores, cells)

    best, chances = loss(weights)
    for _ in range(NEWTON_STEPS):
        weighted = features * chances[:, None].astype(np.float32)
        means = np.add.reduceat(weighted, starts)
        curvature = (weighted.T @ features - means.T @ means).astype(np.float64) + RIDGE * np.eye(len(weights))
        gradient = (chances - wanted).astype(np.float32) @ features + RIDGE * (weights - start)
        step = np.linalg.solve(curvature, gradient)
        promised = step @ gradient / 2
        for length in SHORTENING ** np.arange(SHORTENINGS):
            result = loss(trial := (weights - length * step).astype(np.float32))
            if result[0] < best - LEAST_GAIN * length * promised:
                break
        else:
            break
        weights, (best, chances) = trial, result
        if promised < RELATIVE_TOLERANCE * best + ABSOLUTE_TOLERANCE:
            break
    return weights


def _odds(scores: Floats) -> Floats:
    return np.exp(np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE).astype(np.float64))
