"""Learning from the trials which candidates to believe.

A linear model chooses among each cell's candidates, or "none of them". It is steady on a few dozen cells. Where there
are enough, boosted trees correct it. Each trial is scored by models that did not learn from it.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy.special import expit, logit

from graphmend.graph_schema.columns.coded import Floats, Mask, sum_by
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.boosting import Trees
from graphmend.imputer.features.matrix import Matrix
from graphmend.imputer.models import Array
from graphmend.imputer.scoring.blend import Estimate
from graphmend.imputer.scoring.candidates import MAJORITY, Candidates
from graphmend.imputer.scoring.choice_model import choice_chances, fit_choice
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import Stratum

FOLDS, MORE_FOLDS, FEW_CANDIDATES = 3, 5, 8_000
"""With few candidates each ranker should learn from more of them, and more rankers cost little."""
FIRST_TRUST = 2
"""The voters share this weight, at most 1 each, until the trials say otherwise."""

SHARE_SCALE, LIFT_SCALE, LOG_SCALE = 2, 3, 2
"""Shares are multiplied and logarithms divided by these, so that one ridge holds all the weights about alike."""
LIFT_PRIOR = 2
"""The votes for chance that are added to a voter's, so that a lone vote for a rare value is no great lift."""
SUREST_MODEL = 0.002
"""A network's chance stays this far from 0 and 1, or its logit would outweigh all else."""
FURTHEST_SPREADS = 5
"""Beyond this distance from the estimate, a candidate is simply far."""

LEAST_MISTAKES_FOR_TREES, HITS_PER_MISTAKE = 15, 4
"""Trees would only learn fewer mistakes by heart. Where hits are rare, it is those that are too few."""
LIKELY = 0.01
"""Less likely candidates teach the trees nothing, and are most of the rows."""
POSSIBLE = 0.001
"""The trees are not asked about less likely ones, which they could not make the best."""
ROOT_ROWS_PER_TREE, TREE_COUNT = 3.2, (7, 37)
"""The number of trees grows with the root of the rows, within these bounds."""
TREES = {"learning_rate": 0.13, "num_leaves": 8, "min_data_in_leaf": 20, "lambda_l2": 10, "max_bin": 31}
"""Small and held back, since they only correct the linear model."""
SUREST_START = 1e-4
"""The linear model's chance stays this far from 0 and 1, so that trees can still turn it."""


class _Inputs(NamedTuple):
    """Both tables start with the shares of the voters that are evidence. shape: (candidates, inputs)"""

    candidates: Candidates
    linear: Matrix
    of_trees: Matrix
    voters: int

    def for_trees(self, rows: Positions, chances: Floats) -> tuple[Matrix, Floats]:
        """With the linear model's scores, from which the trees start."""
        cells, scores = self.candidates.cells[rows], logit(np.clip(chances, SUREST_START, 1 - SUREST_START))
        rivals = sum_by(cells, chances)[cells] - chances
        return np.hstack([scores[:, None], self.of_trees[rows], rivals[:, None]], dtype=np.float32), scores


