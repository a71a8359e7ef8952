"""Rows that are close on some properties are equal, or close, on another: differential dependencies.

Each constraint becomes one bit for each pair of rows, so a conjunction is an AND and a count is a popcount.
Pairs grow with the square of the rows, so a large table is searched, and these rules measured, on a sample.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphmend.graph_schema.config import Kind
from graphmend.graph_schema.rule import SLACK, Constraint, Point
from graphmend.graph_schema.schema import Field, ValueType
from graphmend.graph_schema.snapshot import Positions
from graphmend.rule_miner.agreement import Agreement
from graphmend.rule_miner.columns import Column, Floats, Mask, group_ids, sample
from graphmend.rule_miner.distances import distance_named
from graphmend.rule_miner.search.context import Found, Search
from graphmend.rule_miner.terms import RuleBuilder, Term, coordinates, terms_at

Bits = NDArray[np.uint64]
PAIRS = 12_000_000
"""For all of a table's properties together."""
PREMISES = 400
SCREENED_WORDS = 500
PAIR_SHARES = (0.002, 0.02, 0.1, 0.3)
"""A threshold is the distance within which this share of all pairs lie."""
LONGEST_TEXT = 80


class Predicate(NamedTuple):
    terms: tuple[Term, ...]
    """One term, or a latitude and a longitude."""
    distance: str | None
    threshold: float
    holds: Bits
    known: Bits
    chance: float

    def implies(self, other: "Predicate") -> bool:
        is_comparable = self.terms == other.terms and self.distance in (None, other.distance)
        return is_comparable and self.threshold <= other.threshold


def find_similarities(search: Search, label: str) -> list[Found]:
    terms = [term for term in terms_at(search.schema, search.profile, label) if search.profile[term.field].distinct > 1]
    size = search.graph.size(label)
    rows = sample(size, int(np.sqrt(PAIRS * search.options.budget / max(len(terms), 3))))
    ladders = [ladder for group in _term_groups(search, terms) if (ladder := predicates(search, group, rows))]
    if len(ladders) < 2 or not any(predicate.distance for ladder in ladders for predicate in ladder):
        return []
    if len(rows) < size:
        search.notes.append(
            f"{label}: rules with distances were searched and measured on {len(rows):,} of {size:,} rows."
        )
    return list(search_ladders(search, ladders, rows))


def _term_groups(search: Search, terms: list[Term]) -> Iterator[tuple[Term, ...]]:
    points = coordinates(search.schema, terms)
    yield from points
    yield from ((term,) for term in terms if not any(term in point for point in points))


