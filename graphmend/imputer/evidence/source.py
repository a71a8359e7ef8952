"""A source of evidence, and the polling of many."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from graphmend.graph_schema.snapshot import Positions
from graphmend.imputer.proposals import Proposals, Voter, no_votes
from graphmend.imputer.trials import Target, View
from graphmend.rule_miner.columns import Floats
from graphmend.rule_miner.encoded import EncodedGraph
from graphmend.rule_miner.expectation import Votes
from graphmend.rule_miner.precision import conformed, is_right

RELIABLE = 0.98


class Source(NamedTuple):
    voter: Voter
    votes: Callable[[EncodedGraph, Positions], Votes]


class Poll:
    """Asks sources about the hidden cells, and about the holes too if they do better than chance."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._described = target.context.profile[target.field]
        self._column = target.context.graph.column(target.field)
        counts = np.bincount(self._column.codes[self._column.known], minlength=len(self._column.domain))
        self._chance = np.append(counts / counts.sum(), 0)
        self._voters: list[Voter] = []
        self._frames = [no_votes(self._described.type.dtype)]
        self._is_solved = np.zeros(len(target.hidden), bool)

    @property
    def unsolved(self) -> float:
        """The share of hidden cells that no reliable source has named."""
        return float(1 - self._is_solved.mean())

    def ask(self, sources: Iterable[Source], *, always_keep: bool = False) -> None:
        *trials, real = self._target.views
        for source in sources:
            answers = [self._answer(source, view) for view in trials]
            if self._earns_its_place(answers) or always_keep:
                answers.append(self._answer(source, real))
                self._frames.append(self._frame(answers))
                self._voters.append(replace(source.voter, donor_label=answers[-1].donor_label))

    def proposals(self, estimates: dict[str, Floats]) -> Proposals:
        return Proposals(self._voters, pl.concat(self._frames), pl.DataFrame(estimates))

    def _answer(self, source: Source, view: View) -> Votes:
        votes = source.votes(view.graph, view.cells)
        return votes._replace(
            cells=votes.cells + view.first, values=conformed(votes.values, self._described, self._column)
        )

    def _earns_its_place(self, answers: list[Votes]) -> bool:
        truth = self._target.truth
        right = np.concatenate([is_right(v.values, truth.take(v.cells), self._described) for v in answers])
        chance = np.concatenate([self._chance[v.values.codes_in(truth.domain)] for v in answers])
        cells, shares = (
            np.concatenate(part) for part in zip(*((v.cells, v.tallies / v.total) for v in answers), strict=True)
        )
        is_sure = shares > 0.9
        if right[is_sure].sum() >= RELIABLE * is_sure.sum():
            self._is_solved[cells[is_sure & right]] = True
        # Votes for the same cell compete, so the spread of luck is taken over cells.
        surplus = np.bincount(cells, shares * (right - chance), 1)
        return bool(surplus.sum() > 1.5 * np.sqrt(surplus @ surplus))

    def _frame(self, answers: list[Votes]) -> pl.DataFrame:
        def joined(name: str) -> Floats:
            return np.concatenate([getattr(votes, name) for votes in answers])

        values = pl.concat([votes.values.series() for votes in answers])
        voter = np.full(len(values), len(self._voters))
        columns: list[Any] = [joined("cells"), voter, values, joined("tallies"), joined("total"), joined("donors")]
        schema = self._frames[0].schema
        return pl.DataFrame([pl.Series(name, c).cast(schema[name]) for name, c in zip(schema, columns, strict=True)])
