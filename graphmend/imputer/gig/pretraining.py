"""GIG's first stage, which learns from every known row what each literal says about each property.

Rules weigh up to three literals at a time. This adds up many weak ones, such as the words of a name.
Each member of the ensemble lacks some of the hidden cells, and is asked about those.
"""

from collections.abc import Sequence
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
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.networks import (
    EVERY_MEMBER,
    Adam,
    Dense,
    load_weights,
    warming_then_falling,
    weights_of,
)
from graphmend.imputer.proposers.proposals import Proposals, Voter
from graphmend.imputer.trials.hidden_cells import FOLDS
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import Asked
from graphmend.rule_miner.matching.expectation import Votes

WIDTH = 32
"""Of a literal's embedding. The network must train in seconds on one core."""
MOST_ROWS = 50_000
"""The longest training draws about this many anyway."""
MOST_VALUES = 400
"""Rarer values have too few rows to learn from, and are left to the rules that point at them."""
VALUES_PER_CELL, LEAST_CHANCE = 6, 0.005
"""Less likely values would not be among a cell's candidates anyway."""
EPOCHS, STEPS = 10, (60, 400)
"""Training takes this many passes over the known cells, within these bounds on its steps."""
BATCH_PER_ROOT_ROW, BATCH = 4, (16, 256)
"""A batch grows with the root of the rows, so a short table still gets many steps."""
RATE, WEIGHT_DECAY = 0.015, 2
"""Both are high, since the steps are few and rare literals must not be learned by heart."""
DROPOUT = 0.15
"""The share of literals that are left out at each step, as holes leave them out."""
PRIOR_COUNT = 0.3
"""It is added to each value's count, so that a value which a member has not seen stays possible."""
LITERAL_SCALE, RIGHT_SIDE_SCALE, VALUE_SCALE, LAYER_GAIN = 0.05, 0.3, 0.1, 0.3
"""The first weights are small, so that training starts from each value's share of the known cells."""
ATTENTION_SPEED = 3
"""It lets the attention go from shut to open within the few steps."""
ASKED_AT_ONCE = 2_048
"""It bounds the memory of the network's states."""


class Pretrained(Struct, frozen=True):
    fields: list[Field]
    vocabulary: Vocabulary
    values: list[list[str]]
    """For each property, the commonest, which the network chooses among. The class 0 stands for all others."""
    members: int
    weights: dict[str, Array]


class RowNetwork(nn.Module):
    """Tensors are indexed by member, property and row. Each property has its own attention to the row's slots."""

    def __init__(self, of: Pretrained) -> None:
        super().__init__()
        slots, steps = map(len, of.vocabulary.depending_on(of.fields[0]))
        shape, classes = (of.members, len(of.values)), max(map(len, of.values)) + 1
        self.literals = nn.Parameter(torch.randn(of.members, len(of.vocabulary.hashes), WIDTH) * LITERAL_SCALE)
        self.attention = nn.Parameter(torch.zeros(*shape, 1, slots))
        self.right_sides = nn.Parameter(torch.randn(*shape, 1, WIDTH) * RIGHT_SIDE_SCALE)
        self.values = nn.Parameter(torch.randn(*shape, WIDTH, classes) * VALUE_SCALE / WIDTH**0.5)
        self.priors = nn.Buffer(torch.zeros(*shape, 1, classes))
        self.numbers = Dense(of.members, steps, WIDTH, gain=LAYER_GAIN)
        self.widen, self.narrow = (
            Dense(of.members, WIDTH, 2 * WIDTH),
            Dense(of.members, 2 * WIDTH, WIDTH, gain=LAYER_GAIN),
        )

    def forward(self, tokens: Tensor, steps: Tensor, properties: slice = slice(None)) -> Tensor:
        """The log of each class's chance. shape: (members, properties, rows, classes)"""
        members, size, _ = self.literals.shape
        places = tokens + size * torch.arange(members, device=tokens.device)[:, None, None, None]
        weights = (tokens > 0) * 2 * torch.sigmoid(ATTENTION_SPEED * self.attention[:, properties])
        state = nn.functional.embedding_bag(
            places.flatten(0, 2), self.literals.flatten(0, 1), mode="sum", per_sample_weights=weights.flatten(0, 2)
        ).view(*tokens.shape[:3], WIDTH)
        state = state + self.numbers(steps.flatten(1, 2)).view_as(state)
        asking = (state + self.right_sides[:, properties]).flatten(1, 2)
        state = state + self.narrow(nn.functional.silu(self.widen(asking))).view_as(state)
        return torch.log_softmax(state @ self.values[:, properties] + self.priors[:, properties], dim=3)


