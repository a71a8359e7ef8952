"""Reading, making and deleting `GraphmendChange` nodes. Nothing here touches the data."""

import polars as pl

from graphmend.graph_schema.model.journal import CHANGE_PROPERTIES, CHANGES
from graphmend.graph_schema.spill import gathered
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.journal.pages import read_pages
from graphmend.graph_schema.store.writer import EdgeTable

STAMP = pl.concat_str("run", "status", pl.col("reviewed").fill_null(""), separator=" ")
"""Differs once a run or a reviewer has decided a change anew."""
DECIDED = ["status", "value", "proposed", "reviewed", "cause", "reason"]
"""What a decision changes of a record. The rest is what its run found."""
FEW_IDS = 20
"""Ladybug follows one id by its index, but for a frame of ids it reads every `IN_RUN`."""


def read_changes(store: Store, among: pl.DataFrame | None = None, /, **wanted: str | int) -> pl.DataFrame:
    """The `CHANGES` whose properties, or whose `run`, are as wanted. They are in the order of their rows."""
    found = read_pages(store, "GraphmendChange", {"rule": "rule.id"}, dict(CHANGES), dict(wanted), among)
    return gathered(found, found.select(pl.arg_sort_by("kind", "label", "row", "property", "id")).to_series())


def count_changes(store: Store) -> int:
    return int(store.run("MATCH (c:GraphmendChange) RETURN count(c)")[0][0])


def read_stamps(store: Store, ids: pl.Series) -> pl.DataFrame:
    """The `id` and `stamp` of those that are stored."""
    returned = "RETURN collect([id, run.id, status, coalesce(reviewed, '')])"
    if len(ids) <= FEW_IDS and not store.is_shared:
        statement = (
            "MATCH (c:GraphmendChange {id: $id})-[:IN_RUN]->(run:CleaningRun) "
            f"WITH run, c.id AS id, c.status AS status, c.reviewed AS reviewed {returned}"
        )
        lists = [row for one in ids.unique() for row in store.run(statement, id=one)]
    else:
        # With a plain MATCH of the run, Ladybug would also read the properties of every record.
        lists = store.each(
            ids.unique().to_frame("id"),
            "MATCH (c:GraphmendChange {id: id}) WITH c, id, c.status AS status, c.reviewed AS reviewed "
            f"OPTIONAL MATCH (c)-[:IN_RUN]->(run:CleaningRun) {returned}",
        )
    found = [stamp for (stamps,) in lists for stamp in stamps or ()]
    columns = dict.fromkeys(["id", "run", "status", "reviewed"], pl.String)
    return pl.DataFrame(found, columns, orient="row").select("id", stamp=STAMP)


def add_records(store: Store, changes: pl.DataFrame) -> None:
    changes = changes.unique("id", maintain_order=True)
    names = [name for name in CHANGE_PROPERTIES if changes[name].count()]
    store.writer.add("GraphmendChange", changes.select(names))
    for column, label, edge_type in (("run", "CleaningRun", "IN_RUN"), ("rule", "GddRule", "BY_RULE")):
        store.writer.relate(EdgeTable(edge_type, "GraphmendChange", label), changes.select("id", column))


def decide_records(store: Store, changes: pl.DataFrame) -> None:
    """Set what is `DECIDED`. That is several times quicker than to forget a record and add it again."""
    assignments = ", ".join(f"c.{name} = {name}" for name in DECIDED)
    rows = changes.select("id", *DECIDED).unique("id", maintain_order=True)
    store.each(rows, f"MATCH (c:GraphmendChange {{id: id}}) SET {assignments}")


def forget_records(store: Store, ids: pl.Series) -> None:
    store.writer.forget("GraphmendChange", ids)
