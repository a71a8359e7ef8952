"""Learning from the hidden cells which candidates to believe.

A linear model chooses among each cell's candidates, or "none of them". It is steady on a few dozen cells. Where there
are enough, boosted trees correct it. Each hidden cell is scored by models that did not learn from it.
"""

import numpy as np
from msgspec import Struct
from scipy.special import expit, logit

from graphmend.graph_schema.columns.coded import Floats, Mask, sum_by
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.features.matrix import Matrix
from graphmend.imputer.memory import Array
from graphmend.imputer.proposers.boosting import Trees
from graphmend.imputer.proposers.numbers.blend import Estimate
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.scoring.candidates import Candidates

FOLDS = 3
MORE_FOLDS = 5
FEW_CANDIDATES = 8_000
RIDGE = 1.5
NEWTON_STEPS = 15
LEAST_MISTAKES_FOR_TREES = 15


class Ranker(Struct, frozen=True):
    weights: Array
    trees: Trees | None


def rank(candidates: Candidates, voters: list[Voter], estimate: Estimate | None) -> Floats:
    """The chance that each candidate is right."""
    cells, chances = candidates.cells, np.zeros(len(candidates.cells))
    features, evidence = _features(candidates, voters, estimate), sum(not voter.only_explains for voter in voters)
    for suffix, is_alike in candidates.target.strata.items():
        rows = np.flatnonzero(is_alike[cells])
        chances[rows] = _chances(candidates, features, evidence, rows, f"rankers{suffix}")
    # Any other value would break a binding rule, so its value is as sure as the rule, however unusual it looks.
    is_bound = (
        (candidates.counts == candidates.totals[cells])
        & (candidates.counts > 0)
        & np.array([v.is_binding for v in voters], bool)
    )
    return np.asarray(np.maximum(chances, (is_bound * candidates.reliability).max(axis=1, initial=0)))


def _chances(
    candidates: Candidates, features: tuple[Matrix, Matrix], voters: int, among: Positions, name: str
) -> Floats:
    """Of the candidates `among`, by rankers that learn from those of them that belong to hidden cells."""
    (linear, context), folds = features, _folds(candidates)
    fold_of = np.where(among < candidates.hidden, candidates.cells[among] % folds, -1)
    training = [among[(fold_of != fold) & (fold_of >= 0)] for fold in range(folds)]
    rankers = candidates.target.memory.learn(
        name, list[Ranker], lambda: [_fit(candidates, linear, context, rows, voters) for rows in training]
    )
    chances = np.zeros(len(among))
    for fold, ranker in enumerate(rankers):
        is_asked = (fold_of == fold) | (fold_of < 0)
        rows = among[is_asked]
        cells = candidates.cells[rows]
        chance = _choice(linear[rows] @ ranker.weights, cells)
        if ranker.trees:
            inputs, scores = _tree_inputs(candidates, context, rows, chance)
            chance = expit(scores + ranker.trees.score(inputs))
            if not candidates.target.context.profile[candidates.target.field].tolerance:
                chance /= np.maximum(sum_by(cells, chance)[cells], 1)
        chances[is_asked] += chance / np.where(fold_of[is_asked] < 0, len(rankers), 1)
    return chances


def _folds(candidates: Candidates) -> int:
    """With few cells, each model should learn from more of them. A quantity relies on its estimate anyway."""
    context, field = candidates.target.context, candidates.target.field
    is_worth_it = context.settings.budget.ranks_closely and not context.profile[field].is_continuous
    return MORE_FOLDS if is_worth_it and candidates.hidden <= FEW_CANDIDATES else FOLDS


