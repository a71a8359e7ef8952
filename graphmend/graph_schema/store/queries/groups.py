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
ROWS_TO_ESTIMATE, ROWS_TO_CUT = 200_000, 5_000
"""Samples that tell how many groups there are, and where to cut a key into ranges. Only the second is fetched."""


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
    names = side.key_names

    def groups(rows: int) -> str:
        sampled = side.rows(first=f"{tables.dialect.random} < {min(rows / size, 1):.9f}")
        return f"{sampled}WITH {', '.join([*names, *grouped_by])}, count(*) AS members\n"

    # As many rows are in groups that a sample missed as in those that it met once (Good, Biometrika 40, 1953).
    met = run(tables, f"{groups(ROWS_TO_ESTIMATE)}RETURN members = 1, count(*)")
    at_most = sum(count * max(size / ROWS_TO_ESTIMATE, 1) if is_once else count for is_once, count in met)
    if at_most <= GROUPS_AT_ONCE:
        return "", []
    found = run(tables, f"{groups(ROWS_TO_CUT)}RETURN {', '.join(names)}")
    name = names[max(range(len(names)), key=lambda index: len({row[index] for row in found}))]
    # The database sorts them, since its order of texts may not be Python's.
    ordered = [key for (key,) in run(tables, f"{groups(ROWS_TO_CUT)}RETURN {name} ORDER BY {name}")]
    step = ceil(len(ordered) / ceil(at_most / GROUPS_AT_ONCE))
    return name, list(dict.fromkeys(ordered[step :: step or 1]))
