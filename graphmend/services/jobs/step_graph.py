"""The order of work. Every executor runs this one graph, and `steps.py` says what each step does.

snapshot -> duplicates -> mine -> errors -> holes -> assess -> plan -> propose -> choose -> decide -> write
                               -> links ------------------------------------------------------------>

Where the graph does not fit in memory, those steps learn on a sample. The job then goes on, for each part of the graph:

write -> read -> ask -> save -> finish
"""

from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from graphmend.graph_schema.model.kinds import Kind
from graphmend.imputer.settings import Engine

if TYPE_CHECKING:  # it brings polars, which `--help` does without
    from graphmend.graph_schema.model.schema import Field


class Stage(StrEnum):
    LOAD = "load"
    SNAPSHOT = "snapshot"
    MINE = "mine"
    DUPLICATES = "duplicates"
    ERRORS = "errors"
    LINKS = "links"
    HOLES = "holes"
    ASSESS = "assess"
    PLAN = "plan"
    PROPOSE = "propose"
    CHOOSE = "choose"
    DECIDE = "decide"
    WRITE = "write"
    READ = "read"
    ASK = "ask"
    SAVE = "save"
    FINISH = "finish"

    @property
    def uses_store(self) -> bool:
        return self in (Stage.LOAD, Stage.SNAPSHOT, Stage.WRITE, Stage.READ, Stage.SAVE, Stage.FINISH)

    @property
    def is_by_label(self) -> bool:
        """Such a stage has many steps, which can run side by side and in any process."""
        return self in (Stage.ASSESS, Stage.PROPOSE, Stage.CHOOSE)


class Step(NamedTuple):
    stage: Stage
    label: str = ""
    property_name: str = ""
    """A network has none, as it is trained for all the properties of its label."""
    engine: Engine | None = None
    part: int = 0

    @property
    def trains_network(self) -> bool:
        return self.engine in (Engine.GIG, Engine.DINI)


class Planned(NamedTuple):
    """A property that has holes to fill."""

    label: str
    property_name: str
    engines: tuple[Engine, ...]
    """Those that propose in steps of their own. The rules otherwise do so within `choose`."""


Plan = list[Planned]
"""The `plan` step makes it, and the job's graph grows by its steps."""
StepGraph = dict[Step, list[Step]]
"""Each step with those that it needs. They come before it, and the order is the best one to start them in."""

LOAD, SNAPSHOT, MINE, HOLES = Step(Stage.LOAD), Step(Stage.SNAPSHOT), Step(Stage.MINE), Step(Stage.HOLES)
PLAN, DECIDE, WRITE, FINISH = Step(Stage.PLAN), Step(Stage.DECIDE), Step(Stage.WRITE), Step(Stage.FINISH)
FINDING = {kind: Step(Stage(kind)) for kind in (Kind.DUPLICATES, Kind.ERRORS, Kind.LINKS)}
"""The one step of each kind but holes."""
HELPED_BY = {Kind.ERRORS: (Kind.DUPLICATES,), Kind.HOLES: (Kind.DUPLICATES, Kind.ERRORS)}
"""What is found of these is evidence for that kind, or keeps cells from being so."""


def steps_of(
    kind: str, plan: Plan, faults: Collection[Kind] = (Kind.HOLES,), holed: Sequence["Field"] = ()
) -> StepGraph:
    """`holed` and `plan` are the results of the steps `holes` and `plan`. The graph grows with each."""
    if kind == "load":
        return {LOAD: []}
    steps: StepGraph = {SNAPSHOT: []}
    if kind != "mine" and Kind.DUPLICATES in faults:  # they need no rules, and are no second witness for one
        steps[FINDING[Kind.DUPLICATES]] = [SNAPSHOT]
    steps[MINE] = [*steps]
    if kind == "mine":
        return steps | {WRITE: [SNAPSHOT, MINE]}

    def needs_of(fault: Kind) -> list[Step]:
        return [MINE, *(FINDING[other] for other in HELPED_BY.get(fault, ()) if other in faults)]

    finding = {step: steps.get(step) or needs_of(fault) for fault, step in FINDING.items() if fault in faults}
    if Kind.HOLES not in faults:
        return steps | finding | {WRITE: [MINE, *finding]}
    by_label = steps_by_label(plan)
    steps |= finding | {HOLES: needs_of(Kind.HOLES)} | {assessing(field): [HOLES] for field in holed}
    steps |= {PLAN: [HOLES, *map(assessing, holed)]} | {step: [PLAN, *needs] for step, needs in by_label.items()}
    chosen = [step for step in by_label if step.stage is Stage.CHOOSE]
    return steps | {DECIDE: [PLAN, *chosen], WRITE: [DECIDE, *finding]}


def assessing(field: "Field") -> Step:
    return Step(Stage.ASSESS, field.label, field.name)


def steps_by_label(plan: Plan) -> StepGraph:
    """The networks take longest, so they start first, and whatever waits for them comes last."""
    choosing = {
        Step(Stage.CHOOSE, label, name): [
            Step(Stage.PROPOSE, label, name if engine is Engine.RULES else "", engine) for engine in engines
        ]
        for label, name, engines in plan
    }
    proposing = [step for needs in choosing.values() for step in needs]
    first = [step for step in proposing if step.trains_network] + [step for step in choosing if not choosing[step]]
    return {step: [] for step in first + proposing} | choosing


def steps_in_parts(parts: int) -> StepGraph:
    """They follow a `write` that gave `Learned`. No part needs another."""
    steps: StepGraph = {}
    for part in range(parts):
        read, ask, save = (Step(stage, part=part) for stage in (Stage.READ, Stage.ASK, Stage.SAVE))
        steps |= {read: [WRITE], ask: [WRITE, read], save: [WRITE, read, ask]}
    return steps | {FINISH: [WRITE, *(step for step in steps if step.stage is Stage.SAVE)]}