class Ranker(Struct, frozen=True):
    weights: Array
    """shape: (linear inputs,)"""
    trees: Trees | None

    @classmethod
    def fit(cls, inputs: _Inputs, rows: Positions, right: Mask) -> "Ranker":
        """`right` is for the candidates of `rows`."""
        cells, start, voters = inputs.candidates.cells[rows], np.zeros(inputs.linear.shape[1]), inputs.voters
        start[:voters] = min(1.0, FIRST_TRUST / max(voters, 1))
        weights = fit_choice(inputs.linear[rows], cells, right, start)
        chances = choice_chances(inputs.linear[rows] @ weights, cells)
        likely = chances > LIKELY
        mistakes = min((right != (chances > MAJORITY)).sum(), right.sum() // HITS_PER_MISTAKE, likely.sum())
        if mistakes < LEAST_MISTAKES_FOR_TREES or not inputs.candidates.asked.context.settings.budget.ranks_closely:
            return cls(weights, None)
        features, scores = inputs.for_trees(rows, chances)
        trees = Trees.fit(
            features[likely],
            right[likely].astype(float),
            rounds=int(np.clip(likely.sum() ** 0.5 / ROOT_ROWS_PER_TREE, *TREE_COUNT)),
            start=scores[likely],
            objective="binary",
            # More votes never count against a value. Otherwise trees learn that hiding a cell lowers its value's count.
            monotone_constraints=[1] * (voters + 1) + [0] * (features.shape[1] - voters - 1),
            **TREES,
        )
        return cls(weights, trees)

    def chances(self, inputs: _Inputs, rows: Positions) -> Floats:
        cells = inputs.candidates.cells[rows]
        chances = choice_chances(inputs.linear[rows] @ self.weights, cells)
        if self.trees:
            features, scores = inputs.for_trees(rows, chances)
            is_possible = chances > POSSIBLE
            scores[is_possible] += self.trees.score(features[is_possible])
            chances = expit(scores)
            if not inputs.candidates.asked.described.tolerance:  # then only one can be right
                chances /= np.maximum(sum_by(cells, chances)[cells], 1)
        return chances


class Ranking(Struct, frozen=True):
    reliability: Array
    """How often each voter's clear favourite was right, by Laplace's rule of succession. shape: (voters,)"""
    rankers: dict[Stratum, list[Ranker]]
    """Each lacked one fold of the trials. A real case gets their mean."""

    @classmethod
    def fit(cls, trials: Trials, candidates: Candidates, estimate: Estimate | None) -> tuple["Ranking", Floats]:
        """With the held-out chance of each of the trials' candidates."""
        cells, inputs, folds = candidates.cells, _inputs(candidates, estimate), _folds(candidates)
        right, chances = trials.is_right(cells, candidates.values), np.zeros(len(cells))
        rankers: dict[Stratum, list[Ranker]] = {stratum: [] for stratum in trials.strata}
        for stratum, fitted in rankers.items():
            rows = np.flatnonzero(trials.cells_in(stratum)[cells])
            for fold in range(folds):
                is_held_out = cells[rows] % folds == fold
                fitted.append(Ranker.fit(inputs, rows[~is_held_out], right[rows[~is_held_out]]))
                chances[rows[is_held_out]] = fitted[-1].chances(inputs, rows[is_held_out])
        is_favourite = candidates.counts > MAJORITY * candidates.totals[cells]
        ranking = cls((is_favourite[right].sum(axis=0) + 1) / (is_favourite.sum(axis=0) + 2), rankers)
        return ranking, ranking._as_sure_as_binding_rules(candidates, chances)

    def chances(self, candidates: Candidates, estimate: Estimate | None) -> Floats:
        """That each candidate is right. shape: (candidates,)"""
        inputs, chances = _inputs(candidates, estimate), np.zeros(len(candidates.cells))
        for stratum, rankers in self.rankers.items():
            rows = np.flatnonzero(candidates.asked.cells_in(stratum)[candidates.cells])
            chances[rows] = sum(ranker.chances(inputs, rows) / len(rankers) for ranker in rankers)
        return self._as_sure_as_binding_rules(candidates, chances)

    def _as_sure_as_binding_rules(self, candidates: Candidates, chances: Floats) -> Floats:
        """Any other value would break such a rule, so its value is as sure as the rule, however unusual it looks."""
        is_unanimous = (candidates.counts == candidates.totals[candidates.cells]) & (candidates.counts > 0)
        is_bound = is_unanimous & np.array([voter.is_binding for voter in candidates.voters], bool)
        return np.asarray(np.maximum(chances, (is_bound * self.reliability).max(axis=1, initial=0)))


def _folds(candidates: Candidates) -> int:
    """A continuous quantity relies on its estimate anyway."""
    asked = candidates.asked
    is_worth_it = asked.context.settings.budget.ranks_closely and not asked.described.is_continuous
    return MORE_FOLDS if is_worth_it and len(candidates.cells) <= FEW_CANDIDATES else FOLDS


def _inputs(candidates: Candidates, estimate: Estimate | None) -> _Inputs:
    prior, totals = candidates.priors[:, None], candidates.totals[candidates.cells]
    is_evidence = np.array([not voter.only_explains for voter in candidates.voters], bool)
    is_model = np.array([voter.is_model for voter in candidates.voters], bool)
    lift = np.log((candidates.counts / prior + LIFT_PRIOR) / (totals + LIFT_PRIOR)) / LIFT_SCALE
    lift[:, is_model] = logit(np.clip(candidates.shares[:, is_model], SUREST_MODEL, 1 - SUREST_MODEL)) / LOG_SCALE
    # Indexing by a mask would lay the tables out by column, and they are read by row.
    shares, lift, totals = (table.compress(is_evidence, axis=1) for table in (candidates.shares, lift, totals))
    general = [
        np.ones(len(prior)),
        np.log(prior[:, 0]) / LOG_SCALE,
        candidates.occurrences == 0,
        (shares > 0).sum(axis=1) / max(shares.shape[1], 1),
    ]
    if estimate:
        spread = estimate.spread[candidates.cells]
        apart = np.abs(estimate.scale.to_model(candidates.values.numbers) - estimate.centre[candidates.cells]) / spread
        general += [candidates.is_estimate, np.log1p(apart), np.minimum(apart, FURTHEST_SPREADS)]
        general.append(np.log(spread) / LOG_SCALE)
    others = np.column_stack(general).astype(np.float32)
    linear = np.hstack([shares * SHARE_SCALE, lift, others])
    return _Inputs(candidates, linear, np.hstack([shares, totals, others[:, 1:]]), shares.shape[1])
