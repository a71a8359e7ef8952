"""Columns that are blank in the same rows, as all the times of a cancelled flight are."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln, pdtrc

from graphmend.graph_schema.columns.coded import Floats, Mask, count_in
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.questions.determinants import determinants, determines
from graphmend.rule_miner.patterns.terms import Term

BY_CHANCE = 0.005
"""For all the columns, or all the rows, that are tested."""
ODDS_RATIO = 2.0
"""From here on, most rows that lack both columns do so for a common cause."""
SELDOM_BLANK = 0.2
"""Only such columns count towards a row that lacks most of its cells."""


class Together(NamedTuple):
    rows: Mask
    """Those that lack one of the other columns, whether or not they lack this one too."""
    others: list[Field]


class _Blanks(NamedTuple):
    fields: list[Field]
    cells: sparse.csr_array
    """Shape: rows by fields."""


def blank_together(context: Context, field: Field, is_blank: Mask, is_open: Mask) -> Together:
    """The other columns that the open blanks' rows lack more often than chance gives."""
    fields, cells = context.once(("blank cells", field.label), lambda: _blanks_of(context, field.label))
    rows, is_known = np.flatnonzero(is_blank & is_open), is_open & ~is_blank
    is_other = np.array([other != field for other in fields])
    theirs, with_known, known = cells[rows], is_known.astype(np.int32) @ cells, int(is_known.sum())
    both = theirs.sum(axis=0)
    is_closer = both * (known - with_known) > ODDS_RATIO * with_known * (len(rows) - both)
    chance = _fisher_chance(both, len(rows), with_known, known)
    is_usually_known = with_known <= known / 2
    goes_along = is_other & is_closer & is_usually_known & (both > 1) & (chance < BY_CHANCE / len(fields))
    is_together = theirs @ goes_along.astype(np.int32) > 0
    # One row that lacks most of its cells shows in no pair of columns.
    is_rare = is_other & (with_known < SELDOM_BLANK * known) & ~goes_along
    lacking, usual = theirs @ is_rare.astype(np.int32), ((with_known[is_rare] + 1) / (known + 1)).sum()
    is_bare = (lacking > 1) & (pdtrc(lacking - 1, usual) < BY_CHANCE / max(len(rows), 1)) & ~is_together
    found = is_open & (cells @ goes_along.astype(np.int32) > 0)
    found[rows[is_bare]] = True
    goes_along |= is_rare & (is_bare.astype(np.int32) @ theirs > 0)
    return Together(found, [fields[place] for place in np.argsort(-both, kind="stable") if goes_along[place]])


def given_by_agreement(context: Context, field: Field, together: Together) -> tuple[Mask, Term | None]:
    """The rows for which others that agree on one known value give all that they lack, and that value's term.

    A postcode gives a town and a state. A zone gives the carrier of an order that never left, but not its date.
    """
    is_given, giving = np.zeros_like(together.rows), None
    rows = np.flatnonzero(together.rows & ~context.graph.column(field).known)
    for term in determinants(context, field) if len(rows) else ():
        has_all = np.all([_is_known_or_given(context, of, term, rows) for of in (field, *together.others)], axis=0)
        is_given[rows[has_all]] = True
        giving = giving or (term if has_all.any() else None)
    return is_given, giving


def _is_known_or_given(context: Context, field: Field, term: Term, rows: Positions) -> Mask:
    """An amount that follows from an amount, or a date from a date, does so by a formula."""
    own, theirs, is_known = context.profile[field], context.profile[term.field], context.graph.column(field).known
    is_formula = (own.is_continuous and theirs.is_continuous) or (own.type.is_time and theirs.type.is_time)
    if is_formula or term.depends_on(field) or not determines(context, term, field):
        return is_known[rows]
    donors = term.column(context.graph, np.flatnonzero(is_known)).codes
    return is_known[rows] | (count_in(term.column(context.graph, rows).codes, donors) > 0)


def _blanks_of(context: Context, label: str) -> _Blanks:
    fields = [Field(label, name) for name in context.schema.tables[label].properties]
    rows = [np.flatnonzero(context.graph.snapshot.blanks(field)) for field in fields]
    starts = np.cumsum([0, *map(len, rows)])
    shape = context.graph.size(label), len(fields)
    return _Blanks(
        fields, sparse.csc_array((np.ones(starts[-1], np.int32), np.concatenate(rows), starts), shape).tocsr()
    )


def _fisher_chance(both: Positions, blank: int, with_known: Positions, known: int) -> Floats:
    """The chance of just these counts in Fisher's exact test. Far out in the tail it is close to the whole tail's."""

    def log_ways(size: int, chosen: Positions) -> Floats:
        return np.asarray(gammaln(size + 1) - gammaln(chosen + 1) - gammaln(size - chosen + 1))

    return np.exp(log_ways(blank, both) + log_ways(known, with_known) - log_ways(blank + known, both + with_known))
