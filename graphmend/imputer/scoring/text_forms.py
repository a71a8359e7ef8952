"""Whether a text that its column has never held looks like the column's other texts."""

from collections.abc import Callable

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column, Mask

NEW_FORMS = 0.02
"""The share of texts that are alone with their form estimates how often a new text has a new form (Good-Turing)."""
LEAST_TEXTS = 10
"""Fewer may share a form by luck."""


def has_usual_form(column: Column, values: Column) -> Mask:
    """Where nearly every text shares its form with another, as codes do, a new one must have such a form too."""
    return _is_usual(column, values, _layout) & _is_usual(column, values, _kinds_of_characters)


def _is_usual(column: Column, values: Column, form_of: Callable[[pl.Series], pl.Series]) -> Mask:
    forms = Column(np.arange(len(column.domain)), column.domain).mapped(form_of, form_of)
    if len(forms.codes) < LEAST_TEXTS or (np.bincount(forms.codes) == 1).sum() > NEW_FORMS * len(forms.codes):
        return np.ones(len(values.codes), bool)
    return values.mapped(form_of, form_of).codes_in(forms.domain) >= 0


def _layout(texts: pl.Series) -> pl.Series:
    """
    >>> _layout(pl.Series(["DE-81 Köln"]))[0]
    'AA-9 Aa'
    """
    return texts.str.replace_all(r"\p{Lu}", "A").str.replace_all(r"[\p{L}--A]+", "a").str.replace_all(r"\d+", "9")


def _kinds_of_characters(texts: pl.Series) -> pl.Series:
    """Names come in many layouts, but none is all digits."""
    return texts.str.contains(r"\p{L}").cast(pl.Int8) + 2 * texts.str.contains(r"\d").cast(pl.Int8)
