"""Each mistake gives one message and the status 1, and leaves the disk as it was."""

import polars as pl
import pytest

TABLE = "code,size\n" + "a,1\nb,2\n" * 10 + "a,\n"


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def refused(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text(TABLE)

    def run(command, message):
        before = everything_in(tmp_path)
        result = cli(*command.split(), error=message)
        assert (result.out, result.err.count("\n")) == ("", 1)
        assert everything_in(tmp_path) == before

    return run


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("gone.csv", "no file or folder gone.csv"),
        ("--min-confidence 90", "--min-confidence"),
        ("--min-confidence nan", "--min-confidence"),
        ("--min-confidance 0.5", "--min-confidence"),
        ("--engine best", "--engine"),
        ("--seed -1", "--seed"),
        ("--tolerance size", "COLUMN=AMOUNT"),
        ("--tolerance size=-1", "Give 0 or more"),
        ("--tolerance code=1", "a column of numbers"),
        ("--fill sise", "no column 'sise'. Did you mean 'size'?"),
        ("--fill size --leave size", "both filled and left"),
        ("--config gone.toml", "gone.toml"),
        ("--encoding klingon", "klingon"),
        ("--store ftp://127.0.0.1", "no address of a Neo4j"),
        ("--store bolt://127.0.0.1:99999", "no address of a Neo4j"),
        ("--store bolt://[127.0.0.1", "no address of a Neo4j"),
        ("--store t.csv", "cannot be opened as a store"),
    ],
)
def test_a_bad_option(refused, options, message):
    refused(f"clean t.csv --out new/out {options}", message)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("clean t.csv", "--out"),
        ("review", "DIR/graph"),
        ("demo --tables .", "exists already"),
        ("claen t.csv", "clean"),
        ("clean t.csv --out t.csv", "is a file"),
        ("clean t.csv --out .", "lies in the output folder"),
        ("review --store gone", "no store at gone"),
        ("explain t 1 size --store gone", "no store at gone"),
        ("export --store gone --out out", "no store at gone"),
    ],
)
def test_a_bad_command(refused, command, message):
    refused(command, message)


@pytest.mark.parametrize("content", ["", "\n\n", "code,size\n"])
def test_an_empty_table(refused, tmp_path, content):
    (tmp_path / "empty.csv").write_text(content)
    refused("clean empty.csv --out out", "empty.csv")


def test_a_panic_in_a_library(refused, monkeypatch):
    def panic(*_, **__):
        raise pl.exceptions.PanicException("index out of bounds")

    monkeypatch.setattr(pl.Series, "unique", panic)
    refused("clean t.csv --out out", "A library broke down in ")


def test_an_output_folder_with_other_files(refused, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/report.html").write_text("mine")
    refused("clean t.csv --out out", "is not graphmend's")
    refused("demo --out out", "is not graphmend's")


def test_a_changed_result(refused, cli, tmp_path):
    cli("clean", "t.csv", "--out", "out", "--engine", "rules")
    refused("explain t 1 size --store out/graph", "No run has looked at")
    cli("query", "RETURN 1 AS a, 2 AS a", "--store", "out/graph", error="have one name")
    refused("explain t first size --store out/graph", "is no row")
    refused("explain t 21 size --store out", "out/graph")
    (tmp_path / "out/tables/t.csv").write_text("my corrections")
    refused("clean t.csv --out out", "was changed after")
