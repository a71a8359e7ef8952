"""Numbers that follow from others: sums, differences and products, totals over linked nodes, and times."""

from collections.abc import Iterator
from itertools import combinations
from typing import Literal

import numpy as np

from graphmend.graph_schema.columns.coded import sample
from graphmend.graph_schema.model.schema import Path, ValueType
from graphmend.graph_schema.rules.rule import Arithmetic, Constraint, Operand, Total
from graphmend.rule_miner.matching.evaluation import OPERATORS
from graphmend.rule_miner.patterns.shapes import chains
from graphmend.rule_miner.patterns.terms import RuleBuilder, Term, terms_at
from graphmend.rule_miner.search.context import Found, Search
from graphmend.rule_miner.search.screening import SCREENED_ROWS, commonest_share, equal_share, is_lead, tested_formula
from graphmend.rule_miner.search.spans import find_spans

MOST_TERMS = 60
"""The triples grow with its cube."""
DATE_PARTS, TIME_PARTS = ("year", "month", "day"), ("hour", "minute")
Operator = Literal["+", "*"]
MOST_FACTORS = 12
"""The numbers whose products are tried in totals, such as a price times a quantity."""


def find_formulas(search: Search, label: str) -> Iterator[Found]:
    own = _quantities(search, label)
    paths = chains(search.shapes, label, 1)
    terms = own + [term for path in paths for term in _quantities(search, label, path)]
    if len(terms) > (most := int(MOST_TERMS * search.options.budget ** (1 / 3))):
        search.notes.append(f"{label}: formulas were searched among the first {most} of {len(terms)} numbers.")
        own, terms = own[:most], terms[:most]
    yield from _arithmetic(search, own, terms)
    yield from _date_parts(search, label, own, paths)
    yield from find_spans(search, label, terms, paths)
    for path in paths:
        yield from _totals(search, label, path, [term for term in terms if term.path != path])


def _quantities(search: Search, label: str, path: Path = ()) -> list[Term]:
    return [t for t in terms_at(search.schema, search.profile, label, path) if search.profile[t.field].kind.is_quantity]


def _arithmetic(search: Search, own: list[Term], terms: list[Term]) -> Iterator[Found]:
    """`terms` starts with `own`. A relation between three numbers is given once, and solved for each when needed."""
    if len(terms) < 3 or not own:
        return
    rows = sample(search.graph.size(own[0].root), SCREENED_ROWS)
    values = np.array([term.column(search.graph, rows).numbers for term in terms])
    first, second = np.triu_indices(len(terms), 1)
    operators: tuple[Operator, ...] = ("+", "*")
    for operator in operators:
        with np.errstate(all="ignore"):
            results = OPERATORS[operator](values[first], values[second])
        for index, term in enumerate(terms):
            # With a constant or a copy among its terms, a formula is a simpler rule in disguise.
            simpler = np.maximum(equal_share(search, term, values[index], values), commonest_share(values[index]))
            baselines = np.maximum(simpler[first], simpler[second])
            shares = equal_share(search, term, values[index], results)
            has_own = (index < len(own)) | (first < len(own))
            for pair in np.flatnonzero(is_lead(search, shares, baselines) & has_own):
                a, b = terms[first[pair]], terms[second[pair]]
                builder = RuleBuilder(search.schema, term.root)
                then = Constraint(builder.operand(term), Arithmetic(operator, builder.operand(a), builder.operand(b)))
                yield from tested_formula(search, builder.dependency([], then), baselines[pair], term.field)


def _date_parts(search: Search, label: str, own: list[Term], paths: list[Path]) -> Iterator[Found]:
    rows = sample(search.graph.size(label), SCREENED_ROWS)
    terms = [term for path in [(), *paths] for term in terms_at(search.schema, search.profile, label, path)]
    parts = [
        term._replace(part=part)  # type: ignore[arg-type]
        for term in terms
        for part in {ValueType.DATE: DATE_PARTS, ValueType.DATETIME: DATE_PARTS + TIME_PARTS}.get(
            search.schema.type_of(term.field), ()
        )
    ]
    values = np.array([part.column(search.graph, rows).numbers for part in parts]).reshape(-1, len(rows))
    for term in own:
        target = term.column(search.graph, rows).numbers
        baseline = commonest_share(target)
        for index in np.flatnonzero(is_lead(search, equal_share(search, term, target, values), baseline))[:2]:
            builder = RuleBuilder(search.schema, label)
            then = Constraint(builder.operand(term), builder.operand(parts[index]))
            yield from search.tested(builder.dependency([], then), baseline, term.field)


def _totals(search: Search, label: str, path: Path, terms: list[Term]) -> Iterator[Found]:
    targets = _quantities(search, label, path)
    parents = search.graph.walk(np.arange(search.graph.size(label)), path)
    linked = np.unique(parents[parents >= 0])
    linked = linked[~search.graph.snapshot.lacks_descendants(path)[linked]]
    screened = np.sort(linked[sample(len(linked), SCREENED_ROWS)])
    rows = np.flatnonzero(np.isin(parents, screened))
    rows = rows[np.argsort(parents[rows], kind="stable")]
    if not targets or len(rows) == len(screened):
        return
    starts = np.searchsorted(parents[rows], screened)
    columns = {term: term.column(search.graph, rows).numbers for term in terms}
    factors: list[tuple[Term, ...]] = [(), *((term,) for term in terms), *combinations(terms[:MOST_FACTORS], 2)]
    with np.errstate(all="ignore"):
        products = (np.prod([np.ones(len(rows)), *(columns[term] for term in chosen)], axis=0) for chosen in factors)
        sums = np.array([np.add.reduceat(product, starts) for product in products])
    for term in targets:
        target = term.column(search.graph, rows[starts]).numbers
        baseline, shares = commonest_share(target), equal_share(search, term, target, sums)
        leads = np.flatnonzero(is_lead(search, shares, baseline))
        for index in leads[np.argsort(-shares[leads], kind="stable")][:1]:
            builder = RuleBuilder(search.schema, label)
            operands = [builder.operand(factor) for factor in factors[index]]
            summed: Operand | None = Arithmetic("*", *operands) if len(operands) == 2 else next(iter(operands), None)
            then = Constraint(builder.operand(term), Total(summed))
            yield from tested_formula(search, builder.dependency([], then), baseline, term.field)
