"""`graphmend.Imputer`: the imputer behind scikit-learn's interface."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.schema import ValueType
from graphmend.loaders.memory import NOT_IN_ARROW
from graphmend.loaders.names import property_names
from graphmend.services.api.columns import as_texts, originals, to_polars, with_values
from graphmend.services.api.fitted import FittedTable
from graphmend.services.api.options import from_arguments
from graphmend.services.jobs.request import Filling


class _BadArgumentError(InputError, ValueError):
    """scikit-learn and its users expect a ValueError."""


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fills every hole of a table of numbers, text, categories, flags and dates with its best estimate.

    A DataFrame comes back as a DataFrame, and anything else as an array. No known cell changes, and no column is
    dropped. A fitted imputer holds the rows that it was fitted on, since they are its evidence.

    Args:
        engine: Which engines propose values.
        effort: "fast", "normal" or "best", which trades time for accuracy.
        add_indicator: Append a column of 0 and 1, `missingindicator_NAME`, for each column that had holes at `fit`.
        weak_estimates: For a number whose variance the other columns explain less than half of: "keep" its estimates,
            or give its unsure holes the column's "mean". "auto" is "mean" with indicators, and else "keep".
        sample_posterior: Draw each row's values at random, as `Result.draws` does, and anew in each `transform`.
        random_state: The seed that picks the hidden cells and the draws, or a NumPy `RandomState` or `Generator`.
            With None, each fitted imputer draws differently.
    """

    def __init__(
        self,
        *,
        engine: str = "auto",
        effort: str = "normal",
        add_indicator: bool = False,
        weak_estimates: str = "auto",
        sample_posterior: bool = False,
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
    ) -> None:
        self.engine = engine
        self.effort = effort
        self.add_indicator = add_indicator
        self.weak_estimates = weak_estimates
        self.sample_posterior = sample_posterior
        self.random_state = random_state

    def fit(self, X: Any, y: object = None) -> Self:
        table = self._table(X, reset=True)
        seed = self._seed()
        if self.weak_estimates not in ("auto", "keep", "mean"):
            raise _BadArgumentError(f'weak_estimates must be "auto", "keep" or "mean", not {self.weak_estimates!r}.')
        takes_means = self.weak_estimates == "mean" or (self.weak_estimates == "auto" and bool(self.add_indicator))
        names = property_names([str(name) for name in table.columns])
        try:
            frame = pl.DataFrame([to_polars(table.iloc[:, place]).alias(name) for place, name in enumerate(names)])
            chosen = {"min_confidence": 1, "seed": seed, "engine": self.engine, "effort": self.effort}
            self.table_ = FittedTable(frame, from_arguments(Filling, chosen).for_imputer(), takes_means)
        except InputError as error:
            raise _BadArgumentError(str(error)) from error
        self.originals_ = [originals(column) for _, column in table.items()]
        self.indicated_ = [place for place, column in enumerate(frame) if self.add_indicator and column.has_nulls()]
        # Copies from imputers with no seed must differ, or pooling them would hide the holes' uncertainty.
        draws = np.random.default_rng(None if self.random_state is None else seed)
        self.random_ = draws if self.sample_posterior else None
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        table = self._table(X, reset=False)
        try:
            columns = [self._column(table, place) for place in range(table.shape[1])]
            found = self.table_.fill(columns, self.random_)
        except InputError as error:
            raise _BadArgumentError(str(error)) from error
        for place, (positions, values) in found.items():
            column = with_values(table.iloc[:, place], positions, values, self.originals_[place])
            table.isetitem(place, column)
        names = self.get_feature_names_out()[len(columns) :]
        marks = [
            columns[at].is_null().cast(pl.Int8).alias(name) for at, name in zip(self.indicated_, names, strict=True)
        ]
        if isinstance(X, pl.DataFrame):
            return X.with_columns(*(_like(X[:, place], table.iloc[:, place]) for place in found), *marks)
        for mark in marks:
            table.insert(table.shape[1], mark.name, mark.to_numpy())
        return table if isinstance(X, pd.DataFrame) else table.to_numpy(copy=True)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        names = list(super().get_feature_names_out(input_features))
        for place in self.indicated_:
            name = f"missingindicator_{names[place]}"
            while name in names:
                name += "_"
            names.append(name)
        return np.asarray(names, dtype=object)

    def _seed(self) -> Any:
        if isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            return int.from_bytes(self.random_state.bytes(4))
        if self.random_state is not None and not (isinstance(self.random_state, Integral) and self.random_state >= 0):
            raise _BadArgumentError("random_state must be a whole number from 0, a RandomState, a Generator or None.")
        return self.random_state or 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _column(self, table: pd.DataFrame, place: int) -> pl.Series:
        """Read as it was at fit, although a row that was a Series holds objects in every column."""
        column, value_type = table.iloc[:, place], self.table_.types[place]
        if value_type.is_time and pd.api.types.infer_dtype(column) in ("datetime", "datetime64"):
            if column.dtype != object:
                return to_polars(column.dt.as_unit("us"))
            times = [None if pd.isna(time) else _in_utc(pd.Timestamp(time)) for time in column]
            return to_polars(pd.Series(times, dtype="datetime64[us]"))
        return as_texts(column) if value_type is ValueType.TEXT and self.originals_[place] else to_polars(column)

    def _table(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """A copy of `X` that may be changed."""
        if isinstance(X, pl.DataFrame):
            table = pd.DataFrame({column.name: _as_pandas(column) for column in X})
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


def _in_utc(time: pd.Timestamp) -> pd.Timestamp:
    """One at a time, since pandas 2 would take a whole column through nanoseconds, which end in 2262."""
    return (time.tz_convert(None) if time.tz else time).as_unit("us")


def _as_pandas(column: pl.Series) -> "pd.Series[Any]":
    if column.dtype in NOT_IN_ARROW:
        return pd.Series(column.to_list(), dtype=object)
    return column.to_pandas(use_pyarrow_extension_array=True)


def _like(before: pl.Series, filled: "pd.Series[Any]") -> pl.Series:
    if before.dtype in NOT_IN_ARROW:
        return pl.Series(before.name, filled.tolist(), before.dtype)
    values = pl.from_pandas(filled).alias(before.name)
    kept = values if before.dtype == pl.Null else values.cast(before.dtype, strict=False)
    return values if kept.has_nulls() else kept  # an Enum may lack a value that the fitted rows have
