"""Whether a row that disagrees with its group is in the wrong group, because its key is what is wrong."""

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, count_in, group_ids
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.errors.case import Case
from graphmend.imputer.errors.hearing import SUPPORTED_FROM, Hearing
from graphmend.imputer.errors.weighing import BY_HAND
from graphmend.imputer.errors.witnesses import GroupWitness, cells_behind

USUAL_ODDS, MOST_ODDS = 0.2, 2.0
"""That it is the key and not the value: where neither column shows slips, and where only the key's does."""
IF_TWO_KEYS = 0.05
"""Two keys that share no column are seldom both wrong."""
MOST_EVIDENCE = 300.0
"""From the other properties together, which are not independent."""


def odds_of_stranger(hearing: Hearing, cells: Positions) -> Floats:
    """Against the cell's being wrong. They are 0 where a rule accuses it, as a rule names its own rivals."""
    least, columns = np.full(len(cells), np.inf), np.zeros(len(cells), int)
    counted: set[Field] = set()
    for index in np.argsort(-hearing.weights[:, cells].sum(axis=1), kind="stable")[: len(hearing.witnesses)]:
        witness = hearing.witnesses[index]
        accuses = (hearing.totals[index, cells] > 0) & (hearing.shares[index, cells] < SUPPORTED_FROM)
        if not accuses.any():
            continue
        fields = (
            {cell for term in witness.key for cell in cells_behind(term)}
            if isinstance(witness, GroupWitness)
            else set()
        )
        odds: Floats | float = 0.0
        if isinstance(witness, GroupWitness) and fields:
            odds = _by_slips(hearing.case, witness.field, fields) * _by_other_properties(hearing.case, witness, cells)
        least = np.where(accuses, np.minimum(least, odds), least)
        columns += accuses * counted.isdisjoint(fields)
        counted |= fields
    return np.where(np.isfinite(least), least, 0) * np.where(columns > 1, IF_TWO_KEYS, 1)


def _by_slips(case: Case, field: Field, keys: set[Field]) -> float:
    faults = (*BY_HAND, Fault.PLACEHOLDER, Fault.DANGLING)
    own, theirs = case.known_errors(field, *faults), sum(case.known_errors(key, *faults) for key in keys)
    return min((theirs + USUAL_ODDS) / (own + 1), MOST_ODDS)


def _by_other_properties(case: Case, witness: GroupWitness, cells: Positions) -> Floats:
    """A stranger differs from the group in all that the key decides, and a member only in what is wrong."""
    groups, evidence = witness.groups(case), np.ones(len(cells))
    for field, agreement in witness.also_decides:
        values = case.cleaned.column(field).codes
        alike = group_ids([groups, values], len(groups))
        others = count_in(groups[cells], groups[values >= 0]) - 1
        agrees = count_in(alike[cells], alike) - 1 >= SUPPORTED_FROM * others
        by_chance = count_in(values[cells], values) / (values >= 0).sum()
        ratio = np.where(agrees, by_chance, (1 - by_chance) / max(1 - agreement, 1 / MOST_EVIDENCE))
        evidence *= np.where((values[cells] >= 0) & (others > 0), ratio, 1)
    return np.clip(evidence, 1 / MOST_EVIDENCE, MOST_EVIDENCE)
