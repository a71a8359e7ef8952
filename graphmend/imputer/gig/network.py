"""The transformer: one encoder layer and one decoder layer, after Vaswani et al., "Attention Is All You Need", 2017."""

import torch
from torch import Tensor, nn

from graphmend.imputer.gig.literals import (
    MATCHES,
    NEAR_RANKS,
    NO_RANK,
    RULE_SIGNS,
    STEPS_PER_E,
    UNKNOWN,
    VALUE_SIGNS,
    VOCABULARY,
    Literals,
)
from graphmend.imputer.gig.masks import MOST_RULES
from graphmend.imputer.proposers.networks import NEVER

WIDTH, HEADS = 32, 8
"""It must train in seconds on one core. The heads are those by which the decoder reads the encoder."""
RIGHT_SIDES = 5
"""The literals that compare a candidate with a match's value."""
WIDE_SHARE = 0.15
"""Two values are alike within about this share of all ranks."""
DISTANCE_SCALE = 4 * STEPS_PER_E
"""It brings the usual distances to about 1."""
VALUE_SCALE, PLACE_SCALE = 0.02, 0.2
"""At first the rules are told apart, and the values mean next to nothing."""
FEW_MATCHES, MANY_MATCHES = 0.1, 3
"""The first is added to the attention that a head pays, which may be none. Its sums level off at the second."""


class Layer(nn.Module):
    """Self-attention with one head, and a feed-forward step. torch's own layer takes twice as long at this size."""

    def __init__(self, inner: int) -> None:
        super().__init__()
        self.queries = nn.Linear(WIDTH, WIDTH)
        self.attended = nn.Linear(WIDTH, WIDTH)
        self.feed = nn.Sequential(nn.Linear(WIDTH, inner), nn.ReLU(), nn.Linear(inner, WIDTH))

    def forward(self, tokens: Tensor, is_absent: Tensor) -> Tensor:
        heed = torch.baddbmm(NEVER * is_absent[:, None], self.queries(tokens), tokens.mT, alpha=WIDTH**-0.5)
        tokens = tokens + self.attended(heed.softmax(dim=2) @ tokens)
        fed: Tensor = tokens + self.feed(tokens)
        return fed


class Gig(nn.Module):
    """The encoder reads a token for each rule and each match. The decoder reads one for each candidate.

    A property has only its embeddings to itself. All else is shared, such as how trust falls with distance.
    """

    def __init__(self, properties: int, terms: int) -> None:
        super().__init__()
        first = torch.randn(MOST_RULES + MATCHES + 1, WIDTH) * PLACE_SCALE  # all properties start alike
        self.places = nn.Parameter(first.repeat(properties, 1, 1))
        self.emphasis = nn.Parameter(torch.ones(properties, 3 * (terms + 1)))
        self.values = nn.Parameter(torch.randn(VOCABULARY, WIDTH) * VALUE_SCALE)
        self.levels = nn.Linear(terms + 1, WIDTH)
        self.rule, self.match = nn.Linear(RULE_SIGNS, WIDTH), nn.Linear(3 * (terms + 1), WIDTH)
        self.encoder, self.decoder = Layer(WIDTH), Layer(2 * WIDTH)
        self.heads = nn.Linear(WIDTH, HEADS)
        self.trust = nn.Linear(WIDTH, 2 * HEADS)
        self.candidate = nn.Linear(VALUE_SIGNS + (2 * RIGHT_SIDES + 1) * HEADS, WIDTH)
        self.none = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.score = nn.Linear(WIDTH, 1)

    def forward(self, batch: Literals[Tensor]) -> Tensor:
        """The log of each candidate's chance, with "none of them" last. shape: (cells, CANDIDATES + 1)"""
        places, is_silent = self.places.index_select(0, batch.property), batch.held == NO_RANK
        levels = self.levels(nn.functional.pad(batch.levels.float(), (0, 1)))  # a label may have no terms
        row = (self._embedded(batch.constants).sum(dim=1) + levels + places[:, -1])[:, None]
        left = _left_sides(batch.distances) * self.emphasis.index_select(0, batch.property)[:, None]
        tokens = torch.cat([self.rule(batch.rules.float()), self.match(left)], dim=1) + places[:, :-1] + row
        encoded = self.encoder(tokens, is_silent.float())

        # Each head adds up, for each candidate, the right sides that it shares with the rules and matches.
        # Sigmoids in place of a softmax let several matches add up, and let none count.
        heed = self.heads(encoded).sigmoid() * ~is_silent[..., None]
        size, candidates = batch.ranks.shape
        sums = (_right_sides(batch).flatten(1, 2) @ heed).view(size, candidates, RIGHT_SIDES, HEADS)
        means = sums / (heed.sum(dim=1)[:, None, None] + FEW_MATCHES)
        trust = self.trust(encoded[:, :MOST_RULES]).view(size, 2 * MOST_RULES, HEADS)
        votes = batch.votes.float().flatten(2) @ trust
        read = torch.cat(
            [
                batch.signs.float(),
                (MANY_MATCHES * sums / (MANY_MATCHES + sums.abs())).flatten(2),
                2 * means.flatten(2),
                votes,
            ],
            dim=2,
        )
        state = self.candidate(read) + self._embedded(batch.values)
        state = torch.cat([state, self.none.expand(size, 1, -1)], dim=1) + row
        is_absent = nn.functional.pad(batch.ranks == NO_RANK, (0, 1))
        scores: Tensor = self.score(self.decoder(state, is_absent.float()))[..., 0]
        scores = scores + nn.functional.pad(votes[..., 0], (0, 1))  # a short path, which learns first
        return scores.masked_fill(is_absent, NEVER).log_softmax(dim=1)

    def _embedded(self, tokens: Tensor) -> Tensor:
        return self.values.index_select(0, tokens.flatten()).view(*tokens.shape, WIDTH) * (tokens > 0)[..., None]


def _left_sides(distances: Tensor) -> Tensor:
    """For each term: whether the match agrees, how far it lies, and on which side. All are 0 where either is blank."""
    steps = distances.float()
    is_known = (steps - UNKNOWN).sign()
    signed = steps * is_known / DISTANCE_SCALE
    far = signed.abs()
    return torch.cat([is_known * (1 - 1.5 * far.sign()), far, signed], dim=2)


def _right_sides(batch: Literals[Tensor]) -> Tensor:
    """Whether a candidate equals a held value, is next to it, near it or like it, and which is greater.

    shape: (cells, CANDIDATES, RIGHT_SIDES, MOST_RULES + MATCHES)
    """
    apart = batch.ranks[:, :, None] - batch.held[:, None]
    far, wide = apart.abs(), WIDE_SHARE * batch.breadth[:, None, None].clamp(min=1)
    equal, next_to = (1 - 2 * far).relu(), (1 - (far - 1).abs()).relu()
    near, alike = (1 / (1 + (far / reach) ** 2) for reach in (NEAR_RANKS, wide))
    return torch.stack([equal, next_to, near, alike, apart.clamp(-1, 1)], dim=2)
