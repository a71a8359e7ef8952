"""Running the steps of all labels side by side, on threads and in the second process."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits

from graphmend.graph_schema.capacity import give_back
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.imputer.imputing import Imputed, Imputing
from graphmend.imputer.models import Models
from graphmend.imputer.settings import Settings, threads
from graphmend.services.executors.local.second_process import SecondProcess
from graphmend.services.jobs.label_steps import decide_all, perform_label_step, plan_of, take_proposals
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.step_graph import Plan, Stage, Step, steps_by_label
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
    with progress.stage("Filling holes", len(imputing.fields)) as advance:
        plan = plan_of(imputing)
        imputed = decide_all(imputing, plan, run_label_steps(imputing, plan, advance))
    del imputing
    give_back(prepared.snapshot.cells)
    return imputed


def run_label_steps(
    imputing: Imputing, plan: Plan, on_property: Callable[[], None], second: SecondProcess | None = None
) -> dict[Step, Any]:
    """The networks train one after another, in the second process if there is one. Then it takes any step."""
    if second and imputing.context.graph.snapshot.cells > second.most_cells:
        second.stop()
        second = None
    graph, futures = steps_by_label(plan), dict[Step, Future[Any]]()
    second_is_busy = threading.Lock()

    def perform(step: Step) -> Any:
        proposed = take_proposals(step, graph[step], lambda need: futures[need].result())
        if second and step.trains_network:
            return second.call(perform_label_step, imputing, step, proposed)
        if second and second_is_busy.acquire(blocking=False):
            try:
                return second.call(perform_label_step, imputing, step, proposed)
            finally:
                second_is_busy.release()
        return perform_label_step(imputing, step, proposed)

    # A step gets one thread, so that results do not depend on the number of cores.
    with threadpool_limits(1, "blas"):
        trainer, others = ThreadPoolExecutor(1), ThreadPoolExecutor(threads())
        try:
            if networks := [step for step in graph if step.trains_network]:
                second_is_busy.acquire()
                futures |= {step: trainer.submit(perform, step) for step in networks}
                trainer.submit(second_is_busy.release)
            # They start in the graph's order, so a step waits only for those that have started.
            for step in (step for step in graph if not step.trains_network):
                futures[step] = others.submit(perform, step)
            for step in (step for step in graph if step.stage is Stage.CHOOSE):
                futures[step].result()
                on_property()
        finally:
            for future in futures.values():
                future.cancel()
            if second:
                second.stop()
            trainer.shutdown()
            others.shutdown()
    return {step: future.result() for step, future in futures.items()}
