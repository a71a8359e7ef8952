"""What a helper process runs: it reads pickled calls from its parent, and writes their answers."""

import os
import pickle
import signal
import sys
import threading
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue

from graphmend.services.tuning import tune_process
from graphmend.services.verbose import start_verbose_log


def warm_up(_: None, distances: Path | None, needs_torch: bool, verbose: bool) -> None:
    if verbose:
        start_verbose_log()
    import_module("graphmend.services.jobs.label_steps")
    import_module("lightgbm")
    if needs_torch:
        import_module("torch")
    if distances:
        import_module("graphmend.rule_miner.matching.distances").register_file(distances)


def _listen(requests: SimpleQueue[bytes]) -> None:
    """The pipe closes when the parent ends, even in the middle of a step."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends this process
    tune_process()
    answers, requests, shared = os.fdopen(os.dup(1), "wb"), SimpleQueue[bytes](), None
    os.dup2(2, 1)  # or what a library prints would be taken for an answer
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    try:
        while True:
            function, sent, arguments = pickle.loads(requests.get())
            shared = shared if sent is None else sent
            pickle.dump(function(shared, *arguments), answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
    finally:
        os._exit(1)  # with no word, since the parent repeats the step and reports its error


if __name__ == "__main__":
    _serve()
