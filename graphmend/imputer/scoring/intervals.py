"""A range for each number, which holds the truth nine times in ten.

It is split conformal prediction on errors that are scaled by their expected size: Lei, G'Sell, Rinaldo, Tibshirani and
Wasserman, "Distribution-Free Predictive Inference for Regression", JASA 113, 2018.
"""

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Floats, Mask
from graphmend.graph_schema.columns.precision import rounded
from graphmend.imputer.models import Array
from graphmend.imputer.scoring.blend import COVERAGE, Estimate
from graphmend.imputer.scoring.picks import Picks
from graphmend.imputer.trials.trials import Trials

LEAST_OPEN_CELLS = 20
"""With fewer, not one error would lie in each tail, so the sure cells' errors are counted too."""


def fit_interval(trials: Trials, estimate: Estimate, confidence: Floats) -> Array:
    """How many spreads from the estimate the ends must lie, to hold `COVERAGE` of the open trials. shape: (2,)"""
    errors, is_open = (estimate.truth_of(trials) - estimate.centre) / estimate.spread, _is_open(confidence)
    errors = np.sort(errors[is_open] if is_open.sum() >= LEAST_OPEN_CELLS else errors)
    outside = int((len(errors) + 1) * (1 - COVERAGE) / 2)
    return np.array([errors[outside - 1], errors[-outside]] if outside else [-np.inf, np.inf])


def intervals(picks: Picks, spreads: Array | None) -> dict[str, pl.Series]:
    """`low` and `high`. A sure value is its own interval, and a number with no estimate has that of its column."""
    asked, estimate = picks.candidates.asked, picks.estimate
    if not asked.described.type.is_number or asked.context.schema.identity_link(asked.field):
        return dict.fromkeys(("low", "high"), pl.Series([None] * len(asked.cells), dtype=pl.Float64))
    values, known = picks.values.numbers, asked.context.graph.column(asked.field).domain.numbers[:-1]
    low, high = known[:1], known[-1:]
    if estimate and spreads is not None:
        low, high = (estimate.scale.from_model(estimate.centre + end * estimate.spread) for end in spreads)
    low, high = (
        np.where(_is_open(picks.confidence), rounded(bound, asked.described), values + side * asked.described.tolerance)
        for bound, side in ((low, -1), (high, 1))
    )
    bounds = {"low": np.minimum(low, values), "high": np.maximum(high, values)}
    return {name: pl.Series(bound, nan_to_null=True) for name, bound in bounds.items()}


def _is_open(confidence: Floats) -> Mask:
    return ~(confidence >= COVERAGE)
