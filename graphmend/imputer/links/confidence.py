"""From a candidate's rank to the chance that it is a missing link.

The ranking takes it that the question has an answer. Most have none, so trees correct its score on all that the rules
conclude in the trials. That gives the odds of being hidden, and the graph's incompleteness those of being missing.
"""

import logging

import numpy as np
from msgspec import Struct
from scipy.special import expit, logit

from graphmend.graph_schema.columns.coded import Floats, Mask
from graphmend.imputer.boosting import Trees
from graphmend.imputer.links import evidence
from graphmend.imputer.links.evidence import Candidates
from graphmend.imputer.links.incompleteness import UNKNOWN, Peak, missing_shares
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
SURE_ODDS_SHARPNESS, MOST_CONFIDENCE = 16, 0.995
"""Odds as good as those of the best conclusions give 0.95, and better ones still rise."""


class Confidence(Struct, frozen=True):
    trees: list[Trees]
    calibration: Calibration
    missing: dict[int, float]
    """By predicate, the missing links for each known one."""
    peaks: dict[int, tuple[float, float]]
    """By predicate, the least chance among its best conclusions, and their odds of being hidden."""
    hidden_share: float

    @classmethod
    def fit(
        cls, network: Network, rows: Candidates, ranked: Floats, is_hidden: Mask, hidden: Floats, hidden_share: float
    ) -> "Confidence":
        """`hidden` counts each predicate's hidden links at the start nodes that the trials drew conclusions for."""
        halves, inputs = [member_of(rows.starts) != member for member in range(MEMBERS)], _inputs(rows, ranked)
        trees = []
        if all(half.sum() >= LEAST_ROWS and 0 < is_hidden[half].mean() < 1 for half in halves):
            trees = [Trees.fit(inputs[h], is_hidden[h].astype(float), TREES, ranked[h], **TREE_OPTIONS) for h in halves]
        chances, asked = _chances(trees, rows, ranked), network.asked
        owns = [rows.steps >> 1 == predicate for predicate in asked]
        peaks = [Peak.of(chances[own], is_hidden[own], hidden[p]) for p, own in zip(asked, owns, strict=True)]
        missing = dict(zip(asked, missing_shares(peaks, hidden_share), strict=True))
        for predicate, peak in zip(asked, peaks, strict=True):
            name = network.graph.predicates[predicate].name
            log.info("links: %s seems to lack %.3f for each that it has; %s", name, missing[predicate], peak)
        telling = {p: (k.score, k.hidden / max(k.absent, 1)) for p, k in zip(asked, peaks, strict=True) if k.is_telling}
        return cls(trees, Calibration.fit(chances, is_hidden), missing, telling, hidden_share)

    def of(self, rows: Candidates, ranked: Floats) -> Floats:
        chances, predicates = _chances(self.trees, rows, ranked), rows.steps >> 1
        # The curve is flat beyond the scores that were tried, where the score itself must keep the order.
        measured = 0.98 * self.calibration.confidence(chances) + 0.02 * chances
        odds = np.exp(logit(np.clip(measured, 1e-9, 1 - 1e-9)))
        for predicate in np.unique(predicates).tolist():
            own = predicates == predicate
            if predicate in self.peaks:
                least, peak_odds = self.peaks[predicate]
                capped = np.minimum(odds[own], peak_odds)
                odds[own] = np.where(chances[own] >= least, peak_odds * (1 + chances[own] - least), capped)
            odds[own] *= self.missing.get(predicate, UNKNOWN) / self.hidden_share
            # Where no group of conclusions was seen to be all true, none is taken to be.
            odds[own] /= 1 if predicate in self.peaks else 1 + odds[own]
        return np.asarray(MOST_CONFIDENCE * odds / (1 + odds**SURE_ODDS_SHARPNESS) ** (1 / SURE_ODDS_SHARPNESS))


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
