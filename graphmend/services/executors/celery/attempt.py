"""One attempt at a step: whether to make it, and what its outcome means for the job."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from graphmend.graph_schema.errors import GraphmendError, StoreUnavailableError, panics_as_errors
from graphmend.services.executors.celery.environment import patience
from graphmend.services.executors.celery.files import is_locked, locked
from graphmend.services.executors.celery.jobs import Attempts, Job, State
from graphmend.services.executors.celery.logs import described, log
from graphmend.services.executors.celery.workflow import QueuedStep
from graphmend.services.jobs.progress import Progress

MOST_DEATHS = 3
PAUSE_SECONDS = 3


class _JobEnded(Exception):
    pass


class _WhileWanted(Progress):
    """Celery cannot stop a running task safely, so a step looks between its batches whether its job has ended."""

    def __init__(self, job: Job) -> None:
        self._job = job

    @contextmanager
    def stage(self, name: str, steps: int | None = None) -> Iterator[Callable[[], None]]:
        self._check()
        yield self._check

    def _check(self) -> None:
        if self._job.ending:
            raise _JobEnded


def attempt(job: Job, step: QueuedStep) -> None:
    """Do nothing if the step is running, done, or not due."""
    if is_locked(job.lock_of(step)):
        return
    with suppress(FileNotFoundError), locked(job.lock_of(step)):  # a job that has ended has no folder
        if step in job.ready():
            _run(job, step)


def _run(job: Job, step: QueuedStep) -> None:
    from graphmend.services.executors.celery.performing import (
        perform,  # thread pools and drivers must be made after the fork
    )

    before, started = job.attempts(step), time.monotonic()
    facts = {"job": job.id, "step": str(step)}
    if before.unfinished >= MOST_DEATHS:
        cause = f"{MOST_DEATHS} workers died in the step {step}. They may have run out of memory; give them more."
        job.end(State.FAILED, cause)
        log("job failed", logging.ERROR, **facts, error="WorkerDied")
        return
    job.record(step, replace(before, unfinished=before.unfinished + 1))
    log("step started", logging.INFO, **facts)
    try:
        with panics_as_errors():
            summary = perform(job, step, _WhileWanted(job))
    except _JobEnded:
        log("step stopped", logging.INFO, **facts)
    except Exception as error:
        since = before.fault_since or time.time()
        if isinstance(error, StoreUnavailableError) and time.time() - since < patience():
            job.record(
                step, replace(before, fault=str(error), fault_since=since, not_before=time.time() + PAUSE_SECONDS)
            )
            log("step postponed", logging.WARNING, **facts, error=type(error).__name__)
        else:
            is_expected = isinstance(error, GraphmendError | OSError)
            job.end(State.FAILED, str(error) if is_expected else f"{type(error).__name__} in the step {step}: {error}")
            log("job failed", logging.ERROR, **facts, **described(error))
    else:
        log("step done", logging.INFO, **facts, seconds=round(time.monotonic() - started, 3))
        if summary is None:
            job.record(step, Attempts(is_done=True))
        else:
            job.end(State.DONE, summary)
            log("job done", job=job.id)
