"""Choosing between a number that may be exactly right and one that is sure to be close."""

from dataclasses import replace

import numpy as np
import polars as pl
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Column, Floats, spread, sum_by
from graphmend.imputer.models import Array
from graphmend.imputer.scoring.blend import COVERAGE, Estimate, fit_weights
from graphmend.imputer.scoring.candidates import Candidates
from graphmend.imputer.trials.trials import Trials

HOPELESS = 0.05
"""For a code that is spelled as a number a near miss is worth little, so only less likely values give way."""
EXACTNESS = 0.7
"""Being exactly right is worth this many typical errors."""
AHEAD_OF_ALL = 1e6
"""More than any loss."""


class NumberPreference(Struct, frozen=True):
    pull: Array
    """The weights of the blend's estimate and of the candidates' mean, in the final estimate. shape: (2,)

    The candidates may know what the estimators do not, such as that the value is one of two.
    """
    typical_error: float
    """Of the final estimate."""

    @classmethod
    def fit(cls, trials: Trials, candidates: Candidates, chances: Floats, estimate: Estimate) -> "NumberPreference":
        table, truth = _estimate_and_mean(candidates, chances, estimate), estimate.truth_of(trials)
        pull = fit_weights(table, truth)
        return cls(pull, float(np.sqrt(np.mean((truth - table @ pull) ** 2))) + 1e-9)

    def with_final_estimate(
        self, candidates: Candidates, chances: Floats, estimate: Estimate
    ) -> tuple[Candidates, Floats, Estimate]:
        cells, size = candidates.cells, len(estimate.centre)
        estimate = replace(estimate, centre=_estimate_and_mean(candidates, chances, estimate) @ self.pull)
        final = estimate.values()
        is_final = (candidates.values.series() == final.gather(cells)).to_numpy()
        # A final estimate that is no candidate yet takes the chance of the first one.
        is_copied = candidates.is_estimate & (sum_by(cells, is_final, size) == 0)[cells]
        copied = np.flatnonzero(is_copied & (not candidates.asked.described.unique))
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

    def merits(self, candidates: Candidates, chances: Floats, estimate: Estimate) -> Floats:
        """A value that is sure enough to apply comes first. Otherwise, the one whose expected error is least."""
        if not candidates.asked.described.kind.is_quantity:
            return np.where(candidates.is_estimate, np.maximum(chances, HOPELESS), chances)
        cells, size = candidates.cells, len(estimate.centre)
        offsets, starts = _offsets(candidates, estimate) / self.typical_error, np.searchsorted(cells, cells)
        own, other = spread(starts, np.searchsorted(cells, cells, "right") - starts)
        listed = np.maximum(sum_by(cells, chances, size), 1)[cells]
        absolute = sum_by(own, (chances / listed)[other] * np.abs(offsets[own] - offsets[other]), len(cells))
        unlisted = 1 - sum_by(cells, chances / listed, size)[cells]
        absolute += unlisted * np.hypot(offsets, estimate.spread[cells] / self.typical_error)
        loss = offsets**2 / 2 + absolute - EXACTNESS * chances
        return np.where(chances >= COVERAGE, AHEAD_OF_ALL * chances, -loss)


def _estimate_and_mean(candidates: Candidates, chances: Floats, estimate: Estimate) -> Floats:
    """In the candidates' mean, the chance that none is right goes to the estimate. shape: (cells, 2)"""
    cells, size = candidates.cells, len(estimate.centre)
    shift = sum_by(cells, chances * _offsets(candidates, estimate), size) / np.maximum(sum_by(cells, chances, size), 1)
    return np.column_stack([estimate.centre, estimate.centre + shift])


def _offsets(candidates: Candidates, estimate: Estimate) -> Floats:
    return estimate.scale.to_model(candidates.values.numbers) - estimate.centre[candidates.cells]
