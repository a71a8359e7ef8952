"""`graphmend.Imputer`: the imputer behind scikit-learn's interface."""

from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from graphmend.graph_schema.errors import InputError
from graphmend.loaders.names import property_names
from graphmend.services.api.columns import originals, to_polars, with_values
from graphmend.services.api.fitted import FittedTable
from graphmend.services.api.settings import checked_settings


class _BadArgumentError(InputError, ValueError):
    """scikit-learn and its users expect a ValueError."""


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fills every hole of a table of numbers, text, categories, flags and dates with its best estimate.

    A DataFrame comes back as a DataFrame, and anything else as an array. No known cell changes, and no column is
    dropped. A fitted imputer holds the rows that it was fitted on, since they are its evidence.

    Args:
        engine: Which engines propose values.
        effort: "fast", "normal" or "best", which trades time for accuracy.
        random_state: The seed that picks the hidden cells.
    """

    def __init__(self, *, engine: str = "auto", effort: str = "normal", random_state: int = 0) -> None:
        self.engine = engine
        self.effort = effort
        self.random_state = random_state

    def fit(self, X: Any, y: object = None) -> Self:
        table = self._table(X, reset=True)
        names = property_names([str(name) for name in table.columns])
        frame = pl.DataFrame([to_polars(column).alias(n) for n, (_, column) in zip(names, table.items(), strict=True)])
        try:
            self.table_ = FittedTable(frame, checked_settings(1, self.random_state or 0, self.engine, self.effort))
        except InputError as error:
            raise _BadArgumentError(str(error)) from error
        self.originals_ = [originals(column) for _, column in table.items()]
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        table = self._table(X, reset=False)
        try:
            found = self.table_.fill([to_polars(column) for _, column in table.items()])
        except InputError as error:
            raise _BadArgumentError(str(error)) from error
        for place, (positions, values) in found.items():
            column = with_values(table.iloc[:, place], positions, values, self.originals_[place])
            table.isetitem(place, column)  # type: ignore[arg-type]
        if isinstance(X, pl.DataFrame):
            filled = [pl.from_pandas(table.iloc[:, place]) for place in found]
            return X.with_columns(c if X[c.name].dtype == pl.Null else c.cast(X[c.name].dtype) for c in filled)
        return table if isinstance(X, pd.DataFrame) else table.to_numpy(copy=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _table(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """A copy of `X` that may be changed."""
        if isinstance(X, pl.DataFrame):
            table = X.to_pandas(use_pyarrow_extension_array=True)
        elif isinstance(X, pd.DataFrame):
            table = X.copy()
        else:
            is_mixed_list = isinstance(X, list) and np.asarray(X).dtype.kind == "U"  # NumPy would make all of it text
            array = check_array(X, dtype=object if is_mixed_list else None, ensure_all_finite=False, estimator=self)
            table = pd.DataFrame(array, dtype=object if array.dtype.kind in "OUS" else None, copy=True)
        if reset and table.empty:
            raise _BadArgumentError("There is nothing to fit: the table has no rows or no columns.")
        validate_data(self, X, reset=reset, skip_check_array=True)
        return table
