"""Between two sources, a thing has one match at most. So a pair's chance depends on its rivals.

The chances are found by belief propagation, as in Williams and Lau, "Approximate evaluation of marginal association
probabilities with belief propagation", 2014.
"""

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, distinct, sum_by
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.duplicates.candidates import Pairs

ROUNDS = 12
"""More would only let two equal rivals drive each other to a false certainty."""
MOST_LOG_ODDS = 25
"""Beyond it, taking a pair's odds from the sum over its rivals would lose the rest to rounding."""


def exclusive_chances(pairs: Pairs, log_odds: Floats, things: Positions) -> Floats:
    """`things` numbers the records so that duplicates within a source are equal. They are not each other's rivals."""
    keys = things[pairs.first] * len(things) + things[pairs.second]
    once, again = distinct(keys)
    (first, second), best = Pairs.of(keys[once], len(things)), np.full(len(once), -np.inf)
    np.maximum.at(best, again, log_odds)
    # Only the gaps between rivals matter once all are far beyond doubt.
    top = np.zeros(len(things))
    np.maximum.at(top, first, best - MOST_LOG_ODDS)
    np.maximum.at(top, second, best - MOST_LOG_ODDS)
    odds, free = np.exp(best - np.maximum(top[first], top[second])), np.ones(len(once))
    for _ in range(ROUNDS):
        wanted = odds / (1 + sum_by(first, odds * free)[first] - odds * free)
        free = 1 / (1 + sum_by(second, wanted)[second] - wanted)
    return np.asarray(odds * free / (1 + sum_by(first, odds * free)[first]))[again]
