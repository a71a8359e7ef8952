"""The steps of a job: their order, their tasks and their queues."""

from enum import StrEnum
from typing import NamedTuple

Plan = list[tuple[str, str]]
"""Each engine with each label that it has work on. It is known once the rules are."""
NO_ENGINE = ""
"""In a plan: no engine has work on the label, though its holes must still be decided."""


class Queue(StrEnum):
    MINER = "miner"
    GIG = "gig"
    DINI = "dini"
    STORE = "store"

    @property
    def key(self) -> str:
        """Its name in Redis, which other Celery applications may share."""
        return f"graphmend.{self}"


class Stage(StrEnum):
    LOAD = "load"
    SNAPSHOT = "snapshot"
    MINE = "mine"
    PROPOSE = "propose"
    CHOOSE = "choose"
    DECIDE = "decide"
    WRITE = "write"

    @property
    def task(self) -> str:
        return f"graphmend.step.{self}"


class Step(NamedTuple):
    stage: Stage
    queue: Queue
    part: int = 0
    """For `propose` and `choose`: the entry of the plan that names the engine and the label."""

    def __str__(self) -> str:
        return f"{self.stage}-{self.part}" if self.stage in (Stage.PROPOSE, Stage.CHOOSE) else self.stage.value


def steps_of(kind: str, plan: Plan) -> dict[Step, list[Step]]:
    """Each step, with those that must be done before it."""
    if kind == "load":
        return {Step(Stage.LOAD, Queue.STORE): []}
    snapshot, write = Step(Stage.SNAPSHOT, Queue.STORE), Step(Stage.WRITE, Queue.STORE)
    mine, decide = Step(Stage.MINE, Queue.MINER), Step(Stage.DECIDE, Queue.MINER)
    steps = {snapshot: [], mine: [snapshot]}
    if kind == "mine":
        return steps | {write: [mine]}
    choosers: dict[str, Step] = {}
    choosing: dict[Step, list[Step]] = {}
    for part, (engine, label) in enumerate(plan):
        earlier = choosing.setdefault(choosers.setdefault(label, Step(Stage.CHOOSE, Queue.MINER, part)), [mine])
        if engine != NO_ENGINE:
            step = Step(Stage.PROPOSE, Queue(engine) if engine in (Queue.GIG, Queue.DINI) else Queue.MINER, part)
            steps[step] = [mine]
            earlier.append(step)
    return steps | choosing | {decide: [mine, *choosing], write: [decide]}
