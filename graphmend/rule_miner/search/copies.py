"""Values that another property repeats: of the same node, of a linked one, or of one that shares a neighbour."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Domain, Floats, Mask, group_ids, sample
from graphmend.graph_schema.model.schema import Field, Link, Schema
from graphmend.graph_schema.model.shape import Shape
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.rule import Constraint, Dependency, Relation
from graphmend.rule_miner.patterns.shapes import relationships
from graphmend.rule_miner.patterns.terms import RuleBuilder, Term, terms_at
from graphmend.rule_miner.search.context import LEAST_SCREENED, SCREENED_MISSES, Found, Search

SCREENED_MATCHES = 400
"""All pairs of properties are compared on these, and only the leads are counted in full."""
SCREENING_SLACK = 0.05
"""About three standard errors of a share of 0.9 in that sample."""
SAMPLED_ROOTS = (20_000, 200_000)
"""Of the two tables that meet. The second needs more, so that the first's rows find a partner."""


class Lead(NamedTuple):
    """Two properties that were equal in a sample of matches."""

    dependency: Dependency
    fields: tuple[Field, Field]
    share: float
    chance: float
    coverage: float


def find_copies(search: Search) -> Iterator[Found]:
    least = search.options.least_share
    leads = list(
        copy_leads(
            search,
            lambda share, chance: (share >= least - SCREENING_SLACK) & (1 - share <= SCREENED_MISSES * (1 - chance)),
        )
    )
    shortest_first = sorted(leads, key=lambda lead: (len(lead.dependency.pattern.edges), len(lead.dependency.given)))
    # If a = b and b = c by short patterns, a = c by a longer one says nothing new.
    equal: dict[Field, set[Field]] = {}
    for lead in shortest_first:
        first, second = (equal.setdefault(field, {field}) for field in lead.fields)
        if first is not second or len(lead.dependency.pattern.edges) <= 1 or lead.fields[0] == lead.fields[1]:
            for found in search.tested(lead.dependency, lead.chance, lead.fields[0]):
                yield found
                equal |= dict.fromkeys(first | second, first | second)


def copy_leads(search: Search, is_lead: Callable[[Floats, Floats], Mask]) -> Iterator[Lead]:
    """`is_lead` judges the share of matches in which two properties are equal, beside the share by chance."""
    for label in search.schema.tables:
        rows = sample(search.graph.size(label), SCREENED_MATCHES)
        terms = terms_at(search.schema, search.profile, label)
        for left, right, *figures in _equal_terms(search, terms, rows, terms, rows, is_lead):
            if terms.index(left) < terms.index(right):
                yield Lead(_rule(search, None, [], left, right), (left.field, right.field), *figures)
    for shape in search.shapes:
        for keys in _second_keys(search, shape):
            yield from _leads_in(search, shape, keys, is_lead)


def _second_keys(search: Search, shape: Shape) -> list[list[tuple[Link, Link]]]:
    """Rows of two tables that share one parent may share another too, as a result and a lap share race and driver."""
    if not shape.meet or relationships(shape.left, shape.right) > 2 or shape.roots[0] == shape.roots[1]:
        return [[]]
    left, right = ([link for link in search.schema.foreign_keys if link.source == root] for root in shape.roots)
    shared = [(a, b) for a in left for b in right if a.target == b.target > shape.left[-1].target]
    return [[], *([pair] for pair in shared)]


def _leads_in(
    search: Search, shape: Shape, keys: list[tuple[Link, Link]], is_lead: Callable[[Floats, Floats], Mask]
) -> Iterator[Lead]:
    schema, profile = search.schema, search.profile
    if shape.meet:
        left_rows, right_rows, coverage = _sample_pairs(search, shape, keys)
        joined = [
            {*path[0].columns, *(c for pair in keys for c in pair[side].columns)}
            for side, path in enumerate((shape.left, shape.right))
        ]
        left, right = (
            [t for t in terms_at(schema, profile, root) if t.name not in used]
            for root, used in zip(shape.roots, joined, strict=True)
        )
    else:
        left_rows = right_rows = sample(search.graph.size(shape.roots[0]), SCREENED_MATCHES)
        left, right = (terms_at(schema, profile, shape.roots[0], path) for path in (shape.left, shape.right))
        coverage = 1.0
    for first, second, share, chance, known in _equal_terms(search, left, left_rows, right, right_rows, is_lead):
        if not (_names(schema, first.field, second.field) or _names(schema, second.field, first.field)):
            rule = _rule(search, shape, keys, first, second)
            yield Lead(rule, (first.field, second.field), share, chance, coverage * known)


