"""A real Redis and real workers on loopback, for tests and benchmarks."""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import psutil
import redis

from tests.support.servers import free_port

GRAPHMEND = [sys.executable, "-m", "graphmend"]


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.01)
    return result


class RedisServer:
    """It keeps nothing on disk, so a restart loses every message."""

    def __init__(self, *options, password=None):
        self.port, self.password, self._options = free_port(), password or secrets.token_hex(8), options
        self.url = f"redis://:{quote(self.password, safe=';')}@127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--requirepass", self.password]
        self._process = subprocess.Popen(["redis-server", *options, *self._options], stdout=subprocess.DEVNULL)
        until(self._answers)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Workers:
    """Processes of `graphmend worker`, which share one log. Each has its own folder for temporary files."""

    def __init__(self, log):
        self.log, self.processes = log, []
        log.touch()

    def start(self, *options, program=GRAPHMEND, **environment):
        ready = len(self.events("worker ready"))
        own = Path(tempfile.mkdtemp(dir=self.log.parent, prefix="worker"))
        with self.log.open("a") as log:
            process = subprocess.Popen(
                [*program, "worker", *options],
                env=os.environ | {"GRAPHMEND_THREADS": "1", "TMPDIR": str(own)} | environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        until(lambda: len(self.events("worker ready")) > ready or process.poll() is not None)
        assert process.poll() is None, self.log.read_text()
        return process

    def events(self, event, **facts):
        lines = (json.loads(line) for line in self.log.read_text().split("\n")[:-1] if line.startswith("{"))
        return [line for line in lines if line["event"] == event and facts.items() <= line.items()]

    def pool(self):
        """The processes that do the steps."""
        return [child for process in self.processes for child in psutil.Process(process.pid).children()]

    def kill(self):
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self.processes.clear()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
