"""A row's other values as numbers, for the models that learn from them."""

import numpy as np
from numpy.typing import NDArray

from graphmend.graph_schema.config import Kind
from graphmend.graph_schema.schema import Field
from graphmend.graph_schema.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.rule_miner.columns import Column, Floats, group_ids, sum_by
from graphmend.rule_miner.encoded import EncodedGraph
from graphmend.rule_miner.patterns import chains
from graphmend.rule_miner.terms import Term, terms_at

Matrix = NDArray[np.float32]
MOST_TERMS = 80


def feature_terms(context: Context, field: Field) -> list[Term]:
    """The row's own properties and its parents', less the free text and whatever the property itself decides."""
    terms = []
    for path in [(), *chains(context.shapes, field.label, 1)]:
        for term in terms_at(context.schema, context.profile, field.label, path):
            described = context.profile[term.field]
            is_ordered = described.type.is_number or described.type.is_time
            is_useful = is_ordered or described.kind in (Kind.CATEGORY, Kind.FLAG)
            if is_useful and described.distinct > 1 and not term.depends_on(field):
                terms.append(term)
    return terms


def ordinal(column: Column) -> Floats:
    """Each value's rank in its domain. Trees need only the order, and ranks fit a float32 whatever the values."""
    return np.where(column.known, column.codes, np.nan)


def ordinal_matrix(graph: EncodedGraph, terms: list[Term], rows: Positions) -> Matrix:
    matrix = np.empty((len(rows), len(terms)), np.float32, order="F")
    for place, term in enumerate(terms):
        matrix[:, place] = ordinal(term.column(graph, rows))
    return matrix


def held_out_means(groups: Positions, values: Floats, folds: Positions, prior_weight: float = 0.0) -> Floats:
    """The mean of each row's group, over the known values of other folds than the row's own."""
    counted = ~np.isnan(values) & (groups >= 0)
    parts = group_ids([groups, folds], len(groups))

    def outside_fold(weights: Floats) -> Floats:
        whole, own = (sum_by(ids[counted], weights[counted], ids.max() + 2)[ids] for ids in (groups, parts))
        return whole - own

    with np.errstate(invalid="ignore", divide="ignore"):
        counts = outside_fold(np.ones(len(groups))) + prior_weight
        return np.where(counts > 0, (outside_fold(values) + prior_weight * np.nanmean(values)) / counts, np.nan)
