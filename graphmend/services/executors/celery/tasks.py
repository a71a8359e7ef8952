"""The Celery tasks. Their names are a contract: docs/queue.md lists them."""

import logging
from typing import Any

from celery import Celery, Task

from graphmend.graph_schema.errors import InputError
from graphmend.services.executors.celery.attempt import attempt
from graphmend.services.executors.celery.broker import Broker
from graphmend.services.executors.celery.client import dispatch
from graphmend.services.executors.celery.jobs import JOB_ID, State, WorkFolder
from graphmend.services.executors.celery.logs import log
from graphmend.services.executors.celery.task_arguments import read_request
from graphmend.services.executors.celery.workflow import task_name
from graphmend.services.jobs.request import REQUESTS
from graphmend.services.jobs.step_graph import Stage


def register_tasks(app: Celery, broker: Broker, work: WorkFolder) -> None:
    def take_request(task: Task, *positional: object, **arguments: Any) -> None:
        # The job has the task's id, so the sender can look it up, and a second delivery adds nothing.
        kind, job_id = task.name.rpartition(".")[2], task.request.id if JOB_ID.fullmatch(task.request.id) else None
        try:
            if positional:
                raise InputError(f"{task.name} takes keyword arguments only. docs/queue.md lists them.")
            log("job added", job=work.add(kind, read_request(kind, arguments), job_id).id)
        except InputError as error:
            job = work.add(kind, None, job_id)
            job.end(State.FAILED, str(error))
            log("job failed", logging.ERROR, job=job.id, error=type(error).__name__)
        dispatch(work, broker)

    def take_step(task: Task, job_id: str, part: int = 0) -> None:
        job = work.find(job_id)
        for step in job.steps:
            if (step.task, step.part) == (task.name, part):
                attempt(job, step)
        dispatch(work, broker)

    for kind in REQUESTS:
        app.task(take_request, name=f"graphmend.{kind}", bind=True, shared=False)
    for stage in Stage:
        app.task(take_step, name=task_name(stage), bind=True, shared=False)
