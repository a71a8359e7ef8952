"""GIG and DINI, each alone."""

import numpy as np
import polars as pl
import pytest

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.rules.text import rule_id, rule_text
from graphmend.imputer.proposers.networks import Adam
from graphmend.imputer.scoring.validation import Validator
from graphmend.imputer.settings import Body, Effort, Engine, Settings
from graphmend.services.executors.local.scheduling import fill_holes
from tests.support import data, graphs
from tests.support.graphs import blanked
from tests.support.servers import slow_on_neo4j

QUICK = {"effort": Effort.FAST}


def test_the_gig_papers_example():
    matches = {
        "publisher": ["GL", "EA", "EA", "EA"],
        "name": ["AF9", None, "F20", "F20"],
        "genre": ["Racing", "Soccer", "Soccer", "Soccer"],
        "year": [2018, 2019, 2019, 2019],
        "other_name": ["AF11", "F20", "F21", "F21"],
        "other_year": [2018, 2019, 2020, 2020],
    }
    graph = graphs.frozen(game=matches)
    rule = graphs.rule(graph, "FOR (x:game), (y:game) IF x.publisher = y.publisher THEN x.name = y.name")
    [found] = graphs.decisions(graph, [rule], engine=Engine.GIG).to_dicts()
    assert (found["value"], found["method"], found["rule"]) == ("F20", "gig", rule_id(rule.rule))
    assert "2020" not in (found["alternatives"] or [])

    # Four rows cannot make a rule binding. With the support of a real table, 2020 breaks it.
    graph = graphs.frozen(game=pl.concat([pl.DataFrame(matches), *[pl.DataFrame(matches).drop_nulls()] * 15]))
    validator = Validator(
        graph.context(
            [graphs.rule(graph, "FOR (x:game), (y:game) IF x.publisher = y.publisher THEN x.name = y.name")], Settings()
        )
    )
    verdicts = [
        validator.broken_by_values(graph.graph, Field("game", "name"), np.array([1]), pl.Series([v]))
        for v in ("F20", "2020")
    ]
    assert verdicts == [[None], [rule_text(rule.rule)]]


@slow_on_neo4j
def test_each_gig_value_cites_a_stored_rule(cli, shop, location, tmp_path):
    source, truth = shop
    cli("clean", source, "--out", tmp_path / "out", "--store", location, "--engine", "gig", "--effort", "fast")
    found = data.imputations(tmp_path / "out")
    assert all(row["method"] == "gig" and row["rule"].startswith("FOR ") for row in found.values())
    cells = [cell for cell in truth if cell[2] in ("town", "customer_id")]
    assert [(found[cell]["value"], found[cell]["status"]) for cell in cells] == [(truth[c], "applied") for c in cells]


