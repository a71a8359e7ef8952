"""Drawing one property's holes from the known rows that a regression expects much the same of.

Little, "Missing-Data Adjustments in Large Surveys", JBES 6, 1988, for the matching. Schenker and Taylor, "Partially
Parametric Techniques for Multiple Imputation", CSDA 22, 1996, for the residuals.
"""

import numpy as np

from graphmend.graph_schema.columns.coded import Floats
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.profile import Profile
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.draws.predictors import Predictors, is_ordered, on_model_scale
from graphmend.imputer.draws.regression import Regression
from graphmend.rule_miner.patterns.terms import Term

VALUE_DONORS, RESIDUAL_DONORS = 10, 40
"""Among so many nearest rows one is chosen. One that lends only its residual need not be as near."""
HEAPED = 0.1
"""Where one number has this share, as 0 often has, a hole takes its donor's own value, which keeps the heap."""
MOST_TARGETS = 8
"""A category with more values is predicted as a random point for each, in this many dimensions."""
TIE_BREAK = 1e-6
"""Noise that makes rows with the same prediction take turns at being the nearest."""
HOLES_AT_ONCE = 20_000
"""Each needs a row of inputs in memory."""


class Donors:
    def __init__(
        self,
        profile: Profile,
        graph: EncodedGraph,
        field: Field,
        terms: list[Term],
        known: Positions,
        weights: Floats,
        random: np.random.Generator,
    ) -> None:
        """`weights` are those of the `known` rows."""
        from scipy.spatial import KDTree  # which is slow to import, and most runs draw nothing

        self._codes, self._weights, self._random = graph.column(field).codes[known], weights, random
        self._numbers = on_model_scale(graph, field)[:-1] if is_ordered(profile, field) else None
        targets = _as_points(self._codes) if self._numbers is None else self._numbers[self._codes, None]
        if np.bincount(self._codes).max() >= max(2, HEAPED * len(known)):
            self._numbers = None
        self._predictors = Predictors(profile, graph, terms, known, targets)
        self._model = Regression.fit(self._predictors.at(known), self._predictors.is_ordered, targets, weights)
        self._tree = KDTree(self._shaken(self._model.fitted))

    def draw(self, holes: Positions, avoided: Positions, reach: int = 1) -> Positions:
        """A code for each hole: if any near donor allows, not its `avoided` one. `reach` multiplies the donors."""
        starts = range(0, len(holes), step := max(1, HOLES_AT_ONCE // reach))
        return np.concatenate([self._draw(holes[at : at + step], avoided[at : at + step], reach) for at in starts])

    def _draw(self, holes: Positions, avoided: Positions, reach: int) -> Positions:
        expected = self._model.predict(self._predictors.at(holes))
        count = min(len(self._codes), reach * (VALUE_DONORS if self._numbers is None else RESIDUAL_DONORS))
        near = self._tree.query(self._shaken(expected), count)[1].reshape(len(holes), count)
        codes = self._codes[near]  # shape: (holes, donors)
        if self._numbers is not None:
            middles = (self._numbers[1:] + self._numbers[:-1]) / 2
            codes = np.searchsorted(middles, expected + self._model.residuals[near, 0])  # the nearest known value
        # The winner of a race of exponential times is a choice by weight.
        times = self._random.exponential(size=near.shape) / self._weights[near]
        winners = np.where(codes == avoided[:, None], np.inf, times).argmin(axis=1)
        return np.asarray(codes[np.arange(len(holes)), winners])

    def _shaken(self, points: Floats) -> Floats:
        return points + TIE_BREAK * self._random.random(points.shape)


def _as_points(codes: Positions) -> Floats:
    values, places = np.unique(codes, return_inverse=True)
    if len(values) > MOST_TARGETS:
        return np.random.default_rng(0).normal(size=(len(values), MOST_TARGETS))[places]
    return np.eye(len(values))[places, : 1 if len(values) == 2 else None]
