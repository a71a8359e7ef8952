"""Making the review decisions that were set aside again, once their rows are back."""

import polars as pl

from graphmend.graph_schema.model.decision import DECISIONS, Status
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import ROW, Field, to_text
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import read_catalog, read_set_aside, save_set_aside
from graphmend.graph_schema.store.journal import reviews
from graphmend.graph_schema.store.journal.changes.makers import as_changes, with_ids
from graphmend.graph_schema.store.journal.changes.writing import NONE, decide_changes
from graphmend.graph_schema.store.journal.provenance import Run, read_decisions, save_run, write_decisions
from graphmend.graph_schema.store.journal.undo import undo_run
from graphmend.loaders.changes.set_aside import SetAside, WaitingDecision, find_again


def bring_back_decisions(store: Store, graph: Snapshot, digest: str) -> int:
    """The store holds `graph`. They stay set aside until the last step, so after a kill the next load repeats this."""
    aside = SetAside.from_json(read_set_aside(store))
    if not aside.columns or aside.looked_for_in == digest:
        return 0
    searches = [find_again(graph, column) for column in aside.columns]
    cells = pl.concat(_as_cells(graph, waiting.field, found) for found, waiting in searches)
    is_known, returned = pl.col("old").is_not_null(), 0
    for decide, part in ((_decide, cells.filter(~is_known).drop("old")), (_decide_known, cells.filter(is_known))):
        returned += decide(store, part) if len(part) else 0
    save_set_aside(store, SetAside([waiting for _, waiting in searches if waiting.decisions], digest).as_json())
    return returned


def _as_cells(graph: Snapshot, field: Field, found: dict[int, WaitingDecision]) -> pl.DataFrame:
    none = pl.DataFrame(schema={**DECISIONS, "old": pl.String})
    if not found:
        return none
    rows = graph.frames[field.label][list(found)]
    cells = pl.DataFrame(
        {
            "row": rows[ROW],
            "key": to_text(rows[graph.schema.tables[field.label].identity]),
            "old": to_text(rows[field.name]),
            "value": pl.Series([decision.value for decision in found.values()], dtype=pl.String),
            "status": [decision.status.value for decision in found.values()],
        }
    ).with_columns(label=pl.lit(field.label), property=pl.lit(field.name))
    return pl.concat([none, cells], how="diagonal")


def _decide(store: Store, cells: pl.DataFrame) -> int:
    """They become the suggestions of a run of their own, which is decided and then undone."""
    schema, run = read_catalog(store).schema, Run.start("{}")
    write_decisions(store, schema, run, cells.with_columns(status=pl.lit(Status.SUGGESTED.value)))
    suggested, returned = read_decisions(store, schema, run=run.id), 0
    for decide, status in ((reviews.accept, Status.ACCEPTED), (reviews.reject, Status.REJECTED)):
        wanted = suggested.join(cells.filter(status=status), on=["label", "property", "row"], how="semi")
        returned += len(decide(store, schema, wanted))
    undo_run(store, schema, run.id)
    return returned


def _decide_known(store: Store, cells: pl.DataFrame) -> int:
    schema, run = read_catalog(store).schema, Run.start("{}")
    save_run(store, schema, run, undone=True)
    repairs = with_ids(store, schema, as_changes(Kind.ERRORS, cells.with_columns(run=pl.lit(run.id))))
    repairs = repairs.with_columns(new_status="status", new_value="value", status=NONE, value=NONE)
    return len(decide_changes(store, schema, repairs).changes)
