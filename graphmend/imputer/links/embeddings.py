"""ComplEx embeddings, which catch what many weak rules say together in a densely linked graph.

Lacroix et al., "Canonical Tensor Decomposition for Knowledge Base Completion", ICML 2018, with the second loss of Chen
et al., "Relation Prediction as an Auxiliary Training Objective", AKBC 2021. The gradients are written out, which
spares the import of torch.
"""

import numpy as np
from msgspec import Struct
from scipy.special import logsumexp

from graphmend.graph_schema.columns.coded import Floats
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.rule_miner.links.network import Array, Network, matrix_of

RANK = 96
BATCH, RIVALS = 500, 512
"""Each batch's ends compete with one sample of nodes, in place of all."""
EPOCHS, RATES, FIRST_SCALE = 30, (0.1, 0.25), 1e-2
"""A graph that is too large for so many epochs learns at a higher rate."""
AVERAGED_FROM, AVERAGED = 0.5, 10
"""The mean of so many states from this share of the training on is free of the last batches' noise."""
PENALTY, STEP_LOSS = 0.012, 0.25
"""The weights of the cubed lengths, and of telling the step from its two ends."""
LEAST_DEGREE, MOST_NODES = 10, 30_000
"""With fewer links at a node there is too little to place it by, and more nodes would train too long."""


class Embeddings(Struct, frozen=True):
    """Real and imaginary parts take turns. shape: (nodes or steps, 2 * RANK)"""

    nodes: Array
    steps: Array

    def queries(self, steps: Positions | int, nodes: Positions) -> Floats:
        return _real(_complex(self.nodes[nodes]) * _complex(self.steps[steps]))

    def step_log_chances(self, step: int, starts: Positions, ends: Positions) -> Floats:
        scores = _real(_complex(self.nodes[starts]).conj() * _complex(self.nodes[ends])) @ self.steps.T
        return np.asarray(scores[:, step] - logsumexp(scores, axis=1))


def suits_embeddings(network: Network) -> bool:
    nodes = len(network.graph.keys)
    return network.size <= MOST_NODES and 2 * network.counts[network.asked].sum() >= LEAST_DEGREE * nodes


class EmbeddingTrainer:
    """It keeps Adagrad's state, so that training can go on with the links that a trial had hidden."""

    def __init__(self, network: Network, examples: int, random: np.random.Generator) -> None:
        self._random = random
        self._rate = float(np.clip(RATES[0] * np.sqrt(EPOCHS * 2 * len(network.facts) / examples), *RATES))
        shapes = (network.size, 2 * RANK), (network.steps, 2 * RANK)
        self._nodes, self._steps = (FIRST_SCALE * random.standard_normal(shape, np.float32) for shape in shapes)
        self._node_squares, self._step_squares = (np.full(shape, 1e-6, np.float32) for shape in shapes)

    def train(self, network: Network, examples: int) -> Embeddings:
        predicates, starts, ends = network.facts.T
        steps, starts, ends = np.r_[2 * predicates, 2 * predicates + 1], np.r_[starts, ends], np.r_[ends, starts]
        shares = np.sqrt(network.degrees + 1) / np.sqrt(network.degrees + 1).sum()
        is_sampled = network.size > RIVALS
        corrections = np.log(RIVALS * shares).astype(np.float32) * is_sampled
        order = np.concatenate([self._random.permutation(len(steps)) for _ in range(examples // len(steps) + 1)])
        firsts = np.arange(0, examples, BATCH)
        averaged = set(np.quantile(firsts, np.linspace(AVERAGED_FROM, 1, AVERAGED), method="lower").tolist())
        nodes, of_steps = np.zeros_like(self._nodes), np.zeros_like(self._steps)
        for first in firsts.tolist():
            batch = order[first : first + BATCH]
            rivals = self._random.choice(network.size, RIVALS, p=shares) if is_sampled else np.arange(network.size)
            self._learn(steps[batch], starts[batch], ends[batch], rivals, corrections)
            if first in averaged:
                nodes, of_steps = nodes + self._nodes, of_steps + self._steps
        return Embeddings(nodes / len(averaged), of_steps / len(averaged))

    def _learn(self, steps: Positions, starts: Positions, ends: Positions, rivals: Positions, lifts: Floats) -> None:
        start, step, end = _complex(self._nodes[starts]), _complex(self._steps[steps]), _complex(self._nodes[ends])
        queries, others = _real(start * step), self._nodes[rivals]
        scores = np.empty((len(steps), len(rivals) + 1), np.float32)
        scores[:, :-1] = queries @ others.T - lifts[rivals]
        scores[:, :-1][ends[:, None] == rivals] = -np.inf
        scores[:, -1] = np.einsum("ij,ij->i", queries, _real(end)) - lifts[ends]
        errors = _errors(scores, np.full(len(steps), -1))
        by_query = _complex(errors[:, :-1] @ others + errors[:, -1:] * _real(end))
        pairs = _real(start.conj() * end)
        step_errors = STEP_LOSS * _errors(pairs @ self._steps.T, steps)
        by_pair = _complex(step_errors @ self._steps)
        by_start = _real(by_query * step.conj() + by_pair.conj() * end + _shrinking(start))
        by_end = errors[:, -1:] * queries + _real(by_pair * start + _shrinking(end))
        by_step = _real(by_query * start.conj() + _shrinking(step))
        by_node = np.vstack([by_start, by_end, errors[:, :-1].T @ queries])
        _adagrad(self._nodes, self._node_squares, np.r_[starts, ends, rivals], by_node, self._rate)
        all_steps = np.r_[steps, np.arange(len(self._steps))]
        _adagrad(self._steps, self._step_squares, all_steps, np.vstack([by_step, step_errors.T @ pairs]), self._rate)


def _errors(scores: Floats, right: Positions) -> Floats:
    """The gradient of the softmax's cross-entropy. Scores are cut off before `exp` would give slow, tiny numbers."""
    chances = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    chances /= chances.sum(axis=1, keepdims=True)
    chances[np.arange(len(right)), right] -= 1
    return np.asarray(chances)


def _shrinking(vectors: Array) -> Array:
    return np.asarray(3 * PENALTY * np.abs(vectors) * vectors)


def _adagrad(table: Floats, squares: Floats, rows: Positions, gradients: Floats, rate: float) -> None:
    touched, places = np.unique(rows, return_inverse=True)
    summed = matrix_of(places, np.arange(len(rows)), (len(touched), len(rows))) @ gradients
    squares[touched] = total = squares[touched] + summed**2
    table[touched] -= rate * summed / np.sqrt(total)


def _complex(parts: Array) -> Array:
    return parts.view(np.complex64)


def _real(numbers: Array) -> Array:
    return numbers.view(np.float32)