def curve(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    load, kind = rng.uniform(1, 5, rows), rng.choice(["oak", "ash"], rows)
    sag = load**2 + 8 * (kind == "oak") + rng.normal(0, 0.2, rows)
    return pl.DataFrame(
        {"load": load.round(2), "kind": kind, "sag": sag.round(2), "cracks": (sag / 4).round().astype(int)}
    )


@pytest.mark.parametrize("body", Body)
def test_dini_fills_inputs_outputs_and_categories(body, monkeypatch):
    monkeypatch.setattr("graphmend.imputer.dini.training.TURN_STEPS", 15)
    truth = curve()
    table = blanked(blanked(blanked(truth, "load", range(0, 90, 3)), "sag", range(1, 90, 3)), "kind", range(2, 90, 3))
    found = graphs.decisions(graphs.frozen(t=table), [], engine=Engine.DINI, surrogate=body, outputs=("sag",), **QUICK)
    assert set(found["method"]) == {"dini"}
    for name in ("load", "sag"):
        cells = found.filter(property=name)
        assert (cells["value"].cast(float) - truth[name][cells["row"] - 1]).abs().mean() < 0.15 * truth[name].std()
    assert (found.filter(property="kind")["value"] == truth["kind"][2:90:3]).mean() >= 0.9


@pytest.mark.parametrize(("engine", "name"), [(Engine.DINI, "cracks"), (Engine.GIG, "kind")])
def test_a_saved_network_predicts_for_new_incomplete_rows(engine, name, monkeypatch):
    old, new = (
        curve().with_columns(code=pl.col("kind") + "-1"),
        curve(30, seed=1).with_columns(code=pl.col("kind") + "-1"),
    )
    settings = Settings(engine=engine, outputs=(name,), **QUICK)
    models = fill_holes(graphs.frozen(t=old), [], settings).models
    monkeypatch.delattr(Adam, "step")
    grown = graphs.frozen(t=pl.concat([old, blanked(blanked(new, name, range(30)), "load", range(0, 30, 2))]))
    found = fill_holes(grown, [], settings, models=models).decisions.filter(property=name)
    assert (found["value"] == new[name].cast(str)).mean() >= 0.7


@pytest.mark.parametrize("engine", [Engine.GIG, Engine.DINI])
def test_a_network_learns_nothing_from_a_scrambled_column(engine):
    table = blanked(curve().with_columns(pl.col("cracks").shuffle(0)), "cracks", range(0, 300, 7))
    found = graphs.decisions(graphs.frozen(t=table), engine=engine, **QUICK)
    assert found["confidence"].max() < 0.5


@pytest.mark.parametrize("engine", [Engine.AUTO, Engine.DINI])
def test_awkward_numbers_give_finite_values_within_their_bounds(engine):
    rng = np.random.default_rng(0)
    base = rng.normal(size=240)
    columns = {
        "huge": base * 1e300,
        "tiny": base * 1e-300,
        "tailed": rng.standard_cauchy(240),
        "constant": np.ones(240) * 2.5,
    }
    columns |= {"wild": np.append(base[:-1], 1e18), "children": rng.poisson(1, 240), "sparse": base * 3, "empty": base}
    table = pl.DataFrame(columns)
    for place, name in enumerate(table.columns):
        table = blanked(table, name, {"empty": range(240), "sparse": range(24, 240)}.get(name, range(place, 230, 11)))
    found = graphs.decisions(
        graphs.frozen(t=table), engine=engine, min_confidence=0, **(QUICK if engine is Engine.DINI else {})
    )
    assert set(found.filter(pl.col("value").is_null())["property"]) == {"empty"}
    for (name,), cells in found.drop_nulls("value").group_by("property"):
        values = cells["value"].cast(table[name].dtype)
        assert values.is_between(cells["low"], cells["high"]).all()
        assert table[name].min() <= values.min() <= values.max() <= table[name].max()
    wild = found.filter(property="wild")
    assert (wild["value"].cast(float) - base[wild["row"] - 1]).abs().median() < 0.5


@pytest.mark.parametrize("engine", [Engine.GIG, Engine.DINI])
def test_a_table_of_one_or_two_rows_gets_a_value_or_a_reason(engine):
    tables = {
        "one": pl.DataFrame({"a": [1.5], "b": [None]}, {"a": float, "b": float}),
        "two": pl.DataFrame({"c": [1.5, None], "d": [None, "x"]}),
    }
    found = graphs.decisions(graphs.frozen(**tables), engine=engine, **QUICK)
    assert len(found) == 3
    assert not found["reason"].has_nulls()
    assert "applied" not in found["status"]


def test_intervals_widen_for_hard_holes():
    truth = curve(900)
    table = blanked(
        blanked(blanked(truth, "sag", range(0, 900, 6)), "load", range(0, 900, 12)), "cracks", range(0, 900, 12)
    )
    found = graphs.decisions(graphs.frozen(t=table), engine=Engine.RULES).filter(property="sag")
    width = found["high"] - found["low"]
    assert width[::2].mean() > 3 * width[1::2].mean()


def test_a_text_encoder_that_is_not_there_is_named(tmp_path):
    table = blanked(pl.DataFrame({"title": [f"title {n}" for n in range(40)], "shelf": ["a", "b"] * 20}), "shelf", [3])
    with pytest.raises(InputError, match="Cannot load the text encoder"):
        graphs.decisions(graphs.frozen(t=table), [], engine=Engine.GIG, text_encoder=str(tmp_path))


def test_a_pretrained_encoder_finds_categories_by_meaning():
    from huggingface_hub import snapshot_download

    name = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        snapshot_download(name, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    except OSError:
        pytest.skip(f"{name} cannot be downloaded")
    words = {
        "animal": "dog cat horse cow sheep goat lion tiger wolf fox deer rabbit monkey zebra camel donkey otter badger",
        "country": "france spain italy poland norway egypt kenya brazil peru chile "
        "japan india canada mexico greece sweden portugal austria",
        "fruit": "apple pear plum cherry mango banana lemon grape peach melon "
        "apricot papaya strawberry pineapple raspberry lime fig guava",
    }
    truth = pl.DataFrame(
        [(word, kind) for kind, text in words.items() for word in text.split()], ["word", "kind"], orient="row"
    ).sample(fraction=1, shuffle=True, seed=0)
    graph = graphs.frozen(t=blanked(truth, "kind", range(2, 54, 6)))
    right = [
        (graphs.decisions(graph, [], engine=Engine.GIG, text_encoder=encoder)["value"] == truth["kind"][2::6]).sum()
        for encoder in (None, name)
    ]
    assert right[0] <= 6 < 8 <= right[1]
