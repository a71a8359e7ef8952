"""GIG's first stage, which learns from every known row what each literal says about each property.

Rules weigh up to three literals at a time. This adds up many weak ones, such as the words of a name.
Each member of the ensemble lacks some of the hidden cells, and is asked about those.
"""

from math import ceil

import numpy as np
import polars as pl
import torch
from msgspec import Struct
from torch import Tensor, nn

from graphmend.graph_schema.columns.coded import Column, sample
from graphmend.graph_schema.model.decision import Method
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import Positions, look_up
from graphmend.imputer.gig.rows import Vocabulary
from graphmend.imputer.memory import Array, Memory
from graphmend.imputer.proposers.networks import Adam, Dense, load_weights, weights_of
from graphmend.imputer.proposers.proposals import Proposals, Voter
from graphmend.imputer.trials.hidden_cells import FOLDS, Target
from graphmend.rule_miner.matching.expectation import Votes

WIDTH = 32
MOST_ROWS = 50_000
MOST_VALUES = 400
VALUES_PER_CELL = 6
EPOCHS = 10
STEPS = (60, 400)
RATE = 0.015
DROPOUT = 0.15
ASKED_AT_ONCE = 2_048


class Pretrained(Struct, frozen=True):
    vocabulary: Vocabulary
    values: list[list[str]]
    """For each property, the commonest, which the network chooses among. The class 0 stands for all others."""
    members: int
    weights: dict[str, Array]


class RowNetwork(nn.Module):
    """Tensors are indexed by member, property and row. Each property has its own attention to the row's slots."""

    def __init__(self, of: Pretrained, slots: int, steps: int) -> None:
        super().__init__()
        shape, classes = (of.members, len(of.values)), max(map(len, of.values)) + 1
        self.literals = nn.Parameter(torch.randn(of.members, len(of.vocabulary.hashes), WIDTH) * 0.05)
        self.attention = nn.Parameter(torch.zeros(*shape, 1, slots))
        self.right_sides = nn.Parameter(torch.randn(*shape, 1, WIDTH) * 0.3)
        self.values = nn.Parameter(torch.randn(*shape, WIDTH, classes) * 0.1 / WIDTH**0.5)
        self.priors = nn.Buffer(torch.zeros(*shape, 1, classes))
        self.numbers = Dense(of.members, steps, WIDTH, gain=0.3)
        self.widen, self.narrow = Dense(of.members, WIDTH, 2 * WIDTH), Dense(of.members, 2 * WIDTH, WIDTH, gain=0.3)

    def forward(self, tokens: Tensor, steps: Tensor, properties: slice = slice(None)) -> Tensor:
        members, size, _ = self.literals.shape
        places = tokens + size * torch.arange(members, device=tokens.device)[:, None, None, None]
        weights = (tokens > 0) * 2 * torch.sigmoid(3 * self.attention[:, properties])
        state = nn.functional.embedding_bag(
            places.flatten(0, 2), self.literals.flatten(0, 1), mode="sum", per_sample_weights=weights.flatten(0, 2)
        ).view(*tokens.shape[:3], WIDTH)
        state = state + self.numbers(steps.flatten(1, 2)).view_as(state)
        asking = (state + self.right_sides[:, properties]).flatten(1, 2)
        state = state + self.narrow(nn.functional.silu(self.widen(asking))).view_as(state)
        return torch.log_softmax(state @ self.values[:, properties] + self.priors[:, properties], dim=3)


def propose(targets: list[Target], fields: list[Field], memory: Memory, device: torch.device) -> list[Proposals]:
    """`fields` are those that the network was trained for."""
    pretrained = memory.learn("rows", Pretrained, lambda: _train(targets, device))
    network = _network(pretrained, fields[0], device)
    load_weights(network, pretrained.weights)
    return [_ask(network, pretrained, target, fields.index(target.field)) for target in targets]


def _network(of: Pretrained, any_field: Field, device: torch.device) -> RowNetwork:
    return RowNetwork(of, *map(len, of.vocabulary.depending_on(any_field))).to(device)


def _member_of(target: Target, members: int) -> Positions:
    """For each hidden cell, the member that lacks it. Runs of hidden cells stay together."""
    return np.arange(len(target.hidden)) * members // max(len(target.hidden), 1)


