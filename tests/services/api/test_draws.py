"""Multiple imputation, from Python and from the command line."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import graphmend

QUICK = {"only": "holes", "effort": "fast"}


def lose(table, share, *names):
    random = np.random.default_rng(1)
    return table.assign(**{name: table[name].mask(random.random(len(table)) < share) for name in names})


def orders(rows=400):
    random = np.random.default_rng(0)
    zone, net, tax = random.integers(30, size=rows), random.integers(100, 900, rows), random.integers(5, 90, rows)
    is_returned = random.random(rows) < 0.3
    table = {"zone": [f"z{z}" for z in zone], "town": [f"t{z % 7}" for z in zone], "net": net, "tax": tax}
    table |= {"gross": net + tax, "state": np.where(is_returned, "returned", "kept")}
    table["refund"] = np.where(is_returned, random.normal(50, 9, rows).round(1), np.nan)
    return pd.DataFrame(table, index=np.arange(rows) * 2)


@pytest.fixture(scope="module")
def holed():
    return lose(orders(), 0.3, "zone", "town", "net", "tax", "gross")


@pytest.fixture(scope="module")
def result(holed):
    return graphmend.clean(holed, **QUICK)


def test_draws_are_complete_obey_the_rules_and_keep_known_cells_and_meant_blanks(holed, result):
    assert "unclear" in set(result.imputations["blank"])
    copies = result.draws(3)
    for copy in copies:
        pd.testing.assert_frame_equal(copy.mask(holed.isna()), holed)
        assert not copy.drop(columns="refund").isna().any(axis=None)
        assert copy["refund"].isna().equals(holed["refund"].isna())
        assert (copy["gross"] == copy["net"] + copy["tax"]).all()
        assert (copy[["net", "tax"]] >= 0).all(axis=None)
        assert (copy.groupby("zone")["town"].nunique() == 1).all()
    assert not copies[0].equals(copies[1])
    assert result.draws(1)[0].equals(copies[0])


def test_a_total_below_every_known_value_of_its_large_part_is_still_shared_out():
    random = np.random.default_rng(0)
    net, tax = random.integers(100, 900, 200), random.integers(0, 40, 200)
    table = pd.DataFrame({"net": net, "tax": tax, "gross": net + tax})
    table.loc[[20, 90, 150]] = [None, None, 80]
    [copy] = graphmend.clean(table, fill=["net", "tax"], **QUICK).draws(1)
    assert (copy["gross"] == copy["net"] + copy["tax"]).all()


def test_a_rows_holes_are_drawn_together_and_follow_a_curve():
    random = np.random.default_rng(0)
    given, shared = random.normal(size=(2, 600))
    table = pd.DataFrame({"given": given, "a": shared, "b": shared + random.normal(0, 0.3, 600)})
    table = table.assign(curve=given**2 + random.normal(0, 0.3, 600), sign=np.where(shared > 0, "up", "down")).round(2)
    table.loc[::3, ["a", "b", "curve", "sign"]] = None
    drawn = graphmend.clean(table, fill=["a", "b", "curve", "sign"], **QUICK).draws(1)[0][::3]
    assert drawn["a"].corr(drawn["b"]) > 0.9
    assert 0.8 < drawn["a"].std() < 1.2
    assert ((drawn["a"] > 0) == (drawn["sign"] == "up")).mean() > 0.85
    assert drawn["curve"].corr(drawn["given"] ** 2) > 0.85


@pytest.mark.parametrize("is_flag", [False, True])
def test_draws_carry_the_uncertainty_of_the_model(is_flag):
    """With 40 known cells, the mean of 360 drawn ones varies as a mean of 40 does. Noise alone gives a third."""
    random = np.random.default_rng(0)
    table = pl.DataFrame({"other": random.normal(size=400), "y": random.normal(size=400)})
    table = table.with_columns(y=pl.when(pl.int_range(400) % 10 == 0).then(pl.col("y") > 0 if is_flag else "y"))
    means = [copy["y"].mean() for copy in graphmend.clean(table, fill="y", **QUICK).draws(40)]
    assert 0.6 < np.std(means) / (table["y"].cast(float).std() / 40**0.5) < 1.5


def test_a_drawn_link_names_a_parent_that_fits_and_a_name_is_not_made_up():
    random = np.random.default_rng(0)
    shops = pd.DataFrame({"shop_id": range(100, 120), "town": [f"t{n % 5}" for n in range(20)]})
    sales = shops.iloc[random.integers(20, size=300)].assign(buyer=[f"buyer {n * 7919}" for n in range(300)])
    sales = lose(sales.reset_index(drop=True), 0.25, "shop_id", "town", "buyer")
    with pytest.warns(UserWarning, match=r"sales.buyer: \d+ holes stay empty"):
        [copy] = graphmend.clean({"shops": shops, "sales": sales}, **QUICK).draws(1)
    assert len(copy["sales"].merge(shops, on=["shop_id", "town"])) == 300
    assert copy["sales"]["buyer"].equals(sales["buyer"])


def test_the_command_writes_the_copies_and_a_later_run_takes_them_away(cli, holed, tmp_path):
    holed.to_csv(tmp_path / "orders.csv", index=False)
    command = ("clean", tmp_path / "orders.csv", "--out", tmp_path / "out", "--effort", "fast")
    cli(*command, "--draws", "2")
    first, second = (pd.read_csv(tmp_path / f"out/draws/{number}/orders.csv") for number in (1, 2))
    assert (first["gross"] == first["net"] + first["tax"]).all()
    assert not first.equals(second)
    cli(*command, "--reuse")
    assert not (tmp_path / "out/draws").exists()
    cli(*command, "--draws", "2", "--only", "errors", error="looks for holes")
    cli(*command, "--draws", "5000", error="1000")


def test_a_bad_count_or_a_pickled_result_is_refused(result):
    for count in (0, 2.5, "3"):
        with pytest.raises(graphmend.GraphmendError, match="whole number"):
            result.draws(count)
    with pytest.raises(graphmend.GraphmendError, match="pickled"):
        pickle.loads(pickle.dumps(result)).draws(1)


def test_pooling_follows_rubins_rules():
    """Worked by hand: the variance is 4 within and 1 between, so 4 + 4/3 in all, of which a quarter is missing."""
    pooled = graphmend.pool([1, 2, 3], [2, 2, 2])
    assert pooled[["estimate", "standard_error", "df", "missing_share"]].tolist() == pytest.approx(
        [2, (16 / 3) ** 0.5, 32, 0.25]
    )
    assert pooled["high"] == pytest.approx(2 + 2.0369 * (16 / 3) ** 0.5, abs=1e-3)
    assert graphmend.pool([1, 2, 3], [2, 2, 2], df=9)["df"] == pytest.approx(1 / (1 / 32 + 1 / (0.75 * 7.5)))
    named = graphmend.pool([pd.Series({"a": n, "b": 5}) for n in (1, 2, 3)], [{"b": 1, "a": 2}] * 3)
    assert named.loc["a"].tolist() == pytest.approx(pooled.tolist())
    in_polars = graphmend.pool(pl.DataFrame({"a": [1, 2, 3], "b": 5}), pl.DataFrame({"a": [2] * 3, "b": 1}))
    pd.testing.assert_frame_equal(in_polars, named)
    assert named.loc["b", "high"] == pytest.approx(5 + 1.96, abs=1e-3)


@pytest.mark.parametrize(
    ("estimates", "errors", "cause"),
    [([1], [1], "2 draws"), ([1, 2], [1, 1, 1], "Each estimate"), ([1, None], [1, 1], "lacks"), (3, 1, "each draw")],
)
def test_what_cannot_be_pooled_is_refused(estimates, errors, cause):
    with pytest.raises(graphmend.GraphmendError, match=cause):
        graphmend.pool(estimates, errors)


def test_a_delay_is_drawn_and_the_time_follows_from_it():
    random = np.random.default_rng(0)
    planned, delay = random.integers(0, 1440, 300), random.integers(-5, 30, 300)
    times = {"planned": planned, "actual": (planned + delay) % 1440}
    table = pd.DataFrame({name: m // 60 * 100 + m % 60 for name, m in times.items()}).assign(delay=delay)
    table.loc[random.random(300) < 0.2, ["actual", "delay"]] = None
    [copy] = graphmend.clean(table, **QUICK).draws(1)
    assert copy["delay"].between(-5, 30).all()
    assert ((planned + copy["delay"]) % 1440 == copy["actual"] // 100 * 60 + copy["actual"] % 100).all()


def test_a_column_that_is_drawn_only_in_part_is_named():
    with pytest.warns(UserWarning, match=r"refund: \d+ blanks seem meant.*--fill table.refund"):
        graphmend.clean(lose(orders(), 0.05, "refund"), **QUICK).draws(1)
