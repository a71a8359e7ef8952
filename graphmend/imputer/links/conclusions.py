"""The new links that a graph's stronger rules conclude. Only those can be listed as missing."""

from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, distinct, sample, sum_by
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.links.evidence import Evidence
from graphmend.rule_miner.links.bounds import fitting_ends
from graphmend.rule_miner.links.network import Array, entries, rows_of
from graphmend.rule_miner.links.paths import DOUBTED_MATCHES

LEAST_PATH_SHARE, MOST_PATHS = 0.2, 12
LEAST_CONSTANT_SHARE, MOST_CONSTANT_FIRINGS = 0.5, 20
"""Rules with constants are many, so they must be stronger. The best fire so many times for each link there is."""
LINKS_PER_LINK, SPARE_LINKS = 1.0, 100
"""Of the conclusions about a predicate, the most promising are kept: about as many as it has links."""


class Conclusions(NamedTuple):
    starts: Positions
    """In order."""
    ends: Positions
    promise: Floats
    """The share of the best rule's conclusions that the graph has."""

    def take(self, rows: Array) -> "Conclusions":
        return Conclusions(self.starts[rows], self.ends[rows], self.promise[rows])


def conclusions(evidence: Evidence, predicate: int) -> Conclusions:
    network, step = evidence.reasoner.network, 2 * predicate
    parts = [_by_paths(evidence, step), _by_constants(evidence, step), _by_constants(evidence, step + 1)]
    starts, ends, promise = map(np.concatenate, zip(*parts, strict=True))
    kept = np.flatnonzero(evidence.open[step][ends] & evidence.open[step + 1][starts])
    firsts, numbers = distinct(starts[kept] * network.size + ends[kept])
    best = np.zeros(len(firsts))
    np.maximum.at(best, numbers, promise[kept])
    new = Conclusions(starts[kept[firsts]], ends[kept[firsts]], best)
    new = new.take(~network.has(step, new.starts, new.ends))
    most = int(LINKS_PER_LINK * network.counts[predicate]) + SPARE_LINKS
    return new.take(np.sort(np.argsort(-new.promise, kind="stable")[:most]))


def _by_paths(evidence: Evidence, step: int) -> Conclusions:
    network, rules = evidence.reasoner.network, evidence.reasoner.knowledge.rules[step]
    paths = rules.paths[rules.confidences >= LEAST_PATH_SHARE][:MOST_PATHS]
    nodes = np.unique(np.concatenate([np.zeros(0, int), *(network.sources(first) for first in set(paths[:, 0]))]))
    nodes, fits = nodes[(fitting_ends(network, step ^ 1) & network.is_own)[nodes]], fitting_ends(network, step)
    hits, matches, found = np.zeros(len(paths)), np.zeros(len(paths)), [(np.zeros(0, int),) * 3]
    # In random order, so that a rule whose first conclusions are mostly absent can be dropped.
    for batch, firings in evidence.reasoner.walker.in_batches(paths, nodes[sample(len(nodes), len(nodes))]):
        places, ends = np.divmod(firings.pairs, network.size)
        rows, which = rows_of(firings.weights), firings.weights.indices
        is_link, is_fitting = network.has(step, batch[places], ends)[rows], fits[ends][rows]
        hits += sum_by(which, is_link, len(paths))
        matches += sum_by(which, is_fitting, len(paths))
        is_hopeful = hits + DOUBTED_MATCHES >= LEAST_PATH_SHARE / 4 * matches
        new = is_fitting & ~is_link & is_hopeful[which]
        found.append((batch[places[rows[new]]], ends[rows[new]], which[new]))
    starts, ends, which = map(np.concatenate, zip(*found, strict=True))
    promise = (hits / (matches + DOUBTED_MATCHES))[which]
    return Conclusions(starts, ends, promise).take(promise >= LEAST_PATH_SHARE)


def _by_constants(evidence: Evidence, step: int) -> Conclusions:
    network, rules = evidence.reasoner.network, evidence.constants[step]
    holders = network.trait_holders
    sizes = np.diff(holders.indptr)[rules.traits]
    promise = rules.hits / (sizes + DOUBTED_MATCHES)
    strong = np.flatnonzero((promise >= LEAST_CONSTANT_SHARE) & (sizes > rules.hits))
    strong = strong[np.argsort(-promise[strong], kind="stable")]
    strong = strong[np.cumsum(sizes[strong]) <= MOST_CONSTANT_FIRINGS * (network.counts[step >> 1] + SPARE_LINKS)]
    owners, places = entries(holders, rules.traits[strong])
    nodes, ends = holders.indices[places].astype(np.int64), rules.ends[strong[owners]]
    found = Conclusions(*((ends, nodes) if step & 1 else (nodes, ends)), promise[strong[owners]])
    return found.take(nodes != ends)


def most_promising(found: list[Conclusions], starts: int) -> list[Conclusions]:
    """The conclusions down to the promise at which they concern so many start nodes."""
    bests = [np.maximum.reduceat(of.promise, distinct(of.starts)[0]) for of in found if len(of.starts)]
    ranked = np.sort(np.concatenate([np.zeros(0), *bests]))
    return found if len(ranked) <= starts else [of.take(of.promise >= ranked[-starts]) for of in found]
