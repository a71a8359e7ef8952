"""Timing a program from outside, and the stages that it marks. Memory is that of all its processes together."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

MARKS = "BENCHMARK_MARKS"


class Timing(NamedTuple):
    stage: str
    seconds: float
    peak_mb: int


@contextmanager
def stage(name: str, steps: int | None = None) -> Iterator[Callable[[], None]]:
    """For the program that is timed. It stands in for `Progress.stage`."""
    start = time.time()
    yield lambda: None
    with Path(os.environ[MARKS]).open("a") as marks:
        print(json.dumps([name, start, time.time()]), file=marks)


def timed(command: Sequence[object], others: Sequence[int] = (), limit: float = float("inf")) -> list[Timing]:
    """The stages, and last the whole. `others` are processes that work for it. Past `limit` it is stopped."""
    import psutil

    def resident() -> int:
        roots = [psutil.Process(pid) for pid in (program.pid, *others)]
        return sum(p.memory_info().rss for root in roots for p in (root, *root.children(recursive=True))) // 2**20

    with tempfile.NamedTemporaryFile("r") as marks, tempfile.TemporaryFile("w+") as output:
        start, samples = time.time(), []
        program = subprocess.Popen(
            list(map(str, command)), env=os.environ | {MARKS: marks.name}, stdout=output, stderr=output
        )
        while program.poll() is None:
            if time.time() - start > limit:
                program.kill()
                program.wait()
                return [Timing("stopped", limit, max(mb for _, mb in samples))]
            with suppress(psutil.Error):
                samples.append((time.time(), resident()))
            with suppress(subprocess.TimeoutExpired):
                program.wait(0.1)
        spans = [*map(json.loads, marks), ["whole", start, time.time()]]
        if program.returncode:
            output.seek(0)
            raise SystemExit(f"{output.read()[-2_000:]}\n{command} failed.")
    return [
        Timing(name, end - begin, max((mb for at, mb in samples if begin - 0.1 <= at <= end), default=0))
        for name, begin, end in spans
    ]
