"""GIG: a transformer that reads the matches of a label's rules, and gives their right sides.

"GIG: Graph Data Imputation With Graph Differential Dependencies". docs/engines.md says where this differs from it.
"""

import logging
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from graphmend.graph_schema.columns.coded import ranks_within
from graphmend.graph_schema.model.decision import Method
from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.context import Context
from graphmend.imputer.gig.lessons import Lessons, members_for
from graphmend.imputer.gig.literals import compared_terms, literals_of
from graphmend.imputer.gig.masks import CANDIDATES, RuleMask
from graphmend.imputer.gig.network import Gig
from graphmend.imputer.gig.training import chances_by, trained
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.evidence.dependencies import Rulebook
from graphmend.imputer.proposers.networks import load_weights, seeded, weights_of
from graphmend.imputer.proposers.proposals import Proposals, Voter
from graphmend.imputer.scoring.candidates import Candidates
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes
from graphmend.rule_miner.patterns.terms import Term

log = logging.getLogger(__name__)

LEAST_CHANCE = 0.002
"""A less likely value gets no vote. Training cannot tell it from a wrong one."""
HOLES_AT_ONCE = 20_000
"""It bounds the memory of their literals."""
VOTER = Voter("a neural network (GIG) that has learned from the known rows", Method.GIG, is_model=True)


class GigModel(Struct, frozen=True):
    """Of one label."""

    fields: list[Field]
    masks: list[RuleMask]
    """For each of those properties."""
    terms: list[Term]
    members: list[dict[str, Array]]
    """The weights of each transformer."""


class GigProposer:
    model_type = GigModel

    def __init__(self, context: Context, rulebook: Rulebook) -> None:
        self._context, self._rulebook = context, rulebook

    def fit(self, trials: Sequence[Trials]) -> tuple[GigModel, list[Proposals]]:
        context, fields = self._context, [own.field for own in trials]
        masks = [RuleMask.fit(own, self._rulebook) for own in trials]
        terms = compared_terms(context, fields, masks)
        lessons = Lessons.of(trials, masks, terms, members_for(trials))
        chances = np.zeros((len(lessons.wanted), CANDIDATES), np.float32)
        with seeded(int(context.random(fields[0], "gig").integers(2**31))) as device:
            members = trained(Gig(len(fields), len(terms)).to(device), lessons, context.settings.training_effort)
            for member, network in enumerate(members):
                asked = np.flatnonzero(lessons.asked_of == member)
                chances[asked] = chances_by(network, lessons.literals, asked)
        held_out = []
        for own, mask, tried in zip(trials, masks, lessons.trials, strict=True):
            log.info("%s: GIG reads %s", own.field, "; ".join(voter.title for voter in tried[0][0].voters))
            held_out.append(
                Proposals.in_turn([(_proposals(of, mask, chances[span]), len(of.totals)) for of, span in tried])
            )
        return GigModel(fields, masks, terms, [weights_of(member) for member in members]), held_out

    def propose(self, model: GigModel, view: View) -> Proposals:
        place, parts = model.fields.index(view.field), []
        mask = model.masks[place]
        with seeded(0) as device:  # nothing here depends on the seed
            members = [Gig(len(model.fields), len(model.terms)).to(device) for _ in model.members]
            for member, weights in zip(members, model.members, strict=True):
                load_weights(member, weights)
            for start in range(0, len(view.cells) or 1, HOLES_AT_ONCE):
                offer = mask.offer(self._context, view.part(start, start + HOLES_AT_ONCE))
                literals, rows = literals_of(offer, mask, model.terms, place), np.arange(len(offer.matches))
                chances = np.mean([chances_by(member, literals, rows) for member in members], axis=0)
                parts.append((_proposals(offer.candidates, mask, chances), len(rows)))
        return Proposals.in_turn(parts)


def _proposals(candidates: Candidates, mask: RuleMask, by_cell: Array) -> Proposals:
    """One voter gives the chances. One for each rule says which values it spoke most for, and from which donors."""
    chances = by_cell[candidates.cells, ranks_within(candidates.cells)]
    likely = np.flatnonzero(chances > LEAST_CHANCE)
    # A rule that can be cited goes before the words and spellings that agree with it.
    is_cited = np.array([voter.rule is not None for voter in candidates.voters])
    support = candidates.shares[likely] * mask.merits + is_cited * (candidates.counts[likely] > 0)
    rule_of = support.argmax(axis=1)

    def votes(rows: Array) -> Votes:
        return Votes.of_chances(candidates.cells[rows], candidates.values.take(rows), chances[rows])

    answers = [(VOTER, [votes(likely)])]
    for index, voter in enumerate(candidates.voters):
        rows, name = likely[rule_of == index], f"a neural network (GIG) that went by {voter.name}"
        cited = replace(voter, name=name, method=Method.GIG, is_binding=False, only_explains=True, counts_rows=False)
        told = votes(rows)._replace(
            tallies=chances[rows], total=np.ones(len(rows)), donors=candidates.donors[rows, index]
        )
        answers.append((cited, [told]))
    return Proposals.of(candidates.asked.described.type, answers, {})
