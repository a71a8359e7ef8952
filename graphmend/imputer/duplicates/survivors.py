"""Which record a merge keeps, and which values it gets."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from graphmend.graph_schema.columns.coded import Floats, Mask, count_in, distinct, group_ids
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import CellState, Positions
from graphmend.imputer.context import Context
from graphmend.imputer.duplicates.traits import Form, Trait

CHECKED_VOTES = 1000
"""A value that a person chose outweighs any others."""
MOST_EDITS = 2
"""Between equally supported values, the commoner wins only if the other is a slip of it."""


class Merge:
    """The records of one label that would be merged. `groups` has the group of each of `positions`, which ascend."""

    def __init__(self, context: Context, label: str, traits: list[Trait], positions: Positions, groups: Positions):
        self._context, self._label, self._positions, self._groups = context, label, positions, distinct(groups)[1]
        self._traits = {trait.name: trait for trait in traits if trait.form is Form.TEXT}
        table = context.schema.tables[label]
        self._support = {name: self._support_of(Field(label, name)) for name in table.properties}
        self._fixed = {*table.key, *context.schema.linked_to(label)}
        # The record with the most of the best values needs the fewest changes. Among equals, the earliest stays.
        best = [(support > 0) & (support == support[self._best(support)]) for support in self._support.values()]
        self._survivor = self._best(np.sum([np.zeros(len(positions)), *best], axis=0))

    @property
    def is_survivor(self) -> Mask:
        return np.asarray(self._survivor == np.arange(len(self._positions)))

    def changes(self) -> Iterator[pl.DataFrame]:
        """The survivors' cells that get another record's value. `place` is among the positions."""
        snapshot, survivors = self._context.graph.snapshot, np.flatnonzero(self.is_survivor)
        for name, support in self._support.items():
            field, donors = Field(self._label, name), self._best(support)[survivors]
            states = snapshot.states(field)[self._positions[survivors]]
            is_open = (support[donors] > support[survivors]) & (states != CellState.REJECTED)
            places, donors = survivors[is_open], donors[is_open]
            if name in self._fixed or not len(places):
                continue
            own, better = (to_text(snapshot.values(field).gather(self._positions[at])) for at in (places, donors))
            spellings = (texts.fill_null("").str.to_lowercase().to_numpy() for texts in (own, better))
            is_slip = process.cpdist(*spellings, scorer=OSA.distance, score_cutoff=MOST_EDITS) <= MOST_EDITS
            rows = snapshot.rows(self._label)[self._positions[donors]]
            found = pl.DataFrame({"place": places, "property": name, "value": better, "donor_row": rows})
            yield found.filter(is_slip | (np.floor(support[donors]) > np.floor(support[places])))

    def _best(self, scores: Floats) -> Positions:
        """For each record: the first of its group that has the highest score."""
        top = np.zeros(len(scores))
        np.maximum.at(top, self._groups, scores)
        tops = np.flatnonzero(scores == top[self._groups])
        return tops[distinct(self._groups[tops])[0]][self._groups]

    def _support_of(self, field: Field) -> Floats:
        """The records that have the value, and a fraction for how usual its spelling is."""
        column, snapshot = self._context.graph.column(field), self._context.graph.snapshot
        codes = column.codes[self._positions]
        alike = group_ids([self._groups, codes], len(codes))
        support = count_in(alike, alike) + CHECKED_VOTES * (
            snapshot.states(field)[self._positions] == CellState.ACCEPTED
        )
        if (trait := self._traits.get(field.name)) is None or trait.is_coded:
            return np.asarray(support, float)
        held = trait.words.held
        rarest = np.minimum.reduceat((held.T @ trait.counts)[held.indices], held.indptr[:-1])
        usual = np.append(rarest, 0)[trait.codes[self._positions]] + count_in(codes, column.codes)
        is_untidy = to_text(column.domain.values).str.contains(r"\s\s|^[^\p{Lu}]*$|^[^\p{Ll}]*$").to_numpy()
        usual = usual + 0.5 * ~np.append(is_untidy, True)[codes]
        return np.where(codes >= 0, support + usual / (usual + 1), 0)
