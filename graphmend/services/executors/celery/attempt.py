"""One attempt at a step: whether to make it, and what its outcome means for the job."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from msgspec.structs import replace

from graphmend.graph_schema.errors import GraphmendError, StoreUnavailableError, panics_as_errors
from graphmend.services.executors.celery.broker import Broker, BrokerError
from graphmend.services.executors.celery.environment import patience
from graphmend.services.executors.celery.jobs import Job, State
from graphmend.services.executors.celery.logs import described, log
from graphmend.services.executors.celery.record import Attempts
from graphmend.services.executors.celery.work import WorkError
from graphmend.services.jobs.progress import Progress
from graphmend.services.jobs.step_graph import StepGraph

T = TypeVar("T")
PAUSE_SECONDS = 3
GLANCE_SECONDS = 0.2
"""How long a worker waits for the embedded store, or for a server that is down, before it looks again."""


class _Unwanted(Exception):
    pass


class Attempt(Progress):
    def __init__(self, job: Job, name: str, broker: Broker) -> None:
        self._job, self._name, self._broker = job, name, broker
        self._facts = {"job": job.id, "step": name}

    def make(self, task_id: str) -> float | None:
        """Do the step, unless it is running, done or not due. Give the pause before another try, if it needs one."""
        if not patiently(lambda: self._claim(task_id)):
            if self._name not in self._record.ready or self._job.ending or not self._record.has_turn:
                return None
            time.sleep(GLANCE_SECONDS)  # another step has the store, so this one goes to the back of the queue
            return 0
        from graphmend.services.executors.celery.performing import perform  # only after the fork

        started, mine = time.monotonic(), self._record.attempts[self._name]
        log("step started", logging.INFO, **self._facts)
        try:
            self.check()
            with panics_as_errors():
                outcome = perform(self._job, self._name, self._record, self)
        except _Unwanted:
            log("step stopped", logging.INFO, **self._facts)
            patiently(self._release)
        except Exception as error:
            since, cause = mine.fault_since or time.time(), _cause(error, self._name)
            if isinstance(error, StoreUnavailableError) and time.time() - since < patience():
                log("step postponed", logging.WARNING, **self._facts, error=type(error).__name__)
                patiently(lambda: self._release(replace(mine, task="", fault=cause, fault_since=since)))
                return PAUSE_SECONDS
            log("job failed", logging.ERROR, **self._facts, **described(error))
            self._end(State.FAILED, cause)
        else:
            log("step done", logging.INFO, **self._facts, seconds=round(time.monotonic() - started, 3))
            if isinstance(outcome, str):
                log("job done", job=self._job.id)
                self._end(State.DONE, outcome)
            else:
                patiently(lambda: self._release(grown=outcome))
        return None

    @contextmanager
    def stage(self, name: str, steps: int | None = None) -> Iterator[Callable[[], None]]:
        self.check()
        yield self.check

    def check(self) -> None:
        """Celery cannot stop a running task safely, so a step looks between its batches whether it is still wanted.

        It is not if the job has ended, or if its worker was taken for dead.
        """
        if self._job.ending or self._job.record().attempts.get(self._name) != self._record.attempts[self._name]:
            raise _Unwanted

    def _claim(self, task_id: str) -> bool:
        with self._job.changing(self._broker) as self._record:
            if is_due := self._record.has_turn and self._name in self._record.due and not self._job.ending:
                before = self._record.attempts.get(self._name, Attempts())
                self._record.attempts[self._name] = replace(before, task=task_id, started=before.started + 1)
        return is_due

    def _end(self, state: State, detail: str) -> None:
        patiently(lambda: self._job.end(state, detail))
        patiently(self._release)

    def _release(self, postponed: Attempts | None = None, grown: StepGraph | None = None) -> None:
        """A step that is done gives the steps by which the graph has grown, if only none."""
        with self._job.changing(self._broker) as record:
            if record.attempts.get(self._name) == self._record.attempts[self._name]:
                del record.attempts[self._name]
                if postponed:
                    record.attempts[self._name] = postponed
                if grown is not None:
                    record.done.add(self._name)
                    record.grow(grown)


def patiently(action: Callable[[], T]) -> T:
    """Wait for Redis and the work folder, so that a step's work is not lost while one of them restarts."""
    deadline = time.monotonic() + patience()
    while True:
        try:
            return action()
        except (BrokerError, WorkError):
            if time.monotonic() > deadline:
                raise
            time.sleep(GLANCE_SECONDS)


def _cause(error: Exception, step: str) -> str:
    is_expected = isinstance(error, GraphmendError | OSError)
    return str(error) if is_expected else f"{type(error).__name__} in the step {step}: {error}"
