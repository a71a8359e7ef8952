"""A second process that takes steps of imputing. On short columns, threads mostly wait for Python's lock.

A command starts it first of all, so that it does its imports while the data is read. No result depends on it.
"""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from graphmend.graph_schema.errors import GraphmendError, panics_as_errors
from graphmend.imputer.settings import Effort, threads
from graphmend.services.jobs.request import Filling
from graphmend.services.verbose import is_verbose, start_verbose_log

T = TypeVar("T")
COLLECT_AFTER = 200_000
"""Objects. By default, a quarter of the time that imports take goes into collecting garbage."""
MOST_CELLS = 2_000_000
"""A larger graph is not copied to the process. Work on long columns leaves the lock free anyway."""
MOST_CELLS_TO_REUSE = 10_000_000
"""A run with stored models is so short that having torch imported elsewhere is worth a larger copy."""


class SecondProcess:
    """A pool of one process, which serves one run."""

    def __init__(self, options: Filling, distances: Path | None) -> None:
        os.environ["PYTHONSAFEPATH"] = "1"  # or a file in the current folder could stand in for one of Python's modules
        others = set(multiprocessing.active_children())
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start)
        self._warmed_up = self._pool.submit(_warm_up, options, distances, is_verbose())
        self._processes = set(multiprocessing.active_children()) - others
        # While this end of the pipe is open, the pool waits for ever for the rest of a killed process's answer.
        self._pool._result_queue._writer.close()  # type: ignore[attr-defined]
        self._sent: object = None
        self.most_cells = MOST_CELLS_TO_REUSE if options.reuse else MOST_CELLS

    def call(self, function: Callable[..., T], shared: object, *arguments: object) -> T:
        """Give `function(shared, *arguments)`. The process keeps its copy of `shared` between calls."""
        try:
            answer = self._pool.submit(_call, function, None if shared is self._sent else shared, arguments)
            self._sent = shared
            self._warmed_up.result()
            return answer.result()
        except BrokenProcessPool as error:
            raise GraphmendError(
                "graphmend's second process was ended, most likely for lack of memory. "
                "With GRAPHMEND_THREADS=1 there is none."
            ) from error

    def stop(self) -> None:
        """It holds nothing that must be saved, so neither its imports nor its step are waited for."""
        for process in self._processes:
            process.kill()
        self._pool.shutdown()
        self._sent = None


@contextmanager
def second_process(options: Filling, distances: Path | None) -> Iterator[SecondProcess | None]:
    """Only a program that owns its process may call this, as the second one imports the main module again."""
    started = None
    if threads() > 1 and _has_room():
        with suppress(OSError, NotImplementedError):  # a pool needs shared memory, which some containers lack
            started = SecondProcess(options, distances)
    try:
        yield started
    finally:
        if started:
            started.stop()


def _has_room() -> bool:
    """It holds the libraries a second time."""
    if "GRAPHMEND_MEMORY" not in os.environ:
        return True
    from graphmend.graph_schema.capacity import has_room_for_networks  # slow to import, and the process starts first

    return has_room_for_networks()


# The rest runs in the second process.
_shared: object = None


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command ends this process
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(COLLECT_AFTER)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _warm_up(options: Filling, distances: Path | None, verbose: bool) -> None:
    if verbose:
        start_verbose_log()
    import_module("graphmend.services.jobs.label_steps")
    import_module("lightgbm")
    if options.reuse and options.effort is not Effort.FAST:
        import_module("torch")
    if distances:
        import_module("graphmend.rule_miner.matching.distances").register_file(distances)


def _call(function: Callable[..., T], sent: object, arguments: tuple[Any, ...]) -> T:
    global _shared
    _shared = sent or _shared
    with panics_as_errors():
        return function(_shared, *arguments)
