"""The patterns that the miner searches."""

from msgspec import Struct

from graphmend.graph_schema.model.schema import Path


class Shape(Struct, frozen=True):
    """Two paths of links: from one element (a chain, if `left` is empty) or, if they `meet`, to one node."""

    left: Path
    right: Path
    meet: bool = False

    @property
    def roots(self) -> tuple[str, ...]:
        return (self.left[0].source, self.right[0].source) if self.meet else (self.right[0].source,)
