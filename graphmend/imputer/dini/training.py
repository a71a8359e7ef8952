"""Training the surrogate, in turns with filling the table that it trains on."""

import torch
from torch import Tensor

from graphmend.imputer.dini.inversion import fill
from graphmend.imputer.dini.surrogate import Prediction, Rows, Surrogate
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.networks import Adam, weights_of

BATCH = 64
PHASES = 8
PHASE_STEPS = 50
RATE = 0.012
PATIENCE = 3
SURE = 0.1
"""A hole with a smaller spread than this is used as an input from then on."""
CHECKED_ROWS = 1_000


def train(
    surrogate: Surrogate, rows: Rows, hidden: Rows, outputs: Tensor, patterns: Tensor, effort: float
) -> dict[str, Array]:
    """Give the weights that did best on the `hidden` cells, which `rows` lack. `patterns` are the real rows' holes."""
    optimiser, steps = Adam(surrogate, weight_decay=0.1), int(PHASE_STEPS * effort)
    given, best, best_error, stale = rows, weights_of(surrogate), float("inf"), 0
    for phase in range(PHASES):
        for step in range(steps):
            chosen = torch.randint(rows.known.shape[1], (surrogate.members, BATCH), device=outputs.device)
            batch, masked = given.take(chosen), _masks(patterns, outputs)
            predicted = masked * (batch.known == 1)
            guess = surrogate(batch, batch.known.ceil() * (1 - masked))
            done = (phase * steps + step + 1) / (PHASES * steps)
            optimiser.step(_loss(surrogate, guess, batch, predicted), RATE * min(30 * done, 1.02 - done) / 3**stale)
        error = _hidden_error(surrogate, rows, hidden)
        if error <= best_error:
            best, best_error, stale = weights_of(surrogate), error, 0
        elif phase >= PHASES // 4 and error > 1.01 * best_error and (stale := stale + 1) == PATIENCE:
            break
        if phase == PHASES // 2:
            given = _with_sure_holes(surrogate, rows, outputs)
    return best


def _masks(patterns: Tensor, outputs: Tensor) -> Tensor:
    """Holes like those of some real row, and a few more. With named outputs, some rows lack all of one side."""
    chance = torch.rand(BATCH, 1, device=patterns.device)
    masked = torch.rand(BATCH, len(outputs), device=patterns.device) < (0.08 + 0.25 * chance + 0.5 / len(outputs))
    masked = torch.maximum(masked, patterns[torch.randint(len(patterns), (BATCH,))] * (chance < 0.4))
    return (
        torch.where(chance > 0.95, 1 - outputs, torch.where(chance > 0.75, outputs, masked))
        if outputs.any()
        else masked
    )


def _loss(surrogate: Surrogate, guess: Prediction, rows: Rows, predicted: Tensor) -> Tensor:
    """The Gaussian loss, weighted by the spread so that hard cells are not given up, and the classes' cross-entropy."""
    errors = ((guess.mean - rows.numbers) / guess.spread).square() / 2 + guess.spread.log()
    classes = rows.classes[..., surrogate.choices].clamp(min=0)
    surprise = -guess.log_chances.gather(1, classes[:, None])[:, 0] * predicted[..., surrogate.choices]
    return ((errors * guess.spread.detach() * predicted).sum() + 0.3 * surprise.sum()) / BATCH


def _hidden_error(surrogate: Surrogate, rows: Rows, hidden: Rows) -> float:
    rows, hidden = (Rows(*(tensor[:, :CHECKED_ROWS] for tensor in table)) for table in (rows, hidden))
    with torch.no_grad():
        errors = (surrogate(rows, rows.known, dropout=False).mean - hidden.numbers) * hidden.known
    return float(errors.square().sum().sqrt() * errors.abs().sum())


def _with_sure_holes(surrogate: Surrogate, rows: Rows, outputs: Tensor) -> Rows:
    """The masked update: sure holes get their value. Marked as half known, they are inputs but never labels."""
    rows_filled = [fill(surrogate, part, outputs) for part in rows.batches(CHECKED_ROWS)]
    values, spreads = (
        torch.cat([getattr(part, name) for part in rows_filled], dim=1) for name in ("inverted", "spread")
    )
    is_sure = (rows.known == 0) & (spreads < SURE)
    return rows._replace(numbers=torch.where(is_sure, values, rows.numbers), known=rows.known + 0.5 * is_sure)