class RowReader:
    """The trained network, ready to be asked."""

    def __init__(self, pretrained: Pretrained, device: torch.device) -> None:
        self._pretrained, self._network, self._device = pretrained, RowNetwork(pretrained).to(device), device
        load_weights(self._network, pretrained.weights)

    def held_out(self, trials: Trials) -> Proposals:
        return self._ask(trials, _member_of(trials, self._pretrained.members))

    def propose(self, asked: Asked) -> Proposals:
        return self._ask(asked, np.full(len(asked.cells), EVERY_MEMBER))

    def _ask(self, asked: Asked, member_of: Positions) -> Proposals:
        pretrained, value_type, answers = self._pretrained, asked.described.type, []
        place = pretrained.fields.index(asked.field)
        values = Column.of(value_type.from_text(pl.Series(pretrained.values[place])))
        for view in asked.views:
            for start in range(0, len(view.cells), ASKED_AT_ONCE):
                rows, first = view.cells[start : start + ASKED_AT_ONCE], view.first + start
                literals = (torch.from_numpy(part) for part in pretrained.vocabulary.read(view.graph, rows))
                with torch.no_grad():
                    inputs = (part.to(self._device).expand(pretrained.members, 1, -1, -1) for part in literals)
                    log_chances = self._network(*inputs, slice(place, place + 1))
                by_member = log_chances[:, 0, :, 1 : len(values.codes) + 1].exp().cpu()
                own = torch.from_numpy(member_of[first : first + len(rows)])
                chances = by_member.mean(dim=0) if own[0] == EVERY_MEMBER else by_member[own, torch.arange(len(rows))]
                best, classes = (part.numpy() for part in chances.topk(min(VALUES_PER_CELL, chances.shape[1])))
                cells, ranks = np.nonzero(best > LEAST_CHANCE)
                answers.append(Votes.of_chances(first + cells, values.take(classes[cells, ranks]), best[cells, ranks]))
        return Proposals.of(
            value_type,
            [(Voter("the rest of the row, as a neural network reads it", Method.GIG, is_model=True), answers)],
            {},
        )


def _member_of(trials: Trials, members: int) -> Positions:
    """For each hidden cell, the member that lacks it. Runs of hidden cells stay together."""
    return np.arange(len(trials.cells)) * members // max(len(trials.cells), 1)


def pretrain(trials: Sequence[Trials], device: torch.device) -> Pretrained:
    context, fields = trials[0].context, [own.field for own in trials]
    label = fields[0].label
    rows = sample(context.graph.size(label), MOST_ROWS)
    members = max(ceil(FOLDS * len(own.cells) / own.described.known) for own in trials)
    values, classes = zip(*(_classes(context.graph.column(field).take(rows)) for field in fields), strict=True)
    pretrained = Pretrained(fields, Vocabulary.of(context, fields, rows), list(values), members, {})
    network = RowNetwork(pretrained).to(device)

    is_hidden = np.zeros((members, len(rows), len(fields)), bool)
    for member, place in np.ndindex(members, len(fields)):
        is_hidden[member, :, place] = np.isin(
            rows, trials[place].withheld_for(_member_of(trials[place], members) == member)
        )
    lessons = (np.array(classes) >= 0) & ~is_hidden.transpose(0, 2, 1)
    known = lessons.sum(axis=2).mean()
    batch = int(np.clip(BATCH_PER_ROOT_ROW * (known / len(fields)) ** 0.5, *BATCH))
    steps = int(np.clip(EPOCHS * known / batch, STEPS[0], STEPS[1] * context.settings.training_effort))
    drawn, random = np.zeros((members, len(fields), steps * batch), np.int64), context.random(fields[0], "rows")
    for at in np.ndindex(members, len(fields)):
        known_rows, width = np.flatnonzero(lessons[at]), network.priors.shape[3]
        drawn[at] = random.permutation(np.resize(random.permutation(known_rows), steps * batch))
        counts = np.bincount(classes[at[1]][known_rows], minlength=width) + PRIOR_COUNT * (
            np.arange(width) <= len(values[at[1]])
        )
        network.priors[at] = torch.tensor(np.log(counts + 1e-20))

    def tensor(array: object) -> Tensor:
        return torch.from_numpy(np.asarray(array)).to(device)

    tokens, numbers = map(tensor, pretrained.vocabulary.read(context.graph, rows))
    depending = zip(*(pretrained.vocabulary.depending_on(field) for field in fields), strict=True)
    slots_of, steps_of = (tensor(part).float() for part in depending)
    member, place = tensor(np.arange(members)[:, None, None]), tensor(np.arange(len(fields))[:, None])
    hidden, asked, wanted, has_lessons = map(tensor, (is_hidden, np.eye(len(fields), dtype=bool), classes, lessons))
    optimiser = Adam(network, WEIGHT_DECAY)
    for step, chosen in enumerate(torch.split(tensor(drawn), batch, dim=2)):
        unknown = (hidden[member, chosen] | asked[place]).float()
        is_shown = (unknown @ slots_of == 0) & (torch.rand(*chosen.shape, tokens.shape[1], device=device) > DROPOUT)
        log_chances = network(tokens[chosen] * is_shown, numbers[chosen] * (unknown @ steps_of == 0))
        # The KL divergence from a sure value is minus the log of its chance.
        divergence = -log_chances.gather(3, wanted[place, chosen].clamp(min=0)[..., None])[..., 0]
        loss = (divergence * has_lessons[member, place, chosen]).mean()
        optimiser.step(loss, warming_then_falling(RATE, step, steps))
    return Pretrained(fields, pretrained.vocabulary, pretrained.values, members, weights_of(network))


def _classes(column: Column) -> tuple[list[str], Positions]:
    """The commonest values, and the class of each cell. That of a blank is -1."""
    counts = np.bincount(column.codes[column.known], minlength=len(column.domain))
    common = column.domain.values.gather(np.argsort(-counts, kind="stable")[:MOST_VALUES])
    classes = np.append(look_up(column.domain.values.to_frame(), common.to_frame()) + 1, -1)
    return to_text(common).to_list(), classes[column.codes]
