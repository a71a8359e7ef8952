"""The odds of each way in which a property's cells may be wrong.

A candidate counts by two things together: how likely the witnesses make it, and how likely the cell's text is as a
slip of it. Against that stands how likely the text is if it is right.
"""

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Floats, Mask, sum_by
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions, look_up
from graphmend.imputer.errors.case import Case, distinct_texts, texts_at
from graphmend.imputer.errors.exceptions import rates_of
from graphmend.imputer.errors.hearing import Hearing
from graphmend.imputer.errors.likeness import Likeness, shapes_of
from graphmend.imputer.errors.slips import slip_between

UNSEEN = 1e-6
"""The chance of any one value that the column does not have yet."""
RIGHT_DESPITE = {Fault.CASE: 0.02, Fault.SPACING: 0.02, Fault.VARIANT: 0.15, Fault.STRAY_TEXT: 0.3, Fault.SCALE: 0.05}
"""The share of exceptions that look like such a slip and are right. For typos it depends on the column."""
LEAST_RIGHT_DESPITE, LEAST_WRONG = 0.002, 0.2
SHOWS_BELOW = 0.25
"""A slip shows that a column has errors if it is right less often than this."""
FROM_OTHER_COLUMNS = 0.3
"""The weight of the slips that the table's other columns have on average."""
SLIPS = (Fault.TYPO, Fault.CASE, Fault.SCALE, Fault.OUTLIER, Fault.MISPLACED, Fault.STRAY_TEXT, Fault.TAUGHT)
TOO_MANY_MISSES = 0.35
"""A cell whose best witness is wrong this often is not worth judging by it alone."""
CLOSE, IF_CLOSE = 0.02, 0.1
"""A wrong quantity seldom has so small a share of the column between it and the right one. Its odds fall so."""


def weigh(hearing: Hearing, hunches: pl.DataFrame) -> pl.DataFrame:
    """A row for each cell and `value`, which is null for any other than those named, with its `fault` and `odds`.

    `alone` is the part of the odds that needs no witness. The other columns give the evidence.
    """
    case, field = hearing.case, hearing.field
    is_accused = hearing.is_exception & (hearing.reliability > 1 - TOO_MANY_MISSES)
    cells = np.union1d(np.flatnonzero(is_accused), hunches["position"].to_numpy())
    named = _with_slips(case, field, hearing.candidates(cells))
    at, counts, size = named["position"].to_numpy(), case.counts(field), len(hearing.known)
    # The share of the column's other cells that hold each cell's value, and each candidate.
    seen = (np.append(counts, 0)[case.observed.column(field).codes] - case.is_voter(field)) / max(counts.sum(), 1)
    usual = _shares_of(case, field, named["value"])
    share, chance, lift, despite = (named[name].to_numpy() for name in ("share", "chance", "lift", "despite"))

    is_slip = (
        (despite < SHOWS_BELOW * np.maximum(lift, 1)) & (share > 1 / 2) & (seen[at] < chance * np.maximum(lift, 1))
    )
    shows = (sum_by(at, is_slip, size) > 0) | (
        sum_by(hunches["position"].to_numpy(), hunches["odds"].to_numpy(), size) > 1
    )
    shows &= hearing.is_exception
    rates = rates_of(hearing, hearing.is_exception & ~shows, _slips_shown(case, field, shows))

    faults = np.unique(named["fault"].to_numpy().astype(str), return_inverse=True)[1]
    slip_rate = (sum_by(faults, share * hearing.is_exception[at])[faults] + 1 / 2) / max(hearing.has_votes.sum(), 1)
    as_other = (seen[at] + UNSEEN) / np.maximum(1 - usual, CLOSE)
    by_slip = slip_rate * chance * lift * np.maximum(1 - despite, LEAST_WRONG)
    by_other = rates.errors * as_other * np.where(_is_close(case, field, named), IF_CLOSE, 1)
    likely = share * hearing.reliability[at]
    right = hearing.support + rates.facts * (seen + UNSEEN)
    right += sum_by(at, share * (rates.facts[at] * (as_other - seen[at] - UNSEEN)), size)
    right += sum_by(at, share * (slip_rate + rates.facts[at]) * chance * despite, size)
    wrong = likely * (by_slip + by_other)
    wrong_otherwise = (1 - hearing.reliability[cells]) * max(rates.errors, UNSEEN) * (seen[cells] + UNSEEN)
    ways = pl.concat(
        [
            named.with_columns(wrong=wrong, fault=pl.when(pl.Series(by_slip > by_other)).then("fault")),
            pl.DataFrame({"position": cells, "wrong": wrong_otherwise}),
        ],
        how="diagonal",
    )
    at = ways["position"].to_numpy()
    ways = ways.with_columns(odds=pl.col("wrong") / right[at] * is_accused[at])
    # What the witnesses do to a hunch: they make the cell's own value, and the hunch's, more or less likely.
    own_lift = rates.facts + hearing.support / np.maximum(seen, 1 / size)
    voted = named.select("position", "value", votes=pl.Series(likely / np.maximum(usual, 1 / size)))
    is_explained = sum_by(named["position"].to_numpy(), is_slip, size) > 0
    return _with_hunches(ways, hunches, voted, own_lift, rates.facts, is_explained)


