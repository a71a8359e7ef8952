"""From a candidate's rank to the chance that it is a missing link.

The ranking takes it that the question has an answer. Most have none, so trees correct its score on all that the rules
conclude in the trials. That gives the odds of being hidden, and the graph's incompleteness those of being missing.
"""

import logging
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy.special import expit, logit

from graphmend.graph_schema.columns.coded import Floats, Mask
from graphmend.imputer.boosting import Trees
from graphmend.imputer.links import evidence
from graphmend.imputer.links.evidence import Candidates
from graphmend.imputer.links.incompleteness import Plateau, missing_shares
from graphmend.imputer.links.ranking import MEMBERS, member_of
from graphmend.imputer.scoring.calibration import Calibration
from graphmend.rule_miner.links.network import Network

log = logging.getLogger(__name__)

TREES, LEAST_ROWS = 60, 100
TREE_OPTIONS = {
    "objective": "binary",
    "learning_rate": 0.1,
    "num_leaves": 8,
    "min_data_in_leaf": 30,
    "lambda_l2": 20,
    "categorical_column": [0],
    "min_data_per_group": 30,
}
SHARPNESS, MOST_CONFIDENCE = 16, 0.995
"""Odds as good as a plateau's give 0.95, and better ones still rise."""
FALL, RISE = 3, 0.01
"""Powers of a candidate's odds over those at a plateau's edge: steep below it, and just enough for an order above."""
DOUBT_UNSEEN = 0.5
"""With it, a predicate that has no plateau needs twice the odds of the others to be sure."""


class Tried(NamedTuple):
    """What the trials hid."""

    trials: int
    share: float
    """Of the links, in each trial."""
    hidden: Floats
    """By predicate, at the start nodes whose conclusions were examined."""


class Confidence(Struct, frozen=True):
    trees: list[Trees]
    calibration: Calibration
    missing: dict[int, float]
    """By predicate, the missing links for each that a trial hid."""
    plateaus: dict[int, Plateau]
    is_agreed: bool

    @classmethod
    def fit(cls, network: Network, rows: Candidates, ranked: Floats, is_hidden: Mask, tried: Tried) -> "Confidence":
        halves, inputs = [member_of(rows.starts) != member for member in range(MEMBERS)], _inputs(rows, ranked)
        trees = []
        if all(half.sum() >= LEAST_ROWS and 0 < is_hidden[half].mean() < 1 for half in halves):
            trees = [Trees.fit(inputs[h], is_hidden[h].astype(float), TREES, ranked[h], **TREE_OPTIONS) for h in halves]
        chances, predicates, plateaus = _chances(trees, rows, ranked), rows.steps >> 1, {}
        for predicate in network.asked:
            own = predicates == predicate
            plateaus[predicate] = Plateau.of(chances[own], is_hidden[own], tried.hidden[predicate], tried.trials)
        shares, is_agreed = missing_shares(list(plateaus.values()), tried.share, tried.trials)
        for (predicate, plateau), share in zip(plateaus.items(), shares, strict=True):
            name = network.graph.predicates[predicate].name
            log.info("links: %s seems to lack %.3f for each that it has; %s", name, share, plateau)
        missing = {predicate: share / tried.share for predicate, share in zip(plateaus, shares, strict=True)}
        telling = {predicate: plateau for predicate, plateau in plateaus.items() if plateau.is_telling}
        return cls(trees, Calibration.fit(chances, is_hidden), missing, telling, is_agreed)

    def of(self, rows: Candidates, ranked: Floats) -> Floats:
        chances, predicates = _chances(self.trees, rows, ranked), rows.steps >> 1
        # The curve is flat beyond the scores that were tried, where the score itself must keep the order.
        expected = _odds(0.98 * self.calibration.confidence(chances) + 0.02 * chances)
        for predicate in np.unique(predicates).tolist():
            own, missing = predicates == predicate, self.missing[predicate]
            # So far these were hidden links for each absent one. Now they are missing ones for each absent one.
            share = expected[own] * missing
            if plateau := self.plateaus.get(predicate):
                height = min(missing * plateau.hidden / max(plateau.absent, 1), 1) ** FALL
                nearness = _odds(chances[own]) / _odds(np.array(plateau.score))
                share = np.minimum(share, np.inf if self.is_agreed else height)
                share = np.maximum(share, height * np.where(nearness < 1, nearness**FALL, nearness**RISE))
            else:  # no conclusions of its own were seen to be all true
                share /= 1 + share * (not self.is_agreed) + share * DOUBT_UNSEEN
            expected[own] = share
        return np.asarray(MOST_CONFIDENCE * expected / (1 + expected**SHARPNESS) ** (1 / SHARPNESS))


def _odds(chances: Floats) -> Floats:
    return np.asarray(np.exp(logit(np.clip(chances, 1e-9, 1 - 1e-9))))


def _chances(trees: list[Trees], rows: Candidates, ranked: Floats) -> Floats:
    scores, inputs, members = ranked.copy(), _inputs(rows, ranked), member_of(rows.starts)
    for member, own in enumerate(trees):
        scores[members == member] += own.score(inputs[members == member])
    return np.asarray(expit(scores))


def _inputs(rows: Candidates, ranked: Floats) -> Floats:
    """They are the same from whichever end a link is asked for."""
    ends = rows.features[:, [evidence.OWN_LINKS, evidence.OWN_NEED, evidence.END_LINKS, evidence.END_NEED]]
    ends = np.where(rows.steps[:, None] & 1, np.roll(ends, 2, axis=1), ends)
    return np.column_stack([rows.steps >> 1, ranked, ends, rows.rule_signs[:, 0, 0]])
