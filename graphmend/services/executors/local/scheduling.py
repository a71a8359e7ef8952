"""Running the steps of all labels side by side, on threads and in the second process."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits

from graphmend.imputer.imputing import Imputing
from graphmend.imputer.settings import threads
from graphmend.services.executors.local.second_process import SecondProcess
from graphmend.services.jobs.label_steps import perform_label_step, take_proposals
from graphmend.services.jobs.step_graph import Plan, Stage, Step, steps_by_label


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
