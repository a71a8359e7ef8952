"""A worker: Celery's process pool, and a watch that sends again whatever a fault has dropped."""

import logging
import os
import socket
import threading
import time
from pathlib import Path

from celery import signals
from celery.loaders.app import AppLoader

from graphmend.rule_miner.matching.distances import register_file
from graphmend.services.executors.celery.broker import Broker, BrokerError, Worker
from graphmend.services.executors.celery.environment import patience, work_root
from graphmend.services.executors.celery.jobs import State, WorkFolder
from graphmend.services.executors.celery.logs import described, log, start_logging
from graphmend.services.executors.celery.tasks import register_tasks
from graphmend.services.executors.celery.workflow import Queue

ROUND_SECONDS = 2
START_SECONDS = 120
"""A spawned child imports everything anew. Celery would kill one that takes four seconds, and start another."""


class _Loader(AppLoader):  # type: ignore[misc]
    """Celery calls this in the worker, and again in a child that is spawned, as on macOS, and so inherits nothing."""

    def on_worker_init(self) -> None:
        start_logging()
        signals.setup_logging.connect(start_logging)  # or Celery would set up its own
        register_tasks(self.app, Broker(), WorkFolder(work_root()))
        if (distances := self.app.conf.graphmend_distances) and os.getpid() != self.app.conf.graphmend_worker:
            register_file(Path(distances))


def run_worker(work: WorkFolder, queues: list[Queue], concurrency: int, distances: Path | None) -> int:
    """Work until told to stop, and give the exit code."""
    broker, watch = Broker(_Loader), _Watch(work, queues)
    broker.workers()  # Celery would try a wrong address or password for ever
    broker.app.conf.update(
        worker_proc_alive_timeout=START_SECONDS, graphmend_worker=os.getpid(), graphmend_distances=distances
    )
    signals.worker_ready.connect(watch.start)
    worker = broker.app.Worker(
        hostname=f"graphmend-{os.getpid()}@{socket.gethostname()}",
        queues=[queue.key for queue in queues],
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


class _Watch:
    def __init__(self, work: WorkFolder, queues: list[Queue]) -> None:
        self._work, self._broker, self._patience = work, Broker(), patience()
        self._worker = Worker(socket.gethostname(), os.getpid(), tuple(queues), work.identity)
        self._last_contact = time.monotonic()

    def start(self, **_: object) -> None:
        log("worker ready", queues=self._worker.queues, work=self._work.root)
        threading.Thread(target=self._keep_watch, daemon=True).start()

    def _keep_watch(self) -> None:
        # A child that the pool forked during a round would inherit the round's file locks, and never free them.
        no_fork = threading.Lock()
        os.register_at_fork(before=no_fork.acquire, after_in_parent=no_fork.release, after_in_child=no_fork.release)
        while True:
            try:
                with no_fork:
                    self._round()
            except Exception as error:  # a full disk or a lost mount may pass, and then the watch is needed most
                log("watch failed", logging.ERROR, **described(error))
            time.sleep(ROUND_SECONDS)

    def _round(self) -> None:
        due = self._work.due()
        try:
            self._broker.report(self._worker)
            self._broker.send(due)
            self._last_contact = time.monotonic()
        except BrokerError as error:
            if time.monotonic() - self._last_contact > self._patience:
                for job in {job for job, _ in due}:
                    job.end(State.FAILED, str(error))
                    log("job failed", logging.ERROR, job=job.id, error=type(error).__name__)
