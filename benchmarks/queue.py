"""Measure the queue with a real Redis and real workers, each of one thread. It needs two idle cores.

    python -m benchmarks.queue speed     `clean` of the 337,000 flights, with one worker and then with two
    python -m benchmarks.queue memory    a worker's resident memory over 100 small jobs

The workers share only Redis and an S3 server, which is SeaweedFS's `weed`. They stay up between jobs, so each is given
a small job before the clock starts.
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from benchmarks import inputs
from graphmend.services.executors.celery import client
from graphmend.services.executors.celery.broker import Broker
from graphmend.services.executors.celery.jobs import Job, State
from graphmend.services.executors.celery.task_arguments import read_request
from graphmend.services.executors.celery.work import WorkFolder
from tests.support.s3_server import S3Server
from tests.support.workers import RedisServer, Workers

ONE_THREAD = dict.fromkeys(["GRAPHMEND_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


class Queue:
    def __init__(self, scratch: Path, settings: dict[str, object]) -> None:
        self._scratch, self._settings = scratch, settings
        self._work, self._broker = WorkFolder(), Broker()

    def submit(self, source: Path, out: str) -> Job:
        arguments = {"sources": [str(source)], "out": str(self._scratch / out), "settings": self._settings}
        return client.submit(self._work, self._broker, read_request("clean", arguments))

    def wait(self, job: Job) -> None:
        *_, (state, detail) = client.follow(job)
        if state is not State.DONE:
            raise SystemExit(detail)


def files_in(out: Path) -> dict[Path, bytes]:
    return {path.relative_to(out): path.read_bytes() for path in out.rglob("*.csv")}


def speed(scratch: Path, queue: Queue, workers: Workers, options: argparse.Namespace) -> None:
    small = inputs.write({"small": inputs.mixed(300, 4, 0.1)}, scratch / "small")  # enough rows for the networks
    large = inputs.write(inputs.flights(options.rows), scratch / "large")
    seconds = []
    for count in (1, 2):
        workers.kill()
        for _ in range(count):
            workers.start(**ONE_THREAD)
        for job in [queue.submit(small, f"warm{count}-{number}") for number in range(count)]:
            queue.wait(job)
        started = time.perf_counter()
        queue.wait(job := queue.submit(large, f"out{count}"))
        seconds.append(time.perf_counter() - started)
        stages: Counter[str] = Counter()
        for event in workers.events("step done", job=job.id):
            stages[event["step"].partition("-")[0]] += event["seconds"]
        print(f"{count} worker(s): {seconds[-1]:.1f} s;", ", ".join(f"{name} {s:.1f}" for name, s in stages.items()))
    is_same = files_in(scratch / "out1") == files_in(scratch / "out2")
    print(f"speed-up {seconds[0] / seconds[1]:.2f}; the results are {'the same' if is_same else 'DIFFERENT'}")


def memory(scratch: Path, queue: Queue, workers: Workers, options: argparse.Namespace) -> None:
    small = inputs.write({"small": inputs.mixed(60, 6, 0.1)}, scratch / "small")
    processes = [psutil.Process(workers.start(**ONE_THREAD).pid), *workers.pool()]
    for number in range(1, options.jobs + 1):
        queue.wait(queue.submit(small, f"out{number}"))
        if number == 1 or number % 10 == 0:
            resident = sum(process.memory_info().rss for process in processes) / 2**20
            print(
                f"after job {number}: {resident:.0f} MiB, {sum(p.num_fds() for p in processes)} open files", flush=True
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["speed", "memory"])
    parser.add_argument("--engine", default="auto")
    parser.add_argument("--only", action="append", default=[], metavar="KIND")
    parser.add_argument("--rows", type=int, default=inputs.FLIGHTS)
    parser.add_argument("--jobs", type=int, default=100)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer() as redis,
        S3Server(Path(tempfile.mkdtemp(dir=folder))) as s3,
        Workers(Path(folder) / "log") as workers,
    ):
        os.environ.update(s3.environment, GRAPHMEND_BROKER=redis.url, GRAPHMEND_WORK="s3://work/benchmark")
        WorkFolder().put("warm", "x" * 20_000_000)  # a new SeaweedFS takes 15 s over its first large object
        measure = speed if options.measure == "speed" else memory
        measure(Path(folder), Queue(Path(folder), {"engine": options.engine, "only": options.only}), workers, options)


if __name__ == "__main__":
    main()
