"""Submitting, following and cancelling jobs."""

import time
from collections.abc import Iterator
from contextlib import suppress

from graphmend.graph_schema.errors import InputError
from graphmend.services.executors.celery.broker import Broker, BrokerError
from graphmend.services.executors.celery.jobs import Job, State, WorkFolder
from graphmend.services.jobs.request import Request

ENDED = (State.DONE, State.FAILED, State.CANCELLED)


def submit(work: WorkFolder, broker: Broker, request: Request) -> Job:
    workers = broker.workers()
    if workers and work.identity not in {worker.folder for worker in workers}:
        raise InputError(f"The workers do not use the work folder {work.root}. Set GRAPHMEND_WORK to theirs.")
    job = work.add(request.kind, request)
    dispatch(work, broker)
    return job


def dispatch(work: WorkFolder, broker: Broker) -> None:
    with suppress(BrokerError):  # the workers send whatever is due once Redis is back
        broker.send(work.due())


def follow(job: Job) -> Iterator[tuple[State, str]]:
    """Give each change of the job's status, until it has ended."""
    last = None
    while last is None or last[0] not in ENDED:
        if (status := job.status()) != last:
            yield (last := status)
        else:
            time.sleep(0.1)
    WorkFolder(job.root).due()  # whoever waits for a job finds its data gone


def cancel(work: WorkFolder, job: Job) -> None:
    if ending := job.ending:
        raise InputError(f"Job {job.id} is {ending.state} already, so there is nothing to cancel.")
    job.end(State.CANCELLED, "Whatever it had written stays, and `graphmend undo` takes it back.")
    work.due()


def retry(work: WorkFolder, broker: Broker, job: Job) -> Job:
    """A new job with the same request. It starts from a new snapshot, since the graph has moved on."""
    if (state := job.status()[0]) not in (State.FAILED, State.CANCELLED):
        raise InputError(f"Job {job.id} is {state}. Only a failed or cancelled job can be retried.")
    if job.submission.request is None:
        raise InputError(f"The arguments of job {job.id} were refused. Correct them, and send it again.")
    return submit(work, broker, job.submission.request)
