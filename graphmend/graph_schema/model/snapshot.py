"""A frozen copy of a graph, in columns. Every stage of a run works on the same one."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import repeat

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphmend.graph_schema.model.facts import no_facts
from graphmend.graph_schema.model.schema import ROW, Field, Link, Schema, to_text
from graphmend.graph_schema.model.schema import Path as LinkPath
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.graph_schema.spill import spilled

Positions = NDArray[np.int64]
"""Indices into a label's frame. Where one may be absent, it is -1."""
FEW_KEYS = 4_000
"""A dictionary finds so many in the time that polars takes to set up a join."""


class CellState(IntEnum):
    """Only known and accepted cells have a value in a snapshot, so only they are evidence."""

    KNOWN = 0
    BLANK = 1
    ANSWERED = 2
    """A blank that a run leaves as it is, because an earlier one has suggested a value or skipped it."""
    WRITTEN = 3
    """graphmend filled it."""
    ACCEPTED = 4
    """A person chose its value."""
    REJECTED = 5
    """A person said that it stays empty."""
    OUT_OF_SCOPE = 6
    """A blank that the run is not asked about."""
    UNUSABLE = 7
    """No blank and no value: a placeholder such as -999, a mark such as a dash, or a value of another type."""


States = NDArray[np.uint8]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Snapshot:
    schema: Schema
    frames: dict[str, pl.DataFrame]
    """For each label: `_row` in ascending order, and the properties."""
    parents: dict[Link, Positions]
    """For each link: the target of each source element."""
    marks: dict[Field, States] = field(default_factory=dict)
    """The states that the values do not show. 0 leaves it to the value."""
    reviewed: dict[Field, tuple[int, int]] = field(default_factory=dict)
    """The unclear blanks that a person has given a value, and those that they have left empty."""
    facts: pl.DataFrame = field(default_factory=no_facts)
    """The `FACTS` that no table shows, without those that graphmend added."""
    entities: dict[str, Positions] = field(default_factory=dict)
    """For a label with sure duplicates: a number for each record's group, or -1. A run adds them."""
    borrowed: dict[str, Mask] = field(default_factory=dict)
    """In an excerpt of a graph: the rows that are only evidence. No fault is looked for in them."""
    sampled: dict[str, Mask] = field(default_factory=dict)
    """In an excerpt: the rows that are a fair sample of their table. The others were picked for what they hold."""
    cut_families: dict[Link, Mask] = field(default_factory=dict)
    """In an excerpt: the targets to which elements that were not read may lead."""
    kept_verdicts: dict[Field, dict[Verdict, Positions]] = field(default_factory=dict)
    """In an excerpt: the blanks of rows that were picked for those blanks, as an earlier run judged them."""
    sizes: dict[str, int] = field(default_factory=dict)
    """In an excerpt: the rows of each whole table."""

    @property
    def cells(self) -> int:
        return sum(frame.height * frame.width for frame in self.frames.values())

    @property
    def is_excerpt(self) -> bool:
        return bool(self.borrowed)

    def values(self, of: Field) -> pl.Series:
        return self.frames[of.label].get_column(of.name)

    def states(self, of: Field) -> States:
        """The `CellState` of each of a property's cells."""
        table, is_null = self.schema.tables[of.label], self.values(of).is_null().to_numpy()
        states = is_null.astype(np.uint8)  # KNOWN or BLANK
        if of in self.marks:
            states = np.where(self.marks[of], self.marks[of], states)
        if no_cells := [*table.unread_rows, *table.kept_rows.get(of.name, ())]:
            states[is_null & np.isin(self.rows(of.label), no_cells)] = CellState.UNUSABLE
        return states

    def cells_in(self, of: Field, state: CellState) -> Positions:
        return np.flatnonzero(self.states(of) == state)

    def holes(self, of: Field) -> Positions:
        states = self.states(of)
        return np.flatnonzero((states == CellState.BLANK) | (states == CellState.ANSWERED))

    def blanks(self, of: Field) -> Mask:
        """The cells that the data came without and that still have no value, whether or not they are holes."""
        return np.asarray(self.values(of).is_null().to_numpy() & (self.states(of) != CellState.UNUSABLE))

    def is_own(self, label: str) -> Mask:
        return ~self.borrowed[label] if label in self.borrowed else np.ones(len(self.frames[label]), bool)

    def share(self, label: str) -> float:
        """Of the table's rows, those that it holds."""
        return min(len(self.frames[label]) / size, 1) if (size := self.sizes.get(label)) else 1

    def lacks_descendants(self, path: LinkPath) -> Mask:
        """For each element at the end of the path: whether some that lead to it along the path may be unread."""
        lacks = np.zeros(len(self.frames[path[0].source]), bool)
        for link in path:
            above = np.append(self.cut_families.get(link, np.zeros(len(self.frames[link.target]), bool)), False)
            above[self.parents[link][lacks]] = True
            lacks = above[:-1]
        return lacks

    def marking(self, state: CellState, cells: dict[Field, Positions]) -> "Snapshot":
        marks = dict(self.marks)
        for of, positions in cells.items():
            if len(positions):
                marks[of] = marks[of].copy() if of in marks else np.zeros(len(self.frames[of.label]), np.uint8)
                marks[of][positions] = state
        return replace(self, marks=marks)

    def emptying(self, cells: dict[Field, Positions]) -> "Snapshot":
        """Without these cells' values, and without the links that they make."""
        frames, parents = dict(self.frames), dict(self.parents)
        for of, positions in cells.items():
            if len(positions):
                frames[of.label] = frames[of.label].with_columns(self.values(of).clone().scatter(positions, None))
                for link in self.schema.links_through(of):
                    parents[link] = parents[link].copy()
                    parents[link][positions] = -1
        return replace(self, frames=frames, parents=parents)

    def filling(self, of: Field, positions: Positions, values: pl.Series) -> "Snapshot":
        """With these values, and with the links that they make."""
        frame = self.frames[of.label].with_columns(self.values(of).clone().scatter(positions, values))
        frames, parents = self.frames | {of.label: frame}, dict(self.parents)
        for link in self.schema.links_through(of):
            parents[link] = parents[link].copy()
            parents[link][positions] = resolve(link, pick(frame, link.columns)[positions], frames[link.target])
        return replace(self, frames=frames, parents=parents)

    def keys(self, label: str, positions: Positions) -> pl.Series:
        """What names these elements to people, as text."""
        return to_text(self.values(Field(label, self.schema.tables[label].identity)).gather(positions))

    def rows(self, label: str) -> Positions:
        return self.frames[label].get_column(ROW).to_numpy()

    def with_frames(self, frames: dict[str, pl.DataFrame]) -> "Snapshot":
        """The same elements with other values, and so with other parents."""
        parents = {link: resolve(link, frames[link.source], frames[link.target]) for link in self.schema.foreign_keys}
        return replace(self, frames=frames, parents=self.parents | parents)


