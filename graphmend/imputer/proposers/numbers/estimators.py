"""Estimates of a quantity by a linear fit, boosted trees and a kernel."""

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Floats, sample
from graphmend.imputer.memory import Array
from graphmend.imputer.proposers.boosting import Trees
from graphmend.imputer.proposers.numbers.gaussian import Gaussian
from graphmend.imputer.proposers.numbers.inputs import Inputs, tables
from graphmend.imputer.proposers.numbers.kernel import Kernel
from graphmend.imputer.trials.hidden_cells import Target, View, has_few_rows

GAUSSIAN_ROWS = 2_000
QUANTILES = 9
LANDMARKS = (160, 240)
"""Of the kernels: usually, and where rows are few."""
ESTIMATORS = ("linear", "trees", "kernel", "kernel on ranks")
CARE = 3
"""The fits that the holes get have at least this many times the usual trees between them."""
LEAST_KNOWN = 8
ASKED_AT_ONCE = 10_000
TRUST_IN_LINE = 0.7
"""The trees start from this much of the linear estimate, which gives them its trends without tying them to it."""


class Fitted(Struct, frozen=True):
    gaussian: Gaussian
    trees: Trees
    kernel: Kernel
    of_ranks: Kernel
    """The same on evenly spread numbers, where a steep curve becomes a gentle one."""
    quantiles: Array
    """Of each input and of the number."""

    def predict(self, linear: Floats, others: Floats) -> Floats:
        """A column for each of `ESTIMATORS`."""
        line, filled, features = _prepared(self.gaussian, linear, others)
        ranks = self.of_ranks.predict(_ranks(filled, self.quantiles[:-1]))
        from_ranks = np.interp(ranks, np.linspace(-1, 1, QUANTILES), self.quantiles[-1])
        boosted = line * TRUST_IN_LINE + self.trees.score(features)
        return np.column_stack([line, boosted, line + self.kernel.predict(filled), from_ranks])


def estimate(target: Target) -> dict[str, Floats]:
    """Each estimator's value for each of the target's cells."""
    inputs = target.memory.learn("inputs", Inputs, lambda: Inputs.of(target))
    *trials, real = target.views
    tried = [_try_out(target, inputs, view, max(1, CARE / len(trials))) for view in trials]

    def fit_for_holes() -> list[Fitted]:
        """Where rows are few, those that a round lacks are missed. Elsewhere, the rounds' fits together do as well."""
        fits = [_try_out(target, inputs, real, CARE)] if has_few_rows(target.context, target.field) else tried
        return [fit for fit, _ in fits if fit]

    ensemble = target.memory.learn("estimators", list[Fitted], fit_for_holes)
    asked = tables(target, inputs, real, real.cells[:0])
    parts = [estimates for _, estimates in tried]
    for linear, others in zip(*(np.array_split(t, len(t) // ASKED_AT_ONCE + 1) for t in asked), strict=True):
        by_fit = [fitted.predict(linear, others) for fitted in ensemble] or [_mean(inputs, real, len(linear))]
        parts.append(np.mean(by_fit, axis=0))
    return dict(zip(ESTIMATORS, inputs.own.scale.from_model(np.concatenate(parts).T), strict=True))


def _try_out(target: Target, inputs: Inputs, view: View, care: float) -> tuple[Fitted | None, Floats]:
    values, budget = inputs.own.values(view.graph), target.context.settings.budget
    known = np.flatnonzero(~np.isnan(values))
    if len(known) < LEAST_KNOWN:
        return None, _mean(inputs, view, len(view.cells))
    known = known[sample(len(known), budget.sampled_rows)]
    linear, others = tables(target, inputs, view, known)
    landmarks = LANDMARKS[has_few_rows(target.context, target.field)]
    fitted = _fit(linear[: len(known)], others[: len(known)], values[known], care * budget.boosting, landmarks)
    return fitted, fitted.predict(linear[len(known) :], others[len(known) :])


def _mean(inputs: Inputs, view: View, cells: int) -> Floats:
    values = inputs.own.values(view.graph)
    return np.full((cells, len(ESTIMATORS)), np.nansum(values) / max(np.isfinite(values).sum(), 1))


def _fit(linear: Floats, others: Floats, labels: Floats, care: float, landmarks: int) -> Fitted:
    gaussian = Gaussian.fit(np.column_stack([linear, labels])[:GAUSSIAN_ROWS])
    line, filled, features = _prepared(gaussian, linear, others)
    size = len(labels)
    trees = Trees.fit(
        features,
        labels,
        rounds=int(np.clip(size**0.5 * 1.2, 30, 100) * care),
        start=line * TRUST_IN_LINE,
        objective="regression",
        learning_rate=0.16 / care**0.63,
        num_leaves=int(np.clip(size**0.5 / 2.5, 4, 63)),
        min_data_in_leaf=int(np.clip(size // 80, 2, 20)),
        feature_fraction=0.5,
        extra_trees=size < 5_000,
        max_bin=63 if size < 5_000 else 255,
    )
    relevance = np.sqrt(trees.importance()[: filled.shape[1]])
    table = np.column_stack([filled, labels])[:GAUSSIAN_ROWS]
    quantiles = np.quantile(table, np.linspace(0, 1, QUANTILES), axis=0).T + np.linspace(0, 1e-3, QUANTILES)
    ranks = _ranks(table, quantiles)
    of_ranks = Kernel.fit(ranks[:, :-1], ranks[:, -1], relevance, landmarks)
    return Fitted(gaussian, trees, Kernel.fit(filled, labels - line, relevance, landmarks), of_ranks, quantiles)


def _ranks(table: Floats, quantiles: Floats) -> Floats:
    steps = np.linspace(-1, 1, QUANTILES)
    return np.column_stack([np.interp(column, knots, steps) for column, knots in zip(table.T, quantiles, strict=True)])


def _prepared(gaussian: Gaussian, linear: Floats, others: Floats) -> tuple[Floats, Floats, Floats]:
    """The linear estimate, the linear inputs with their blanks filled and that estimate, and all that the trees see."""
    filled = gaussian.complete(np.column_stack([linear, np.full(len(linear), np.nan)]))
    return filled[:, -1], filled, np.column_stack([filled, np.isnan(linear).sum(axis=1), others]).astype(np.float32)
