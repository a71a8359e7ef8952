"""Kernel ridge regression on a few hundred landmarks. It follows smooth functions, which trees cut into steps.

The landmarks make it the "subset of regressors" of Rasmussen and Williams, "Gaussian Processes for Machine
Learning", 2006, which also gives the Matérn kernel. scikit-learn's `Nystroem` with `RidgeCV` is about as accurate,
and several times slower.
"""

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Floats
from graphmend.imputer.models import Array

MOST_ROWS = 2_000
"""A few hundred weights gain little from more."""
RIDGES = (0.002, 0.05, 1.0)
"""For an exact formula, a noisy one, and nearly nothing but noise."""
FITTING_SHARE = 0.75
"""Of the rows, while the others judge each ridge."""
JITTER = 1e-4
"""It keeps the system solvable where landmarks coincide."""


class Kernel(Struct, frozen=True):
    stretch: Array
    """shape: (inputs,)"""
    landmarks: Array
    """Stretched. shape: (landmarks, inputs)"""
    weights: Array
    """shape: (landmarks,)"""

    @classmethod
    def fit(cls, inputs: Floats, targets: Floats, relevance: Floats, count: int) -> "Kernel":
        """Inputs are stretched by their relevance. The last rows, in random order, pick the ridge."""
        inputs, targets = inputs[:MOST_ROWS], targets[:MOST_ROWS]
        stretch = np.sqrt(relevance / relevance.sum()) / (inputs.std(axis=0) + 1e-6) if relevance.any() else relevance
        split = int(len(inputs) * FITTING_SHARE)
        landmarks = (inputs[: min(count, split)] * stretch).astype(np.float32)
        design = _closeness(inputs * stretch, landmarks)
        early, late, prior = design[:split], design[split:], design[: len(landmarks)] + JITTER * np.eye(len(landmarks))
        gram, moment = early.T @ early, early.T @ targets[:split]
        errors = [
            np.abs(late @ np.linalg.solve(gram + ridge * prior, moment) - targets[split:]).mean() for ridge in RIDGES
        ]
        ridge = RIDGES[int(np.argmin(errors))]
        return cls(stretch, landmarks, np.linalg.solve(gram + late.T @ late + ridge * prior, design.T @ targets))

    def predict(self, inputs: Floats) -> Floats:
        return np.asarray(_closeness(inputs * self.stretch, self.landmarks) @ self.weights)


def _closeness(first: Floats, second: Floats) -> Floats:
    """The Matérn 3/2 kernel."""
    centre = second.mean(axis=0)
    first, second = (first - centre).astype(np.float32), (second - centre).astype(np.float32)
    squared = first @ (-2 * second.T)
    squared += (first**2).sum(axis=1)[:, None]
    squared += (second**2).sum(axis=1)
    apart = np.sqrt(np.maximum(squared, 0, out=squared), out=squared)
    return np.asarray((1 + apart) * np.exp(-apart), np.float64)
