"""The patterns that the miner searches."""

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.model.schema import Path
from graphmend.graph_schema.model.snapshot import Positions, Snapshot


class Shape(Struct, frozen=True):
    """Two paths of links: from one element (a chain, if `left` is empty) or, if they `meet`, to one node."""

    left: Path
    right: Path
    meet: bool = False

    @property
    def roots(self) -> tuple[str, ...]:
        return (self.left[0].source, self.right[0].source) if self.meet else (self.right[0].source,)


def count_in_snapshot(snapshot: Snapshot, shape: Shape) -> int:
    def tips(path: Path, root: str) -> Positions:
        positions = np.arange(len(snapshot.frames[root]))
        for link in path:
            positions = np.append(snapshot.parents[link], -1)[positions]
        return positions

    left, right = tips(shape.left, shape.roots[0]), tips(shape.right, shape.roots[-1])
    if not shape.meet:
        return int(((left >= 0) & (right >= 0)).sum())
    hubs = len(snapshot.frames[shape.right[-1].target])
    return int(np.bincount(left[left >= 0], minlength=hubs) @ np.bincount(right[right >= 0], minlength=hubs))
