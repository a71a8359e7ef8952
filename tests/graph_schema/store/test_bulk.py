"""Many records are written to a draft of the embedded store, by COPY. That must leave the same graph."""

import random

import polars as pl
import pytest

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.decision import DECISIONS
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.backends.embedded import bulk
from graphmend.graph_schema.store.journal.provenance import Run, write_decisions
from graphmend.graph_schema.store.journal.undo import undo_run
from graphmend.loaders.dataset import read_dataset
from graphmend.services.jobs.loading import load_dataset
from tests.support import data
from tests.support.repairs import repair

DONORS = [{"label": "orders", "row": row, "key": str(row)} for row in (1, 2, 999)]  # the last is not in the graph


@pytest.fixture
def dataset(tmp_path):
    tables = data.shop(orders=60)
    data.punch(tables, [("orders", row, name) for row in range(10, 40) for name in ("customer_id", "town")])
    return read_dataset([data.write_tables(tmp_path / "in", tables)], Config())


def all_in_bulk(monkeypatch):
    for name in ("LEAST_RECORDS", "LEAST_COPIED"):
        monkeypatch.setattr(bulk, name, 1)
    monkeypatch.setattr(bulk, "SEARCHED_PER_DELETED", 10**9)
    monkeypatch.setattr(bulk, "FILE_BYTES_PER_RECORD", 10**9)


def decisions(rng, rows, before=None):
    cells = [
        {
            "property": name,
            "row": row,
            "key": str(row),
            "value": str(rng.randint(1, 9)),
            "donors": rng.sample(DONORS, 2),
        }
        for row in rows
        for name in ("customer_id", "town")
    ]
    made = pl.DataFrame(cells, DECISIONS).with_columns(
        label=pl.lit("orders"), status=pl.Series(rng.choices(["applied", "suggested"], [3, 1], k=len(cells)))
    )
    if before is None:
        return made
    return made.join(
        before.filter(status="applied").select("row", "property", before="value"), ["row", "property"], "left"
    )


def contents(store):
    statements = [
        "MATCH (n:orders) RETURN n._row, n.customer_id, n.town, n._imputed",
        "MATCH (n:Imputation) RETURN n.id, n.value, n.status, n.donors, n.reviewed",
        "MATCH (n:GraphmendChange) RETURN n.id, n.old, n.value, n.status",
        "MATCH (a)-[r]->(b) RETURN label(r), a._row, a.id, b._row, coalesce(b.settings, b.id), r._inferred",
    ]
    return [sorted(map(repr, store.run(statement))) for statement in statements]


def states_of_runs(dataset, location):
    rng, schema = random.Random(0), dataset.graph.schema
    with open_store(location, create=True) as store:
        load_dataset(store, dataset, Config())
        yield contents(store)
        first, run = decisions(rng, range(10, 40)), Run.start("first")
        for part in first.iter_slices(30):
            write_decisions(store, schema, run, part)
        yield contents(store)
        write_decisions(store, schema, Run.start("second"), decisions(rng, range(20, 30), first))
        yield contents(store)
        for customer in (60, 59):
            repair(store, {("orders", row, "customer_id"): customer for row in range(41, 50)})
        yield contents(store)
        undo_run(store, schema, run.id)
        yield contents(store)
        undo_run(store, schema)


def test_runs_and_undo_leave_the_same_graph_in_bulk(dataset, tmp_path, monkeypatch):
    one_by_one = list(states_of_runs(dataset, str(tmp_path / "plain")))
    all_in_bulk(monkeypatch)
    assert list(states_of_runs(dataset, str(tmp_path / "bulk"))) == one_by_one
    assert len(set(map(repr, one_by_one))) == len(one_by_one)


def test_a_bulk_write_that_is_cut_short_leaves_no_value_and_no_record(dataset, tmp_path, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    all_in_bulk(monkeypatch)
    with open_store(str(tmp_path / "store"), create=True) as store:
        load_dataset(store, dataset, Config())
        loaded, cells = contents(store), decisions(random.Random(0), range(10, 40))
        with pytest.raises(KeyboardInterrupt):
            write_decisions(store, dataset.graph.schema, Run.start("{}"), cells, on_batch=interrupt)
        assert contents(store) == loaded
    assert not list(tmp_path.glob("*draft*"))
