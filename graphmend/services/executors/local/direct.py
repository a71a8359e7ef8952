"""Running a request at once, in this process."""

import logging
import time
from typing import Any, overload

from graphmend.graph_schema.capacity import give_back
from graphmend.loaders.dataset import Dataset
from graphmend.services.executors.local.scheduling import run_label_steps
from graphmend.services.executors.local.second_process import SecondProcess
from graphmend.services.jobs import steps
from graphmend.services.jobs.load_step import LoadSummary
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.request import Clean, Impute, Load, Mine, Request
from graphmend.services.jobs.results import Learned, MineResult, Results
from graphmend.services.jobs.step_graph import FINISH, PLAN, WRITE, Stage, Step, StepGraph, steps_in_parts, steps_of
from graphmend.services.jobs.workspace import Workspace
from graphmend.services.outcome import Outcome

log = logging.getLogger(__name__)


@overload
def run(request: Load, progress: Progress = ...) -> LoadSummary: ...
@overload
def run(request: Mine, progress: Progress = ...) -> MineResult: ...
@overload
def run(
    request: Clean | Impute,
    progress: Progress = ...,
    second: SecondProcess | None = ...,
    dataset: Dataset | None = ...,
    *,
    is_kept: bool = ...,
) -> Outcome: ...
def run(
    request: Request,
    progress: Progress = SILENT,
    second: SecondProcess | None = None,
    dataset: Dataset | None = None,
    *,
    is_kept: bool = True,
) -> Any:
    """Give the result of the last step. `dataset` stands in for the request's sources."""
    results: dict[Step, Any] = {}

    def graph() -> StepGraph:
        return steps_of(request.kind, results.get(PLAN, []), request.kinds)

    with Workspace(request, progress, dataset, is_kept=is_kept) as workspace:
        while step := next((step for step in graph() if step not in results), None):
            started = time.monotonic()
            if step.stage.is_by_label:
                results |= _fill_holes(workspace, results, second)
            else:
                results[step] = steps.perform(step, workspace, results)
                results |= {need: None for need in graph()[step] if need.stage.is_by_label}  # which frees them
            done = "propose and choose" if step.stage.is_by_label else step.stage
            log.info("Step %s took %.1f s", done, time.monotonic() - started)
        result = results[list(graph())[-1]]
        if not isinstance(result, Learned):
            return result
        results.clear()
        return _run_in_parts(workspace, result)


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


def _fill_holes(workspace: Workspace, results: Results, second: SecondProcess | None) -> dict[Step, Any]:
    plan = results[PLAN]
    with workspace.progress.stage("Filling holes", len(plan)) as advance:
        return run_label_steps(steps.imputing_of(workspace, results), plan, advance, second)
