"""The ways to sort a table's rows into groups that may say which cells of a column are blank."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Mask, distinct, follow, group_ids, sample
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import CellState, Positions
from graphmend.imputer.context import Context
from graphmend.imputer.features.matrix import feature_terms
from graphmend.imputer.features.relevance import group_terms
from graphmend.imputer.questions.hierarchy import own_key_named_by
from graphmend.rule_miner.patterns.terms import Term

RANGES = 16
"""Of an ordered column. A range then holds fewer rows than the blanks that count as few."""
MOST_COMPARED = 16
"""Columns. Their pairs grow with the square."""
SCREENED_BLANKS = 100
LISTED_VALUES, LONGEST_VALUE = 3, 40
"""In a verdict's evidence, which must fit a line."""


@dataclass(frozen=True)
class Split:
    groups_of: Callable[[Positions], Positions]
    """The group of each of these rows, or -1 for none."""
    sizes: Positions
    condition: Callable[[Positions], str]
    """For some groups, what completes "the rows where ..."."""
    is_by_time: bool = False
    is_by_role: bool = False
    is_ordered: bool = False
    """Whether the groups are numbered along a quantity, so that each has neighbours."""
    parts: tuple["Split", ...] = ()
    """Those that were crossed to make it."""

    def count(self, rows: Positions) -> Positions:
        return np.bincount(self.groups_of(rows) + 1, minlength=len(self.sizes) + 1)[1:]

    @classmethod
    def of_role(cls, has_role: Mask, if_false: str, if_true: str, can_tell: Mask | bool = True) -> "Split":
        groups = np.where(can_tell, has_role, -1).astype(np.int8)
        sizes = np.bincount(groups + 1, minlength=3)[1:]
        conditions = (if_false, if_true)
        return cls(lambda rows: groups[rows].astype(np.int64), sizes, lambda at: conditions[at[0]], is_by_role=True)

    @classmethod
    def of_group(cls, is_inside: Mask, condition: str) -> "Split":
        return cls(lambda rows: is_inside[rows] - 1, np.array([is_inside.sum()]), lambda _: condition)

    def crossed_with(self, other: "Split", rows: Positions) -> "Split":
        """The groups that agree in both. It knows only these `rows`, by their places among them."""
        own, theirs = self.groups_of(rows), other.groups_of(rows)
        crossed = group_ids([own, theirs], len(rows))

        def condition(groups: Positions) -> str:
            inside = np.isin(crossed, groups)
            return f"{self.condition(np.unique(own[inside]))} and {other.condition(np.unique(theirs[inside]))}"

        sizes = np.bincount(crossed + 1, minlength=2)[1:]
        return Split(
            crossed.__getitem__,
            sizes,
            condition,
            self.is_by_time or other.is_by_time,
            self.is_by_role or other.is_by_role,
            parts=(self, other),
        )


def splits_for(context: Context, field: Field, is_blank: Mask) -> Iterator[Split]:
    """The simplest come first, since they win a tie."""
    terms, blanks = group_terms(context, field), np.flatnonzero(is_blank)
    whole = {term.field for term in terms if not term.part and context.profile[term.field].kind is Kind.CATEGORY}
    yield from (by_value(context, term) for term in terms if not (term.part == "left" and term.field in whole))
    for term in feature_terms(context, field.label, without=field):
        described = context.profile[term.field]
        # That a key grows with each new row says nothing about the row.
        if (described.kind.is_quantity or described.type.is_time) and described.distinct > RANGES:
            yield _by_range(context, term, blanks)
    yield from _by_presence(context, field, len(blanks))
    for term in terms:
        if not term.path and not term.part and not context.profile[term.field].is_continuous:
            yield from context.once(("places in group", term), partial(_by_place_in_group, context, term))
    yield from _by_equality(context, field, blanks)
    yield from _by_children(context, field)
    yield from _by_being_named(context, field)


def by_value(context: Context, term: Term) -> Split:
    def made() -> Split:
        codes, domain = term.column(context.graph, np.arange(context.graph.size(term.root)))
        return Split(
            lambda rows: term.column(context.graph, rows).codes,
            np.bincount(codes + 1, minlength=len(domain) + 1)[1:],
            lambda groups: f"{'the ' * bool(term.part)}{term} is {listed(domain.values, groups)}",
            context.profile[term.field].type.is_time,
            is_ordered=context.profile[term.field].kind.is_quantity and not term.part,
        )

    return context.once(("split by value", term), made)


