"""The graph of steps as a Celery workflow.

The graph grows while a job runs, so the task `advance` replaces itself with the part that is known, and comes again
at its end:

    chain(snapshot, duplicates, mine, advance)
    chord([chain(errors, holes), links], advance)
    chord([assess, assess, ...], advance)
    ...
    chord([chain(read, ask, save), chain(read, ask, save), ...], advance)
"""

from collections import defaultdict
from enum import StrEnum
from math import ceil
from typing import TYPE_CHECKING

from graphmend.services.executors.celery.record import Record
from graphmend.services.jobs.step_graph import HOLES, PLAN, Stage, Step

if TYPE_CHECKING:
    from celery import Celery, Signature

ADVANCE = "graphmend.advance"
"""The task's name, and that of its queue, which every worker serves."""
STEPS_PER_THREAD = 3
"""For each further thread of a worker. With fewer, its threads would often wait for the slowest step of a task."""


class Queue(StrEnum):
    MINER = "miner"
    GIG = "gig"
    DINI = "dini"
    STORE = "store"

    @property
    def key(self) -> str:
        """Its name in Redis, which other Celery applications may share."""
        return f"graphmend.{self}"


def queue_of(step: Step) -> Queue:
    if step.trains_network:
        return Queue(str(step.engine))
    return Queue.STORE if step.stage.uses_store else Queue.MINER


def task_name(stage: Stage) -> str:
    return f"graphmend.step.{stage}"


def advancing(app: "Celery", job_id: str) -> "Signature":
    return app.signature(ADVANCE, [job_id], queue=ADVANCE, immutable=True, ignore_result=True)


def workflow(app: "Celery", job_id: str, record: Record, miner_threads: list[int]) -> "Signature":
    """From the steps that are due. `miner_threads` has the threads of each process that serves that queue."""
    from celery import chain, chord

    def task(*names: str) -> "Signature":
        step = record.steps[names[0]]
        return app.signature(task_name(step.stage), [job_id, *names], queue=queue_of(step).key, immutable=True)

    tasks, short = [], []
    for names in _chains(record):
        if len(names) > 1:
            tasks.append(chain(*map(task, names), app=app))
        elif (step := record.steps[names[0]]).stage.is_by_label and not step.trains_network:
            short += names
        else:
            tasks.append(task(*names))
    # A worker with several threads gets several of these in one task.
    size = 1 + STEPS_PER_THREAD * (min(miner_threads, default=1) - 1)
    count = min(len(short), max(len(miner_threads), ceil(len(short) / size)))
    tasks += [task(*short[first::count]) for first in range(count)]
    return tasks[0] | advancing(app, job_id) if len(tasks) == 1 else chord(tasks, advancing(app, job_id), app=app)


def _chains(record: Record) -> list[list[str]]:
    """Each step that is due, and then the next for as long as exactly one can follow."""
    followers = defaultdict(list)
    for name, needs in record.needs.items():
        for need in needs:
            followers[need].append(name)
    chains = [[name] for name in record.due]
    for names in chains:
        while record.steps[names[-1]] not in (HOLES, PLAN):  # what follows those is not known yet
            done = record.done.union(names)
            freed = [name for name in followers[names[-1]] if done.issuperset(record.needs[name])]
            if len(freed) != 1:
                break
            names += freed
    return chains
