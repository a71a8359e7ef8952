"""A second process for the networks. In a thread they would share Python's lock with the rules, and leave a core idle.

A command starts it first of all, so that it imports torch while the data is read. The result is the same without it.
"""

import gc
import multiprocessing
import os
import signal
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphmend.graph_schema.errors import GraphmendError

if TYPE_CHECKING:
    from graphmend.imputer.context import Context

COLLECT_AFTER = 200_000
"""Objects. By default, a quarter of the time that imports take goes into collecting garbage."""
MOST_CELLS = 10_000_000
"""A larger graph is not copied to the process. Long columns leave the lock free anyway."""


class Trainer:
    def __init__(self, distances: Path | None) -> None:
        processes = multiprocessing.get_context("spawn")
        self._connection, theirs = processes.Pipe()
        self._process = processes.Process(target=_serve, args=(theirs, distances), daemon=True)
        self._process.start()
        theirs.close()
        self._has_context = False

    def propose(self, context: "Context", *task: object) -> Any:
        """`engines.propose`, as a dictionary. Every call has the same context."""
        try:
            self._connection.send((None if self._has_context else context.portable(), task))
            self._has_context = True
            answer = self._connection.recv()
        except (EOFError, OSError) as error:
            raise GraphmendError(
                "The process that trains the networks was ended, most likely for lack of memory. Pass --effort fast."
            ) from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def stop(self) -> None:
        self._process.kill()


_started: list[Trainer] = []


def start(distances: Path | None) -> None:
    """Only a program whose main module can be imported again may call this."""
    if threads() > 1:
        _started.append(Trainer(distances))


def take(cells: int) -> Trainer | None:
    """The process that was started, for one run on a graph of this size."""
    trainer = _started.pop() if _started else None
    if trainer and cells > MOST_CELLS:
        trainer.stop()
        return None
    return trainer


def threads() -> int:
    return int(os.environ.get("GRAPHMEND_THREADS", 0)) or min(os.cpu_count() or 1, 8)


def _serve(connection: Connection, distances: Path | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command ends this process
    gc.set_threshold(COLLECT_AFTER)
    from threadpoolctl import threadpool_limits

    from graphmend.imputer import engines
    from graphmend.imputer.evidence.dependencies import Rulebook
    from graphmend.rule_miner.distances import register_file

    import_module("torch")
    with suppress(EOFError, ConnectionError), threadpool_limits(1, "blas"):
        while True:
            sent, task = connection.recv()
            try:
                if sent:
                    if distances:
                        register_file(distances)
                    context, rulebook = sent, Rulebook(sent)
                connection.send(dict(engines.propose(context, rulebook, *task)))
            except Exception as error:
                connection.send(error)
