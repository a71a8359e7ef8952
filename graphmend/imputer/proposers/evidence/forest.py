"""Votes from the rows that a forest finds alike. It weighs many properties at once, and numbers by their order."""

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Column, sample
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.features.matrix import Feature, Matrix, matrix
from graphmend.imputer.features.relevance import relevant_terms
from graphmend.imputer.memory import Array
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.numbers.inputs import is_reading
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.trials.hidden_cells import View
from graphmend.rule_miner.matching.expectation import Votes, tally

MOST_DONORS = 15_000
DIRECTIONS = 6
BLANK = -100.0
"""It sorts before nearly every known value."""


class Forest(Struct, frozen=True):
    """The nodes of all the trees, one after the other. A leaf has no children."""

    roots: Array
    feature: Array
    threshold: Array
    children: Array

    @classmethod
    def grow(cls, features: Matrix, values: Column, count: int, seed: int) -> "Forest":
        from sklearn import config_context
        from sklearn.tree import ExtraTreeRegressor

        random, trees = np.random.RandomState(seed), []
        with config_context(skip_parameter_validation=True):
            for _ in range(count):
                # Each value stands for a random direction, so a tree costs the same for five values and for thousands.
                directions = random.standard_normal((len(values.domain), min(DIRECTIONS, len(values.domain))))
                tree = ExtraTreeRegressor(
                    min_samples_leaf=2 + len(features) // 5_000, max_features=0.5, random_state=random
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

    def votes(self, view: View) -> Votes:
        column, label = view.graph.column(self.field), self.field.label
        donors = np.flatnonzero(column.known)
        donors = donors[sample(len(donors), MOST_DONORS)]
        known, asked = (
            np.nan_to_num(matrix(self.features, view.graph, rows), nan=BLANK) for rows in (donors, view.cells)
        )
        forest = view.memory.learn(
            "forest", Forest, lambda: Forest.grow(known, column.take(donors), self.trees, self.seed)
        )
        voters = np.tile(donors, self.trees)
        by_leaf = tally(forest.leaves(asked), forest.leaves(known), column.take(voters), voters, label)
        askers, weights = by_leaf.cells % max(len(asked), 1), by_leaf.tallies / by_leaf.total
        return tally(np.arange(len(asked)), askers, by_leaf.values, by_leaf.donors, label, weights)


def forest_sources(context: Context, field: Field) -> list[Source]:
    terms, described = relevant_terms(context, [field], without=field), context.profile[field]
    trees = context.settings.budget.forest_trees
    if (
        not terms
        or not trees
        or described.known < 20
        or described.distinct > 0.4 * described.known
        or described.kind is Kind.IDENTIFIER
    ):
        return []
    if described.is_continuous or is_reading(context, field):  # the estimators do this job
        return []
    features = [Feature.of(context.graph, term) for term in terms]
    seed = int(context.random(field, "forest").integers(2**31))
    return [ForestSource(Voter("rows that are alike overall"), field, features, seed, trees)]
