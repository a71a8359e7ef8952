"""One estimate from several, and how far off it is likely to be."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.optimize import nnls

from graphmend.graph_schema.columns.coded import Column, Floats, Mask
from graphmend.graph_schema.columns.precision import conform
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.imputer.features.matrix import scale_of
from graphmend.imputer.memory import Array
from graphmend.imputer.proposers.boosting import Trees
from graphmend.imputer.proposers.numbers.scale import Scale
from graphmend.imputer.trials.hidden_cells import Target

COVERAGE = 0.9
LARGEST_INTEGER = np.nextafter(2.0**63, 0)
"""The largest real number that 64 bits hold as an integer."""


@dataclass(frozen=True)
class Estimate:
    """For each of a target's cells, on the property's scale."""

    target: Target
    scale: Scale
    centre: Floats
    spread: Floats
    weights: dict[str, float]

    @property
    def truth(self) -> Floats:
        return self.scale.to_model(self.target.truth.numbers)

    def values(self) -> pl.Series:
        """At the property's precision. A code is moved to the nearest that exists."""
        numbers, described = self.scale.from_model(self.centre), self.target.context.profile[self.target.field]
        if described.kind.is_quantity:
            most = LARGEST_INTEGER if described.type is ValueType.INTEGER else np.inf
            return conform(pl.Series(numbers.clip(-most, most)), described)
        values = []
        for view in self.target.views:
            column = view.graph.column(self.target.field)
            codes = np.unique(column.codes[column.known]) if column.known.any() else np.array([-1])
            known = column.domain.numbers[codes]
            values.append(
                Column(codes[np.searchsorted((known[1:] + known[:-1]) / 2, numbers[view.span])], column.domain).series()
            )
        return pl.concat(values)

    def drawn_towards(self, expected: Floats) -> "Estimate":
        """Move as far towards other estimates, such as the candidates' mean, as the hidden cells favour."""
        table = np.column_stack([self.centre, expected])
        weights = self.target.memory.learn("pull", Array, lambda: _weights(table[: len(self.truth)], self.truth))
        return replace(self, centre=table @ weights)

    def intervals(self, is_open: Mask) -> tuple[Floats, Floats]:
        """Conformal intervals: as many spreads wide as held 90% of the open hidden cells."""
        below, above = self.target.memory.learn("interval", Array, lambda: self._quantiles(is_open))
        low, high = (self.scale.from_model(self.centre + spreads * self.spread) for spreads in (below, above))
        return low, high

    def _quantiles(self, is_open: Mask) -> Floats:
        hidden = len(self.target.hidden)
        errors = (self.truth - self.centre[:hidden]) / self.spread[:hidden]
        errors = np.sort(errors[is_open[:hidden]] if is_open[:hidden].sum() >= 20 else errors)
        outside = int((len(errors) + 1) * (1 - COVERAGE) / 2)
        return np.array([errors[outside - 1], errors[-outside]] if outside else [-np.inf, np.inf])


def blend(target: Target, estimates: pl.DataFrame) -> Estimate:
    scale = target.memory.learn("scale", Scale, lambda: scale_of(target.context.graph, target.field))
    truth, table = scale.to_model(target.truth.numbers), scale.to_model(estimates.to_numpy())
    weights = target.memory.learn("blend", Array, lambda: _weights(table[: len(truth)], truth))
    centre = table @ weights
    spread = _spread(target, np.column_stack([centre, table.std(axis=1)]), np.abs(truth - centre[: len(truth)]))
    return Estimate(target, scale, centre, spread, dict(zip(estimates.columns, weights.tolist(), strict=True)))


def _weights(table: Floats, truth: Floats) -> Floats:
    """Weights that are not negative and sum to one. Large errors count less than in least squares: they are few."""
    errors, weights = table - truth[:, None], np.full(table.shape[1], 1 / table.shape[1])
    for _ in range(2 if len(truth) >= 5 else 0):
        sizes = np.abs(errors @ weights)
        scaled = errors / np.sqrt(sizes + 2 * sizes.mean() + 1e-12)[:, None]
        system = np.vstack(
            [scaled / (np.linalg.norm(scaled @ weights) + 1e-12), 0.1 * np.eye(len(weights)), np.ones(len(weights))]
        )
        weights = nnls(system, np.append(np.zeros(len(system) - 1), 1))[0]
        weights /= weights.sum()
    return weights


def _spread(target: Target, signs: Floats, errors: Floats) -> Floats:
    """Learn the size of the error from the estimate, the estimators' disagreement, and what else the row lacks.

    Each half of the hidden cells gets its spread from the other half's model, so that the intervals stay honest.
    """
    context, memory = target.context, target.memory
    floor = memory.learn("least spread", float, lambda: 0.1 * float(errors.mean()) + 1e-9)
    lacking = [
        field for field in context.schema.fields if field.label == target.field.label and context.profile[field].holes
    ]
    lacking = memory.learn("lacking", list[Field], lambda: lacking)
    blanks = [
        np.concatenate([~view.graph.column(field).known[view.cells] for view in target.views]) for field in lacking
    ]
    features = np.column_stack([signs, sum(blanks, np.zeros(len(signs))), *blanks]).astype(np.float32)

    def fit(half: int) -> Trees:
        rows = np.arange(half, len(errors), 2)
        options = {"objective": "gamma", "learning_rate": 0.2, "num_leaves": 4, "min_data_in_leaf": 20}
        return Trees.fit(features[rows], errors[rows] + floor, 15, None, **options)

    models = memory.learn("spread", list[Trees], lambda: [fit(1), fit(0)] if len(errors) >= 100 else [])
    if not models:
        return np.full(len(signs), 10 * floor)
    spreads = np.exp([model.score(features) for model in models])
    return np.append(
        spreads[np.arange(len(errors)) % 2, np.arange(len(errors))], spreads[:, len(errors) :].mean(axis=0)
    )
