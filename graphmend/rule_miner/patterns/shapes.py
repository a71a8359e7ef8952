"""Finding the patterns that are worth searching."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

from graphmend.graph_schema.model.schema import Path, Schema
from graphmend.graph_schema.model.shape import Shape

MOST_LINKS = 3
"""The patterns multiply with each further relationship, and seldom hold."""
LEAST_MATCHES = 5
"""Any rule holds in fewer matches by chance."""


def frequent_shapes(schema: Schema, count: Callable[[Shape], int]) -> list[Shape]:
    """The shapes of up to three relationships that have enough matches. Only frequent paths are extended."""
    paths: list[Path] = []
    level: list[Path] = [(link,) for link in schema.links]
    while level:
        level = [
            path for path in level if relationships(path) <= MOST_LINKS and count(Shape((), path)) >= LEAST_MATCHES
        ]
        paths += level
        level = [(*path, link) for path in level for link in schema.links_from(path[-1].target)]
    combined = list(_combinations(paths))
    return [Shape((), path) for path in paths] + [s for s in _distinct(combined) if count(s) >= LEAST_MATCHES]


def chains(shapes: Sequence[Shape], root: str, longest: int = MOST_LINKS) -> list[Path]:
    return [
        shape.right for shape in shapes if not shape.left and shape.roots == (root,) and len(shape.right) <= longest
    ]


def relationships(*paths: Path) -> float:
    """An end of a many-to-many relationship is half of one."""
    return sum(1 if link.columns else 1 / 2 for path in paths for link in path)


def _combinations(paths: list[Path]) -> Iterator[Shape]:
    """Two paths are compared when both are short, or when they end at nodes of one label."""
    for left, right in product(paths, repeat=2):
        size, same_end = relationships(left, right), left[-1].target == right[-1].target
        if size > MOST_LINKS:
            continue
        if left[0].source == right[0].source and left[0] != right[0] and (same_end or size <= 2):
            yield Shape(left, right)
        # Two rows of one table that take the same path are found by the search for equalities.
        if same_end and (left[-1] != right[-1]) and size <= (2 if left[0].source == right[0].source else MOST_LINKS):
            yield Shape(left, right, meet=True)


def _distinct(shapes: list[Shape]) -> list[Shape]:
    """Merge isomorphic shapes."""
    if not shapes:
        return []
    import networkx as nx  # slow to import, and a single table has no use for it

    def fingerprint(shape: Shape) -> str:
        """Weisfeiler-Lehman hashes tell any two trees apart."""
        tree = nx.Graph()
        for side, path in enumerate((shape.left, shape.right)):
            nodes = [(side, depth) for depth in range(len(path) + 1)]
            nodes[-1 if shape.meet else 0] = (-1, -1)
            for link, source, target in zip(path, nodes, nodes[1:], strict=False):
                middle = (source, target)  # it keeps the link's direction
                tree.add_edge(source, middle, link=ascii((link.source, link.type)))
                tree.add_edge(middle, target, link="")
        return str(nx.weisfeiler_lehman_graph_hash(tree, edge_attr="link"))

    by_fingerprint: dict[str, Shape] = {}
    for shape in shapes:
        by_fingerprint.setdefault(fingerprint(shape), shape)
    return list(by_fingerprint.values())