def _distances(search: Search, terms: tuple[Term, ...], column: Column) -> list[str]:
    field = terms[0].field
    described = search.profile[field]
    if declared := search.config.column(field).distance:
        return [declared]
    if len(terms) == 2:
        return ["km"]
    if described.kind.is_quantity or described.kind is Kind.DATE:
        return ["diff" if described.type.is_number else "days"]
    if described.type is not ValueType.TEXT or described.distinct < 20 or search.schema.links_through(field):
        return []
    texts = column.domain.texts[:: len(column.domain) // 200 + 1]
    if sum(map(len, texts)) > LONGEST_TEXT * len(texts):
        return []
    return ["token" if sum(text.count(" ") for text in texts) > len(texts) else "edit"]


def predicates(search: Search, terms: tuple[Term, ...], rows: Positions) -> list[Predicate]:
    """Equality, and closeness within each threshold that the data suggests, the loosest first."""
    columns = [term.column(search.graph, rows) for term in terms]
    groups = group_ids([column.codes for column in columns], len(rows))
    distinct, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    is_known = distinct >= 0
    known = _pair_bits(is_known[:, None] & is_known, inverse)
    if not (pairs := np.bitwise_count(known).sum()):
        return []

    def predicate(distance: str | None, threshold: float, table: Mask) -> Predicate:
        holds = _pair_bits(table, inverse) & known
        return Predicate(terms, distance, threshold, holds, known, float(np.bitwise_count(holds).sum() / pairs))

    found = []
    for name in _distances(search, terms, columns[0]):
        down, across = (
            tuple(Column(c.codes[first].reshape(shape), c.domain) for c in columns) for shape in ((-1, 1), (1, -1))
        )
        apart = distance_named(name).between(down, across)
        for threshold in _thresholds(name, apart[np.ix_(inverse[:400], inverse[:400])]):
            found.append(predicate(name, threshold, apart <= threshold * (1 + SLACK) + SLACK))
    if len(terms) == 1:
        found.append(predicate(None, 0.0, np.eye(len(distinct), dtype=bool)))
    return [item for item in found if 0 < item.chance < 0.9 or (item.distance is None and item.chance > 0)]


def _thresholds(distance: str, apart: Floats) -> list[float]:
    """The thresholds for one property, from the distances between some of its rows. The largest comes first."""
    apart = np.sort(apart[np.isfinite(apart) & (apart > 0)])
    if not len(apart):
        return []
    # Texts are either near-duplicates or unrelated, so their thresholds lie far out in the tail.
    shares = (0.00005, 0.0003, 0.002) if distance in ("edit", "token") else PAIR_SHARES
    return sorted({float(f"{apart[int(share * len(apart))]:.2g}") for share in shares}, reverse=True)


def _pair_bits(table: Mask, inverse: Positions) -> Bits:
    """Spread a table over distinct values to all ordered pairs of different rows, and pack each row into words."""
    size = len(inverse)
    packed = np.zeros((len(table), -(-size // 64) * 8), np.uint8)
    packed[:, : -(-size // 8)] = np.packbits(np.take(table, inverse, axis=1), axis=1)
    bits, rows = packed[inverse], np.arange(size)
    bits[rows, rows // 8] &= ~(128 >> rows % 8).astype(np.uint8)
    return bits.view(np.uint64).ravel()


def search_ladders(search: Search, ladders: list[list[Predicate]], rows: Positions) -> Iterator[Found]:
    """Each ladder holds one property's predicates. A rule is kept only if no rule found before it implies it."""
    conclusions = [p for ladder in ladders for p in reversed(ladder) if p.distance not in ("edit", "token")]
    if not conclusions:
        return
    holds, known = (np.stack([getattr(p, bits) for p in conclusions], axis=1) for bits in ("holds", "known"))
    implied_by = np.array([[a.implies(b) for b in conclusions] for a in conclusions])
    needs_distance = np.array([p.distance is None for p in conclusions])
    chance = np.array([p.chance for p in conclusions])
    flat = [predicate for ladder in ladders for predicate in ladder]
    weaker = [{j for j, b in enumerate(flat) if a.implies(b)} for a in flat]
    concerns = np.array([[a.terms == b.terms for b in conclusions] for a in flat])
    kept: list[tuple[set[int], Mask]] = []
    shares: dict[tuple[int, ...], Floats] = {(): chance}
    for indices in _premises(search, ladders):
        premise = [flat[index] for index in indices]
        met = set().union(*(weaker[index] for index in indices))
        is_closed = np.any([*concerns[list(indices)], *(closed for needed, closed in kept if needed <= met)], axis=0)
        if all(predicate.distance is None for predicate in premise):
            is_closed |= needs_distance
        bits = np.bitwise_and.reduce([predicate.holds for predicate in premise])
        words = np.flatnonzero(bits)
        tested, agreeing = _screen(bits, known, holds)
        baselines = np.max([shares[part] for part in combinations(indices, len(indices) - 1)], axis=0)
        if len(premise) == 1:  # where the premise is known, a conclusion may be less varied than in the whole table
            possible, by_chance = _screen(premise[0].known, known, holds)
            baselines = np.maximum(baselines, by_chance / np.maximum(possible, 1))
        shares[indices] = np.maximum(baselines, np.where(tested >= 30, agreeing / (tested + 1), 0))
        allowed = tested * (1 - np.maximum(search.options.least_share, (1 + baselines) / 2))
        for index in np.flatnonzero((tested - agreeing <= allowed + 2 * np.sqrt(allowed)) & (tested > 0) & ~is_closed):
            if is_closed[index]:
                continue
            conclusion, owners = conclusions[index], words // (len(bits) // len(rows))
            matches, agreeing_matches = (
                np.bincount(owners, np.bitwise_count(pairs[words] & bits[words]), len(rows)).astype(np.int64)
                for pairs in (conclusion.known, conclusion.holds)
            )
            measured = replace(Agreement.of_mirror(rows, matches, agreeing_matches), sampled=len(rows))
            if search.accepts(measured, baselines[index]):
                is_closed |= implied_by[index]
                kept.append((set(indices), implied_by[index]))
                yield _found(search, premise, conclusion, measured)


def _screen(bits: Bits, known: Bits, holds: Bits) -> tuple[Floats, Floats]:
    """Among some of these pairs, for each conclusion: how many have its values, and how many meet it."""
    words = np.flatnonzero(bits)
    words = words[:: len(words) // SCREENED_WORDS + 1]
    tested, agreeing = (np.bitwise_count(t[words] & bits[words, None]).sum(axis=0, dtype=float) for t in (known, holds))
    return tested, agreeing


def _premises(search: Search, ladders: list[list[Predicate]]) -> Iterator[tuple[int, ...]]:
    """Small before large, and loose before tight, as indices into all the predicates."""
    ends = np.cumsum([len(ladder) for ladder in ladders])
    rungs = [range(end - len(ladder), end) for ladder, end in zip(ladders, ends, strict=True)]
    left = PREMISES * search.options.budget
    for size in range(1, min(search.options.most_premises, len(ladders) - 1) + 1):
        for chosen in combinations(rungs, size):
            if left < 0:
                field: Field = ladders[rungs.index(chosen[0])][0].terms[0].field
                search.notes.append(
                    f"{field.label}: the budget ended among the premises of {size} distances, at {field}. "
                    "The rest of those, and larger ones, were not searched."
                )
                return
            for indices in product(*chosen):
                left -= 1
                yield indices


def _found(search: Search, premise: list[Predicate], conclusion: Predicate, measured: Agreement) -> Found:
    label = conclusion.terms[0].root
    builder = RuleBuilder(search.schema, label, label)

    def constraint(predicate: Predicate) -> Constraint:
        if len(predicate.terms) == 1:
            return builder.agree(predicate.terms[0], predicate.distance, predicate.threshold)
        left, right = (Point(*(builder.operand(term, side) for term in predicate.terms)) for side in (0, 1))
        return Constraint(left, right, predicate.distance, predicate.threshold)

    dependency = builder.dependency([constraint(predicate) for predicate in premise], constraint(conclusion))
    # Knowing a value to within a third of all pairs is worth less than knowing it exactly.
    baseline = max(conclusion.chance, np.sqrt(conclusion.chance) if conclusion.distance else 0)
    return search.found(dependency, measured, baseline, conclusion.terms[0].field)
