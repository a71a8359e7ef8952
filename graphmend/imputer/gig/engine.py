"""GIG: a transformer that reads the matches of a label's rules, and gives their right sides.

"GIG: Graph Data Imputation With Graph Differential Dependencies". docs/engines.md says where this differs from it.
"""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from msgspec import Struct
from torch import Tensor

from graphmend.graph_schema.columns.coded import Floats, ranks_within
from graphmend.graph_schema.model.decision import Method
from graphmend.imputer.context import Context
from graphmend.imputer.gig.literals import VALUES_PER_RULE, Examples, RuleMask
from graphmend.imputer.gig.network import Batch, Gig
from graphmend.imputer.gig.pretraining import Pretrained, RowReader, pretrain
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.evidence.dependencies import Rulebook
from graphmend.imputer.proposers.networks import (
    EVERY_MEMBER,
    NEVER,
    Adam,
    load_weights,
    seeded,
    warming_then_falling,
    weights_of,
)
from graphmend.imputer.proposers.proposals import Proposals, Voter
from graphmend.imputer.scoring.candidates import MOST_PER_CELL
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import Asked, View
from graphmend.rule_miner.matching.expectation import Votes

log = logging.getLogger(__name__)

MEMBERS = 2
"""Each is trained on the hidden cells of half the rounds, and asked about the others."""
BATCH, EPOCHS, STEPS = 96, 4, (40, 150)
"""Training takes this many passes over the trials, within these bounds on its steps, which keep it to seconds."""
RATE, WEIGHT_DECAY = 0.008, 0.3
"""Both are high, since the steps are few and the trials must not be learned by heart."""
SMOOTHING = 0.002
"""The chance that training leaves to each wrong candidate, so that none becomes impossible."""
LEAST_CHANCE = 0.002
"""A less likely value gets no vote. Training cannot tell it from a wrong one."""
ASKED_AT_ONCE = 2_048
"""It bounds the memory of the network's states."""


class GigModel(Struct, frozen=True):
    """Of one label."""

    first_stage: Pretrained
    masks: list[RuleMask]
    """For each of the first stage's properties."""
    members: list[dict[str, Array]]
    """The weights of each transformer."""


class GigProposer:
    model_type = GigModel

    def __init__(self, context: Context, rulebook: Rulebook) -> None:
        self._context, self._rulebook = context, rulebook

    def fit(self, trials: Sequence[Trials]) -> tuple[GigModel, list[Proposals]]:
        with seeded(int(self._context.random(trials[0].field, "gig").integers(2**31))) as device:
            first_stage = pretrain(trials, device)
            reader = RowReader(first_stage, device)
            masks, found = zip(
                *(RuleMask.fit(own, self._rulebook, reader.held_out(own)) for own in trials), strict=True
            )
            batches = [_batch(of, place, masks, device) for place, of in enumerate(found)]
            members = [Gig(len(trials)).to(device) for _ in range(MEMBERS)]
            _train(members, trials, found, batches)
            held_out = [
                _proposals(of, *_answer(members, of, batch, _member_of(own)))
                for own, of, batch in zip(trials, found, batches, strict=True)
            ]
        for own, of in zip(trials, found, strict=True):
            log.info("%s: GIG reads %s", own.field, "; ".join(voter.title for voter in of.voters))
        return GigModel(first_stage, list(masks), [weights_of(member) for member in members]), held_out

    def propose(self, model: GigModel, view: View) -> Proposals:
        asked, place = Asked(self._context, [view]), model.first_stage.fields.index(view.field)
        with seeded(0) as device:  # nothing here depends on the seed
            of = model.masks[place].examples(asked, RowReader(model.first_stage, device).propose(asked))
            members = [Gig(len(model.masks)).to(device) for _ in model.members]
            for member, weights in zip(members, model.members, strict=True):
                load_weights(member, weights)
            batch = _batch(of, place, model.masks, device)
            return _proposals(of, *_answer(members, of, batch, np.full(len(view.cells), EVERY_MEMBER)))


def _batch(of: Examples, number: int, masks: Sequence[RuleMask], device: torch.device) -> Batch:
    rules = max(len(mask.literals) for mask in masks) + 1
    candidates, size, used = of.candidates, len(of.left_values), len(of.voters)
    at = candidates.cells, ranks_within(candidates.cells)
    left, totals = np.zeros((size, rules, VALUES_PER_RULE), np.int32), np.zeros((size, rules), np.float32)
    counts = np.zeros((size, MOST_PER_CELL, rules), np.float32)
    right, priors = np.zeros((size, MOST_PER_CELL), np.int32), np.zeros((size, MOST_PER_CELL), np.float32)
    left[:, :used], totals[:, :used], counts[*at, :used] = of.left_values, candidates.totals, candidates.counts
    right[at], priors[at] = of.right_values, candidates.priors
    return Batch(
        *(torch.from_numpy(array).to(device) for array in (np.full(size, number), left, totals, counts, right, priors))
    )


