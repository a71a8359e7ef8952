"""The parts of DINI: its turns, its two kinds of inversion, and the trial that decides whether it runs."""

import logging
import re
from itertools import product

import numpy as np
import polars as pl
import pytest

from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.dini import inversion, training
from graphmend.imputer.dini.engine import BY_THE_GRID, DiniProposer
from graphmend.imputer.imputing import Imputing
from graphmend.imputer.questions.holes import HoleQuestion
from graphmend.imputer.settings import Effort, Engine, Settings
from tests.support import graphs
from tests.support.graphs import blanked


def fitted(table, name, **settings):
    context = graphs.frozen(t=table).context([], Settings(effort=Effort.FAST, **settings))
    proposer, question = DiniProposer(context), HoleQuestion(context, Field("t", name))
    model, _ = proposer.fit([question.trials()])
    return lambda: proposer.propose(model, question.view())


@pytest.fixture(scope="module")
def microphones():
    """Each hears a source at its own distance. That is easy to learn forwards, and hard backwards."""
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-1, 1, (2, 600))
    heard = {f"heard {n}": np.hypot(x - np.cos(n), y - np.sin(n)) + rng.normal(0, 0.005, 600) for n in range(5)}
    table = pl.DataFrame({"x": x, "y": y, **heard}).select(pl.all().round(3))
    return fitted(blanked(table, "x", range(0, 600, 3)), "x", engine=Engine.DINI, outputs=tuple(heard)), x[::3]


def test_inversion_corrects_the_forward_pass(microphones):
    propose, truth = microphones
    forward, inverted = (np.abs(column.to_numpy() - truth).mean() for column in propose().estimates)
    assert inverted < 0.9 * forward


def test_inversion_runs_until_it_has_converged(microphones, monkeypatch):
    propose, _ = microphones
    usual = propose().estimates
    monkeypatch.setattr(inversion, "MOST_STEPS", 1_000)
    assert propose().estimates.equals(usual)
    monkeypatch.setattr(inversion, "MOST_STEPS", 2)
    assert not propose().estimates.equals(usual)


def test_inversion_tells_apart_the_rows_that_could_swap_places_in_a_grid():
    """Both rows of each pair lack their shelf, so the grid leaves each a choice of two."""
    rng = np.random.default_rng(0)
    truth = pl.DataFrame(list(product(range(8), range(6), range(6))), ["oven", "flour", "shelf"], orient="row")
    truth = truth.with_columns(
        rise=(pl.col("oven") + pl.col("flour") + pl.col("shelf") + rng.normal(0, 0.3, 288)).round(2)
    )
    holes = [6 * group + (group + step) % 6 for group in range(0, 48, 2) for step in (0, 1)]
    proposals = fitted(blanked(truth, "shelf", holes), "shelf")()
    votes = proposals.votes.filter(voter=proposals.voters.index(BY_THE_GRID))
    right = votes.filter(votes["value"] == truth["shelf"].gather(sorted(holes)).gather(votes["cell"]))
    assert (right["count"] / right["total"]).sum() > 0.85 * len(holes)


def test_the_turns_go_on_until_the_values_settle(monkeypatch, caplog):
    monkeypatch.setattr(training, "TURN_STEPS", 10)
    load = np.random.default_rng(0).uniform(1, 5, 200).round(2)
    table = blanked(pl.DataFrame({"load": load, "sag": (load**2).round(1)}), "sag", range(0, 200, 7))
    turns = []
    for settled in (0.5, 0.05):
        monkeypatch.setattr(training, "SETTLED", settled)
        with caplog.at_level(logging.INFO, training.log.name):
            fitted(table, "sag")
        taken, moved = re.findall(r"took (\d+) turns.* by ([\d.]+)", caplog.text)[-1]
        assert float(moved) <= settled
        turns.append(int(taken))
    assert 1 < turns[0] < turns[1] < training.MOST_TURNS


def test_auto_trains_it_only_where_a_small_network_gains():
    rng = np.random.default_rng(0)
    a, b, c, d = rng.normal(size=(4, 900))
    columns = {"a": a, "b": b, "c": c, "d": d, "line": a + b + rng.normal(size=900)}
    table = pl.DataFrame(columns | {"curve": np.tanh(a - b + c - d)}).select(pl.all().round(3))
    graph = graphs.frozen(t=blanked(blanked(table, "line", range(0, 900, 20)), "curve", range(1, 900, 20)))
    for effort, wanted in [(Effort.NORMAL, ["curve"]), (Effort.BEST, ["line", "curve"])]:
        imputing = Imputing(graph.context([], Settings(effort=effort)))
        assert [field.name for field in imputing.fields_of("t", Engine.DINI)] == wanted
