"""Asking sources about a property's cells."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from graphmend.graph_schema.columns.coded import Floats
from graphmend.graph_schema.columns.precision import conformed, is_right
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.proposals import Proposals
from graphmend.imputer.trials.hidden_cells import Target, View
from graphmend.rule_miner.matching.expectation import Votes

RELIABLE = 0.98


class Poll:
    """Asks sources about the hidden cells, and about the holes too if they do better than chance."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._described = target.context.profile[target.field]
        self._column = target.context.graph.column(target.field)
        counts = np.bincount(self._column.codes[self._column.known], minlength=len(self._column.domain))
        self._chance = np.append(counts / counts.sum(), 0)
        self._answers = [Proposals.of(self._described.type, [], {})]
        self._is_solved = np.zeros(len(target.hidden), bool)
        self.kept: list[Source] = []

    @property
    def unsolved(self) -> float:
        """The share of hidden cells that no reliable source has named."""
        return float(1 - self._is_solved.mean())

    def ask(self, sources: Iterable[Source], *, always_keep: bool = False) -> None:
        *trials, real = self._target.views
        for source in sources:
            answers = [self._answer(source, view) for view in trials]
            if (trials and self._earns_its_place(answers)) or always_keep:
                answers.append(self._answer(source, real))
                voter = replace(source.voter, donor_label=answers[-1].donor_label)
                self._answers.append(Proposals.of(self._described.type, [(voter, answers)], {}))
                self.kept.append(source)

    def try_out(self, sources: Iterable[Source]) -> None:
        """Ask about the hidden cells only, to learn what they leave `unsolved`."""
        for source in sources:
            self._earns_its_place([self._answer(source, view) for view in self._target.views[:-1]])

    def proposals(self, estimates: dict[str, Floats]) -> Proposals:
        return Proposals.joined([*self._answers, Proposals.of(self._described.type, [], estimates)])

    def _answer(self, source: Source, view: View) -> Votes:
        votes = source.votes(view)
        values = conformed(votes.values, self._described, self._column)
        return votes._replace(cells=votes.cells + view.first, values=values)

    def _earns_its_place(self, answers: list[Votes]) -> bool:
        truth = self._target.truth
        right = np.concatenate([is_right(v.values, truth.take(v.cells), self._described) for v in answers])
        chance = np.concatenate([self._chance[v.values.codes_in(truth.domain)] for v in answers])
        cells = np.concatenate([votes.cells for votes in answers])
        shares = np.concatenate([votes.tallies / votes.total for votes in answers])
        is_sure = shares > 0.9
        if right[is_sure].sum() >= RELIABLE * is_sure.sum():
            self._is_solved[cells[is_sure & right]] = True
        # Votes for the same cell compete, so the spread of luck is taken over cells.
        surplus = np.bincount(cells, shares * (right - chance), 1)
        return bool(surplus.sum() > 1.5 * np.sqrt(surplus @ surplus))
