"""What people have said about pairs. It binds those pairs, and moves the others that differ in the same way."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from graphmend.graph_schema.columns.coded import Floats, Mask
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.duplicates.candidates import Pairs
from graphmend.imputer.duplicates.comparing import Comparison
from graphmend.imputer.duplicates.likeness import Level, Levels
from graphmend.imputer.duplicates.logistic import fit_logistic

SUREST = 0.995
"""A person who contradicts a surer pair shows that it was not so sure."""
SPREAD_OF_ALL, SPREAD_OF_DIFFERENCE = 0.5, 2.5
"""In log odds: how far answers are expected to move every pair, and the pairs with one kind of difference."""


class Said(NamedTuple):
    """The keys of pairs in a pool."""

    same: Positions
    different: Positions

    def about(self, pairs: Pairs, size: int) -> tuple[Mask, Mask]:
        keys = pairs.keys(size)
        return np.isin(keys, self.same), np.isin(keys, self.different)


def taught(compared: Comparison, chances: Floats, same: Mask, different: Mask) -> Floats:
    judged = np.flatnonzero(same | different)
    if not len(judged):
        return chances
    features = _differences(compared.levels[:, judged]).astype(float)
    spread = np.append(SPREAD_OF_ALL, np.full(len(features) - 1, SPREAD_OF_DIFFERENCE))
    before = logit(np.clip(chances[judged], 1 - SUREST, SUREST))
    weights = fit_logistic(features, same[judged].astype(float), np.zeros(len(features)), spread, before)
    shifts = sum(weight * row for weight, row in zip(weights, _differences(compared.levels), strict=True))
    after = expit(logit(np.clip(chances, 1e-9, np.where(shifts < -SPREAD_OF_ALL, SUREST, 1 - 1e-9))) + shifts)
    return np.where(different, 0, np.where(same, 1, after))


def _differences(levels: Levels) -> Mask:
    return np.vstack(
        [np.ones(levels.shape[1], bool), (levels > Level.EQUAL) & (levels < Level.MOST), levels >= Level.MOST]
    )
