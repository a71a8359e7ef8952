"""Reading many records of the journal."""

import polars as pl

from graphmend.graph_schema.spill import batch_rows, spilled_batches
from graphmend.graph_schema.store.base import Store

MOST_PAGE_ROWS = 200_000
"""Each page is in the store's buffers, and then in memory with a copy of every reason."""
RANGE_ROWS = 256
REPEATED = {"rule", "reason", "run"}


def read_pages(
    store: Store,
    label: str,
    places: dict[str, str],
    dtypes: dict[str, pl.DataType],
    wanted: dict[str, object],
    among: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """The records whose properties are as `wanted`, and equal to a row of `among`. With that, `run` is no test.

    `places` has the Cypher for each name that is no property of the record `n`. It may read its `run` and its `rule`.
    """
    places = {name: f"n.{name}" for name in (*dtypes, *wanted)} | {"run": "run.id"} | places
    match = f"MATCH (n:{label}){'-[:IN_RUN]->(run:CleaningRun)' * ('run' in {*dtypes, *wanted})}"
    tests = " AND ".join(f"{places[name]} = ${name}" for name in wanted) or "true"
    values = {name: str(value) if isinstance(value, str) else value for name, value in wanted.items()}
    with_rule = "OPTIONAL MATCH (n)-[:BY_RULE]->(rule:GddRule)" * ("rule" in dtypes)
    returned = f"{with_rule} RETURN {', '.join(places[name] for name in dtypes)}"
    once = pl.col(REPEATED & {*dtypes}).cast(pl.Categorical).cast(pl.String)  # one copy of each text
    if among is not None:
        as_text = {"key": store.dialect.text.format("n.key")}  # a server keeps a key's own type
        columns = {as_text.get(column.name, f"n.{column.name}"): column for column in among}
        # With a plain MATCH of the run, Ladybug may hold every record in memory.
        rest = f"AND {tests} OPTIONAL MATCH (n)-[:IN_RUN]->(run:CleaningRun) {returned}"
        return store.read_among(f"MATCH (n:{label})", columns, rest, dtypes, **values).with_columns(once)
    # Records are written about in the order of their rows, so Ladybug can skip most of them for a range of rows.
    by_rows = f"{match} WHERE {tests} RETURN n.row / {RANGE_ROWS} AS block, min(n.row), max(n.row), count(*)"
    blocks = store.read_frame(by_rows, dict.fromkeys(["block", "first", "last", "count"], pl.Int64()), **values)
    if blocks.is_empty():
        return pl.DataFrame(schema=dtypes)
    page = (pl.col("count").cum_sum() - 1) // min(MOST_PAGE_ROWS, batch_rows(len(dtypes)))
    pages = blocks.sort("block").group_by(page, maintain_order=True).agg(pl.min("first"), pl.max("last"))
    statements = (
        f"{match} WHERE n.row >= {first} AND n.row <= {last} AND {tests} {returned}" for _, first, last in pages.rows()
    )
    return spilled_batches(store.read_frame(text, dtypes, **values).with_columns(once) for text in statements)
