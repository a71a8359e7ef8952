"""Mined paths and traits as rules of the language, and the walks that fire them as text."""

import polars as pl

from graphmend.graph_schema.model.links import Form, Predicate
from graphmend.graph_schema.model.schema import ValueType
from graphmend.graph_schema.rules.link_rule import NO_LABEL, Condition, Equal, Known, LinkRule, Member, Overlap
from graphmend.graph_schema.rules.rule import Attribute, Constant, Edge, Entity, Node
from graphmend.rule_miner.links.network import Network

START, END, BETWEEN = "x", "y", ("a", "b")


class Speller:
    def __init__(self, network: Network) -> None:
        self._network = network

    def path_rule(self, predicate: int, steps: list[int]) -> LinkRule:
        names = [START, *BETWEEN[: len(steps) - 1], END]
        edges: list[Edge] = []
        given: list[Condition] = []
        for place, step in enumerate(steps):
            own = self._predicate(step)
            if own.form is Form.RELATIONSHIP:
                edges.append(self._edge(step, names[place], names[place + 1]))
            elif step & 1:  # back from a value, which the step before has led to
                sides = Attribute(names[place - 1], own.name), Attribute(names[place + 1], own.name)
                given.append(Overlap(*sides) if own.form is Form.MEMBER else Equal(*sides))
        concluded = self._predicate(2 * predicate)
        if concluded.form is Form.RELATIONSHIP:
            return _rule({}, edges, given, Edge(START, concluded.name, END))
        return _rule({}, edges, given, Member(Attribute(names[-2], concluded.name), Attribute(START, concluded.name)))

    def constant_rule(self, step: int, trait: int, end: int) -> LinkRule:
        """Whatever has the trait has the step to this end."""
        network, labels = self._network, dict[str, str]()
        holder, other = (END, START) if step & 1 else (START, END)
        concluded, held = self._predicate(step), self._predicate(trait_step := int(network.trait_steps[trait]))
        target = int(network.group_nodes[trait]) if trait < len(network.groups) else None
        edges: list[Edge] = []
        given: list[Condition] = []
        if held.form is Form.RELATIONSHIP:
            neighbour = other if target == end else BETWEEN[0]
            edges.append(self._edge(trait_step, holder, neighbour))
            given += [] if target in (None, end) else [self._identity(neighbour, target, labels)]
        elif target is None:
            given += [] if held.form is Form.LABEL else [Known(Attribute(holder, held.name))]
        elif held.form is Form.LABEL:
            labels[holder] = network.names[target]
        else:
            attribute, value = Attribute(holder, held.name), self._constant(held, target)
            given.append(Member(value, attribute) if held.form is Form.MEMBER else Equal(attribute, value))
        if concluded.form is Form.RELATIONSHIP:
            given.append(self._identity(other, end, labels))
            return _rule(labels, edges, given, Edge(START, concluded.name, END))
        if concluded.form is Form.LABEL:
            return _rule(labels, edges, given, Node(START, network.names[end]))
        return _rule(labels, edges, given, Member(self._constant(concluded, end), Attribute(START, concluded.name)))

    def walk(self, steps: list[int], nodes: list[int]) -> str:
        """Such as `(Ann)-[:WROTE]->(Emma)<-[:READ]-(Bo)`. A value stands as a node, with its property as the type."""
        text = f"({self._network.names[nodes[0]]})"
        for step, node in zip(steps, nodes[1:], strict=True):
            own, name = self._predicate(step), self._network.names[node]
            if own.form is Form.LABEL:
                return f"{text[:-1]}:{name})"
            text += f"<-[:{own.name}]-({name})" if step & 1 else f"-[:{own.name}]->({name})"
        return text

    def trait(self, trait: int, holder: int) -> str:
        network, step = self._network, int(self._network.trait_steps[trait])
        if trait < len(network.groups):
            return self.walk([step], [holder, int(network.group_nodes[trait])])
        return self.walk([step], [holder, int(network.fan(step, holder)[0])])

    def _predicate(self, step: int) -> Predicate:
        return self._network.graph.predicates[step >> 1]

    def _edge(self, step: int, before: str, after: str) -> Edge:
        name = self._predicate(step).name
        return Edge(after, name, before) if step & 1 else Edge(before, name, after)

    def _identity(self, var: str, node: int, labels: dict[str, str]) -> Equal:
        """A key is unique only within a label."""
        own = self._network.labels
        if own.indptr[node] < own.indptr[node + 1]:
            labels[var] = self._network.names[int(own.indices[own.indptr[node]])]
        return Equal(Entity(var), Constant(self._network.names[node]))

    def _constant(self, predicate: Predicate, node: int) -> Constant:
        text = self._network.names[node]
        value = text if predicate.value_type is ValueType.TEXT else predicate.value_type.from_text(pl.Series([text]))[0]
        return Constant(text if value is None or str(value) in ("nan", "inf", "-inf") else value)


def _rule(labels: dict[str, str], edges: list[Edge], given: list[Condition], then: Edge | Node | Member) -> LinkRule:
    unnamed = LinkRule((), tuple(edges), tuple(given), then)
    nodes = tuple(Node(var, labels.get(var, NO_LABEL)) for var in sorted(unnamed.variables))
    return LinkRule(nodes, unnamed.edges, unnamed.given, then)
