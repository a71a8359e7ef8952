"""Groups of duplicates made up for tests, written as a run writes them."""

import random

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

SYLLABLES = ["ka", "ren", "mi", "tho", "las", "ber", "no", "vic", "sa", "del", "gu", "an", "wil", "pe", "stro"]


def people():
    """Rows 201 and 202 are rows 5 and 9 again. Each person has two visits."""
    rng = random.Random(1)

    def word():
        return "".join(rng.choices(SYLLABLES, k=3)).title()

    rows = [
        {
            "person_id": n,
            "name": f"{word()} {word()}",
            "street": f"{word()} Road {n % 89}",
            "phone": f"0{rng.randrange(10**9)}",
        }
        for n in range(1, 201)
    ]
    rows += [rows[4] | {"person_id": 201, "name": rows[4]["name"].upper()}, rows[8] | {"person_id": 202}]
    rows[4]["phone"] = ""
    visits = [{"visit_id": 1000 + n, "person_id": n % 202 + 1, "fee": rng.randrange(900)} for n in range(404)]
    return {"people": rows, "visits": visits}


def merge(store, groups, gives=()):
    """Each group is a label and some rows, the survivor first. `gives` has the properties of each (label, row)."""
    schema, run = read_catalog(store).schema, Run.start("{}")
    snapshot, _, stored, _ = read_with_journal(store, schema)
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
    with beneath_merges(store):
        save_run(store, schema, run)
        write_changes(store, schema, run.id, found, stored.filter(kind="duplicates"), fixes=True)
        close_empty_runs(store, run.id)
    return merged(store)


def merged(store):
    return set(read_changes(store, kind=Kind.DUPLICATES, status="applied")["label", "row"].rows())
