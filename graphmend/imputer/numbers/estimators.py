"""Estimates of a quantity by a linear fit, boosted trees and a kernel."""

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.config import Kind
from graphmend.graph_schema.schema import Field
from graphmend.graph_schema.snapshot import Positions
from graphmend.imputer.boosting import Trees
from graphmend.imputer.context import Context
from graphmend.imputer.features import Feature, feature_terms, matrix
from graphmend.imputer.memory import Array
from graphmend.imputer.numbers.gaussian import Gaussian
from graphmend.imputer.numbers.kernel import Kernel
from graphmend.imputer.numbers.surroundings import Surroundings
from graphmend.imputer.trials import Target, View
from graphmend.rule_miner.columns import Floats, sample

MOST_ROWS = 50_000
GAUSSIAN_ROWS = 3_000
QUANTILES = 9
MOST_LINEAR_INPUTS = 40
MOST_COMPANION_SERIES = 8
ESTIMATORS = ("linear", "trees", "kernel", "kernel on ranks")
TRUST_IN_LINE = 0.7
"""The trees start from this much of the linear estimate, which gives them its trends without tying them to it."""


class Inputs(Struct, frozen=True):
    own: Surroundings
    linear: list[Feature]
    """Quantities, flags and small categories. Their blanks are filled before the trees see them."""
    others: list[Feature]
    series: list[Surroundings]
    """The row's other readings. How far each lies from its own line tells how far this one does."""

    @classmethod
    def of(cls, target: Target) -> "Inputs":
        context, field = target.context, target.field
        own = surroundings(context, field)
        features = [Feature.of(context.graph, term) for term in feature_terms(context, field.label, without=field)]
        numbers = [
            f for f in features if f.scale and context.profile[f.term.field].kind in (Kind.WHOLE, Kind.REAL, Kind.FLAG)
        ]
        numbers += [one for feature in features if not feature.scale for one in feature.indicators()]
        rows = sample(context.graph.size(field.label), GAUSSIAN_ROWS)
        if len(numbers) > MOST_LINEAR_INPUTS:
            merits = _correlations(matrix(numbers, context.graph, rows), own.values(context.graph)[rows])
            numbers = [numbers[index] for index in np.sort(np.argsort(-merits)[:MOST_LINEAR_INPUTS])]
        readings = [f.term.field for f in numbers if own.ordering and not f.term.path and f.scale]
        series = [other for of in readings if (other := surroundings(context, of)).ordering]
        if len(series) > MOST_COMPANION_SERIES:
            table = np.column_stack([other.values(context.graph)[rows] for other in series])
            series = [
                series[i]
                for i in np.argsort(-_correlations(table, own.values(context.graph)[rows]))[:MOST_COMPANION_SERIES]
            ]
        return cls(own, numbers, [feature for feature in features if feature not in numbers], series)


class Fitted(Struct, frozen=True):
    gaussian: Gaussian
    trees: Trees
    kernel: Kernel
    of_ranks: Kernel
    """The same on evenly spread numbers, where a steep curve becomes a gentle one."""
    quantiles: Array
    """Of each input and of the number."""


def surroundings(context: Context, field: Field) -> Surroundings:
    return context.once(("surroundings", field), lambda: Surroundings.of(context, field))


def estimate(target: Target) -> dict[str, Floats]:
    """Each estimator's value for each of the target's cells."""
    inputs = target.memory.learn("inputs", Inputs, lambda: Inputs.of(target))
    table = np.concatenate([_estimate(target, inputs, view) for view in target.views])
    return dict(zip(ESTIMATORS, inputs.own.scale.from_model(table.T), strict=True))


