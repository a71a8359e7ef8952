"""Choosing between a number that may be exactly right and one that is sure to be close."""

from dataclasses import replace

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column, Floats, spread, sum_by
from graphmend.imputer.proposers.numbers.blend import COVERAGE, Estimate
from graphmend.imputer.scoring.candidates import Candidates

HOPELESS = 0.05
"""For a code that is spelled as a number a near miss is worth little, so only less likely values give way."""
EXACTNESS = 0.7
"""Being exactly right is worth this many typical errors."""


def with_final_estimate(
    candidates: Candidates, chances: Floats, estimate: Estimate
) -> tuple[Candidates, Floats, Estimate]:
    """The candidates may know what the estimators do not, such as that the value is one of two."""
    cells, size = candidates.cells, len(estimate.centre)
    shift = sum_by(cells, chances * _offsets(candidates, estimate), size) / np.maximum(sum_by(cells, chances, size), 1)
    estimate = estimate.drawn_towards(estimate.centre + shift)
    final = estimate.values()
    is_final = (candidates.values.series() == final.gather(cells)).to_numpy()
    is_unique = candidates.target.context.profile[candidates.target.field].unique
    # A final estimate that is no candidate yet takes the chance of the first one.
    copied = np.flatnonzero(candidates.is_estimate & (sum_by(cells, is_final, size) == 0)[cells] & (not is_unique))
    rows = np.concatenate([np.arange(len(chances)), copied])
    order = np.argsort(cells[rows], kind="stable")
    values = Column.of(pl.concat([candidates.values.series(), final.gather(cells[copied])]))
    rows, is_new = rows[order], order >= len(chances)
    moved = replace(
        candidates,
        cells=cells[rows],
        values=values.take(order),
        counts=candidates.counts[rows] * ~is_new[:, None],
        donors=candidates.donors[rows],
        occurrences=candidates.occurrences[rows],
        is_estimate=is_final[rows] | is_new,
    )
    return moved, np.where(is_new, np.minimum(chances[rows], 1 - chances[rows]), chances[rows]), estimate


def preference(candidates: Candidates, chances: Floats, estimate: Estimate) -> Floats:
    """A value that is sure enough to apply comes first. Otherwise, the one whose expected error is least."""
    target, cells = candidates.target, candidates.cells
    described = target.context.profile[target.field]
    if not described.kind.is_quantity:
        return np.where(candidates.is_estimate, np.maximum(chances, HOPELESS), chances)
    errors = np.abs(estimate.truth - estimate.centre[: len(target.hidden)])
    typical = target.memory.learn("typical error", float, lambda: float(np.sqrt(np.mean(errors**2))) + 1e-9)
    offsets, size = _offsets(candidates, estimate) / typical, len(estimate.centre)
    starts = np.searchsorted(cells, cells)
    own, other = spread(starts, np.searchsorted(cells, cells, "right") - starts)
    listed = np.maximum(sum_by(cells, chances, size), 1)[cells]
    absolute = sum_by(own, (chances / listed)[other] * np.abs(offsets[own] - offsets[other]), len(cells))
    unlisted = 1 - sum_by(cells, chances / listed, size)[cells]
    absolute += unlisted * np.hypot(offsets, estimate.spread[cells] / typical)
    loss = offsets**2 / 2 + absolute - EXACTNESS * chances
    return np.where(chances >= COVERAGE, 1e6 * chances, -loss)


def _offsets(candidates: Candidates, estimate: Estimate) -> Floats:
    return estimate.scale.to_model(candidates.values.numbers) - estimate.centre[candidates.cells]
