"""Whether the nodes that resemble this one have this end, by their embeddings.

An embedding's score sums up all of a node's links. This asks the few most alike, as in Khandelwal et al.,
"Generalization through Memorization: Nearest Neighbor Language Models", ICLR 2020.
"""

import numpy as np

from graphmend.graph_schema.columns.coded import Floats
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.rule_miner.links.network import Network, find

BROAD, SHARP = 8, 30
"""A voter's weight is e to this times its cosine. The first hears a few dozen voters, and the second about one."""


def likeness(network: Network, directions: Floats, step: int, nodes: Positions, ends: Positions) -> list[Floats]:
    """For each pair, the end's share of both votes, and the mean and the greatest likeness of the nodes that have it.

    `directions` are the embeddings at length 1.
    """
    voters = network.sources(step)
    (asking, places), (offered, columns) = (np.unique(side, return_inverse=True) for side in (nodes, ends))
    holders = network.fans[network.groups_of(step)][:, offered].T.tocsr()
    cosines = np.maximum(directions[voters] @ directions[asking].T, 0)  # shape: (voters, asking)
    itself = find(asking, voters)
    cosines[itself[itself >= 0], np.flatnonzero(itself >= 0)] = 0
    shares, votes = [], []
    for sharpness in (BROAD, SHARP):
        weights = np.exp(sharpness * cosines)
        votes.append((holders @ weights)[columns, places] + 1e-3)
        shares.append(np.log(votes[-1] / (weights.sum(axis=0)[places] + 1)))
    mean = votes[0] / (np.diff(holders.indptr)[columns] + 0.01)
    return [*shares, np.log(mean) / BROAD, np.log(votes[1]) / SHARP]