def _estimate(target: Target, inputs: Inputs, view: View) -> Floats:
    values = inputs.own.values(view.graph)
    known = np.flatnonzero(~np.isnan(values))
    if len(known) < 8:
        return np.full((len(view.cells), len(ESTIMATORS)), values[known].mean() if len(known) else 0)
    known = known[:0] if target.memory.is_recalled else known[sample(len(known), MOST_ROWS)]
    linear, others = _tables(target, inputs, view, known)
    care = 2 if view is target.views[-1] else 1  # the hidden cells only weigh the estimators, so rough fits will do
    fitted = view.memory.learn(
        "estimators", Fitted, lambda: _fit(linear[: len(known)], others[: len(known)], values[known], care)
    )
    line, filled, features = _prepared(fitted.gaussian, linear[len(known) :], others[len(known) :])
    ranks = fitted.of_ranks.predict(_ranks(filled, fitted.quantiles[:-1]))
    from_ranks = np.interp(ranks, np.linspace(-1, 1, QUANTILES), fitted.quantiles[-1])
    return np.column_stack(
        [line, line * TRUST_IN_LINE + fitted.trees.score(features), line + fitted.kernel.predict(filled), from_ranks]
    )


def _tables(target: Target, inputs: Inputs, view: View, known: Positions) -> tuple[Floats, Floats]:
    """The linear inputs and the others, of the rows to learn from and then of the view's cells."""
    context, graph, rows = target.context, view.graph, np.concatenate([known, view.cells])
    blocks, companions = target.cuts

    def lacking(field: Field, numbers: Floats) -> Floats:
        """Rows to learn from lack what the holes lack."""
        if field in companions:
            numbers[: len(known)][companions[field][known]] = np.nan
        return numbers

    def read(feature: Feature) -> Floats:
        term = feature.term
        return lacking(
            Field(term.root, next(iter(term.path[0].columns), "") if term.path else term.name),
            feature.numbers(graph, rows),
        )

    linear, others = [read(feature) for feature in inputs.linear], [read(feature) for feature in inputs.others]
    linear += [numbers[rows] for numbers in inputs.own.in_graph(graph, blocks)]
    if in_time := [numbers[rows] for numbers in inputs.own.in_time(context, graph, blocks)]:
        line, previous, following, *nearness = in_time[:5]
        linear += [line, (previous + following) / 2, *in_time[5:]]
        others += [previous - line, following - line, *nearness, *(numbers - line for numbers in in_time[5:])]
    for other in inputs.series:
        line, *rest = other.in_time(context, graph, blocks)
        linear.append(next(iter(rest[5:6]), line)[rows])
        for expected in (line, *rest[5:6]):
            linear.append(lacking(other.field, other.values(graph)[rows]) - expected[rows])
    return np.column_stack([np.empty((len(rows), 0)), *linear]), np.column_stack([np.empty((len(rows), 0)), *others])


def _fit(linear: Floats, others: Floats, labels: Floats, care: int) -> Fitted:
    gaussian = Gaussian.fit(np.column_stack([linear, labels])[:GAUSSIAN_ROWS])
    line, filled, features = _prepared(gaussian, linear, others)
    size = len(labels)
    trees = Trees.fit(
        features,
        labels,
        rounds=int(np.clip(size**0.5 * 1.2, 30, 100)) * (2 * care - 1),
        start=line * TRUST_IN_LINE,
        objective="regression",
        learning_rate=0.16 / care,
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
    of_ranks = Kernel.fit(ranks[:, :-1], ranks[:, -1], relevance)
    return Fitted(gaussian, trees, Kernel.fit(filled, labels - line, relevance), of_ranks, quantiles)


def _ranks(table: Floats, quantiles: Floats) -> Floats:
    steps = np.linspace(-1, 1, QUANTILES)
    return np.column_stack([np.interp(column, knots, steps) for column, knots in zip(table.T, quantiles, strict=True)])


def _prepared(gaussian: Gaussian, linear: Floats, others: Floats) -> tuple[Floats, Floats, Floats]:
    """The linear estimate, the linear inputs with their blanks filled and that estimate, and all that the trees see."""
    filled = gaussian.complete(np.column_stack([linear, np.full(len(linear), np.nan)]))
    return filled[:, -1], filled, np.column_stack([filled, np.isnan(linear).sum(axis=1), others]).astype(np.float32)


def _correlations(table: Floats, values: Floats) -> Floats:
    both = np.ma.masked_invalid(np.column_stack([table, values]))
    scaled = ((both - both.mean(axis=0)) / both.std(axis=0)).filled(0)
    return np.asarray(np.abs(scaled[:, :-1].T @ scaled[:, -1]))
