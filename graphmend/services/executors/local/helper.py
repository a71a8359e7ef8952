"""A second process that takes steps of imputing. On short columns, threads mostly wait for Python's lock.

A command starts it first of all, so that it does its imports while the data is read. No result depends on it.
"""

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from graphmend.graph_schema.errors import GraphmendError, panics_as_errors
from graphmend.imputer.settings import Effort, Settings, threads

T = TypeVar("T")
COLLECT_AFTER = 200_000
"""Objects. By default, a quarter of the time that imports take goes into collecting garbage."""
MOST_CELLS = 2_000_000
"""A larger graph is not copied to the process. Work on long columns leaves the lock free anyway."""
MOST_CELLS_TO_REUSE = 10_000_000
"""A run with stored models is so short that having torch imported elsewhere is worth a larger copy."""


class Wanted(NamedTuple):
    """What a command knows of its run before it has read anything."""

    settings: Settings
    reuse: bool
    distances: Path | None


class Helper:
    def __init__(self, wanted: Wanted) -> None:
        processes = multiprocessing.get_context("spawn")
        self._connection, theirs = processes.Pipe()
        self._process = processes.Process(target=_serve, args=(theirs, wanted), daemon=True)
        self._process.start()
        theirs.close()
        self._subject: object = None
        self.most_cells = MOST_CELLS_TO_REUSE if wanted.reuse else MOST_CELLS

    def call(self, step: Callable[..., T], subject: object, *arguments: object) -> T:
        """Give `step(subject, *arguments)`. The process keeps its copy of the subject between calls."""
        try:
            self._connection.send((step, None if subject is self._subject else subject, arguments))
            self._subject = subject
            answer: T | Exception = self._connection.recv()
        except (EOFError, OSError) as error:
            raise GraphmendError(
                "graphmend's second process was ended, most likely for lack of memory. "
                "With GRAPHMEND_THREADS=1 there is none."
            ) from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def stop(self) -> None:
        self._process.kill()


_started: list[Helper] = []


def start(wanted: Wanted) -> None:
    """Only a program that owns its process may call this: the helper imports the main module again."""
    if threads() > 1:
        os.environ["PYTHONSAFEPATH"] = "1"  # or a file in the current folder could stand in for one of Python's modules
        _started.append(Helper(wanted))
    _import_lightgbm_alone(wanted)


def take(cells: int) -> Helper | None:
    """The process that was started, for one run on a graph of this size."""
    helper = _started.pop() if _started else None
    if helper and cells > helper.most_cells:
        helper.stop()
        return None
    return helper


def _import_lightgbm_alone(wanted: Wanted) -> None:
    """It imports scikit-learn if it can, only to offer wrappers. That is a sixth of a run that grows no forest."""
    if (wanted.reuse or not wanted.settings.budget.forest_trees) and "sklearn" not in sys.modules:
        sys.modules["sklearn"] = None  # type: ignore[assignment]
        import_module("lightgbm")
        del sys.modules["sklearn"]


def _serve(connection: Connection, wanted: Wanted) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command ends this process
    gc.set_threshold(COLLECT_AFTER)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    _import_lightgbm_alone(wanted)
    import_module("graphmend.imputer.imputing")
    import_module("lightgbm")
    if wanted.reuse and wanted.settings.effort is not Effort.FAST:
        import_module("torch")
    if wanted.distances:
        import_module("graphmend.rule_miner.matching.distances").register_file(wanted.distances)
    subject: Any = None
    with suppress(EOFError, ConnectionError):
        while True:
            step, sent, arguments = connection.recv()
            subject = sent or subject
            try:
                with panics_as_errors():
                    connection.send(step(subject, *arguments))
            except Exception as error:
                connection.send(error)
