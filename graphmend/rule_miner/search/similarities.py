"""Rows that are close on some properties are equal, or close, on another: differential dependencies.

Pairs of rows are counted in a cube with an axis for each property and a cell for each rung of its ladder. Running sums
along the axes then give the support of every conjunction at once. Pairs grow with the square of the rows, so a large
table is searched, and these rules measured, on a sample.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, Mask, sample
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.rule import Constraint, Point
from graphmend.rule_miner.matching.agreement import LEAST_SURPRISE, Agreement
from graphmend.rule_miner.patterns.terms import RuleBuilder, terms_at
from graphmend.rule_miner.search.context import Found, Search
from graphmend.rule_miner.search.ladders import FIRST_THRESHOLD, KNOWN, Ladder, ladders

PAIRS = 12_000_000
"""For all of a table's properties together."""
MOST_AXES = 7
"""Each multiplies the cube's cells by the height of its ladder."""
LEAST_PAIRS = 30
"""A share of fewer pairs than this says too little to be a baseline."""
COUNTED_AT_ONCE = 100
"""Rows, whose pairs fit the processor's cache."""

Rungs = tuple[int, ...]
LEAST_PROPERTIES = 3
"""A narrower table gets no more rows than one of this width, since pairs cost time beyond their ladders."""
USUAL_PAIR_STRIDE, CLOSE_PAIRS = 97, (150, 500)
"""To relate properties, the least and most of one's closest pairs are set against every 97th pair: a prime, so that
those do not line up with the rows."""
LEAST_DEVIATION = 0.1
"""In rungs, so that a property whose pairs are all alike does not look related."""


def find_similarities(search: Search, label: str) -> list[Found]:
    terms = [term for term in terms_at(search.schema, search.profile, label) if search.profile[term.field].distinct > 1]
    size = search.graph.size(label)
    rows = sample(size, int(np.sqrt(PAIRS * search.options.budget / max(len(terms), LEAST_PROPERTIES))))
    found = ladders(search, terms, rows)
    if len(found) < 2 or not any(distance for ladder in found for distance, _ in ladder.steps):
        return []
    if len(rows) < size:
        search.notes.append(
            f"{label}: rules with distances were searched and measured on {len(rows):,} of {size:,} rows."
        )
    axes = min(search.options.most_premises + 1, MOST_AXES)
    if len(found) > axes:
        search.notes.append(f"{label}: distances were tried only on the {axes - 1} properties most related to each.")
    rules = []
    for block, concluded in _blocks(found, axes).items():
        chosen = [found[index] for index in block]
        cube = _cube(chosen)
        rules += [rule for index in concluded for rule in _rules_about(search, chosen, cube, block.index(index), rows)]
    return rules


