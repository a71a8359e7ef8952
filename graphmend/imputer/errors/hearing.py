"""What a property's witnesses say together, each weighed by how often it is borne out."""

from functools import cached_property

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Floats, Mask, sum_by
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.errors.case import Case, texts_at
from graphmend.imputer.errors.witnesses import GroupWitness, Testimony, Witness

NO_VOTES, SPLIT, LONE, FEW, MANY = GRADES = range(5)
"""How firmly a witness speaks about a cell."""
UNITED, MANY_FROM = 0.75, 4
"""The share of the votes that the leading value needs, and how many votes are many."""
SUPPORTED_FROM = 0.2
"""A value with less of the votes is an exception."""
TOO_MANY_MISSES = 0.35
"""A cell whose best witness is wrong this often is not accused on its word alone."""
NOISE = 1e-6
LEAST_SHARE = 0.02
"""A value with less is no candidate."""

CANDIDATES = pl.Schema(
    {
        "position": pl.Int64(),
        "value": pl.String(),
        "share": pl.Float64(),
        "witness": pl.Int64(),
        "tally": pl.Float64(),
        "total": pl.Float64(),
        "donor": pl.Int64(),
        "donor_label": pl.String(),
    }
)


class Hearing:
    """shape: (witnesses, cells) for the tables, and (cells) for the rest."""

    def __init__(self, case: Case, field: Field, witnesses: list[Witness]) -> None:
        self.case, self.field, self.witnesses = case, field, witnesses
        self.known = case.observed.column(field).known
        testimonies = [witness.testimony(case) for witness in witnesses] or [Testimony(*np.zeros((3, len(self.known))))]
        self.totals = np.array([testimony.total for testimony in testimonies])
        self.shares = shares = np.array([testimony.own for testimony in testimonies]) / np.maximum(self.totals, 1)
        self._grades = np.array([_grades(testimony) for testimony in testimonies])
        is_voter = case.is_voter(field)
        misses = np.array([_misses(*pair, is_voter)[pair[0]] for pair in zip(self._grades, shares, strict=True)])
        self.has_votes: Mask = self.totals.sum(axis=0) > 0
        # Squared, so that a weak witness who agrees by luck does not clear what a strong one accuses.
        weights = np.where(self.totals > 0, misses**-2, 0)
        self.weights = weights / np.maximum(weights.sum(axis=0), 1e-300)
        self.reliability: Floats = np.where(self.has_votes, 1 - misses.min(axis=0), 0)
        """How often the best witness of the cell is right."""
        self.support: Floats = (self.weights * shares).sum(axis=0)
        """The share of the votes that the cell's own value has."""

    @cached_property
    def is_exception(self) -> Mask:
        return self.known & self.has_votes & (self.support < SUPPORTED_FROM)

    @cached_property
    def is_accused(self) -> Mask:
        return self.is_exception & (self.reliability > 1 - TOO_MANY_MISSES)

    @cached_property
    def situations(self) -> Positions:
        """Cells have the same number if they have the same best witness, as firm, and alike alone or not."""
        best = self.weights.argmax(axis=0)
        grades = np.take_along_axis(self._grades, best[None], axis=0)[0]
        return np.asarray((best * len(GRADES) + grades) * 2 + ((self._grades > SPLIT).sum(axis=0) > 1))

    @cached_property
    def votes(self) -> Floats:
        """About each cell, as its witnesses are weighed."""
        return np.asarray((self.weights * self.totals).sum(axis=0))

    @cached_property
    def has_rule(self) -> Mask:
        """Whether a copy or a formula speaks about each cell."""
        rules = [index for index, witness in enumerate(self.witnesses) if not isinstance(witness, GroupWitness)]
        return np.asarray(self.totals[rules].sum(axis=0) > 0)

    def candidates(self, cells: Positions) -> pl.DataFrame:
        """The other values that are named for these cells, each with the witness that gives it most."""
        own, frames = self.case.observed.column(self.field), [pl.DataFrame(schema=CANDIDATES)]
        for index, witness in enumerate(self.witnesses):
            asked = cells[self.weights[index, cells] >= LEAST_SHARE]
            if not len(asked):
                continue
            votes = witness.votes(self.case, asked)
            differs = votes.values.known & (votes.values.codes_in(own.domain) != own.codes[asked[votes.cells]])
            if own.domain.values.dtype.is_float():  # binary arithmetic leaves noise
                differs &= ~np.isclose(votes.values.numbers, own.numbers[asked[votes.cells]], rtol=NOISE, atol=0)
            positions, tallies = asked[votes.cells[differs]], votes.tallies[differs]
            totals = np.maximum(self.totals[index, positions], tallies)
            found = {
                "position": positions,
                "value": texts_at(votes.values, np.flatnonzero(differs)),
                "share": self.weights[index, positions] * tallies / totals,
                "witness": np.full(len(positions), index),
                "tally": tallies,
                "total": totals,
                "donor": votes.donors[differs],
                "donor_label": [votes.donor_label] * len(positions),
            }
            frames.append(pl.DataFrame(found, CANDIDATES) if len(positions) else frames[0])
        named = pl.concat(frames).sort("share", descending=True, maintain_order=True)
        merged = named.group_by("position", "value", maintain_order=True).agg(
            pl.sum("share"), pl.exclude("share").first()
        )
        return merged.filter(pl.col("share") >= LEAST_SHARE)


def _grades(testimony: Testimony) -> Positions:
    total = testimony.total
    firm = np.where(total >= MANY_FROM, MANY, np.where(total > 1, FEW, LONE))
    return np.where(total > 0, np.where(testimony.lead >= UNITED * total, firm, SPLIT), NO_VOTES)


def _misses(grades: Positions, shares: Floats, is_counted: Mask) -> Floats:
    """By grade, the share of the votes that go against a cell's value. A grade of few cells follows the others."""
    cells, missed = (sum_by(grades, is_counted * weights, len(GRADES)) for weights in (1, 1 - shares))
    overall = (missed[LONE:].sum() + 1 / 2) / (cells[LONE:].sum() + 1)
    usual = np.where(np.arange(len(GRADES)) == SPLIT, 1 / 2, overall)
    rates = (missed + 1 / 2 + MANY_FROM * usual) / (cells + 1 + MANY_FROM)
    rates[NO_VOTES] = 1
    return np.asarray(rates)
