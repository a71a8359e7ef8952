"""Repairs made up for tests, written as a run writes them."""

import polars as pl

from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import to_text
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.changes.makers import as_changes
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.changes.writing import write_changes
from graphmend.graph_schema.store.journal.provenance import Run, save_run
from graphmend.graph_schema.store.journal.snapshots import read_with_journal
from tests.support import data

COLUMNS = {**dict.fromkeys(["label", "property", "key", "old", "value", "status"], pl.String), "row": pl.Int64}

TOWNS = ["Augsburg", "Bremen", "Chemnitz", "Düsseldorf", "Erlangen", "Freiburg"]


def shops(changes=(), rows=range(1, 241)):
    found = [
        {"shop_id": 100 + n, "code": f"0{1000 + n % 6}", "town": TOWNS[n % 6], "rent": f"{n % 5},50 €"} for n in rows
    ]
    for (row, column), text in dict(changes).items():
        found[row - 1][column] = text
    return {"shops": found}


def repair(store, values, *, fixes=True, meanwhile=lambda: None):
    """`values` has the new value of each (label, row, property). Give the status that each has in the store."""
    schema, run = read_catalog(store).schema, Run.start("{}")
    snapshot, _, stored, _ = read_with_journal(store, schema)
    cells = []
    for (label, row, name), value in values.items():
        old, key = to_text(snapshot.frames[label][name])[row - 1], snapshot.keys(label, [row - 1])[0]
        text = to_text(pl.Series([value]))[0]
        cells.append((label, name, key, old, text, "skipped" if value is None else "applied", row))
    found = pl.DataFrame(cells, COLUMNS, orient="row").with_columns(
        doubt=0.99, confidence=pl.when(pl.col("value").is_not_null()).then(0.98), reason=pl.lit("Made up.")
    )
    meanwhile()
    save_run(store, schema, run)
    write_changes(store, schema, run.id, as_changes(Kind.ERRORS, found), stored, fixes=fixes)
    return statuses(store)


def statuses(store):
    return {tuple(cell): status for *cell, status in read_changes(store)["label", "row", "property", "status"].rows()}


def listed(out):
    return {(line["table"], int(line["row"]), line["column"]): line for line in data.read_rows(out / "repairs.csv")}
