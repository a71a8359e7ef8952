"""Reading many records of the journal."""

from math import ceil

import polars as pl

from graphmend.graph_schema.spill import batch_rows, spilled_batches
from graphmend.graph_schema.store.base import Store

MOST_PAGE_ROWS = 200_000
"""Each page is in the store's buffers, and then in memory with a copy of every reason."""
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
    if not (count := store.run(f"{match} WHERE {tests} RETURN count(*)", **values)[0][0]):
        return pl.DataFrame(schema=dtypes)
    pages = ceil(count / min(MOST_PAGE_ROWS, batch_rows(len(dtypes))))
    statement = f"{match} WHERE {tests} AND abs(n.row) % {pages} = $page {returned}"
    return spilled_batches(
        store.read_frame(statement, dtypes, page=page, **values).with_columns(once) for page in range(pages)
    )
