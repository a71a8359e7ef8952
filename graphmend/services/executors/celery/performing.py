"""Doing one queued step: its input comes from the job's folder, and its result goes there."""

from graphmend.graph_schema.model.decision import Status
from graphmend.imputer.context import in_parallel
from graphmend.services.executors.celery.jobs import Job
from graphmend.services.executors.celery.saved_results import SavedResults
from graphmend.services.executors.celery.workflow import QueuedStep, steps_in
from graphmend.services.jobs import steps
from graphmend.services.jobs.label_steps import perform_label_step, take_proposals
from graphmend.services.jobs.load_step import LoadSummary
from graphmend.services.jobs.progress import Progress
from graphmend.services.jobs.request import Request
from graphmend.services.jobs.results import MineResult
from graphmend.services.jobs.step_graph import PLAN, Step, StepGraph
from graphmend.services.jobs.workspace import Workspace
from graphmend.services.outcome import Outcome


def perform(job: Job, queued: QueuedStep, progress: Progress) -> str | None:
    """The last step of a job gives its summary."""
    request, results = job.submission.request, SavedResults(job.folder / "data")
    assert request is not None
    graph = steps_in(queued, request.kind, job.plan, request.kinds)
    with Workspace(request, progress) as workspace:
        if queued.stage.is_by_label:
            _perform_side_by_side(graph, workspace, results)
            return None
        [step] = graph
        result = steps.perform(step, workspace, results)
    if queued == list(job.steps)[-1]:
        return _summary(request, result)
    results.save(step, result)
    if step == PLAN:
        job.set_plan(result)
    return None


def _perform_side_by_side(graph: StepGraph, workspace: Workspace, results: SavedResults) -> None:
    def perform_and_save(step: Step) -> None:
        proposed = take_proposals(step, graph[step], results.__getitem__)
        results.save(step, perform_label_step(imputing, step, proposed))

    with workspace.progress.stage("Filling holes", len(graph)) as advance:
        imputing = steps.imputing_of(workspace, results)
        for _ in in_parallel(perform_and_save, graph):
            advance()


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
