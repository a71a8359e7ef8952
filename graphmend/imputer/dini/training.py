"""Training the surrogate, in turns with filling the table that it trains on."""

import torch
from torch import Tensor

from graphmend.imputer.dini.inversion import fill
from graphmend.imputer.dini.surrogate import Prediction, Rows, Surrogate
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.networks import Adam, weights_of

BATCH, PHASES, PHASE_STEPS = 64, 8, 50
"""They keep the training to seconds. After each phase the weights are tried on the hidden cells."""
RATE, WEIGHT_DECAY = 0.012, 0.1
"""The rate is high, since the steps are few."""
WARM_UP_SLOPE, COOL_DOWN_END = 30, 1.02
"""The rate rises over the first thirtieth of the steps, and then falls in a line to just above 0."""
WORSE_BY, PATIENCE, SLOWING = 1.01, 3, 3
"""Each phase that ends this much worse than the best divides the rate, and this many of them end the training."""
EARLY_PHASES = PHASES // 4
"""Their errors jump about, and end nothing."""
SURE = 0.1
"""A hole with a smaller spread than this is used as an input from then on."""
CHECKED_ROWS = 1_000
"""Enough to tell one phase from another."""
LEAST_MASKED, FURTHER_MASKED, MASKED_CELLS = 0.08, 0.25, 0.5
"""A row lacks the first share of its cells, and up to the second more. The third gives a narrow table any at all."""
LIKE_REAL_ROWS, FORWARD_FROM, BACKWARD_FROM = 0.4, 0.75, 0.95
"""By a draw from 0 to 1, a row also lacks a real row's holes, all the outputs, or all the inputs."""
CLASS_WEIGHT = 0.3
"""A variable with classes is in the Gaussian loss too, and must not count twice as much as the others."""
HALF_KNOWN = 0.5
"""In `Rows.known`, it marks a hole that was filled."""


def train(
    surrogate: Surrogate, rows: Rows, hidden: Rows, outputs: Tensor, patterns: Tensor, effort: float
) -> dict[str, Array]:
    """Give the weights that did best on the `hidden` cells, which `rows` lack. `patterns` are the real rows' holes."""
    optimiser, steps = Adam(surrogate, WEIGHT_DECAY), int(PHASE_STEPS * effort)
    given, best, best_error, stale = rows, weights_of(surrogate), float("inf"), 0
    for phase in range(PHASES):
        for step in range(steps):
            chosen = torch.randint(rows.known.shape[1], (surrogate.members, BATCH), device=outputs.device)
            batch, masked = given.take(chosen), _masks(patterns, outputs)
            predicted = masked * (batch.known == 1)
            guess = surrogate(batch, batch.known.ceil() * (1 - masked))
            done = (phase * steps + step + 1) / (PHASES * steps)
            rate = RATE * min(WARM_UP_SLOPE * done, COOL_DOWN_END - done) / SLOWING**stale
            optimiser.step(_loss(surrogate, guess, batch, predicted), rate)
        error = _hidden_error(surrogate, rows, hidden)
        if error <= best_error:
            best, best_error, stale = weights_of(surrogate), error, 0
        elif phase >= EARLY_PHASES and error > WORSE_BY * best_error and (stale := stale + 1) == PATIENCE:
            break
        if phase == PHASES // 2:
            given = _with_sure_holes(surrogate, rows, outputs)
    return best


def _masks(patterns: Tensor, outputs: Tensor) -> Tensor:
    """Holes like those of some real row, and a few more. With named outputs, some rows lack all of one side."""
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
    """The Gaussian loss, weighted by the spread so that hard cells are not given up, and the classes' cross-entropy.

    Seitzer et al., "On the Pitfalls of Heteroscedastic Uncertainty Estimation with Probabilistic Neural Networks",
    ICLR 2022.
    """
    errors = ((guess.mean - rows.numbers) / guess.spread).square() / 2 + guess.spread.log()
    classes = rows.classes[..., surrogate.choices].clamp(min=0)
    surprise = -guess.log_chances.gather(1, classes[:, None])[:, 0] * predicted[..., surrogate.choices]
    return ((errors * guess.spread.detach() * predicted).sum() + CLASS_WEIGHT * surprise.sum()) / BATCH


def _hidden_error(surrogate: Surrogate, rows: Rows, hidden: Rows) -> float:
    rows, hidden = (Rows(*(tensor[:, :CHECKED_ROWS] for tensor in table)) for table in (rows, hidden))
    with torch.no_grad():
        errors = (surrogate(rows, rows.known, dropout=False).mean - hidden.numbers) * hidden.known
    return float(errors.square().sum().sqrt() * errors.abs().sum())


def _with_sure_holes(surrogate: Surrogate, rows: Rows, outputs: Tensor) -> Rows:
    """The masked update: sure holes get their value. Marked as half known, they are inputs but never targets."""
    rows_filled = [fill(surrogate, part, outputs) for part in rows.batches(CHECKED_ROWS)]
    values, spreads = (
        torch.cat([getattr(part, name) for part in rows_filled], dim=1) for name in ("inverted", "spread")
    )
    is_sure = (rows.known == 0) & (spreads < SURE)
    return rows._replace(numbers=torch.where(is_sure, values, rows.numbers), known=rows.known + HALF_KNOWN * is_sure)
