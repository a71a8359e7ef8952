"""Whether a crowd of blanks ends at an edge, as those below a legal age do, or is only the far end of a slope.

Where the chance of a loss grows with a quantity, the last rows may all be blank, and still each has a true value.
"""

import numpy as np

from graphmend.graph_schema.columns.coded import Mask
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.questions.blanks.splits import Split

LEAST_NEAR, MOST_NEAR = 20, 1 / 8
"""The rows that count as near a crowd are as many as it has: at least so many, and at most this share of all."""
OFTEN_NEAR = 0.2
"""A slope from nearly all blanks cannot have fallen below this share so near them."""
LEAST_FALL = 0.1
"""From those rows to the far ones. Losses at random are as common in both."""
STANDARD_ERRORS = 1.5
"""Few, since a slope that is taken for an edge hides losses, and the other mistake only asks the user."""


def fades_out(split: Split, inside: Mask, is_blank: Mask, is_open: Mask) -> bool:
    """`inside` are the rows of the split's crowded groups. Each of two crossed splits is judged within the other."""
    rows = np.flatnonzero(is_open)
    parts = split.parts or (split,)
    if not any(part.is_ordered for part in parts):
        return False
    groups = [part.groups_of(rows) for part in parts]
    are_crowded = [np.isin(own, own[inside[rows]]) for own in groups]
    for place, part in enumerate(parts):
        among = np.all([groups[place] >= 0, *are_crowded[:place], *are_crowded[place + 1 :]], axis=0)
        if part.is_ordered and _slopes(groups[place][among], are_crowded[place][among], is_blank[rows][among]):
            return True
    return False


def _slopes(groups: Positions, is_crowded: Mask, is_blank: Mask) -> bool:
    """Whether blanks are common beside the crowd, still often a little further, and fewer the further one goes."""
    if is_crowded.all() or not is_crowded.any():
        return False
    # A few rows at the other end may have joined the crowd by luck, so its longest stretch speaks for it.
    stretches = np.cumsum(np.bincount(groups, ~is_crowded)).astype(np.int64)[groups]
    gaps = _gaps(groups, is_crowded & (stretches == np.bincount(stretches[is_crowded]).argmax()))
    around = ~is_crowded & (gaps == _gaps(groups, is_crowded))
    gaps, is_blank = gaps[around], is_blank[around]
    beside = is_blank[gaps == 0]
    if beside.sum() < (len(beside) - STANDARD_ERRORS * np.sqrt(len(beside))) / 2:
        return False
    # A sharp edge may run through the groups beside the crowd, so only those behind them can show a slope.
    reach = max(LEAST_NEAR, min(is_crowded.sum(), MOST_NEAR * len(groups)))
    if not (behind := gaps > 0).any():
        return False
    near = behind & (gaps < gaps[behind].min() + reach)
    if (near_share := is_blank[near].mean()) < OFTEN_NEAR:
        return False
    if is_crowded.sum() < LEAST_NEAR or is_blank.all():  # so short a run among so many blanks shows no edge
        return True
    far = is_blank[behind & ~near]
    trend = np.corrcoef(-np.sqrt(gaps), is_blank)[0, 1] * np.sqrt(len(gaps))
    return bool(trend > STANDARD_ERRORS and near_share >= far.sum() / max(len(far), 1) + LEAST_FALL)


def _gaps(groups: Positions, is_crowded: Mask) -> Positions:
    """For each row, how many rows lie between its group and the nearest crowded one."""
    sizes, crowded = np.bincount(groups), np.unique(groups[is_crowded])
    ends = np.cumsum(sizes)
    starts, after = ends - sizes, np.searchsorted(crowded, np.arange(len(sizes)))
    up = np.append(starts[crowded], 2 * len(groups))[after] - ends
    down = starts - np.append(-len(groups), ends[crowded])[after]
    return np.asarray(np.minimum(up, down)[groups])
