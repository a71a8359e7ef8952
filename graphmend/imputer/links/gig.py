"""GIG for links: a transformer whose decoder reads the rules that fire for a candidate, and scores the candidate.

"GIG: Graph Data Imputation With Graph Differential Dependencies". A rule's token is made of its steps and its record,
so a rule that no trial has seen is read like those that resemble it.
"""

import numpy as np
import torch
from torch import Tensor, nn

from graphmend.graph_schema.columns.coded import Floats
from graphmend.imputer.links.contests import Contests
from graphmend.imputer.links.evidence import RULE_SIGNS, SLOTS, Candidates
from graphmend.imputer.proposers.networks import NEVER, Adam, load_weights, seeded, warming_then_falling, weights_of
from graphmend.rule_miner.links.network import Array
from graphmend.rule_miner.links.walks import MOST_STEPS

WIDTH, HEADS, CANDIDATE_WIDTH = 32, 4, 128
CONTESTS, RIVALS = 32, 15
"""Of a batch, and of each hidden link in it."""
EPOCHS, MOST_STEPS_OF_TRAINING = 5, 1_500
RATE, WEIGHT_DECAY = 0.005, 0.1
FIRST_SCALE = 0.05
QUANTILES = 33
"""Each feature is read by where it lies among so many of its quantiles, whatever its scale."""
ASKED_AT_ONCE = 8_192


class LinkGig(nn.Module):
    def __init__(self, steps: int, features: int) -> None:
        super().__init__()
        self.places = nn.Parameter(FIRST_SCALE * torch.randn(SLOTS, WIDTH))
        self.rule_steps = nn.EmbeddingBag((steps + 1) * MOST_STEPS, WIDTH, mode="sum")
        self.asked = nn.Embedding(steps, CANDIDATE_WIDTH)
        self.record = nn.Linear(RULE_SIGNS + 1, WIDTH)
        self.candidate = nn.Linear(2 * features, CANDIDATE_WIDTH)
        self.query, self.reading = nn.Linear(CANDIDATE_WIDTH, WIDTH), nn.Linear(WIDTH, CANDIDATE_WIDTH)
        self.keys_and_values = nn.Linear(WIDTH, 2 * WIDTH)
        self.closing = nn.Sequential(nn.Linear(CANDIDATE_WIDTH, CANDIDATE_WIDTH), nn.GELU())
        self.score = nn.Linear(CANDIDATE_WIDTH, 1)
        for table in (self.rule_steps, self.asked):
            nn.init.normal_(table.weight, std=FIRST_SCALE)

    def forward(self, steps: Tensor, features: Tensor, rule_steps: Tensor, signs: Tensor) -> Tensor:
        """The log odds of each candidate."""
        rows = len(steps)
        state = nn.functional.gelu(self.candidate(features) + self.asked(steps))
        named = (rule_steps + 1) * MOST_STEPS + torch.arange(MOST_STEPS, device=steps.device)
        tokens = self.rule_steps(named.view(-1, MOST_STEPS)).view(rows, SLOTS, WIDTH) + self.places + self.record(signs)
        keys, values = self.keys_and_values(tokens.relu()).view(rows, SLOTS, 2, HEADS, -1).unbind(dim=2)
        heed = (keys * self.query(state).view(rows, 1, HEADS, -1)).sum(dim=3) + NEVER * (signs[..., :1] == 0)
        # Sigmoids in place of a softmax let several rules add up, and let none fire.
        state = state + self.reading((heed.sigmoid()[..., None] * values).sum(dim=1).view(rows, WIDTH))
        scores: Tensor = self.score(state + self.closing(state))[:, 0]
        return scores


def quantiles_of(features: Array) -> Array:
    """shape: (features, QUANTILES)"""
    known = (column[~np.isnan(column)] for column in features[:: len(features) // 20_000 + 1].T)
    return np.stack([np.quantile(column if len(column) else [0], np.linspace(0, 1, QUANTILES)) for column in known])


def train_gig(of: Candidates, contests: Contests, quantiles: Array, steps: int, seed: int) -> dict[str, Array]:
    random, softplus = np.random.default_rng(seed), nn.functional.softplus
    with seeded(seed) as device:
        network = LinkGig(steps, len(quantiles)).to(device)
        inputs, optimiser = _inputs(of, quantiles, device), Adam(network, WEIGHT_DECAY)
        rounds = min(EPOCHS * len(contests.links) // CONTESTS + 1, MOST_STEPS_OF_TRAINING)
        for step in range(rounds):
            drawn = random.integers(len(contests.links), size=CONTESTS)
            rivals, stood_for = contests.rivals(drawn, RIVALS, random)
            rows = torch.from_numpy(np.column_stack([contests.links[drawn], rivals]).ravel())
            scores = network(*(part[rows] for part in inputs)).view(CONTESTS, -1)
            worth, shares = (torch.tensor(array).to(scores) for array in (stood_for, contests.shares[drawn]))
            # Rivals count once for a question with several links, so that the scores are log odds like the trees'.
            losses = softplus(-scores[:, 0]) + shares * (worth * softplus(scores[:, 1:])).sum(dim=1)
            optimiser.step(losses.mean(), warming_then_falling(RATE, step, rounds))
        return weights_of(network)


def ask_gig(weights: dict[str, Array], of: Candidates, quantiles: Array) -> Floats:
    scores = [np.zeros(0)]
    with seeded(0) as device, torch.no_grad():  # nothing here depends on the seed
        network = LinkGig(len(weights["asked.weight"]), len(quantiles)).to(device)
        load_weights(network, weights)
        for first in range(0, len(of.nodes), ASKED_AT_ONCE):
            batch = of.take(np.arange(first, min(first + ASKED_AT_ONCE, len(of.nodes))))
            scores.append(network(*_inputs(batch, quantiles, device)).cpu().numpy())
    return np.concatenate(scores)


def _inputs(of: Candidates, quantiles: Array, device: torch.device) -> list[Tensor]:
    levels = np.linspace(-1.5, 1.5, QUANTILES)
    ranked = np.stack([np.interp(column, own, levels) for column, own in zip(of.features.T, quantiles, strict=True)], 1)
    # Ranks lose how far the best few stand out, so the distance from the middle is read too.
    spans = np.maximum(quantiles[:, -2] - quantiles[:, 1], 1e-3)
    scaled = np.arcsinh(3 * (of.features - quantiles[:, QUANTILES // 2]) / spans)
    features = np.hstack([np.nan_to_num(ranked, nan=-2.0), np.nan_to_num(scaled)], dtype=np.float32)
    confidences, hits, walks, shares = np.moveaxis(of.rule_signs, 2, 0)
    signs = np.stack([2 * confidences, np.log(confidences + 1e-3) / 3, np.log1p(hits) / 4, walks, np.sqrt(shares)], 2)
    return [torch.from_numpy(array).to(device) for array in (of.steps, features, of.rule_steps.astype(np.int64), signs)]
