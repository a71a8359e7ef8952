"""The one place that calls LightGBM."""

from typing import Any

import numpy as np

from graphmend.imputer.features import Matrix
from graphmend.rule_miner.columns import Floats


class Trees:
    """Boosted trees that add to a starting score. They are the same on every run."""

    def __init__(
        self, features: Matrix, labels: Floats, rounds: int, start: Floats | None = None, **parameters: Any
    ) -> None:
        import lightgbm  # it takes a second, which commands that fit no model are spared

        parameters = {"verbosity": -1, "num_threads": 1, "force_col_wise": True, "min_data_in_bin": 1, **parameters}
        data = lightgbm.Dataset(features, labels, init_score=start, params={**parameters, "feature_pre_filter": False})
        self._booster = lightgbm.Booster(parameters, data)
        for _ in range(rounds):
            if self._booster.update():  # no split is left
                break

    def score(self, features: Matrix) -> Floats:
        return (
            np.asarray(self._booster.predict(features, raw_score=True, num_threads=1)) if len(features) else np.zeros(0)
        )

    def importance(self) -> Floats:
        return np.asarray(self._booster.feature_importance("gain"))
