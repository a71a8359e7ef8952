"""Time the two ends of a run on the embedded store, and take their peaks. Made-up decisions stand in for the middle.

    GRAPHMEND_MEMORY=2 python -m benchmarks.storing flights-337k flights-3.4m

Each hole gets a decision, two in three are applied, and half have three donors from anywhere in the table. They are
written some 200,000 at a time, as the parts of a run are. Each stage has a process of its own.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from math import ceil
from multiprocessing import get_context
from pathlib import Path

import polars as pl

from benchmarks import inputs
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.decision import DECISIONS
from graphmend.graph_schema.model.schema import Table, to_text
from graphmend.graph_schema.store import Store, open_store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.provenance import Run, write_decisions
from graphmend.graph_schema.store.journal.undo import undo_run
from graphmend.loaders.dataset import read_dataset
from graphmend.services.jobs.exporting import export
from graphmend.services.jobs.loading import load_dataset

STAGES = ("load", "load again", "write", "export", "undo")
PART_HOLES, BLOCK_ROWS = 200_000, 20_000
ROW = pl.col("row")


def holes_of(store: Store, table: Table) -> pl.DataFrame:
    """Each with its column's first value."""
    found = []
    for name, of in table.properties.items():
        match = f"MATCH (n:{table.label}) WHERE n.{name} IS"
        first = store.read_frame(f"{match} NOT NULL RETURN n.{name} LIMIT 1", {"value": of.dtype})["value"]
        rows = store.read_frame(f"{match} NULL RETURN n._row", {"row": pl.Int64()})
        found.append(rows.with_columns(property=pl.lit(name), value=pl.lit(to_text(first)[0])))
    return pl.concat(found)


def decided(holes: pl.DataFrame, label: str, rows: int) -> pl.DataFrame:
    key = ROW.cast(pl.String)
    donors = [pl.struct(label=pl.lit(label), row=(ROW.hash(n) % rows).cast(pl.Int64) + 1, key=key) for n in range(3)]
    made = holes.with_columns(
        label=pl.lit(label),
        key=key,
        status=pl.when(ROW % 3 > 0).then(pl.lit("applied")).otherwise(pl.lit("suggested")),
        confidence=ROW % 1_000 / 1_000,
        cause=pl.lit("sure"),
        source=pl.format("the records that have the same carrier and flight number {}", ROW % 50),
        donors=pl.when(ROW % 2 == 0).then(pl.concat_list(donors)),
        fingerprint=ROW.hash().cast(pl.String),
    )
    return pl.concat([DECISIONS.to_frame(), made], how="diagonal")


def write(store: Store) -> None:
    schema, run = read_catalog(store).schema, Run.start("{}")
    holes, [(rows,)] = holes_of(store, schema.tables["flights"]), store.run("MATCH (n:flights) RETURN count(*)")
    parts = ceil(len(holes) / PART_HOLES)
    for part in range(parts):
        write_decisions(store, schema, run, decided(holes.filter(ROW // BLOCK_ROWS % parts == part), "flights", rows))


def measured(stage: str, folder: Path) -> str:
    started = time.process_time()
    with open_store(str(folder / "store"), create=True) as store:
        if stage == "write":
            write(store)
        elif stage == "export":
            export(store, folder / "out")
        elif stage == "undo":
            undo_run(store, read_catalog(store).schema)
        else:
            load_dataset(store, read_dataset([folder / "in"], Config()), Config())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return f"{time.process_time() - started:.1f} s of CPU, {peak / 1e9:.2f} GB"


def make(name: str, folder: Path) -> None:
    inputs.write(inputs.INPUTS[name](), folder / "in")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", choices=[name for name in inputs.INPUTS if name.startswith("flights")])
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
        for name in parser.parse_args().inputs:
            with tempfile.TemporaryDirectory() as folder:
                processes.submit(make, name, Path(folder)).result()
                for stage in STAGES:
                    print(f"{name}, {stage}: {processes.submit(measured, stage, Path(folder)).result()}", flush=True)


if __name__ == "__main__":
    main()
