"""What a step never does: lead to a node with other labels, or lead from one node to more than so many."""

import numpy as np

from graphmend.graph_schema.columns.coded import Mask
from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.rule_miner.links.network import Network

LEAST_WITNESSES = 20
"""With fewer nodes that stand at a limit, it may be luck that none goes past it."""
MOST_EXCEPTIONS = 0.01
"""So many nodes or links may break a bound. They are then what is doubted."""
USUAL_SHARE = 0.5
"""A label belongs at an end, however rare it is, if this share of its nodes are there."""
NO_LIMIT = np.iinfo(np.int32).max


def cardinality(network: Network, step: int) -> int:
    """The most links that a node may have. It is a limit only if most nodes stand right at it."""
    sizes = np.sort(network.group_sizes[network.groups_of(step)])
    if len(sizes) < LEAST_WITNESSES:
        return NO_LIMIT
    most = int(sizes[-1 - int(MOST_EXCEPTIONS * len(sizes))])
    return most if (sizes == most).sum() >= max(LEAST_WITNESSES, len(sizes) / 2) else NO_LIMIT


def end_labels(network: Network, step: int) -> Positions:
    """The fewest labels that cover the step's ends, but for exceptions."""
    groups = network.groups_of(step ^ 1)
    labels, links = network.labels[network.group_nodes[groups]], network.group_sizes[groups].astype(float)
    everywhere = np.bincount(network.labels.indices, minlength=network.size)
    here = np.bincount(labels.indices, minlength=network.size)
    is_chosen = (labels.T @ links > MOST_EXCEPTIONS * links.sum()) | (here >= np.maximum(USUAL_SHARE * everywhere, 2))
    uncovered = links * (labels @ is_chosen == 0) * (np.diff(labels.indptr) > 0)
    while uncovered.sum() > MOST_EXCEPTIONS * links.sum():
        is_chosen[(labels.T @ uncovered).argmax()] = True
        uncovered *= labels @ is_chosen == 0
    return np.flatnonzero(is_chosen)


def fitting_ends(network: Network, step: int) -> Mask:
    """The nodes to which the step may lead. One with no label may be anything."""
    predicate = network.graph.predicates[step >> 1]
    fits: Mask = np.zeros(network.size, bool)
    if predicate.form is not Form.RELATIONSHIP and not step & 1:
        fits[network.offsets[step >> 1] :][: len(predicate.values)] = True
        return fits
    fits[end_labels(network, step)] = True
    fits[:] = (network.labels @ fits > 0) | (np.diff(network.labels.indptr) == 0)
    fits[len(network.graph.keys) :] = False
    return fits


def open_ends(network: Network, step: int) -> Mask:
    """The nodes to which the step may lead once more."""
    is_open, groups = fitting_ends(network, step), network.groups_of(step ^ 1)
    is_open[network.group_nodes[groups][network.group_sizes[groups] >= cardinality(network, step ^ 1)]] = False
    return is_open & network.is_own if step & 1 else is_open
