"""A process that is killed while the embedded store commits leaves all of its transaction, or none."""

import subprocess
import sys
from pathlib import Path

import pytest

from graphmend.graph_schema.store import catalog, open_store

ROWS = 2000
# It dies as soon as its commit is in the log, which is before the checkpoint that follows has ended.
DYING = f"""
import os, subprocess, sys
import polars as pl
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.store import catalog
from graphmend.graph_schema.store.backends.embedded import store as embedded
from graphmend.graph_schema.store.journal import provenance
from tests.support import cells, graphs

path, stage = sys.argv[1:]
KILLER = '''
import os, sys, time
size = lambda: os.path.getsize(sys.argv[1]) if os.path.exists(sys.argv[1]) else 0
before, deadline = size(), time.time() + 5
print(flush=True)
while size() <= before and time.time() < deadline: pass
time.sleep(0.003)
os.kill(os.getppid(), 9)
'''

class Dying(embedded.EmbeddedStore):
    is_doomed = False

    def run(self, statement, **parameters):
        if statement != "COMMIT" or not self.is_doomed:
            return super().run(statement, **parameters)
        killer = subprocess.Popen([sys.executable, "-c", KILLER, path + ".wal"], stdout=subprocess.PIPE)
        killer.stdout.readline()
        super().run(statement)
        killer.wait()

store = Dying(embedded.Path(path))
graph = graphs.frozen(t={{"a": pl.Series(["x"]).clear({ROWS})}}).snapshot
store.is_doomed = stage == "load"
catalog.create_graph(store, graph, Config(), "digest", [])
store.is_doomed = True
decisions = cells.decided({{Field("t", "a"): dict.fromkeys(range(1, {ROWS} + 1), "x")}})
provenance.write_decisions(store, graph.schema, provenance.Run.start(""), decisions)
"""


@pytest.fixture
def after_a_kill_in(tmp_path):
    def reopen(stage):
        path = str(tmp_path / "store")
        assert (
            subprocess.run([sys.executable, "-c", DYING, path, stage], cwd=Path(__file__).parents[2]).returncode == -9
        )
        return open_store(path)

    return reopen


def test_a_load_that_lost_its_rows_does_not_count(after_a_kill_in):
    with after_a_kill_in("load") as store:
        store.recover()
        is_loaded = catalog.find_catalog(store) is not None
        assert store.run("MATCH (n:t) RETURN count(*)") == [(ROWS,)] if is_loaded else not store.has_label("t")


def test_no_value_is_left_without_its_provenance(after_a_kill_in):
    with after_a_kill_in("write") as store:
        recorded = store.run("MATCH (:t)-[:HAS_IMPUTATION]->(:Imputation)-[:IN_RUN]->(:CleaningRun) RETURN count(*)")
        assert store.run("MATCH (n:t) RETURN count(n.a)") == recorded


@pytest.mark.parametrize("kept_share", [0.3, 0.6, 0.999])
def test_a_commit_that_is_torn_in_the_log_is_dropped_whole(tmp_path, kept_share):
    path, log = tmp_path / "store", tmp_path / "store.wal"
    with open_store(str(path), create=True) as store:
        store.run("CREATE NODE TABLE t(n INT64 PRIMARY KEY)")
        store.run("CREATE (:t {n: 0})")
        committed = log.stat().st_size
        store.run(f"UNWIND range(1, {ROWS}) AS n CREATE (:t {{n: n}})")
        stored, logged = path.read_bytes(), log.read_bytes()
    path.write_bytes(stored)
    log.write_bytes(logged[: committed + int(kept_share * (len(logged) - committed))])
    with open_store(str(path)) as store:
        store.run("CREATE (:t {n: -1})")
    with open_store(str(path)) as store:
        assert sorted(store.run("MATCH (row:t) RETURN row.n")) == [(-1,), (0,)]
