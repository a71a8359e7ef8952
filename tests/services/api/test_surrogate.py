"""The saved surrogate."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from safetensors import safe_open

import graphmend
from graphmend import GraphmendError, Surrogate


def beams(rows, seed):
    rng = np.random.default_rng(seed)
    load, wood = rng.uniform(1, 5, rows), rng.choice(["oak", "ash"], rows)
    sag = load**2 + 8 * (wood == "oak") + rng.normal(0, 0.3, rows)
    names = [f"beam {number}" for number in range(rows)]
    return pd.DataFrame({"name": names, "load": load, "wood": wood, "sag": sag, "breaks": sag > 14})


@pytest.fixture(scope="module")
def fitted():
    table = beams(500, 0).astype({"breaks": object})
    holed = table.mask(np.random.default_rng(0).random(table.shape) < 0.15)
    return Surrogate.fit(holed, ["sag", "breaks"], effort="fast")


def test_it_predicts_numbers_and_categories_from_the_columns_that_it_names(fitted):
    truth = beams(300, 1).set_axis(range(1000, 1300))
    found = fitted.predict(truth)
    assert (fitted.inputs, fitted.outputs) == (["load", "wood"], ["sag", "breaks"])
    assert list(found) == ["sag", "sag_low", "sag_high", "breaks", "breaks_confidence"]
    assert (found["sag"] - truth["sag"]).abs().mean() < 0.5
    assert (found["breaks"] == truth["breaks"]).mean() > 0.95
    assert found.equals(fitted.predict(truth.assign(sag=0, breaks=False)))


def test_its_doubt_grows_with_the_holes_and_stays_honest(fitted):
    truth, widths, confidences = beams(1000, 2), [], []
    for lacking in ([], ["wood"], ["wood", "load"]):
        found = fitted.predict(truth.assign(**dict.fromkeys(lacking)))
        assert 0.83 < truth["sag"].between(found["sag_low"], found["sag_high"]).mean() < 0.99
        widths.append((found["sag_high"] - found["sag_low"]).mean())
        confidences.append(found["breaks_confidence"].mean())
        assert confidences[-1] == pytest.approx((found["breaks"] == truth["breaks"]).mean(), abs=0.12)
    assert 3 * widths[0] < widths[1] < widths[2] / 2
    assert confidences == sorted(confidences, reverse=True)


def test_a_new_category_and_an_infinity_count_as_holes(fitted):
    odd = fitted.predict(pl.DataFrame({"load": [2.0, np.inf], "wood": ["elm", "oak"]}))
    assert odd.equals(fitted.predict(pl.DataFrame({"load": [2, None], "wood": [None, "oak"]})))


def test_no_rows_give_no_lines(fitted):
    assert fitted.predict(beams(5, 0).head(0)).shape == (0, 5)


def test_the_saved_file_is_safetensors_holds_no_row_and_predicts_the_same(fitted, tmp_path):
    fitted.save(path := tmp_path / "beams.safetensors")
    assert "json" in list(safe_open(path, "np").keys())
    assert b"beam 1" not in path.read_bytes()
    assert graphmend.Surrogate.load(path).predict(beams(20, 3)).equals(fitted.predict(beams(20, 3)))

    saved = path.read_bytes()
    for changed, message in [
        (saved[:500], "damaged"),
        (saved.replace(b'"format":1', b'"format":9'), "another version"),
    ]:
        path.write_bytes(changed)
        with pytest.raises(GraphmendError, match=message):
            Surrogate.load(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: Surrogate.fit(beams(50, 0), "sags"), "no column sags"),
        (lambda _: Surrogate.fit(beams(50, 0), []), "No output"),
        (lambda _: Surrogate.fit(beams(50, 0), "name"), "no amount"),
        (lambda _: Surrogate.fit(beams(9, 0), "sag"), "has 9 values"),
        (lambda _: Surrogate.fit(beams(50, 0)[["name", "sag"]], "sag"), "no inputs"),
        (lambda _: Surrogate.fit(beams(50, 0), "sag", effort="hard"), "effort"),
        (lambda _: Surrogate.fit("beams.csv", "sag"), "DataFrame"),
        (lambda _: Surrogate.load("no/such/file"), "Cannot read"),
        (lambda model: model.save("no/such/folder/file"), "Cannot write"),
        (lambda model: model.predict(pd.DataFrame({"load": [1]})), "no column wood"),
        (lambda model: model.predict(pd.DataFrame({"load": ["heavy"], "wood": ["oak"]})), "'heavy' is none"),
    ],
)
def test_bad_input_is_refused_with_its_cause(fitted, call, message):
    with pytest.raises(GraphmendError, match=message):
        call(fitted)
