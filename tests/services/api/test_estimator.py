import pickle

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.impute import SimpleImputer
from sklearn.utils.estimator_checks import parametrize_with_checks

import graphmend
from graphmend.imputer.questions.holes import HoleQuestion
from tests.support.frames import mixed_frame, punched


class FittedError(Exception):
    pass


@parametrize_with_checks([graphmend.Imputer(engine="rules")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def whole():
    return mixed_frame().rename(columns=str)


@pytest.fixture(scope="module")
def fitted(whole):
    return graphmend.Imputer(engine="rules").fit(whole)


def test_columns_that_were_complete_are_filled_without_fitting_again(whole, fitted, monkeypatch):
    def refuse(*_, **__):
        raise FittedError

    monkeypatch.setattr(HoleQuestion, "trials", refuse)  # every `fit` needs them
    monkeypatch.setattr("sklearn.tree.ExtraTreeRegressor.fit", refuse)
    monkeypatch.setattr(lightgbm.Booster, "update", refuse)
    with pytest.raises(FittedError):
        clone(fitted).fit(whole)
    holed = punched(whole)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fitted)).transform(holed), whole, check_exact=True)
    pd.testing.assert_frame_equal(holed, punched(whole))


def test_unseen_categories_stay_and_even_an_empty_row_is_filled(whole, fitted):
    new = whole.iloc[[1, 2]].reset_index(drop=True).reindex(range(3))
    new.loc[0, ["group", "small"]] = "unseen", None
    filled = fitted.transform(new)
    assert filled.loc[0, ["group", "small"]].tolist() == ["unseen", 3]
    assert not filled.isna().any(axis=None)
    assert fitted.transform(whole.iloc[[2]].assign(group=np.nan))["group"].tolist() == ["g2"]
    with pytest.raises(ValueError, match="small held real values at fit, and 'many'"):
        fitted.transform(new.assign(small="many"))


def test_it_beats_the_mean_on_new_rows_and_each_row_stands_alone():
    random = np.random.default_rng(0)
    train, truth = np.split(random.permutation(load_iris().data), [100])
    new = np.where(random.random(truth.shape) < 0.2, np.nan, truth)
    imputer = clone(graphmend.Imputer(engine="rules")).fit(train)
    ours, means = imputer.transform(new), SimpleImputer().fit(train).transform(new)
    assert np.abs(ours - truth).sum() < 0.5 * np.abs(means - truth).sum()
    np.testing.assert_array_equal(imputer.transform(new[:9:-1]), ours[:9:-1])


def test_no_column_is_dropped_and_the_output_can_be_set():
    frame = pd.DataFrame({"name": [*(f"n{n}" for n in range(59)), None], "none": np.nan, "size": range(60)})
    imputer = graphmend.Imputer(engine="rules").set_output(transform="polars")
    filled = imputer.fit_transform(frame)
    assert filled.columns == imputer.get_feature_names_out().tolist() == ["name", "none", "size"]
    assert filled.null_count().row(0) == (0, 0, 0)
    holed = pl.DataFrame({"name": ["n1", None], "none": [None, 2.5], "size": [None, 3]})
    assert imputer.transform(holed).schema == holed.schema
    assert imputer.transform(holed).null_count().row(0) == (0, 0, 0)


def test_a_placeholder_is_never_the_estimate():
    table = pd.DataFrame({"site": list("abc") * 30, "depth": [-999.0, 4.0, 7.0] * 30, "soil": ["?", "?", "clay"] * 30})
    rows = pd.DataFrame({"site": ["a", "b"], "depth": [None, -999.0], "soil": [None, "?"]})
    filled = graphmend.Imputer(effort="fast").fit(table).transform(rows)
    assert 4 <= filled.depth[0] <= 7
    assert (filled.depth[1], list(filled.soil)) == (-999, ["clay", "?"])


def test_indicators_mark_the_columns_that_had_holes_at_fit():
    train = pd.DataFrame({"a": [1.0, 2, None, 4], "b": ["x", "y", "x", "y"], "c": [None, "p", "p", "q"]})
    new = pd.DataFrame({"a": [None, 2.0], "b": [None, "x"], "c": ["p", "q"]}, index=[7, 9])
    imputer = graphmend.Imputer(effort="fast", add_indicator=True).fit(train)
    filled = imputer.transform(new)
    assert list(filled) == list(imputer.get_feature_names_out()) == [*"abc", "missingindicator_a", "missingindicator_c"]
    assert filled.iloc[:, 3:].to_numpy().tolist() == [[1, 0], [0, 0]]
    assert imputer.transform(pl.from_pandas(new)).rows() == list(filled.itertuples(index=False, name=None))
    assert clone(imputer).fit_transform(train[["a"]].to_numpy())[:, 1].tolist() == [0, 0, 1, 0]


def test_with_indicators_only_a_poorly_predicted_number_gets_its_mean():
    given, first, second = np.random.default_rng(0).normal(size=(3, 200))
    train = pd.DataFrame({"given": given, "strong": given + first / 4, "weak": given + 2 * second}).round(2)
    new = pd.DataFrame({"given": [-1.5, 1.5], "strong": np.nan, "weak": np.nan})
    imputer = graphmend.Imputer(effort="fast", add_indicator=True)
    filled, kept = (
        imputer.fit(train).transform(new),
        imputer.set_params(weak_estimates="keep").fit(train).transform(new),
    )
    assert filled["weak"].tolist() == pytest.approx([train["weak"].mean()] * 2)
    assert filled["strong"].equals(kept["strong"])
    assert (kept.diff().loc[1] > 1).all()
    with pytest.raises(ValueError, match="weak_estimates must be"):
        imputer.set_params(weak_estimates="median").fit(train)


def test_sampled_values_keep_the_spread_that_best_values_lose():
    random = np.random.default_rng(0)
    table = random.normal(size=(400, 2)) @ [[1, 1], [0, 1]]
    train, new = table[:200], table[200:] * [1, np.nan]
    train[::5, 0] = np.nan

    def fitted():
        return graphmend.Imputer(effort="fast", sample_posterior=True, random_state=np.random.RandomState(3)).fit(train)

    imputer = fitted()
    first, second = imputer.transform(new), imputer.transform(new)
    assert 0.8 < np.std(first[:, 1] - first[:, 0]) < 1.25
    assert (first[:, 1] != second[:, 1]).mean() > 0.9
    np.testing.assert_array_equal(fitted().transform(new), first)


def test_imputers_with_no_seed_draw_differently():
    table = np.where(np.arange(90) % 3, np.random.default_rng(0).normal(size=90), np.nan)[:, None]
    imputer = graphmend.Imputer(effort="fast", sample_posterior=True, random_state=None)
    assert (imputer.fit_transform(table) != imputer.fit_transform(table)).any()
    with pytest.raises(ValueError, match="random_state must be"):
        imputer.set_params(random_state="1").fit(table)
