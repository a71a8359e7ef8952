"""After `kill -9`, the next command works with no file moved, and no decision is lost."""

import http.client
import json
import os
import random
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from urllib.parse import urlsplit

import pytest

from graphmend.graph_schema.model.decision import REVIEWED
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.provenance import live_runs, read_decisions
from tests.support import data, processes

FAST = "--effort", "fast"
SIGNS = {
    # A file whose appearance starts the clock, and the most seconds from then to the kill.
    ".graph.graphmend-lock": 1.0,
    "graph.wal": 0.2,
    "graph.checkpoint.intent.lock": 0.002,
    "graph.wal.checkpoint": 0.01,
    "graph.shadow": 0.005,
}
STAGING = ".graphmend-staging"


class Workplace:
    """A cleaned folder, and the decisions that its review page has confirmed."""

    def __init__(self, cli, folder, rng):
        self.cli, self.rng, self.out, self.decided = cli, rng, folder / "out", {}
        rows = [
            {"id": f"r{n}", "zip": f"z{n % 9}", "town": f"t{n % 9}", "mood": rng.choice("abc")} for n in range(4000)
        ]
        for column in ("town", "mood"):
            for row in rng.sample(rows, 250):
                row[column] = ""
        self.store = self.out / "graph"
        at = "--store", self.store
        self.commands = {
            "clean": ("clean", data.write_tables(folder / "data", {"people": rows}), "--out", self.out, *FAST),
            "impute": ("impute", *at, *FAST),
            "undo": ("undo", *at),
            "review": ("review", *at),
            "export": ("export", *at, "--out", folder / "exported"),
            "query": ("query", "MATCH (i:Imputation) RETURN count(*)", *at),
            "rules": ("rules", *at),
        }

    def decisions(self):
        with open_store(str(self.store), read_only=True) as store:
            return read_decisions(store, read_catalog(store).schema)

    def prepare(self):
        """Leave a run to undo, and suggestions to review."""
        if not self.store.exists() or self.decisions().filter(status="suggested", property="mood").height < 20:
            self.cli(*self.commands["clean"])

    def kill(self, name, sign, delay):
        """Say whether the command was still running."""
        cells = self.decisions().filter(status="suggested", property="mood")["id"].to_list()
        arguments, is_written = processes.command(*self.commands[name]), self._appears(sign)
        options = {"cwd": processes.ROOT, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
        with subprocess.Popen(arguments, **options) as process:
            reviewer = threading.Thread(target=self._review, args=(process, self.rng.sample(cells, 8)))
            if name == "review":
                reviewer.start()
            while not is_written() and process.poll() is None:
                time.sleep(0.0002)
            time.sleep(delay)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            if name == "review":
                reviewer.join()
        assert process.returncode in (0, -signal.SIGKILL)
        return process.returncode == -signal.SIGKILL

    def go_on(self, name):
        self.cli(*self.commands[name])
        stored = {cell["id"]: cell for cell in self.decisions().to_dicts()}
        assert {cell: stored[cell]["status"] for cell in self.decided} == self.decided
        with open_store(str(self.store), read_only=True) as store:
            people = {row[0]: row for row in store.run("MATCH (n:people) RETURN n._row, n.town, n.mood")}
            runs = live_runs(store)
        written = {(row, place) for row, *values in people.values() for place in (0, 1) if values[place]}
        valued = [cell for cell in stored.values() if cell["status"] in ("applied", "accepted")]
        assert len(written) == 2 * (4000 - 250) + len(valued)
        assert all(people[cell["row"]][1 + (cell["property"] == "mood")] == cell["value"] for cell in valued)
        assert all(cell["run"] in runs or cell["status"] in REVIEWED for cell in stored.values())

    def _appears(self, sign):
        """A file that an earlier kill left is no sign."""
        path = self.out / sign

        def version():
            with suppress(FileNotFoundError):
                return path.stat().st_mtime_ns

        before = version()
        return lambda: version() not in (None, before)

    def _review(self, process, cells):
        with suppress(OSError, http.client.HTTPException, IndexError):
            url = urlsplit(process.stdout.readline().split()[-1])
            for number, cell in enumerate(cells):
                action = ("accept", "reject")[number % 2]
                with closing(http.client.HTTPConnection(url.netloc)) as connection:
                    body = json.dumps({"action": action, "cells": {"id": cell}})
                    connection.request("POST", f"/api/decide?{url.query}", body)
                    if json.load(connection.getresponse())["changed"]:
                        self.decided[cell] = f"{action}ed"
            process.send_signal(signal.SIGINT)


@pytest.fixture
def place(cli, tmp_path):
    workplace = Workplace(cli, tmp_path, random.Random(0))
    workplace.prepare()
    return workplace


def test_kills_in_a_checkpoint_lose_no_decision(place):
    for following in ("export", "clean"):
        while not place.kill("review", "graph.shadow", 0):
            pass
        place.go_on(following)
    assert len(place.decided) >= 16


@pytest.mark.faults
def test_fifty_kills_at_seeded_moments(place):
    rng, kills, left = random.Random(1), Counter(), Counter()
    while kills.total() < 50:
        name = ("review", "clean", "impute", "undo")[kills.total() % 4]
        sign, most = rng.choice([*SIGNS.items(), *[(STAGING, 0.002)] * (name == "clean")])
        place.prepare()
        if place.kill(name, sign, rng.uniform(0, most)):
            kills[name] += 1
            left.update(path.name for path in place.out.iterdir())
        can_undo = name in ("review", "impute")  # the others may have left no run
        place.go_on(rng.choice(["clean", "impute", "export", "query", "rules", *["undo"] * can_undo]))
    assert {"graph.wal", "graph.wal.checkpoint", "graph.shadow"} <= left.keys()
    assert len(place.decided) > 20
    print(f"{dict(kills)}; {len(place.decided)} decisions; files after the kills: {dict(left)}")
