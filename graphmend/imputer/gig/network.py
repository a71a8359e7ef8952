"""The transformer: one encoder layer and one decoder layer, as in Vaswani et al., "Attention Is All You Need", 2017."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from graphmend.imputer.gig.literals import MOST_RULES, VOCABULARY
from graphmend.imputer.proposers.networks import NEVER
from graphmend.imputer.scoring.candidates import ABSTAINING
from graphmend.imputer.scoring.ranking import LIFT_PRIOR, LIFT_SCALE

WIDTH, HEADS = 32, 2
"""It must train in seconds on one core, and on a few thousand examples."""
VALUE_SCALE, RULE_SCALE = 0.02, 0.5
"""At first the rules are told apart, and the values mean next to nothing."""
FIRST_SHARE_WEIGHT, FIRST_LIFT_WEIGHT, FIRST_PRIOR_WEIGHT = 0.7, 0.3, 0.5
"""Untrained, the network is a plain vote with these weights, so training only has to correct it."""
TRUST_SPEED, PRIOR_SPEED = 0.5, 0.2
"""They slow those corrections, each of which moves every score."""
SUMMARY_INPUTS, TRUSTED_SIGNS = 4, 3
"""The lengths of `summary`, and of the signs that make up `support`."""


class Batch(NamedTuple):
    property: Tensor
    left_values: Tensor
    """shape: (examples, rules, terms)"""
    totals: Tensor
    """The matches that meet the rule's left side. shape: (examples, rules)"""
    counts: Tensor
    """How many of those have the candidate on their right side. shape: (examples, candidates, rules)"""
    right_values: Tensor
    """shape: (examples, candidates)"""
    priors: Tensor
    """The value's share of the known cells, or 0 where there is no candidate. shape: (examples, candidates)"""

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
        self.matches = nn.Linear(SUMMARY_INPUTS, WIDTH)
        options = {
            "nhead": HEADS,
            "dim_feedforward": 2 * WIDTH,
            "dropout": 0.0,
            "batch_first": True,
            "norm_first": True,
        }
        self.encoder = nn.TransformerEncoderLayer(WIDTH, **options)  # type: ignore[arg-type]
        self.decoder = nn.TransformerDecoderLayer(WIDTH, **options)  # type: ignore[arg-type]
        self.trust = nn.Linear(WIDTH, TRUSTED_SIGNS)
        self.closing = nn.Linear(WIDTH, 2)
        for table in (self.rules, self.values, self.right_sides):
            nn.init.normal_(table.weight, std=VALUE_SCALE if table is self.values else RULE_SCALE)
        for layer in (self.trust, self.closing):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The log of each candidate's chance, with "none of them" last; and how much each rule speaks for each."""
        totals, priors = batch.totals[:, None], batch.priors.clamp(min=1e-6)
        shares = batch.counts / (totals + ABSTAINING)
        lifts = torch.log((batch.counts / priors[..., None] + LIFT_PRIOR) / (totals + LIFT_PRIOR)) / LIFT_SCALE
        summary = [batch.totals.log1p() / LIFT_SCALE, batch.totals.sign(), shares.amax(dim=1), lifts.amax(dim=1)]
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
        trust = self.trust(encoded + state)[:, None] * TRUST_SPEED
        support = shares * (FIRST_SHARE_WEIGHT + trust[..., 0]) + lifts * (FIRST_LIFT_WEIGHT + trust[..., 1])
        support = support + batch.counts.sign() * trust[..., 2]
        doubt, prior_weight = self.closing(state[:, 0]).unbind(dim=1)
        learned = (self.values(batch.right_values) * state).sum(dim=2) / WIDTH**0.5
        scores = (
            support.sum(dim=2) + learned + (FIRST_PRIOR_WEIGHT + PRIOR_SPEED * prior_weight[:, None]) * priors.log()
        )
        scores = torch.cat([scores.masked_fill(batch.priors == 0, NEVER), doubt[:, None] - 1], dim=1)
        return scores.log_softmax(dim=1), support.masked_fill(batch.counts == 0, NEVER)
