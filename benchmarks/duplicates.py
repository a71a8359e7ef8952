"""Time and score `graphmend clean --only duplicates`, as a whole command.

python -m benchmarks.duplicates splink historical_figures_with_errors_50k.parquet --peer-python PEERS/bin/python
python -m benchmarks.duplicates scale --records 100000 1000000

`splink` needs an environment with `splink pandas pyarrow`, and Splink's dataset of historical people.
`scale` invents people, a fifth of whose records are copies with typos and blanks.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import show
from benchmarks.stopwatch import timed

SYLLABLES = [start + vowel + end for start in "bcdfghklmnprstvw" for vowel in "aeiou" for end in ("", "n", "r", "l")]
COPIES, TYPOS, BLANKS = 0.2, 0.15, 0.05


def invented(records: int) -> pl.DataFrame:
    """Names are as unevenly common as real ones. `truth` is equal for the records of one person."""
    random, count = np.random.default_rng(0), int(records * (1 - COPIES))

    def words(kinds: int, syllables: int) -> pl.Series:
        parts = (pl.Series(SYLLABLES).gather(random.integers(len(SYLLABLES), size=kinds)) for _ in range(syllables))
        spelled, weights = (
            pl.select(pl.concat_str(*parts).str.to_titlecase()).to_series(),
            1 / np.arange(10, kinds + 10),
        )
        return spelled.gather(random.choice(kinds, count, p=weights / weights.sum()))

    def digits(low: int, high: int) -> pl.Series:
        return pl.Series(random.integers(low, high, count)).cast(pl.String)

    people = pl.DataFrame(
        {
            "first_name": words(3_000, 2),
            "last_name": words(80_000, 3),
            "born": pl.Series(random.integers(-11_000, 13_000, count)).cast(pl.Date).cast(pl.String),
            "street": digits(1, 200) + " " + words(40_000, 3) + " Road",
            "town": words(2_000, 3),
            "phone": "0" + digits(100, 999) + "-" + digits(100_000, 999_999),
        }
    ).with_row_index("truth")
    copies = people[random.integers(count, size=records - count)]
    for name in people.columns[1:]:
        luck, at = pl.Series(random.random(len(copies))), pl.Series(random.integers(1, 4, len(copies)))
        typo = pl.col(name).str.slice(0, at) + pl.col(name).str.slice(at + 1) if name != "born" else pl.col(name)
        copies = copies.with_columns(pl.when(luck < TYPOS).then(typo).when(luck < 1 - BLANKS).then(name).alias(name))
    return pl.concat([people, copies]).sample(fraction=1, shuffle=True, seed=0)


def pairs_in(records: pl.DataFrame, *by: str) -> int:
    sizes = records.group_by(by).len()["len"].cast(pl.Int64)
    return int((sizes * (sizes - 1) // 2).sum())


def measured(name: str, people: pl.DataFrame, command: Sequence[object], result: Path) -> dict[str, object]:
    """Errors are the pairs that are wrongly together or wrongly apart, at a confidence of 0.5."""
    whole = timed(command)[-1]
    found = pl.read_csv(result, columns=["row", "entity", "confidence"]).filter(pl.col("confidence") >= 0.5)
    found = found.with_columns(truth=people["truth"].gather(found["row"] - 1))
    right, proposed, wanted = pairs_in(found, "entity", "truth"), pairs_in(found, "entity"), pairs_in(people, "truth")
    scores = {"f1": 2 * right / (proposed + wanted), "errors": proposed + wanted - 2 * right}
    return {"tool": name, "records": len(people), **scores, "seconds": whole.seconds, "peak_mb": whole.peak_mb}


def compare(people: pl.DataFrame, peer_python: Path | None = None) -> list[dict[str, object]]:
    with tempfile.TemporaryDirectory() as scratch:
        source, out, theirs = (Path(scratch, name) for name in ("people.csv", "out", "splink.csv"))
        people.drop("truth").write_csv(source)
        ours = [sys.executable, "-m", "graphmend", "clean", source, "--out", out, "--only", "duplicates"]
        rows = [measured("graphmend", people, ours, out / "duplicates.csv")]
        if peer_python:  # -P, or this folder's queue.py would stand in for Python's
            peer = [peer_python, "-P", Path(__file__).with_name("splink_peer.py"), source, theirs]
            rows.append(measured("Splink", people, peer, theirs))
    return rows


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    tasks = arguments.add_subparsers(dest="task", required=True)
    splink, scale = tasks.add_parser("splink"), tasks.add_parser("scale")
    splink.add_argument("people", type=Path)
    splink.add_argument("--peer-python", type=Path, required=True)
    scale.add_argument("--records", type=int, nargs="+", default=[100_000, 1_000_000])
    options = arguments.parse_args()
    if options.task == "splink":
        people = pl.read_parquet(options.people).rename({"cluster": "truth"}).drop("unique_id")
        rows = compare(people.sample(fraction=1, shuffle=True, seed=0), options.peer_python)
    else:
        rows = [row for records in options.records for row in compare(invented(records))]
    show("Duplicates", pl.DataFrame(rows))


if __name__ == "__main__":
    main()
