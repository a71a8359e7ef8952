"""Whether anything speaks for a column's commonest value, other than that it is the commonest.

People who withhold an answer are seldom like those who give it. So where 96% of the known cells say "no", that alone
must not write "no" into the blanks, although it is right on 96% of the hidden cells.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from graphmend.graph_schema.columns.coded import Column, Mask
from graphmend.graph_schema.columns.precision import is_right
from graphmend.graph_schema.model.decision import Method
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.scoring.picks import Picks
from graphmend.imputer.trials.trials import Trials

FEWER_MISTAKES = 0.5
"""Evidence leaves at most this share of the mistakes that always taking the commonest value makes."""
BY_CHANCE = 0.001
"""Strict, since the reward for luck is a value that is written."""
NEARLY_SURE_ANYWAY = 0.75
"""From this share of the known cells on, luck in the hidden cells can make the commonest value look sure."""


class _Commonest(NamedTuple):
    share: float
    """Of the known cells."""
    is_picked: Mask
    """shape: (cells,)"""
    is_surer: Mask
    """Whether it is picked with much more confidence than its share gives. shape: (cells,)"""

    @classmethod
    def among(cls, picks: Picks) -> "_Commonest":
        asked = picks.candidates.asked
        column = asked.context.graph.column(asked.field)
        counts = np.bincount(column.codes[column.known], minlength=len(column.domain))
        every_value = Column(np.arange(len(counts)), column.domain)
        commonest = every_value.take(np.full(len(counts), counts.argmax()))
        share = counts[is_right(every_value, commonest, asked.described)].sum() / counts.sum()
        is_picked = picks.values.codes_in(column.domain) == counts.argmax()
        return cls(share, is_picked, is_picked & (1 - picks.confidence <= FEWER_MISTAKES * (1 - share)))


def commonest_is_shown(trials: Trials, picks: Picks) -> bool:
    """Whether the trials in which it looked surer were right more often than luck explains."""
    commonest = _Commonest.among(picks)
    right = picks.are_right(trials)[commonest.is_surer]
    return bool(len(right) and bdtr((~right).sum(), len(right), 1 - commonest.share) < BY_CHANCE)


def is_only_commonest(picks: Picks, is_shown: bool) -> Mask:
    """shape: (cells,)"""
    candidates = picks.candidates
    if candidates.asked.described.distinct == 1:  # it is filled only on the user's word, and there is no other value
        return np.zeros(len(picks.chosen), bool)
    share, is_picked, is_surer = _Commonest.among(picks)
    has_evidence = is_surer & (is_shown or share < NEARLY_SURE_ANYWAY)
    counts = candidates.counts[picks.chosen[is_picked]]
    is_unanimous = (counts > 0) & (counts == candidates.totals[is_picked])
    has_evidence[is_picked] |= (is_unanimous & np.array(list(map(is_proof, candidates.voters)), bool)).any(axis=1)
    return np.asarray(is_picked & ~has_evidence)


def is_proof(voter: Voter) -> bool:
    """The miner keeps no rule that chance explains."""
    return voter.is_binding or (voter.rule is not None and (voter.is_copy or voter.method is Method.FORMULA))
