"""Votes from the rows that a forest finds alike. It weighs many properties at once, and numbers by their order.

Geurts, Ernst and Wehenkel, "Extremely randomized trees", Machine Learning 63, 2006.
"""

from typing import Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from graphmend.graph_schema.columns.coded import Column, sample
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.features.matrix import Feature, Matrix, matrix
from graphmend.imputer.features.relevance import relevant_terms
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.numbers.inputs import is_reading
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes, tally

MOST_DONORS = 15_000
"""It bounds the time of growing a forest, which each round of trials does again."""
DIRECTIONS = 6
"""Each value stands for a random direction of this many dimensions, so thousands of values cost no more than six."""
SMALLEST_LEAF, ROWS_PER_LARGER_LEAF = 2, 5_000
"""A leaf of one row would only name the nearest neighbour. Long tables get larger leaves, and so smaller trees."""
INPUTS_PER_SPLIT = 0.5
"""Trees that try different inputs err differently."""
LEAST_KNOWN = 20
"""Fewer rows make only a leaf or two."""
MOST_DISTINCT = 0.4
"""As a share of the known cells. Where values seldom repeat, like rows seldom hold the right one."""
BLANK = -100.0
"""It sorts before nearly every known value."""


class Forest(Struct, frozen=True):
    """The nodes of all the trees, one after the other. A leaf has no children."""

    roots: Array
    """shape: (trees,)"""
    feature: Array
    """It is negative for a leaf. shape: (nodes,)"""
    threshold: Array
    """shape: (nodes,)"""
    children: Array
    """shape: (nodes, 2)"""

    @classmethod
    def grow(cls, features: Matrix, values: Column, count: int, seed: int) -> "Forest":
        from sklearn import config_context
        from sklearn.tree import ExtraTreeRegressor

        random, trees = np.random.RandomState(seed), []
        with config_context(skip_parameter_validation=True):
            for _ in range(count):
                directions = random.standard_normal((len(values.domain), min(DIRECTIONS, len(values.domain))))
                tree = ExtraTreeRegressor(
                    min_samples_leaf=SMALLEST_LEAF + len(features) // ROWS_PER_LARGER_LEAF,
                    max_features=INPUTS_PER_SPLIT,
                    random_state=random,
                )
                trees.append(tree.fit(features, directions[values.codes], check_input=False).tree_)
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        children = [np.column_stack([t.children_left, t.children_right]) for t in trees]
        return cls(
            roots,
            np.concatenate([tree.feature for tree in trees]).astype(np.int16),
            np.concatenate([tree.threshold for tree in trees]).astype(np.float32),
            np.concatenate([np.where(c < 0, -1, c + root) for c, root in zip(children, roots, strict=True)]).astype(
                np.int32
            ),
        )

    def leaves(self, features: Matrix) -> Positions:
        """The leaf of each row in the first tree, then in the second, and so on."""
        flat, steps = features.ravel(), self.children.ravel()
        leaves = np.repeat(self.roots, len(features))
        walking, starts = np.arange(len(leaves)), np.tile(np.arange(len(features)) * features.shape[1], len(self.roots))
        while len(walking):
            nodes = leaves[walking]
            is_split = self.feature[nodes] >= 0
            walking, starts, nodes = walking[is_split], starts[is_split], nodes[is_split]
            leaves[walking] = steps[2 * nodes + (flat[starts + self.feature[nodes]] > self.threshold[nodes])]
        return leaves


class ForestSource(Source, frozen=True):
    features: list[Feature]
    seed: int
    trees: int
    forest: Forest | None = None

    def fitted(self, graph: EncodedGraph) -> Self:
        donors = self._donors(graph)
        values = graph.column(self.field).take(donors)
        return replace(self, forest=Forest.grow(self._inputs(graph, donors), values, self.trees, self.seed))

    def votes(self, view: View) -> Votes:
        assert self.forest, "it must be fitted first"
        forest, column, label = self.forest, view.graph.column(self.field), self.field.label
        donors = self._donors(view.graph)
        known, asked = self._inputs(view.graph, donors), self._inputs(view.graph, view.cells)
        voters = np.tile(donors, self.trees)
        by_leaf = tally(forest.leaves(asked), forest.leaves(known), column.take(voters), voters, label)
        askers, weights = by_leaf.cells % max(len(asked), 1), by_leaf.tallies / by_leaf.total
        return tally(np.arange(len(asked)), askers, by_leaf.values, by_leaf.donors, label, weights)

    def _donors(self, graph: EncodedGraph) -> Positions:
        known = np.flatnonzero(graph.column(self.field).known)
        return known[sample(len(known), MOST_DONORS)]

    def _inputs(self, graph: EncodedGraph, rows: Positions) -> Matrix:
        return np.nan_to_num(matrix(self.features, graph, rows), nan=BLANK)


def forest_sources(context: Context, field: Field) -> list[Source]:
    terms, described = relevant_terms(context, [field], without=field), context.profile[field]
    trees = context.settings.budget.forest_trees
    if (
        not terms
        or not trees
        or described.known < LEAST_KNOWN
        or described.distinct > MOST_DISTINCT * described.known
        or described.kind is Kind.IDENTIFIER
    ):
        return []
    if described.is_continuous or is_reading(context, field):  # the estimators do this job
        return []
    features = [Feature.of(context.graph, term) for term in terms]
    seed = int(context.random(field, "forest").integers(2**31))
    return [
        ForestSource(Voter("the rows that are most like this one in their other columns"), field, features, seed, trees)
    ]
