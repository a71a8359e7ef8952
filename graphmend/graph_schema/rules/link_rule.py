"""Rules that conclude a link: a relationship, a label, or a member of a list."""

from msgspec import Struct
from msgspec.structs import astuple

from graphmend.graph_schema.rules.rule import Attribute, Constant, Edge, Entity, Node, Origin, Pattern, Strength

NO_LABEL = ""
"""In a `Node` of these rules' patterns, it matches any node."""


class Equal(Struct, frozen=True):
    left: Attribute | Entity
    right: Attribute | Constant


class Member(Struct, frozen=True):
    """A list holds a value, or each member of another list."""

    value: Attribute | Constant
    of: Attribute


class Overlap(Struct, frozen=True):
    """Two lists have a member in common."""

    left: Attribute
    right: Attribute


class Known(Struct, frozen=True):
    of: Attribute


Condition = Equal | Member | Overlap | Known


class LinkRule(Struct, frozen=True):
    nodes: tuple[Node, ...]
    """In the order of their variables."""
    edges: tuple[Edge, ...]
    given: tuple[Condition, ...]
    then: Edge | Node | Member

    @property
    def pattern(self) -> Pattern:
        return Pattern(self.nodes, self.edges)

    @property
    def properties(self) -> set[str]:
        sides = (side for part in (*self.given, self.then) for side in astuple(part))
        return {side.name for side in sides if isinstance(side, Attribute)}

    @property
    def variables(self) -> set[str]:
        """Those that its relationships, conditions and conclusion use."""
        parts = (*self.edges, *self.given, self.then)
        ends = {var for part in parts if isinstance(part, Edge) for var in (part.source, part.target)}
        sides = (side for part in parts for side in (part, *astuple(part)))
        return ends | {side.var for side in sides if isinstance(side, Attribute | Entity | Node)}


class LinkRuleRecord(Struct, frozen=True):
    rule: LinkRule
    strength: Strength
    origin: Origin = Origin.MINED
    enabled: bool = True
