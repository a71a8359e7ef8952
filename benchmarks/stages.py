"""Print the time and peak memory of each stage of `clean`.

python -m benchmarks.stages                        the demo's flights
python -m benchmarks.stages data/ --effort fast    your own tables
"""

import argparse
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import psutil

from benchmarks.common import show
from graphmend.imputer.settings import Effort, Settings
from graphmend.services import pipeline
from graphmend.services.demo import write_demo_tables
from graphmend.services.options import CleanRequest
from graphmend.services.progress import Progress


class Stopwatch(Progress):
    def __init__(self) -> None:
        self.rows: list[tuple[str, float, int]] = []

    @contextmanager
    def stage(self, name: str, steps: int | None = None) -> Iterator[Callable[[], None]]:
        process, done, start = psutil.Process(), threading.Event(), time.perf_counter()
        samples = [process.memory_info().rss]

        def watch() -> None:
            while not done.wait(0.02):
                samples.append(process.memory_info().rss)

        threading.Thread(target=watch, daemon=True).start()
        yield lambda: None
        done.set()
        self.rows.append((name, time.perf_counter() - start, max(samples) // 2**20))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="*")
    parser.add_argument("--store", help="an empty Neo4j, in place of the embedded store")
    parser.add_argument("--effort", type=Effort, default=Effort.NORMAL)
    options, stopwatch = parser.parse_args(), Stopwatch()
    with tempfile.TemporaryDirectory() as scratch:
        if not options.sources:
            write_demo_tables(Path(scratch) / "flights")
        sources, out = options.sources or [f"{scratch}/flights"], Path(scratch) / "out"
        pipeline.clean(CleanRequest(sources, out, options.store, settings=Settings(effort=options.effort)), stopwatch)
    total = ("Total", sum(row[1] for row in stopwatch.rows), max(row[2] for row in stopwatch.rows))
    show("By stage", pl.DataFrame([*stopwatch.rows, total], ["stage", "seconds", "peak MB"], orient="row"))


if __name__ == "__main__":
    main()
