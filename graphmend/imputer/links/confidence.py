"""From a candidate's rank to the chance that it is a missing link.

The ranking takes it that the question has an answer. Most have none, so trees correct its score on all that the rules
conclude in the trials. That gives the odds of being hidden, and the graph's incompleteness those of being missing.
"""

import logging

import numpy as np
from msgspec import Struct
from scipy.special import expit, logit

from graphmend.graph_schema.columns.coded import Floats, Mask
from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.boosting import Trees
from graphmend.imputer.links import evidence
from graphmend.imputer.links.evidence import Candidates
from graphmend.imputer.links.incompleteness import MOST_ALONE, Plateau, Tried, missing_shares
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
"""By the log odds from a plateau's edge: a steep fall below it, and just enough of a rise for an order above."""
GAPS = 0.3, 2
"""In log odds. The wider the gap from a plateau down to the false conclusions, the slower that fall."""
IMPURITY = 3
"""A plateau with more absent links than can be missing has false ones, likely more than the least: hence a power."""
MOST_ABOVE_PLATEAU = 2
"""Where a predicate's best conclusions in the trials were mostly false, no score makes one much surer."""
DOUBT_UNSEEN = 0.5
"""With it, a predicate that has no plateau needs twice the odds of the others to be sure."""
WITHOUT_RULE = 0.5
"""The most that the other evidence gives. A few start nodes can make a weak rule look exact in a trial."""


class Confidence(Struct, frozen=True):
    trees: list[Trees]
    calibration: Calibration
    label_predicates: list[int]
    missing: dict[int, float]
    """By group, the missing links for each that a trial hid."""
    usually_missing: float
    plateaus: dict[int, Plateau]
    is_agreed: bool
    most_lacking: float
    """Missing links for each known one. So many of a rule's exceptions may be none."""

    @classmethod
    def fit(cls, network: Network, rows: Candidates, ranked: Floats, is_hidden: Mask, tried: Tried) -> "Confidence":
        halves, inputs = [member_of(rows) != member for member in range(MEMBERS)], _inputs(rows, ranked)
        trees = []
        if all(half.sum() >= LEAST_ROWS and 0 < is_hidden[half].mean() < 1 for half in halves):
            trees = [Trees.fit(inputs[h], is_hidden[h].astype(float), TREES, ranked[h], **TREE_OPTIONS) for h in halves]
        labels = np.flatnonzero(network.has_form(Form.LABEL)).tolist()
        chances, groups, plateaus = _chances(trees, rows, ranked), _groups(rows, labels), {}
        for group in np.unique(groups[is_hidden]).tolist():
            own = groups == group
            hidden = tried.hidden[group] if group >= 0 else is_hidden[own].sum()
            plateaus[group] = Plateau.of(chances[own], is_hidden[own], hidden, tried.trials)
        shares, usual, is_agreed = missing_shares(list(plateaus.values()), tried)
        for (group, plateau), share in zip(plateaus.items(), shares, strict=True):
            name = network.graph.predicates[group].name if group >= 0 else network.names[~group // 2]
            log.info("links: %s seems to lack %.3f for each that it has; %s", name, share, plateau)
        missing = {group: share / tried.share for group, share in zip(plateaus, shares, strict=True)}
        telling = {group: plateau for group, plateau in plateaus.items() if plateau.is_telling}
        calibration = Calibration.fit(chances, is_hidden)
        return cls(trees, calibration, labels, missing, usual / tried.share, telling, is_agreed, max(usual, MOST_ALONE))

    def of(self, rows: Candidates, ranked: Floats) -> Floats:
        chances, groups = _chances(self.trees, rows, ranked), _groups(rows, self.label_predicates)
        # The curve is flat beyond the scores that were tried, where the score itself must keep the order.
        odds = _odds(0.98 * self.calibration.confidence(chances) + 0.02 * chances)
        shares = np.zeros(len(odds))
        for group in np.unique(groups).tolist():
            own, missing = groups == group, self.missing.get(group, self.usually_missing)
            share = odds[own] * missing  # from hidden links for each absent one, to missing links for each
            if plateau := self.plateaus.get(group):
                purity = missing * plateau.hidden / plateau.absent if plateau.absent else 1
                height = min(purity, 1) ** IMPURITY
                edge, floor = _odds(np.array([plateau.score, plateau.floor]))
                lead = np.log(_odds(chances[own]) / edge) / np.clip(np.log(edge / floor) / 2, *GAPS)
                standing = np.where(lead < 0, np.exp(-FALL * lead**4) * (chances[own] > plateau.floor), 1 + RISE * lead)
                most = MOST_ABOVE_PLATEAU * purity if self.is_agreed else height
                shares[own] = np.maximum(np.minimum(share, most), height * standing)
            else:
                shares[own] = share / (1 + share * (DOUBT_UNSEEN + (not self.is_agreed)))
        confidences = MOST_CONFIDENCE * shares / (1 + shares**SHARPNESS) ** (1 / SHARPNESS)
        by_best_rule = np.maximum(rows.rule_signs[:, :, 0].max(axis=1) * (1 + self.most_lacking), WITHOUT_RULE)
        return np.asarray(confidences - (1 - RISE) * np.maximum(confidences - by_best_rule, 0))


def _groups(rows: Candidates, label_predicates: list[int]) -> Positions:
    """What may be incomplete on its own: a predicate, or, below 0, a label as a node's first or as a further one."""
    ends, is_first = np.where(rows.steps & 1, rows.nodes, rows.ends), _by_start(rows)[:, 0] == 0
    return np.where(np.isin(rows.steps >> 1, label_predicates), ~(2 * ends + is_first), rows.steps >> 1)


def _odds(chances: Floats) -> Floats:
    return np.asarray(np.exp(logit(np.clip(chances, 1e-9, 1 - 1e-9))))


def _chances(trees: list[Trees], rows: Candidates, ranked: Floats) -> Floats:
    scores, inputs, members = ranked.copy(), _inputs(rows, ranked), member_of(rows)
    for member, own in enumerate(trees):
        scores[members == member] += own.score(inputs[members == member])
    return np.asarray(expit(scores))


def _inputs(rows: Candidates, ranked: Floats) -> Floats:
    """They are the same from whichever end a link is asked for."""
    constants = rows.rule_signs[:, evidence.READ_PATHS :, 0].max(axis=1)
    return np.column_stack([rows.steps >> 1, ranked, _by_start(rows), rows.rule_signs[:, 0, 0], constants])


def _by_start(rows: Candidates) -> Floats:
    """The links and the need of the start, and then of the end."""
    ends = rows.features[:, [evidence.OWN_LINKS, evidence.OWN_NEED, evidence.END_LINKS, evidence.END_NEED]]
    return np.where(rows.steps[:, None] & 1, np.roll(ends, 2, axis=1), ends)
