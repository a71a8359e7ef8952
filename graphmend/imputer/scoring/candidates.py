"""The values that are proposed for each cell, and what speaks for each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphmend.graph_schema.columns.coded import Column, Floats, Mask, distinct, ranks_within, sum_by
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.features.matrix import Matrix
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.proposals import Proposals, Voter
from graphmend.imputer.questions.hierarchy import closes_a_circle
from graphmend.imputer.scoring.blend import Estimate
from graphmend.imputer.scoring.validation import fits_property
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import Asked

MOST_PER_CELL = 8
"""The ranking's time and memory grow with it, and a value that is less promising is seldom the right one."""
ABSTAINING = 0.5
"""It is added to a voter's total, so that a lone vote is worth less than a hundred unanimous ones."""
MAJORITY = 0.5
ALWAYS_LISTED = 1e3
"""More promise than any votes give."""


@dataclass(frozen=True)
class Candidates:
    """A row for each cell and shortlisted value, in order of cell."""

    asked: Asked
    voters: list[Voter]
    cells: Positions
    """shape: (candidates,)"""
    values: Column
    counts: Matrix
    """Each voter's votes for the candidate. shape: (candidates, voters)"""
    totals: Matrix
    """Each voter's votes for all the values of a cell. shape: (cells, voters)"""
    donors: NDArray[np.int32]
    """A row that cast those votes, or -1. shape: (candidates, voters)"""
    occurrences: Positions
    """How often the value is known, in the graph that the cell was asked in. shape: (candidates,)"""
    is_estimate: Mask

    @cached_property
    def shares(self) -> Matrix:
        """shape: (candidates, voters)"""
        return self.counts / (self.totals[self.cells] + ABSTAINING)

    @cached_property
    def priors(self) -> Floats:
        """Each value's share of the known cells. An unseen value counts as half a cell. shape: (candidates,)"""
        return np.asarray((self.occurrences + 1 / 2) / (self.asked.known_count + 1), np.float32)


@dataclass(frozen=True)
class Nominees:
    """A row for each cell and value that anything proposed, in order of cell."""

    asked: Asked
    voters: list[Voter]
    votes: pl.DataFrame
    nominee_of: Positions
    """shape: (votes,)"""
    cells: Positions
    """shape: (nominees,)"""
    values: Column
    is_estimate: Mask

    @classmethod
    def of(cls, asked: Asked, proposals: Proposals, estimate: Estimate | None) -> "Nominees":
        votes = proposals.votes.drop_nulls("value")
        values = Column.of(pl.concat([votes["value"], estimate.values()]) if estimate else votes["value"])
        cells = np.concatenate([votes["cell"].to_numpy(), np.arange(len(asked.cells) if estimate else 0)])
        first, nominee_of = distinct(cells.astype(np.int64) * (len(values.domain) + 1) + values.codes + 1)
        is_estimate = np.zeros(len(first), bool)
        is_estimate[nominee_of[len(votes) :]] = True
        return cls(
            asked, proposals.voters, votes, nominee_of[: len(votes)], cells[first], values.take(first), is_estimate
        )

    def merits(self, trials: Trials) -> Array:
        """The share of each voter's votes that were right, drawn to a half by one more vote. shape: (voters,)"""
        voters, shares = self.votes["voter"].to_numpy(), self._shares()
        right = trials.is_right(self.cells, self.values)[self.nominee_of]
        hits, cast = sum_by(voters, shares * right, len(self.voters)), sum_by(voters, shares, len(self.voters))
        return (hits + 1 / 2) / (cast + 1)

    def shortlist(self, merits: Array) -> Candidates:
        return self.best(self.promise(merits), MOST_PER_CELL)

    def promise(self, merits: Array) -> Floats:
        """Votes are weighed by their voter's merit. shape: (nominees,)"""
        weights = self._shares() * merits[self.votes["voter"].to_numpy()] ** 2
        return sum_by(self.nominee_of, weights, len(self.cells)) + ALWAYS_LISTED * self.is_estimate

    def best(self, promise: Floats, most: int) -> Candidates:
        """Each cell's most promising values that fit the property."""
        cells, voters, counts, totals, donors = (
            self.votes[name].to_numpy() for name in ("cell", "voter", "count", "total", "donor")
        )
        occurrences = self._occurrences()
        fits = self._fit_the_property(occurrences)
        order = np.flatnonzero(fits)[np.lexsort((-promise[fits], self.cells[fits]))]
        kept = order[ranks_within(self.cells[order]) < most]

        place = np.full(len(self.cells), -1)
        place[kept] = np.arange(len(kept))
        counted = place[self.nominee_of] >= 0
        at, shape = (place[self.nominee_of[counted]], voters[counted]), (len(kept), len(self.voters))
        count_table, donor_table = np.zeros(shape, np.float32), np.full(shape, -1, np.int32)
        np.add.at(count_table, at, counts[counted])  # two votes may round to one value
        donor_table[at] = donors[counted]
        total_table = np.zeros((len(self.asked.cells), len(self.voters)), np.float32)
        total_table[cells, voters] = totals
        return Candidates(
            self.asked,
            self.voters,
            self.cells[kept],
            self.values.take(kept),
            count_table,
            total_table,
            donor_table,
            occurrences[kept],
            self.is_estimate[kept],
        )

    def _shares(self) -> Floats:
        return np.asarray(self.votes["count"].to_numpy() / (self.votes["total"].to_numpy() + ABSTAINING))

    def _rows_of(self, span: slice) -> Positions:
        return np.arange(*np.searchsorted(self.cells, [span.start, span.stop]))

    def _occurrences(self) -> Positions:
        occurrences = np.zeros(len(self.cells), np.int64)
        for view in self.asked.views:
            column, rows = view.graph.column(view.field), self._rows_of(view.span)
            counts = np.bincount(column.codes[column.known], minlength=len(column.domain) + 1)
            occurrences[rows] = counts[self.values.take(rows).codes_in(column.domain)]
        return occurrences

    def _fit_the_property(self, occurrences: Positions) -> Mask:
        context, field = self.asked.context, self.asked.field
        is_copy = np.array([voter.is_copy and voter.rule is not None for voter in self.voters], bool)
        is_copied = sum_by(self.nominee_of, is_copy[self.votes["voter"].to_numpy()], len(self.cells)) > 0
        fits = fits_property(context, field, self.values, occurrences, is_copied)
        for view in self.asked.views:
            rows = self._rows_of(view.span)
            at = self.asked.cells[self.cells[rows]]
            fits[rows] &= ~closes_a_circle(context, view.graph, field, at, self.values.take(rows))
        return fits
