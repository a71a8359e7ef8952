"""How many links a graph lacks for each that it has.

A trial tells how likely a conclusion is to be a hidden link. The other conclusions are missing or false, and only the
best of them show which. Where better scores no longer bring more hidden links, the conclusions are taken to be all
true, and the absent ones among them give the share that is missing. Elkan and Noto, "Learning Classifiers from Only
Positive and Unlabeled Data", KDD 2008.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from graphmend.graph_schema.columns.coded import Floats, Mask

LEAST_HIDDEN, LEAST_COVERED = 8, 0.25
"""A plateau must hold so many hidden links, and this share of them. A few may be the tip of a weak rule."""
MOST_ALONE, MOST_AGREED, AGREEING = 0.13, 0.4, 3
"""Missing links for each known one. One predicate's rules may simply have exceptions, so more needs agreement."""
AGREED_COVER = 0.45
"""Those that agree must hold this share of all hidden links. In a graph of weak rules, some agree by chance."""
UNKNOWN, LEAST = 0.05, 0.002
"""Where nothing shows it; and in a graph that seems whole, so that its candidates still have an order."""
LUCK, LUCK_AT_THE_TIP = 10.0, 25.0
"""The G statistic up to which a step down in the share of hidden links may be luck. A few conclusions at the
top are often lucky, and a cut there would leave no plateau."""
SLIGHT = 0.85
"""A step down to this share of the odds is too slight to end a plateau."""
EDGE = 0.15
"""A plateau ends above this share of its hidden links, since the last of them lie among false conclusions."""
SPARE_ABSENT = 2
"""So many missing links may lie just below a plateau that holds none."""


class Tried(NamedTuple):
    """What the trials hid."""

    trials: int
    share: float
    """Of the links, in each trial."""
    hidden: Floats
    """By predicate, at the start nodes whose conclusions were examined."""


class Plateau(NamedTuple):
    """The best conclusions in the trials, as far down as they are equally often hidden."""

    score: float
    """The least among them."""
    floor: float
    """A little below. Beyond it there were too many absent conclusions for them to be missing."""
    hidden: int
    absent: int
    covered: float
    """Their share of the hidden links."""

    @classmethod
    def of(cls, scores: Floats, is_hidden: Mask, all_hidden: float, trials: int) -> "Plateau":
        """Some must be hidden. An absent link comes up in each trial, but is only one witness."""
        ranked = np.sort(scores[is_hidden])[::-1]
        levels = np.unique(ranked)[::-1]
        hidden = np.searchsorted(-ranked, -levels, "right")
        others = np.sort(-scores[~is_hidden])
        absent = np.searchsorted(others, -levels, "right")
        last = _last_alike(hidden.astype(float), absent / trials, LEAST_COVERED * all_hidden / (1 - EDGE))
        last = int(np.searchsorted(hidden, (1 - EDGE) * hidden[last]))
        beyond = int((1 + 1.5 * EDGE) * absent[last]) + SPARE_ABSENT * trials
        floor, covered = -others[beyond] if beyond < len(others) else 0, hidden[last] / max(all_hidden, 1)
        return cls(float(levels[last]), float(floor), int(hidden[last]), int(absent[last]), float(covered))

    @property
    def is_telling(self) -> bool:
        return self.hidden >= LEAST_HIDDEN and self.covered >= LEAST_COVERED


def missing_shares(plateaus: list[Plateau], tried: Tried) -> tuple[list[float], float, bool]:
    """The missing links for each known one: by each plateau, and as a rule; and whether several agree on that."""
    telling = sorted((own for own in plateaus if own.is_telling), key=lambda own: own.absent / own.hidden)
    usual, is_agreed, hidden_share, trials = UNKNOWN, False, tried.share, tried.trials
    if telling:
        # The middle hidden link stands for all, so that neither a whole predicate nor a weak rule decides.
        hidden = np.cumsum([own.hidden for own in telling])
        middle = telling[int(np.searchsorted(hidden, hidden[-1] / 2))]
        alike = [
            own
            for own in telling
            if _difference(own.hidden, own.absent / trials, middle.hidden, middle.absent / trials) <= LUCK
        ]
        usual = hidden_share * sum(own.absent for own in alike) / sum(own.hidden for own in alike)
        is_wide = sum(own.hidden for own in alike) >= AGREED_COVER * tried.hidden.sum()
        is_agreed = bool(len(alike) >= AGREEING and usual <= MOST_AGREED and is_wide)
        usual = usual if is_agreed else min(usual, UNKNOWN)
    shares = []
    for own in plateaus:
        share = hidden_share * own.absent / own.hidden if own.hidden >= LEAST_HIDDEN else np.inf
        shares.append(max(min(share, max(usual, MOST_ALONE) if own.is_telling else usual), LEAST))
    return shares, max(usual, LEAST), is_agreed


def _last_alike(hidden: Floats, absent: Floats, tip: float) -> int:
    """Cut running totals at their clearest step down, until none is left."""
    last = len(hidden) - 1
    while last:
        above, below = (hidden[:last], absent[:last]), (hidden[last] - hidden[:last], absent[last] - absent[:last])
        steps = _difference(*above, *below) * (below[0] * above[1] < SLIGHT * above[0] * below[1])
        steps *= steps > np.where(above[0] < tip, LUCK_AT_THE_TIP, LUCK)
        if not steps.any():
            break
        last = int(steps.argmax())
    return last


def _difference(
    hidden: Floats | float, absent: Floats | float, others: Floats | float, theirs: Floats | float
) -> Floats:
    """The G statistic of two groups' hidden and absent links."""

    def fit(first: Floats | float, second: Floats | float) -> Floats:
        return np.asarray(xlogy(first, first) + xlogy(second, second) - xlogy(first + second, first + second))

    return 2 * (fit(hidden, absent) + fit(others, theirs) - fit(hidden + others, absent + theirs))
