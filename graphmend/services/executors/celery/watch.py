"""What Celery on Redis does not do: notice soon that a worker has died, or that a message is lost."""

import logging
import time
from collections.abc import Hashable

from msgspec.structs import replace

from graphmend.services.executors.celery.broker import Broker, BrokerError
from graphmend.services.executors.celery.environment import patience
from graphmend.services.executors.celery.jobs import Job, State, jobs_in_turn
from graphmend.services.executors.celery.logs import log
from graphmend.services.executors.celery.record import Attempts
from graphmend.services.executors.celery.work import WorkFolder
from graphmend.services.executors.celery.workflow import ADVANCE, queue_of

MOST_DEATHS = 3
GRACE_SECONDS = 4
"""Enough for a message to reach its worker, and for all workers to report to a Redis that has just restarted."""


class Watch:
    def __init__(self, work: WorkFolder) -> None:
        self._work, self._broker, self._patience = work, Broker(), patience()
        self._last_contact = time.monotonic()
        self._noticed: dict[Hashable, float] = {}

    def look(self) -> None:
        self._earlier, self._noticed = self._noticed, {}
        jobs = jobs_in_turn(self._work).values()
        try:
            tasks = {task for worker in self._broker.workers() for task in worker.tasks}
            for job in jobs:
                self._look_at(job, tasks)
            self._last_contact = time.monotonic()
        except BrokerError as error:
            for job in jobs if time.monotonic() - self._last_contact > self._patience else ():
                job.end(State.FAILED, str(error))
                self._work.remove(job.folder)
                log("job failed", logging.ERROR, job=job.id, error=type(error).__name__)

    def _look_at(self, job: Job, tasks: set[str]) -> None:
        record = job.record()

        def has_lasted(name: str) -> bool:
            key = (job.id, name, record.attempts.get(name))
            self._noticed[key] = self._earlier.get(key, time.monotonic())
            return time.monotonic() - self._noticed[key] >= GRACE_SECONDS

        dead = [name for name in record.running if record.attempts[name].task not in tasks and has_lasted(name)]
        buried = [name for name in dead if self._bury(job, name, record.attempts[name])]
        awaited = {queue_of(record.steps[name]).key for name in record.due if has_lasted(name)}
        if buried or (any(map(self._broker.is_empty, awaited)) and self._broker.is_empty(ADVANCE)):
            log("job resumed", job=job.id)
            self._broker.advance(job.id)

    def _bury(self, job: Job, name: str, seen: Attempts) -> bool:
        with job.changing(self._broker) as record:
            if record.attempts.get(name) != seen:  # another worker has noticed it too
                return False
            record.attempts[name] = replace(seen, task="", deaths=seen.deaths + 1)
            log("worker died", logging.WARNING, job=job.id, step=name)
            if seen.deaths + 1 >= MOST_DEATHS:
                cure = "They may have run out of memory; give them more."
                job.end(State.FAILED, f"{MOST_DEATHS} workers died in the step {name}. {cure}")
                log("job failed", logging.ERROR, job=job.id, step=name, error="WorkerDied")
        return True
