"""What a run says about the known cells that it doubts. Repairs travel as one Arrow table, a row for each cell."""

from enum import StrEnum

import polars as pl

from graphmend.graph_schema.model.decision import DONOR

SUSPECT_FROM = 0.5
"""With this much doubt, a cell is no evidence."""


class Fault(StrEnum):
    """What seems to have happened to a value."""

    TYPO = "typo"
    CASE = "case"
    SPACING = "spacing"
    VARIANT = "variant"
    """An abbreviation, or other punctuation."""
    ENCODING = "encoding"
    STRAY_TEXT = "stray_text"
    """A prefix, a suffix or a unit."""
    SCALE = "scale"
    OUTLIER = "outlier"
    PLACEHOLDER = "placeholder"
    MISPLACED = "misplaced"
    """It belongs in another column."""
    OTHER_VALUE = "other_value"
    """It could be a value of the column, but is not this row's."""
    DANGLING = "dangling"
    """A foreign key that names no row."""
    TAUGHT = "taught"
    """People have corrected values like it."""


CELLS = pl.Schema({"label": pl.String(), "property": pl.String(), "row": pl.Int64(), "old": pl.String()})
"""Some cells, and what the data has in them. Values are spelled by `schema.to_text`."""

CORRECTIONS = pl.Schema({**CELLS, "value": pl.String()})
"""The cells that a person has checked or decided, changed or not. An empty cell is null, before and after."""

REPAIRS = pl.Schema(
    {
        **CELLS,
        "key": pl.String(),
        "value": pl.String(),  # null where the right value cannot be known
        "status": pl.String(),  # `applied` if sure enough, `skipped` without a value, or else `suggested`
        "doubt": pl.Float64(),  # the chance that `old` is wrong
        "confidence": pl.Float64(),  # the chance that `value` is right; null without a value
        "fault": pl.String(),
        "method": pl.String(),
        "cause": pl.String(),
        "rule": pl.String(),  # a `rule_id`
        "source": pl.String(),  # the evidence, as a sentence
        "source_rule": pl.String(),  # the text of the dependency that it rests on
        "alternatives": pl.List(pl.String),
        "donors": pl.List(DONOR),
    }
)

DOUBTS = pl.Schema({"label": pl.String(), "property": pl.String(), "row": pl.Int64(), "doubt": pl.Float64()})
"""Cells with some doubt, but too little to be suspect. A value that is copied from one is no surer than it."""

WORTH_CHECKING = pl.Schema({"label": pl.String(), "row": pl.Int64(), "key": pl.String(), "cells": pl.Float64()})
"""The rows whose correction would teach most, best first, with how many open cells are like theirs."""
