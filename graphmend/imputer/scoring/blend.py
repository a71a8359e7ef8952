"""One estimate from several, and how far off it is likely to be.

The weights are fitted on held-out estimates and kept from going negative, as in Breiman, "Stacked Regressions",
Machine Learning 24, 1996.
"""

import logging
from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec import Struct
from scipy.optimize import nnls

from graphmend.graph_schema.columns.coded import Column, Floats
from graphmend.graph_schema.columns.precision import conform
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.imputer.boosting import Trees
from graphmend.imputer.features.matrix import Matrix, scale_of
from graphmend.imputer.features.scale import Scale
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import Asked

log = logging.getLogger(__name__)

COVERAGE = 0.9
"""The share of true values that an interval holds."""
LARGEST_INTEGER = np.nextafter(2.0**63, 0)
"""The largest real number that 64 bits hold as an integer."""
LEAST_TRIALS_FOR_WEIGHTS = 5
"""With fewer, the estimators count alike."""
REWEIGHTINGS, ORDINARY_ERROR = 2, 2
"""Errors beyond this many mean errors count by their size and not its square: they are few, and would rule the fit."""
WEIGHT_RIDGE = 0.1
"""Estimators that do about as well share the weight, rather than the luckiest taking it all."""
LEAST_TRIALS_FOR_SPREADS = 100
"""With fewer, every cell has the same spread."""
LEAST_SPREAD = 0.1
"""As a share of the mean error. It is added to each error, since the gamma loss cannot take a 0."""
SPREAD_TREES = {"rounds": 15, "objective": "gamma", "learning_rate": 0.2, "num_leaves": 4, "min_data_in_leaf": 20}
"""Few and small, since the size of one error says little."""


@dataclass(frozen=True)
class Estimate:
    """On the scale of `Scale.to_model`."""

    asked: Asked
    scale: Scale
    centre: Floats
    """shape: (cells,)"""
    spread: Floats
    """The expected size of the error. shape: (cells,)"""
    weights: dict[str, float]

    def truth_of(self, trials: Trials) -> Floats:
        return self.scale.to_model(trials.truth.numbers)

    def values(self) -> pl.Series:
        """At the property's precision. A code is moved to the nearest that exists."""
        numbers, described = self.scale.from_model(self.centre), self.asked.described
        if described.kind.is_quantity:
            most = LARGEST_INTEGER if described.type is ValueType.INTEGER else np.inf
            return conform(pl.Series(numbers.clip(-most, most)), described)
        values = []
        for view in self.asked.views:
            column = view.graph.column(view.field)
            codes = np.unique(column.codes[column.known]) if column.known.any() else np.array([-1])
            known = column.domain.numbers[codes]
            nearest = np.searchsorted((known[1:] + known[:-1]) / 2, numbers[view.span])
            values.append(Column(codes[nearest], column.domain).series())
        return pl.concat(values)


class Blend(Struct, frozen=True):
    scale: Scale
    weights: dict[str, float]
    """Of each estimator. They sum to one."""
    lacking: list[Field]
    """The properties whose being blank may make an estimate worse."""
    spreads: list[Trees]
    """Each tells the log of the error's size, and learned from half the trials. There are none if those were few."""
    usual_spread: float

    @classmethod
    def fit(cls, trials: Trials, estimates: pl.DataFrame) -> tuple["Blend", Estimate]:
        """Each trial gets its spread from the trees of the other half, so that the intervals stay honest."""
        context, scale = trials.context, scale_of(trials.context.graph, trials.field)
        truth, table = scale.to_model(trials.truth.numbers), scale.to_model(estimates.to_numpy())
        weights = fit_weights(table, truth)
        by_name, centre = dict(zip(estimates.columns, weights.tolist(), strict=True)), table @ weights
        log.info("%s: blends %s", trials.field, ", ".join(f"{name} {weight:.0%}" for name, weight in by_name.items()))

        errors = np.abs(truth - centre)
        floor = LEAST_SPREAD * float(errors.mean()) + 1e-9
        lacking = [of for of in context.schema.fields if of.label == trials.field.label and context.profile[of].holes]
        signs, spread, spreads = _signs(trials, lacking, table, centre), np.full(len(errors), floor / LEAST_SPREAD), []
        even, odd = slice(0, None, 2), slice(1, None, 2)
        for own, other in ((even, odd), (odd, even)) if len(errors) >= LEAST_TRIALS_FOR_SPREADS else ():
            spreads.append(Trees.fit(signs[other].copy(), errors[other] + floor, **SPREAD_TREES))  # type: ignore[arg-type]
            spread[own] = np.exp(spreads[-1].score(signs[own].copy()))
        return cls(scale, by_name, lacking, spreads, floor / LEAST_SPREAD), Estimate(
            trials, scale, centre, spread, by_name
        )

    def estimate(self, asked: Asked, estimates: pl.DataFrame) -> Estimate:
        table = self.scale.to_model(estimates.select(*self.weights).to_numpy())
        centre, spread = table @ np.array(list(self.weights.values())), np.full(len(table), self.usual_spread)
        if self.spreads:
            signs = _signs(asked, self.lacking, table, centre)
            spread = np.exp([trees.score(signs) for trees in self.spreads]).mean(axis=0)
        return Estimate(asked, self.scale, centre, spread, self.weights)


def fit_weights(table: Floats, truth: Floats) -> Floats:
    """Weights for the table's columns that are not negative and sum to one. shape: (columns,)"""
    errors, weights = table - truth[:, None], np.full(table.shape[1], 1 / table.shape[1])
    for _ in range(REWEIGHTINGS if len(truth) >= LEAST_TRIALS_FOR_WEIGHTS else 0):
        sizes = np.abs(errors @ weights)
        scaled = errors / np.sqrt(sizes + ORDINARY_ERROR * sizes.mean() + 1e-12)[:, None]
        scaled /= np.linalg.norm(scaled @ weights) + 1e-12
        system = np.vstack([scaled, WEIGHT_RIDGE * np.eye(len(weights)), np.ones(len(weights))])
        weights = nnls(system, np.append(np.zeros(len(system) - 1), 1))[0]
        weights /= weights.sum()
    return weights


def _signs(asked: Asked, lacking: list[Field], table: Floats, centre: Floats) -> Matrix:
    """Of a large error: the estimate, the estimators' disagreement, and what else the row lacks."""
    blanks = [np.concatenate([~view.graph.column(of).known[view.cells] for view in asked.views]) for of in lacking]
    return np.column_stack([centre, table.std(axis=1), sum(blanks, np.zeros(len(centre))), *blanks]).astype(np.float32)
