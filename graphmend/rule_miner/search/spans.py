"""The time between two dates or two times of day: a number such as a delay, or a span that is always the same."""

from collections.abc import Iterator
from itertools import combinations, permutations
from math import floor
from typing import Literal

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column, Domain, Floats, sample
from graphmend.graph_schema.columns.times import DAY, HOUR, MICROSECONDS_IN, microseconds
from graphmend.graph_schema.model.schema import Path, ValueType
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.rule import Arithmetic, Constant, Constraint, Operand, Span
from graphmend.rule_miner.patterns.terms import RuleBuilder, Term, terms_at
from graphmend.rule_miner.search.context import LEAST_SCREENED, Found, Search
from graphmend.rule_miner.search.screening import SCREENED_ROWS, commonest_share, equal_share, is_lead, tested_formula

Unit = Literal["seconds", "minutes", "hours", "days"]
CLOCK_UNITS: tuple[Unit, ...] = ("minutes", "hours", "seconds")
LARGEST_FIRST: tuple[Unit, ...] = ("days", "hours", "minutes", "seconds")
MOST_TIMES = 12
"""Of dates, and of times of day. Their pairs grow with its square."""
READ_AS_CLOCK = 0.9
"""Of other whole numbers below 2400, only six in ten end in 00 to 59."""
WRAPPING_ROWS = 100_000
"""The rows whose spans show how early an end can be."""


def find_spans(search: Search, label: str, quantities: list[Term], paths: list[Path]) -> Iterator[Found]:
    rows = sample(search.graph.size(label), SCREENED_ROWS)
    terms = [term for path in [(), *paths] for term in terms_at(search.schema, search.profile, label, path)]
    dates = [term for term in terms if search.schema.type_of(term.field).is_time]
    clocks = [term for term in terms if term not in dates and _is_clock(search, term, rows)]
    for times, units in ((dates, ("days", *CLOCK_UNITS)), (clocks, CLOCK_UNITS)):
        if len(times) > MOST_TIMES:
            search.notes.append(f"{label}: spans were searched among the first {MOST_TIMES} of {len(times)} times.")
        if len(times := times[:MOST_TIMES]) > 1:
            spans = list(_spans(search, quantities, times, units, rows))
            yield from (found for _, found in spans)
            for pair in combinations(times, 2):
                if set(pair) not in [ends for ends, _ in spans] and not (pair[0].path and pair[1].path):
                    yield from _fixed_span(search, *pair, rows)


def _is_clock(search: Search, term: Term, rows: Positions) -> bool:
    if search.schema.type_of(term.field) is ValueType.BOOLEAN or search.schema.identity_link(term.field):
        return False
    column = term.column(search.graph, rows)
    values = column.domain.values.gather(np.unique(column.codes[column.known]))  # a domain may be huge
    if values.dtype == pl.String and not any(text[:1].isdigit() for text in values):
        return False
    times = microseconds(Column(np.arange(len(values)), Domain(values)))
    return bool(len(times) and np.isfinite(times).mean() >= READ_AS_CLOCK and (times >= HOUR).any())


