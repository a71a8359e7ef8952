"""Stored models fill new rows without being fitted again."""

import json
from typing import get_args

import numpy as np
import polars as pl
import pytest
from safetensors import numpy as safetensors

from graphmend.graph_schema.errors import InputError
from graphmend.imputer import manifest
from graphmend.imputer.boosting import Trees
from graphmend.imputer.gig.meaning import MeaningSource
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.rules_engine import AnySource
from graphmend.imputer.settings import Effort, Engine, Settings
from graphmend.services.executors.local.scheduling import fill_holes
from graphmend.services.jobs.rule_search import mine_rules
from tests.support import data, graphs
from tests.support.graphs import blanked
from tests.support.servers import slow_on_neo4j


def readings(rows, seed):
    rng = np.random.default_rng(seed)
    kind, size = rng.integers(0, 5, rows), rng.uniform(1, 9, rows).round(2)
    mass = (size**2 + kind + rng.normal(0, 0.3, rows)).round(1)
    return pl.DataFrame(
        {"kind": [f"k{k}" for k in kind], "band": [f"b{s // 3}" for s in size], "size": size, "mass": mass}
    )


def test_models_of_complete_columns_fill_new_rows(monkeypatch):
    old, new = readings(400, 0), readings(40, 1)
    settings = Settings(engine=Engine.RULES, fit_all=True, independent_rows=True)
    first = graphs.frozen(t=old)
    rules = mine_rules(first, []).rules
    models = fill_holes(first, rules, settings).models

    monkeypatch.delattr(Trees, "fit")
    monkeypatch.delattr("sklearn.tree.ExtraTreeRegressor")
    grown = graphs.frozen(t=pl.concat([old, blanked(blanked(new, "mass", range(20)), "band", range(20, 40))]))
    for field in grown.snapshot.schema.fields:
        grown = graphs.configured(grown, field, blanks="missing")
    found = fill_holes(grown, rules, settings, models=models).decisions
    assert (found.filter(property="mass")["value"].cast(float) - new["mass"][:20]).abs().mean() < 0.6
    assert (found.filter(property="band")["value"] == new["band"][20:]).mean() >= 0.9


def test_every_kind_of_source_can_be_read_back():
    assert set(Source.__subclasses__()) - {MeaningSource} == set(get_args(AnySource))


def test_models_that_do_not_fit_are_refused_with_the_cause():
    table, settings = blanked(readings(100, 0), "band", [3]), Settings(engine=Engine.RULES)
    models = fill_holes(graphs.frozen(t=table), [], settings).models
    with pytest.raises(InputError, match="mass was real, and is now text"):
        fill_holes(graphs.frozen(t=table.cast({"mass": pl.String})), [], settings, models=models)
    damaged = {name: model if name == "manifest" else b"\x80\x04pickle" for name, model in models.items()}
    with pytest.raises(InputError, match="damaged"):
        fill_holes(graphs.frozen(t=table), [], settings, models=damaged)
    later = models | {"manifest": json.dumps({"format": manifest.FORMAT + 1, "all else": "differs"}).encode()}
    with pytest.raises(InputError, match="later graphmend"):
        fill_holes(graphs.frozen(t=table), [], settings, models=later)


@pytest.mark.parametrize("engine", [Engine.RULES, Engine.GIG, Engine.DINI])
def test_saved_models_give_exactly_what_they_gave_when_fitted(engine):
    table = readings(200, 0).sort("size")  # so that the numbers are readings, whose inputs depend on the holes' runs
    for name, rows in {"mass": range(20, 24), "size": range(60, 63), "kind": range(0, 200, 20)}.items():
        table = blanked(table, name, rows)
    settings = Settings(engine=engine, effort=Effort.FAST)
    fitted = fill_holes(graphs.frozen(t=table), [], settings)
    reused = fill_holes(graphs.frozen(t=table), [], settings, models=fitted.models)
    assert fitted.decisions["value"].count() >= 10
    assert reused.decisions.equals(fitted.decisions)
    assert not reused.models


def test_a_model_can_be_read_without_graphmend():
    models = fill_holes(graphs.frozen(t=blanked(readings(100, 0), "mass", [3])), [], Settings()).models
    arrays = safetensors.load(models['["scoring", ["t", "mass"]]'])
    model = json.loads(arrays["json"].tobytes())
    assert model["engines"] == ["rules"]
    assert sum(model["blend"]["weights"].values()) == pytest.approx(1)
    assert arrays[model["merits"]].shape == arrays[model["ranking"]["reliability"]].shape


@slow_on_neo4j
def test_clean_reuses_what_it_stored_for_a_grown_file(cli, shop, location, tmp_path):
    source, out = shop[0], tmp_path / "out"
    cli("clean", source, "--out", out, "--store", location, "--reuse", error="no stored models")
    cli("clean", source, "--out", out, "--store", location)
    assert "no new holes" in cli("impute", "--store", location, "--reuse").out
    tables = data.shop(orders=260)
    truth = data.punch(tables, [("orders", 250, "town"), ("orders", 255, "total"), ("orders", 256, "email")])
    data.write_tables(source, tables)
    cli("clean", source, "--out", out, "--store", location, "--reuse", "--replace")
    assert {cell: row["value"] for cell, row in data.imputations(out).items() if row["status"] == "applied"} == truth
