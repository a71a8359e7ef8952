"""How many links a graph lacks for each that it has.

A trial tells how likely a conclusion is to be a hidden link. The other conclusions are missing or false, and only the
best of them show which: if those are all true, the absent ones among them give the share that is missing. Elkan and
Noto, "Learning Classifiers from Only Positive and Unlabeled Data", KDD 2008. The best are chosen as in Garg et al.,
"Mixture Proportion Estimation and PU Learning", NeurIPS 2021.
"""

from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, Mask
from graphmend.graph_schema.model.snapshot import Positions

LEAST_HIDDEN, LEAST_COVERED = 8, 0.15
"""The best conclusions must hold so many hidden links, and this share of them. A few may be the tip of a weak rule."""
MOST_ALONE, MOST_AGREED, AGREEING = 0.14, 0.4, 3
"""Missing links for each known one. One predicate's rules may simply have exceptions, so more needs agreement."""
UNKNOWN, LEAST = 0.05, 0.002
"""Where nothing shows it; and in a graph that seems whole, so that its candidates still have an order."""
CAUTION = 2.0
"""Standard deviations. They make a larger group of conclusions win over a lucky one."""


class Peak(NamedTuple):
    """A predicate's best conclusions in the trials."""

    score: float
    """The least among them."""
    hidden: int
    absent: int
    covered: float
    """Their share of the predicate's hidden links."""

    @classmethod
    def of(cls, scores: Floats, is_hidden: Mask, all_hidden: float) -> "Peak":
        if not is_hidden.any():
            return cls(np.inf, 0, len(scores), 0.0)
        order = np.argsort(-scores, kind="stable")
        hidden, absent = np.cumsum(is_hidden[order], dtype=np.int64), np.cumsum(~is_hidden[order], dtype=np.int64)
        ends = np.flatnonzero(np.diff(scores[order], append=-np.inf) < 0)
        best = ends[_at_most(absent[ends], hidden[ends]).argmin()]
        return cls(float(scores[order[best]]), int(hidden[best]), int(absent[best]), hidden[best] / max(all_hidden, 1))

    @property
    def is_telling(self) -> bool:
        return self.hidden >= LEAST_HIDDEN and self.covered >= LEAST_COVERED


def missing_shares(peaks: list[Peak], hidden_share: float) -> list[float]:
    """For each predicate, the missing links for each known one."""
    telling = sorted((peak for peak in peaks if peak.is_telling), key=lambda peak: peak.absent / peak.hidden)
    agreed, most = UNKNOWN, MOST_ALONE
    if telling:
        # A predicate with far more absent ones than the best few has weak rules, so it is left out.
        hidden, absent = np.cumsum([p.hidden for p in telling]), np.cumsum([p.absent for p in telling])
        fewest = min(AGREEING, len(telling)) - 1
        last = fewest + int(_at_most(absent, hidden)[fewest:].argmin())
        is_agreed = hidden_share * _at_least(absent[last], hidden[last]) <= MOST_AGREED and last + 1 >= AGREEING
        agreed = min(hidden_share * absent[last] / hidden[last], MOST_AGREED if is_agreed else UNKNOWN)
        most = max(most, hidden_share * float(_at_most(absent, hidden)[last]) * is_agreed)
    shares = []
    for peak in peaks:
        own = hidden_share * peak.absent / peak.hidden if peak.hidden else np.inf
        shares.append(max(min(own, most if peak.is_telling and own <= MOST_AGREED else agreed), LEAST))
    return shares


def _at_most(absent: Positions, hidden: Positions) -> Floats:
    """A cautious bound on their ratio."""
    return np.asarray((absent + 1) / (hidden + 1e-9) * np.exp(CAUTION * np.sqrt(1 / (absent + 1) + 1 / (hidden + 1))))


def _at_least(absent: int, hidden: int) -> float:
    return float(absent / hidden * np.exp(-CAUTION * np.sqrt(1 / (absent + 1) + 1 / (hidden + 1))))