def _member_of(trials: Trials) -> Array:
    """For each hidden cell, the member that is not trained on it."""
    rounds = np.repeat(np.arange(len(trials.views)), [len(view.cells) for view in trials.views])
    return (rounds if len(trials.views) > 1 else np.arange(len(rounds))) % MEMBERS


def _train(members: list[Gig], trials: Sequence[Trials], found: Sequence[Examples], batches: list[Batch]) -> None:
    data = Batch(*map(torch.cat, zip(*batches, strict=True)))
    wanted = torch.cat([_wanted(own, of) for own, of in zip(trials, found, strict=True)]).to(data.totals.device)
    is_possible = torch.cat([data.priors > 0, torch.ones_like(data.priors[:, :1], dtype=torch.bool)], dim=1)
    wanted = wanted + SMOOTHING * is_possible
    wanted /= wanted.sum(dim=1, keepdim=True)
    held_out_by = torch.from_numpy(np.concatenate([_member_of(own) for own in trials]))
    for index, member in enumerate(members):
        rows, optimiser = torch.nonzero(held_out_by != index)[:, 0], Adam(member, WEIGHT_DECAY)
        effort = trials[0].context.settings.training_effort
        steps = int(np.clip(EPOCHS * len(rows) / BATCH, STEPS[0], STEPS[1] * effort)) if len(rows) else 0
        for step in range(steps):
            chosen = rows[torch.randint(len(rows), (BATCH,))]
            loss = torch.nn.functional.kl_div(member(data.take(chosen))[0], wanted[chosen], reduction="batchmean")
            optimiser.step(loss, warming_then_falling(RATE, step, steps))


def _wanted(trials: Trials, of: Examples) -> Tensor:
    """The right candidates, or else "none of them". shape: (cells, MOST_PER_CELL + 1)"""
    cells = of.candidates.cells
    wanted = np.zeros((len(trials.cells), MOST_PER_CELL + 1), np.float32)
    wanted[cells, ranks_within(cells)] = trials.is_right(cells, of.candidates.values)
    wanted[:, -1] = wanted.sum(axis=1) == 0
    return torch.from_numpy(wanted)


def _answer(members: list[Gig], of: Examples, batch: Batch, member_of: Array) -> tuple[Floats, Array]:
    """For each candidate: its chance, and the rule that spoke most for it. `member_of` says who answers each cell."""
    cells, is_shared = of.candidates.cells, member_of == EVERY_MEMBER
    chances, rule_of = np.zeros((len(member_of), MOST_PER_CELL)), np.zeros((len(member_of), MOST_PER_CELL), np.int64)
    # A rule that can be cited goes before the words and spellings that agree with it.
    uncited = torch.tensor([NEVER / 2 * (voter.rule is None) for voter in of.voters], device=batch.totals.device)
    for index, member in enumerate(members):
        asked = np.flatnonzero((member_of == index) | is_shared)
        for start in range(0, len(asked), ASKED_AT_ONCE):
            rows = asked[start : start + ASKED_AT_ONCE]
            with torch.no_grad():
                log_chances, support = member(batch.take(torch.from_numpy(rows)))
            chances[rows] += log_chances[:, :-1].exp().cpu().numpy() / np.where(is_shared[rows], MEMBERS, 1)[:, None]
            rule_of[rows] = (support[..., : len(of.voters)] + uncited).argmax(dim=2).cpu().numpy()
    return chances[cells, ranks_within(cells)], rule_of[cells, ranks_within(cells)]


def _proposals(of: Examples, chances: Floats, rule_of: Array) -> Proposals:
    """One voter gives the chances. One for each rule says which values came by it, and from which donors."""
    candidates, likely = of.candidates, np.flatnonzero(chances > LEAST_CHANCE)

    def votes(rows: Array) -> Votes:
        return Votes.of_chances(candidates.cells[rows], candidates.values.take(rows), chances[rows])

    answers = [
        (
            Voter("a neural network (GIG) that has learned from the known rows", Method.GIG, is_model=True),
            [votes(likely)],
        )
    ]
    for index, voter in enumerate(of.voters):
        rows = likely[rule_of[likely] == index]
        cited = Voter(
            f"a neural network (GIG) that went by {voter.name}",
            Method.GIG,
            voter.rule,
            voter.is_copy,
            unstored_rule=voter.unstored_rule,
            dependency=voter.dependency,
            donor_label=voter.donor_label,
            only_explains=True,
        )
        answers.append(
            (
                cited,
                [
                    votes(rows)._replace(
                        tallies=chances[rows], total=np.ones(len(rows)), donors=candidates.donors[rows, index]
                    )
                ],
            )
        )
    return Proposals.joined([Proposals.of(candidates.asked.described.type, answers, {}), of.from_row])
