"""A store with many suggestions, written as a run writes them, but without the time that a run takes."""

import polars as pl

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.decision import DECISIONS
from graphmend.graph_schema.store.catalog import create_graph
from graphmend.graph_schema.store.journal.provenance import Run, write_decisions
from tests.support import graphs


def suggest_sizes(store, rows):
    """Row n of `things` gets the suggestion `size` = n, with the confidence n / rows."""
    numbers = pl.int_range(1, rows + 1, eager=True)
    graph = graphs.frozen(things={"kind": numbers % 7, "size": numbers.clear(rows)}).snapshot
    create_graph(store, graph, Config(), "digest", [])
    cells = pl.DataFrame({"row": numbers, "confidence": numbers / rows}).with_columns(
        **dict.fromkeys(["key", "value"], pl.col("row").cast(pl.String)),
        label=pl.lit("things"),
        property=pl.lit("size"),
        status=pl.lit("suggested"),
    )
    write_decisions(store, graph.schema, Run.start("{}"), pl.concat([DECISIONS.to_frame(), cells], how="diagonal"))
    return graph.schema
