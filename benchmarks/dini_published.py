"""DINI as its paper gives it: a forward and a backward network, trained in turns with gradient steps on the holes."""

import numpy as np
import torch
from torch import nn

from graphmend.imputer.proposers.networks import seeded

ROUNDS = 15
BATCH = 64
IMPUTING_STEPS = 10


def impute_as_published(table: np.ndarray, outputs: int) -> np.ndarray:
    """`table` is scaled to [0, 1], and its last columns are the outputs. Holes start at zero.

    The paper runs each part until it converges. Here the rounds are counted, and the rates are raised to match.
    """
    holes = torch.tensor(np.isnan(table))
    values = torch.tensor(np.nan_to_num(table), dtype=torch.float32, requires_grad=True)
    sizes = table.shape[1] - outputs, outputs
    with seeded(0):
        forward, backward = (
            nn.Sequential(nn.Linear(a, 512), nn.LeakyReLU(), nn.Linear(512, b), nn.Sigmoid())
            for a, b in (sizes, sizes[::-1])
        )

        def loss(rows: torch.Tensor) -> torch.Tensor:
            given, wanted = rows.split(sizes, dim=1)
            return sum(
                e.square().mean().sqrt() + e.abs().mean() for e in (forward(given) - wanted, backward(wanted) - given)
            )

        training = torch.optim.AdamW(
            [*forward.parameters(), *backward.parameters()], lr=2e-3, weight_decay=1e-3, fused=True
        )
        imputing = torch.optim.Adam([values], lr=1e-2)
        for _ in range(ROUNDS):
            for rows in torch.randperm(len(table)).split(BATCH):
                training.zero_grad()
                loss(values.detach()[rows]).backward()
                training.step()
            for _ in range(IMPUTING_STEPS):
                values.grad = torch.autograd.grad(loss(values), values)[0] * holes
                imputing.step()
                values.data.clamp_(0, 1)
    return values.detach().numpy()
