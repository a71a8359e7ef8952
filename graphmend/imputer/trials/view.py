"""What proposers and scoring are asked about. It looks the same for hidden cells and for real holes."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Mask
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.profile import PropertyProfile
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context


class Stratum(StrEnum):
    """Cells that are ranked and calibrated apart, since success with the one kind says little about the other."""

    USUAL = "usual"
    NEW_GROUPS = "new groups"


class View(NamedTuple):
    """Cells of one property, and the graph in which they are asked about. That graph lacks their values."""

    graph: EncodedGraph
    field: Field
    cells: Positions
    """Their rows. shape: (cells,)"""
    in_new_group: Mask
    """Whether the cell's group, such as the sales of its product, has no known value. shape: (cells,)"""
    first: int = 0
    """The number of its first cell, where the cells of several views are numbered through."""

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + len(self.cells))

    def part(self, start: int, stop: int) -> "View":
        return View(self.graph, self.field, self.cells[start:stop], self.in_new_group[start:stop])


@dataclass(frozen=True)
class Asked:
    """The cells of one or more views of a property, numbered through from 0."""

    context: Context
    views: list[View]

    @property
    def field(self) -> Field:
        return self.views[0].field

    @property
    def described(self) -> PropertyProfile:
        return self.context.profile[self.field]

    @cached_property
    def cells(self) -> Positions:
        """Their rows. shape: (cells,)"""
        return np.concatenate([view.cells for view in self.views])

    @cached_property
    def in_new_group(self) -> Mask:
        return np.concatenate([view.in_new_group for view in self.views])

    @property
    def known_count(self) -> int:
        """How many of the property's cells are evidence."""
        return int(self.views[0].graph.column(self.field).known.sum())

    def cells_in(self, stratum: Stratum) -> Mask:
        return self.in_new_group if stratum is Stratum.NEW_GROUPS else ~self.in_new_group
