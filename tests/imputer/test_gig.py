"""What GIG's transformer learns that votes cannot tell, and where `auto` trains it."""

import numpy as np
import polars as pl
import pytest

from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.gig.literals import compared_terms, literals_of
from graphmend.imputer.gig.masks import RuleMask
from graphmend.imputer.imputing import Imputing
from graphmend.imputer.proposers.evidence.dependencies import Rulebook
from graphmend.imputer.proposers.networks import Adam
from graphmend.imputer.questions.holes import HoleQuestion
from graphmend.imputer.settings import Effort, Engine, Settings
from tests.support import graphs
from tests.support.graphs import blanked


def races(count, seed=0):
    """A team's two cars have an odd number and the next, drawn anew for each race. So no match holds a car's number."""
    rng, rows = np.random.default_rng(seed), []
    for race in range(count):
        for team, first in zip("abcdefghij", 2 * rng.choice(40, 10, replace=False) + 1, strict=True):
            rows += [(f"r{race}", team, "lead", first), (f"r{race}", team, "second", first + 1)]
    table = pl.DataFrame(rows, ["race", "team", "role", "car_number"], orient="row")
    return table.sample(fraction=1, shuffle=True, seed=seed)


def stations(count, seed=0):
    """The town is one to three words of the name, between words that are common but not always there."""
    rng = np.random.default_rng(seed)
    towns = [" ".join("".join(rng.choice([*"abcdefghij"], 6)) for _ in range(n)) for n in rng.integers(1, 4, count)]
    before, after = (rng.choice(words, count) for words in (["", "old ", "the new "], ["", " halt", " main road"]))
    return pl.DataFrame({"name": [a + b + c for a, b, c in zip(before, towns, after, strict=True)], "town": towns})


def share_right(truth, name, engine):
    holes = range(0, len(truth), 20)
    found = graphs.decisions(graphs.frozen(t=blanked(truth, name, holes)), [], engine=engine, effort=Effort.FAST)
    return (found["value"] == truth[name].cast(str).gather(holes)).sum() / len(holes)


@pytest.mark.parametrize(("truth", "name"), [(races(50), "car_number"), (stations(800), "town")])
def test_the_transformer_learns_what_neither_votes_nor_untrained_weights_tell(truth, name, monkeypatch):
    trained, by_rules = share_right(truth, name, Engine.GIG), share_right(truth, name, Engine.RULES)
    monkeypatch.setattr(Adam, "step", lambda *_: None)
    assert trained >= 0.85
    assert max(by_rules, share_right(truth, name, Engine.GIG)) <= trained - 0.15


@pytest.mark.parametrize(("truth", "name"), [(races(6, seed=1), "car_number"), (stations(120, seed=1), "town")])
def test_a_hidden_cell_reads_exactly_as_a_hole_does(truth, name):
    """Otherwise the transformer would learn from a trace of the answer, such as a gap among the values' ranks."""
    field, whole = Field("t", name), graphs.frozen(t=blanked(truth, name, [0])).context([], Settings())
    trials = HoleQuestion(whole, field).trials()
    mask, view = RuleMask.fit(trials, Rulebook(whole)), trials.views[0]
    terms = compared_terms(whole, [field], [mask])
    holed = graphs.frozen(t=blanked(truth, name, [0, *view.cells.tolist()])).context([], Settings())
    hidden, holes = (
        literals_of(mask.offer(context, asked), mask, terms, 0)
        for context, asked in ((whole, view), (holed, view._replace(graph=holed.graph)))
    )
    for part, of_hidden, of_holes in zip(hidden._fields, hidden, holes, strict=True):
        np.testing.assert_array_equal(of_hidden, of_holes, part)


def test_auto_trains_gig_where_a_quick_trial_shows_a_gain_and_lets_a_sparse_property_share_it():
    noise = np.random.default_rng(0).choice([*"wxyz"], (2, 2_200))
    table = blanked(races(110).with_columns(colour=noise[0], tyres=noise[1]), "tyres", range(0, 2_200, 2))
    table = blanked(table, "colour", range(3, 2_200, 20))

    def with_gig(table):
        imputing = Imputing(graphs.frozen(t=table).context([], Settings()))
        return {field.name for field in imputing.fields_of("t", Engine.GIG)}

    assert with_gig(blanked(table, "car_number", range(0, 2_200, 20))) == {"car_number", "tyres"}
    assert with_gig(table) == set()
    in_order = table.with_columns(race=pl.int_range(pl.len()) // 20, car_number=pl.int_range(pl.len()) % 20)
    assert with_gig(blanked(in_order, "car_number", range(0, 2_200, 21))) == set()
