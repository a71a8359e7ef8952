"""Doing one queued step: its input comes from the job's folder, and its result goes there."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from graphmend.graph_schema.model.decision import Status
from graphmend.services.executors.celery.jobs import Job
from graphmend.services.executors.celery.record import Record
from graphmend.services.executors.celery.saved_results import SavedResults
from graphmend.services.jobs import steps
from graphmend.services.jobs.label_steps import perform_label_step, take_proposals
from graphmend.services.jobs.load_step import LoadSummary
from graphmend.services.jobs.progress import Progress
from graphmend.services.jobs.request import Request
from graphmend.services.jobs.results import Learned, MineResult
from graphmend.services.jobs.step_graph import HOLES, PLAN, Stage, Step, StepGraph, steps_in_parts, steps_of
from graphmend.services.jobs.workspace import Workspace
from graphmend.services.outcome import Outcome

IDLE_SECONDS = 60
"""After this long without a step, a process lets go of the job that it had in memory."""
_kept: dict[object, tuple[SavedResults, Workspace]] = {}
"""That job, so that a process reads and encodes the snapshot once for all its steps."""
_timers: list[threading.Timer] = []
_opening = threading.Lock()


def perform(job: Job, name: str, record: Record, progress: Progress) -> StepGraph | str:
    """Give the steps by which the graph has grown, or the summary if this was the job's last."""
    request, step = job.submission.request, record.steps[name]
    assert request is not None
    with Workspace(request, progress) as workspace, _remembering(job, step, workspace) as results:
        if step.stage in (Stage.READ, Stage.SAVE):
            workspace.output = None  # they write no file, and its lock would keep them from running together
        if step.stage.is_by_label:
            needs = [record.steps[need] for need in record.needs[name]]
            proposed = take_proposals(step, needs, lambda need: dict(results[need]))
            result: Any = perform_label_step(steps.assessed_imputing(step, workspace, results), step, proposed)
        else:
            result = steps.perform(step, workspace, results)
    if step.stage.uses_store and isinstance(result, LoadSummary | MineResult | Outcome):
        return _summary(request, result)
    with progress.stage("Saving"):
        results.save(step, result)
    if isinstance(result, Learned):
        return steps_in_parts(result.parts)
    if step == HOLES:
        return steps_of(request.kind, [], request.kinds, result)
    return steps_of(request.kind, result, request.kinds, results[HOLES]) if step == PLAN else {}


@contextmanager
def _remembering(job: Job, step: Step, workspace: Workspace) -> Iterator[SavedResults]:
    key, is_apart = (job.id, job.submission.submitted), step.stage.uses_store or step.stage is Stage.ASK
    with _opening:
        while _timers:
            _timers.pop().cancel()
        if key not in _kept or is_apart:
            _kept.clear()
        results, earlier = _kept.get(key, (SavedResults(job), workspace))
        workspace.imputing, _kept[key] = earlier.imputing, (results, workspace)
        if step.stage.is_by_label:  # before the task's other threads would each make their own
            steps.imputing_of(workspace, results)
    try:
        yield results
    finally:
        for used in (used for used in list(results) if used.property_name and used.stage is not Stage.ASSESS):
            results.pop(used, None)  # only one step needs it
        if is_apart or step.stage is Stage.DECIDE:
            _kept.clear()
        with _opening:
            _timers.append(timer := threading.Timer(IDLE_SECONDS, _kept.clear))
            timer.daemon = True
            timer.start()


def _summary(request: Request, result: LoadSummary | MineResult | Outcome) -> str:
    if isinstance(result, LoadSummary):
        return " ".join([f"The store holds {result.nodes:,} rows.", *result.notes])
    if isinstance(result, MineResult):
        return f"Stored {len(result.rules):,} rules."
    statuses = result.decisions["status"]
    counts = ", ".join(f"{(statuses == s).sum():,} {s}" for s in (Status.APPLIED, Status.SUGGESTED, Status.SKIPPED))
    name = "Dry run" if request.is_dry else f"Run {result.run.id}"
    holes = [f"of {len(statuses):,} holes, {counts}."] if result.looked_for_holes else []
    return " ".join([f"{name}:", *holes, *(listed.headline for listed in result.listed.values())])
