"""Finding the values that the owner's uniqueness constraints would refuse, before any is written.

The server has the last word, since the graph may change meanwhile. But it names no row, a dry run never asks it, and
of two values that collide with each other it would take the first, which is no likelier to be right.
"""

from collections import Counter
from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.model.decision import Cause, Status
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts.cells import Cells


class Unique(NamedTuple):
    is_of_nodes: bool
    label: str
    properties: list[str]


def read_constraints(store: Store) -> list[Unique]:
    statement = (
        "SHOW CONSTRAINTS YIELD type, entityType, labelsOrTypes, properties WHERE type =~ '.*(UNIQUENESS|KEY)' "
        "RETURN entityType = 'NODE', labelsOrTypes[0], properties"
    )
    return [Unique(*row) for row in store.run(statement)] if store.is_shared else []


def colliding(of: Cells, cells: pl.DataFrame, constraints: list[Unique], *, replaces: bool = False) -> pl.Series:
    """The ids of the cells whose applied value would make their element the same as another."""
    ids, quote = [], of.store.dialect.name
    for unique in constraints:
        if of.field.name not in unique.properties or unique.is_of_nodes == bool(of.table.relationship):
            continue
        values = {name: of.new_value if name == of.field.name else f"n.{quote(name)}" for name in unique.properties}
        other = f"other:{quote(unique.label)} {{{', '.join(f'{quote(name)}: {v}' for name, v in values.items())}}}"
        applied = of.locate(cells.filter(status=Status.APPLIED))
        found = of.store.each(
            of.typed(applied).with_columns(applied["id"]),
            f"{of.match} WHERE n:{quote(unique.label)} AND ({replaces} OR {of.stored} IS NULL) "
            f"RETURN id, [{', '.join(values.values())}], "
            f"EXISTS {{ MATCH {f'({other})' if unique.is_of_nodes else f'()-[{other}]->()'} WHERE other <> n }}",
        )
        claims = Counter(repr(key) for _, key, _ in found)
        ids += [cell for cell, key, is_taken in found if None not in key and (is_taken or claims[repr(key)] > 1)]
    return pl.Series(ids, dtype=pl.String)


def as_suggested(decisions: pl.DataFrame, is_refused: pl.Expr) -> pl.DataFrame:
    is_refused &= pl.col("status") == Status.APPLIED.value
    return decisions.with_columns(
        status=pl.when(is_refused).then(pl.lit(Status.SUGGESTED.value)).otherwise("status"),
        cause=pl.when(is_refused).then(pl.lit(Cause.REFUSED.value)).otherwise("cause"),
    )
