"""One estimate from several, and how far off it is likely to be."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.optimize import nnls

from graphmend.graph_schema.snapshot import Positions
from graphmend.imputer.boosting import Trees
from graphmend.imputer.numbers.scale import Scale
from graphmend.imputer.trials import Target
from graphmend.rule_miner.columns import Floats, Mask

COVERAGE = 0.9


@dataclass(frozen=True)
class Estimate:
    """For each of a target's cells, on the property's scale."""

    scale: Scale
    centre: Floats
    spread: Floats
    weights: dict[str, float]

    def intervals(self, truth: Floats, is_open: Mask) -> tuple[Floats, Floats]:
        """Conformal intervals: as many spreads wide as held 90% of the open hidden cells."""
        errors = (self.scale.to_model(truth) - self.centre[: len(truth)]) / self.spread[: len(truth)]
        errors = np.sort(errors[is_open[: len(truth)]] if is_open[: len(truth)].sum() >= 20 else errors)
        outside = int((len(errors) + 1) * (1 - COVERAGE) / 2)
        below, above = (errors[outside - 1], errors[-outside]) if outside else (-np.inf, np.inf)
        return self.scale.from_model(self.centre + below * self.spread), self.scale.from_model(
            self.centre + above * self.spread
        )


def blend(target: Target, estimates: pl.DataFrame) -> Estimate:
    """Weigh the estimators by the hidden cells. Each half of those is estimated with the other half's weights."""
    scale = Scale.of(target.context.graph.column(target.field).numbers)
    truth, table = scale.to_model(target.truth.numbers), estimates.to_numpy()
    half = np.arange(len(table)) % 2
    half[len(truth) :] = 2
    weights = np.array(
        [_weights(table[: len(truth)][half[: len(truth)] != k], truth[half[: len(truth)] != k]) for k in range(3)]
    )
    centre = (table * weights[half]).sum(axis=1)
    spread = _spread(target, np.column_stack([centre, table.std(axis=1)]), np.abs(truth - centre[: len(truth)]), half)
    return Estimate(scale, centre, spread, dict(zip(estimates.columns, weights[2], strict=True)))


def _weights(table: Floats, truth: Floats) -> Floats:
    """Least squares with weights that are not negative and sum to one."""
    if len(truth) < 5:
        return np.full(table.shape[1], 1 / table.shape[1])
    errors = table - truth[:, None]
    weights: Floats = nnls(
        np.vstack([errors / (np.abs(errors).mean() + 1e-12), np.ones(table.shape[1])]),
        np.append(np.zeros(len(truth)), 1),
    )[0]
    return weights / float(weights.sum())


def _spread(target: Target, signs: Floats, errors: Floats, half: Positions) -> Floats:
    """Learn the size of the error from the estimate, the estimators' disagreement, and what else the row lacks."""
    floor = 0.1 * errors.mean() + 1e-9
    if len(errors) < 100:
        return np.full(len(signs), 10 * floor)
    others = [
        f for f in target.context.schema.fields if f.label == target.field.label and target.context.profile[f].holes
    ]
    blanks = [np.concatenate([~view.graph.column(f).known[view.cells] for view in target.views]) for f in others]
    features, spread = (
        np.column_stack([signs, np.sum(blanks, axis=0), *blanks]).astype(np.float32),
        np.zeros(len(signs)),
    )
    for k in range(2):
        fitted, asked = np.flatnonzero(half == 1 - k), half != 1 - k
        trees = Trees(
            features[fitted],
            errors[fitted] + floor,
            20,
            objective="gamma",
            learning_rate=0.2,
            num_leaves=4,
            min_data_in_leaf=20,
        )
        spread[asked] += np.exp(trees.score(features[asked])) / np.where(half[asked] == 2, 2, 1)
    return spread
