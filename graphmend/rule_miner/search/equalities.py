"""Rows that agree on some terms agree on another: functional dependencies, exact or nearly.

The search climbs from small premises to large ones. A few hundred pairs of agreeing rows refute nearly every
candidate, and only those that they cannot refute are counted in full.

Groups of agreeing rows are refined level by level as in Huhtala et al., "TANE: An Efficient Algorithm for Discovering
Functional and Approximate Dependencies", The Computer Journal 42, 1999.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, Mask, sample
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.rule_miner.matching.agreement import LEAST_SURPRISE
from graphmend.rule_miner.patterns.shapes import chains
from graphmend.rule_miner.patterns.terms import Term, agreement_rule, grouping_terms
from graphmend.rule_miner.search.context import Found, Search

MOST_ROWS, ROW_BITS = 50_000, 16
"""The search's sample. The number of each of its rows must fit in these bits."""
ENOUGH_ROWS = 2_000
"""For a term of fewer values, so many rows leave plenty of agreeing pairs."""
SCREENED_PAIRS = 200
"""Enough to refute a candidate that is far from holding."""
STEPS = 8_000_000
"""A premise costs a step for each row that still has a partner, and `PREMISE_STEPS` more."""
PREMISE_STEPS = 5_000
"""What the calls to NumPy cost, however few the rows are."""
MEASURING_STEPS_PER_ROW, MEASURING_STEPS = 3, 4 * PREMISE_STEPS
"""The same, for counting a candidate in full."""
BASELINE_ROWS, LEAST_BASELINE_PAIRS = 800, 20
"""The rows that tell a conclusion's chance of agreeing, and the fewest pairs whose share can be a baseline."""
LIKE_COUNT, LEAST_OVERLAP = 0.1, 0.8
"""Two terms can group alike only if their counts of values are this close, and both are known in this share."""


class _Premise(NamedTuple):
    rows: Positions
    """The rows that agree with another, group by group."""
    groups: Positions
    shares: Floats
    """For each conclusion, the best share of agreeing pairs under this premise or a part of it."""
    implied: Mask
    """The conclusions that this premise, or a part of it, gives exactly."""
    is_thinned: bool = False


def find_equalities(search: Search, label: str) -> list[Found]:
    terms = distinct_terms(
        search, grouping_terms(search.schema, search.profile, label, chains(search.shapes, label, 2))
    )
    return list(_EqualitySearch(search, label, terms).run()) if terms else []


def distinct_terms(search: Search, terms: Sequence[Term]) -> list[Term]:
    """Drop the constant terms, and the parents' and parts that group the rows just as an earlier term does."""
    if not terms:
        return []
    rows = sample(search.graph.size(terms[0].root), ENOUGH_ROWS)
    kept: list[Term] = []
    seen: list[tuple[Positions, int]] = []
    for term in terms:
        codes = term.column(search.graph, rows).codes
        distinct = int(np.count_nonzero(np.bincount(codes + 1)[1:]))
        is_derived = bool(term.path or term.part)
        repeats = (
            _same_groups(codes, other) for other, count in seen if abs(count - distinct) <= LIKE_COUNT * distinct
        )
        if not is_derived or (distinct > 1 and not any(repeats)):
            kept.append(term)
            seen.append((codes, distinct))
    return kept


def _same_groups(first: Positions, second: Positions) -> bool:
    both = (first >= 0) & (second >= 0)
    if both.sum() < LEAST_OVERLAP * (first >= 0).sum():
        return False
    return _determines(first[both], second[both]) and _determines(second[both], first[both])


def _determines(first: Positions, second: Positions) -> bool:
    one_of_each = np.empty(first.max(initial=0) + 1, np.int64)
    one_of_each[first] = second
    return np.array_equal(one_of_each[first], second)


