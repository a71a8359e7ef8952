"""A row's other values as numbers, for the models that learn from them."""

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from graphmend.graph_schema.columns.coded import Domain, Floats, Mask, sum_by
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.features.scale import Scale
from graphmend.rule_miner.patterns.shapes import chains
from graphmend.rule_miner.patterns.terms import Term, terms_at

Matrix = NDArray[np.float32]
MOST_CUTS = 250
"""Boosted trees tell no more than 255 values of an input apart."""
MOST_INDICATORS = 8
"""Each is one more input of the linear fit."""


class Feature(Struct, frozen=True):
    """A term as a number. The same value gives the same number when the graph has grown."""

    term: Term
    scale: Scale | None
    cuts: tuple[str, ...] = ()
    """A text's number is how many of these sort before it."""
    indicates: str | None = None
    """If given, the number is 1 for this text and 0 for any other."""

    @classmethod
    def of(cls, graph: EncodedGraph, term: Term) -> "Feature":
        column = graph.column(term.field)
        if graph.schema.type_of(term.field) is not ValueType.TEXT:
            return cls(term, scale_of(graph, term.field))
        return cls(term, None, tuple(column.domain.values.gather_every(len(column.domain) // MOST_CUTS + 1)))

    def indicators(self) -> list["Feature"]:
        """For a text with few values, a feature for each but the first."""
        return (
            [Feature(self.term, None, (), text) for text in self.cuts[1:]] if len(self.cuts) <= MOST_INDICATORS else []
        )

    def numbers(self, graph: EncodedGraph, rows: Positions) -> Floats:
        column = self.term.column(graph, rows)
        return column.domain.remember((self.scale, self.cuts, self.indicates), self._of_domain)[column.codes]

    def _of_domain(self, domain: Domain) -> Floats:
        if self.scale:
            return self.scale.to_model(domain.numbers)
        if self.indicates is not None:
            return np.append((domain.values == self.indicates).to_numpy(), np.nan)
        return np.append(pl.Series(self.cuts, dtype=pl.String).search_sorted(domain.values).to_numpy(), np.nan)


def scale_of(graph: EncodedGraph, field: Field) -> Scale:
    column = graph.column(field)
    return column.domain.remember("scale", lambda _: Scale.of(column.numbers))


def feature_terms(context: Context, label: str, without: Field | None = None) -> list[Term]:
    """A row's own properties and its parents', less the free text and whatever `without` decides."""
    terms = []
    for path in [(), *chains(context.shapes, label, 1)]:
        for term in terms_at(context.schema, context.profile, label, path):
            described = context.profile[term.field]
            is_ordered = described.type.is_number or described.type.is_time
            is_useful = is_ordered or described.kind in (Kind.CATEGORY, Kind.FLAG)
            if is_useful and described.distinct > 1 and not (without and term.depends_on(without)):
                terms.append(term)
    return terms


def matrix(features: list[Feature], graph: EncodedGraph, rows: Positions) -> Matrix:
    """NaN is a blank. shape: (rows, features)"""
    table = np.empty((len(rows), len(features)), np.float32, order="F")
    for place, feature in enumerate(features):
        table[:, place] = feature.numbers(graph, rows)
    return table


def held_out_means(
    groups: Positions,
    values: Floats,
    folds: Positions,
    prior_weight: float = 0.0,
    rows: Positions | slice = slice(None),
) -> Floats:
    """The mean of each row's group, over the known values of other folds than the row's own."""
    counted, width = ~np.isnan(values) & (groups >= 0), folds.max(initial=0) + 1
    parts, size = (groups + 1) * width + folds, (groups.max(initial=0) + 2) * width

    def outside_fold(weights: Floats | Mask) -> Floats:
        by_fold = sum_by(parts, weights, size).reshape(-1, width)
        return np.asarray((by_fold.sum(axis=1, keepdims=True) - by_fold).ravel()[parts[rows]])

    with np.errstate(invalid="ignore", divide="ignore"):
        counts = outside_fold(counted) + prior_weight
        prior = prior_weight and prior_weight * np.nansum(values) / max(np.isfinite(values).sum(), 1)
        return np.where(counts > 0, (outside_fold(np.where(counted, values, 0)) + prior) / counts, np.nan)
