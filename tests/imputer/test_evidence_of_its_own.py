"""What a value needs besides a missing blank and a good score."""

import numpy as np
import polars as pl
import pytest

from graphmend.graph_schema.columns.coded import Column
from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.questions.hierarchy import closes_a_circle
from graphmend.imputer.settings import Engine, Settings
from graphmend.services.executors.local.scheduling import fill_holes
from graphmend.services.jobs.rule_search import mine_rules
from tests.support import graphs
from tests.support.graphs import blanked


def decided(graph, **options):
    return graphs.decisions(graph, **{"engine": Engine.RULES, **options})


def survey(seed):
    rng = np.random.default_rng(seed)
    columns = {
        "age": rng.integers(18, 80, 900),
        "town": rng.integers(0, 25, 900).astype(str),
        "sex": rng.random(900) < 0.5,
    }
    return pl.DataFrame(columns | {"convicted": np.where(rng.random(900) < 0.03, "yes", "no")})


@pytest.mark.parametrize("seed", range(4))
def test_the_commonest_value_is_only_suggested(seed):
    found = decided(graphs.frozen(t=blanked(survey(seed), "convicted", range(5, 900, 17))))
    assert set(found["status"]) == {"suggested"}
    assert found["confidence"].mean() > 0.9
    assert found.filter(pl.col("confidence") >= 0.9)["reason"].str.contains("commonest").all()


def test_with_no_minimum_confidence_it_is_written():
    found = decided(graphs.frozen(t=blanked(survey(0), "convicted", range(5, 900, 17))), min_confidence=0)
    assert set(found["status"]) == {"applied"}


def test_the_commonest_value_is_applied_where_something_speaks_for_it():
    table = survey(0).with_columns(country=pl.when(pl.col("town") == "7").then(pl.lit("AT")).otherwise(pl.lit("DE")))
    found = decided(graphs.frozen(t=blanked(table, "country", range(5, 900, 17))))
    assert found.filter(status="applied")["value"].to_list() == table["country"][5::17].to_list()


def sales(products, new=0, lost=40):
    """A product has one shelf, and its maker gives that shelf for about five products in six."""
    rng = np.random.default_rng(0)
    shelf = {p: p % 5 if p % 5 == 4 or rng.random() < 0.75 else rng.integers(0, 5) for p in range(products + new)}
    rows = [
        (f"P{p * 37 % 1_000:03}", f"maker {p % 5}", f"shelf {shelf[p]}") for p in range(products) for _ in range(12)
    ]
    table = pl.DataFrame(rows, ["product", "maker", "shelf"], orient="row").sample(fraction=1, shuffle=True, seed=0)
    fresh = [(f"P{p * 37 % 1_000:03}", f"maker {p % 5}", None) for p in range(products, products + new)]
    return pl.concat(
        [blanked(table, "shelf", range(3, 20 * lost, 20)), pl.DataFrame(fresh, table.schema, orient="row")]
    )


@pytest.mark.parametrize("engine", [Engine.AUTO, Engine.RULES])
def test_a_hole_in_a_new_group_is_as_sure_as_whole_groups_prove(engine):
    found = decided(graphs.frozen(t=sales(100, new=20)), engine=engine)
    old, new = found[:40], found[40:]
    assert set(old["status"]) == {"applied"}
    assert new["value"].to_list() == [f"shelf {p % 5}" for p in range(100, 120)]
    assert new["confidence"].mean() == pytest.approx(0.8, abs=0.1)


def test_few_groups_are_few_witnesses_however_many_rows_they_have():
    rows = [(f"P{n % 6}", f"maker {n % 2}", f"shelf {n % 2}") for n in range(900)] + [("P6", "maker 0", None)]
    found = decided(graphs.frozen(t=pl.DataFrame(rows, ["product", "maker", "shelf"], orient="row")))
    assert found.select("value", "status").rows() == [("shelf 0", "suggested")]
    assert found["confidence"].item() <= 7 / 8


def test_stored_models_that_never_met_a_new_group_are_fitted_again():
    before, after = graphs.frozen(t=sales(100)), graphs.frozen(t=sales(100, new=20))
    rules, settings = mine_rules(before, []).rules, Settings(engine=Engine.RULES)
    reused = fill_holes(after, rules, settings, models=fill_holes(before, rules, settings).models)
    assert reused.decisions[40:]["confidence"].mean() == pytest.approx(0.8, abs=0.1)
    assert not fill_holes(after, rules, settings, models=reused.models).models


def test_a_new_text_must_have_the_form_of_its_column():
    codes = [a + b for a in "ABCDEFGH" for b in "KLMNOPQR"] + ["ZZ", "81"]
    table = pl.DataFrame({"long": [f"X-{code}" for code in codes], "short": codes})
    found = decided(graphs.frozen(t=blanked(table, "short", [64, 65])))
    assert found.filter(status="applied")["value"].to_list() == ["ZZ"]
    assert "81" not in found["value"]


def test_no_row_becomes_its_own_parent_even_on_the_users_word():
    ids = np.arange(200) + 1
    table = pl.DataFrame({"id": ids, "team": (ids - 1) // 20, "parent_id": (ids - 1) // 20 * 20 + 1})
    graph = graphs.frozen(t=blanked(table, "parent_id", [*range(0, 200, 20), 5]))
    found = decided(graphs.configured(graph, Field("t", "parent_id"), blanks="missing"), min_confidence=0)
    parent = dict(zip(ids, table["parent_id"], strict=True)) | dict.fromkeys(ids[::20])
    parent |= {row: int(value) for row, value in found.filter(status="applied")["row", "value"].rows()}
    assert parent[6] == 1
    for row in ids:
        for _ in range(12):
            row = row and parent[row]
        assert row is None


def test_a_descendant_cannot_become_the_parent():
    graph = graphs.frozen(t={"id": [1, 2, 3, 4, 5, 6, 7], "parent_id": [None, 1, 2, 3, None, 5, 5]})
    context, values = graph.context([], Settings()), Column.of(pl.Series([1, 4, 6]))
    closes = closes_a_circle(context, context.graph, Field("t", "parent_id"), np.zeros(3, int), values)
    assert closes.tolist() == [True, True, False]
