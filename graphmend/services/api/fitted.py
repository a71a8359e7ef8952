"""One table with the rules and models that were learned on it, as plain data that fills the holes of other rows."""

from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.schema import ROW, Field, Schema, Table, ValueType, to_text
from graphmend.graph_schema.model.snapshot import CellState, Positions, Snapshot
from graphmend.imputer.draws.drawing import SURE, Drawing
from graphmend.imputer.settings import Settings
from graphmend.services.api.weak_numbers import means_of_weak_numbers
from graphmend.services.executors.local.scheduling import fill_holes
from graphmend.services.jobs.rule_search import mine_rules
from graphmend.services.prepared_graph import PreparedGraph

LABEL = "table"
EXACT_IN_A_FLOAT = 2**53


class FittedTable:
    def __init__(self, frame: pl.DataFrame, settings: Settings, takes_means: bool) -> None:
        """With `takes_means`, a number that is poorly predicted gets its mean wherever its estimate is unsure."""
        # A column of nothing is text, which any later value can be read as.
        self._types = {column.name: _type_of(column) if column.count() else ValueType.TEXT for column in frame}
        self._rows = self._typed(frame.get_columns())
        self._settings = msgspec.structs.replace(settings, fit_all=True, independent_rows=True)
        self._config = Config()
        prepared = self._prepared(self._rows)
        # Kinds and placeholders are pinned, since new rows could tip the guess, and the models were fitted for these.
        for field, described in prepared.profile.items():
            found = to_text(
                self._rows[field.name].gather(prepared.snapshot.cells_in(field, CellState.UNUSABLE)).unique().sort()
            )
            self._config = self._config.with_column(
                field, kind=described.kind, blanks="missing", placeholders=tuple(found)
            )
        self._rows = prepared.snapshot.frames[LABEL].drop(ROW)
        prepared = replace(prepared, config=self._config)
        self.rules = mine_rules(prepared, []).rules
        self._models = fill_holes(prepared, self.rules, self._settings).models
        context = prepared.context(self.rules, self._settings, self._models)
        self._means = means_of_weak_numbers(context) if takes_means else {}

    @property
    def types(self) -> list[ValueType]:
        return list(self._types.values())

    def fill(
        self, columns: list[pl.Series], random: np.random.Generator | None = None
    ) -> dict[int, tuple[Positions, pl.Series]]:
        """For the place of each column that has holes: their positions, and a value for each.

        It is the best value or, given `random`, one that is drawn.
        """
        holes = {place: np.flatnonzero(c.is_null().to_numpy()) for place, c in enumerate(columns) if c.has_nulls()}
        if not holes:
            return {}
        names, fitted = list(self._types), len(self._rows)
        asked = {Field(LABEL, names[place]): fitted + at for place, at in holes.items()}
        prepared = self._prepared(pl.concat([self._rows, self._typed(columns)]), asked)
        decisions = fill_holes(prepared, self.rules, self._settings, models=self._models).decisions
        drawn, found = self._drawn(prepared, decisions, random) if random else {}, {}
        for place, positions in holes.items():
            name = names[place]
            rows = pl.DataFrame({"row": fitted + positions + 1})
            decided = rows.join(decisions.filter(property=name), on="row", how="left", maintain_order="left")
            values = self._types[name].from_text(decided["value"])
            if name in self._means:
                values = values.set(decided["confidence"].fill_null(0) < SURE, self._means[name])
            if name in drawn:
                values = drawn[name].gather(fitted + positions).fill_null(values)
            found[place] = positions, self._restored(values, name, columns[place])
        return found

    def _drawn(
        self, prepared: PreparedGraph, decisions: pl.DataFrame, random: np.random.Generator
    ) -> dict[str, pl.Series]:
        """The columns that have holes, with those drawn. Only the fitted rows are learned from."""
        snapshot = prepared.snapshot
        earlier = (
            pl.DataFrame({"row": snapshot.cells_in(field, CellState.ANSWERED) + 1}).with_columns(
                label=pl.lit(LABEL), property=pl.lit(field.name), status=pl.lit(Status.SKIPPED.value)
            )
            for field in snapshot.schema.fields
        )
        holes = pl.concat([decisions, *earlier], how="diagonal")
        drawing = Drawing(prepared.context(self.rules, self._settings), holes, donor_rows=len(self._rows))
        return {
            field.name: snapshot.values(field).clone().scatter(drawing.holes[field], values)
            for field, values in drawing.draw(random).items()
        }

    def _restored(self, values: pl.Series, name: str, column: pl.Series) -> pl.Series:
        """Where nothing suggests a value, as for a name that each row has to itself, the typical one stands in."""
        known, value_type = self._rows[name].drop_nulls().sort(), self._types[name]
        if known.is_empty():
            return _zeros(_type_of(column), len(values))
        typical = known[len(known) // 2] if value_type.is_number or value_type.is_time else known.mode().min()
        values = values.fill_null(typical)
        return values.round().cast(pl.Int64) if column.dtype.is_integer() and values.dtype.is_float() else values

    def _typed(self, columns: list[pl.Series]) -> pl.DataFrame:
        typed = []
        for (name, value_type), column in zip(self._types.items(), columns, strict=True):
            values = _as_type(column, value_type)
            if values.null_count() > column.null_count():
                misfit = column.filter(values.is_null()).drop_nulls()[0]
                raise InputError(f"The column {name} held {value_type} values at fit, and {misfit!r} is none.")
            if value_type is ValueType.REAL:
                # Through text, a float32 0.1 stays 0.1. An infinity is no evidence.
                values = to_text(column).cast(pl.Float64) if column.dtype == pl.Float32 else values
                values = values.set(values.is_infinite().fill_null(False), None)
            typed.append(values.alias(name))
        return pl.DataFrame(typed)

    def _prepared(self, rows: pl.DataFrame, asked: dict[Field, Positions] | None = None) -> PreparedGraph:
        schema = Schema({LABEL: Table(LABEL, self._types)})
        snapshot = Snapshot(schema, {LABEL: rows.with_row_index(ROW, 1).cast({ROW: pl.Int64})}, {})
        if asked is not None:
            seen = {field: np.setdiff1d(snapshot.holes(field), asked.get(field, [])) for field in schema.fields}
            snapshot = snapshot.marking(CellState.ANSWERED, seen)
        return PreparedGraph.of(snapshot, self._config)


def _as_type(column: pl.Series, value_type: ValueType) -> pl.Series:
    """What is no value of the type becomes null."""
    if value_type is ValueType.TEXT:
        return to_text(column)
    if column.dtype == pl.String:
        return value_type.from_text(column)
    if column.dtype.is_temporal() != value_type.is_time:
        return pl.repeat(None, len(column), dtype=value_type.dtype, eager=True)
    return column.cast(value_type.dtype, strict=False)


def _type_of(column: pl.Series) -> ValueType:
    """Whole numbers count as real, because pandas makes them so as soon as one is missing."""
    if column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= EXACT_IN_A_FLOAT).any():
        return ValueType.INTEGER
    if column.dtype.is_numeric():
        return ValueType.REAL
    kinds = (ValueType.BOOLEAN, ValueType.DATE, ValueType.DATETIME)
    return next((kind for kind in kinds if column.dtype.base_type() == kind.dtype.base_type()), ValueType.TEXT)


def _zeros(value_type: ValueType, size: int) -> pl.Series:
    """For a column that had no value at all at fit, as scikit-learn's own imputers keep one."""
    return pl.repeat("missing" if value_type is ValueType.TEXT else 0, size, eager=True).cast(value_type.dtype)
