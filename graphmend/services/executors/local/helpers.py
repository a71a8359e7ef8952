"""Further processes that take steps of imputing. On short columns, threads mostly wait for Python's lock.

A command starts them first of all, so that they do their imports while the data is read. No result depends on them:
if one dies or fails, its step is done in this process, where an error is raised as usual.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from graphmend.imputer.settings import Effort, threads
from graphmend.services.executors.local import helper_program
from graphmend.services.jobs.request import Filling
from graphmend.services.verbose import is_verbose

log = logging.getLogger(__name__)
T = TypeVar("T")
MOST_HELPERS = 3
"""Each holds the libraries and the graph once more."""
MOST_CELLS = 2_000_000
"""A larger graph is not copied to them. Work on long columns leaves the lock free anyway."""
MOST_CELLS_TO_REUSE = 10_000_000
"""A run with stored models is so short that having torch imported elsewhere is worth a larger copy."""
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}
LOST = (OSError, EOFError, ValueError, pickle.UnpicklingError)
"""What a pipe raises once its other end is gone, or its own is closed."""


class _Helper:
    """Unlike `multiprocessing`, this does not run the caller's main module again, so any program can start one."""

    def __init__(self) -> None:
        environment = os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        command = [sys.executable, "-P", "-m", helper_program.__name__]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self._sent: object = None

    def call(self, function: Callable[..., T], shared: object, *arguments: object) -> T:
        """It keeps its copy of `shared` between calls."""
        assert self._process.stdin and self._process.stdout
        request = function, None if shared is self._sent else shared, arguments
        pickle.dump(pickle.dumps(request, pickle.HIGHEST_PROTOCOL), self._process.stdin)
        self._process.stdin.flush()
        self._sent = shared
        answer: T = pickle.load(self._process.stdout)
        return answer

    def stop(self) -> None:
        """It holds nothing that must be saved, so neither its imports nor its step are waited for."""
        self._sent = None
        with suppress(*LOST), self._process:
            self._process.kill()


class Helpers:
    """They serve one run. There are none before `start`."""

    def __init__(self, options: Filling | None = None, distances: Path | None = None) -> None:
        reuses = options is not None and options.reuse
        needs_torch = reuses and options is not None and options.effort is not Effort.FAST
        self._warming_up = distances, needs_torch, is_verbose()
        self.most_cells = MOST_CELLS_TO_REUSE if reuses else MOST_CELLS
        self._alive: list[_Helper] = []
        self._free: list[_Helper] = []
        self._changed = threading.Condition()
        self._is_started = self._is_stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __len__(self) -> int:
        return len(self._alive)

    def start(self) -> None:
        """Only the first call counts."""
        count, self._is_started = 0 if self._is_started else _wanted(), True
        with suppress(OSError):
            for _ in range(count):
                self._alive.append(helper := _Helper())
                threading.Thread(target=self._warm_up, args=[helper], daemon=True).start()

    def stop(self) -> None:
        with self._changed:
            stopped, self._alive, self._free, self._is_stopped = self._alive, [], [], True
            self._changed.notify_all()
        for helper in stopped:
            helper.stop()

    def call(self, function: Callable[..., T], shared: object, *arguments: object, waits: bool = False) -> T:
        """Give `function(shared, *arguments)`: from a free helper, or else from here, unless it `waits` for one."""
        with self._changed:
            self._changed.wait_for(lambda: self._free or not self._alive or not waits)
            helper = self._free.pop() if self._free else None
        if helper:
            try:
                return self._use(helper, function, shared, *arguments)
            except LOST:
                if self._is_stopped:
                    raise
        return function(shared, *arguments)

    def _warm_up(self, helper: _Helper) -> None:
        with suppress(*LOST):
            self._use(helper, helper_program.warm_up, None, *self._warming_up)

    def _use(self, helper: _Helper, function: Callable[..., T], *arguments: Any) -> T:
        has_answered = False
        try:
            answer, has_answered = helper.call(function, *arguments), True
            return answer
        finally:
            with self._changed:
                if helper in self._alive and has_answered:
                    self._free.append(helper)
                elif helper in self._alive:
                    log.info("A helper process has ended, so the run goes on without it")
                    self._alive.remove(helper)
                    helper.stop()
                self._changed.notify_all()


def _wanted() -> int:
    if not sys.executable or hasattr(sys, "frozen"):  # there is no interpreter to start
        return 0
    count = min(threads() - 1, MOST_HELPERS)
    if count <= 1 and "GRAPHMEND_MEMORY" not in os.environ:
        return count
    from graphmend.graph_schema import capacity  # slow to import, and the helpers start first

    return min(count, int(capacity.available() // capacity.ROOM_FOR_NETWORKS))
