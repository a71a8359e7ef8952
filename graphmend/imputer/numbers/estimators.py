"""Estimates of a quantity by a linear fit, boosted trees and a kernel."""

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.config import Kind
from graphmend.graph_schema.schema import Field
from graphmend.graph_schema.snapshot import Positions
from graphmend.imputer.boosting import Trees
from graphmend.imputer.context import Context
from graphmend.imputer.features import Feature, matrix
from graphmend.imputer.memory import Array
from graphmend.imputer.numbers.gaussian import Gaussian
from graphmend.imputer.numbers.kernel import Kernel
from graphmend.imputer.numbers.surroundings import Surroundings
from graphmend.imputer.relevance import relevant_terms
from graphmend.imputer.trials import Target, View
from graphmend.rule_miner.columns import Floats, sample

GAUSSIAN_ROWS = 2_000
QUANTILES = 9
MOST_LINEAR_INPUTS = 40
MOST_COMPANION_SERIES = 8
ESTIMATORS = ("linear", "trees", "kernel", "kernel on ranks")
SMOOTH = 0.5
CARE = 3
LEAST_KNOWN = 8
ASKED_AT_ONCE = 10_000
TRUST_IN_LINE = 0.7
"""The trees start from this much of the linear estimate, which gives them its trends without tying them to it."""


class Inputs(Struct, frozen=True):
    own: Surroundings
    linear: list[Feature]
    """Quantities, flags and small categories. Their blanks are filled before the trees see them."""
    others: list[Feature]
    series: list[Surroundings]
    """The row's other readings. How far each lies from its own line tells how far this one does."""
    blanks: list[Feature] = []
    """The linear inputs whose being blank says something about the number."""
    reads_contrasts: bool = False
    """Models of format 1 do not."""

    @classmethod
    def of(cls, target: Target) -> "Inputs":
        context, field = target.context, target.field
        own = surroundings(context, field)
        features = [Feature.of(context.graph, term) for term in relevant_terms(context, [field], without=field)]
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
        lacks, values = np.isnan(matrix(numbers, context.graph, rows)), own.values(context.graph, rows)
        tells = _correlations(lacks.astype(float), values) > 3 / np.sqrt(len(rows))
        blanks = [feature for feature, is_telling in zip(numbers, tells, strict=True) if is_telling]
        return cls(own, numbers, [feature for feature in features if feature not in numbers], series, blanks, True)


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


def surroundings(context: Context, field: Field) -> Surroundings:
    return context.once(("surroundings", field), lambda: Surroundings.of(context, field))


def is_reading(context: Context, field: Field) -> bool:
    """Whether a quantity follows closely from the values before and after it."""
    return context.profile[field].kind.is_quantity and surroundings(context, field).smoothness > SMOOTH


def estimate(target: Target) -> dict[str, Floats]:
    """Each estimator's value for each of the target's cells. A hole gets the mean of all the rounds' fits."""
    inputs = target.memory.learn("inputs", Inputs, lambda: Inputs.of(target))
    *trials, real = target.views
    tried = [_try_out(target, inputs, view) for view in trials]
    # Format 1 has one fit.
    fits = target.memory.learn("estimators", list[Fitted] | Fitted, lambda: [fit for fit, _ in tried if fit])
    ensemble = [fits] if isinstance(fits, Fitted) else fits
    tables = _tables(target, inputs, real, real.cells[:0])
    parts = [estimates for _, estimates in tried]
    for linear, others in zip(*(np.array_split(t, len(t) // ASKED_AT_ONCE + 1) for t in tables), strict=True):
        by_fit = [fitted.predict(linear, others) for fitted in ensemble] or [_mean(inputs, real, len(linear))]
        parts.append(np.mean(by_fit, axis=0))
    return dict(zip(ESTIMATORS, inputs.own.scale.from_model(np.concatenate(parts).T), strict=True))


def _try_out(target: Target, inputs: Inputs, view: View) -> tuple[Fitted | None, Floats]:
    values, budget = inputs.own.values(view.graph), target.context.settings.budget
    known = np.flatnonzero(~np.isnan(values))
    if len(known) < LEAST_KNOWN:
        return None, _mean(inputs, view, len(view.cells))
    known = known[sample(len(known), budget.sampled_rows)]
    linear, others = _tables(target, inputs, view, known)
    care = budget.boosting * max(1, CARE / len(target.rounds))  # many rough fits are as good as one careful one
    fitted = _fit(linear[: len(known)], others[: len(known)], values[known], care)
    return fitted, fitted.predict(linear[len(known) :], others[len(known) :])


def _mean(inputs: Inputs, view: View, cells: int) -> Floats:
    values = inputs.own.values(view.graph)
    return np.full((cells, len(ESTIMATORS)), np.nansum(values) / max(np.isfinite(values).sum(), 1))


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
    linear += [np.isnan(read(feature)).astype(float) for feature in inputs.blanks]
    linear += inputs.own.in_graph(graph, blocks, rows)
    if own := inputs.own.in_time(context, graph, blocks, rows):
        linear += [own.line, (own.previous + own.following) / 2, *own.levels]
        others += [own.previous - own.line, own.following - own.line, *own.nearness]
        others += [level - own.line for level in own.levels]
        if inputs.reads_contrasts:
            linear += own.contrasts
            others += [own.previous, own.following, np.abs(own.previous - own.following)]
    for other in inputs.series:
        readings = other.in_time(context, graph, blocks, rows)
        assert readings
        expected = [readings.line, *readings.across[:1]]
        linear += [expected[-1], *(lacking(other.field, other.values(graph, rows)) - level for level in expected)]
    return np.column_stack([np.empty((len(rows), 0)), *linear]), np.column_stack([np.empty((len(rows), 0)), *others])


def _fit(linear: Floats, others: Floats, labels: Floats, care: float) -> Fitted:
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
