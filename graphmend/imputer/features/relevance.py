"""Choosing among the columns of a wide table, so that a property costs no more than in a narrow one."""

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, sample
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.features.matrix import feature_terms
from graphmend.rule_miner.patterns.shapes import chains
from graphmend.rule_miner.patterns.terms import Term, grouping_terms
from graphmend.rule_miner.search.equalities import distinct_terms

WIDE = 64
"""Up to this many columns, reading them all costs less than choosing."""
KEPT = 32
"""Few properties follow from more columns than this."""
ROWS = 2_000
"""Enough to fill a table of `BINS` by `BINS`."""
BINS = 6
"""Enough to show a curve, and few enough that each pair of bins has rows."""
TERMS_PER_COLUMN = 3
"""A column groups rows by its parts too, such as its first letters."""


def relevant_terms(context: Context, fields: list[Field], without: Field | None = None) -> list[Term]:
    """`feature_terms`. Where there are many, those that go most closely with any of the properties."""
    terms = feature_terms(context, fields[0].label, without)
    return _closest(context, fields, terms) if len(terms) > WIDE else terms


def group_terms(context: Context, without: Field) -> list[Term]:
    """The terms that can group a property's rows while the property itself is unknown."""
    label, paths = without.label, chains(context.shapes, without.label, 2)
    every = context.once(
        ("terms", label),
        lambda: distinct_terms(context.search, grouping_terms(context.schema, context.profile, label, paths)),
    )
    terms = [term for term in every if not term.depends_on(without)]
    if len(terms) <= TERMS_PER_COLUMN * WIDE:
        return terms
    # Bins say nothing about a category of many values, which makes the finest groups.
    closest = context.once(("closest", without), lambda: set(_closest(context, [without], terms)))
    return [term for term in terms if term in closest or _is_fine(context, term)]


def _is_fine(context: Context, term: Term) -> bool:
    return context.profile[term.field].distinct > KEPT and not context.profile[term.field].kind.is_quantity


def _closest(context: Context, fields: list[Field], terms: list[Term]) -> list[Term]:
    theirs = np.column_stack([_bins(context, term) for term in terms])
    merits = np.max([_dependence(_bins(context, Term.own(field)), theirs) for field in fields], axis=0)
    return [terms[place] for place in np.sort(np.argsort(-merits, kind="stable")[:KEPT])]


def _bins(context: Context, term: Term) -> Positions:
    """Of sampled rows: ranges of about equal size, with the blanks in the last bin."""

    def binned() -> Positions:
        codes = term.column(context.graph, sample(context.graph.size(term.root), ROWS)).codes
        known = np.sort(codes[codes >= 0])
        middles = np.searchsorted(known, codes) + np.searchsorted(known, codes, "right")
        return np.where(codes < 0, BINS, BINS * middles // (2 * len(known) + 1))

    return context.once(("bins", term), binned)


def _dependence(own: Positions, theirs: Positions) -> Floats:
    """The chi-squared statistic against each column, over the rows where both are known."""
    size, width = BINS + 1, theirs.shape[1]
    cells = (np.arange(width) * size + theirs) * size + own[:, None]
    counts = np.bincount(cells.ravel(), minlength=width * size**2).reshape(width, size, size)[:, :BINS, :BINS]
    expected = counts.sum(1, keepdims=True) * counts.sum(2, keepdims=True) / (counts.sum((1, 2), keepdims=True) + 1e-9)
    return np.asarray(((counts - expected) ** 2 / (expected + 1)).sum(axis=(1, 2)))
