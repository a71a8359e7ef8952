"""The one place that calls LightGBM. It takes a second to import, which commands that fit no model are spared.

Ke et al., "LightGBM: A Highly Efficient Gradient Boosting Decision Tree", NeurIPS 2017.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from graphmend.graph_schema.columns.coded import Floats

if TYPE_CHECKING:
    from lightgbm import Booster

ROWS_PER_BIN, LEAST_BINNED_ROWS = 12, 600
"""Finding the bins takes as long as a dozen trees, and needs only a few rows for each."""
DEFAULT_BINS = 255
"""LightGBM's own."""


class Trees:
    """Boosted trees that add to a starting score. They are the same on every run."""

    def __init__(self, trees: "Booster | str") -> None:
        """Their `text` is parsed only if they are used."""
        self._trees = trees

    @cached_property
    def _booster(self) -> "Booster":
        import lightgbm

        return lightgbm.Booster(model_str=self._trees) if isinstance(self._trees, str) else self._trees

    @classmethod
    def fit(
        cls, features: Floats, targets: Floats, rounds: int, start: Floats | None = None, **parameters: Any
    ) -> "Trees":
        import lightgbm

        parameters = {"verbosity": -1, "num_threads": 1, "force_col_wise": True, "min_data_in_bin": 1, **parameters}
        bins = parameters.get("max_bin", DEFAULT_BINS)
        parameters["bin_construct_sample_cnt"] = max(LEAST_BINNED_ROWS, ROWS_PER_BIN * bins)
        data = lightgbm.Dataset(features, targets, init_score=start, params={**parameters, "feature_pre_filter": False})
        booster = lightgbm.Booster(parameters, data)
        for _ in range(rounds):
            if booster.update():  # no split is left
                break
        return cls(booster.free_dataset())

    def text(self) -> str:
        return self._booster.model_to_string()

    def score(self, features: Floats) -> Floats:
        if not len(features):
            return np.zeros(0)
        return np.asarray(self._booster.predict(features, raw_score=True, num_threads=1))

    def importance(self) -> Floats:
        return np.asarray(self._booster.feature_importance("gain"))
