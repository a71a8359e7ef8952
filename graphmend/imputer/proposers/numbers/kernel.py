"""Kernel ridge regression on a few hundred landmarks. It follows smooth functions, which trees cut into steps."""

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Floats
from graphmend.imputer.models import Array

MOST_ROWS = 2_000
RIDGES = (0.002, 0.05, 1.0)


class Kernel(Struct, frozen=True):
    stretch: Array
    landmarks: Array
    weights: Array

    @classmethod
    def fit(cls, inputs: Floats, labels: Floats, relevance: Floats, count: int) -> "Kernel":
        """Inputs are stretched by their relevance. The last quarter of the rows, in random order, picks the ridge."""
        inputs, labels = inputs[:MOST_ROWS], labels[:MOST_ROWS]
        stretch = np.sqrt(relevance / relevance.sum()) / (inputs.std(axis=0) + 1e-6) if relevance.any() else relevance
        split = len(inputs) * 3 // 4
        landmarks = (inputs[: min(count, split)] * stretch).astype(np.float32)
        design = _closeness(inputs * stretch, landmarks)
        early, late, prior = design[:split], design[split:], design[: len(landmarks)] + 1e-4 * np.eye(len(landmarks))
        gram, moment = early.T @ early, early.T @ labels[:split]
        errors = [
            np.abs(late @ np.linalg.solve(gram + ridge * prior, moment) - labels[split:]).mean() for ridge in RIDGES
        ]
        ridge = RIDGES[int(np.argmin(errors))]
        return cls(stretch, landmarks, np.linalg.solve(gram + late.T @ late + ridge * prior, design.T @ labels))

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
