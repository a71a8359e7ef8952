"""Measure the queue with a real Redis and real workers, each of one thread. It needs two idle cores.

    python -m benchmarks.queue speed     one `clean` of several labels, with one worker and then with two
    python -m benchmarks.queue memory    a worker's resident memory over 100 small jobs

Workers stay up between jobs, so each has done a small job before the clock starts.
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
from graphmend.services.executors.celery.jobs import Job, State, WorkFolder
from graphmend.services.executors.celery.task_arguments import read_request
from tests.support.workers import RedisServer, Workers

ONE_THREAD = dict.fromkeys(["GRAPHMEND_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


def write_tables(folder: Path, labels: int, rows: int) -> Path:
    return inputs.write({f"table{label}": inputs.mixed(rows, 6, 0.1, label) for label in range(labels)}, folder)


class Queue:
    def __init__(self, scratch: Path, engine: str) -> None:
        self._scratch, self._engine = scratch, engine
        self._work, self._broker = WorkFolder(scratch / "work"), Broker()

    def submit(self, source: Path, out: str) -> Job:
        arguments = {"sources": [str(source)], "out": str(self._scratch / out), "settings": {"engine": self._engine}}
        return client.submit(self._work, self._broker, read_request("clean", arguments))

    def wait(self, job: Job) -> None:
        *_, (state, detail) = client.follow(job)
        if state is not State.DONE:
            raise SystemExit(detail)


def speed(scratch: Path, queue: Queue, workers: Workers, options: argparse.Namespace) -> None:
    small, large = write_tables(scratch / "small", 2, 60), write_tables(scratch / "large", options.labels, options.rows)
    seconds = []
    for count in (1, 2):
        others = workers.pool()
        for process in others:  # so that the new worker does its own warming up
            process.parent().suspend()
        workers.start(**ONE_THREAD)
        queue.wait(queue.submit(small, f"warm{count}"))
        for process in others:
            process.parent().resume()
        started = time.perf_counter()
        queue.wait(job := queue.submit(large, f"out{count}"))
        seconds.append(time.perf_counter() - started)
        stages: Counter[str] = Counter()
        for event in workers.events("step done", job=job.id):
            stages[event["step"].partition("-")[0]] += event["seconds"]
        print(f"{count} worker(s): {seconds[-1]:.1f} s;", ", ".join(f"{name} {s:.1f}" for name, s in stages.items()))
    is_same = len({(scratch / out / "imputations.csv").read_bytes() for out in ("out1", "out2")}) == 1
    print(f"speed-up {seconds[0] / seconds[1]:.2f}; the results are {'the same' if is_same else 'DIFFERENT'}")


def memory(scratch: Path, queue: Queue, workers: Workers, options: argparse.Namespace) -> None:
    small = write_tables(scratch / "small", 1, 60)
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
    parser.add_argument("--engine", default="rules")
    parser.add_argument("--labels", type=int, default=8)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, RedisServer() as redis, Workers(Path(folder) / "log") as workers:
        os.environ.update(GRAPHMEND_BROKER=redis.url, GRAPHMEND_WORK=f"{folder}/work")
        measure = speed if options.measure == "speed" else memory
        measure(Path(folder), Queue(Path(folder), options.engine), workers, options)


if __name__ == "__main__":
    main()
