"""How a property fared on its hidden cells."""

import sys

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Column, Floats, sum_by
from graphmend.graph_schema.columns.precision import is_right
from graphmend.graph_schema.model.profile import PropertyProfile

BINS = 10
"""Of the confidence scale, in the report's chart."""
WITHIN_REACH = 0.98
"""Well above the usual least confidence, so that nearly every hole is sure to be that close."""
UNSURE_BELOW, LEAST_UNSURE = 0.9, 100
"""Fewer unsure cells do not show how large their rare errors are."""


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
    reach: float | None = None
    """For a quantity: the error that `WITHIN_REACH` of the unsure values stay within."""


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
    reach = None
    if described.kind.is_quantity:
        mean = (known.domain.numbers[codes] / len(codes)).sum()
        guesses = (np.where(values.known, values.numbers, mean), mean)
        errors = [float((np.abs(guess / len(right) - truth.numbers / len(right))).sum()) for guess in guesses]
        if len(misses := np.abs(guesses[0] / 2 - truth.numbers / 2)[confidence < UNSURE_BELOW]) >= LEAST_UNSURE:
            reach = min(2 * float(np.quantile(misses, WITHIN_REACH, method="higher")), sys.float_info.max / 2)
    curve = [(int(n), float(stated[i] / n), float(hits[i] / n)) for i, n in enumerate(sizes) if n]
    accuracies = float(right.mean()), float(is_right(mode, truth, described).mean())
    return Measured(len(right), *accuracies, errors[0], errors[1], curve, engines or {}, reach)
