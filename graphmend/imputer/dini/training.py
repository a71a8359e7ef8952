"""Training the surrogate and filling the table that it trains on take turns, until the filled values settle."""

import logging
from math import exp

import torch
from torch import Tensor

from graphmend.imputer.dini.surrogate import Prediction, Rows, Surrogate
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.networks import Adam, weights_of

log = logging.getLogger(__name__)

MOST_ROWS = 10_000
"""Each member trains on its own copy of the table."""
BATCH, MOST_TURNS, TURN_STEPS = 64, 12, 45
"""They keep the training to seconds. The values settle after about eight turns."""
RATE, WEIGHT_DECAY = 0.012, 0.1
"""The rate is high, since the steps are few."""
WARM_UP, HALF_RATE_AT = 0.3, 4
"""In turns. The rate rises for the first, and then falls along a logistic curve."""
WORSE_BY, SLOWING = 1.01, 3
"""Each turn that ends this much worse on the hidden cells than the best divides the rate."""
EARLY_TURNS = 2
"""Their errors jump about, and slow nothing."""
SETTLED = 0.2
"""The values have settled when a turn moves them by less than this on average, each in its own spreads."""
LEAST_MASKED, FURTHER_MASKED, MASKED_CELLS = 0.08, 0.25, 0.5
"""A row lacks the first share of its cells, and up to the second more. The third gives a narrow table any at all."""
LIKE_REAL_ROWS, FORWARD_FROM, BACKWARD_FROM = 0.4, 0.75, 0.95
"""By a draw from 0 to 1, a row also lacks a real row's holes, all the outputs, or all the inputs."""
VALUE_WEIGHT, CLASS_WEIGHT = 0.33, 0.3
"""Beside the loss of the spreads. A variable with classes is in all three, and must not count far more than others."""
PRECISION_POWER = 0.5
"""An error is divided by its spread to this power, or cells that nothing predicts would drown the exact ones."""
HALF_KNOWN = 0.5
"""In `Rows.known`, it marks a hole that was filled."""


def train(surrogate: Surrogate, rows: Rows, whole: Rows, patterns: Tensor, effort: float) -> dict[str, Array]:
    """Give the weights that did best on the cells that `whole` has and a member's `rows` lack.

    `patterns` are the holes of the rows that the surrogate will be asked about. shape: (patterns, variables)
    """
    optimiser, steps = Adam(surrogate, WEIGHT_DECAY), int(TURN_STEPS * effort)
    given, values, best, best_error, stale = rows, rows.numbers, weights_of(surrogate), float("inf"), 0
    is_open = rows.known == 0
    for turn in range(MOST_TURNS):
        for step in range(steps):
            chosen = torch.randint(rows.known.shape[1], (surrogate.members, BATCH), device=patterns.device)
            batch, masked = given.take(chosen), _masks(patterns, surrogate.outputs)
            guess = surrogate(batch, batch.known.ceil() * (1 - masked))
            done = turn + (step + 1) / steps
            rate = RATE * min(done / WARM_UP, 1 / (1 + exp(done - HALF_RATE_AT))) / SLOWING**stale
            optimiser.step(_loss(surrogate, guess, batch, masked * (batch.known == 1)), rate)

        before, (values, spreads) = values, _imputed(surrogate, rows)
        given = _filled(rows, values)
        errors = (values - whole.numbers) * (whole.known - rows.known)
        if (error := _hidden_error(errors)) <= best_error:
            best, best_error, stale = weights_of(surrogate), error, 0
        elif turn >= EARLY_TURNS and error > WORSE_BY * best_error:
            stale += 1
        if (moved := float(((values - before).abs() / spreads)[is_open].mean())) < SETTLED:
            break
    log.info("DINI took %d turns, and the last moved the holes by %.2f of their spread", turn + 1, moved)
    return best


def _imputed(surrogate: Surrogate, rows: Rows) -> tuple[Tensor, Tensor]:
    """A value and a spread for each hole."""
    with torch.no_grad():
        means, spreads = zip(*(surrogate(part, part.known)[:2] for part in rows.batches()), strict=True)
    return torch.cat(means, dim=1), torch.cat(spreads, dim=1)


def _filled(rows: Rows, values: Tensor) -> Rows:
    """The paper's masked update. Marked as half known, the holes are inputs from now on, but never targets."""
    is_open = rows.known == 0
    return rows._replace(numbers=torch.where(is_open, values, rows.numbers), known=rows.known + HALF_KNOWN * is_open)


def _masks(patterns: Tensor, outputs: Tensor) -> Tensor:
    """Holes like those of some real row, and a few more. Where there are outputs, some rows lack all of one side."""
    chance = torch.rand(BATCH, 1, device=patterns.device)
    share = LEAST_MASKED + FURTHER_MASKED * chance + MASKED_CELLS / len(outputs)
    masked = torch.rand(BATCH, len(outputs), device=patterns.device) < share
    masked = torch.maximum(masked, patterns[torch.randint(len(patterns), (BATCH,))] * (chance < LIKE_REAL_ROWS))
    return (
        torch.where(chance > BACKWARD_FROM, 1 - outputs, torch.where(chance > FORWARD_FROM, outputs, masked))
        if outputs.any()
        else masked
    )


def _loss(surrogate: Surrogate, guess: Prediction, rows: Rows, predicted: Tensor) -> Tensor:
    """The paper's RMSE plus MAE for the values, the Gaussian loss for their spreads, and the classes' cross-entropy.

    The spreads' loss is weighted as in Seitzer et al., "On the Pitfalls of Heteroscedastic Uncertainty Estimation with
    Probabilistic Neural Networks", ICLR 2022.
    """
    errors, spread = (guess.mean - rows.numbers) * predicted, guess.spread.detach()
    scaled = errors / spread**PRECISION_POWER
    # Both are multiplied by the number of cells, since the other two losses are sums.
    of_values = (scaled.square().sum(dim=(1, 2)) * predicted.sum(dim=(1, 2)) + 1e-9).sqrt().sum() + scaled.abs().sum()
    of_spreads = ((errors.detach() / guess.spread).square() / 2 + guess.spread.log()) * spread * predicted
    classes = rows.classes[..., surrogate.choices].clamp(min=0)
    of_classes = -surrogate.log_chances(guess).gather(1, classes[:, None])[:, 0] * predicted[..., surrogate.choices]
    return (VALUE_WEIGHT * of_values + of_spreads.sum() + CLASS_WEIGHT * of_classes.sum()) / BATCH


def _hidden_error(errors: Tensor) -> float:
    """The geometric mean over the variables, so that one that nothing predicts does not rule."""
    each = errors.square().sum(dim=(0, 1)).sqrt() * errors.abs().sum(dim=(0, 1))
    return float(each[each > 0].log().mean().exp()) if each.any() else 0.0
