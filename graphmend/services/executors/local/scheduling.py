"""Running the steps of all labels side by side, on threads and in helper processes."""

import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits

from graphmend.graph_schema.capacity import give_back
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.imputer.imputing import Imputed, Imputing
from graphmend.imputer.models import Models
from graphmend.imputer.settings import Settings, threads
from graphmend.services.executors.local.helpers import Helpers
from graphmend.services.jobs.label_steps import decide_all, fields_for, perform_label_step, plan_of, take_proposals
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.step_graph import Stage, Step, StepGraph, steps_by_label
from graphmend.services.prepared_graph import PreparedGraph


def fill_holes(
    prepared: PreparedGraph,
    rules: list[RuleRecord],
    settings: Settings,
    progress: Progress = SILENT,
    models: Models | None = None,
) -> Imputed:
    """The steps from `propose` to `decide` alone, for a graph in memory. It fits only what `models` lack."""
    imputing = Imputing(prepared.context(rules, settings, models))
    with progress.stage("Filling holes", len(plan := plan_of(imputing))) as advance:
        imputed = decide_all(imputing, plan, run_label_steps(imputing, steps_by_label(plan), advance))
    del imputing
    give_back(prepared.snapshot.cells)
    return imputed


def run_label_steps(
    imputing: Imputing,
    graph: StepGraph,
    on_property: Callable[[], None] = lambda: None,
    helpers: Helpers | None = None,
) -> dict[Step, Any]:
    """The helpers train the networks, one each at a time. Then they take any step."""
    helping, futures = helpers or Helpers(), dict[Step, Future[Any]]()
    networks = [step for step in graph if step.trains_network]

    def perform(step: Step) -> Any:
        proposed = take_proposals(step, graph[step], lambda need: futures[need].result())
        untrained = sum(not futures[of].done() for of in networks) if not step.trains_network else 0
        if untrained >= len(helping):  # no helper is to spare
            return perform_label_step(imputing, step, proposed)
        assessments = {field: imputing.assess(field) for field in fields_for(step, imputing)}
        waits = step.trains_network and "torch" not in sys.modules  # which this process is then spared
        return helping.call(perform_label_step, imputing, step, proposed, assessments, waits=waits)

    # A step gets one thread, so that results do not depend on the number of cores.
    with threadpool_limits(1, "blas"):
        trainers, others = ThreadPoolExecutor(len(helping) or 1), ThreadPoolExecutor(threads())
        try:
            futures |= {step: trainers.submit(perform, step) for step in networks}
            # They start in the graph's order, so a step waits only for those that have started.
            for step in (step for step in graph if not step.trains_network):
                futures[step] = others.submit(perform, step)
            for step in (step for step in graph if step.stage is not Stage.PROPOSE):
                futures[step].result()
                on_property()
        except BaseException:
            for future in futures.values():
                future.cancel()
            helping.stop()
            raise
        finally:
            trainers.shutdown()
            others.shutdown()
    return {step: future.result() for step, future in futures.items()}