class _EqualitySearch:
    def __init__(self, search: Search, label: str, terms: list[Term]) -> None:
        self.search, self.label, self.terms = search, label, terms
        rows = sample(search.graph.size(label), MOST_ROWS)
        self.codes = [term.column(search.graph, rows).codes for term in terms]
        # Own properties come first among the terms, and only they are concluded.
        self.conclusions = [term for term in terms if not term.path and not term.part]
        self.cells = np.array(self.codes[: len(self.conclusions)], np.int32).reshape(-1, len(rows)).T.copy()
        self.sizes = [int(codes.max()) + 1 for codes in self.codes]
        self.wholes: dict[int, tuple[Positions, Positions]] = {}
        self.steps_left = STEPS * search.options.budget
        chance = np.array([_chance_of_agreeing(codes) for codes in self.codes[: len(self.conclusions)]])
        self.nothing = _Premise(
            np.arange(len(rows)), np.zeros(len(rows), np.int64), chance, np.zeros(len(chance), bool)
        )

    def run(self) -> Iterator[Found]:
        level: dict[tuple[int, ...], _Premise] = {(): self.nothing}
        for size in range(1, self.search.options.most_premises + 1):
            larger: dict[tuple[int, ...], _Premise] = {}
            for indices, parts in self._extensions(level):
                if self.steps_left < 0:
                    self.search.notes.append(
                        f"{self.label}: the budget ended among the premises of {size} equalities, at "
                        f"{self.terms[indices[-1]].field}. The rest of those, and larger ones, were not searched."
                    )
                    return
                premise = self._refine(indices, parts)
                yield from self._conclude(indices, premise)
                if len(premise.rows):
                    larger[indices] = premise
            level = larger

    def _extensions(self, level: dict[tuple[int, ...], _Premise]) -> Iterator[tuple[tuple[int, ...], list[_Premise]]]:
        """Each larger premise with its parts, the part without the new term last. Own terms are tried first."""
        for new, term in enumerate(self.terms):
            for indices in level:
                if indices and (new <= indices[-1] or term.part or indices[-1] >= len(self.conclusions)):
                    continue
                if any(term.depends_on(self.terms[index].field) for index in indices):
                    continue
                larger = (*indices, new)
                parts = [level.get(larger[:i] + larger[i + 1 :]) for i in range(len(larger))]
                present = [part for part in parts if part is not None]
                # A term that the others imply adds nothing.
                is_padded = any(
                    p is not None and i < len(p.implied) and p.implied[i] for i, p in zip(larger, parts, strict=True)
                )
                if len(present) == len(parts) and not is_padded:
                    yield larger, present

    def _refine(self, indices: tuple[int, ...], parts: list[_Premise]) -> _Premise:
        """Split the groups of the premise without its last term. A few rows will do, while they leave enough pairs."""
        parent = parts[-1]
        rows, groups, is_thinned = parent.rows, parent.groups, parent.is_thinned
        if len(rows) > 2 * ENOUGH_ROWS and self.sizes[indices[-1]] < ENOUGH_ROWS:
            is_kept = rows < len(self.cells) * ENOUGH_ROWS // len(rows)
            rows, groups, is_thinned = rows[is_kept], groups[is_kept], True
        rows, groups = self._split(rows, groups, indices[-1])
        if is_thinned and len(rows) - groups.max(initial=0) < SCREENED_PAIRS:
            finest, *rest = sorted(indices, key=self.sizes.__getitem__, reverse=True)
            (rows, groups), is_thinned = self._whole(finest), False
            for index in rest:
                rows, groups = self._split(rows, groups, index)
        shares = reduce(np.maximum, (part.shares for part in parts)).copy()
        implied = reduce(np.logical_or, (part.implied for part in parts)).copy()
        return _Premise(rows, groups, shares, implied, is_thinned)

    def _whole(self, index: int) -> tuple[Positions, Positions]:
        if index not in self.wholes:
            self.wholes[index] = self._split(self.nothing.rows, self.nothing.groups, index)
        return self.wholes[index]

    def _split(self, rows: Positions, groups: Positions, term: int) -> tuple[Positions, Positions]:
        self.steps_left -= len(rows) + PREMISE_STEPS
        codes = self.codes[term][rows]
        # Sorting the row along in the key's low bits is several times quicker than argsort.
        keys = np.sort((((groups * self.sizes[term] + codes) << ROW_BITS) | rows)[codes >= 0])
        same = np.zeros(len(keys) + 1, bool)
        same[1:-1] = keys[1:] >> ROW_BITS == keys[:-1] >> ROW_BITS
        has_partner = same[1:] | same[:-1]
        return keys[has_partner] & (2**ROW_BITS - 1), np.cumsum(~same[:-1][has_partner])

    def _conclude(self, indices: tuple[int, ...], premise: _Premise) -> Iterator[Found]:
        pairs = np.flatnonzero(premise.groups[1:] == premise.groups[:-1])
        screened = pairs[:: len(pairs) // SCREENED_PAIRS + 1]
        first, second = (self.cells.take(premise.rows[screened + step], axis=0) for step in (0, 1))
        known = (first >= 0) & (second >= 0)
        tested, agreeing = (np.ones(len(known), np.float32) @ pairs for pairs in (known, known & (first == second)))
        if len(indices) == 1:
            # Where the premise is known, a conclusion may be far less varied than in the whole table.
            with_premise = self.cells[np.flatnonzero(self.codes[indices[0]] >= 0)[:BASELINE_ROWS]]
            np.maximum(premise.shares, [_chance_of_agreeing(codes) for codes in with_premise.T], out=premise.shares)
        baselines = premise.shares.copy()
        needed = np.maximum(self.search.options.least_share, (1 + baselines) / 2)
        allowed = tested * (1 - needed)
        is_plausible = tested - agreeing <= allowed + 2 * np.sqrt(allowed)
        most_pairs = self.search.graph.size(self.label) if premise.is_thinned else len(pairs) * self._scale
        could_surprise = -np.log(np.maximum(baselines, 1e-6)) * most_pairs >= LEAST_SURPRISE
        np.maximum(
            premise.shares, np.where(tested >= LEAST_BASELINE_PAIRS, agreeing / (tested + 1), 0), out=premise.shares
        )
        terms = [self.terms[index] for index in indices]
        for index in np.flatnonzero(is_plausible & could_surprise & (tested > 0) & ~premise.implied):
            conclusion = self.conclusions[index]
            if any(term.depends_on(conclusion.field) for term in terms):
                continue
            dependency = agreement_rule(self.search.schema, terms, conclusion)
            measured = self.search.measure(dependency)
            self.steps_left -= MEASURING_STEPS_PER_ROW * len(self.cells) + MEASURING_STEPS
            premise.implied[index] = not measured.violations
            if measured.independent >= LEAST_BASELINE_PAIRS:
                premise.shares[index] = max(baselines[index], measured.share)
            if self.search.accepts(measured, baselines[index]):
                yield self.search.found(dependency, measured, self.nothing.shares[index], conclusion.field)

    @property
    def _scale(self) -> float:
        """A sample of the rows holds a smaller share of the pairs."""
        return (self.search.graph.size(self.label) / len(self.cells)) ** 2


def _chance_of_agreeing(codes: Positions) -> float:
    counts = np.bincount(codes[codes >= 0])
    return float((counts @ counts) / max(counts.sum(), 1) ** 2)
