"""Finding the columns that identify a table's rows."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import polars as pl

from graphmend.graph_schema.model.profile import is_code_name, words_of
from graphmend.graph_schema.model.schema import ROW, Link
from graphmend.graph_schema.model.snapshot import pick
from graphmend.graph_schema.spill import spilled_column
from graphmend.loaders.names import stems

LONGEST_KEY = 200
SAMPLED_VALUES = 2_000
NEARLY = 0.9
"""A key with a few blanks or repeats is still what other tables point at."""


@dataclass(frozen=True)
class KeyColumn:
    """A column of integers or short texts, which may be a key or point at one."""

    label: str
    values: pl.Series

    @property
    def name(self) -> str:
        return self.values.name

    @cached_property
    def distinct(self) -> pl.Series:
        return spilled_column(self.values.unique().drop_nulls())

    @cached_property
    def sample(self) -> pl.Series:
        return self.distinct.sort().gather_every(len(self.distinct) // SAMPLED_VALUES + 1)

    @cached_property
    def few_values(self) -> frozenset[object] | None:
        """Every column is tried against every key, and a set answers far sooner than a join of short columns."""
        return frozenset(self.distinct.to_list()) if len(self.distinct) <= SAMPLED_VALUES else None

    @cached_property
    def is_integer(self) -> bool:
        return self.values.dtype.is_integer()

    @cached_property
    def is_unique(self) -> bool:
        return len(self.distinct) == self.values.count()

    @cached_property
    def is_nearly_a_key(self) -> bool:
        return len(self.distinct) >= NEARLY * len(self.values)

    @cached_property
    def is_named_after_table(self) -> bool:
        return stems(self.name) == stems(self.label)

    @cached_property
    def key_merit(self) -> int:
        """How much it looks like the table's key by its name. 0 is not at all."""
        if not is_code_name(self.name):
            return int(self.is_named_after_table)
        if self.is_named_after_table:
            return 4 if words_of(self.name)[-1] == "id" else 3
        return 2 if not stems(self.name) else 1


def key_like_columns(label: str, frame: pl.DataFrame) -> list[KeyColumn]:
    def fits(values: pl.Series) -> bool:
        if values.dtype == pl.String:
            return bool((values.str.len_bytes() <= LONGEST_KEY).all())
        return values.dtype.is_integer()

    return [KeyColumn(label, values) for values in frame.drop(ROW) if values.count() and fits(values)]


def single_key(frame: pl.DataFrame, columns: list[KeyColumn], links: list[Link]) -> tuple[str, ...]:
    """Of the columns that differ in every row: the one that links point at, or that its name or place marks."""

    def merit(column: KeyColumn) -> tuple[int, int, bool]:
        pointed_at = sum(link.target == column.label and link.target_columns == (column.name,) for link in links)
        counts_rows = column.is_integer and bool((column.values.diff() == 1).all())
        return pointed_at, column.key_merit, column.name == frame.columns[1] and (counts_rows or not column.is_integer)

    best = max((c for c in columns if len(c.distinct) == len(frame)), key=merit, default=None)
    return (best.name,) if best and any(merit(best)) else ()


def composite_key(frame: pl.DataFrame, links: list[Link]) -> tuple[str, ...]:
    """The first two or three foreign keys, codes and times that together differ in every row."""
    foreign = {column for link in links for column in link.columns}
    parts = [
        values.name
        for place, values in enumerate(frame.drop(ROW))
        if not values.has_nulls()
        and not values.dtype.is_float()
        and (values.name in foreign or is_code_name(values.name) or values.dtype.is_temporal() or place < 2)
    ][:6]
    for names in (*combinations(parts, 2), *combinations(parts, 3)):
        if is_key(frame.head(2_000), names) and is_key(frame, names):
            return names
    return ()


def is_key(frame: pl.DataFrame, names: tuple[str, ...]) -> bool:
    return pick(frame, names).drop_nulls().n_unique() == len(frame)
