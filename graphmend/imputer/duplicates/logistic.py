"""Logistic regression that starts from a belief, and takes chances as its targets."""

import numpy as np
from scipy.special import expit

from graphmend.graph_schema.columns.coded import Floats

STEPS, SETTLED = 25, 1e-3


def fit_logistic(
    features: Floats, targets: Floats, belief: Floats, spread: Floats, offset: Floats | float = 0
) -> Floats:
    """By Newton's method. Each weight has a normal prior. shape of `features`: (weights, cases)"""
    features, firmness, weights = features.astype(np.float64), spread**-2.0, belief

    def loss(weights: Floats) -> float:
        scores = weights @ features + offset
        return float((np.logaddexp(0, scores) - targets * scores).sum() + firmness @ (weights - belief) ** 2 / 2)

    for _ in range(STEPS):
        chances, before = expit(weights @ features + offset), loss(weights)
        slope = features @ (chances - targets) + firmness * (weights - belief)
        step = np.linalg.solve((features * (chances * (1 - chances))) @ features.T + np.diag(firmness), slope)
        while np.abs(step).max() > SETTLED and loss(weights - step) > before:
            step /= 2
        weights = weights - step
        if np.abs(step).max() <= SETTLED:
            break
    return weights
