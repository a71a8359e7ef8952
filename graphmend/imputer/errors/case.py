"""A graph under examination, and what earlier passes have established about it."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphmend.graph_schema.columns.coded import Column, Floats, Mask
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.errors.slips import Habits


@dataclass(frozen=True)
class Case:
    context: Context
    observed: EncodedGraph
    """The values that are judged: the data's own, placeholders included."""
    cleaned: EncodedGraph
    """The evidence. Sure errors are repaired in it or left out, as placeholders are."""
    set_aside: dict[Field, Positions] = field(default_factory=dict)
    """Those cells. A repaired one puts its row into the right groups, but has no vote."""
    habits: dict[str, Habits] = field(default_factory=dict)
    """By label."""
    faults: dict[Field, Counter[Fault]] = field(default_factory=dict)
    """How many sure errors of each fault a property has."""
    corrected: dict[Field, pl.DataFrame] = field(default_factory=dict)
    """The `position`, `old` and `value` of the cells that a person has checked."""
    _counts: dict[Field, Floats] = field(default_factory=dict, init=False)

    def is_voter(self, of: Field) -> Mask:
        is_voter = self.observed.column(of).known
        is_voter[self.set_aside.get(of, [])] = False
        return is_voter

    def counts(self, of: Field) -> Floats:
        """For each observed value, the cells that hold it and are not known to be wrong."""
        if of not in self._counts:
            column = self.observed.column(of)
            self._counts[of] = np.bincount(column.codes[self.is_voter(of)], minlength=len(column.domain)).astype(float)
            self._counts[of].flags.writeable = False
        return self._counts[of]

    def habits_of(self, of: Field) -> Habits:
        return self.habits.get(of.label, Habits())

    def known_errors(self, of: Field, *faults: Fault) -> int:
        return sum(self.faults[of][fault] for fault in faults) if of in self.faults else 0

    def known_errors_per_column(self, label: str, *faults: Fault) -> float:
        found = sum(self.known_errors(of, *faults) for of in self.faults if of.label == label)
        return found / len(self.context.schema.tables[label].properties)


def distinct_texts(column: Column) -> pl.Series:
    return column.domain.remember("as text", lambda domain: to_text(domain.values).alias("text"))


def text_hashes(column: Column) -> NDArray[np.uint64]:
    """By code, and 0 for -1. Comparing these is far quicker than joining two columns' texts."""
    return column.domain.remember("text hashes", lambda _: np.append(distinct_texts(column).hash(), np.uint64(0)))


def texts_at(column: Column, positions: Positions) -> pl.Series:
    """None of the cells is blank."""
    return distinct_texts(column).gather(column.codes[positions])
