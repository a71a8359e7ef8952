"""Time graphmend through every interface, on both stores, by stage and beside the peers. It takes hours in full.

    python -m benchmarks.speed
    python -m benchmarks.speed flights-3k hub --store embedded --part clean --part peers
    python -m benchmarks.speed data/ --part clean --effort fast

Each figure is of a new process, start-up included. Neo4j's own memory is not counted. miceforest 6.0.5 needs
`pandas<3`, so name the Python of an environment that has it with --peer-python.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import polars as pl

from benchmarks.common import empty_store, show
from benchmarks.inputs import INPUTS, write
from benchmarks.stopwatch import Timing, timed
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.store import open_store
from graphmend.imputer.settings import Effort
from tests.support.workers import RedisServer, Workers

PROGRAM = (sys.executable, "-m", "benchmarks.interfaces")
NEW_ROWS = 100
Timings = Iterator[tuple[str, list[Timing]]]


@dataclass(frozen=True)
class Trial:
    source: Path
    scratch: Path
    store: str
    options: argparse.Namespace

    def command(self, *words: object, others: tuple[int, ...] = ()) -> list[Timing]:
        return timed([*PROGRAM, "command", *words, "--store", self.store], others)

    @property
    def effort(self) -> tuple[str, str]:
        return "--effort", self.options.effort

    @property
    def kinds(self) -> list[str]:
        return list(Kind) if self.options.all_kinds else [Kind.HOLES]

    @property
    def cleaning(self) -> tuple[object, ...]:
        return (
            "clean",
            self.source,
            "--out",
            self.scratch / "out",
            *(f"--only={kind}" for kind in self.kinds),
            *self.effort,
        )


def clean(trial: Trial) -> Timings:
    yield "clean", trial.command(*trial.cleaning)


def reuse(trial: Trial) -> Timings:
    """Rows are added twice to the largest file: for `load` and `impute`, and then for `clean`."""
    largest = max(trial.source.iterdir(), key=lambda path: path.stat().st_size)
    held_back = (lines := largest.read_bytes().splitlines(keepends=True))[-2 * min(NEW_ROWS, len(lines) // 10) :]
    largest.write_bytes(b"".join(lines[: -len(held_back)]))
    yield "first clean", trial.command(*trial.cleaning)
    largest.write_bytes(b"".join(lines[: -len(held_back) // 2]))
    yield "load of new rows", trial.command("load", trial.source)
    yield "impute --reuse", trial.command("impute", "--reuse", *trial.effort)
    largest.write_bytes(b"".join(lines))
    yield "clean --reuse", trial.command(*trial.cleaning, "--reuse")


def commands(trial: Trial) -> Timings:
    yield "load", trial.command("load", trial.source)
    for words in (["profile"], ["mine"], ["rules"], ["check"], ["evaluate", *trial.effort], ["impute", *trial.effort]):
        yield words[0], trial.command(*words)
    yield "query", trial.command("query", "MATCH (i:Imputation) RETURN i.status, count(*)")
    with open_store(trial.store, read_only=True) as store:
        cells = store.run("MATCH (i:Imputation) RETURN i.label, i.row, i.property LIMIT 1")
    for cell in cells:
        yield "explain", trial.command("explain", *cell)
    yield "review page", timed([*PROGRAM, "review", trial.store])
    yield "export", trial.command("export", "--out", trial.scratch / "exported")
    yield "undo", trial.command("undo")


def python(trial: Trial) -> Timings:
    yield "graphmend.clean", timed([*PROGRAM, "python", trial.source, trial.store, trial.options.effort, *trial.kinds])


def queue(trial: Trial) -> Timings:
    with RedisServer() as redis, Workers(trial.scratch / "log") as workers:
        os.environ.update(GRAPHMEND_BROKER=redis.url, GRAPHMEND_WORK=str(trial.scratch / "work"))
        pids = tuple(workers.start().pid for _ in range(2))
        yield "submit clean, two workers", trial.command("submit", *trial.cleaning, "--wait", others=pids)


def transformer(trial: Trial) -> Timings:
    yield "graphmend.Imputer", timed([*PROGRAM, "transformer", trial.source, trial.options.effort])


def peers(trial: Trial) -> Timings:
    for name in trial.options.peer or ["missforest", *(["miceforest"] if trial.options.peer_python else [])]:
        script = [trial.options.peer_python or sys.executable, "-P", Path(__file__).with_name("peers.py")]
        yield name, timed([*script, name, trial.source, trial.scratch / name], limit=trial.options.peer_limit)


WITH_A_STORE = {part.__name__: part for part in (clean, reuse, commands, python, queue)}
PARTS = WITH_A_STORE | {part.__name__: part for part in (transformer, peers)}


def measure(source: Path, options: argparse.Namespace) -> Iterator[tuple[object, ...]]:
    stores = options.store or ["embedded", "neo4j"]
    for part, kind in product(options.part or PARTS, stores):
        if part in WITH_A_STORE or kind == stores[0]:
            with (
                tempfile.TemporaryDirectory() as scratch,
                empty_store(kind if part in WITH_A_STORE else "embedded") as store,
            ):
                for feature, timings in PARTS[part](Trial(source, Path(scratch), store, options)):
                    yield from ((feature, kind * (part in WITH_A_STORE), *timing) for timing in timings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "inputs", nargs="*", default=INPUTS, help=f"folders of CSV files, or {', '.join(INPUTS)}".replace("%", "%%")
    )
    parser.add_argument("--part", action="append", choices=PARTS)
    parser.add_argument("--store", action="append", choices=["embedded", "neo4j"])
    parser.add_argument("--effort", type=Effort, default=Effort.NORMAL)
    parser.add_argument("--all-kinds", action="store_true", help="`clean` looks for all four, and not only for holes")
    parser.add_argument("--peer", action="append", choices=["missforest", "miceforest"])
    parser.add_argument("--peer-python")
    parser.add_argument("--peer-limit", type=float, default=600, help="the seconds after which a peer is stopped")
    options = parser.parse_args()
    for name in options.inputs:
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch) / "in"
            source = write(INPUTS[name](), copy) if name in INPUTS else shutil.copytree(name, copy)
            columns = ["feature", "store", "stage", "seconds", "peak MB"]
            show(name, pl.DataFrame(list(measure(source, options)), columns, orient="row"))


if __name__ == "__main__":
    main()
