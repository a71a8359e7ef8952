"""Estimates of a quantity by a linear fit, boosted trees and two kernel regressions."""

from functools import partial

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Floats, sample
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.boosting import Trees
from graphmend.imputer.context import Context
from graphmend.imputer.features.scale import LINEAR_WITHIN
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.numbers.gaussian import Gaussian
from graphmend.imputer.proposers.numbers.inputs import Inputs
from graphmend.imputer.proposers.numbers.kernel import Kernel
from graphmend.imputer.settings import Budget
from graphmend.imputer.trials.hidden_cells import has_few_rows
from graphmend.imputer.trials.hole_shape import Blocks, HoleShape
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import View

ESTIMATORS = ("linear", "trees", "kernel", "kernel on ranks")
LEAST_KNOWN = 8
"""With fewer known cells, every estimator gives their mean."""
MOST_WILD, WILD_MULTIPLE = 2, 3
"""So many values may be wild: far out on the scale, and this many times as far as the next. More are a long tail."""
ASKED_AT_ONCE = 10_000
"""It bounds the memory of the kernels, which compare each row with each landmark."""
GAUSSIAN_ROWS = 2_000
"""A covariance of some dozen inputs, or a few quantiles, gain little from more."""
QUANTILES = 9
"""Few enough that the map from a number to its rank is smooth."""
QUANTILE_GAP = 1e-3
"""It is spread over the quantiles, which must rise strictly for `np.interp`."""
LANDMARKS = (160, 240)
"""Of the kernels: usually, and where rows are few. The cost grows with their square."""

TRUST_IN_LINE = 0.7
"""The trees start from this much of the linear estimate, which gives them its trends without tying them to it."""
TREE_MULTIPLE, TREE_MULTIPLE_OF_MANY = 3, 1.5
"""The fits that the holes get have at least this many times the usual trees between them. The second is for a table
that is not small, where twice as many would take seconds and gain 2%."""
TREES_PER_ROOT_ROW, TREE_COUNT = 1.2, (30, 100)
"""The usual number of trees grows with the root of the rows, within these bounds."""
LEARNING_RATE, RATE_DECAY = 0.16, 0.63
"""With n times the usual trees the rate is divided by n ** RATE_DECAY: the steps are finer, and go further."""
ROOT_ROWS_PER_LEAF, LEAF_COUNT = 2.5, (4, 63)
"""More rows can bear larger trees."""
SMALLEST_LEAF_DIVISOR, SMALLEST_LEAF = 80, (2, 20)
"""LightGBM's own least of 20 rows in a leaf would leave a short table hardly any split."""
INPUTS_PER_TREE = 0.5
"""Many inputs say nearly the same, and trees that see different ones err differently."""
SMALL_TABLE, SMALL_TABLE_BINS, LARGE_TABLE_BINS = 5_000, 63, 255
"""Below this many rows, splits are coarse and drawn at random, so that they follow less noise."""
MOST_TREE_INPUTS = 32
"""In a table that is not small."""
SCOUTS = {"rounds": 24, "learning_rate": 0.3, "num_leaves": 24, "max_bin": 63, "feature_fraction": 0.5}
"""The trees that choose them."""


