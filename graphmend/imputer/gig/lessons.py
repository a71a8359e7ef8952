"""What the transformer learns from: the known cells of the whole graph, and their matches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphmend.graph_schema.columns.coded import Mask, ranks_within
from graphmend.graph_schema.columns.precision import is_right
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.gig.literals import Literals, literals_of
from graphmend.imputer.gig.masks import CANDIDATES, Offer, RuleMask
from graphmend.imputer.models import Array
from graphmend.imputer.scoring.candidates import Candidates
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.patterns.terms import Term

MOST_LESSONS = 60_000
"""Of a label, beyond its trials. The usual training sees each about once, and each takes 2.4 kB."""
ROUNDS = 10
"""The cells beyond the trials are hidden in this many turns, so that each turn's graph is nearly whole."""
MEMBERS, ENOUGH_ALONE = 3, 0.45
"""Each member lacks some rounds of the trials. One will do if this share of the known cells is left without any."""


@dataclass(frozen=True)
class Lessons:
    """Of all a label's properties. Each is a known cell, with the literals that it would have as a hole."""

    literals: Literals[Array]
    wanted: Array
    """See `right_sides`."""
    is_shown: Mask
    """Whether a member may learn from it. shape: (members, lessons)"""
    asked_of: Positions
    """For a trial, the member that is to answer it, and otherwise -1. shape: (lessons,)"""
    trials: list[list[tuple[Candidates, slice]]]
    """For each property and round: the candidates, and where the round's lessons are."""

    @classmethod
    def of(cls, trials: Sequence[Trials], masks: list[RuleMask], terms: list[Term], members: int) -> "Lessons":
        literals, wanted, is_shown, asked_of, tried, start = [], [], [], [], [], 0
        most = int(MOST_LESSONS * min(trials[0].context.settings.training_effort, 1) / len(trials))
        for place, (own, mask) in enumerate(zip(trials, masks, strict=True)):
            views, rounds = [*own.views, *further_views(own, most)], list[tuple[Candidates, slice]]()
            for view in views:
                offer = mask.offer(own.context, view)
                literals.append(literals_of(offer, mask, terms, place))
                wanted.append(right_sides(offer))
                if len(rounds) < len(own.views):
                    rounds.append((offer.candidates, slice(start, start + len(view.cells))))
                start += len(view.cells)
            rows, answering = np.concatenate([view.cells for view in views]), member_of(own, members)
            is_shown.append([~np.isin(rows, own.withheld_for(answering == member)) for member in range(members)])
            asked_of.append(np.pad(answering, (0, len(rows) - len(answering)), constant_values=-1))
            tried.append(rounds)
        parts = list(zip(*literals, strict=True))
        del literals  # so that each part is let go once it is joined
        joined = Literals(*(np.concatenate(parts.pop(0)) for _ in Literals._fields))
        return cls(joined, np.concatenate(wanted), np.hstack(is_shown), np.concatenate(asked_of), tried)


def further_views(trials: Trials, most: int) -> list[View]:
    """Up to about `most` of the known cells that are no trials, hidden in the shapes of the holes."""
    context, field = trials.context, trials.field
    random, is_left = context.random(field, "lessons"), context.graph.column(field).known.copy()
    is_left[trials.cells] = False
    blocks, companions = trials.shape.cut(len(is_left), random)
    turns = int(np.ceil(ROUNDS * is_left.sum() / min(trials.known_count, ROUNDS * most)))
    turn_of, views = random.integers(max(turns, 1), size=blocks[-1] + 1)[blocks], []
    for turn in range(min(turns, int(np.ceil(turns * most / max(is_left.sum(), 1))))):
        if len(cells := np.flatnonzero(is_left & (turn_of == turn))):
            graph = context.graph.hiding(field, cells)
            for other, is_blank in companions.items():
                graph = graph.hiding(other, cells[is_blank[cells]])
            views.append(View(graph, field, cells, np.zeros(len(cells), bool)))
    return views


def members_for(trials: Sequence[Trials]) -> int:
    withheld = (len(own.withheld_for(np.ones(len(own.cells), bool))) / own.known_count for own in trials)
    return 1 if max(withheld) <= 1 - ENOUGH_ALONE else MEMBERS


def member_of(trials: Trials, members: int) -> Positions:
    """For each hidden cell, the member that is not trained on it."""
    rounds = np.repeat(np.arange(len(trials.views)), [len(view.cells) for view in trials.views])
    return (rounds if len(trials.views) >= members else np.arange(len(rounds))) % members


def right_sides(offer: Offer) -> Array:
    """The right candidates, or else "none of them". shape: (cells, CANDIDATES + 1)"""
    candidates, asked = offer.candidates, offer.candidates.asked
    truth = asked.context.graph.column(asked.field).take(asked.cells[candidates.cells])
    wanted = np.zeros((len(asked.cells), CANDIDATES + 1), np.float32)
    wanted[candidates.cells, ranks_within(candidates.cells)] = is_right(candidates.values, truth, asked.described)
    wanted[:, -1] = wanted.sum(axis=1) == 0
    return wanted