def _fit(candidates: Candidates, linear: Matrix, context: Matrix, rows: Positions, voters: int) -> Ranker:
    cells, right = candidates.cells[rows], candidates.right[rows]
    start = np.zeros(linear.shape[1])
    start[:voters] = min(1.0, 2 / max(voters, 1))  # a voter is believed a little until the hidden cells say otherwise
    weights = _fit_choice(linear[rows], cells, right, start)
    chance = _choice(linear[rows] @ weights, cells)
    likely = chance > 0.01  # the rest teach nothing, and are most of the rows
    mistakes = min((right != (chance > 0.5)).sum(), right.sum() // 4, likely.sum())
    if mistakes < LEAST_MISTAKES_FOR_TREES or not candidates.target.context.settings.budget.ranks_closely:
        return Ranker(weights, None)
    features, scores = _tree_inputs(candidates, context, rows, chance)
    trees = Trees.fit(
        features[likely],
        right[likely].astype(float),
        rounds=int(np.clip(likely.sum() ** 0.5 / 3.2, 7, 37)),
        start=scores[likely],
        objective="binary",
        learning_rate=0.13,
        num_leaves=8,
        min_data_in_leaf=20,
        lambda_l2=10,
        max_bin=31,
        # More votes never count against a value. Otherwise trees learn that a hidden cell lowers its own value's count.
        monotone_constraints=[1] * (voters + 1) + [0] * (features.shape[1] - voters - 1),
    )
    return Ranker(weights, trees)


def _features(candidates: Candidates, voters: list[Voter], estimate: Estimate | None) -> tuple[Matrix, Matrix]:
    """The linear model's inputs, and the trees'. Both start with the voters' shares."""
    prior = candidates.priors[:, None]
    is_evidence, is_model = (
        np.array([test(voter) for voter in voters], bool)
        for test in (lambda v: not v.only_explains, lambda v: v.is_model)
    )
    lift = np.log((candidates.counts / prior + 2) / (candidates.totals[candidates.cells] + 2)) / 3
    lift[:, is_model] = logit(np.clip(candidates.shares[:, is_model], 0.002, 0.998)) / 2
    shares, lift = candidates.shares[:, is_evidence], lift[:, is_evidence]
    general = [
        np.ones(len(prior)),
        np.log(prior[:, 0]) / 2,
        candidates.occurrences == 0,
        (shares > 0).sum(axis=1) / max(shares.shape[1], 1),
    ]
    if estimate:
        apart = np.abs(estimate.scale.to_model(candidates.values.numbers) - estimate.centre[candidates.cells])
        spread = estimate.spread[candidates.cells]
        general += [candidates.is_estimate, np.log1p(apart / spread), np.minimum(apart / spread, 5), np.log(spread) / 2]
    others = np.column_stack(general).astype(np.float32)
    return np.hstack([shares * 2, lift, others]), np.hstack(
        [shares, candidates.totals[:, is_evidence][candidates.cells], others[:, 1:]]
    )


def _choice(scores: Floats, cells: Positions) -> Floats:
    """A softmax over each cell's candidates and one more choice, with the score 0, that all are wrong."""
    odds = np.exp(np.clip(scores, -50, 50).astype(np.float64))
    return odds / (1 + np.bincount(cells, odds)[cells])


def _fit_choice(features: Matrix, cells: Positions, right: Mask, start: Floats) -> Matrix:
    """Newton's method on the softmax's loss, with a pull towards `start`."""
    weights = start.astype(np.float32)
    if not len(cells):
        return weights
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    wanted = right / np.maximum(np.bincount(cells, right)[cells], 1)  # within a tolerance, several may be right

    def loss(trial: Matrix) -> tuple[float, Floats]:
        scores = features @ trial
        normalisers = np.log1p(np.add.reduceat(np.exp(np.clip(scores, -50, 50).astype(np.float64)), starts))
        return normalisers.sum() - wanted @ np.minimum(scores, 50) + RIDGE / 2 * ((trial - start) ** 2).sum(), _choice(
            scores, cells
        )

    best, chances = loss(weights)
    for _ in range(NEWTON_STEPS):
        weighted = features * chances[:, None].astype(np.float32)
        means = np.add.reduceat(weighted, starts)
        curvature = (weighted.T @ features - means.T @ means).astype(np.float64) + RIDGE * np.eye(len(weights))
        gradient = (chances - wanted).astype(np.float32) @ features + RIDGE * (weights - start)
        step = np.linalg.solve(curvature, gradient)
        promised = step @ gradient / 2
        # A step that gains far less than it promised has overshot the least loss, however small its gain is.
        for length in 0.4 ** np.arange(12):
            result = loss(trial := (weights - length * step).astype(np.float32))
            if result[0] < best - 0.2 * length * promised:
                break
        else:
            break
        weights, (best, chances) = trial, result
        if promised < 0.003 * best + 0.05:
            break
    return weights


def _tree_inputs(candidates: Candidates, context: Matrix, rows: Positions, chance: Floats) -> tuple[Matrix, Floats]:
    cells, scores = candidates.cells[rows], logit(np.clip(chance, 1e-4, 1 - 1e-4))
    rivals = sum_by(cells, chance)[cells] - chance
    table = np.column_stack([scores, context[rows], rivals])
    return table.astype(np.float32), scores
