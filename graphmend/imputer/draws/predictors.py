"""The other cells of a row and of its parents, as the inputs of a regression."""

import numpy as np

from graphmend.graph_schema.columns.coded import Column, Floats
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.profile import Profile
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.features.matrix import held_out_means, scale_of
from graphmend.rule_miner.patterns.terms import Term

MOST_LEVELS = 20
"""A category's commonest values each get an input. One with more gets the target's mean in each of its groups too."""
FOLDS = 5
"""A row's own fold is left out of that mean, which would otherwise give its answer away."""


def is_ordered(profile: Profile, field: Field) -> bool:
    return profile[field].kind.is_quantity or profile[field].type.is_time


def on_model_scale(graph: EncodedGraph, field: Field) -> Floats:
    """Each value of the domain, with a last NaN for the code -1."""
    domain = graph.column(field).domain
    return domain.remember("on model scale", lambda _: scale_of(graph, field).to_model(domain.numbers))


class Predictors:
    """A blank that is not drawn, such as a meant one, is an input of its own."""

    def __init__(
        self, profile: Profile, graph: EncodedGraph, terms: list[Term], known: Positions, targets: Floats
    ) -> None:
        """`targets` are those of the `known` rows. shape: (known, targets)"""
        self._graph = graph
        self._ordered = [term for term in terms if is_ordered(profile, term.field)]
        self._levels: dict[Term, Positions] = {}
        self._means: list[Floats] = []
        for term in (term for term in terms if term not in self._ordered):
            counts = np.bincount(term.column(graph, known).codes + 1)
            self._levels[term] = np.argsort(-counts, kind="stable")[:MOST_LEVELS] - 1
            if np.count_nonzero(counts) > MOST_LEVELS:
                self._means += _group_means(term.column(graph, np.arange(graph.size(term.root))), known, targets)
        width = 2 * len(self._ordered) + sum(map(len, self._levels.values())) + len(self._means)
        self.is_ordered = np.arange(width) < len(self._ordered)

    def at(self, rows: Positions) -> Floats:
        """shape: (rows, inputs)"""
        graph = self._graph
        numbers = [on_model_scale(graph, term.field)[term.column(graph, rows).codes] for term in self._ordered]
        return np.column_stack(
            [
                np.zeros((len(rows), 0)),
                *(np.where(np.isnan(column), 0, column) for column in numbers),
                *(np.isnan(column) for column in numbers),
                *(term.column(graph, rows).codes[:, None] == levels for term, levels in self._levels.items()),
                *(means[rows] for means in self._means),
            ]
        )


def _group_means(groups: Column, known: Positions, targets: Floats) -> list[Floats]:
    values = np.full((len(groups.codes), targets.shape[1]), np.nan)
    values[known] = targets
    folds = np.random.default_rng(0).integers(FOLDS, size=len(values))
    return [held_out_means(groups.codes, column, folds, prior_weight=1) for column in values.T]
