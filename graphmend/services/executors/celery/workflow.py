"""The graph of steps as the queue runs it: the steps of one stage, engine and label go to a worker together."""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from graphmend.graph_schema.model.kinds import Kind
from graphmend.services.jobs.step_graph import Plan, Stage, Step, StepGraph, steps_of


class Queue(StrEnum):
    MINER = "miner"
    GIG = "gig"
    DINI = "dini"
    STORE = "store"

    @property
    def key(self) -> str:
        """Its name in Redis, which other Celery applications may share."""
        return f"graphmend.{self}"


class QueuedStep(NamedTuple):
    stage: Stage
    queue: Queue
    part: int = 0
    """Its number among those of its stage. A message names no label, as that is the user's text."""

    @property
    def task(self) -> str:
        return task_name(self.stage)

    def __str__(self) -> str:
        return f"{self.stage}-{self.part}" if self.stage.is_by_label else self.stage.value


def task_name(stage: Stage) -> str:
    return f"graphmend.step.{stage}"


def queued_steps(kind: str, plan: Plan, faults: Collection[Kind] = (Kind.HOLES,)) -> dict[QueuedStep, list[QueuedStep]]:
    """Each with those that must be done before it."""
    graph = steps_of(kind, plan, faults)
    queued = _as_queued(graph)
    earlier: dict[QueuedStep, list[QueuedStep]] = {step: [] for step in queued.values()}
    for step, needs in graph.items():
        earlier[queued[step]] += map(queued.__getitem__, needs)
    return {step: list(dict.fromkeys(needs)) for step, needs in earlier.items()}


def steps_in(queued: QueuedStep, kind: str, plan: Plan, faults: Collection[Kind]) -> StepGraph:
    graph = steps_of(kind, plan, faults)
    return {step: graph[step] for step, found in _as_queued(graph).items() if found == queued}


def _as_queued(graph: StepGraph) -> dict[Step, QueuedStep]:
    parts: dict[Stage, dict[object, int]] = {stage: {} for stage in Stage}
    queued = {}
    for step in graph:
        part = parts[step.stage].setdefault((step.engine, step.label), len(parts[step.stage]))
        queued[step] = QueuedStep(step.stage, _queue_of(step), part)
    return queued


def _queue_of(step: Step) -> Queue:
    if step.trains_network:
        return Queue(str(step.engine))
    return Queue.STORE if step.stage.uses_store else Queue.MINER
