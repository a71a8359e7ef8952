"""Whether anything speaks for a column's commonest value, other than that it is the commonest.

People who withhold an answer are seldom like those who give it. So where 96% of the known cells say "no", that alone
must not write "no" into the blanks, although it is right on 96% of the hidden cells.
"""

import numpy as np
from scipy.special import bdtr

from graphmend.graph_schema.columns.coded import Column, Floats, Mask
from graphmend.graph_schema.columns.precision import is_right
from graphmend.graph_schema.model.decision import Method
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.scoring.candidates import Candidates

FEWER_MISTAKES = 0.5
"""Evidence leaves at most this share of the mistakes that always taking the commonest value makes."""
BY_CHANCE = 0.001
NEARLY_SURE_ANYWAY = 0.75
"""From this share of the known cells on, luck in the hidden cells can make the commonest value look sure."""


def is_only_commonest(candidates: Candidates, voters: list[Voter], chosen: Positions, confidence: Floats) -> Mask:
    """For each hole. `chosen` and `confidence` are those of the hidden cells too."""
    target, hidden = candidates.target, len(candidates.target.hidden)
    column, described = target.context.graph.column(target.field), target.context.profile[target.field]
    if described.distinct == 1:  # it is filled only on the user's word, and then there is no other value
        return np.zeros(len(target.holes), bool)
    counts = np.bincount(column.codes[column.known], minlength=len(column.domain))
    every_value = Column(np.arange(len(counts)), column.domain)
    share = counts[is_right(every_value, every_value.take(np.full(len(counts), counts.argmax())), described)].sum()
    share /= counts.sum()
    is_commonest = candidates.values.take(chosen).codes_in(column.domain) == counts.argmax()
    is_surer = is_commonest & (1 - confidence <= FEWER_MISTAKES * (1 - share))

    def is_beyond_luck() -> bool:
        right = candidates.right[chosen[:hidden][is_surer[:hidden]]]
        return bool(len(right) and bdtr((~right).sum(), len(right), 1 - share) < BY_CHANCE)

    # Stored models may be older than this test, and have no hidden cells to take it on.
    is_shown = target.memory.learn("commonest is shown", bool, lambda: not hidden or is_beyond_luck())
    has_evidence = is_surer & (is_shown or share < NEARLY_SURE_ANYWAY)
    rows = chosen[is_commonest]
    is_unanimous = (candidates.counts[rows] > 0) & (candidates.counts[rows] == candidates.totals[is_commonest])
    has_evidence[is_commonest] |= (is_unanimous & np.array([is_proof(voter) for voter in voters], bool)).any(axis=1)
    return np.asarray(is_commonest & ~has_evidence)[hidden:]


def is_proof(voter: Voter) -> bool:
    """The miner keeps no rule that chance explains."""
    return voter.is_binding or (voter.rule is not None and (voter.is_copy or voter.method is Method.FORMULA))
