"""Rows that form a grid, as those of a panel or a designed experiment do."""

from itertools import permutations, product

import numpy as np
import polars as pl
import pytest

from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.features.grid import grid_of
from graphmend.imputer.proposers.seating import Seating
from graphmend.imputer.settings import Effort, Settings
from tests.support import graphs


def experiment(seed=0, repeats=1):
    """An oven is described by two columns. Nothing but the grid tells a row's shelf or flour."""
    rng = np.random.default_rng(seed)
    ovens = [(f"make {oven % 3}", 200 + 10 * (oven // 2)) for oven in range(12)]
    runs = [(*oven, shelf, flour) for oven, shelf, flour in product(ovens, range(1, 6), "abcdef")] * repeats
    table = pl.DataFrame(runs, ["make", "heat", "shelf", "flour"], orient="row").sample(
        fraction=1, shuffle=True, seed=seed
    )
    return table.with_columns(
        rise=rng.normal(size=len(table)).round(2), burnt=pl.col("heat") + rng.normal(0, 9, len(table)) > 230
    )


def punched(table, share, seed=0):
    rng = np.random.default_rng(seed)
    return table.select(pl.when(pl.Series(rng.random(len(table)) > share)).then(name) for name in table.columns)


def axes_of(table, **settings):
    axes = grid_of(graphs.frozen(t=table).context([], Settings(**settings)), "t")
    return [[field.name for field in axis] for axis in axes]


@pytest.mark.parametrize("repeats", [1, 2])
def test_the_axes_are_found_beside_results(repeats):
    assert axes_of(punched(experiment(repeats=repeats), 0.08)) == [["make", "heat"], ["shelf"], ["flour"]]


@pytest.mark.parametrize("seed", range(5))
def test_rows_at_random_form_no_grid(seed):
    table = experiment(seed).sample(fraction=1, with_replacement=True, seed=seed)
    assert axes_of(punched(table, 0.08, seed)) == []


def test_rows_that_are_not_each_others_evidence_form_no_grid():
    assert axes_of(experiment(), independent_rows=True) == []


@pytest.mark.parametrize("seed", range(10))
def test_the_chances_are_close_to_those_of_counting_every_seating(seed):
    rng = np.random.default_rng(seed)
    table = pl.DataFrame(list(product(range(4), range(4))), ["a", "b"], orient="row")
    rows = rng.choice(16, 6, replace=False)
    table = graphs.blanked(graphs.blanked(table, "a", rows[:3].tolist()), "b", rows[3:].tolist())
    seating = Seating.of(graphs.frozen(t=table).graph, ((Field("t", "a"),), (Field("t", "b"),)))
    offers = list(zip(seating.rows.tolist(), seating.places.tolist(), strict=True))
    ways = [set(zip(rows.tolist(), order, strict=True)) for order in permutations(range(6))]
    ways = [way for way in ways if way <= set(offers)]
    fits = rng.normal(size=len(offers))
    weights = [np.exp(sum(fits[offers.index(offer)] for offer in way)) for way in ways]
    counted = [np.average([offer in way for way in ways], weights=weights) for offer in offers]
    assert seating.weighed(fits).chances() == pytest.approx(counted, abs=0.15)


def test_holes_that_only_the_whole_grid_tells_are_filled():
    truth = experiment()
    found = graphs.decisions(graphs.frozen(t=punched(truth, 0.08)), effort=Effort.FAST).filter(property="flour")
    right = found["value"] == truth["flour"][found["row"] - 1]
    assert right.mean() > 0.7
    assert right.filter(found["status"] == "applied").mean() >= 0.9
