"""The surrogate: from the visible cells of a row to a distribution for each of the others.

It is the forward model when the outputs are masked, and the backward model when the inputs are. All the members of
the ensemble run at once, so tensors are indexed by member, row and variable.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from graphmend.imputer.dini.table import BINS, NumericTable, Read
from graphmend.imputer.proposers.networks import NEVER, Dense
from graphmend.imputer.settings import Body

WIDTH = 64
"""Of the dense layers. All the members must train in seconds on one core."""
TOKEN_WIDTH = 16
"""Of a cell in a sequence. The dense layers read this many numbers for each variable."""
CODE = BINS + 3
"""The numbers that stand for one cell: whether it is visible, its value, its distance from its level, and its bins."""
NARROWEST_BIN = 1e-3
"""Equal quantiles would give an infinite slope."""
LAST_GAIN = 0.1
"""The last layer starts small, so that training starts from each variable's level."""
LOGIT_SPEED, SPREAD_SPEED = 3, 2
"""Those outputs must go further than the means do, in the same few steps."""
LEAST_SPREAD = 0.01
"""The Gaussian loss has no bottom without one."""
FURTHEST_INPUT = 30
"""In spreads from the median. One wild value must not throw the weights."""
ROWS_AT_ONCE = 2_000
"""It bounds the memory of the network's states."""


class Rows(NamedTuple):
    numbers: Tensor
    """0 where a cell is blank. shape: (members, rows, variables), as for all but `fixed`"""
    known: Tensor
    classes: Tensor
    fixed: Tensor
    """The inputs that are never predicted. shape: (members, rows, fixed inputs)"""
    levels: Tensor

    @classmethod
    def of(cls, tables: Iterable[Read], device: torch.device) -> "Rows":
        """From a table for each member."""
        numbers, classes, fixed, levels = (
            torch.from_numpy(np.stack(part)).to(device) for part in zip(*tables, strict=True)
        )
        values, fixed, levels = (
            t.clamp(-FURTHEST_INPUT, FURTHEST_INPUT) for t in (numbers.nan_to_num(), fixed, levels)
        )
        return cls(values, numbers.isfinite().float(), classes, fixed, levels)

    def for_each(self, members: int) -> "Rows":
        """The one member's rows, for several."""
        return Rows(*(tensor.expand(members, -1, -1) for tensor in self))

    def batches(self) -> list["Rows"]:
        return [Rows(*part) for part in zip(*(torch.split(t, ROWS_AT_ONCE, dim=1) for t in self), strict=True)]

    def take(self, rows: Tensor) -> "Rows":
        members = torch.arange(len(rows), device=rows.device)[:, None]
        return Rows(*(tensor[members, rows] for tensor in self))


class Prediction(NamedTuple):
    mean: Tensor
    spread: Tensor
    """The standard deviation of its error."""
    states: Tensor
    """Of the last hidden layer. shape: (members, rows, WIDTH)"""


class Surrogate(nn.Module):
    def __init__(self, table: NumericTable, fixed: int, members: int, body: Body) -> None:
        super().__init__()
        self.members, self.variables = members, len(table.variables)
        knots = torch.tensor(np.array([variable.knots for variable in table.variables]), dtype=torch.float32)
        sizes = torch.tensor([len(variable.classes) for variable in table.variables])
        self.starts, self.slopes = (
            nn.Buffer(knots[:, :-1].T.clone()),
            nn.Buffer((1 / knots.diff().clamp(min=NARROWEST_BIN)).T.clone()),
        )
        self.outputs = nn.Buffer(torch.tensor(table.outputs, dtype=torch.float32))
        self.choices = nn.Buffer(torch.nonzero(sizes)[:, 0])
        self.impossible = nn.Buffer(NEVER * (torch.arange(max(int(sizes.max()), 1))[:, None] >= sizes[self.choices]))
        self.sequence = None if body is Body.DENSE else _Sequence(body, self.variables, members)
        self.first = Dense(members, self.variables * (CODE if body is Body.DENSE else TOKEN_WIDTH) + fixed, WIDTH)
        self.second = Dense(members, WIDTH, 2 * WIDTH)
        self.last = Dense(members, WIDTH, 2 * self.variables, gain=LAST_GAIN)
        self.chooser = Dense(members, WIDTH, self.impossible.numel(), gain=LAST_GAIN)
        self.skip = Dense(members, self.variables + fixed, self.variables, gain=0.0)

    def forward(self, rows: Rows, visible: Tensor, members: slice = slice(None)) -> Prediction:
        numbers, shown = rows.numbers[:, :, None], visible[:, :, None]
        offsets = (rows.numbers - rows.levels) * visible
        bins = ((numbers - self.starts) * self.slopes).clamp(0, 1) - 0.5
        codes = torch.cat([shown - 0.5, numbers * shown, offsets[:, :, None], bins * shown], dim=2)
        codes = self.sequence(codes, members) if self.sequence else codes
        hidden = nn.functional.silu(self.first(torch.cat([codes.flatten(2), rows.fixed], dim=2), members))
        hidden = hidden + _gated(*self.second(hidden, members).chunk(2, dim=2))
        mean, spread = self.last(hidden, members).chunk(2, dim=2)
        mean = mean + rows.levels + self.skip(torch.cat([offsets, rows.fixed], dim=2), members)
        return Prediction(mean, nn.functional.softplus(SPREAD_SPEED * spread) + LEAST_SPREAD, hidden)

    def log_chances(self, guess: Prediction, members: slice = slice(None)) -> Tensor:
        """shape: (members, classes, rows, variables that have classes)"""
        logits: Tensor = LOGIT_SPEED * self.chooser(guess.states, members).unflatten(2, self.impossible.shape)
        return (logits + self.impossible).transpose(1, 2).log_softmax(dim=1)

    def chances(self, guess: Prediction, place: int, members: slice = slice(None)) -> Tensor:
        """Of one variable's classes. shape: (members, rows, classes)"""
        return self.log_chances(guess, members)[..., self.choices.tolist().index(place)].exp().transpose(1, 2)


def _gated(gates: Tensor, states: Tensor) -> Tensor:
    """A product of inputs, which formulas are full of, is then learned in few steps.

    Shazeer, "GLU Variants Improve Transformer", 2020.
    """
    return nn.functional.silu(gates) * states


class _Sequence(nn.Module):
    """Reads a row's cells as a sequence, in front of the dense layers."""

    def __init__(self, body: Body, variables: int, members: int) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(members, CODE, variables, TOKEN_WIDTH) / CODE**0.5)
        self.readers = nn.ModuleList(
            nn.LSTM(TOKEN_WIDTH, TOKEN_WIDTH // 2, batch_first=True, bidirectional=True)
            if body is Body.LSTM
            else nn.TransformerEncoderLayer(TOKEN_WIDTH, 2, 2 * TOKEN_WIDTH, 0.0, batch_first=True, norm_first=True)
            for _ in range(members)
        )

    def forward(self, codes: Tensor, members: slice) -> Tensor:
        tokens = torch.einsum("mrcv,mcvw->mrvw", codes, self.embedding[members])
        read = (reader(own) for reader, own in zip(list(self.readers)[members], tokens, strict=True))
        return torch.stack([states[0] if isinstance(states, tuple) else states for states in read]) + tokens