class Regressors(Struct, frozen=True):
    """One fit of each of `ESTIMATORS`, on the scale of `Scale.to_model`."""

    gaussian: Gaussian
    trees: Trees
    tree_inputs: Array
    """The places of those that the trees read."""
    kernel: Kernel
    of_ranks: Kernel
    """The same on evenly spread numbers, where a steep curve becomes a gentle one."""
    quantiles: Array
    """Of each input, of the linear estimate, and last of the number. shape: (linear inputs + 2, QUANTILES)"""

    @classmethod
    def fit(cls, linear: Floats, others: Floats, numbers: Floats, tree_multiple: float, landmarks: int) -> "Regressors":
        gaussian = Gaussian.fit(np.column_stack([linear, numbers])[:GAUSSIAN_ROWS])
        line, filled, features = _prepared(gaussian, linear, others)
        size = len(numbers)
        read = _useful_inputs(features, numbers - line * TRUST_IN_LINE)
        trees = Trees.fit(
            features[:, read],
            numbers,
            rounds=int(np.clip(size**0.5 * TREES_PER_ROOT_ROW, *TREE_COUNT) * tree_multiple),
            start=line * TRUST_IN_LINE,
            objective="regression",
            learning_rate=LEARNING_RATE / tree_multiple**RATE_DECAY,
            num_leaves=int(np.clip(size**0.5 / ROOT_ROWS_PER_LEAF, *LEAF_COUNT)),
            min_data_in_leaf=int(np.clip(size // SMALLEST_LEAF_DIVISOR, *SMALLEST_LEAF)),
            feature_fraction=INPUTS_PER_TREE,
            extra_trees=size < SMALL_TABLE,
            max_bin=SMALL_TABLE_BINS if size < SMALL_TABLE else LARGE_TABLE_BINS,
        )
        relevance = np.sqrt(np.bincount(read, trees.importance(), features.shape[1])[: filled.shape[1]])
        table = np.column_stack([filled, numbers])[:GAUSSIAN_ROWS]
        quantiles = np.quantile(table, np.linspace(0, 1, QUANTILES), axis=0).T + np.linspace(0, QUANTILE_GAP, QUANTILES)
        ranks = _ranks(table, quantiles)
        of_ranks = Kernel.fit(ranks[:, :-1], ranks[:, -1], relevance, landmarks)
        kernel = Kernel.fit(filled, numbers - line, relevance, landmarks)
        return cls(gaussian, trees, read, kernel, of_ranks, quantiles)

    def predict(self, linear: Floats, others: Floats) -> Floats:
        """shape: (rows, estimators)"""
        line, filled, features = _prepared(self.gaussian, linear, others)
        ranks = self.of_ranks.predict(_ranks(filled, self.quantiles[:-1]))
        from_ranks = np.interp(ranks, np.linspace(-1, 1, QUANTILES), self.quantiles[-1])
        boosted = line * TRUST_IN_LINE + self.trees.score(features[:, self.tree_inputs])
        return np.column_stack([line, boosted, line + self.kernel.predict(filled), from_ranks])


class Estimators(Struct, frozen=True):
    inputs: Inputs
    run_lengths: Array
    """`HoleShape.lengths`, of the holes that they were fitted for."""
    ensemble: list[Regressors]

    @classmethod
    def fit(cls, trials: Trials, budget: Budget) -> tuple["Estimators", dict[str, Floats]]:
        """With each estimator's values for the trials, from fits that lacked their round."""
        context, field = trials.context, trials.field
        inputs, blocks = Inputs.of(context, field), trials.shape.blocks_for_models(context, field)
        in_all = TREE_MULTIPLE if trials.described.known < SMALL_TABLE else TREE_MULTIPLE_OF_MANY
        fit_and_ask = partial(_fit_and_ask, context, inputs, blocks, budget)
        fits, held_out = zip(
            *(fit_and_ask(view, max(1, in_all / len(trials.views))) for view in trials.views), strict=True
        )
        # Where rows are few, those that a round lacks are missed. Elsewhere, the rounds' fits together do as well.
        if has_few_rows(context, field):
            whole = trials.views[0].part(0, 0)._replace(graph=context.graph)
            fits = fit_and_ask(whole, TREE_MULTIPLE)[:1]
        estimators = cls(inputs, trials.shape.lengths, [fit for fit in fits if fit])
        return estimators, estimators._by_name(np.concatenate(held_out))

    def estimate(self, context: Context, view: View) -> dict[str, Floats]:
        """Each estimator's values. shape: (cells,)"""
        blocks = HoleShape(self.run_lengths, {}).blocks_for_models(context, view.field)
        tables, parts = self.inputs.tables(context, blocks, view, view.cells[:0]), []
        for linear, others in zip(*(np.array_split(t, len(t) // ASKED_AT_ONCE + 1) for t in tables), strict=True):
            by_fit = [fit.predict(linear, others) for fit in self.ensemble] or [_mean(self.inputs, view, len(linear))]
            parts.append(np.mean(by_fit, axis=0))
        return self._by_name(np.concatenate(parts))

    def _by_name(self, scaled: Floats) -> dict[str, Floats]:
        return dict(zip(ESTIMATORS, self.inputs.own.scale.from_model(scaled.T), strict=True))


def _fit_and_ask(
    context: Context, inputs: Inputs, blocks: Blocks, budget: Budget, view: View, tree_multiple: float
) -> tuple[Regressors | None, Floats]:
    """Both at once, since reading the inputs takes passes over the whole table."""
    values = inputs.own.values(view.graph)
    known = tame_rows(values)
    if len(known) < LEAST_KNOWN:
        return None, _mean(inputs, view, len(view.cells))
    known = known[sample(len(known), budget.sampled_rows)]
    (linear, asked_linear), (others, asked_others) = (
        np.split(table, [len(known)]) for table in inputs.tables(context, blocks, view, known)
    )
    landmarks = LANDMARKS[has_few_rows(context, view.field)]
    fit = Regressors.fit(linear, others, values[known], tree_multiple * budget.boosting, landmarks)
    return fit, fit.predict(asked_linear, asked_others)


def _useful_inputs(features: Floats, targets: Floats) -> Positions:
    """Those that a few quick trees find most use for. On a long table, each input costs much time."""
    if len(features) < SMALL_TABLE or features.shape[1] <= MOST_TREE_INPUTS:
        return np.arange(features.shape[1])
    scouts = Trees.fit(features[:SMALL_TABLE], targets[:SMALL_TABLE], **SCOUTS)  # type: ignore[arg-type]
    return np.sort(np.argsort(-scouts.importance(), kind="stable")[:MOST_TREE_INPUTS])


def tame_rows(values: Floats) -> Positions:
    """Those with a value to learn from. A wild one that stands alone would drag every fit to itself."""
    sizes = np.nan_to_num(np.abs(values))
    usual = np.partition(sizes, -MOST_WILD - 1)[-MOST_WILD - 1] if len(sizes) > MOST_WILD else np.inf
    return np.flatnonzero(np.abs(values) <= max(LINEAR_WITHIN, WILD_MULTIPLE * usual))


def _mean(inputs: Inputs, view: View, cells: int) -> Floats:
    values = inputs.own.values(view.graph)
    return np.full((cells, len(ESTIMATORS)), np.nansum(values) / max(np.isfinite(values).sum(), 1))


def _ranks(table: Floats, quantiles: Floats) -> Floats:
    steps = np.linspace(-1, 1, QUANTILES)
    return np.column_stack([np.interp(column, knots, steps) for column, knots in zip(table.T, quantiles, strict=True)])


def _prepared(gaussian: Gaussian, linear: Floats, others: Floats) -> tuple[Floats, Floats, Floats]:
    """The linear estimate, the linear inputs with their blanks filled and that estimate, and all that the trees see."""
    filled = gaussian.complete(np.column_stack([linear, np.full(len(linear), np.nan)]))
    return filled[:, -1], filled, np.column_stack([filled, np.isnan(linear).sum(axis=1), others]).astype(np.float32)
