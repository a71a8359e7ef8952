"""The one place that calls LightGBM. It takes a second to import, which commands that fit no model are spared."""

from typing import TYPE_CHECKING, Any

import numpy as np

from graphmend.graph_schema.columns.coded import Floats

if TYPE_CHECKING:
    from lightgbm import Booster


class Trees:
    """Boosted trees that add to a starting score. They are the same on every run."""

    def __init__(self, booster: "Booster") -> None:
        self._booster = booster

    @classmethod
    def fit(
        cls, features: Floats, labels: Floats, rounds: int, start: Floats | None = None, **parameters: Any
    ) -> "Trees":
        import lightgbm

        parameters = {"verbosity": -1, "num_threads": 1, "force_col_wise": True, "min_data_in_bin": 1, **parameters}
        # Finding the bins takes as long as a dozen trees, and needs only a few rows for each.
        parameters["bin_construct_sample_cnt"] = max(600, 12 * parameters.get("max_bin", 255))
        data = lightgbm.Dataset(features, labels, init_score=start, params={**parameters, "feature_pre_filter": False})
        booster = lightgbm.Booster(parameters, data)
        for _ in range(rounds):
            if booster.update():  # no split is left
                break
        return cls(booster.free_dataset())

    @classmethod
    def from_text(cls, text: str) -> "Trees":
        import lightgbm

        return cls(lightgbm.Booster(model_str=text))

    def text(self) -> str:
        return self._booster.model_to_string()

    def score(self, features: Floats) -> Floats:
        if not len(features):
            return np.zeros(0)
        return np.asarray(self._booster.predict(features, raw_score=True, num_threads=1))

    def importance(self) -> Floats:
        return np.asarray(self._booster.feature_importance("gain"))
