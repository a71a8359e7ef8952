"""Commands that meet in one output folder, or fail in it."""

import pytest

from graphmend.graph_schema import locks
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.backends.server import schema as server_schema
from graphmend.graph_schema.store.backends.server import store as server_store
from graphmend.services.jobs import loading, steps
from graphmend.services.jobs.output import OutputFolder
from tests.support.suggestions import suggest_sizes


@pytest.fixture(autouse=True)
def short_wait(monkeypatch):
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0.05)


def meanwhile(monkeypatch, module, name, intrusion):
    """Intrude once, before the function is called."""
    function = getattr(module, name)

    def intruded_on(*arguments, **options):
        monkeypatch.setattr(module, name, function)
        intrusion()
        return function(*arguments, **options)

    monkeypatch.setattr(module, name, intruded_on)


@pytest.mark.parametrize("moment", [(steps, "read_dataset"), (steps, "mine_rules")])
def test_of_two_cleans_into_a_new_folder_the_refused_one_removes_nothing(cli, shop, tmp_path, monkeypatch, moment):
    clean = "clean", shop[0], "--out", tmp_path / "new/out", "--effort", "fast"
    meanwhile(monkeypatch, *moment, lambda: cli(*clean, error="is in use by another process"))
    cli(*clean)
    assert "Undid run" in cli("undo", "--store", tmp_path / "new/out/graph").out


def test_a_failed_clean_leaves_the_store_that_another_command_made_in_its_new_folder(cli, shop, tmp_path, monkeypatch):
    def make_store():
        with open_store(str(tmp_path / "out/graph"), create=True) as store:
            suggest_sizes(store, 3)
        monkeypatch.setenv("GRAPHMEND_MEMORY", "0.1")

    meanwhile(monkeypatch, steps, "read_dataset", make_store)
    cli("clean", shop[0], "--out", tmp_path / "out", error="GB of memory")
    assert "3" in cli("query", "MATCH (n:things) RETURN count(*)", "--store", tmp_path / "out/graph").out


def test_a_failed_clean_removes_its_own_store_and_folders_but_no_ones_file(cli, shop, tmp_path, monkeypatch):
    def fail():
        raise InputError("It failed.")

    def save_a_file_and_fail():
        (tmp_path / "new/out/notes.txt").write_text("mine")
        fail()

    meanwhile(monkeypatch, steps, "mine_rules", fail)
    cli("clean", shop[0], "--out", tmp_path / "new/out", error="It failed.")
    assert not (tmp_path / "new").exists()
    meanwhile(monkeypatch, steps, "mine_rules", save_a_file_and_fail)
    cli("clean", shop[0], "--out", tmp_path / "new/out", error="It failed.")
    assert [path.name for path in (tmp_path / "new/out").iterdir()] == ["notes.txt"]


def test_a_result_that_is_edited_during_a_run_is_not_overwritten(tmp_path):
    with OutputFolder(tmp_path, "graph") as output:
        output.write({"a.csv": b"first"})
    with OutputFolder(tmp_path, "graph") as output:
        (tmp_path / "a.csv").write_bytes(b"edited")
        with pytest.raises(InputError, match="was changed after graphmend wrote it"):
            output.write({"a.csv": b"second"})
    assert (tmp_path / "a.csv").read_bytes() == b"edited"


@pytest.mark.parametrize("module, step", [(server_schema, "until_none_left"), (server_store, "create_rows")])
def test_a_replacement_that_fails_on_neo4j_keeps_the_users_rules(
    cli, shop, tmp_path, monkeypatch, neo4j_location, module, step
):
    def fail():
        raise InputError("It failed.")

    (tmp_path / "my.rules").write_text("FOR (x:customers), (y:customers) IF x.town = y.town THEN x.mood = y.mood")
    store = "--store", neo4j_location
    cli("load", shop[0], *store)
    cli("rules", "--add", tmp_path / "my.rules", *store)
    with monkeypatch.context() as failing:
        meanwhile(failing, module, step, fail)
        cli("load", shop[0] / "customers.csv", "--replace", *store, error="It failed.")
    cli("impute", *store, error="has not finished")
    assert "already holds" not in cli("load", shop[0], *store).out
    assert "x.mood" in cli("rules", *store).out


def test_a_replacement_that_fails_leaves_the_store_as_it_was(cli, shop, tmp_path, monkeypatch):
    def fail():
        raise InputError("It failed.")

    (tmp_path / "my.rules").write_text("FOR (x:customers), (y:customers) IF x.town = y.town THEN x.mood = y.mood")
    store = "--store", tmp_path / "kept/graph"
    cli("load", shop[0], *store)
    cli("rules", "--add", tmp_path / "my.rules", *store)
    meanwhile(monkeypatch, loading, "save_rules", fail)
    cli("load", shop[0] / "customers.csv", "--replace", *store, error="It failed.")
    assert [path.name for path in (tmp_path / "kept").iterdir()] == ["graph"]
    assert "x.mood" in cli("rules", *store).out
    assert "already holds" in cli("load", shop[0], *store).out
