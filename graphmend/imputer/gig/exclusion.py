"""Groups in which a value seldom repeats, as a start number in a race. Their matches speak against their values."""

from functools import cached_property

import numpy as np

from graphmend.graph_schema.columns.coded import Column, Floats, Mask, count_in, group_ids
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.features.matrix import Matrix
from graphmend.imputer.gig.matches import STEPS, shown_values
from graphmend.imputer.proposers.evidence.absences import MOST_VALUES, exclusive_keys
from graphmend.imputer.proposers.evidence.groups import Key
from graphmend.imputer.trials.view import View

EXCLUSION_SIGNS = 8
"""The width of `signs`."""
LOG_SCALE = 2
"""Logarithms are divided by this, which brings them to the size of the other signs."""
LEAST_LEEWAY = 1e-4
"""A value that is taken still comes before one that nothing speaks for."""


def exclusive_key(context: Context, field: Field) -> Key:
    """It is empty if there is none. Among many texts, that one is taken says too little."""
    described = context.profile[field]
    is_countable = 1 < described.distinct <= (described.known / 2 if described.type.is_number else MOST_VALUES)
    if not is_countable or context.settings.independent_rows:  # a group's other holes are among the signs
        return ()
    return next(iter(exclusive_keys(context, field)), ())


class Exclusion:
    """In one view. `cells` are always indices into the view's."""

    def __init__(self, view: View, key: Key) -> None:
        rows = np.arange(view.graph.size(view.field.label))
        self._column = shown_values(view)
        self._groups = group_ids([term.column(view.graph, rows).codes for term in key], len(rows))
        self._own = self._groups[view.cells]

    def is_taken(self, cells: Positions, values: Column) -> Mask:
        return self._are_taken(cells, values.codes_in(self._column.domain)[:, None])[:, 0]

    def leeway(self, cells: Positions, values: Column) -> Floats:
        """1 for a free value. For one that is taken, it grows with how often it does repeat. shape: (values,)"""
        column, codes = self._column, values.codes_in(self._column.domain)
        alike = group_ids([self._groups, column.codes], len(self._groups))
        repeats = count_in(codes, column.codes[count_in(alike, alike) > 1]) / (count_in(codes, column.codes) + 1)
        return np.where(self.is_taken(cells, values), repeats**2 + LEAST_LEEWAY, 1)

    def signs(self, cells: Positions, values: Column) -> Matrix:
        """Whether a value and those next to it are taken, and how full its group is. shape: (values, signs)"""
        codes, own = values.codes_in(self._column.domain), self._own[cells]
        around = np.where(codes[:, None] < 0, -1, codes[:, None] + np.append(0, STEPS))
        size, blanks = count_in(own, self._groups), count_in(own, self._groups[~self._column.known])
        # Where a group counts up from the least value, none lies beyond its size.
        beyond = np.tanh((codes - size) / LOG_SCALE) * (own >= 0)
        taken = np.where(own[:, None] < 0, 0, 2 * self._are_taken(cells, around) - 1)
        return np.column_stack([taken, np.log1p(size) / LOG_SCALE, np.log1p(blanks), beyond]).astype(np.float32)

    @cached_property
    def _held(self) -> Positions:
        column, groups = self._column, self._groups
        return np.asarray((groups * len(column.domain) + column.codes)[column.known & (groups >= 0)])

    def _are_taken(self, cells: Positions, codes: Positions) -> Mask:
        """Whether a row of the cell's group has the value. shape: that of `codes`, (cells, any)"""
        size = len(self._column.domain)
        return np.isin(self._own[cells, None] * size + codes, self._held) & (codes >= 0) & (codes < size)
