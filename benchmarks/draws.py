"""Whether pooled 95% intervals hold the truth, in seeded simulations with 30% of two columns missing.

python -m benchmarks.draws --peer-python PEERS/bin/python

The peer's environment needs `miceforest 'lightgbm<4.7' scikit-learn 'pandas<3'`. All tools get the same
tables, and one function pools their draws. `exact` knows the model that made the tables, so it shows how wide an honest
interval has to be.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import graphmend
from benchmarks.common import show

ROWS, MISSING = 200, 0.3
EXACT_SWEEPS = 10
"""Each about halves what is left of the start."""
MECHANISMS = ("at random", "by other columns")
TRUTH = {"mean": 1.3, "slope": 0.5}
"""The mean of `y`, and the slope of `x` in its regression on the other three."""


def simulated(mechanism: str, seed: int) -> pd.DataFrame:
    random = np.random.default_rng([seed, MECHANISMS.index(mechanism)])
    z, flag = random.normal(size=ROWS), (random.random(ROWS) < 0.5).astype(float)
    x = 0.5 * z + random.normal(size=ROWS)
    y = 1 + 0.5 * x + 0.7 * z + 0.6 * flag + random.normal(size=ROWS)
    table = pd.DataFrame({"y": y, "x": x, "z": z, "flag": flag}).round(3)
    for name, cause in (("y", z), ("x", flag - z / 2)):
        pull = random.logistic(size=ROWS) + (mechanism != "at random") * cause
        table.loc[np.argsort(-pull)[: round(MISSING * ROWS)], name] = np.nan
    return table


def pooled(copies: list[pd.DataFrame]) -> pd.DataFrame:
    estimates, errors = [], []
    for copy in copies:
        inputs, y = np.column_stack([copy[["x", "z", "flag"]], np.ones(ROWS)]), copy["y"].to_numpy()
        slopes, [squares], *_ = np.linalg.lstsq(inputs, y)
        variance = squares / (ROWS - 4) * np.linalg.inv(inputs.T @ inputs)[0, 0]
        estimates.append({"mean": y.mean(), "slope": slopes[0]})
        errors.append({"mean": y.std(ddof=1) / ROWS**0.5, "slope": variance**0.5})
    return graphmend.pool(estimates, errors, df=ROWS - 4)


def by_graphmend(tables: list[pd.DataFrame], draws: int) -> list[list[pd.DataFrame]]:
    """It is told that the blanks are lost, as the peer assumes. Unaided, it finds a few meant in 2 tables."""
    options = {"only": "holes", "effort": "fast", "fill": ["x", "y"]}
    results = (graphmend.clean(table, seed=seed, **options) for seed, table in enumerate(tables))
    return [result.draws(draws) for result in results]


def by_exact_model(tables: list[pd.DataFrame], draws: int) -> list[list[pd.DataFrame]]:
    random = np.random.default_rng(0)
    return [[from_posterior(table, random) for _ in range(draws)] for table in tables]


def from_posterior(table: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Bayesian normal regressions with flat priors, in turn: Rubin, "Multiple Imputation for Nonresponse", 1987."""
    is_hole, cells = table.isna().to_numpy(), np.column_stack([table.fillna(table.mean()), np.ones(ROWS)])
    for place in np.tile(np.flatnonzero(is_hole.any(axis=0)), EXACT_SWEEPS):
        holes, inputs = is_hole[:, place], np.delete(cells, place, axis=1)
        known, values = inputs[~holes], cells[~holes, place]
        inverse = np.linalg.inv(known.T @ known)
        slopes = inverse @ known.T @ values
        spread = np.sqrt(((values - known @ slopes) ** 2).sum() / random.chisquare(len(known) - len(slopes)))
        slopes += spread * np.linalg.cholesky(inverse) @ random.normal(size=len(slopes))
        cells[holes, place] = random.normal(inputs[holes] @ slopes, spread)
    return pd.DataFrame(cells[:, :-1], columns=table.columns)


def by_miceforest(tables: list[pd.DataFrame], draws: int, python: str) -> list[list[pd.DataFrame]]:
    with tempfile.TemporaryDirectory() as folder:
        pd.concat(tables, keys=range(len(tables)), names=["table", "row"]).to_csv(f"{folder}/in.csv")
        peer = Path(__file__).with_name("miceforest_peer.py")
        subprocess.run([python, "-I", peer, f"{folder}/in.csv", f"{folder}/out.csv", str(draws)], check=True)
        drawn = pd.read_csv(f"{folder}/out.csv")
    return [[copy for _, copy in table.groupby("draw")] for _, table in drawn.groupby("table")]


def scores(drawn: list[list[pd.DataFrame]]) -> list[dict[str, object]]:
    results = pd.concat(map(pooled, drawn))
    return [
        {
            "quantity": name,
            "coverage": ((of["low"] <= truth) & (truth <= of["high"])).mean(),
            "bias": of["estimate"].mean() - truth,
            "its error": of["estimate"].sem(),
            "rmse": ((of["estimate"] - truth) ** 2).mean() ** 0.5,
            "width": (of["high"] - of["low"]).mean(),
        }
        for name, truth in TRUTH.items()
        for of in [results.loc[name]]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--simulations", type=int, default=200, help="for each mechanism")
    parser.add_argument("--mechanism", choices=MECHANISMS, action="append", help="by default, both")
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--peer-python", help="without it, miceforest is left out")
    arguments = parser.parse_args()
    tools = {"graphmend": by_graphmend, "exact": by_exact_model}
    if arguments.peer_python:
        tools["miceforest"] = lambda tables, draws: by_miceforest(tables, draws, arguments.peer_python)
    for mechanism in arguments.mechanism or MECHANISMS:
        tables, lines = [simulated(mechanism, seed) for seed in range(arguments.simulations)], []
        for tool, draw in tools.items():
            started = time.monotonic()
            found = scores(draw(tables, arguments.draws))
            lines += [{"tool": tool, **line, "seconds": round(time.monotonic() - started)} for line in found]
        show(f"Missing {mechanism}", pl.DataFrame(lines).sort("quantity", maintain_order=True))


if __name__ == "__main__":
    main()
