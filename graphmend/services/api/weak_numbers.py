"""The numbers whose estimates do a model more harm than good, once an indicator marks their holes.

An estimate tells a model nothing that the row's other columns do not. A weak one also scatters the rows with holes
among those with known values, so that a tree's splits on the column mix the two. One constant keeps them together.
"""

import logging

import numpy as np

from graphmend.graph_schema.model.schema import ValueType
from graphmend.imputer.context import Context
from graphmend.imputer.reuse import stored_scoring

log = logging.getLogger(__name__)

LEAST_EXPLAINED = 0.5
"""Of the variance of hidden cells. With a quarter, random forests kept most of their loss."""


def means_of_weak_numbers(context: Context) -> dict[str, float]:
    """By property. Flags and codes are left out, since their mean is no value of theirs."""
    means = {}
    for field, described in context.profile.items():
        is_real = described.kind.is_quantity and described.type is ValueType.REAL
        scoring = stored_scoring(context, field) if is_real else None
        if scoring and scoring.blend and scoring.preference:
            column = context.graph.column(field)
            known = column.numbers[column.known]
            if scoring.preference.typical_error**2 > (1 - LEAST_EXPLAINED) * np.var(
                scoring.blend.scale.to_model(known)
            ):
                means[field.name] = float((known / len(known)).sum())  # dividing first cannot overflow
                log.info("%s: its estimates are weak, so unsure holes get its mean", field)
    return means
