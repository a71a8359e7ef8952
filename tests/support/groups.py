"""Groups of duplicates made up for tests, written as a run writes them."""

import polars as pl

from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.changes.makers import as_changes
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.changes.writing import write_changes
from graphmend.graph_schema.store.journal.provenance import Run, save_run
from graphmend.graph_schema.store.journal.snapshots import read_with_journal
from graphmend.graph_schema.store.journal.undo import close_empty_runs
from graphmend.services.merges.layer import beneath_merges


def merge(store, groups, gives=()):
    """Each group is a label and some rows, the survivor first. `gives` has the properties of each (label, row)."""
    schema, run = read_catalog(store).schema, Run.start("{}")
    snapshot, _, stored = read_with_journal(store, schema)
    members = [
        {
            "entity": f"g{number}",
            **{"label": label, "row": row, "key": snapshot.keys(label, [row - 1])[0]},
            **{"other_label": label, "other_row": rows[0], "other_key": snapshot.keys(label, [rows[0] - 1])[0]},
            **({"method": "survivor"} if row == rows[0] else {"value": "SAME_AS"}),
            **{"status": "applied", "confidence": 0.99, "alternatives": dict(gives).get((label, row), [])},
        }
        for number, (label, *rows) in enumerate(groups)
        for row in rows
    ]
    found = as_changes(Kind.DUPLICATES, pl.DataFrame(members, schema_overrides={"alternatives": pl.List(pl.String)}))
    with beneath_merges(store, may_add=True):
        save_run(store, schema, run)
        write_changes(store, schema, run.id, found, stored.filter(kind="duplicates"), fixes=True)
        close_empty_runs(store, run.id)
    return merged(store)


def merged(store):
    return set(read_changes(store, kind=Kind.DUPLICATES, status="applied")["label", "row"].rows())
