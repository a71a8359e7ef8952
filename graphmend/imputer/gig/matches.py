"""The pseudo-relational table: each row's nearest matches under the rules' left sides.

A vote counts all matches alike. Here each is kept apart, so the transformer can tell the last race from one years ago.
"""

from itertools import product

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Column, Domain, Floats, follow, group_ids, ranks_within, sample
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.phrases import with_and
from graphmend.imputer.context import Context
from graphmend.imputer.features.places import nearest, points
from graphmend.imputer.features.relevance import group_terms, relevant_terms
from graphmend.imputer.proposers.evidence.groups import Key, complementary
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.patterns.terms import Term

NEIGHBOURHOODS, MATCHES_EACH = 6, 4
"""Their product is most of the transformer's input, and so of its time."""
STEPS = np.array([-2, -1, 1, 2])
"""The numbers that lie so many ranks from a match's are candidates too."""
SEARCHED_ROWS, SEARCHED_RUN = 6_000, 1_500
"""The search sorts so many rows for each left side that it tries. It takes them in runs, which keeps their order."""
SEEDS, PARTNERS, MOST_ORDERS = 3, 10, 10
"""The best keys are tried with so many further terms, and along so many numbers."""
SECOND_OPINION = 0.02
"""Places in the input are few, so a rule that repeats another is worth next to nothing."""
NEAR_MISS, NEAR_RANKS = 0.5, 2
"""A number next to the right one is worth this much, and that falls by e over so many further values."""


class Neighbourhood(Struct, frozen=True):
    """A left side: the rows that agree on `key`, and are nearest in `along`, on the globe, or else in the file."""

    key: Key
    along: Term | None = None
    point: tuple[Term, Term] | None = None
    skipped: int = 0
    """Of the nearest places, so many belong to an earlier neighbourhood."""

    def __str__(self) -> str:
        if self.point:
            return "places further off" if self.skipped else "the closest places"
        same = f" with the same {with_and(list(map(str, self.key)))}" if self.key else ""
        return f"the rows{same} that are nearest in {self.along or 'the file'}"

    @property
    def terms(self) -> list[Term]:
        return [*self.key, *([self.along] if self.along else []), *(self.point or ())]

    def matches(self, view: View) -> Positions:
        """Rows whose value is known, the nearer ones first, or -1. shape: (cells, MATCHES_EACH)"""
        donors = np.flatnonzero(view.graph.column(view.field).known)
        if self.point:
            asked, found, _ = nearest(view.graph, self.point, view.cells, donors)
            matches, places = np.full((len(view.cells), MATCHES_EACH), -1), ranks_within(asked) - self.skipped
            fits = (places >= 0) & (places < MATCHES_EACH)
            matches[asked[fits], places[fits]] = found[fits]
            return matches
        groups, places = self.places(view.graph, np.arange(view.graph.size(view.field.label)))
        donors = donors[groups[donors] >= 0]
        donors = donors[np.argsort(places[donors], kind="stable")]
        turns = np.arange(MATCHES_EACH)
        at = np.searchsorted(places[donors], places[view.cells])[:, None] + np.where(turns % 2, turns, -turns - 1) // 2
        matches = follow(donors, np.where(at < len(donors), at.clip(min=-1), -1))
        own = groups[view.cells, None]
        return np.where((follow(groups, matches) == own) & (own >= 0), matches, -1)

    def places(self, graph: EncodedGraph, rows: Positions) -> tuple[Positions, Positions]:
        """Each row's group, or -1, and a number by which the groups and the rows in them sort."""
        groups = group_ids([term.column(graph, rows).codes for term in self.key], len(rows))
        within = self.along.column(graph, rows).codes if self.along else rows
        return np.where(within < 0, -1, groups), groups * (within.max(initial=0) + 1) + within


def shown_values(view: View) -> Column:
    """The property, coded by the values that the view shows. A hidden cell's own would give it away by its rank."""
    column = view.graph.column(view.field)
    is_shown = np.bincount(column.codes[column.known], minlength=len(column.domain)) > 0
    if is_shown.all():
        return column
    return Column(follow(np.cumsum(is_shown) - 1, column.codes), Domain(column.domain.values.filter(is_shown)))


def neighbourhoods(context: Context, field: Field, exclusive: Key) -> list[Neighbourhood]:
    """The left sides whose nearest matches most often hold the value, or a number close to it."""
    column, described = context.graph.column(field), context.profile[field]
    rows = _runs_of(np.flatnonzero(column.known))
    values, is_ordered = column.codes[rows], described.type.is_number or described.type.is_time

    def closeness(apart: Positions) -> Floats:
        return np.where(apart == 0, 1, is_ordered * NEAR_MISS * np.exp((1 - np.abs(apart)) / NEAR_RANKS))

    chance = np.full(len(rows), closeness(values - values[sample(len(rows), len(rows))]).mean())

    def merits(of: Neighbourhood) -> Floats:
        groups, places = of.places(context.graph, rows)
        order, found = np.argsort(places, kind="stable"), np.empty(len(rows))
        is_pair = (np.diff(groups[order]) == 0) & (groups[order[1:]] >= 0)
        close = np.pad(np.where(is_pair, closeness(np.diff(values[order])), 0), 1)
        pairs = np.pad(is_pair.astype(float), 1)
        found[order] = (close[1:] + close[:-1] + chance / 2) / (pairs[1:] + pairs[:-1] + 1 / 2)
        return found

    numbers = [t for t in relevant_terms(context, [field], field) if _is_an_order(context, t)][:MOST_ORDERS]
    # Where the rows' order means nothing, a row's matches must not depend on its place.
    usual: list[Term | None] = [*numbers[:1]] if context.settings.independent_rows else [None]
    keys = [(), *((term,) for term in group_terms(context, field))]
    tried = {of: merits(of) for of in (Neighbourhood(key, along) for key, along in product(keys, usual))}
    partners = [of.key for of in complementary(tried, chance, PARTNERS, SECOND_OPINION)]
    seeds = list(dict.fromkeys([*partners[:SEEDS], exclusive, ()]))
    pairs = dict.fromkeys(tuple(sorted({*seed, *other}, key=str)) for seed, other in product(seeds, partners))
    further = (Neighbourhood(key, along) for key, along in [*product(pairs, usual), *product(seeds, numbers)])
    tried |= {of: merits(of) for of in further if of not in tried}
    places = [Neighbourhood((), None, at, n) for at in points(context, field)[:1] for n in (0, MATCHES_EACH)]
    # Within an exclusive group no match has the value, but one may be next to it, as a team's two cars are.
    rivals = {of: tried.pop(of) for of in list(tried) if exclusive and {*exclusive} < {*of.key}}
    chosen = places + complementary(rivals, chance, 1)
    return chosen + complementary(tried, chance, NEIGHBOURHOODS - len(chosen), SECOND_OPINION)


def _is_an_order(context: Context, term: Term) -> bool:
    described = context.profile[term.field]
    return described.distinct > 2 and (described.kind.is_quantity or described.type.is_time)


def _runs_of(rows: Positions) -> Positions:
    if len(rows) <= SEARCHED_ROWS:
        return rows
    starts = np.linspace(0, len(rows) - SEARCHED_RUN, SEARCHED_ROWS // SEARCHED_RUN).astype(int)
    return np.concatenate([rows[start : start + SEARCHED_RUN] for start in starts])
