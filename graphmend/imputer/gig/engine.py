"""Training GIG on one label's matches, and its votes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from graphmend.graph_schema.columns.coded import Floats, ranks_within
from graphmend.graph_schema.model.decision import Method
from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.gig import pretraining
from graphmend.imputer.gig.literals import VALUES_PER_RULE, Examples, examples
from graphmend.imputer.gig.network import NEVER, Batch, Gig
from graphmend.imputer.memory import Array
from graphmend.imputer.proposers.evidence.dependencies import Rulebook
from graphmend.imputer.proposers.networks import Adam, load_weights, seeded, weights_of
from graphmend.imputer.proposers.proposals import Proposals, Voter
from graphmend.imputer.scoring.candidates import MOST_PER_CELL
from graphmend.imputer.trials.hidden_cells import Target, label_memory
from graphmend.rule_miner.matching.expectation import Votes

MEMBERS = 2
"""Each is trained on the hidden cells of half the rounds, and asked about the others."""
BATCH = 96
EPOCHS = 4
STEPS = (40, 150)
RATE = 0.008
SMOOTHING = 0.002
ASKED_AT_ONCE = 2_048


def propose(targets: list[Target], rulebook: Rulebook) -> Iterator[tuple[Field, Proposals]]:
    context, (memory, learned) = targets[0].context, label_memory(targets[0])
    fields = memory.learn("properties", list[Field], lambda: [target.field for target in targets])
    with seeded(int(context.random(targets[0].field, "gig").integers(2**31))) as device:
        from_rows = pretraining.propose(targets, fields, memory, device)
        found = [examples(target, rulebook, row) for target, row in zip(targets, from_rows, strict=True)]
        rules = max(len(of.voters) for of in found)
        batches = [
            _batch(of, fields.index(target.field), rules, device) for of, target in zip(found, targets, strict=True)
        ]
        members = [Gig(len(fields)).to(device) for _ in range(MEMBERS)]
        saved = memory.learn("weights", list[dict[str, Array]], lambda: _train(members, found, batches))
        for member, weights in zip(members, saved, strict=True):
            load_weights(member, weights)
        answers = [_answer(members, of, batch) for of, batch in zip(found, batches, strict=True)]
    for target, of, row, (chances, rule_of) in zip(targets, found, from_rows, answers, strict=True):
        models = target.learned() | (learned() if target is targets[0] else {})
        yield target.field, replace(Proposals.joined([_proposals(of, chances, rule_of), row]), models=models)


def _batch(of: Examples, number: int, rules: int, device: torch.device) -> Batch:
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


def _member_of(target: Target) -> Array:
    """For each hidden cell, the member that is not trained on it."""
    rounds = np.repeat(np.arange(len(target.rounds)), [len(trial.cells) for trial in target.rounds])
    return (rounds if len(target.rounds) > 1 else np.arange(len(rounds))) % MEMBERS


def _train(members: list[Gig], found: list[Examples], batches: list[Batch]) -> list[dict[str, Array]]:
    hidden = [
        Batch(*(t[: len(of.candidates.target.hidden)] for t in batch)) for of, batch in zip(found, batches, strict=True)
    ]
    data = Batch(*map(torch.cat, zip(*hidden, strict=True)))
    wanted = torch.cat([_wanted(of) for of in found]).to(data.totals.device)
    is_possible = torch.cat([data.priors > 0, torch.ones_like(data.priors[:, :1], dtype=torch.bool)], dim=1)
    wanted = wanted + SMOOTHING * is_possible
    wanted /= wanted.sum(dim=1, keepdim=True)
    held_out_by = torch.from_numpy(np.concatenate([_member_of(of.candidates.target) for of in found]))
    for index, member in enumerate(members):
        rows, optimiser = torch.nonzero(held_out_by != index)[:, 0], Adam(member, weight_decay=0.3)
        effort = found[0].candidates.target.context.settings.training_effort
        steps = int(np.clip(EPOCHS * len(rows) / BATCH, STEPS[0], STEPS[1] * effort)) if len(rows) else 0
        for step in range(steps):
            chosen = rows[torch.randint(len(rows), (BATCH,))]
            loss = torch.nn.functional.kl_div(member(data.take(chosen))[0], wanted[chosen], reduction="batchmean")
            optimiser.step(loss, RATE * min((step + 1) / 5, 1) * (1 - step / steps))
    return [weights_of(member) for member in members]


def _wanted(of: Examples) -> Tensor:
    candidates = of.candidates
    wanted = np.zeros((len(candidates.target.hidden), MOST_PER_CELL + 1), np.float32)
    cells = candidates.cells[: candidates.hidden]
    wanted[cells, ranks_within(cells)] = candidates.right
    wanted[:, -1] = wanted.sum(axis=1) == 0
    return torch.from_numpy(wanted)


def _answer(members: list[Gig], of: Examples, batch: Batch) -> tuple[Floats, Array]:
    """For each candidate: its chance, and the rule that spoke most for it."""
    target, cells = of.candidates.target, of.candidates.cells
    member_of = np.append(_member_of(target), np.full(len(target.holes), -1))
    chances, rule_of = np.zeros((len(member_of), MOST_PER_CELL)), np.zeros((len(member_of), MOST_PER_CELL), np.int64)
    # A rule that can be cited goes before the words and spellings that agree with it.
    uncited = torch.tensor([NEVER / 2 * (voter.rule is None) for voter in of.voters], device=batch.totals.device)
    for index, member in enumerate(members):
        asked = np.flatnonzero((member_of == index) | (member_of < 0))
        for start in range(0, len(asked), ASKED_AT_ONCE):
            rows = asked[start : start + ASKED_AT_ONCE]
            with torch.no_grad():
                log_chances, support = member(batch.take(torch.from_numpy(rows)))
            chances[rows] += (
                log_chances[:, :-1].exp().cpu().numpy() / np.where(member_of[rows] < 0, MEMBERS, 1)[:, None]
            )
            rule_of[rows] = (support[..., : len(of.voters)] + uncited).argmax(dim=2).cpu().numpy()
    return chances[cells, ranks_within(cells)], rule_of[cells, ranks_within(cells)]


def _proposals(of: Examples, chances: Floats, rule_of: Array) -> Proposals:
    """One voter gives the chances. One for each rule says which values came by it, and from which donors."""
    candidates, likely = of.candidates, np.flatnonzero(chances > 0.002)

    def votes(rows: Array) -> Votes:
        return Votes.of_chances(candidates.cells[rows], candidates.values.take(rows), chances[rows])

    answers = [(Voter("GIG", Method.GIG, is_model=True), [votes(likely)])]
    for index, voter in enumerate(of.voters):
        rows = likely[rule_of[likely] == index]
        cited = Voter(
            f"GIG, reading {voter.name}",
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
    target = candidates.target
    return Proposals.of(target.context.profile[target.field].type, answers, {})