def look_up(keys: pl.DataFrame, among: pl.DataFrame) -> Positions:
    """Find the first row of `among` that equals each row of `keys`. Columns pair up by place."""
    pairs = [_alike(mine, theirs) for mine, theirs in zip(keys, among, strict=True)]
    if len(pairs) == 1 and len(keys) + len(among) <= FEW_KEYS:
        wanted, held = (column.to_physical().to_list() for column in pairs[0])
        first = dict(zip(reversed(held), reversed(range(len(held))), strict=True)) | {None: -1}
        return np.fromiter(map(first.get, wanted, repeat(-1)), np.int64, len(wanted))
    names = [f"key{index}" for index in range(len(pairs))]
    sources, targets = (pl.LazyFrame(dict(zip(names, side, strict=True))) for side in zip(*pairs, strict=True))
    targets = targets.with_row_index("position").unique(names, keep="first")
    found = sources.join(targets, on=names, how="left", maintain_order="left")
    positions = found.select(pl.col("position").cast(pl.Int64).fill_null(-1))
    return spilled(positions.collect(engine="in-memory")).to_series().to_numpy()  # streaming is slow to start


def _alike(first: pl.Series, second: pl.Series) -> tuple[pl.Series, pl.Series]:
    if first.dtype == second.dtype:
        return first, second
    common = pl.Float64 if first.dtype.is_numeric() and second.dtype.is_numeric() else pl.String
    return first.cast(common), second.cast(common)


def resolve(link: Link, sources: pl.DataFrame, targets: pl.DataFrame) -> Positions:
    """Follow a foreign key by its values."""
    return look_up(pick(sources, link.columns), pick(targets, link.target_columns))


def pick(frame: pl.DataFrame, names: tuple[str, ...] | list[str]) -> pl.DataFrame:
    """Select columns by name. polars' own `select` would read a name such as `*` or `^a$` as a pattern."""
    return pl.DataFrame([frame.get_column(name) for name in names])
