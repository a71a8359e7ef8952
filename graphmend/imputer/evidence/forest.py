"""Votes from the rows that a forest finds alike. It weighs many properties at once, and numbers by their order."""

from functools import partial

import numpy as np

from graphmend.graph_schema.config import Kind
from graphmend.graph_schema.schema import Field
from graphmend.graph_schema.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.evidence.source import Source
from graphmend.imputer.features import feature_terms, ordinal_matrix
from graphmend.imputer.proposals import Voter
from graphmend.rule_miner.columns import sample
from graphmend.rule_miner.encoded import EncodedGraph
from graphmend.rule_miner.expectation import Votes, tally
from graphmend.rule_miner.terms import Term

TREES = 16
MOST_DONORS = 20_000
DIRECTIONS = 6


def forest_sources(context: Context, field: Field) -> list[Source]:
    terms, described = feature_terms(context, field), context.profile[field]
    if not terms or described.distinct > 0.6 * described.known or described.kind is Kind.IDENTIFIER:
        return []
    return [Source(Voter("rows that are alike overall"), partial(_votes, context, field, terms))]


def _votes(context: Context, field: Field, terms: list[Term], graph: EncodedGraph, cells: Positions) -> Votes:
    from sklearn import config_context
    from sklearn.tree import ExtraTreeRegressor

    column, random = graph.column(field), context.random(field, "forest")
    donors = np.flatnonzero(column.known)
    donors = donors[sample(len(donors), MOST_DONORS)]
    known, asked = (np.nan_to_num(ordinal_matrix(graph, terms, rows), nan=-1) for rows in (donors, cells))
    asked, values, seeds = (
        np.ascontiguousarray(asked),
        column.take(donors),
        np.random.RandomState(random.integers(2**31)),
    )
    own_leaves, asked_leaves, first_leaf = [], [], 0
    with config_context(skip_parameter_validation=True):
        for _ in range(TREES if len(donors) else 0):
            # Each value stands for a random direction, so a tree costs the same for five values and for thousands.
            directions = random.standard_normal((len(column.domain), min(DIRECTIONS, len(column.domain))))
            tree = ExtraTreeRegressor(min_samples_leaf=2, max_features=0.5, random_state=seeds)
            tree.fit(known, directions[values.codes], check_input=False)
            own_leaves.append(tree.apply(known, check_input=False) + first_leaf)
            asked_leaves.append(tree.apply(asked, check_input=False) + first_leaf)
            first_leaf += tree.tree_.node_count
    voters = np.tile(donors, len(own_leaves))
    by_leaf = tally(
        np.array(asked_leaves, int).ravel(), np.array(own_leaves, int).ravel(), column.take(voters), voters, field.label
    )
    askers = by_leaf.cells % len(cells)
    return tally(
        np.arange(len(cells)), askers, by_leaf.values, by_leaf.donors, field.label, by_leaf.tallies / by_leaf.total
    )
