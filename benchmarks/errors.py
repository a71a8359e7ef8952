"""Time and score the repair of wrong values, as a whole command.

python -m benchmarks.errors raha FOLDER... --peer-python PEERS/bin/python
python -m benchmarks.errors scale TABLE --rows 5000 50000

`raha` needs an environment with `raha 'pandas<3'`, and folders that each hold a `dirty.csv` and a `clean.csv`, as the
Raha project's datasets do. `scale` cleans the first so many rows of a table.
"""

import argparse
import html
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import show
from benchmarks.stopwatch import Timing, timed

CHECKED_ROWS = 20
CLEAN = [sys.executable, "-m", "graphmend", "clean"]
BOTH_KINDS = ["--only", "holes", "--only", "errors", "--fix", "holes", "--fix", "errors"]


def read(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, infer_schema=False)


def cells(table: pl.DataFrame) -> np.ndarray:
    """Raha unescapes and trims each value as it reads, and 12.0 is no worse than 12."""
    texts = pl.Series([" ".join(html.unescape(text).split()) for text in table.fill_null("").to_numpy().ravel()])
    numbers = texts.cast(pl.Float64, strict=False).round(9).cast(pl.String)
    return numbers.fill_null(texts).to_numpy().reshape(table.shape)


def scored(dirty: pl.DataFrame, clean: pl.DataFrame, written: pl.DataFrame, rows: list[int], run: Timing) -> dict:
    """Of the files as each tool writes them, in the rows that it was not given. A blank truth is not scored."""
    before, truth, after = (np.delete(cells(table), rows, axis=0) for table in (dirty, clean, written))
    is_scored = truth != ""
    was_wrong, is_wrong, is_changed = (
        one != other for one, other in ((before, truth), (after, truth), (after, before))
    )
    return {
        "wrong before": (was_wrong & is_scored).sum(),
        "wrong after": (is_wrong & is_scored).sum(),
        "right ones spoiled": (is_changed & ~was_wrong & is_scored).sum(),
        "seconds": run.seconds,
    }


def beside_raha(folder: Path, peer_python: Path, predicting: str, scratch: Path) -> list[dict]:
    clean = read(folder / "clean.csv")
    dirty = pl.DataFrame(dict(zip(clean.columns, read(folder / "dirty.csv"), strict=True)))
    rows = np.random.default_rng(0).choice(len(clean), CHECKED_ROWS, replace=False).tolist()
    dirty.write_csv(source := scratch / "table.csv")
    checked = clean.with_row_index("row", offset=1)[rows].unpivot(index="row", variable_name="column")
    checked.with_columns(table=pl.lit("table")).write_csv(scratch / "corrected.csv")
    ours = timed([*CLEAN, source, "--out", scratch / "out", *BOTH_KINDS, "--corrected", scratch / "corrected.csv"])
    peer = [peer_python, "-P", Path(__file__).with_name("raha_peer.py")]
    theirs = timed([*peer, predicting, source, folder / "clean.csv", scratch / "raha.csv", *rows])
    return [
        {"table": folder.name, "tool": tool} | scored(dirty, clean, read(scratch / written), rows, timings[-1])
        for tool, written, timings in (("graphmend", "out/tables/table.csv", ours), ("Raha", "raha.csv", theirs))
    ]


def at_scale(table: Path, rows: int, scratch: Path) -> dict:
    read(table).head(rows).write_csv(source := scratch / "table.csv")
    run = timed([*CLEAN, source, "--out", scratch / "out", "--only", "errors", "--fix", "errors"])[-1]
    return {"rows": rows, "suspect": len(read(scratch / "out/repairs.csv")), "seconds": run.seconds, "MB": run.peak_mb}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["raha", "scale"])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--peer-python", type=Path, default=sys.executable)
    parser.add_argument("--rows", nargs="+", type=int, default=[5_000, 50_000])
    parser.add_argument("--predicting", choices=["each", "last"], default="each", help="see raha_peer.py")
    options, results = parser.parse_args(), []
    for path in options.paths:
        for rows in options.rows if options.what == "scale" else [0]:
            with tempfile.TemporaryDirectory() as scratch:
                if options.what == "scale":
                    results.append(at_scale(path, rows, Path(scratch)))
                else:
                    results += beside_raha(path, options.peer_python, options.predicting, Path(scratch))
    show("Wrong values", pl.DataFrame(results))


if __name__ == "__main__":
    main()
