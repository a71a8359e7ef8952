"""Training one transformer on the lessons of all a label's properties."""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor

from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.gig.lessons import Lessons
from graphmend.imputer.gig.literals import Literals
from graphmend.imputer.gig.network import Gig
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.networks import NEVER, Adam, warming_then_falling

LEAST_COMMON = 500
"""Fewer common lessons are not worth a training of their own."""
EPOCHS, LEAST_STEPS, MOST_STEPS = 2, 40, 600
"""Training takes this many passes over the lessons, within these bounds on its steps, which keep it to seconds."""
BATCH_PER_ROOT_LESSON, BATCH = 0.7, (16, 96)
"""A batch grows with the root of the lessons, so a short table still gets many steps."""
RATE, WEIGHT_DECAY = 0.006, 0.3
"""Both are high, since the steps are few and the lessons must not be learned by heart."""
SMOOTHING = 0.001
"""The chance that training leaves to each wrong candidate, so that none becomes impossible."""
ASKED_AT_ONCE = 256
"""The network's states then stay in the processor's cache."""


def trained(network: Gig, lessons: Lessons, effort: float) -> list[Gig]:
    """The members. They learn the lessons that all may see once, together, and then each goes on with its own."""
    is_common, most_steps = lessons.is_shown.all(axis=0), int(MOST_STEPS * effort)
    common, count = np.flatnonzero(is_common), len(lessons.is_shown)
    if count == 1 or len(common) >= LEAST_COMMON:
        _train(network, lessons, common, most_steps)
    if count == 1:
        return [network]
    members = [deepcopy(network) for _ in range(count)]
    for member, is_shown in zip(members, lessons.is_shown, strict=True):
        own = np.flatnonzero(is_shown & ~is_common)
        # As many of the common ones keep it from forgetting those.
        _train(member, lessons, np.append(own, _shuffled(common)[: len(own)]), most_steps // count)
    return members


def _train(network: Gig, lessons: Lessons, rows: Positions, most_steps: int) -> None:
    batch = int(np.clip(BATCH_PER_ROOT_LESSON * len(rows) ** 0.5, *BATCH))
    steps = min(max(EPOCHS * len(rows) // batch, LEAST_STEPS), most_steps) if len(rows) else 0
    optimiser = Adam(network, WEIGHT_DECAY)
    for step, chosen in enumerate(np.resize(_shuffled(rows), (steps, batch))):
        log_chances = network(_batch(network, lessons.literals, chosen))
        wanted = torch.from_numpy(lessons.wanted[chosen]).to(log_chances) + SMOOTHING * (log_chances > NEVER / 2)
        loss = torch.nn.functional.kl_div(log_chances, wanted / wanted.sum(dim=1, keepdim=True), reduction="batchmean")
        optimiser.step(loss, warming_then_falling(RATE, step, steps))


def _shuffled(rows: Positions) -> Positions:
    return np.asarray(rows[torch.randperm(len(rows)).numpy()])


def chances_by(network: Gig, literals: Literals[Array], rows: Array) -> Array:
    """shape: (rows, CANDIDATES)"""
    with torch.no_grad():
        parts = np.array_split(rows, len(rows) // ASKED_AT_ONCE + 1)
        return np.concatenate([network(_batch(network, literals, part))[:, :-1].exp().cpu().numpy() for part in parts])


def _batch(network: Gig, literals: Literals[Array], rows: Array) -> Literals[Tensor]:
    return Literals(*(torch.from_numpy(part[rows]).to(network.places.device) for part in literals))
