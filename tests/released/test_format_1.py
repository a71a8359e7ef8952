"""What commit 510fb76 stored still opens. It cleaned a made-up table of beams with rules, GIG and DINI."""

import tarfile
from pathlib import Path

import pytest

from tests.support import data


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path / "stored", filter="data")
    return tmp_path / "stored"


def test_its_values_and_rules_are_read(cli, stored, tmp_path):
    cli("export", "--store", stored / "graph", "--out", tmp_path / "out")
    assert data.read_rows(tmp_path / "out/tables/beams.csv") == data.read_rows(stored / "tables/beams.csv")
    assert "town" in cli("rules", "--store", stored / "graph").out
    assert "town 6" in cli("explain", "beams", 1, "town", "--store", stored / "graph").out


def test_its_models_give_the_same_values_after_an_undo(cli, stored, tmp_path):
    assert "18 values were taken back" in cli("undo", "--store", stored / "graph").out
    cli("export", "--store", stored / "graph", "--out", tmp_path / "undone")
    cli("clean", tmp_path / "undone/tables", "--out", tmp_path / "out", "--store", stored / "graph", "--reuse")
    now, then = data.imputations(tmp_path / "out"), data.imputations(stored)
    assert {cell: row["status"] for cell, row in now.items()} == {cell: row["status"] for cell, row in then.items()}
    for cell, row in then.items():
        if cell[2] == "sag":  # DINI asks under dropout
            assert float(now[cell]["value"]) == pytest.approx(float(row["value"]), abs=0.2)
        else:
            assert now[cell]["value"] == row["value"]
            assert float(now[cell]["confidence"]) == pytest.approx(float(row["confidence"]), abs=0.001)
