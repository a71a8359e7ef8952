"""How a property fared on its hidden cells."""

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Column, Floats, sum_by
from graphmend.graph_schema.columns.precision import is_right
from graphmend.graph_schema.model.profile import PropertyProfile

BINS = 10
"""Of the confidence scale, in the report's chart."""


class Measured(Struct, frozen=True):
    hidden: int
    accuracy: float
    mode_accuracy: float
    """Of always taking the commonest value."""
    error: float | None
    """For a quantity: the mean absolute error."""
    mean_error: float | None
    """Of always taking the mean."""
    calibration: list[tuple[int, float, float]]
    """For each tenth of the confidence scale that has cells: how many, their mean confidence, and the share right."""
    engines: dict[str, str] = {}
    """What became of each neural engine: how far it counted, or why it was skipped."""


def measure_cells(
    described: PropertyProfile,
    truth: Column,
    values: Column,
    confidence: Floats,
    known: Column,
    engines: dict[str, str] | None = None,
) -> Measured:
    """`values` and `confidence` are those chosen for the hidden cells. The mode and the mean are those of `known`."""
    right, confidence = is_right(values, truth, described), np.nan_to_num(confidence)
    codes = known.codes[known.known]
    mode = Column(np.full(len(right), np.bincount(codes).argmax() if len(codes) else -1), known.domain)
    bins = np.minimum(confidence * BINS, BINS - 1).astype(np.int64)
    sizes, stated, hits = np.bincount(bins), sum_by(bins, confidence), sum_by(bins, right)
    errors: list[float | None] = [None, None]
    if described.kind.is_quantity:
        mean = (known.domain.numbers[codes] / len(codes)).sum()
        guesses = (np.where(values.known, values.numbers, mean), mean)
        errors = [float((np.abs(guess / len(right) - truth.numbers / len(right))).sum()) for guess in guesses]
    curve = [(int(n), float(stated[i] / n), float(hits[i] / n)) for i, n in enumerate(sizes) if n]
    accuracies = float(right.mean()), float(is_right(mode, truth, described).mean())
    return Measured(len(right), *accuracies, errors[0], errors[1], curve, engines or {})
