"""The Celery tasks. Their names are a contract: docs/queue.md lists them."""

import logging
from typing import Any

from celery import Celery, Task

from graphmend.graph_schema.errors import InputError
from graphmend.services.executors.celery.attempt import Attempt, patiently
from graphmend.services.executors.celery.broker import Broker
from graphmend.services.executors.celery.jobs import JOB_ID, Job, State, add_job, jobs_in_turn, new_id
from graphmend.services.executors.celery.logs import log
from graphmend.services.executors.celery.task_arguments import read_request
from graphmend.services.executors.celery.work import WorkFolder
from graphmend.services.executors.celery.workflow import ADVANCE, Queue, task_name, workflow
from graphmend.services.jobs.request import REQUESTS
from graphmend.services.jobs.step_graph import Stage


def register_tasks(app: Celery, broker: Broker, work: WorkFolder) -> None:
    def take_request(task: Task, *positional: object, **arguments: Any) -> None:
        # The job has the task's id, so the sender can look it up, and a second delivery adds nothing.
        kind = task.name.rpartition(".")[2]
        job_id = task.request.id if JOB_ID.fullmatch(task.request.id) else new_id()
        try:
            if positional:
                raise InputError(f"{task.name} takes keyword arguments only. docs/queue.md lists them.")
            request = read_request(kind, arguments)
        except InputError as error:
            cause = str(error)
            patiently(lambda: add_job(work, kind, None, job_id).end(State.FAILED, cause))
            log("job failed", logging.ERROR, job=job_id, error=type(error).__name__)
        else:
            patiently(lambda: add_job(work, kind, request, job_id))
            log("job added", job=job_id)
            broker.advance(job_id)

    def advance(task: Task, job_id: str) -> None:
        job = Job(work, job_id)
        if job.ending:
            if (following := jobs_in_turn(work).get(job.location, job)).id != job.id:
                broker.advance(following.id)
            return
        with job.changing(broker) as record:
            record.has_turn = record.has_turn or job.id in (first.id for first in jobs_in_turn(work).values())
        if record.has_turn and record.due:
            miners = [up for up in broker.workers() if Queue.MINER in up.queues]
            task.replace(workflow(app, job.id, record, [up.threads for up in miners for _ in range(up.concurrency)]))

    def take_steps(task: Task, job_id: str, *names: str) -> None:
        from graphmend.graph_schema.capacity import trim
        from graphmend.imputer.context import in_parallel  # thread pools and drivers must be made after the fork

        job, task_id = Job(work, job_id), task.request.id
        each = in_parallel if Stage(task.name.rpartition(".")[2]).is_by_label else map
        pauses = list(each(lambda name: Attempt(job, name, broker).make(task_id), names))
        trim()  # or a worker would grow from job to job
        for pause in (pause for pause in pauses if pause is not None):
            task.retry(countdown=pause)

    app.task(advance, name=ADVANCE, bind=True, shared=False, ignore_result=True)
    for kind in REQUESTS:
        app.task(take_request, name=f"graphmend.{kind}", bind=True, shared=False, ignore_result=True)
    for stage in Stage:
        app.task(take_steps, name=task_name(stage), bind=True, shared=False, max_retries=None)