def _train(targets: list[Target], device: torch.device) -> Pretrained:
    context, label = targets[0].context, targets[0].field.label
    rows = sample(context.graph.size(label), MOST_ROWS)
    members = max(ceil(FOLDS * len(target.hidden) / context.profile[target.field].known) for target in targets)
    values, classes = zip(*(_classes(context.graph.column(target.field).take(rows)) for target in targets), strict=True)
    pretrained = Pretrained(
        Vocabulary.of(context, [target.field for target in targets], rows), list(values), members, {}
    )
    network = _network(pretrained, targets[0].field, device)

    is_hidden = np.zeros((members, len(rows), len(targets)), bool)
    for member, place in np.ndindex(members, len(targets)):
        is_hidden[member, :, place] = np.isin(
            rows, targets[place].hidden_with(_member_of(targets[place], members) == member)
        )
    lessons = (np.array(classes) >= 0) & ~is_hidden.transpose(0, 2, 1)
    known = lessons.sum(axis=2).mean()
    batch = int(np.clip(4 * (known / len(targets)) ** 0.5, 16, 256))
    steps = int(np.clip(EPOCHS * known / batch, STEPS[0], STEPS[1] * context.settings.training_effort))
    drawn, random = np.zeros((members, len(targets), steps * batch), np.int64), context.random(targets[0].field, "rows")
    for at in np.ndindex(members, len(targets)):
        known_rows, width = np.flatnonzero(lessons[at]), network.priors.shape[3]
        drawn[at] = random.permutation(np.resize(random.permutation(known_rows), steps * batch))
        counts = np.bincount(classes[at[1]][known_rows], minlength=width) + 0.3 * (
            np.arange(width) <= len(values[at[1]])
        )
        network.priors[at] = torch.tensor(np.log(counts + 1e-20))

    def tensor(array: object) -> Tensor:
        return torch.from_numpy(np.asarray(array)).to(device)

    tokens, numbers = map(tensor, pretrained.vocabulary.read(context.graph, rows))
    depending = zip(*(pretrained.vocabulary.depending_on(target.field) for target in targets), strict=True)
    slots_of, steps_of = (tensor(part).float() for part in depending)
    member, place = tensor(np.arange(members)[:, None, None]), tensor(np.arange(len(targets))[:, None])
    hidden, asked, wanted, has_lessons = map(tensor, (is_hidden, np.eye(len(targets), dtype=bool), classes, lessons))
    optimiser = Adam(network, weight_decay=2)
    for step, chosen in enumerate(torch.split(tensor(drawn), batch, dim=2)):
        unknown = (hidden[member, chosen] | asked[place]).float()
        is_shown = (unknown @ slots_of == 0) & (torch.rand(*chosen.shape, tokens.shape[1], device=device) > DROPOUT)
        log_chances = network(tokens[chosen] * is_shown, numbers[chosen] * (unknown @ steps_of == 0))
        # The KL divergence from a sure value is minus the log of its chance.
        divergence = -log_chances.gather(3, wanted[place, chosen].clamp(min=0)[..., None])[..., 0]
        loss = (divergence * has_lessons[member, place, chosen]).mean()
        optimiser.step(loss, RATE * min((step + 1) / 5, 1) * (1 - step / steps))
    return Pretrained(pretrained.vocabulary, pretrained.values, members, weights_of(network))


def _classes(column: Column) -> tuple[list[str], Positions]:
    """The commonest values, and the class of each cell. That of a blank is -1."""
    counts = np.bincount(column.codes[column.known], minlength=len(column.domain))
    common = column.domain.values.gather(np.argsort(-counts, kind="stable")[:MOST_VALUES])
    classes = np.append(look_up(column.domain.values.to_frame(), common.to_frame()) + 1, -1)
    return to_text(common).to_list(), classes[column.codes]


def _ask(network: RowNetwork, pretrained: Pretrained, target: Target, place: int) -> Proposals:
    value_type, members = target.context.profile[target.field].type, pretrained.members
    values = Column.of(value_type.from_text(pl.Series(pretrained.values[place])))
    member_of, answers = np.append(_member_of(target, members), np.full(len(target.holes), -1)), []
    for view in target.views:
        for start in range(0, len(view.cells), ASKED_AT_ONCE):
            rows = view.cells[start : start + ASKED_AT_ONCE]
            literals = (torch.from_numpy(part) for part in pretrained.vocabulary.read(view.graph, rows))
            with torch.no_grad():
                inputs = (part.to(network.priors.device).expand(members, 1, -1, -1) for part in literals)
                by_member = network(*inputs, slice(place, place + 1))[:, 0, :, 1 : len(values.codes) + 1].exp().cpu()
            own = torch.from_numpy(member_of[view.first + start :][: len(rows)])
            chances = by_member.mean(dim=0) if own[0] < 0 else by_member[own, torch.arange(len(rows))]
            best, classes = (part.numpy() for part in chances.topk(min(VALUES_PER_CELL, chances.shape[1])))
            cells, ranks = np.nonzero(best > 0.005)
            answers.append(
                Votes.of_chances(view.first + start + cells, values.take(classes[cells, ranks]), best[cells, ranks])
            )
    return Proposals.of(value_type, [(Voter("the whole row", Method.GIG, is_model=True), answers)], {})
