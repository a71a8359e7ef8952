"""A graph as sparse matrices, in which labels and values are nodes too.

A step is a predicate in one direction: `2 * predicate` goes from start to end, and `step ^ 1` is the way back.
"""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from graphmend.graph_schema.columns.coded import Mask, spread
from graphmend.graph_schema.model.links import Form, LinkGraph
from graphmend.graph_schema.model.snapshot import Positions

Matrix = Any
"""A `scipy.sparse.csr_array`."""
Array = np.ndarray[Any, Any]
MOST_TABLE_SLOTS = 20_000_000
"""Up to so many pairs of a step and a node get a table, which is ten times as quick as a search."""


def find(wanted: Positions, among: Positions) -> Positions:
    """Places in a sorted array, or -1.

    >>> find(np.array([7, 8]), np.array([2, 7])).tolist()
    [1, -1]
    """
    if not len(among):
        return np.full(len(wanted), -1)
    places = np.minimum(np.searchsorted(among, wanted), len(among) - 1)
    return np.where(among[places] == wanted, places, -1)


def rows_of(matrix: Matrix) -> Positions:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def entries(matrix: Matrix, rows: Positions) -> tuple[Positions, Positions]:
    """For each entry of these rows: its place in `rows`, and its place in the matrix's data."""
    return spread(matrix.indptr[rows], matrix.indptr[rows + 1] - matrix.indptr[rows])


def matrix_of(rows: Array, columns: Array, shape: tuple[int, int], data: Array | None = None) -> Matrix:
    return sparse.csr_array((np.ones(len(rows), np.float32) if data is None else data, (rows, columns)), shape)


class Network:
    def __init__(self, graph: LinkGraph, facts: Positions | None = None) -> None:
        """`facts` stands in for the graph's own, as in a trial."""
        self.graph = graph
        firsts = np.cumsum([len(graph.keys), *(len(predicate.values) for predicate in graph.predicates)])
        self.size, self.steps = int(firsts[-1]), 2 * len(graph.predicates)
        self.offsets = np.where(self.has_form(Form.RELATIONSHIP), 0, firsts[:-1])
        """What turns a predicate's `ends` into nodes."""
        self.facts = self._own_facts() if facts is None else facts
        """The predicate, start and end of each, in that order. shape: (facts, 3)"""
        predicates, starts, ends = self.facts.T
        owners = np.concatenate([2 * predicates * self.size + starts, (2 * predicates + 1) * self.size + ends])
        self.groups, group_of = np.unique(owners, return_inverse=True)
        """Each `step * size + node` that leads anywhere."""
        self.fans = matrix_of(group_of, np.concatenate([ends, starts]), (len(self.groups), self.size))
        """Where each group leads. shape: (groups, size)"""
        self.group_steps, self.group_nodes = np.divmod(self.groups, max(self.size, 1))
        self.group_sizes = np.diff(self.fans.indptr)
        self._first_groups = np.searchsorted(self.group_steps, np.arange(self.steps + 1))
        self._keys = rows_of(self.fans) * self.size + self.fans.indices
        self.degrees = np.bincount(self.fans.indices, minlength=self.size)
        self.counts = np.bincount(predicates, minlength=len(graph.predicates))

    def _own_facts(self) -> Positions:
        parts = [np.zeros((0, 3), np.int64)]
        for index, predicate in enumerate(self.graph.predicates):
            ends = predicate.ends.astype(np.int64) + self.offsets[index]
            pairs = np.unique(predicate.starts.astype(np.int64) * self.size + ends)
            parts.append(np.column_stack([np.full(len(pairs), index), *np.divmod(pairs, max(self.size, 1))]))
        return np.concatenate(parts)

    def has_form(self, form: Form) -> Mask:
        return np.array([predicate.form is form for predicate in self.graph.predicates], bool)

    @property
    def asked(self) -> list[int]:
        return [i for i, p in enumerate(self.graph.predicates) if p.is_asked and p.form is not Form.VALUE]

    @cached_property
    def is_own(self) -> Mask:
        """Whether links are looked for that start at each node."""
        return np.isin(np.arange(self.size), self.graph.borrowed, invert=True)

    def facts_of(self, predicate: int) -> tuple[Positions, Positions]:
        first = self.counts[:predicate].sum()
        return self.facts[first : first + self.counts[predicate], 1], self.facts[first:, 2][: self.counts[predicate]]

    def groups_of(self, step: int) -> slice:
        return slice(self._first_groups[step], self._first_groups[step + 1])

    def sources(self, step: int) -> Positions:
        """The nodes from which the step leads anywhere, in order."""
        return self.group_nodes[self.groups_of(step)]

    def group(self, steps: Positions | int, nodes: Positions) -> Positions:
        keys = steps * self.size + nodes.astype(np.int64)
        return find(keys, self.groups) if self._table is None else self._table[keys].astype(np.int64)

    @cached_property
    def _table(self) -> Array | None:
        if self.steps * self.size > MOST_TABLE_SLOTS:
            return None
        table = np.full(self.steps * self.size, -1, np.int32)
        table[self.groups] = np.arange(len(self.groups))
        return table

    def degree(self, step: int, nodes: Positions) -> Positions:
        groups = self.group(step, nodes)
        return np.where(groups < 0, 0, self.group_sizes[groups]) if len(self.groups) else groups + 1

    def has(self, steps: Positions | int, nodes: Positions, others: Positions) -> Mask:
        return find(self.group(steps, nodes) * self.size + others, self._keys) >= 0

    def follow(self, step: int, nodes: Positions) -> tuple[Positions, Positions]:
        """For each link of these nodes: the node's place in `nodes`, and where it leads."""
        groups = self.group(step, nodes)
        linked = np.flatnonzero(groups >= 0)
        owners, places = entries(self.fans, groups[linked])
        return linked[owners], self.fans.indices[places].astype(np.int64)

    def fan(self, step: int, node: int) -> Positions:
        """Where a step that the node has leads."""
        group = np.searchsorted(self.groups, step * self.size + node)
        return np.asarray(self.fans.indices[self.fans.indptr[group] : self.fans.indptr[group + 1]], np.int64)

    @cached_property
    def labels(self) -> Matrix:
        """shape: (size, size), from a node to its labels."""
        _, starts, ends = self.facts[self.has_form(Form.LABEL)[self.facts[:, 0]]].T
        return matrix_of(starts, ends, (self.size, self.size))

    @cached_property
    def traits(self) -> Matrix:
        """What can be said of each node: that it is in a group's fan, or that a step leads anywhere from it.

        shape: (size, groups + steps)
        """
        has_step = matrix_of(self.group_nodes, self.group_steps, (self.size, self.steps))
        return sparse.hstack([self.fans.T, has_step], format="csr")

    @cached_property
    def trait_holders(self) -> Matrix:
        return self.traits.T.tocsr()

    @cached_property
    def trait_steps(self) -> Positions:
        """The step that leads from a trait's holders."""
        return np.concatenate([self.group_steps ^ 1, np.arange(self.steps)])

    @cached_property
    def names(self) -> pl.Series:
        values = (value for predicate in self.graph.predicates for value in predicate.values)
        return pl.Series([*self.graph.keys, *values], dtype=pl.String)
