from itertools import combinations

import polars as pl

from graphmend.graph_schema.model.duplicates import JUDGED_PAIRS
from graphmend.imputer.duplicates.finding import find_duplicates
from graphmend.imputer.settings import Settings
from tests.support.graphs import frozen
from tests.support.people import columns


def found_in(judged=(), earlier=None, **tables):
    """A table is a list of records or a dict of columns. `judged` has (row of first, row of last, same)."""
    graph = frozen(**{name: columns(rows) if isinstance(rows, list) else rows for name, rows in tables.items()})
    first, last = next(iter(tables)), next(reversed(tables))
    said = pl.DataFrame([(first, one, last, other, same) for one, other, same in judged], JUDGED_PAIRS, orient="row")
    return find_duplicates(graph.context([], Settings()), said, earlier)


def pairs_at(found, least):
    """The pairs of rows that are in one group, in the order of their labels."""
    records = found.records.filter(pl.col("confidence") >= least).sort("label", "row")
    return {
        pair for [rows] in records.group_by("entity").agg("row").drop("entity").rows() for pair in combinations(rows, 2)
    }
