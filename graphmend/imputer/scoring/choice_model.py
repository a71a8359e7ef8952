"""A linear model that chooses among each cell's candidates, or "none of them".

It is the conditional logit of McFadden, "Conditional Logit Analysis of Qualitative Choice Behavior", 1974.
"""

import numpy as np
from scipy.optimize import minimize

from graphmend.graph_schema.columns.coded import Floats, Mask
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.features.matrix import Matrix

RIDGE = 1.5
"""The pull of the weights towards their start, which keeps them steady on a few dozen cells."""
LARGEST_SCORE = 50
"""The exponential of this is safe to add up, and its chance is 1 already."""
SEARCH = {"ftol": 1e-4, "maxcor": 20}
"""A smaller relative gain is far below the loss's noise. Many voters say nearly the same, so a long memory pays."""


def choice_chances(scores: Floats, cells: Positions) -> Floats:
    """A softmax over each cell's candidates and one more choice, with the score 0, that all are wrong."""
    odds = _odds(scores)
    return odds / (1 + np.bincount(cells, odds)[cells])


def fit_choice(features: Matrix, cells: Positions, right: Mask, start: Floats) -> Matrix:
    """The weights of the features, with the least loss. `features` has the shape (candidates, weights)."""
    if not len(cells):
        return start.astype(np.float32)
    wanted = right / np.maximum(np.bincount(cells, right)[cells], 1)  # within a tolerance, several may be right

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        scores, moved = features @ weights.astype(np.float32), weights - start
        odds = _odds(scores)
        of_cell = np.bincount(cells, odds)
        loss = np.log1p(of_cell).sum() - wanted @ np.minimum(scores, LARGEST_SCORE) + RIDGE / 2 * moved @ moved
        return loss, (odds / (1 + of_cell[cells]) - wanted).astype(np.float32) @ features + RIDGE * moved

    return np.asarray(minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, options=SEARCH).x, np.float32)


def _odds(scores: Floats) -> Floats:
    return np.exp(np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE).astype(np.float64))
