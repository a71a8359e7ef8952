"""Why a label's names repeat. Duplicates come in small groups, or with typos. Crowds of exact equals are no mistake."""

from enum import Enum, auto

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, count_in, group_ids
from graphmend.imputer.duplicates.comparing import Comparison, components
from graphmend.imputer.duplicates.grouping import LIKELY
from graphmend.imputer.duplicates.likeness import Level
from graphmend.imputer.duplicates.pools import Pool, names_things

LEAST_TYPOS = 0.04
"""Of alike pairs. Records that were entered apart have more."""
CROWD = 4
KINDS_FROM, SERIES_FROM = 0.3, 0.2
"""The share that is in crowds: of all records by their names, and of the grouped ones by their groups."""
IN_A_SERIES = 0.7
"""The most confidence that a group has where such series are about."""
FEW_NAMES = 20
"""So few, if most are repeated, are the treatments of an experiment or the like."""


class Repeats(Enum):
    MISTAKES = auto()
    SERIES = auto()
    """Some things are made in series, as prints are. Any one group may still be a mistake."""
    KINDS = auto()
    """The names are those of kinds, as in a fleet, where the planes of one model are alike in everything."""


def repeats_in(pool: Pool, compared: Comparison, chances: Floats) -> Repeats:
    naming = [place for place, trait in enumerate(pool.traits) if names_things(trait)]
    worded = [place for place in naming if not pool.traits[place].is_coded]
    if chances @ (compared.levels[worded] == Level.SLIP).any(axis=0) > LEAST_TYPOS * chances.sum():
        return Repeats.MISTAKES
    names = group_ids([pool.traits[place].codes + 1 for place in naming], pool.size)
    names = names[np.any([pool.traits[place].codes >= 0 for place in naming], axis=0)]
    namesakes = count_in(names, names)
    counts = max((pool.traits[place].counts for place in naming), key=len)
    is_experiment = pool.is_numbered and len(counts) < FEW_NAMES and (counts > 1).mean() > 1 - KINDS_FROM
    if is_experiment or (namesakes >= CROWD).mean() > KINDS_FROM:
        return Repeats.KINDS
    groups = components(compared.pairs.take(chances >= LIKELY), pool.size)
    sizes = count_in(groups, groups)
    is_series = (sizes >= CROWD).sum() > max(SERIES_FROM * (sizes > 1).sum(), 2 * CROWD)
    return Repeats.SERIES if is_series else Repeats.MISTAKES
