"""Real files, where a copy lies beside the checkout."""

import sqlite3
from contextlib import closing

import pytest

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.store import open_store
from graphmend.loaders.dataset import read_dataset
from graphmend.services.jobs import exporting
from graphmend.services.jobs.loading import load_dataset
from tests.support import data
from tests.support.loading import exported, links, values

NO_TABLE_FILES = {".sqlite", ".txt", ".n3"}
FOLDERS = sorted(
    folder.name
    for folder in data.SHARED_DATA.glob("*/")
    if not any(NO_TABLE_FILES & set(path.suffixes) for path in folder.iterdir())
)


@pytest.mark.parametrize("name", FOLDERS)
def test_every_file_comes_back_byte_for_byte(name, tmp_path):
    with open_store(str(tmp_path / "graph"), create=True) as store:
        load_dataset(store, read_dataset([data.shared(name)], Config()), Config())
        exporting.export(store, tmp_path / "out")
    for path in data.shared(name).iterdir():
        assert (tmp_path / "out/tables" / path.name).read_bytes() == path.read_bytes()


def test_chinook_comes_back_with_every_cell(cli, tmp_path):
    source = data.shared("chinook/Chinook_Sqlite.sqlite")
    cli("load", source, "--store", tmp_path / "graph")
    cli("export", "--store", tmp_path / "graph", "--out", tmp_path / "out")
    with closing(sqlite3.connect(f"file:{source}?immutable=1", uri=True)) as database:
        for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            rows = [
                ["" if cell is None else str(cell) for cell in row] for row in database.execute(f"SELECT * FROM {name}")
            ]
            assert sorted(list(row.values()) for row in data.read_rows(tmp_path / f"out/tables/{name}.csv")) == sorted(
                rows
            )


def test_chinook_as_bare_csv_files_gets_its_declared_links(load):
    declared = read_dataset([data.shared("chinook")], Config())
    assert len(links(declared)) == 11
    assert links(load(exported(declared, {}))) == links(declared)


def test_na_is_a_continent_and_a_country():
    dataset = read_dataset([data.shared("gds_airports/airport-node-list.csv")], Config())
    airports = values(dataset, "airport-node-list")
    assert "NA" in airports["continent"]
    assert "NA" in airports["country"]
