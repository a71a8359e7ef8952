"""Rules that conclude a link from a path between its ends. Inverses and symmetry are paths of one step."""

import numpy as np
from msgspec import Struct
from scipy import sparse
from scipy.special import expit

from graphmend.graph_schema.columns.coded import Floats, Mask, sample, sum_by
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.rule_miner.links.network import Array, Matrix, rows_of
from graphmend.rule_miner.links.walks import Firings, Walker

DOUBTED_MATCHES = 5
"""They are added to a rule's matches, so that two hits out of two do not make it sure."""
LEAST_HITS, LEAST_SHARE = 2, 0.002
ENTRIES_PER_EXAMPLE = 600
"""Measuring a step's rules stops at so many firings for each link that it may look at."""
MISSES_PER_EXAMPLE = 3
"""The weights are fitted on a sample of the pairs that are no links."""
NEWTON_STEPS, PENALTY = 6, 2.0
SIGNS = 3
"""Of a path for a pair: that it fires, how many walks do, and their share of those from the start."""


class PathRules(Struct, frozen=True):
    """Of one step, the most confident first. They are measured from a sample of the nodes that have the step."""

    paths: Array
    """shape: (rules, MOST_STEPS)"""
    hits: Array
    matches: Array
    usual_weights: Array
    """Of the walks between a pair."""
    votes: Array
    """A logistic regression, which counts rules that say the same only once. shape: (SIGNS, rules)"""
    bias: float

    @property
    def confidences(self) -> Floats:
        return np.asarray(self.hits / (self.matches + DOUBTED_MATCHES))

    def signs(self, firings: Firings, size: int) -> Floats:
        """For each entry of the firings. shape: (SIGNS, entries)"""
        rules, weights = firings.weights.indices, firings.weights.data
        totals = firings.totals[rules, np.repeat(firings.pairs // size, np.diff(firings.weights.indptr))]
        return np.stack([np.ones(len(rules)), weights / (weights + self.usual_weights[rules]), weights / totals])

    def scores(self, firings: Firings, size: int) -> Floats:
        """The log odds of each pair."""
        votes = (self.signs(firings, size) * self.votes[:, firings.weights.indices]).sum(axis=0)
        return self.bias + sum_by(rows_of(firings.weights), votes, len(firings.pairs))


def measure_paths(walker: Walker, step: int, paths: Positions, examples: int) -> PathRules:
    if not len(paths):
        return _no_rules(paths)
    firings, is_link = _sampled_firings(walker, step, paths, examples)
    which, size = firings.weights.indices, walker.network.size
    matches = np.bincount(which, minlength=len(paths))
    hits = np.bincount(which[is_link[rows_of(firings.weights)]], minlength=len(paths))
    usual = sum_by(which, firings.weights.data, len(paths)) / np.maximum(matches, 1)
    order = np.argsort(-hits / (matches + DOUBTED_MATCHES), kind="stable")
    order = order[((hits >= LEAST_HITS) & (hits >= LEAST_SHARE * matches))[order]]
    if not len(order):
        return _no_rules(paths)
    links, misses = np.flatnonzero(is_link), np.flatnonzero(~is_link)
    parts = links[sample(len(links), examples)], misses[sample(len(misses), MISSES_PER_EXAMPLE * examples)]
    rows = np.concatenate(parts)
    worth = np.where(is_link[rows], len(links) / len(parts[0]), len(misses) / max(len(parts[1]), 1))
    rules = PathRules(paths[order], hits[order], matches[order], usual[order], np.zeros((SIGNS, len(order))), 0.0)
    chosen = Firings(firings.pairs[rows], firings.weights[rows][:, order], firings.totals[order])
    votes, bias = _regression(chosen.weights, rules.signs(chosen, size), is_link[rows])
    bias += np.log(worth[0] / worth[-1])
    return PathRules(rules.paths, rules.hits, rules.matches, rules.usual_weights, votes, float(bias))


def _no_rules(paths: Positions) -> PathRules:
    return PathRules(paths[:0], np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros((SIGNS, 0)), 0.0)


def _sampled_firings(walker: Walker, step: int, paths: Positions, examples: int) -> tuple[Firings, Mask]:
    network, sources = walker.network, walker.network.sources(step)
    pairs, weights, totals, is_link, done, work = [], [], [], [], 0, 0
    for nodes, firings in walker.in_batches(paths, sources[sample(len(sources), examples)]):
        places, ends = np.divmod(firings.pairs, network.size)
        is_link.append(network.has(step, nodes[places], ends))
        pairs.append(firings.pairs + done * network.size)
        weights.append(firings.weights)
        totals.append(firings.totals)
        done, work = done + len(nodes), work + firings.weights.nnz
        if work > ENTRIES_PER_EXAMPLE * examples:
            break
    return Firings(np.concatenate(pairs), sparse.vstack(weights, "csr"), np.hstack(totals)), np.concatenate(is_link)


def _regression(fired: Matrix, signs: Floats, is_link: Mask) -> tuple[Floats, float]:
    pairs, rules = fired.shape
    inputs = np.zeros((pairs, SIGNS * rules + 1), np.float32)
    inputs[:, -1] = 1
    inputs[rows_of(fired), fired.indices + rules * np.arange(SIGNS)[:, None]] = signs
    votes = np.zeros(inputs.shape[1], np.float32)
    for _ in range(NEWTON_STEPS):
        chances = expit(inputs @ votes)
        # The floor keeps a step short where the pairs are told apart already.
        scaled = inputs * np.sqrt(np.maximum(chances * (1 - chances), 0.02))[:, None]
        slope = (is_link - chances) @ inputs - PENALTY * votes
        votes += np.linalg.solve(scaled.T @ scaled + PENALTY * np.eye(len(votes), dtype=np.float32), slope)
    return votes[:-1].reshape(SIGNS, rules), float(votes[-1])
