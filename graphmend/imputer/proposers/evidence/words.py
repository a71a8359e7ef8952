"""Votes from the rows that share words with a row: "IPA" in a beer's name, or the area code in a number."""

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column, Domain, sample, spread
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes, tally
from graphmend.rule_miner.patterns.terms import Term, terms_at

MOST_COLUMNS = 6
"""Each is tried on every round."""
MOST_DONORS = 30_000
"""Each brings dozens of words to count."""
MOST_WORDS = 24
"""The start of a text tells what it is about."""
FEW_VALUES = 30
"""A column of no more values is a category, whose groups say all that its words would."""
ENDING_LENGTHS = (1, 2, 3)
"""Endings carry much in names."""


class WordSource(Source, frozen=True):
    term: Term

    def votes(self, view: View) -> Votes:
        graph, cells = view.graph, view.cells
        column = graph.column(self.field)
        donors = np.flatnonzero(column.known)
        donors = donors[np.sort(sample(len(donors), MOST_DONORS))] if len(donors) > MOST_DONORS else donors
        (holders, held), (askers, asked) = (words_in(self.term.column(graph, rows)) for rows in (donors, cells))
        return votes_by_traits(view, self.field, (askers, asked.codes), (donors[holders], held.codes))


def votes_by_traits(
    view: View, field: Field, asked: tuple[Positions, Positions], held: tuple[Positions, Positions]
) -> Votes:
    """Rows have many traits each. `asked` pairs them with indices of the view's cells, and `held` with rows."""
    by_trait = tally(asked[1], held[1], view.graph.column(field).take(held[0]), held[0], field.label)
    # A trait counts as far as the rows that have it agree.
    weights = (by_trait.tallies / (by_trait.total + 1)) ** 2
    return tally(
        np.arange(len(view.cells)), asked[0][by_trait.cells], by_trait.values, by_trait.donors, field.label, weights
    )


def text_terms(context: Context, field: Field) -> list[Term]:
    """The row's other texts with many different values, the most varied first."""
    terms = [
        term
        for term in terms_at(context.schema, context.profile, field.label)
        if term.field != field and context.schema.type_of(term.field) is ValueType.TEXT
    ]
    return sorted(terms, key=lambda term: -context.profile[term.field].distinct)


def word_sources(context: Context, field: Field) -> list[Source]:
    terms = [
        t
        for t in text_terms(context, field)
        if context.profile[t.field].distinct > FEW_VALUES and not context.schema.links_through(t.field)
    ]
    return [
        WordSource(Voter(f"rows that share words with this one in {term}"), field, term)
        for term in terms[:MOST_COLUMNS]
    ]


def words_in(column: Column) -> tuple[Positions, Column]:
    """For each word of each cell: the cell's index, and the word."""
    starts, lengths, words = column.domain.remember("words", _split)
    owners, places = spread(starts[column.codes], lengths[column.codes])
    return owners, words.take(places)


def _split(domain: Domain) -> tuple[Positions, Positions, Column]:
    """Words, pairs of words and the text's endings."""
    text = pl.col("text").str.to_lowercase()
    words = text.str.extract_all(r"\p{L}+|\p{N}+").list.head(MOST_WORDS)
    pairs = words.list.eval(pl.element() + " " + pl.element().shift(-1)).list.drop_nulls()
    endings = [text.str.tail(length) + "$" for length in ENDING_LENGTHS]
    lists = domain.values.to_frame("text").select(
        pl.concat_list(words, pairs, *endings).list.unique(maintain_order=True)
    )
    lengths = np.append(lists.to_series().list.len().to_numpy().astype(np.int64), 0)
    return np.cumsum(lengths) - lengths, lengths, Column.of(lists.to_series().explode())
