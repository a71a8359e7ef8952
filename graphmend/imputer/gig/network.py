"""The transformer."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from graphmend.imputer.gig.literals import MOST_RULES, VOCABULARY

WIDTH = 32
HEADS = 2
NEVER = -1e4


class Batch(NamedTuple):
    property: Tensor
    left_values: Tensor
    """Example, rule, term."""
    totals: Tensor
    """Example, rule: the matches that meet the rule's left side."""
    counts: Tensor
    """Example, candidate, rule: how many of those have the candidate on their right side."""
    right_values: Tensor
    """Example, candidate."""
    priors: Tensor
    """Example, candidate: the value's share of the known cells. It is 0 where there is no candidate."""

    def take(self, rows: Tensor) -> "Batch":
        return Batch(*(tensor[rows] for tensor in self))


class Gig(nn.Module):
    """The encoder reads one literal for each rule. The decoder gives the right side, among the values that fit.

    It does so in two ways at once: by what it has learned about the values, and by pointing at the values that the
    rules' matches hold, which works for values that it has never seen.
    """

    def __init__(self, properties: int) -> None:
        super().__init__()
        self.rules = nn.Embedding(properties * MOST_RULES, WIDTH)
        self.values = nn.Embedding(VOCABULARY, WIDTH, padding_idx=0)
        self.right_sides = nn.Embedding(properties, WIDTH)
        self.matches = nn.Linear(4, WIDTH)
        options = {
            "nhead": HEADS,
            "dim_feedforward": 2 * WIDTH,
            "dropout": 0.0,
            "batch_first": True,
            "norm_first": True,
        }
        self.encoder = nn.TransformerEncoderLayer(WIDTH, **options)  # type: ignore[arg-type]
        self.decoder = nn.TransformerDecoderLayer(WIDTH, **options)  # type: ignore[arg-type]
        self.trust = nn.Linear(WIDTH, 3)
        self.closing = nn.Linear(WIDTH, 2)
        for table in (self.rules, self.values, self.right_sides):
            nn.init.normal_(table.weight, std=0.02 if table is self.values else 0.5)
        for layer in (self.trust, self.closing):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The log of each candidate's chance, with "none of them" last; and how much each rule speaks for each."""
        totals, priors = batch.totals[:, None], batch.priors.clamp(min=1e-6)
        shares = batch.counts / (totals + 0.5)
        lifts = torch.log((batch.counts / priors[..., None] + 2) / (totals + 2)) / 3
        summary = [batch.totals.log1p() / 3, batch.totals.sign(), shares.amax(dim=1), lifts.amax(dim=1)]
        rules = batch.property[:, None] * MOST_RULES + torch.arange(totals.shape[2], device=totals.device)
        literals = (
            self.rules(rules) + self.values(batch.left_values).sum(dim=2) + self.matches(torch.stack(summary, dim=2))
        )
        # A rule whose left side has a hole has no match, and is masked. The first has no left side.
        silence = NEVER * (batch.totals == 0)
        silence[:, 0] = 0
        # As a padding mask this would make torch import its symbolic shapes, which takes longer than the training.
        mask = silence.repeat_interleave(HEADS, dim=0)[:, None]
        encoded = self.encoder(literals, src_mask=mask.expand(-1, mask.shape[2], -1))
        state = self.decoder(self.right_sides(batch.property)[:, None], encoded, memory_mask=mask)
        trust = self.trust(encoded + state)[:, None] * 0.5
        support = shares * (0.7 + trust[..., 0]) + lifts * (0.3 + trust[..., 1]) + batch.counts.sign() * trust[..., 2]
        doubt, prior_weight = self.closing(state[:, 0]).unbind(dim=1)
        learned = (self.values(batch.right_values) * state).sum(dim=2) / WIDTH**0.5
        scores = support.sum(dim=2) + learned + (0.5 + 0.2 * prior_weight[:, None]) * priors.log()
        scores = torch.cat([scores.masked_fill(batch.priors == 0, NEVER), doubt[:, None] - 1], dim=1)
        return scores.log_softmax(dim=1), support.masked_fill(batch.counts == 0, NEVER)
