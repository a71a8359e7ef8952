"""Votes from the nodes that share a linked node, one of its values, a label, or a member of a list."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column, distinct, follow, sample
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.all_facts import all_facts
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import Positions, Snapshot, look_up
from graphmend.imputer.context import Context
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.evidence.words import votes_by_traits
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes
from graphmend.rule_miner.patterns.terms import terms_at

MOST_FACTS = 60_000
"""Each round of trials reads them again."""
MOST_TYPES, MOST_PROPERTIES = 6, 3
"""The commonest types, and for each the properties of the nodes at its other end. Each is tried on every round."""
KIND = ["form", "type", "other_table", "is_incoming"]


class LinkedSource(Source, frozen=True):
    kind: tuple[str, str, str, bool]
    """As `KIND`."""
    property: str | None = None
    """Of the linked node. Without one, that node itself counts."""

    def votes(self, view: View) -> Votes:
        graph, other_table = view.graph, self.kind[2]
        nodes, traits, others = graph.remember(("linked", self.field.label, self.kind), lambda: self._ends(graph))
        if self.property:
            traits = graph.column(Field(other_table, self.property)).take(others).codes
        nodes, traits = nodes[traits >= 0], traits[traits >= 0]
        first = distinct(nodes * (traits.max(initial=0) + 1) + traits)[0]
        nodes, traits = nodes[first], traits[first]
        index = np.full(graph.size(self.field.label), -1)
        index[view.cells] = np.arange(len(view.cells))
        askers = follow(index, nodes)
        return votes_by_traits(view, self.field, (askers[askers >= 0], traits[askers >= 0]), (nodes, traits))

    def _ends(self, graph: EncodedGraph) -> tuple[Positions, Positions, Positions]:
        """For each fact: the node, a code for the other end, and that end's position if it is another node."""
        label, other_table = self.field.label, self.kind[2]
        around = graph.remember(("facts", label), lambda: _around(graph.snapshot, label))
        facts = around.filter(**dict(zip(KIND, self.kind, strict=True)))
        facts = facts[sample(len(facts), MOST_FACTS)] if len(facts) > MOST_FACTS else facts
        nodes, others = facts["position"].to_numpy(), np.full(len(facts), -1)
        if other_table in graph.schema.tables:
            others = _positions(graph.snapshot, other_table, facts["other"])
        return nodes, Column.of(facts["other"]).codes, np.where((others == nodes) & (other_table == label), -1, others)


def linked_sources(context: Context, field: Field) -> Iterator[Source]:
    """None reads what the property itself makes, since that would show its hidden cells."""
    graph = context.graph
    if context.schema.links_through(field):
        return
    around = graph.remember(("facts", field.label), lambda: _around(graph.snapshot, field.label))
    around = around.filter(~((pl.col("form") == Form.MEMBER.value) & (pl.col("type") == field.name)))
    counts = around.group_by(KIND).agg(pl.col("position").n_unique(), varied=pl.col("other").n_unique() > 1)
    for kind in counts.filter("varied").sort("position", *KIND, descending=True).head(MOST_TYPES).select(KIND).rows():
        form, name, other_table, _ = kind
        shared = {Form.LABEL: "a label", Form.MEMBER: f"a member of {name}"}.get(form, f"a node linked by {name}")
        yield LinkedSource(Voter(f"nodes that share {shared}"), field, kind)
        for other in _telling(context, field, other_table) if other_table in context.schema.tables else ():
            yield LinkedSource(Voter(f"nodes that {name} links to one with the same {other}"), field, kind, other)


def _telling(context: Context, field: Field, label: str) -> list[str]:
    """A property of the same name first, and then the categories with the most values."""
    described = {term.name: context.profile[term.field] for term in terms_at(context.schema, context.profile, label)}
    names = [
        name for name, of in described.items() if of.distinct > 1 and (of.kind is Kind.CATEGORY or name == field.name)
    ]
    return sorted(names, key=lambda name: (name != field.name, -described[name].distinct))[:MOST_PROPERTIES]


def _around(snapshot: Snapshot, label: str) -> pl.DataFrame:
    """The facts that a table's nodes have a part in: their `KIND`, the node's `position`, and the `other` end."""
    facts, parts = all_facts(snapshot), []
    for own, other in (("start", "end"), ("end", "start")):
        part = facts.filter(pl.col(f"{own}_table") == label)
        part = part.with_columns(position=_positions(snapshot, label, part[own]), other=other)
        parts.append(part.with_columns(other_table=f"{other}_table", is_incoming=own == "end"))
    return pl.concat(parts).filter(pl.col("position") >= 0).select(*KIND, "position", "other")


def _positions(snapshot: Snapshot, label: str, keys: pl.Series) -> Positions:
    if keys.is_empty():
        return np.empty(0, np.int64)
    own = snapshot.values(Field(label, snapshot.schema.tables[label].identity))
    return look_up(keys.to_frame(), to_text(own).to_frame())
