"""Submitting, following and cancelling jobs."""

import time
from collections.abc import Iterator
from contextlib import suppress

from graphmend.graph_schema.errors import GraphmendError, InputError
from graphmend.services.executors.celery.attempt import patiently
from graphmend.services.executors.celery.broker import Broker, BrokerError
from graphmend.services.executors.celery.jobs import Job, State, add_job, new_id
from graphmend.services.executors.celery.work import WorkFolder
from graphmend.services.jobs.request import Request

ENDED = (State.DONE, State.FAILED, State.CANCELLED)


def identity_of(work: WorkFolder, broker: Broker) -> str:
    """The same for all who reach this folder, under whichever name."""
    with broker.lock("identity"):
        if not (identity := work.get("identity.json", str, "")):
            work.make()
            work.put("identity.json", identity := new_id())
    return identity


def submit(work: WorkFolder, broker: Broker, request: Request) -> Job:
    workers, identity = broker.workers(), identity_of(work, broker)
    if workers and identity not in {worker.folder for worker in workers}:
        raise InputError(f"The workers do not use the work folder {work.url}. Set GRAPHMEND_WORK to theirs.")
    job = add_job(work, request.kind, request, new_id())
    with suppress(BrokerError):  # the watch starts it once Redis is back
        broker.advance(job.id)
    return job


def follow(job: Job) -> Iterator[tuple[State, str]]:
    """Give each change of the job's status, until it has ended."""
    yield (last := job.status())
    while last[0] not in ENDED:
        time.sleep(0.2)
        if (status := patiently(job.status)) != last:
            yield (last := status)
    job.clear_if_over()  # whoever waits for a job finds its data gone


def cancel(job: Job) -> None:
    if ending := job.ending:
        raise InputError(f"Job {job.id} is {ending.state} already, so there is nothing to cancel.")
    job.end(State.CANCELLED, "Whatever it had written stays, and `graphmend undo` takes it back.")
    with suppress(GraphmendError):  # cancelling needs no Redis
        if not job.clear_if_over() and not Broker().workers():  # its steps have died, and nobody is left to notice
            job.work.remove(job.folder)


def retry(broker: Broker, job: Job) -> Job:
    """A new job with the same request. It starts from a new snapshot, since the graph has moved on."""
    if (state := job.status()[0]) not in (State.FAILED, State.CANCELLED):
        raise InputError(f"Job {job.id} is {state}. Only a failed or cancelled job can be retried.")
    if job.submission.request is None:
        raise InputError(f"The arguments of job {job.id} were refused. Correct them, and send it again.")
    return submit(job.work, broker, job.submission.request)
