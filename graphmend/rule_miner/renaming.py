"""A rule in the new names of its tables, columns and links."""

from dataclasses import dataclass
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.rules.rule import Attribute, Edge, Node, Relation, Rule


@dataclass(frozen=True)
class NewNames:
    """Each is looked up by the names in `schema`."""

    schema: Schema
    labels: dict[str, str]
    columns: dict[Field, str]
    link_types: dict[tuple[str, str], str]
    """By the source's label and the type."""


def renamed_rule(rule: Rule, names: NewNames) -> Rule:
    labels = {node.var: node.label for node in rule.pattern.nodes}
    for edge in rule.pattern.edges:
        joined = (edge.type, labels[edge.source], labels[edge.target])
        for table in names.schema.tables.values():
            if edge.var and table.relationship and astuple(table.relationship) == joined:
                labels[edge.var] = table.label

    def renamed(part: Any) -> Any:
        match part:
            case Node(label=label):
                return replace(part, label=names.labels.get(label, label))
            case Edge(source=var, type=link_type) | Relation(var=var, type=link_type):
                return replace(part, type=names.link_types.get((labels.get(var, ""), link_type), link_type))
            case Attribute(var=var, name=name):
                return replace(part, name=names.columns.get(Field(labels.get(var, ""), name), name))
            case Struct():
                return type(part)(*map(renamed, astuple(part)))
            case tuple():
                return tuple(map(renamed, part))
        return part

    result: Rule = renamed(rule)
    return result
