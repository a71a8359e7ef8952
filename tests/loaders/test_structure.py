import io

import pytest

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config, LinkConfig, TableConfig, read_config
from graphmend.graph_schema.store import catalog
from graphmend.loaders.dataset import read_dataset
from graphmend.services.jobs.loading import Loaded, load_dataset
from tests.support.loading import links

FILES = {
    "staff.csv": "StaffId,ReportsTo,Name\n1,,Ann\n2,1,Bo\n3,1,Cy\n4,2,Di\n",
    "clients.csv": "ClientId,StaffId,Stars\n1,2,1\n2,2,3\n3,4,1\n4,9,2\n5,4,2\n",
    "visits.csv": "ClientId,Day,Cost\n1,2024-01-01,1.5\n1,2024-01-02,2.5\n2,2024-01-01,NA\n",
    "notes.csv": "Text;ClientId;Day;Paid\na;1;01.01.2024;1,5\na;1;01.01.2024;1,5\nb;1;02.01.2024;2\nc;2;01.01.2024;?\n",
}


def test_keys_and_links_are_inferred_and_flaws_reported(load):
    dataset = load(FILES)
    keys = {label: table.key for label, table in dataset.graph.schema.tables.items()}
    assert keys == {"staff": ("StaffId",), "clients": ("ClientId",), "visits": ("ClientId", "Day"), "notes": ()}
    assert links(dataset) == {
        *("staff.ReportsTo>staff", "clients.StaffId>staff", "visits.ClientId>clients"),
        *("notes.ClientId>clients", "notes.ClientId,Day>visits"),
    }
    assert dataset.notes[-2:] == [
        "notes: 1 rows repeat an earlier row.",
        "clients.StaffId: 1 rows name no row of staff.",
    ]


def test_ids_that_pandas_saved_as_real_numbers_still_link(load):
    files = {
        "staff.csv": "StaffId,ReportsTo\n1,\n2,1.0\n3,1.0\n",
        "a.b.json": '[{"StaffId": 2.0}, {"StaffId": 2.0}, {}]',
    }
    assert links(load(files)) == {"staff.ReportsTo>staff", "a_b.StaffId>staff"}


def test_declared_links_replace_inferred_ones(load):
    tables = {"clients": TableConfig(key=("Stars",), links=(LinkConfig(("Stars",), "staff"),))}
    dataset = load(FILES, Config(tables=tables))
    assert {link for link in links(dataset) if link.startswith("clients")} == {"clients.Stars>staff"}
    assert any("Stars is declared as the key" in note for note in dataset.notes)
    with pytest.raises(InputError, match="Use one of: ClientId, StaffId, Stars"):
        load(FILES, Config(tables={"clients": TableConfig(key=("Star",))}))


@pytest.mark.parametrize("from_store", [False, True])
def test_profile_writes_a_config_that_gives_the_same_graph(cli, tmp_path, from_store):
    (folder := tmp_path / "data").mkdir()
    for name, text in (FILES | {"orders.json": '[{"n": 1.5, "on": "2024-01-02", "lines": [{"a b": true}]}]'}).items():
        (folder / name).write_text(text)
    inferred, file = read_dataset([folder], Config()).graph, folder / "graphmend.toml"
    source = ["--store", tmp_path / "graph"] if from_store else [folder]
    if from_store:
        cli("load", folder, *source)
    shown = cli("profile", *source, "--write", file).out
    assert "ReportsTo -[:HAS_REPORTS_TO]-> staff (StaffId)" in shown
    assert "%d.%m.%Y" in shown
    declared = read_dataset([folder], read_config(file)).graph
    assert declared.schema.tables == inferred.schema.tables
    assert set(declared.schema.foreign_keys) == set(inferred.schema.foreign_keys)
    assert all(frame.equals(inferred.frames[label]) for label, frame in declared.frames.items())
    file.write_text(file.read_text().replace('Stars = {type = "integer", kind = "whole"}', 'Stars = {type = "text"}'))
    assert "Stars     text" in cli("profile", folder).out
    cli("profile", folder, "--write", file, error="may hold your corrections")


def test_loading_twice_makes_no_duplicates(load, store):
    assert load_dataset(store, load(FILES), Config()).loaded is Loaded.ALL
    assert load_dataset(store, load(FILES), Config()).loaded is Loaded.NOTHING
    assert store.run("MATCH (:staff)-[r]->(:staff) RETURN count(r)") == [(3,)]


def test_a_failed_load_leaves_nothing(load, store, monkeypatch):
    def fail(*_):
        raise OSError("The disk is full")

    monkeypatch.setattr(catalog, "_describing", fail)
    with pytest.raises(OSError, match="disk is full"):
        load_dataset(store, load(FILES), Config())
    assert not any(map(store.has_label, ["staff", "notes", "GraphmendStore"]))


def test_names_that_the_terminal_lacks_are_escaped(cli, tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text("Größe,b\n1,2\n", "utf-8")
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr("sys.stdout", terminal)
    cli("profile", tmp_path)
    assert rb"Gr\xf6\xdfe" in terminal.buffer.getvalue()


def test_sources_that_cannot_be_used(cli, tmp_path):
    cli("profile", tmp_path, error="holds no tables")
    cli("profile", tmp_path / "absent.csv", error="There is no file")
    for name in ("a/t.csv", "b/T.csv", "t.pdf"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("a\n1\n")
    cli("profile", tmp_path / "t.pdf", error="is not known")
    cli("profile", tmp_path / "a", tmp_path / "b", error="Rename one")


def test_a_link_that_only_a_range_speaks_for_is_named(load):
    files = {"staff.csv": "id,name\n1,Ann\n2,Bo\n3,Cy\n", "calls.csv": "topic,line_id\na,1\nb,2\nc,2\nd,1\n"}
    [note] = load(files).notes
    assert note.startswith("calls.line_id is linked to staff.id only because its numbers fit")
    assert not load(files, Config(tables={"calls": TableConfig(links=(LinkConfig(("line_id",), "staff"),))})).notes
    assert not load(files | {"calls.csv": files["calls.csv"].replace("line_id", "staff_id")}).notes