def _with_hunches(
    ways: pl.DataFrame, hunches: pl.DataFrame, voted: pl.DataFrame, own_lift: Floats, facts: Floats, is_explained: Mask
) -> pl.DataFrame:
    hunches = hunches.join(voted, on=["position", "value"], how="left", maintain_order="left")
    at, votes = hunches["position"].to_numpy(), hunches["votes"].fill_null(0).to_numpy()
    # A value that no witness names loses to one that they name and that the text is a slip of.
    lifts = np.where(hunches["value"].is_null(), 1, votes + facts[at] * np.where(is_explained[at], facts[at], 1))
    firmness = hunches["firmness"].to_numpy() * np.where(is_explained[at], facts[at], 1)
    weighed = pl.col("odds") * np.maximum(lifts / own_lift[at], firmness)
    hunches = hunches.with_columns(odds=weighed, alone=pl.min_horizontal("odds", weighed))
    strongest = pl.exclude("position", "odds", "alone").sort_by("odds", descending=True).first()
    # A hunch without a value adds to all the ways in which the cell may be wrong.
    general = hunches.filter(pl.col("value").is_null()).group_by("position").agg(pl.max("odds", "alone"), strongest)
    shares = ways.with_columns(part=pl.col("wrong") / pl.sum("wrong").over("position"))
    shares = shares.join(general, on="position", suffix="_of_hunch", maintain_order="left").with_columns(
        odds=pl.col("odds_of_hunch") * pl.col("part"),
        alone=pl.col("alone") * pl.col("part"),
        fault=pl.coalesce("fault", "fault_of_hunch"),
    )
    every = pl.concat([ways, shares, hunches.filter(pl.col("value").is_not_null())], how="diagonal")
    evidence = [
        pl.col(name).drop_nulls().first()
        for name in ("fault", "source", "witness", "tally", "total", "donor", "donor_label")
    ]
    merged = every.sort("odds", descending=True, maintain_order=True).group_by("position", "value", maintain_order=True)
    return merged.agg(pl.max("odds"), pl.max("alone").fill_null(0), *evidence).with_columns(
        pl.col("fault").fill_null(Fault.OTHER_VALUE.value)
    )


def _with_slips(case: Case, field: Field, named: pl.DataFrame) -> pl.DataFrame:
    """With the `fault`, `chance` and `lift` of the slip from each candidate, and how often it is right `despite` it."""
    column, habits = case.observed.column(field), case.habits_of(field)
    named = named.with_columns(old=texts_at(column, named["position"].to_numpy()))
    found = [
        (old, value, slip.fault.value, slip.chance, habits.lift(slip), RIGHT_DESPITE.get(slip.fault))
        for old, value in named.select("old", "value").unique().iter_rows()
        if (slip := slip_between(old, value))
    ]
    texts = dict.fromkeys(("old", "value", "fault"), pl.String)
    slips = pl.DataFrame(found, texts | dict.fromkeys(("chance", "lift", "despite"), pl.Float64), orient="row")
    if slips["despite"].has_nulls():
        slips = slips.with_columns(pl.col("despite").fill_null(pl.Series(_right_despite_typo(case, field, slips))))
    named = named.join(slips, on=["old", "value"], how="left", maintain_order="left")
    return named.with_columns(pl.col("chance").fill_null(0), pl.col("lift", "despite").fill_null(1))


def _right_despite_typo(case: Case, field: Field, slips: pl.DataFrame) -> Floats:
    """Right values may be alike, but they seldom leave the column's shape."""
    texts, counts = distinct_texts(case.observed.column(field)), case.counts(field)
    shapes = pl.DataFrame({"shape": shapes_of(texts), "cells": counts}).group_by("shape").sum()
    cells = np.append(shapes["cells"].to_numpy(), 0)
    old, value = (cells[look_up(shapes_of(slips[name]).to_frame(), shapes[:, :1])] + 1 for name in ("old", "value"))
    alike = Likeness(texts, counts).share(slips["value"].str.len_chars().to_numpy())
    return np.maximum(alike * np.minimum(old / value, 1), LEAST_RIGHT_DESPITE)


def _shares_of(case: Case, field: Field, values: pl.Series) -> Floats:
    counts = case.counts(field)
    codes = look_up(values.to_frame(), distinct_texts(case.observed.column(field)).to_frame())
    return np.append(counts, 0)[codes] / max(counts.sum(), 1)


def _slips_shown(case: Case, field: Field, shows: Mask) -> float:
    others = [case.known_errors(other, *SLIPS) for other in case.context.schema.fields if other.label == field.label]
    return max(int(shows.sum()), case.known_errors(field, *SLIPS), FROM_OTHER_COLUMNS * float(np.mean(others)))


def _is_close(case: Case, field: Field, named: pl.DataFrame) -> Mask:
    if not case.context.profile[field].is_continuous or named.is_empty():
        return np.zeros(len(named), bool)
    numbers, counts = case.observed.column(field).domain.numbers[:-1], case.counts(field)
    below = np.append(0, np.cumsum(counts)) / max(counts.sum(), 1)
    places: list[Positions] = [np.searchsorted(numbers, named[n].cast(pl.Float64).to_numpy()) for n in ("old", "value")]
    return np.asarray(np.abs(below[places[0]] - below[places[1]]) < CLOSE)
