"""Votes from the rows that agree with a row on one to three terms."""

from collections.abc import Iterator
from typing import TypeVar

import numpy as np

from graphmend.graph_schema.columns.coded import Column, Floats, count_in, group_ids, sample
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.phrases import with_and
from graphmend.imputer.context import Context
from graphmend.imputer.features.relevance import group_terms
from graphmend.imputer.proposers.evidence.dependencies import Rulebook
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes, tally
from graphmend.rule_miner.patterns.terms import Term, agreement_rule

MOST_ROWS = 20_000
"""The search counts them again for each key that it tries."""
SINGLES, PAIRS, TRIPLES = 10, 6, 2
"""The keys of each length that are kept. Longer ones seldom find a row that agrees."""
SEEDS = 5
"""The best single terms, each of which is tried with each of the `PARTNERS`."""
PARTNERS = 30
"""With `SEEDS`, it bounds the pairs that are counted."""
FEW_CELLS = 200
"""With this many rows for each cell, it pays to first leave out those that share no value with a cell."""
Key = tuple[Term, ...]
T = TypeVar("T")
FURTHER_SEEDS = 2
"""The terms that are best alone also seed pairs, and as many of the best pairs seed triples."""
GOOD_ENOUGH = 0.9
"""A key whose groups agree this well leaves little for a longer one."""
RIVALS = 3
"""A longer key must help where this many of the best single terms do not."""
SECOND_OPINION = 0.3
"""A key that repeats another still helps where the other's cell is blank, so this much of its own gain counts."""


class GroupSource(Source, frozen=True):
    key: Key

    def votes(self, view: View) -> Votes:
        graph, rows = view.graph, np.arange(view.graph.size(self.field.label))
        for term in self.key if len(view.cells) * FEW_CELLS < len(rows) else ():
            codes, domain = term.column(graph, rows)
            is_shared = np.zeros(len(domain) + 1, bool)
            is_shared[term.column(graph, view.cells).codes] = True
            rows = rows[is_shared[codes]]
        groups = group_ids([term.column(graph, rows).codes for term in self.key], len(rows))
        asking, donors = groups[np.searchsorted(rows, view.cells)], rows if self.key else np.full(len(rows), -1)
        return tally(asking, groups, graph.column(self.field).take(rows), donors, self.field.label)


def commonest(field: Field) -> Source:
    return GroupSource(Voter("how common the value is in its column"), field, ())


def group_sources(context: Context, field: Field, rulebook: Rulebook) -> Iterator[Source]:
    for key in context.once(("groups", field), lambda: best_keys(context, field, context.graph.column(field))):
        if agreement_rule(context.schema, key, Term.own(field)) not in rulebook.stored:
            voter = Voter(f"rows with the same {with_and(list(map(str, key)))}", counts_rows=True)
            yield GroupSource(voter, field, key)


def best_keys(context: Context, field: Field, column: Column) -> list[Key]:
    """Grow keys from the best smaller ones, and prefer keys that help where those chosen before them do not."""
    known = np.flatnonzero(column.known)
    rows = known[sample(len(known), MOST_ROWS)]
    values = column.codes[rows]
    codes = {term: term.column(context.graph, rows).codes for term in group_terms(context, field)}
    chance = (count_in(values, values) - 1) / len(values)

    def merits(key: Key) -> Floats:
        """The share of each row's group that has the row's value, drawn towards chance in a small group."""
        groups = group_ids([codes[term] for term in key], len(rows))
        alike = group_ids([groups, values], len(rows))
        return np.where(
            groups < 0, chance, (count_in(alike, alike) - 1 + chance) / np.maximum(count_in(groups, groups), 1)
        )

    singles: dict[Key, Floats] = {(term,): merits((term,)) for term in codes}
    ranked = sorted(singles, key=lambda key: -singles[key].mean())
    chosen = complementary(singles, chance, SINGLES)
    partners = sorted(ranked, key=lambda key: bool(key[0].path or key[0].part))[:PARTNERS]
    seeds, best = list(dict.fromkeys([*chosen[:SEEDS], *ranked[:FURTHER_SEEDS]])), singles
    for most in (PAIRS, TRIPLES):
        if not seeds or max(best[seed].mean() for seed in seeds) > GOOD_ENOUGH:
            break
        order = list(codes).index
        keys = {
            tuple(sorted({*s, *p}, key=order)) for s in seeds for p in partners if all(t.field != p[0].field for t in s)
        }
        best = {key: merits(key) for key in sorted(keys, key=lambda key: [*map(order, key)])}
        seeds = complementary(
            best, np.max([singles[key] for key in chosen[:RIVALS] if key in singles] or [chance], axis=0), most
        )
        chosen, seeds = chosen + seeds, seeds[:FURTHER_SEEDS]
    return chosen


def complementary(merits: dict[T, Floats], start: Floats, most: int, second_opinion: float = SECOND_OPINION) -> list[T]:
    """Those that add most to the best merit so far, row by row, beginning from `start`. shapes: (rows,)"""
    keys = list(merits)
    if not keys:
        return []
    table, reached = np.array(list(merits.values()), np.float32), start.astype(np.float32)
    chosen: list[int] = []
    own_gain = table.mean(axis=1) - start.mean()
    for _ in range(min(most, len(keys))):
        gains = np.maximum(table - reached, 0).mean(axis=1) + second_opinion * own_gain
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        reached = np.maximum(reached, table[chosen[-1]])
    return [keys[index] for index in chosen]
