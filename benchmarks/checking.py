"""Score `graphmend check` on a table with errors, given its corrected copy.

python -m benchmarks.checking dirty.csv clean.csv
"""

import sys

import polars as pl

from graphmend.graph_schema.model.config import Config
from graphmend.services.jobs.check import check_store, temporary_store


def main(dirty_file: str, clean_file: str) -> None:
    dirty, clean = (pl.read_csv(file, infer_schema=False).fill_null("") for file in (dirty_file, clean_file))
    errors = {(row + 1, a.name) for a, b in zip(dirty, clean, strict=True) for row in (a != b).arg_true()}
    with temporary_store([dirty_file], Config()) as store:
        found = set(check_store(store).select("row", "column").iter_rows())
    hits = len(found & errors)
    print(f"errors {len(errors)}, listed {len(found)}, precision {hits / max(len(found), 1):.3f}, ", end="")
    print(f"recall {hits / len(errors):.3f}, F1 {2 * hits / (len(found) + len(errors)):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