def _names(schema: Schema, link_column: Field, other: Field) -> bool:
    """Whether the column holds the other only because that name stands in for the key of the node that it leads to."""
    link, guest = schema.identity_link(link_column), schema.tables[other.label].guest
    return bool(link and guest and (link.target, guest.name) == other)


def _sample_pairs(search: Search, shape: Shape, keys: list[tuple[Link, Link]]) -> tuple[Positions, Positions, float]:
    """Some rows of the first root, each with a random row of the second that meets it."""
    graph = search.graph
    left, right = (sample(graph.size(root), most) for root, most in zip(shape.roots, SAMPLED_ROOTS, strict=True))
    paths = [(shape.left, shape.right), *(((a,), (b,)) for a, b in keys)]
    groups = group_ids(
        [np.concatenate([graph.walk(left, a), graph.walk(right, b)]) for a, b in paths], len(left) + len(right)
    )
    own, theirs = groups[: len(left)], groups[len(left) :]
    order = np.argsort(theirs, kind="stable")
    first, end = np.searchsorted(theirs[order], own), np.searchsorted(theirs[order], own, "right")
    met = np.flatnonzero((end > first) & (own >= 0))
    chosen = met[:SCREENED_MATCHES]
    return left[chosen], right[order[first[chosen] + chosen % (end - first)[chosen]]], len(met) / len(left)


def _equal_terms(
    search: Search,
    left: list[Term],
    left_rows: Positions,
    right: list[Term],
    right_rows: Positions,
    is_lead: Callable[[Floats, Floats], Mask],
) -> Iterator[tuple[Term, Term, float, float, float]]:
    if not (left and right and len(left_rows)):
        return
    first, second = (_hashes(search, terms, rows) for terms, rows in ((left, left_rows), (right, right_rows)))
    known = (first != 0).astype(np.float32) @ (second != 0).T
    second = np.where(second == 0, 1, second)
    share, chance = (
        (first[:, None] == other).sum(axis=2) / np.maximum((first != 0).astype(np.float32) @ (other != 1).T, 1)
        for other in (second, np.roll(second, len(left_rows) // 2, axis=1))
    )
    for i, j in np.argwhere(is_lead(share, chance) & (known >= LEAST_SCREENED)):
        if _are_comparable(search, left[i].field, right[j].field):
            yield left[i], right[j], float(share[i, j]), float(chance[i, j]), known[i, j] / len(left_rows)


def _hashes(search: Search, terms: list[Term], rows: Positions) -> Positions:
    """Equal values of different columns get equal numbers. A null gets 0."""

    def hashes(domain: Domain) -> Positions:
        values = domain.values.cast(pl.Float64) if domain.values.dtype.is_numeric() else domain.values
        return np.append(values.hash(seed=1).to_numpy().astype(np.int64) | 2, 0)

    columns = (term.column(search.graph, rows) for term in terms)
    return np.array([column.domain.remember("hashes", hashes)[column.codes] for column in columns])


def _are_comparable(search: Search, first: Field, second: Field) -> bool:
    """Keys of different tables are equal only by coincidence, as when both count the rows."""
    schema = search.schema
    types = {schema.type_of(first), schema.type_of(second)}

    def entity(field: Field) -> str | None:
        link = schema.identity_link(field)
        return link.target if link else field.label if schema.tables[field.label].identity == field.name else None

    entities = {entity(first), entity(second)} - {None}
    return len(entities) <= 1 and (len(types) == 1 or all(value_type.is_number for value_type in types))


def _rule(search: Search, shape: Shape | None, keys: list[tuple[Link, Link]], left: Term, right: Term) -> Dependency:
    if shape is None or not shape.meet:
        builder = RuleBuilder(search.schema, left.root)
        return builder.dependency([], Constraint(builder.operand(left), builder.operand(right)))
    builder = RuleBuilder(search.schema, *shape.roots)
    builder.meet(shape.left, shape.right)
    given = [Constraint(Relation(builder.var(0, ()), a.type), Relation(builder.var(1, ()), b.type)) for a, b in keys]
    return builder.dependency(given, Constraint(builder.operand(left, 0), builder.operand(right, 1)))