def _blocks(found: list[Ladder], axes: int) -> dict[tuple[int, ...], list[int]]:
    """Each property with those whose closest pairs are most unusually close on it. Equal blocks share a cube."""
    related = np.zeros((len(found), len(found)))
    if len(found) > axes:
        flat = [ladder.rungs.ravel() for ladder in found]
        usual = np.array([rungs[::USUAL_PAIR_STRIDE] for rungs in flat])
        for index, ladder in enumerate(found):
            for rung in reversed(range(FIRST_THRESHOLD, ladder.height)):
                if len(pairs := np.flatnonzero(flat[index] >= rung)) >= CLOSE_PAIRS[0]:
                    break
            close = np.array([rungs[pairs[:: len(pairs) // CLOSE_PAIRS[1] + 1]] for rungs in flat])
            related[index] = (close.sum(axis=1) / max(close.shape[1], 1) - usual.mean(axis=1)) / (
                usual.std(axis=1) + LEAST_DEVIATION
            )
    np.fill_diagonal(related, np.inf)
    blocks: dict[tuple[int, ...], list[int]] = {}
    for index in range(len(found)):
        blocks.setdefault(tuple(sorted(np.argsort(-related[:, index], kind="stable")[:axes].tolist())), []).append(
            index
        )
    return blocks


def _cube(block: list[Ladder]) -> Floats:
    """How many pairs are on at least these rungs, for every choice of rungs. Each pair is counted in one order."""
    shape, size = [ladder.height for ladder in block], len(block[0].rungs)
    cells = []
    for start in range(0, size, COUNTED_AT_ONCE):
        part = (slice(start, start + COUNTED_AT_ONCE), slice(start, size))
        codes = np.zeros(block[0].rungs[part].shape, np.int32)
        for ladder in block:
            codes *= ladder.height
            codes += ladder.rungs[part]
        codes[np.tril_indices(len(codes))] = 0
        cells.append(codes.ravel())
    cube = np.bincount(np.concatenate(cells), minlength=np.prod(shape)).reshape(shape).astype(np.float32)
    for axis, height in enumerate(shape):
        along = np.moveaxis(cube, axis, 0)
        for rung in reversed(range(height - 1)):
            along[rung] += along[rung + 1]
    return cube


def _rules_about(search: Search, block: list[Ladder], cube: Floats, axis: int, rows: Positions) -> Iterator[Found]:
    """The tightest conclusions first, each with its loosest premises. A rule that one before it implies is left out."""
    concluded, others = block[axis], block[:axis] + block[axis + 1 :]
    counts = np.moveaxis(cube, axis, 0)
    tested, most = counts[KNOWN], search.options.most_premises
    grid = np.ix_(*(np.arange(ladder.height) for ladder in others))
    # "Both are known" is a baseline, and no premise.
    sizes = sum(np.where(rungs == KNOWN, most + 1, rungs > 0) for rungs in grid)
    has_distance = sum(
        np.array([None, None, *(d for d, _ in o.steps)], bool)[r] for o, r in zip(others, grid, strict=True)
    )
    is_open: Mask = (sizes > 0) & (sizes <= most) & (tested > 0)
    for rung in reversed(range(FIRST_THRESHOLD, concluded.height)):
        distance = concluded.steps[rung - FIRST_THRESHOLD][0]
        is_true = (
            is_open
            & (counts[rung] >= search.options.least_share * tested)
            & (np.asarray(has_distance) + bool(distance) > 0)
        )
        if distance in ("edit", "token") or not is_true.any():
            continue
        shares = np.where(tested >= LEAST_PAIRS, counts[rung] / (tested + 1), 0)
        chance, baselines = float(counts[rung].flat[0] / tested.flat[0]), _baselines(shares)
        is_true &= -np.log(np.maximum(baselines, 1e-6)) * np.minimum(tested, len(rows)) >= LEAST_SURPRISE
        is_true &= tested - counts[rung] <= tested * (1 - baselines) / 2
        for premise in map(tuple, np.argwhere(is_true)):
            if is_open[premise]:
                measured = _measure(others, premise, concluded, rung, rows)
                is_open[tuple(slice(first, None) for first in premise)] = False
                if search.accepts(measured, max(float(baselines[premise]), chance)):
                    yield _found(search, [*others, concluded], (*premise, rung), measured, chance)


def _baselines(shares: Floats) -> Floats:
    """For each premise, the best share under any that leaves out one or more of its constraints."""
    best, baselines = shares.copy(), np.zeros_like(shares)
    for axis in range(shares.ndim):
        along = np.moveaxis(best, axis, 0)
        along[1:] = np.maximum(along[1:], np.maximum(along[0], along[KNOWN]))
    for axis in range(shares.ndim):
        along = np.moveaxis(baselines, axis, 0)[FIRST_THRESHOLD:]
        np.maximum(along, np.moveaxis(best, axis, 0)[KNOWN], out=along)
    return baselines


def _measure(others: list[Ladder], premise: Rungs, concluded: Ladder, rung: int, rows: Positions) -> Agreement:
    meets = concluded.rungs >= KNOWN
    for ladder, least in zip(others, premise, strict=True):
        if least:
            meets &= ladder.rungs >= least
    matches, agreeing = (
        np.bitwise_count(np.packbits(pairs, axis=1)).sum(axis=1, dtype=np.int64)
        for pairs in (meets, meets & (concluded.rungs >= rung))
    )
    return replace(Agreement.of_mirror(rows, matches, agreeing), sampled=len(rows))


def _found(search: Search, block: list[Ladder], rungs: Rungs, measured: Agreement, chance: float) -> Found:
    """The last of the block is concluded."""
    about = block[-1].terms[0].field
    builder = RuleBuilder(search.schema, about.label, about.label)

    def constraint(ladder: Ladder, rung: int) -> Constraint:
        if len(ladder.terms) == 1:
            return builder.agree(ladder.terms[0], *ladder.steps[rung - FIRST_THRESHOLD])
        left, right = (Point(*(builder.operand(term, side) for term in ladder.terms)) for side in (0, 1))
        return Constraint(left, right, *ladder.steps[rung - FIRST_THRESHOLD])

    *given, then = (constraint(ladder, rung) for ladder, rung in zip(block, rungs, strict=True) if rung)
    # Knowing a value to within a third of all pairs is worth less than knowing it exactly.
    return search.found(builder.dependency(given, then), measured, np.sqrt(chance) if then.distance else chance, about)
