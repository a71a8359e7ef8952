"""Votes from the nodes whose children are like a node's own: a player's role shows in the squads that list them."""

from collections.abc import Iterator

import numpy as np

from graphmend.graph_schema.columns.coded import distinct, follow, sample
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.schema import Field, Link
from graphmend.imputer.context import Context
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.evidence.words import votes_by_traits
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes
from graphmend.rule_miner.patterns.terms import Term, terms_at

MOST_CHILDREN = 60_000
"""Each round of trials reads them again."""
MOST_SOURCES = 6
"""Each is tried on every round."""


class ChildSource(Source, frozen=True):
    link: Link
    term: Term

    def votes(self, view: View) -> Votes:
        graph, size = view.graph, view.graph.size(self.link.source)
        children = np.arange(size) if size <= MOST_CHILDREN else sample(size, MOST_CHILDREN)
        parents, values = graph.walk(children, (self.link,)), self.term.column(graph, children)
        width = len(values.domain)
        pairs = (parents * width + values.codes)[(parents >= 0) & values.known]
        parents, traits = np.divmod(pairs[distinct(pairs)[0]], width)
        index = np.full(graph.size(self.field.label), -1)
        index[view.cells] = np.arange(len(view.cells))
        askers = follow(index, parents)
        return votes_by_traits(view, self.field, (askers[askers >= 0], traits[askers >= 0]), (parents, traits))


def child_sources(context: Context, field: Field) -> Iterator[Source]:
    """The children's categories with the fewest values, which many nodes share."""
    options = [
        (link, term)
        for link in context.schema.links
        if link.target == field.label != link.source
        for term in terms_at(context.schema, context.profile, link.source)
        if context.profile[term.field].kind is Kind.CATEGORY
        and term.name not in link.columns
        and context.profile[term.field].distinct > 1
    ]
    options.sort(key=lambda option: context.profile[option[1].field].distinct / context.graph.size(option[0].source))
    for link, term in options[:MOST_SOURCES]:
        yield ChildSource(Voter(f"rows whose linked {link.source} have the same {term}"), field, link, term)
