"""Holes in a group that has no known cell, such as the category of a new product.

Hidden cells have the rest of their group beside them, so they cannot vouch for such a hole. Where there are more such
holes than chance leaves, whole groups are hidden too, and each counts as one witness however many rows it has.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import pdtrc

from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.questions.blanks.splits import by_value
from graphmend.imputer.questions.blanks.verdicts import asked_holes
from graphmend.imputer.questions.determinants import determines, whole_terms
from graphmend.rule_miner.patterns.terms import Term

BY_CHANCE = 0.01
"""Whole groups are hidden only if chance would leave so many holes in new groups less often than this."""


class NewGroups(NamedTuple):
    term: Term
    holes: Positions


def new_groups(context: Context, field: Field) -> NewGroups | None:
    return context.once(("new groups", field), lambda: _find(context, field))


def _find(context: Context, field: Field) -> NewGroups | None:
    """Of the terms that settle the property, that with the most holes in new groups."""
    if context.settings.independent_rows:  # every hole is filled there, however sure
        return None
    holes = asked_holes(context, field)
    unknown, found = np.flatnonzero(~context.graph.column(field).known), []
    for term in whole_terms(context, field) if len(holes) else ():
        if not context.profile[term.field].is_continuous:
            split = by_value(context, term)
            known = split.sizes - split.count(unknown)
            new = holes[np.append(known, 1)[split.groups_of(holes)] == 0]
            by_chance = len(holes) * (known == 1).sum() / max(known.sum(), 1)
            if len(new) and pdtrc(len(new) - 1, by_chance) < BY_CHANCE and determines(context, term, field):
                found.append(NewGroups(term, new))
    return max(found, key=lambda new: (len(new.holes), context.profile[new.term.field].distinct), default=None)
