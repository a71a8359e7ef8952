"""Filling holes with a surrogate whose weights are frozen."""

from typing import NamedTuple

import torch
from torch import Tensor

from graphmend.imputer.dini.surrogate import Rows, Surrogate

DROPOUT_PASSES = 3
STEPS = 3
STEP_SIZE = 0.3


class Filled(NamedTuple):
    forward: Tensor
    inverted: Tensor
    spread: Tensor
    chances: Tensor


def fill(surrogate: Surrogate, rows: Rows, outputs: Tensor, members: slice = slice(None)) -> Filled:
    """A forward pass under Monte Carlo dropout, and then gradient steps on the holes from there."""
    with torch.no_grad():
        passes = [surrogate(rows, rows.known, members) for _ in range(DROPOUT_PASSES)]
        means, spreads, log_chances = map(torch.stack, zip(*passes, strict=True))
        mean = means.mean(dim=0)
        spread = (spreads.square() + (means - mean).square()).mean(dim=0).sqrt()
    return Filled(
        mean, _inverted(surrogate, rows, mean, spread, outputs, members), spread, log_chances.exp().mean(dim=0)
    )


def _inverted(
    surrogate: Surrogate, rows: Rows, mean: Tensor, spread: Tensor, outputs: Tensor, members: slice
) -> Tensor:
    """Move the holes so that the surrogate, given them, predicts the known cells better. Known cells never move.

    The steps take turns at predicting the outputs from the inputs, and the inputs from the outputs. Holes are measured
    in spreads from the forward pass, so a sure one hardly moves.
    """
    shift = torch.zeros_like(mean, requires_grad=True)
    for step in range(STEPS):
        side = (outputs if step % 2 == 0 else 1 - outputs) if outputs.any() else torch.rand_like(mean[0]) < 0.3
        predicted = rows.known * side
        numbers = torch.where(rows.known > 0, rows.numbers, mean + spread * shift)
        guess = surrogate(rows._replace(numbers=numbers), 1 - predicted, members, dropout=False)
        misfit = torch.log1p(((guess.mean - rows.numbers) / guess.spread.detach()).square() / 3) * predicted
        [gradient] = torch.autograd.grad(2 * misfit.sum() + shift.square().sum() / 2, shift)
        shift = (shift - STEP_SIZE * gradient.clamp(-1, 1)).detach().requires_grad_()
    return (mean + spread * shift).detach()
