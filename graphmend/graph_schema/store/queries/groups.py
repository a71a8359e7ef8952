"""Queries that group a table's rows. Where the groups are many, each takes one range of a key, to bound its memory."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import Any

import polars as pl

from graphmend.graph_schema.store.base import Rows
from graphmend.graph_schema.store.queries.tables import Tables

GROUPS_AT_ONCE = 400_000
"""They take Neo4j some 150 MB of its heap, and the embedded store less."""
SAMPLED_ROWS = 20_000
"""They tell how many groups there are, and where to cut a key into ranges."""


@dataclass(frozen=True)
class Grouping:
    """Rows with their `keys`, as the variables k0, k1 and so on, and with other `values` by name."""

    root: str
    clauses: str
    tests: list[str]
    keys: list[str]
    values: dict[str, str]

    @property
    def key_names(self) -> list[str]:
        return [f"k{index}" for index in range(len(self.keys))]

    def rows(self, test: str = "true", first: str = "true") -> str:
        """Those whose keys are known and that pass the `test`. `first` is tested before anything is computed."""
        values = dict(zip(self.key_names, self.keys, strict=True)) | self.values
        known = [f"{name} IS NOT NULL" for name in self.key_names]
        return (
            f"{self.clauses}\nWITH * WHERE {' AND '.join([first, *self.tests])}\n"
            f"WITH {', '.join(f'{value} AS {name}' for name, value in values.items())}\n"
            f"WHERE {' AND '.join([*known, test])}\n"
        )


def run(tables: Tables, statement: str) -> Rows:
    return tables.store.run(statement, **_parameters(tables, statement))


def read(tables: Tables, statement: str, dtypes: dict[str, pl.DataType]) -> pl.DataFrame:
    return tables.store.read_frame(statement, dtypes, **_parameters(tables, statement))


def _parameters(tables: Tables, statement: str) -> dict[str, Any]:
    return {name: value for name, value in tables.parameters.items() if re.search(rf"\${name}\b", statement)}


def ranges(tables: Tables, sides: list[Grouping], grouped_by: list[str]) -> Iterator[str]:
    """Tests on a key that share out all the rows, so that no side has too many groups of its keys and `grouped_by`."""
    quote = tables.dialect.name
    sizes = []
    for side in sides:
        edge = tables.schema.tables[side.root].relationship
        pattern = f"()-[n:{quote(edge.type)}]->()" if edge else f"(n:{quote(side.root)})"
        sizes.append(run(tables, f"MATCH {pattern} RETURN count(*)")[0][0])
    size, side = max(zip(sizes, sides, strict=True), key=lambda sized: sized[0])
    name, cuts = _cuts(tables, side, size, grouped_by) if size > GROUPS_AT_ONCE and side.keys else ("", [])
    for low, high in zip([None, *cuts], [*cuts, None], strict=True):
        bounds = ((">=", low), ("<", high))
        tests = [f"{name} {sign} {tables.parameter(sign, cut)}" for sign, cut in bounds if cut is not None]
        yield " AND ".join(tests) or "true"


def _cuts(tables: Tables, side: Grouping, size: int, grouped_by: list[str]) -> tuple[str, list[Any]]:
    """The key with the most values, and values that cut it. The counts are the same wherever the cuts fall."""
    share, names = min(1.0, SAMPLED_ROWS / size), side.key_names
    sampled = side.rows(first=f"{tables.dialect.random} < {share:.9f}")
    groups = f"{sampled}WITH {', '.join([*names, *grouped_by])}, count(*) AS members\n"
    found = run(tables, f"{groups}RETURN {', '.join(names)}, members")
    # As many rows are in groups that the sample missed as in those that it met once (Good, Biometrika 40, 1953).
    at_most = sum(1 / share if row[-1] == 1 else 1 for row in found)
    if at_most <= GROUPS_AT_ONCE:
        return "", []
    name = names[max(range(len(names)), key=lambda index: len({row[index] for row in found}))]
    ordered = [key for (key,) in run(tables, f"{groups}RETURN {name} ORDER BY {name}")]  # in the database's own order
    step = ceil(len(ordered) / ceil(at_most / GROUPS_AT_ONCE))
    return name, list(dict.fromkeys(ordered[step :: step or 1]))