def listed(values: pl.Series, places: Positions) -> str:
    """
    >>> listed(pl.Series(list("abcde")), np.arange(2)), listed(pl.Series(list("abcde")), np.arange(5))
    ('a or b', 'a, b, c or 2 other values')
    """
    texts = to_text(values.gather(places[:LISTED_VALUES])).str.head(LONGEST_VALUE).to_list()
    if others := len(places) - len(texts):
        texts.append(f"{others:,} other values" if others > 1 else "one other value")
    return " or ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def _by_presence(context: Context, field: Field, blanks: int) -> Iterator[Split]:
    """A row may have only one of two columns. And a placeholder is no evidence of a value, but may be of a blank."""
    snapshot, table = context.graph.snapshot, context.schema.tables[field.label]
    for other in (Field(field.label, name) for name in table.properties if name != field.name):
        is_known = context.graph.column(other).known
        if 0 < context.profile[other].known < min(2 * blanks, len(is_known)):
            yield Split.of_group(is_known, f"{other.name} has a value")
        if len(snapshot.cells_in(other, CellState.UNUSABLE)):
            yield Split.of_group(~is_known & ~snapshot.blanks(other), f"{other.name} holds a placeholder or a mark")


def _by_range(context: Context, term: Term, blanks: Positions) -> Split:
    """Ranges of about equal size. What lies below all the known cells is a range of its own, as is what is above."""
    values = by_value(context, term)
    range_of = 1 + RANGES * (np.cumsum(values.sizes) - values.sizes) // max(values.sizes.sum(), 1)
    if len(with_known := np.flatnonzero(values.sizes > values.count(blanks))):
        range_of[: with_known[0]], range_of[with_known[-1] + 1 :] = 0, RANGES + 1
    domain = context.graph.column(term.field).domain

    def condition(ranges: Positions) -> str:
        codes = np.flatnonzero(np.isin(range_of, ranges) & (values.sizes > 0))
        least, most = listed(domain.values, codes[:1]), listed(domain.values, codes[-1:])
        if least == most:
            return f"{term} is {least}"
        is_whole = np.count_nonzero(values.sizes[codes[0] : codes[-1] + 1]) == len(codes)
        return f"{term} is {'' if is_whole else 'in some ranges '}from {least} to {most}"

    sizes = np.bincount(range_of, values.sizes, RANGES + 2).astype(np.int64)
    return replace(
        values, groups_of=lambda rows: follow(range_of, values.groups_of(rows)), sizes=sizes, condition=condition
    )


def _by_place_in_group(context: Context, term: Term) -> list[Split]:
    """An order's charge stands on its first line alone, and a customer's first visit has no visit before it."""
    codes, splits = context.graph.column(term.field).codes + 1, []
    orders = [("first", "last", np.arange(len(codes)))]
    for time in times_of(context, term.root)[:1]:
        orders.append(("earliest", "latest", in_order_of(context, time)))
    for first, last, order in orders:
        can_tell = np.zeros(len(codes), bool)
        can_tell[order] = codes[order] > 0
        for name, rows in ((first, order), (last, order[::-1])):
            is_at_end = np.zeros(len(codes), bool)
            is_at_end[rows[distinct(codes[rows])[0]]] = True
            place = f"the {name} one with its {term}"
            splits.append(Split.of_role(is_at_end, f"the row is not {place}", f"the row is {place}", can_tell))
    return splits


def _by_equality(context: Context, field: Field, blanks: Positions) -> Iterator[Split]:
    """A draw has no winner, and an address for delivery is left out where it is that of the bill."""
    others = [f for f in context.schema.fields if f.label == field.label and f != field]
    others = [other for other in others if context.profile[other].distinct > 2]
    some = blanks[sample(len(blanks), SCREENED_BLANKS)]
    for first, second in combinations(others, 2) if len(others) <= MOST_COMPARED else ():
        if context.profile[first].type is context.profile[second].type:
            left, right = context.graph.column(first), context.graph.column(second)
            if (left.take(some).codes_in(right.domain) == right.codes[some]).mean() > 0.5:
                is_equal = right.known & (left.codes_in(right.domain) == right.codes)
                yield Split.of_group(is_equal, f"{first.name} equals {second.name}")


def _by_children(context: Context, field: Field) -> Iterator[Split]:
    """A customer with no order has no date of a last order."""
    for link in context.schema.links:
        if link.target == field.label and link not in context.schema.links_through(field):
            parents = context.graph.snapshot.parents[link]
            has_children = np.bincount(parents + 1, minlength=context.graph.size(field.label) + 1)[1:] > 0
            refers = f"row of {link.source} refers to the row"
            yield Split.of_role(has_children, f"no {refers}", f"a {refers}")


def _by_being_named(context: Context, field: Field) -> Iterator[Split]:
    """Those whom others name as their manager may have none."""
    if key := own_key_named_by(context, field):
        is_named = context.graph.column(key).codes_in(context.graph.column(field).domain) >= 0
        names = f"row has the row's {key.name} as its {field.name}"
        yield Split.of_role(is_named, f"no {names}", f"another {names}")


def times_of(context: Context, label: str) -> list[Field]:
    fields = (Field(label, name) for name in context.schema.tables[label].properties)
    declared = [Field(label, name)] if (name := context.config.table(label).time) else []
    return declared or [f for f in fields if context.profile[f].type.is_time and context.profile[f].distinct > 1]


def in_order_of(context: Context, time: Field) -> Positions:
    """The rows that have this time, the earliest first."""
    column = context.graph.column(time)
    return context.once(("in order", time), lambda: np.argsort(column.codes, kind="stable")[(~column.known).sum() :])
