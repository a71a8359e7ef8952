"""Rules that name the end: whatever has this label, this value or this neighbour is linked to that node."""

import numpy as np

from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.rule_miner.links.network import Matrix, Network, entries, matrix_of, rows_of
from graphmend.rule_miner.links.paths import DOUBTED_MATCHES, LEAST_HITS

LEAST_CONFIDENCE = 0.05
MOST_PAIRS = 200_000
"""Of a trait and a link at one node. A hub with more is left out, as it would take longer than all other nodes."""
NO_RULE = -1


class ConstantRules:
    """Of one step, the most confident last. They are counted among the nodes that have the step.

    That takes one matrix product, so they are found again when they are needed, and never saved.
    """

    def __init__(self, network: Network, step: int) -> None:
        self._network, groups = network, network.groups_of(step)
        traits, fans = network.traits[network.sources(step)], network.fans[groups]
        usual = np.flatnonzero(np.diff(traits.indptr) * network.group_sizes[groups].astype(np.int64) <= MOST_PAIRS)
        traits, fans = traits[usual], fans[usual]
        holders = np.bincount(traits.indices, minlength=traits.shape[1])
        traits.data[holders[traits.indices] < LEAST_HITS] = 0
        traits.eliminate_zeros()
        together = fans.T.tocsr() @ traits
        hits, given, ends = together.data, together.indices.astype(np.int64), rows_of(together)
        confidences = hits / (holders[given] + DOUBTED_MATCHES)
        kept = np.flatnonzero((hits >= LEAST_HITS) & (confidences >= LEAST_CONFIDENCE))
        kept = kept[given[kept] != network.group(step ^ 1, ends[kept])]
        if step & 1 and network.graph.predicates[step >> 1].form is not Form.RELATIONSHIP:
            kept = kept[:0]  # these would be about the traits of labels and values
        kept = kept[np.argsort(confidences[kept], kind="stable")]
        self.traits, self.ends, self.hits = given[kept], ends[kept], hits[kept].astype(np.int64)
        self.matches, self.confidences = holders[self.traits], confidences[kept]
        self._by_trait = matrix_of(self.traits, self.ends, network.traits.shape[::-1], np.arange(len(kept)))
        self._by_end = self._by_trait.T.tocsr()

    def best_from(self, nodes: Positions, places: Positions, ends: Positions) -> Positions:
        """The best rule that links `nodes[places]` to `ends`."""
        traits = self._network.traits
        owners, held = entries(traits, nodes)
        having, found = entries(self._by_trait, traits.indices[held])
        return _best(self._by_trait, owners[having], found, self._by_trait.data[found], len(nodes), places, ends)

    def best_to(self, nodes: Positions, places: Positions, starts: Positions) -> Positions:
        """The best rule that links `starts` to `nodes[places]`."""
        holders = self._network.trait_holders
        owners, naming = entries(self._by_end, nodes)
        having, found = entries(holders, self._by_end.indices[naming])
        return _best(holders, owners[having], found, self._by_end.data[naming][having], len(nodes), places, starts)


def _best(
    matrix: Matrix, owners: Positions, found: Positions, rules: Positions, count: int, places: Positions, to: Positions
) -> Positions:
    wanted, columns = np.unique(to, return_inverse=True)
    column_of = np.full(matrix.shape[1], len(wanted))
    column_of[wanted] = np.arange(len(wanted))
    best = np.full(count * (len(wanted) + 1), NO_RULE)
    np.maximum.at(best, owners * (len(wanted) + 1) + column_of[matrix.indices[found]], rules)
    return np.asarray(best[places * (len(wanted) + 1) + columns])
