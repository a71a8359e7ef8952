"""How each candidate that the witnesses name could have become the text in the cell."""

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Floats
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import look_up
from graphmend.imputer.errors.case import Case, distinct_texts, text_hashes, texts_at
from graphmend.imputer.errors.likeness import Likeness, shapes_of
from graphmend.imputer.errors.slips import slip_between

RIGHT_DESPITE = {Fault.CASE: 0.02, Fault.SPACING: 0.02, Fault.VARIANT: 0.15, Fault.STRAY_TEXT: 0.3, Fault.SCALE: 0.05}
"""The share of exceptions that look like such a slip and are right. For typos and swaps it depends on the column."""
LEAST_RIGHT_DESPITE = 0.002
USUAL_SHAPE = 0.25
"""The share of a column, as when two systems each write a telephone number in their own way."""
SWAPPED_COLUMNS = 40
RARE_THERE = 0.02
"""A commoner value of another column is beside any cell by chance."""
SLIPS = pl.Schema(
    dict.fromkeys(("old", "value", "fault"), pl.String()) | dict.fromkeys(("chance", "lift", "despite"), pl.Float64())
)


def with_slips(case: Case, field: Field, named: pl.DataFrame) -> pl.DataFrame:
    """With each slip's `fault`, `chance` and `lift`, and how often a value is right `despite` looking like one."""
    column, habits = case.observed.column(field), case.habits_of(field)
    named = named.with_columns(old=texts_at(column, named["position"].to_numpy()))
    found = [
        (old, value, slip.fault.value, slip.chance, habits.lift(slip), RIGHT_DESPITE.get(slip.fault))
        for old, value in named.select("old", "value").unique().iter_rows()
        if (slip := slip_between(old, value))
    ]
    slips = pl.DataFrame(found, SLIPS, orient="row")
    if len(slips):
        slips = slips.with_columns(despite=_right_despite(case, field, slips))
    named = named.join(slips, on=["old", "value"], how="left", maintain_order="left")
    despite_swap = pl.Series(_right_despite_swap(case, field, named))
    is_swap = pl.when(pl.col("fault").is_null() & (despite_swap < 1))
    return named.with_columns(
        fault=is_swap.then(pl.lit(Fault.MISPLACED.value)).otherwise("fault"),
        chance=is_swap.then(1.0).otherwise(pl.col("chance").fill_null(0)),
        lift=pl.col("lift").fill_null(1),
        despite=pl.col("despite").fill_null(despite_swap),
    )


def shares_of(case: Case, field: Field, texts: pl.Series) -> Floats:
    """The share of the property's cells that hold each text."""
    counts = case.counts(field)
    codes = look_up(texts.to_frame(), distinct_texts(case.observed.column(field)).to_frame())
    return np.asarray(np.append(counts, 0)[codes] / max(counts.sum(), 1))


def _right_despite(case: Case, field: Field, slips: pl.DataFrame) -> Floats:
    """Right values may be alike, but they seldom leave the column's shape. A second usual shape is no slip."""
    despite, is_variant = slips["despite"].to_numpy(), (slips["fault"] == Fault.VARIANT).to_numpy()
    if not (np.isnan(despite).any() or is_variant.any()):
        return despite
    texts, counts = distinct_texts(case.observed.column(field)), case.counts(field)
    shapes = pl.DataFrame({"shape": shapes_of(texts), "cells": counts}).group_by("shape").sum()
    cells = np.append(shapes["cells"].to_numpy(), 0)
    old, value = (cells[look_up(shapes_of(slips[name]).to_frame(), shapes[:, :1])] + 1 for name in ("old", "value"))
    alike = Likeness(texts, counts).share(slips["value"].str.len_chars().to_numpy())
    despite = np.where(np.isnan(despite), np.maximum(alike * np.minimum(old / value, 1), LEAST_RIGHT_DESPITE), despite)
    return np.where(is_variant & (np.minimum(old, value) > USUAL_SHAPE * counts.sum()) & (old != value), 1.0, despite)


def _right_despite_swap(case: Case, field: Field, named: pl.DataFrame) -> Floats:
    """Where the row has the candidate in another column, and each value is rarer where it stands. Else 1."""
    schema, at, despite = case.context.schema, named["position"].to_numpy(), np.ones(len(named))
    properties = schema.tables[field.label].properties
    alike = [name for name, of in properties.items() if of is properties[field.name] and name != field.name]
    values, size = named["value"].hash().to_numpy(), case.observed.size(field.label)
    for name in alike[:SWAPPED_COLUMNS] if len(named) else ():
        theirs = case.observed.column(other := Field(field.label, name))
        found = np.flatnonzero(text_hashes(theirs)[theirs.codes[at]] == values)
        if len(found) and len(theirs.domain) > 2:
            value_there, value_here, old_there, old_here = (
                shares_of(case, of, named[text].gather(found)) + 1 / size / 2
                for text in ("value", "old")
                for of in (other, field)
            )
            ratio = np.where(
                (value_there < RARE_THERE) & (old_there > 1 / size), value_there / value_here * old_here / old_there, 1
            )
            despite[found] = np.minimum(despite[found], np.maximum(ratio, LEAST_RIGHT_DESPITE))
    return despite
