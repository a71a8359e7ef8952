"""Fill each table of a folder with another tool: python peers.py missforest|miceforest FOLDER OUT.

It imports nothing of graphmend's, so it runs in the peer's own environment.
"""

import sys
import warnings
from pathlib import Path

import pandas as pd

MOST_CLASSES = 1_000
"""A column with more exhausts the peers' memory, and gets its commonest value."""
ROUNDS = 5


def missforest(table: pd.DataFrame, categories: list[str]) -> pd.DataFrame:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    filled = table.fillna(table.mode().iloc[0])
    for name in [*table.columns[table.isna().any()]] * ROUNDS:
        holes, others = table[name].isna(), filled.drop(columns=name)
        forest = (RandomForestClassifier if name in categories else RandomForestRegressor)(
            max_features="sqrt", n_jobs=-1
        )
        filled.loc[holes, name] = forest.fit(others[~holes], table[name][~holes]).predict(others[holes])
    return filled


def miceforest(table: pd.DataFrame, categories: list[str]) -> pd.DataFrame:
    from miceforest import ImputationKernel

    kernel = ImputationKernel(
        table.astype(dict.fromkeys(categories, "category")), mean_match_candidates=0, save_all_iterations_data=False
    )
    kernel.mice(ROUNDS)
    return kernel.complete_data()


def main(peer: str, folder: str, out: str) -> None:
    Path(out).mkdir()
    for path in Path(folder).iterdir():
        table = pd.read_csv(path).dropna(axis=1, how="all")
        texts = {name: pd.factorize(table[name]) for name in table.select_dtypes(exclude="number")}
        categories = [name for name, (_, values) in texts.items() if 1 < len(values) <= MOST_CLASSES]
        for name, (codes, _) in texts.items():
            table[name] = pd.Series(codes).where(codes >= 0)
            table[name] = table[name] if name in categories else table[name].fillna(table[name].mode()[0])
        if table.isna().any(axis=None):
            table = globals()[peer](table, categories)
        table.assign(**{name: values[table[name].astype(int)] for name, (_, values) in texts.items()}).to_csv(
            Path(out) / path.name, index=False
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
