"""Neural inversion: with the weights frozen, finding the holes' values that best explain the known cells.

The variables are split into sides. With named outputs those are the paper's two, so that the forward model judges the
inputs and the backward model the outputs. Each side is predicted from the others, their holes included.
"""

import torch
from torch import Tensor

from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.dini.surrogate import Rows, Surrogate
from graphmend.imputer.proposers.seating import Seating

SIDES = 2
"""Each costs a pass through the network."""
DEGREES_OF_FREEDOM = 3
"""The misfit is that of Student's t, so one known cell that nothing explains does not drag the holes."""
CONVERGED = 0.1
"""A row is done when no hole would move further than this, in spreads of the forward pass."""
MOST_STEPS = 30
"""A safeguard: rows converge long before."""
FIRST_CURVATURE, CAUTION = 2.0, 4
"""The prior's curvature is 1, and the known cells add about as much. A harmful step is divided by the second."""


def _sides(outputs: Tensor) -> Tensor:
    """shape: (sides, variables)"""
    if 0 < outputs.sum() < len(outputs):
        return torch.stack([outputs, 1 - outputs])
    places = torch.arange(len(outputs), device=outputs.device)
    return (places % SIDES == torch.arange(SIDES, device=outputs.device)[:, None]).float()


def misfit(surrogate: Surrogate, rows: Rows, visible: Tensor, side: Tensor, members: slice) -> Tensor:
    """How surprising the known cells of a side are, given the visible cells of the others. shape: (members, rows)"""
    guess = surrogate(rows, visible * (1 - side), members)
    errors = ((guess.mean - rows.numbers) / guess.spread).square() / DEGREES_OF_FREEDOM
    surprise: Tensor = (DEGREES_OF_FREEDOM + 1) / 2 * torch.log1p(errors) + guess.spread.log()
    return (surprise * rows.known * side).sum(dim=2)


def invert(surrogate: Surrogate, rows: Rows, members: slice) -> Tensor:
    """How far the gradients move each hole from the forward pass, once its row has converged.

    Holes are measured in spreads from that pass, which is their prior. Each row has a step size of its own, by Barzilai
    and Borwein, "Two-Point Step Size Gradient Methods", IMA Journal of Numerical Analysis 8, 1988.
    """
    with torch.no_grad():
        prior, sides = surrogate(rows, rows.known, members), _sides(surrogate.outputs)
    start, room = torch.where(rows.known > 0, rows.numbers, prior.mean), prior.spread * (1 - rows.known)
    member = torch.arange(len(start), device=start.device)[:, None]

    def loss_and_slope(shift: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor]:
        at, shift = (member, chosen), shift.clone().requires_grad_()
        moved, everything = rows.take(chosen)._replace(numbers=start[at] + room[at] * shift), torch.ones_like(shift)
        loss = shift.square().sum(dim=2) / 2
        loss = loss + sum(misfit(surrogate, moved, everything, side, members) for side in sides)
        return loss.detach(), torch.autograd.grad(loss.sum(), shift)[0]

    shift = torch.zeros_like(start)
    loss, slope = loss_and_slope(shift, torch.arange(start.shape[1], device=start.device).expand(len(start), -1))
    curvature = torch.full_like(loss, FIRST_CURVATURE)
    for _ in range(MOST_STEPS):
        step = -slope / curvature[..., None]
        step /= step.abs().amax(dim=2, keepdim=True).clamp(min=1)
        is_moving = step.abs().amax(dim=2) > CONVERGED
        if not is_moving.any():
            break
        # The members run side by side, so each takes as many rows as the slowest has left.
        chosen = is_moving.float().topk(int(is_moving.sum(dim=1).max())).indices
        at = member, chosen
        step = step[at] * is_moving[at][..., None]
        new_loss, new_slope = loss_and_slope(shift[at] + step, chosen)
        is_better, length = new_loss < loss[at], step.norm(dim=2).clamp(min=1e-9)
        measured = (((new_slope - slope[at]) * step).sum(dim=2) / length.square()).clamp(min=1)
        cautious = CAUTION * slope[at].norm(dim=2) / length + 1
        curvature[at] = torch.where(is_better, measured, cautious)
        shift[at] += step * is_better[..., None]
        loss[at], slope[at] = torch.minimum(new_loss, loss[at]), torch.where(is_better[..., None], new_slope, slope[at])
    return torch.mul(room, shift)


def weighed(surrogate: Surrogate, fields: list[Field], seating: Seating, rows: Rows, members: slice) -> Seating:
    """Inversion on a grid, where a row can only take a free place: each is tried, and judged by the row's results.

    `rows` are all the label's, and `fields` name their variables.
    """
    if not len(seating.rows):
        return seating
    offers = Rows(*(tensor[:, seating.rows] for tensor in rows))
    visible, results = offers.known.clone(), torch.ones_like(surrogate.outputs)
    for place, field in enumerate(fields):
        if field in seating.examples:
            offers.numbers[..., place] = rows.numbers[:, seating.examples[field], place]
            visible[..., place], results[place] = 1, 0
    with torch.no_grad():
        misfits = misfit(surrogate, offers, visible, results, members)
    return seating.weighed(-misfits.mean(dim=0).double().cpu().numpy())
