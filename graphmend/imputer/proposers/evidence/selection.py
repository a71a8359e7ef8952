"""Choosing the sources that are worth asking about a property, and asking them."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from graphmend.graph_schema.columns.precision import conformed
from graphmend.imputer.context import Context
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.proposals import Proposals, Voter
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes

SURE_SHARE = 0.9
"""A source is sure of a value that has more than this share of its votes."""
RELIABLE = 0.98
"""A source solves cells only if it is right this often when it is sure. Otherwise a second opinion is still of use."""
STANDARD_ERRORS_OVER_CHANCE = 1.5
"""A mild test: a useless source that slips through costs only time, since the ranking learns to ignore it."""


class SourceSelection:
    """Tries sources on the trials, and keeps those that do better than chance."""

    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        column = trials.context.graph.column(trials.field)
        counts = np.bincount(column.codes[column.known], minlength=len(column.domain))
        self._chance = np.append(counts / counts.sum(), 0)
        self._answers: list[tuple[Voter, list[Votes]]] = []
        self._is_solved = np.zeros(len(trials.cells), bool)
        self.kept: list[Source] = []
        """They are fitted on the whole graph."""

    @property
    def unsolved(self) -> float:
        """The share of the trials that no reliable source has got right."""
        return float(1 - self._is_solved.mean())

    def consider(self, sources: Iterable[Source], *, always_keep: bool = False) -> None:
        context = self._trials.context
        for source in sources:
            answers = [_votes(context, source.fitted(view.graph), view) for view in self._trials.views]
            if self._beats_chance(answers) or always_keep:
                self._answers.append((source.voter, answers))
                self.kept.append(source.fitted(context.graph))

    def held_out(self) -> Proposals:
        """What the kept sources said about the trials."""
        return Proposals.of(self._trials.described.type, self._answers, {})

    def _beats_chance(self, answers: list[Votes]) -> bool:
        """It also notes the cells that these answers solve."""
        trials = self._trials
        right = np.concatenate([trials.is_right(votes.cells, votes.values) for votes in answers])
        chance = np.concatenate([self._chance[votes.values.codes_in(trials.truth.domain)] for votes in answers])
        cells = np.concatenate([votes.cells for votes in answers])
        shares = np.concatenate([votes.tallies / votes.total for votes in answers])
        is_sure = shares > SURE_SHARE
        if right[is_sure].sum() >= RELIABLE * is_sure.sum():
            self._is_solved[cells[is_sure & right]] = True
        # Votes for the same cell compete, so the spread of luck is taken over cells.
        surplus = np.bincount(cells, shares * (right - chance), 1)
        return bool(surplus.sum() > STANDARD_ERRORS_OVER_CHANCE * np.sqrt(surplus @ surplus))


def ask_sources(context: Context, sources: Iterable[Source], view: View) -> Proposals:
    value_type = context.profile[view.field].type
    parts = [Proposals.of(value_type, [], {})]
    for source in sources:  # one at a time, since `Votes` take several times the memory of `Proposals`
        votes = _votes(context, source, view)
        parts.append(Proposals.of(value_type, [(replace(source.voter, donor_label=votes.donor_label), [votes])], {}))
    return Proposals.joined(parts)


def _votes(context: Context, source: Source, view: View) -> Votes:
    votes = source.votes(view)
    values = conformed(votes.values, context.profile[view.field], context.graph.column(view.field))
    return votes._replace(cells=votes.cells + view.first, values=values)
