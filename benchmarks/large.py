"""Clean a graph in less memory than it needs, and score that beside a run that has enough.

    python -m benchmarks.large files --flights 3367760 --memory 2 --memory 16
    python -m benchmarks.large guest --flights 1010328 --memory 1.5
    python -m benchmarks.large links --data DATA/wn18rr --memory 1.2 --memory 16

`files` cleans CSV files of flights into the embedded store. `guest` cleans flights that are in Neo4j already, changes
100 of them, and runs again with --reuse. Neo4j's own memory is not counted. `links` looks for what a folder's
train.txt.gz lacks, and counts how much of that is in its valid.txt.gz or test.txt.gz.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.common import empty_store, show
from benchmarks.inputs import FLIGHTS, PUNCHED, Tables, flights, write
from benchmarks.stopwatch import Timing, timed
from graphmend.graph_schema.store import Store, open_store

COMMAND = (sys.executable, "-m", "benchmarks.interfaces", "command")
CHANGED_NODES = 100
SURE = 0.9


def show_stages(title: str, timings: list[Timing]) -> None:
    """The parts of a stage are added up."""
    rows = pl.DataFrame(timings, Timing._fields, orient="row").with_columns(pl.col("stage").str.replace(r" \d.*", "s"))
    show(title, rows.group_by("stage", maintain_order=True).agg(pl.sum("seconds"), pl.max("peak_mb"), times=pl.len()))


def show_scores(cells: pl.DataFrame, truth: pl.DataFrame) -> None:
    """`cells` have a `column`, a `row`, a `value` and a `status`. The flights' own blanks have no truth."""
    scored = pl.concat(
        part.with_columns(truth=truth[name].gather(part["row"] - 1)).drop_nulls("truth")
        for name in PUNCHED
        for part in [cells.filter(column=name)]
    ).with_columns(is_right=pl.col("value").eq_missing(pl.col("truth")), is_applied=pl.col("status") == "applied")
    error = (pl.col("value").cast(pl.Float64, strict=False) - pl.col("truth").cast(pl.Float64, strict=False)).abs()
    figures = {
        "right": pl.mean("is_right"),
        "mean error": error.mean(),
        "applied": pl.mean("is_applied"),
        "right of those": pl.col("is_right").filter("is_applied").mean(),
    }
    whole = scored.select(column=pl.lit("all"), **figures)
    show("Holes", pl.concat([scored.group_by("column", maintain_order=True).agg(**figures), whole]))


def clean_files(rows: int, memories: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        source = write(flights(rows), Path(scratch) / "in")
        for memory in memories:
            os.environ["GRAPHMEND_MEMORY"], out = memory, Path(scratch) / f"out-{memory}"
            timings = timed([*COMMAND, "clean", source, "--out", out, "--only", "holes"])
            show_stages(f"{rows:,} flights in {memory} GB", timings)
            cells = pl.scan_csv(out / "imputations.csv", infer_schema=False).filter(table="flights")
            cells = cells.select("column", pl.col("row").cast(pl.Int64), "value", "status").collect()
            show_scores(cells, flights(rows, rate=0)["flights"])


def build_guest(store: Store, tables: Tables) -> None:
    """As an application would keep them: flights with an id, each related to its plane."""

    def typed(table: pl.DataFrame) -> pl.DataFrame:
        return pl.read_csv(table.write_csv().encode(), infer_schema_length=None)

    store.run("CREATE CONSTRAINT FOR (p:Plane) REQUIRE p.tailnum IS UNIQUE")
    store.run("CREATE CONSTRAINT FOR (f:Flight) REQUIRE f.id IS UNIQUE")
    store.run("UNWIND $rows AS row CREATE (p:Plane) SET p = row", rows=typed(tables["planes"]).to_dicts())
    for batch in typed(tables["flights"]).with_row_index("id", 1).iter_slices(10_000):
        store.run(
            "UNWIND $rows AS row CREATE (f:Flight) SET f = row REMOVE f.tailnum "
            "WITH f, row MATCH (p:Plane {tailnum: row.tailnum}) CREATE (f)-[:FLOWN_BY]->(p)",
            rows=batch.to_dicts(),
        )


def clean_guest(rows: int, memories: list[str]) -> None:
    for memory in memories:
        with empty_store("neo4j") as uri, open_store(uri) as store:
            build_guest(store, flights(rows))
            os.environ["GRAPHMEND_MEMORY"], command = memory, [*COMMAND, "impute", "--store", uri, "--apply"]
            show_stages(f"{rows:,} flights in {memory} GB", timed(command))
            cells = store.read_frame(
                "MATCH (i:Imputation {label: 'Flight'}) RETURN i.property, i.key, i.text, i.status",
                {"column": pl.String(), "row": pl.Int64(), "value": pl.String(), "status": pl.String()},
            )
            show_scores(cells, flights(rows, rate=0)["flights"])
            changed = list(range(1, rows, rows // CHANGED_NODES))[:CHANGED_NODES]
            store.run("MATCH (f:Flight) WHERE f.id IN $ids SET f.arr_time = 1200 REMOVE f.distance", ids=changed)
            show_stages(f"After {CHANGED_NODES} nodes have changed", timed([*command, "--reuse"]))


def find_links(data: Path, memories: list[str]) -> None:
    names = ["start", "type", "end"]
    held_out = pl.concat(
        pl.read_csv(data / f"{name}.txt.gz", separator="\t", has_header=False, new_columns=names, infer_schema=False)
        for name in ("valid", "test")
    )
    for memory in memories:
        with tempfile.TemporaryDirectory() as out:
            os.environ["GRAPHMEND_MEMORY"] = memory
            timings = timed([*COMMAND, "clean", data / "train.txt.gz", "--out", out, "--only", "links"])
            show_stages(f"{data.name} in {memory} GB", timings)
            links = pl.read_csv(Path(out) / "links.csv", infer_schema=False)
        sure = links.filter(pl.col("confidence").cast(pl.Float64) >= SURE)
        right = sure.join(held_out, names, "semi")
        print(f"{len(sure):,} links are sure, and {len(right):,} of them are among the {len(held_out):,} held out")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph", choices=["files", "guest", "links"])
    parser.add_argument("--data", type=Path, help="the folder, for `links`")
    parser.add_argument("--flights", type=int, default=FLIGHTS, help=f"up to {FLIGHTS}, or a multiple of that")
    parser.add_argument("--memory", action="append", required=True, help="in gigabytes; it can be repeated")
    options = parser.parse_args()
    if options.graph == "links":
        find_links(options.data, options.memory)
    else:
        (clean_files if options.graph == "files" else clean_guest)(options.flights, options.memory)


if __name__ == "__main__":
    main()
