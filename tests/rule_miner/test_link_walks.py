import itertools

import numpy as np
import pytest

from graphmend.rule_miner.links.bounds import NO_LIMIT, cardinality, fitting_ends
from graphmend.rule_miner.links.network import Network
from graphmend.rule_miner.links.walks import NO_STEP, Walker
from tests.support.link_graphs import link_graph, society


@pytest.mark.parametrize("seed", range(4))
def test_paths_fire_exactly_where_a_walk_through_different_nodes_exists(seed):
    random = np.random.default_rng(seed)
    triples = {(f"n{a}", "AB"[b % 2], f"n{c}") for a, b, c in random.integers(7, size=(24, 3))}
    network = Network(link_graph(triples))
    links = {(2 * p + way, *(s, e)[:: 1 - 2 * way]) for p, s, e in network.facts.tolist() for way in (0, 1)}
    paths = [path for length in (1, 2, 3) for path in itertools.product(range(4), repeat=length)]
    walks = {
        (path, nodes)
        for path in paths
        for nodes in itertools.permutations(range(network.size), len(path) + 1)
        if all(link in links for link in zip(path, nodes, nodes[1:], strict=False))
    }
    walker, fired = Walker(network), set()
    padded = np.array([[*path, NO_STEP, NO_STEP][:3] for path in paths])
    for nodes, firings in walker.in_batches(padded, np.arange(network.size)):
        for pair, which in zip(*firings.weights.nonzero(), strict=True):
            place, end = divmod(int(firings.pairs[pair]), network.size)
            fired.add((paths[which], int(nodes[place]), end))
    assert fired == {(path, nodes[0], nodes[-1]) for path, nodes in walks}
    assert all((path, tuple(walker.witness(list(path), start, end))) in walks for path, start, end in fired)


def test_cardinality_and_end_labels_are_learned_despite_an_exception():
    graph = link_graph(society() | {("p0", "WORKS_AT", "b1")})
    network, steps = Network(graph), {p.name: 2 * place for place, p in enumerate(graph.predicates)}
    assert cardinality(network, steps["WORKS_AT"]) == 1
    assert cardinality(network, steps["FRIEND"]) == cardinality(network, steps["WORKS_AT"] + 1) == NO_LIMIT
    assert set(network.names.filter(fitting_ends(network, steps["WORKS_AT"]))) == {f"f{n}" for n in range(7)}
