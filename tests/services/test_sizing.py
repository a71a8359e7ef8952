"""Work that cannot fit in memory, even in parts, is refused at its start."""

import polars as pl
import pytest

from graphmend.graph_schema import capacity
from graphmend.services.jobs import sizing


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("GRAPHMEND_THREADS", "2")


def test_the_options_that_it_names_make_it_fit(cli, shop, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHMEND_MEMORY", "0.5")
    arguments = "clean", shop[0], "--out", tmp_path / "out"
    cli(*arguments, error="0.5 GB are available. It would fit with GRAPHMEND_THREADS=1 and --engine rules.")
    assert not (tmp_path / "out").exists()
    monkeypatch.setenv("GRAPHMEND_THREADS", "1")
    assert "were applied" in cli(*arguments, "--engine", "rules").out


def test_a_graph_is_refused_before_it_is_read(cli, shop, location, monkeypatch):
    cli("load", shop[0], "--store", location)
    monkeypatch.setattr(sizing, "PER_CELL", 1_000_000)
    monkeypatch.setenv("GRAPHMEND_MEMORY", "2")
    monkeypatch.delattr("graphmend.services.jobs.reading.read_with_journal")
    cli("check", "--store", location, error="cells at a time needs about")


def test_the_review_page_is_refused_before_it_reads_and_names_another_way(cli, shop, location, tmp_path, monkeypatch):
    store = "--store", location
    cli("clean", shop[0], "--out", tmp_path / "out", *store, "--only", "holes", "--engine", "rules")
    monkeypatch.setattr(sizing, "PER_HOLE", 10**9)
    monkeypatch.setenv("GRAPHMEND_MEMORY", "2")
    monkeypatch.delattr("graphmend.services.review.review_list.Journal")
    cli("review", *store, error="give them to `graphmend decide`")
    line = pl.read_csv(tmp_path / "out" / "imputations.csv", infer_schema=False).filter(status="applied").head(1)
    line.with_columns(status=pl.lit("rejected")).write_csv(tmp_path / "decided.csv")
    assert "1 rejected" in cli("decide", tmp_path / "decided.csv", *store).out


def test_files_are_refused_before_they_are_read(cli, tmp_path, monkeypatch):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(10**9)
    monkeypatch.setenv("GRAPHMEND_MEMORY", "4")
    cli(
        "clean", tmp_path / "huge.json", "--out", tmp_path / "out", error="Reading 1,000 MB of files needs about 8.0 GB"
    )


def test_a_containers_limit_counts(tmp_path, monkeypatch):
    monkeypatch.delenv("GRAPHMEND_MEMORY", raising=False)
    monkeypatch.setattr(capacity, "CONTAINER_LIMITS", [tmp_path / "none", tmp_path / "max", tmp_path / "limit"])
    (tmp_path / "max").write_text("max\n")
    (tmp_path / "limit").write_text("1000\n")
    assert capacity.available() == 1000


def test_a_limit_that_is_no_number_is_named(cli, shop, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHMEND_MEMORY", "16GB")
    cli("clean", shop[0], "--out", tmp_path / "out", error="a number of gigabytes")
