"""A process's own temporary folders, through which results pass to and from the work folder."""

import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

PREFIX = f"graphmend-step-{socket.gethostname()}"


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=f"{PREFIX}.{os.getpid()}.") as folder:
        yield Path(folder)


def remove_abandoned() -> None:
    """A killed process leaves its folder, with users' data in it."""
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}.*.*"):
        if (process := folder.name.split(".")[-2]).isdecimal() and not psutil.pid_exists(int(process)):
            shutil.rmtree(folder, ignore_errors=True)
