"""The processes that do a worker's steps."""

import json
import sys

from tests.support.workers import until

SPAWNING = "import billiard; billiard.set_start_method('spawn'); import graphmend.services.cli as c; c.program()"
PANICKING = """
import polars

def gap(first, second):
    raise polars.exceptions.PanicException("index out of bounds")
"""


def test_a_spawned_child_has_the_tasks_and_the_distances_and_outlives_a_panic(cli, shop, workers, submit, tmp_path):
    """macOS spawns the children that Linux forks."""
    (tmp_path / "own.py").write_text(PANICKING)
    (tmp_path / "own.toml").write_text('[tables.customers.columns.town]\ndistance = "gap"\n')
    workers.start(program=[sys.executable, "-c", SPAWNING, "--distances", tmp_path / "own.py"])
    children, store = workers.pool(), ("--store", tmp_path / "store")
    assert any("spawn_main" in " ".join(child.cmdline()) for child in children)

    loading = submit("load", shop[0], *store)
    assert until(lambda: loading.ending).state == "done"
    mine = ("mine", *store, "--config", tmp_path / "own.toml")
    cli("submit", *mine, "--wait", error="A library broke down")
    assert workers.events("job failed", step="mine", error="PanicError")
    assert workers.pool() == children
    assert all(json.loads(line)["event"] for line in workers.log.read_text().splitlines())
