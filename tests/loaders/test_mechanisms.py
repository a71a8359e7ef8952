import numpy as np
import polars as pl
import pytest

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.mechanisms import Mechanism, hide
from graphmend.graph_schema.model.profile import run_lengths

VALUES = np.random.default_rng(1).normal(size=(3_000, 3))


def hidden(mechanism, cells=None, rate=0.2):
    return hide(pl.DataFrame(VALUES) if cells is None else cells, mechanism, rate, np.random.default_rng(0))


def dependence(holes, values):
    return abs(np.corrcoef(holes, values)[0, 1])


@pytest.mark.parametrize("mechanism", Mechanism)
def test_hides_the_rate_of_known_cells_of_any_type(mechanism):
    cells = pl.DataFrame(
        {"n": [1, None, 3, 4] * 50, "t": ["a", "b", None, "c"] * 50, "f": [True, False] * 100, "e": [None] * 200}
    )
    marked = hidden(mechanism, cells)
    assert marked.sum() == 100
    assert not (marked & cells.select(pl.all().is_null()).to_numpy()).any()
    assert (marked == hidden(mechanism, cells)).all()
    assert hidden(mechanism, cells.select("t")).sum() == 30
    assert hidden(mechanism, cells.clear()).shape == (0, 4)


def test_each_mechanism_depends_on_what_it_should():
    assert dependence(hidden(Mechanism.MCAR)[:, 0], VALUES[:, 0]) < 0.06
    assert dependence(hidden(Mechanism.MNAR)[:, 0], VALUES[:, 0]) > 0.4
    marked = hidden(Mechanism.MAR)
    whole, other, _ = np.argsort(marked.sum(axis=0))
    assert not marked[:, whole].any()
    assert dependence(marked[:, other], VALUES[:, whole]) > 0.4
    assert dependence(marked[:, other], VALUES[:, other]) < 0.06


def test_streams_and_patches_are_blocks():
    streams, patches = hidden(Mechanism.STREAMS), hidden(Mechanism.PATCHES)
    assert np.median(run_lengths(np.flatnonzero(streams[:, 0]))) == 10
    assert np.median(run_lengths(np.flatnonzero(patches[:, 0]))) == 5
    assert dependence(streams[:, 0], streams[:, 1]) < 0.2 < 0.6 < dependence(patches[:, 0], patches[:, 1])


def test_a_rate_is_a_share():
    with pytest.raises(InputError, match="from 0 to 1"):
        hidden(Mechanism.MCAR, rate=10)
