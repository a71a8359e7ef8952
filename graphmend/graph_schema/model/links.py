"""What the search for missing links reads, and what it finds. A link is a relationship, a label or a list's member."""

from enum import StrEnum
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct

from graphmend.graph_schema.model.schema import ValueType


class Form(StrEnum):
    RELATIONSHIP = "relationship"
    LABEL = "label"
    MEMBER = "member"
    """One of the values of a list."""
    VALUE = "value"
    """The one value of a property. It is evidence only."""


class Predicate(Struct, frozen=True):
    """The relationships of one type, the labels, or the values of one property. Repeated pairs count once."""

    form: Form
    name: str
    starts: np.ndarray[Any, Any]
    """Places in `LinkGraph.keys`."""
    ends: np.ndarray[Any, Any]
    """For relationships, places in `LinkGraph.keys`. For the other forms, places in `values`."""
    values: list[str] = []
    """Distinct, and as `schema.to_text` spells them."""
    value_type: ValueType = ValueType.TEXT
    is_asked: bool = True
    """Whether to look for its missing links. A foreign key is only evidence, since its blanks are holes."""


class LinkGraph(Struct, frozen=True):
    keys: list[str]
    """What names each node to people. Nodes with different labels may have the same key."""
    predicates: list[Predicate]
    borrowed: list[int] = []
    """In a part of a graph: the nodes that are only evidence, whose own links may not all have been read."""


class LinkCause(StrEnum):
    SURE = "sure"
    UNSURE = "unsure"
    UNTESTED = "untested"
    """Its end may have only so many, and the run read the graph in parts."""
    WRONG_END = "wrong_end"
    """Of an existing relationship: hardly any other of its type has a node with such labels at that end."""
    TOO_MANY = "too_many"
    """Of an existing relationship: its node has more than others may, and this is the least likely."""
    UNSUPPORTED = "unsupported"
    """Of an existing relationship: a rule that accounts for nearly all of its type does not account for it."""


TRIPLES = pl.Schema(
    {
        "predicate": pl.Int64(),  # a place in `LinkGraph.predicates`
        "start_node": pl.Int64(),  # a place in `LinkGraph.keys`
        "end_node": pl.Int64(),  # as in that predicate's `ends`
    }
)

_NAMED = {**TRIPLES, "start": pl.String(), "type": pl.String(), "end": pl.String()}
_EXPLAINED = {
    "rule": pl.String(),  # a `rule_id`, or null where no rule fires
    "source_rule": pl.String(),  # that rule's text
    "path": pl.String(),  # what fired it, such as `(Ann)-[:WROTE]->(Emma)<-[:READ]-(Bo)`
}

LINKS = pl.Schema(
    {
        **_NAMED,
        "status": pl.String(),  # `applied` if sure enough, or else `suggested`
        "confidence": pl.Float64(),
        "cause": pl.String(),
        **_EXPLAINED,
    }
)
"""The links that a graph seems to lack, the surest first."""

DOUBTED_LINKS = pl.Schema({**_NAMED, "doubt": pl.Float64(), "cause": pl.String(), **_EXPLAINED})
"""Relationships that the graph has and the rules speak against, with the chance that each is wrong."""

LINK_QUESTIONS = pl.Schema({"start": pl.String(), "type": pl.String(), "end": pl.String()})
"""Keys or values, and a predicate's name. One end may be null."""

LINK_ANSWERS = pl.Schema({"question": pl.Int64(), **_NAMED, "confidence": pl.Float64(), **_EXPLAINED})
"""By question, counted from 1, and the best first. A whole triple that the graph has gets the confidence 1."""
