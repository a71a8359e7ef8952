"""Filling holes with a surrogate whose weights are frozen.

The spread under dropout is that of Gal and Ghahramani, "Dropout as a Bayesian Approximation", ICML 2016.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from graphmend.imputer.dini.surrogate import Rows, Surrogate

DROPOUT_PASSES = 3
"""Dropout is light, so a few passes show its spread."""
STEPS = 3
"""Each costs a backward pass, and the holes start close to where they end."""
STEP_SIZE = 0.3
"""In spreads, so all the steps together move a hole by less than one."""
PREDICTED_SHARE = 0.3
"""Where no outputs are named, a step predicts this share of the known cells from the rest."""
DEGREES_OF_FREEDOM = 3
"""The misfit is that of Student's t, so one known cell that nothing explains does not drag the holes."""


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
        side = (
            (outputs if step % 2 == 0 else 1 - outputs) if outputs.any() else torch.rand_like(mean[0]) < PREDICTED_SHARE
        )
        predicted = rows.known * side
        numbers = torch.where(rows.known > 0, rows.numbers, mean + spread * shift)
        guess = surrogate(rows._replace(numbers=numbers), 1 - predicted, members, dropout=False)
        misfit = (
            torch.log1p(((guess.mean - rows.numbers) / guess.spread.detach()).square() / DEGREES_OF_FREEDOM) * predicted
        )
        [gradient] = torch.autograd.grad((DEGREES_OF_FREEDOM + 1) / 2 * misfit.sum() + shift.square().sum() / 2, shift)
        shift = (shift - STEP_SIZE * gradient.clamp(-1, 1)).detach().requires_grad_()
    return (mean + spread * shift).detach()
