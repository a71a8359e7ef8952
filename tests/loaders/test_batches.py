"""A file that does not fit in memory is read in batches and held on disk. No result may depend on that."""

import errno
import gzip
import random
import zipfile

import polars as pl
import pytest

from graphmend.graph_schema import spill
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import ROW
from graphmend.graph_schema.store import catalog, open_store
from graphmend.loaders.dataset import read_dataset
from graphmend.loaders.formats import csv_batches, encoding
from graphmend.loaders.formats.csv_patching import CsvPatch
from graphmend.services.jobs.exporting import export
from graphmend.services.jobs.loading import Loaded, load_dataset
from tests.support import data
from tests.support.loading import exported
from tests.support.repairs import repair

WORDS = ["ash", "elm", "Düne", "NA", "", "oak "]
QUOTED = ['"a,b"', '"two\nlines\r\nand more"', '"say ""hi"""', '"# no\n# comment"']


def short_of_memory(monkeypatch, batch_bytes):
    monkeypatch.setattr(spill, "MOST_BATCH_BYTES", batch_bytes)
    monkeypatch.setattr(spill, "LEAST_SPILLED_BYTES", 1)
    monkeypatch.setattr(spill, "HELD_SHARE", 0)
    monkeypatch.setattr(csv_batches, "BATCH_CELLS", 12)
    monkeypatch.setattr(catalog, "FRAME_BYTES", 1_000)
    monkeypatch.setattr(catalog, "PART_BYTES", 300)


def awkward_csv(rng):
    """Most of it is regular, so that batches of both kinds follow each other."""
    lines = ["# made by hand"] * rng.randint(0, 1) + ["id,word,amount,other"]
    for row in range(1, 61):
        cells = [str(row), rng.choice(QUOTED if rng.random() < 0.1 else WORDS), f"{rng.randrange(9)}.50", "x"]
        odd = rng.choice(["", ",,,", "# a comment", "1,2,3,4,5", "7,short"])
        lines += [",".join(cells), *[odd] * (row > 10 and rng.random() < 0.1)]
    end = rng.choice(["\n", "\r\n"])
    return (end.join(lines) + rng.choice([end, ""])).encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))


def as_read(dataset):
    frames = {label: frame.rows() for label, frame in dataset.graph.frames.items()}
    return frames, [rows.tolist() for rows in dataset.graph.parents.values()], dataset.notes, dataset.digest


@pytest.mark.parametrize("seed", range(6))
def test_any_batch_size_gives_the_same_table_and_the_same_bytes(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    (tmp_path / "t.csv").write_bytes(awkward_csv(rng))
    whole = read_dataset([tmp_path], Config())
    rows = whole.graph.frames["t"].drop_nulls("amount")[ROW].to_list()
    cells = {("t", row, "word"): rng.choice(["fir", "fir", None, "a,c"]) for row in rng.sample(rows, 9)}
    cells |= {("t", row, "amount"): 12.5 for row in (*rng.sample(rows, 9), rows[-1])}
    deleted = [("t", row) for row in rng.sample(rows, 5)]
    with monkeypatch.context() as by_records:
        by_records.setattr(CsvPatch, "_by_columns", lambda *_: None)
        patched = exported(whole, cells, deleted)
    short_of_memory(monkeypatch, rng.choice([1, 60, 150]))
    batched = read_dataset([tmp_path], Config())
    assert isinstance(batched.sources[0].content, memoryview)
    assert as_read(batched) == as_read(whole)
    assert exported(batched, cells, deleted) == patched


def test_packed_and_parquet_files_are_loaded_grown_and_exported_alike(tmp_path, monkeypatch):
    tables = data.shop(orders=60)
    plain, folder = data.write_tables(tmp_path / "plain", tables), tmp_path / "in"
    folder.mkdir()
    pl.read_csv(plain / "orders.csv").write_parquet(folder / "orders.parquet", row_group_size=25)
    with zipfile.ZipFile(folder / "both.zip", "w") as archive:
        for name in ("customers.csv", "products.csv"):
            archive.write(plain / name, name)
    lines = (plain / "lines.csv").read_bytes().splitlines(keepends=True)

    def result(name):
        with open_store(str(tmp_path / f"{name}.graph"), create=True) as store:
            for count, loaded in ((80, Loaded.ALL), (None, Loaded.NEW_ROWS), (None, Loaded.NOTHING)):
                (folder / "lines.csv.gz").write_bytes(gzip.compress(b"".join(lines[:count]), mtime=0))
                dataset = read_dataset([folder], Config())
                assert load_dataset(store, dataset, Config()).loaded is loaded
            cells = [("orders", "town", "Hof"), ("customers", "town", "Hof"), ("lines", "quantity", 9)]
            repair(store, {(label, row, column): value for label, column, value in cells for row in (2, 55)})
            export(store, out := tmp_path / name)
            links = sorted(store.run("MATCH (a)-[r]->(b) WHERE a._row > 0 RETURN label(r), a._row, b._row"))
        files = [(out / name).read_bytes() for name in ("tables/both.zip", "tables/lines.csv.gz", "repairs.csv")]
        return as_read(dataset), links, files, pl.read_parquet(out / "tables/orders.parquet").rows()

    whole = result("whole")
    short_of_memory(monkeypatch, 400)
    assert result("batched") == whole


def test_an_encoding_that_shows_only_late_in_a_large_file_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "JUDGED_BYTES", 512)
    monkeypatch.setattr(encoding, "JUDGED_CHUNK", 64)
    text = "id,town\n" + "1,Bonn\n" * 500 + "2,Düsseldorf und Köln am schönen Rhein\n"
    (tmp_path / "t.csv").write_bytes(text.encode("cp1252"))
    assert read_dataset([tmp_path], Config()).graph.frames["t"]["town"][-1].startswith("Düsseldorf")


def test_a_full_temporary_folder_is_named(shop, monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    short_of_memory(monkeypatch, 400)
    monkeypatch.setattr(spill.tempfile, "TemporaryFile", full)
    with pytest.raises(InputError, match=r"No space left.*TMPDIR"):
        read_dataset([shop[0]], Config())
