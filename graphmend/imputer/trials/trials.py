"""Cells whose right answers are known. Every model is fitted on them, and every confidence is measured on them."""

from dataclasses import dataclass, replace

import numpy as np

from graphmend.graph_schema.columns.coded import Column, Mask, sample
from graphmend.graph_schema.columns.precision import is_right
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.trials.hole_shape import HoleShape
from graphmend.imputer.trials.view import Asked, Stratum, View

NEARLY_ENOUGH = 0.8
"""With this share of the wanted cells hidden, a further round is not worth its time."""


@dataclass(frozen=True)
class Trials(Asked):
    """Each view is one round. A model that answers for a round must not have learned from that round's cells."""

    truth: Column
    """shape: (cells,)"""
    withheld: list[Positions]
    """For each round, the rows whose values its graph lacks: its cells, and the rest of a new group."""
    shape: HoleShape
    groups: Positions | None
    """If some rounds stand for new groups: the group of each of the label's rows. shape: (rows,)"""

    @property
    def known_count(self) -> int:
        """That of the whole graph, so that a value's share is the same in every round."""
        return int(self.context.graph.column(self.field).known.sum())

    @property
    def strata(self) -> list[Stratum]:
        return [Stratum.USUAL] if self.groups is None else list(Stratum)

    def fewer(self, most: int) -> "Trials":
        """For a quick look: the first rounds, and of a long one cells from all over it."""
        views, truth = list[View](), []
        for view in self.views:
            first = views[-1].span.stop if views else 0
            if first < NEARLY_ENOUGH * most:
                kept = np.sort(sample(len(view.cells), most - first))
                views.append(View(view.graph, view.field, view.cells[kept], view.in_new_group[kept], first))
                truth.append(view.first + kept)
        truths = self.truth.take(np.concatenate(truth))
        return replace(self, views=views, truth=truths, withheld=self.withheld[: len(views)])

    def is_right(self, cells: Positions, values: Column) -> Mask:
        """`cells` are numbers among the trials, one for each value."""
        return is_right(values, self.truth.take(cells), self.described)

    def withheld_for(self, is_chosen: Mask) -> Positions:
        """The rows whose values a model must not learn, if it is to be asked about these of the cells."""
        rows = self.cells[is_chosen]
        if self.groups is None:
            return rows
        chosen = self.groups[self.cells[is_chosen & self.in_new_group]]
        return np.union1d(rows, np.flatnonzero(np.isin(self.groups, chosen)))
