"""The values that are proposed for each cell, and what speaks for each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphmend.graph_schema.columns.coded import Column, Floats, Mask, distinct, ranks_within, sum_by
from graphmend.graph_schema.columns.precision import is_right
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.features.matrix import Matrix
from graphmend.imputer.memory import Array
from graphmend.imputer.proposers.numbers.blend import Estimate
from graphmend.imputer.proposers.proposals import Proposals
from graphmend.imputer.questions.hierarchy import closes_a_circle
from graphmend.imputer.scoring.validation import fits_property
from graphmend.imputer.trials.hidden_cells import Target

MOST_PER_CELL = 8


@dataclass(frozen=True)
class Candidates:
    """A row for each cell and value, in order of cell."""

    target: Target
    cells: Positions
    values: Column
    counts: Matrix
    """Each voter's votes for the candidate."""
    totals: Matrix
    """Each voter's votes for all the values of each cell."""
    donors: NDArray[np.int32]
    occurrences: Positions
    """How often the value is known, in the graph that the cell was asked in."""
    is_estimate: Mask

    @cached_property
    def hidden(self) -> int:
        """How many of the rows belong to hidden cells."""
        return int(np.searchsorted(self.cells, len(self.target.hidden)))

    @cached_property
    def right(self) -> Mask:
        """For the hidden cells' candidates."""
        rows = np.arange(self.hidden)
        described = self.target.context.profile[self.target.field]
        return is_right(self.values.take(rows), self.target.truth.take(self.cells[rows]), described)

    @cached_property
    def shares(self) -> Matrix:
        """A lone vote is worth less than a hundred unanimous ones."""
        return self.counts / (self.totals[self.cells] + 0.5)

    @cached_property
    def priors(self) -> Floats:
        """Each value's share of the known cells."""
        known = self.target.views[-1].graph.column(self.target.field).known.sum()
        return np.asarray((self.occurrences + 0.5) / (known + 1), np.float32)

    @cached_property
    def reliability(self) -> Floats:
        """How often each voter's clear favourite was right, allowing for few trials."""
        is_favourite = self.counts[: self.hidden] > 0.5 * self.totals[self.cells[: self.hidden]]
        hits, trials = is_favourite[self.right].sum(axis=0), is_favourite.sum(axis=0)
        return self.target.memory.learn("reliability", Array, lambda: np.asarray((hits + 1) / (trials + 2)))


def gather(target: Target, proposals: Proposals, estimate: Estimate | None) -> Candidates:
    votes = proposals.votes.drop_nulls("value")
    cells, voters, counts, totals = (votes[name].to_numpy() for name in ("cell", "voter", "count", "total"))
    size, named = len(target.cells), votes["value"]
    if estimate:
        named = pl.concat([named, estimate.values()])
    values = Column.of(named)
    askers = np.concatenate([cells, np.arange(size if estimate else 0)])
    first, candidate = distinct(askers.astype(np.int64) * (len(values.domain) + 1) + values.codes + 1)
    is_estimate = np.zeros(len(first), bool)
    is_estimate[candidate[len(cells) :]] = True
    values, owners, candidate = values.take(first), askers[first], candidate[: len(cells)]

    occurrences = _occurrences(target, owners, values)
    is_copy = np.array([voter.is_copy and voter.rule is not None for voter in proposals.voters], bool)
    is_copied = sum_by(candidate, is_copy[voters], len(first)) > 0
    fits = fits_property(target.context, target.field, values, occurrences, is_copied)
    for view in target.views:
        rows = np.arange(*np.searchsorted(owners, [view.span.start, view.span.stop]))
        at = target.cells[owners[rows]]
        fits[rows] &= ~closes_a_circle(target.context, view.graph, target.field, at, values.take(rows))
    promise = (
        _promise(target, owners, values, candidate, voters, counts / (totals + 0.5), len(proposals.voters))
        + 1e3 * is_estimate
    )
    order = np.flatnonzero(fits)[np.lexsort((-promise[fits], owners[fits]))]
    kept = order[ranks_within(owners[order]) < MOST_PER_CELL]

    place = np.full(len(first), -1)
    place[kept] = np.arange(len(kept))
    counted = place[candidate] >= 0
    at = place[candidate[counted]], voters[counted]
    count_table, donors = (
        np.zeros((len(kept), len(proposals.voters)), np.float32),
        np.full((len(kept), len(proposals.voters)), -1, np.int32),
    )
    np.add.at(count_table, at, counts[counted])  # two votes may round to one value
    donors[at] = votes["donor"].to_numpy()[counted]
    total_table = np.zeros((size, len(proposals.voters)), np.float32)
    total_table[cells, voters] = totals
    return Candidates(
        target, owners[kept], values.take(kept), count_table, total_table, donors, occurrences[kept], is_estimate[kept]
    )


def _occurrences(target: Target, cells: Positions, values: Column) -> Positions:
    occurrences = np.zeros(len(cells), np.int64)
    for view in target.views:
        column = view.graph.column(target.field)
        rows = np.arange(*np.searchsorted(cells, [view.span.start, view.span.stop]))
        counts = np.bincount(column.codes[column.known], minlength=len(column.domain) + 1)
        occurrences[rows] = counts[values.take(rows).codes_in(column.domain)]
    return occurrences


def _promise(
    target: Target,
    cells: Positions,
    values: Column,
    candidate: Positions,
    voters: Positions,
    shares: Floats,
    count: int,
) -> Floats:
    """A first, rough score: the votes, each weighed by how often its voter is right."""
    hidden = np.flatnonzero(cells < len(target.hidden))
    right = np.zeros(len(cells))
    right[hidden] = is_right(
        values.take(hidden), target.truth.take(cells[hidden]), target.context.profile[target.field]
    )
    weights = shares * (candidate < len(hidden))
    hits, trials = sum_by(voters, weights * right[candidate], count), sum_by(voters, weights, count)
    merit = target.memory.learn("merit", Array, lambda: (hits + 0.5) / (trials + 1))
    return sum_by(candidate, shares * merit[voters] ** 2, len(cells))
