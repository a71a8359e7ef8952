"""`graphmend.Surrogate`: DINI's network alone, which predicts outputs from incomplete rows and says how sure it is."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
from msgspec import Struct

from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import ROW, Field, Schema, Table, ValueType, to_text
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.imputer.dini.predictor import LEAST_TRIALS, Predictor
from graphmend.imputer.dini.table import MOST_CLASSES, is_variable
from graphmend.imputer.dini.training import MOST_ROWS
from graphmend.imputer.models import load_model, save_model
from graphmend.loaders.names import property_names
from graphmend.services.api.columns import to_polars
from graphmend.services.api.options import from_arguments
from graphmend.services.jobs.request import Filling
from graphmend.services.prepared_graph import PreparedGraph

FORMAT = 1
"""Raise it when the struct or the meaning of a saved surrogate changes."""
LABEL = "table"
Frame = Any
"""A pandas or polars DataFrame."""


class _Column(Struct, frozen=True):
    name: str
    property: str
    type: ValueType


class _AnySaved(Struct, frozen=True):
    format: int


class _Saved(_AnySaved, frozen=True):
    columns: list[_Column]
    """One for each of the predictor's variables, so the outputs come first."""
    predictor: Predictor


class Surrogate:
    """Predicts some columns from the others, whichever of those a row lacks. Get one from `fit` or `load`."""

    def __init__(self, saved: _Saved) -> None:
        self._saved = saved
        names, outputs = [column.name for column in saved.columns], len(saved.predictor.doubts)
        self.outputs, self.inputs = names[:outputs], names[outputs:]

    @classmethod
    def fit(
        cls,
        table: Frame,
        outputs: str | Sequence[str],
        *,
        effort: str = "normal",
        surrogate: str = "dense",
        seed: int = 0,
    ) -> Self:
        """Learn from a DataFrame, which may have holes in its inputs and its outputs."""
        options = {"engine": "dini", "effort": effort, "surrogate": surrogate, "seed": seed}
        settings, cells = from_arguments(Filling, options).for_imputer(), _columns_of(table)
        wanted = list(dict.fromkeys(map(str, [outputs] if np.isscalar(outputs) else outputs)))
        if not wanted or (unknown := [name for name in wanted if name not in cells]):
            cause = f"The table has no column {unknown[0]}" if wanted else "No output is named"
            raise InputError(f"{cause}. Name outputs among: {', '.join(cells)}.")
        columns = {
            name: _Column(name, stored, _type_of(cells[name]))
            for name, stored in zip(cells, property_names(list(cells)), strict=True)
        }
        fields, frame = [Field(LABEL, columns[name].property) for name in wanted], _typed([*columns.values()], cells)
        # Of too many rows, those that have outputs are kept first.
        lacking = pl.sum_horizontal(pl.nth(frame.get_column_index(field.name)).is_null() for field in fields)
        frame = frame.sample(fraction=1, shuffle=True, seed=0).sort(lacking, maintain_order=True).head(MOST_ROWS)
        context = PreparedGraph(_snapshot([*columns.values()], frame), [], Config()).context([], settings)
        for name, field in zip(wanted, fields, strict=True):
            if (known := context.profile[field].known) < LEAST_TRIALS:
                raise InputError(
                    f"The output {name} has {known} values. Give at least {LEAST_TRIALS} rows that have it."
                )
            if not is_variable(context, field):
                raise InputError(
                    f"The output {name} is no amount, and no category of up to {MOST_CLASSES} values. "
                    "Use graphmend.Imputer for it."
                )
        if not any(
            is_variable(context, field) and context.profile[field].distinct > 1 and field not in fields
            for field in context.schema.fields
        ):
            raise InputError(f"There are no inputs. Add a column of numbers, or of up to {MOST_CLASSES} categories.")
        predictor, by_property = Predictor.fit(context, fields), {of.property: of for of in columns.values()}
        return cls(_Saved(FORMAT, [by_property[field.name] for field in predictor.table.fields], predictor))

    def predict(self, rows: Frame) -> Frame:
        """A line for each row. A number comes with its 90% interval, and a category with the chance that it is right.

        The columns are `NAME`, and `NAME_low` and `NAME_high` or `NAME_confidence`. Only `inputs` are read.
        """
        cells, columns = _columns_of(rows), self._saved.columns
        if absent := [name for name in self.inputs if name not in cells]:
            raise InputError(f"The rows have no column {absent[0]}. If its values are unknown, add it as an empty one.")
        cells |= dict.fromkeys(self.outputs, pl.repeat(None, len(rows), eager=True))
        graph, found = EncodedGraph(_snapshot(columns, _typed(columns, cells))), {}
        for column, predicted in zip(columns, self._saved.predictor.predict(graph), strict=False):
            values = predicted["value"]
            found[column.name] = column.type.from_text(values) if values.dtype == pl.String else values
            for doubt in predicted.drop("value"):
                name = f"{column.name}_{doubt.name}"
                while name in self.outputs:
                    name += "_"
                found[name] = doubt
        return (
            pl.DataFrame(found)
            if isinstance(rows, pl.DataFrame)
            else pl.DataFrame(found).to_pandas().set_axis(rows.index)
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write one safetensors file. It holds the columns' names, categories and quantiles, and no row."""
        try:
            Path(path).write_bytes(save_model(self._saved))
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from error

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        try:
            data = Path(path).read_bytes()
            if load_model(data, _AnySaved).format == FORMAT:
                return cls(load_model(data, _Saved))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        except InputError as error:
            raise InputError(
                f"{path} is damaged, or no file that Surrogate.save wrote. Fit and save it again."
            ) from error
        raise InputError(f"{path} was saved by another version of graphmend. Load it with that, or fit it again.")


def _columns_of(table: Frame) -> dict[str, pl.Series]:
    if isinstance(table, pl.DataFrame):
        return table.to_dict()
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"A surrogate takes a pandas or polars DataFrame, and got a {type(table).__name__}.")
    columns = {str(name): to_polars(column) for name, column in table.items()}
    if len(columns) < table.shape[1]:
        raise InputError("Two columns have the same name. Rename one.")
    return columns


def _type_of(column: pl.Series) -> ValueType:
    if column.dtype.is_numeric():
        return ValueType.REAL
    return ValueType.BOOLEAN if column.dtype == pl.Boolean else ValueType.TEXT


def _typed(columns: list[_Column], cells: dict[str, pl.Series]) -> pl.DataFrame:
    """NaN and the infinities are blanks."""
    typed = {}
    for column in columns:
        given = cells[column.name]
        if given.dtype.is_float():
            given = given.set(~given.is_finite().fill_null(True), None)
        if given.dtype.is_nested() or given.dtype in (pl.Object, pl.Binary, pl.Duration, pl.Null):
            given = pl.repeat(None, len(given), dtype=pl.String, eager=True)
        values = given.cast(pl.Float64) if given.dtype.is_numeric() and column.type is ValueType.REAL else None
        typed[column.property] = values = column.type.from_text(to_text(given)) if values is None else values
        if values.null_count() > given.null_count():
            misfit = given.filter(values.is_null()).drop_nulls()[0]
            raise InputError(f"The column {column.name} held {column.type} values at fit, and {misfit!r} is none.")
    return pl.DataFrame(typed)


def _snapshot(columns: list[_Column], frame: pl.DataFrame) -> Snapshot:
    schema = Schema({LABEL: Table(LABEL, {column.property: column.type for column in columns})})
    return Snapshot(schema, {LABEL: frame.with_row_index(ROW, 1).cast({ROW: pl.Int64})}, {})
