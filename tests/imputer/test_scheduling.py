"""Neither the second process nor the size of a batch changes a result."""

import os
import subprocess
import sys

import polars as pl
import psutil

from graphmend.imputer.scoring import model
from graphmend.imputer.settings import Engine
from tests.imputer.test_engines import curve
from tests.support import graphs
from tests.support.graphs import blanked
from tests.support.workers import until

DYING = """
import os
from multiprocessing.connection import Connection

from graphmend.services.executors.local.second_process import SecondProcess
from graphmend.services.jobs.request import Filling

def die_while_answering(_):
    Connection._send = lambda pipe, answer: (os.write(pipe.fileno(), answer[:9]), os._exit(1))

if __name__ == "__main__":
    SecondProcess(Filling(), None).call(die_while_answering, "shared")
"""


def holed():
    table = curve(400).with_columns(curve(400, seed=1)["kind"].alias("stain"))
    for place, name in enumerate(table.columns):
        table = blanked(table, name, range(place, 400, 13))
    return table


def start(tmp_path, threads):
    holed().write_csv(tmp_path / "t.csv")
    command = [sys.executable, "-m", "graphmend", "clean", tmp_path / "t.csv", "--out", tmp_path / threads]
    command += ["--output-column", "sag"]  # which gets DINI without a trial
    return subprocess.Popen(command, env=os.environ | {"GRAPHMEND_THREADS": threads}, stderr=subprocess.PIPE, text=True)


def second_process_of(program):
    children = psutil.Process(program.pid).children
    return until(lambda: next((child for child in children() if "spawn_main" in " ".join(child.cmdline())), None))


def test_a_command_gives_the_same_with_its_second_process(tmp_path):
    programs = [start(tmp_path, threads) for threads in "12"]
    second = second_process_of(programs[1])
    assert [program.communicate()[1] for program in programs] == ["", ""]
    assert (tmp_path / "1/imputations.csv").read_bytes() == (tmp_path / "2/imputations.csv").read_bytes()
    assert {"blend", "dini"} & set(pl.read_csv(tmp_path / "2/imputations.csv")["method"])
    assert not second.is_running()


def test_the_death_of_the_second_process_is_one_message(tmp_path):
    second_process_of(program := start(tmp_path, "2")).kill()
    assert program.communicate()[1].startswith("Error: graphmend's second process was ended")
    assert not (tmp_path / "2").exists()


def test_the_second_process_does_not_outlive_a_killed_command(tmp_path):
    second = second_process_of(program := start(tmp_path, "2"))
    program.kill()
    program.communicate()
    assert until(lambda: not second.is_running() or second.status() == psutil.STATUS_ZOMBIE)


def test_a_second_process_that_dies_in_the_middle_of_an_answer_is_not_waited_for(tmp_path):
    (tmp_path / "dying.py").write_text(DYING)
    done = subprocess.run([sys.executable, tmp_path / "dying.py"], capture_output=True, text=True, timeout=120)
    assert "second process was ended" in done.stderr


def test_batches_of_holes_give_the_same(monkeypatch):
    whole = graphs.decisions(graphs.frozen(t=holed()), engine=Engine.RULES)
    monkeypatch.setattr(model, "HOLES_AT_ONCE", 12)
    assert graphs.decisions(graphs.frozen(t=holed()), engine=Engine.RULES).equals(whole)
