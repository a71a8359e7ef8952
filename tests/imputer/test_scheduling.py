"""Neither helper processes nor the size of a batch changes a result."""

import os
import subprocess
import sys

import polars as pl
import psutil
import pytest

from graphmend.imputer.scoring import model
from graphmend.imputer.settings import Engine
from graphmend.services.executors.local.helpers import Helpers
from tests.imputer.test_engines import curve
from tests.support import graphs
from tests.support.graphs import blanked
from tests.support.workers import until

UNGUARDED = """
import pathlib, sys
import graphmend
sys.path.append(pathlib.Path("elsewhere"))
print("started")
graphmend.clean(sys.argv[1], out=sys.argv[2], only="holes", verbose=True)
"""


def holed(rows=400):
    table = curve(rows).with_columns(curve(rows, seed=1)["kind"].alias("stain"))
    for place, name in enumerate(table.columns):
        table = blanked(table, name, range(place, rows, 13))
    return table


def start(tmp_path, threads, *options):
    (source := tmp_path / f"in{threads}").mkdir()
    holed().write_csv(source / "t.csv")
    command = [sys.executable, "-m", "graphmend", "clean", source, "--out", tmp_path / threads, *options]
    command += ["--output-column", "sag"]  # which gets DINI without a trial
    environment = os.environ | {"GRAPHMEND_THREADS": threads, "GRAPHMEND_MEMORY": "16"}
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)


def helpers_of(program, count=1):
    children = psutil.Process(program.pid).children
    return until(lambda: len(found := children()) == count and found)


@pytest.mark.faults
def test_a_command_gives_the_same_with_its_helpers_and_when_one_dies(tmp_path):
    alone, helped, bereft = start(tmp_path, "1"), start(tmp_path, "3", "--verbose"), start(tmp_path, "2")
    helpers_of(bereft)[0].kill()
    helpers = helpers_of(helped, 2)
    assert "goes on without" not in helped.communicate()[1]
    assert [program.communicate()[1] for program in (alone, bereft)] == ["", ""]
    assert len({(tmp_path / threads / "imputations.csv").read_bytes() for threads in "123"}) == 1
    assert {"blend", "dini"} & set(pl.read_csv(tmp_path / "2/imputations.csv")["method"])
    assert not any(helper.is_running() for helper in helpers)


def test_a_helper_does_not_outlive_a_killed_command(tmp_path):
    [helper] = helpers_of(program := start(tmp_path, "2"))
    program.kill()
    program.communicate()
    assert until(lambda: not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE)


def test_a_python_program_gets_a_helper_and_is_not_run_again_by_it(tmp_path):
    holed(2_000).write_csv(tmp_path / "t.csv")
    (tmp_path / "program.py").write_text(UNGUARDED)
    command = [sys.executable, tmp_path / "program.py", tmp_path / "t.csv", tmp_path / "out"]
    environment = os.environ | {"GRAPHMEND_THREADS": "2"}
    program = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    helpers_of(program)
    printed, logged = program.communicate()
    assert (program.returncode, printed, "started" in logged, "goes on without" in logged) == (
        0,
        "started\n",
        False,
        False,
    )


def test_a_call_that_fails_in_a_helper_raises_its_own_error_here(monkeypatch):
    monkeypatch.setenv("GRAPHMEND_THREADS", "2")
    own_id = "__import__('os').getpid()"
    with Helpers() as helpers:
        helpers.start()
        assert helpers.call(eval, own_id, waits=True) != os.getpid()
        with pytest.raises(ZeroDivisionError):
            helpers.call(eval, "1 / 0", waits=True)
        assert helpers.call(eval, own_id, waits=True) == os.getpid()


def test_batches_of_holes_give_the_same(monkeypatch):
    whole = graphs.decisions(graphs.frozen(t=holed()), engine=Engine.RULES)
    monkeypatch.setattr(model, "HOLES_AT_ONCE", 12)
    assert graphs.decisions(graphs.frozen(t=holed()), engine=Engine.RULES).equals(whole)
