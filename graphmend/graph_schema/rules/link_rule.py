"""Rules that conclude a link: a relationship, a label, or a member of a list."""

from msgspec import Struct

from graphmend.graph_schema.rules.rule import Attribute, Constant, Edge, Entity, Node, Strength

NO_LABEL = ""
"""In a `Node` of these rules' patterns, it matches any node."""


class Equal(Struct, frozen=True):
    left: Attribute | Entity
    right: Attribute | Constant


class Member(Struct, frozen=True):
    """A list holds a value. If the left side is a list too, a premise means some member and a conclusion each."""

    value: Attribute | Constant
    of: Attribute


Condition = Equal | Member


class LinkRule(Struct, frozen=True):
    nodes: tuple[Node, ...]
    """In the order of their variables. Different variables stand for different nodes."""
    edges: tuple[Edge, ...]
    given: tuple[Condition, ...]
    then: Edge | Node | Member


class LinkRuleRecord(Struct, frozen=True):
    rule: LinkRule
    strength: Strength
