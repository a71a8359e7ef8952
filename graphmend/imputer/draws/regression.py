"""A ridge regression that bends only where the data shows a bend, and is quick enough to fit again for each draw."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, Mask
from graphmend.graph_schema.model.snapshot import Positions

MOST_INPUTS = 100
"""A fit costs their square. Those that go least with the target are left out."""
MOST_BENT, MOST_CROSSED = 10, 6
"""The inputs that get knots, and those that are multiplied with each other: the ones that go most with the target."""
KNOTS = np.array([-0.8, 0.0, 0.8])
"""In standard deviations."""
CURVE_PENALTIES = (300.0, 30.0, 3.0)
LEAST_EVIDENCE = 3.0
"""In nats. Curves must be twenty times as likely as a plane, since they go astray beyond the known rows."""


class Basis(NamedTuple):
    """The inputs on one scale, and then their curves: a hinge at each knot, and products."""

    kept: Positions
    centre: Floats
    spread: Floats
    bent: Positions
    crossed: Positions
    """shape: (products, 2)"""

    def of(self, inputs: Floats) -> Floats:
        plain = (inputs[:, self.kept] - self.centre) / self.spread
        hinges = np.maximum(plain[:, self.bent, None] - KNOTS, 0).reshape(len(plain), -1)
        return np.hstack([plain, hinges, plain[:, self.crossed[:, 0]] * plain[:, self.crossed[:, 1]]])

    def flat(self) -> "Basis":
        return self._replace(bent=self.bent[:0], crossed=self.crossed[:0])


@dataclass(frozen=True)
class Regression:
    basis: Basis
    slopes: Floats
    """shape: (basis, targets)"""
    intercepts: Floats
    fitted: Floats
    residuals: Floats
    """Enlarged to what they would be for a row that the fit had not seen."""

    @classmethod
    def fit(cls, inputs: Floats, is_ordered: Mask, targets: Floats, weights: Floats) -> "Regression":
        """The weights decide the slopes, and not the choice of curves. shape of `targets`: (rows, targets)"""
        basis = _basis(inputs, is_ordered, targets)
        design = basis.of(inputs)
        penalties = _penalties(design, len(basis.kept), targets)
        if len(penalties) < design.shape[1]:
            basis, design = basis.flat(), design[:, : len(penalties)]
        shares = weights / weights.sum()
        centre, level = shares @ design, shares @ targets
        weighted = (design - centre) * np.sqrt(weights)[:, None]
        influence = weighted @ np.linalg.inv(weighted.T @ weighted + np.diag(penalties))
        slopes = influence.T @ ((targets - level) * np.sqrt(weights)[:, None])
        fitted = (design - centre) @ slopes + level
        leverage = shares + (influence * weighted).sum(axis=1)
        residuals = (targets - fitted) / np.sqrt(np.maximum(1 - leverage, 1 / len(targets)))[:, None]
        return cls(basis, slopes, level - centre @ slopes, fitted, residuals)

    def predict(self, inputs: Floats) -> Floats:
        return self.basis.of(inputs) @ self.slopes + self.intercepts


def _basis(inputs: Floats, is_ordered: Mask, targets: Floats) -> Basis:
    centre, spread = inputs.mean(axis=0), inputs.std(axis=0)
    varying = np.flatnonzero(spread > 1e-9)
    merits = (((inputs - centre).T @ (targets - targets.mean(axis=0))) ** 2).sum(axis=1)[varying] / spread[varying] ** 2
    kept = varying[np.argsort(-merits, kind="stable")[:MOST_INPUTS]]
    crossed = np.array(list(combinations(range(min(len(kept), MOST_CROSSED)), 2)), np.int64).reshape(-1, 2)
    return Basis(kept, centre[kept], spread[kept], np.flatnonzero(is_ordered[kept])[:MOST_BENT], crossed)


def _penalties(design: Floats, plain: int, targets: Floats) -> Floats:
    """One for each column that is to be used, by the marginal likelihood.

    The plain inputs are hardly shrunk unless they are many for the rows, since that would flatten a user's slopes.
    """
    design, targets = design - design.mean(axis=0), targets - targets.mean(axis=0)
    gram, moments, total = design.T @ design, design.T @ targets, (targets**2).sum()

    def evidence(penalties: Floats) -> float:
        size = len(penalties)
        penalised = gram[:size, :size] + np.diag(penalties)
        left = max(total - (moments[:size] * np.linalg.solve(penalised, moments[:size])).sum(), 1e-12)
        complexity = np.linalg.slogdet(penalised)[1] - np.log(penalties).sum()
        return float(-targets.shape[1] * (len(targets) * np.log(left) + complexity) / 2)

    flat = np.full(plain, 1 + plain**2 / len(design))
    curved = max((np.append(flat, np.full(len(gram) - plain, penalty)) for penalty in CURVE_PENALTIES), key=evidence)
    return curved if evidence(curved) > evidence(flat) + LEAST_EVIDENCE else flat
