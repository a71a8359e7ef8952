"""Running a request at once, in this process."""

import logging
import time
from contextlib import nullcontext
from typing import Any, overload

from graphmend.graph_schema.capacity import give_back
from graphmend.loaders.dataset import Dataset
from graphmend.services.executors.local.helpers import Helpers
from graphmend.services.executors.local.scheduling import run_label_steps
from graphmend.services.jobs import steps
from graphmend.services.jobs.load_step import LoadSummary
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.request import Clean, Impute, Load, Mine, Request
from graphmend.services.jobs.results import Learned, MineResult, Results
from graphmend.services.jobs.step_graph import (
    DECIDE,
    FINISH,
    HOLES,
    PLAN,
    WRITE,
    Stage,
    Step,
    StepGraph,
    assessing,
    steps_by_label,
    steps_in_parts,
    steps_of,
)
from graphmend.services.jobs.workspace import Workspace
from graphmend.services.merges.layer import merge
from graphmend.services.outcome import Outcome

log = logging.getLogger(__name__)
LEAST_HELPED_CELLS = 5_000
"""With fewer, the work is done before a helper that starts only now has done its imports."""


@overload
def run(request: Load, progress: Progress = ...) -> LoadSummary: ...
@overload
def run(request: Mine, progress: Progress = ...) -> MineResult: ...
@overload
def run(
    request: Clean | Impute,
    progress: Progress = ...,
    helpers: Helpers | None = ...,
    dataset: Dataset | None = ...,
    *,
    is_kept: bool = ...,
) -> Outcome: ...
def run(
    request: Request,
    progress: Progress = SILENT,
    helpers: Helpers | None = None,
    dataset: Dataset | None = None,
    *,
    is_kept: bool = True,
) -> Any:
    """Give the result of the last step. `dataset` stands in for the request's sources."""
    results: dict[Step, Any] = {}

    def graph() -> StepGraph:
        return steps_of(request.kind, results.get(PLAN, []), request.kinds, results.get(HOLES, []))

    with Workspace(request, progress, dataset, is_kept=is_kept) as workspace:
        while step := next((step for step in graph() if step not in results), None):
            started = time.monotonic()
            if step.stage.is_by_label:
                results |= _side_by_side(step.stage, workspace, results, helpers)
            else:
                results[step] = steps.perform(step, workspace, results)
            if step == DECIDE:
                results |= {done: None for done in results if done.stage.is_by_label}  # which frees them
            done = "propose and choose" if step.stage in (Stage.PROPOSE, Stage.CHOOSE) else step.stage
            log.info("Step %s took %.1f s", done, time.monotonic() - started)
        result = results[list(graph())[-1]]
        if not isinstance(result, Learned):
            return result
        results.clear()
        try:
            return _run_in_parts(workspace, result)
        except Exception:
            if not workspace.request.is_dry:
                merge(workspace.store())  # the parts work beneath the merges of earlier runs
            raise


def _run_in_parts(workspace: Workspace, learned: Learned) -> Any:
    """One part is in memory at a time."""
    results: Results = {WRITE: learned}
    graph = steps_in_parts(learned.parts)
    for step, needs in graph.items():
        give_back()
        started = time.monotonic()
        results[step] = steps.perform(step, workspace, results)
        log.info("Step %s of part %d took %.1f s", step.stage, step.part + 1, time.monotonic() - started)
        if step.stage is Stage.SAVE:
            results |= {need: None for need in needs if need != WRITE}
    return results[FINISH]


def _side_by_side(stage: Stage, workspace: Workspace, results: Results, helpers: Helpers | None) -> Results:
    """All the steps that assess, or else all those that propose and choose."""
    imputing = steps.imputing_of(workspace, results)
    if helpers is not None and (cells := imputing.context.graph.snapshot.cells) > helpers.most_cells:
        helpers.stop()
    elif helpers is not None and stage is Stage.ASSESS and cells >= LEAST_HELPED_CELLS and results[HOLES]:
        helpers.start()
    if stage is Stage.ASSESS:
        with workspace.progress.stage("Planning"):
            return run_label_steps(imputing, {assessing(field): [] for field in results[HOLES]}, helpers=helpers)
    with workspace.progress.stage("Filling holes", len(results[PLAN])) as advance, helpers or nullcontext():
        return run_label_steps(imputing, steps_by_label(results[PLAN]), advance, helpers)
