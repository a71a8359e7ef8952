"""How far a job has come: its steps, those that are done, and the attempts at the others."""

import hashlib

import msgspec
from msgspec import Struct

from graphmend.services.jobs.step_graph import Stage, Step, StepGraph


def name_of(step: Step) -> str:
    """For messages and logs. It shows no label, as that is the user's text."""
    if step.stage in (Stage.READ, Stage.ASK, Stage.SAVE):
        return f"{step.stage}-{step.part + 1}"
    if not step.stage.is_by_label:
        return step.stage.value
    return f"{step.stage}-{hashlib.sha256(msgspec.json.encode(step)).hexdigest()[:12]}"


class Attempts(Struct, frozen=True):
    task: str = ""
    """The id of the Celery task that is running the step."""
    started: int = 0
    deaths: int = 0
    fault: str = ""
    fault_since: float | None = None


class Record(Struct):
    """A step goes by its name here."""

    shares_store: bool
    """Whether steps can have the store open together. The embedded store allows one."""
    has_turn: bool = False
    steps: dict[str, Step] = msgspec.field(default_factory=dict)
    needs: dict[str, list[str]] = msgspec.field(default_factory=dict)
    done: set[str] = msgspec.field(default_factory=set)
    attempts: dict[str, Attempts] = msgspec.field(default_factory=dict)

    def grow(self, graph: StepGraph) -> None:
        for step, needs in graph.items():
            self.steps[name_of(step)], self.needs[name_of(step)] = step, list(map(name_of, needs))

    @property
    def running(self) -> list[str]:
        return [name for name, attempts in self.attempts.items() if attempts.task]

    @property
    def ready(self) -> list[str]:
        """The steps that are neither done nor running, and have all that they need."""
        begun = self.done.union(self.running)
        return [name for name, needs in self.needs.items() if name not in begun and self.done.issuperset(needs)]

    @property
    def due(self) -> list[str]:
        """Those of them that can start now."""
        is_in_use = not self.shares_store and any(self.steps[name].stage.uses_store for name in self.running)
        return [name for name in self.ready if not (is_in_use and self.steps[name].stage.uses_store)]
