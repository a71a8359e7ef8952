"""A worker: Celery's process pool, with a thread that reports to Redis and one that keeps watch."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from celery import signals
from celery.loaders.app import AppLoader
from celery.worker.state import active_requests
from msgspec.structs import replace

from graphmend.imputer.settings import threads
from graphmend.rule_miner.matching.distances import register_file
from graphmend.services.executors.celery.broker import Broker, BrokerError, Worker
from graphmend.services.executors.celery.client import identity_of
from graphmend.services.executors.celery.logs import described, log, start_logging
from graphmend.services.executors.celery.tasks import register_tasks
from graphmend.services.executors.celery.watch import Watch
from graphmend.services.executors.celery.work import WorkFolder
from graphmend.services.executors.celery.workflow import ADVANCE, Queue

REPORT_SECONDS = 1
WATCH_SECONDS = 2
START_SECONDS = 120
"""A spawned child imports everything anew. Celery would kill one that takes four seconds, and start another."""


class _Loader(AppLoader):  # type: ignore[misc]
    """Celery calls this in the worker, and again in a child that is spawned, as on macOS, and so inherits nothing."""

    def on_worker_init(self) -> None:
        start_logging()
        signals.setup_logging.connect(start_logging)  # or Celery would set up its own
        register_tasks(self.app, Broker(), WorkFolder())
        if (distances := self.app.conf.graphmend_distances) and os.getpid() != self.app.conf.graphmend_worker:
            register_file(Path(distances))


def run_worker(work: WorkFolder, queues: list[Queue], concurrency: int, distances: Path | None) -> int:
    """Work until told to stop, and give the exit code."""
    broker, watch, no_fork = Broker(_Loader), Watch(work), threading.Lock()
    identity = identity_of(work, broker)  # it fails on a wrong address or password, which Celery would try for ever
    me = Worker(socket.gethostname(), os.getpid(), tuple(queues), identity, concurrency, threads())

    def report() -> None:
        with suppress(BrokerError):
            broker.report(replace(me, tasks=tuple(request.id for request in active_requests.copy())))

    def look() -> None:
        with no_fork:  # a child would inherit the locks that the work folder's client holds at that moment
            watch.look()

    def start_threads(**_: object) -> None:
        os.register_at_fork(before=no_fork.acquire, after_in_parent=no_fork.release, after_in_child=no_fork.release)
        report()
        for repeated in ((report, REPORT_SECONDS), (look, WATCH_SECONDS)):
            threading.Thread(target=_repeat, args=repeated, daemon=True).start()
        log("worker ready", queues=queues, work=work.url)

    broker.app.conf.update(
        worker_proc_alive_timeout=START_SECONDS, graphmend_worker=os.getpid(), graphmend_distances=distances
    )
    signals.worker_ready.connect(start_threads)
    worker = broker.app.Worker(
        hostname=f"graphmend-{os.getpid()}@{socket.gethostname()}",
        queues=[ADVANCE, *(queue.key for queue in queues)],
        concurrency=concurrency,
        pool_cls="prefork",
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return int(worker.exitcode or 0)


def _repeat(action: Callable[[], None], seconds: float) -> None:
    while True:
        try:
            action()
        except Exception as error:  # a full disk or a lost connection may pass, and then the watch is needed most
            log("watch failed", logging.ERROR, **described(error))
        time.sleep(seconds)