def _spans(
    search: Search, quantities: list[Term], times: list[Term], units: tuple[Unit, ...], rows: Positions
) -> Iterator[tuple[set[Term], Found]]:
    """Each with its two times."""
    are_dates = search.schema.type_of(times[0].field).is_time
    at = {term: microseconds(term.column(search.graph, rows)) for term in times}
    # The last number is what is added: days are often counted with both the first and the last.
    ways = [(start, end, unit, 0) for start, end in permutations(times, 2) for unit in units]
    ways += [(start, end, unit, 1) for start, end, unit, _ in ways if unit == "days"]
    spans = np.array([(at[end] - at[start]) / MICROSECONDS_IN[unit] + added for start, end, unit, added in ways])
    days = np.array([[DAY / MICROSECONDS_IN[unit]] for _, _, unit, _ in ways])
    numbers = {term: term.column(search.graph, rows).numbers for term in times if not are_dates}
    for term in quantities:
        target = term.column(search.graph, rows).numbers
        baseline = commonest_share(target)
        shares = equal_share(search, term, target, spans if are_dates else _nearest(spans, target, days))
        is_own = np.array([term not in way[:2] and not (term.path and way[0].path and way[1].path) for way in ways])
        leads = np.flatnonzero(is_lead(search, shares, baseline) & is_own)
        if len(leads) and not are_dates:  # 1955 less 1910 is 45 as plain numbers too, and they are likelier years
            plain = np.array([numbers[ways[lead][1]] - numbers[ways[lead][0]] for lead in leads])
            leads = leads[is_lead(search, shares[leads], equal_share(search, term, target, plain))]
        for start, end, unit, added in (ways[lead] for lead in leads[np.argsort(-shares[leads], kind="stable")][:1]):
            builder, least = (
                RuleBuilder(search.schema, term.root),
                0 if are_dates else _least(search, term, start, end, unit),
            )
            span: Operand = Span(unit, builder.operand(start), builder.operand(end), least)
            then = Constraint(builder.operand(term), Arithmetic("+", span, Constant(added)) if added else span)
            for found in tested_formula(search, builder.dependency([], then), baseline, term.field):
                yield {start, end}, found


def _fixed_span(search: Search, start: Term, end: Term, rows: Positions) -> Iterator[Found]:
    """A bill is due 30 days after its date. Equal times are left to the search for equalities."""
    first, second = (term.column(search.graph, rows) for term in (start, end))
    apart: Floats = microseconds(second) - microseconds(first)
    if not (are_dates := search.schema.type_of(start.field).is_time):
        apart = _nearest(apart, np.zeros(len(apart)), DAY)
    spans, counts = np.unique(apart[~np.isnan(apart)], return_counts=True)
    if counts.sum() < LEAST_SCREENED or not (span := float(spans[counts.argmax()])):
        return
    baseline = max(commonest_share(microseconds(column)) for column in (first, second))
    if not are_dates and search.schema.type_of(start.field).is_number and span % HOUR:
        baseline = max(baseline, commonest_share(second.numbers - first.numbers))  # years, as in `_spans`
    units = [unit for unit in LARGEST_FIRST if not span % MICROSECONDS_IN[unit]]
    if units and is_lead(search, counts.max(keepdims=True) / counts.sum(), baseline)[0]:
        start, end = (start, end) if span > 0 else (end, start)
        builder, length = RuleBuilder(search.schema, end.root), Constant(round(abs(span) / MICROSECONDS_IN[units[0]]))
        then = Constraint(Span(units[0], builder.operand(start), builder.operand(end)), length)
        yield from search.tested(builder.dependency([], then), baseline, end.field)


def _nearest(spans: Floats, target: Floats, day: Floats | float) -> Floats:
    """Each span between times of day, with the whole days that bring it closest to the target."""
    return spans + day * np.round((target - spans) / day)


def _least(search: Search, term: Term, start: Term, end: Term, unit: Unit) -> int:
    """Where the spans wrap. The hours that no span reaches are shared between early and late as the spans are."""
    rows, size = sample(search.graph.size(term.root), WRAPPING_ROWS), MICROSECONDS_IN[unit]
    target = term.column(search.graph, rows).numbers
    apart = microseconds(end.column(search.graph, rows)) - microseconds(start.column(search.graph, rows))
    fitting = target[(np.abs(_nearest(apart / size, target, DAY / size) - target) < 1) & (np.abs(target) < DAY / size)]
    early, late = -float(fitting.min(initial=0)) * size, float(fitting.max(initial=0)) * size
    if not early:
        return 0
    least = -DAY * early / (early + late)
    whole_hours = floor(least / HOUR) * HOUR
    return floor((whole_hours if whole_hours + DAY > late else least) / size)
