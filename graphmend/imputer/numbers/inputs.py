"""What is known around a number beyond its own row: its groups, its neighbours, and the rows before and after."""

from collections.abc import Iterator

import numpy as np

from graphmend.graph_schema.schema import Field
from graphmend.graph_schema.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.features import held_out_means
from graphmend.rule_miner.columns import Floats, count_in, sample
from graphmend.rule_miner.encoded import EncodedGraph
from graphmend.rule_miner.terms import Term

GROUP_TERMS = 5
FOLDS = 8


def telling_groups(context: Context, field: Field, values: Floats) -> list[Term]:
    """The terms with many values whose groups' means best predict the number. Trees find the coarse ones alone."""
    known = np.flatnonzero(~np.isnan(values))
    rows = known[sample(len(known), 30_000)]
    errors = {}
    for term in context.grouping_terms(field):
        column = term.column(context.graph, rows)
        if len(column.domain) > 12 and not context.profile[term.field].kind.is_quantity:
            means = held_out_means(column.codes, values[rows], np.arange(len(rows)) % FOLDS, prior_weight=0.5)
            errors[term] = np.mean((means - values[rows]) ** 2)
    return [
        term
        for term in sorted(errors, key=errors.__getitem__)[:GROUP_TERMS]
        if errors[term] < 0.98 * values[rows].var()
    ]


def group_means(graph: EncodedGraph, terms: list[Term], values: Floats, blocks: Positions) -> Iterator[Floats]:
    """A known row sees the other folds, so that its own value stays out. A blank row sees them all."""
    folds = np.where(np.isnan(values), FOLDS, blocks % FOLDS)
    for term in terms:
        yield held_out_means(term.column(graph, np.arange(len(values))).codes, values, folds)


def neighbourhood(context: Context, graph: EncodedGraph, field: Field, values: Floats) -> Iterator[Floats]:
    """How many rows link to each node, and the mean value at the other end of rows that link two such nodes."""
    nodes = np.arange(len(values))
    for shape in context.shapes:
        if shape.meet or len(shape.right) != 1 or len(shape.left) > 1 or shape.right[0].target != field.label:
            continue
        rows = np.arange(graph.size(shape.roots[0]))
        ends = graph.walk(rows, shape.right)
        if not shape.left:
            yield count_in(nodes, ends).astype(float)
        elif shape.left[0].target == field.label:
            starts = graph.walk(rows, shape.left)
            own, other = np.concatenate([starts, ends]), np.concatenate([ends, starts])
            counted = (own >= 0) & (other >= 0) & (own != other) & ~np.isnan(values[other])
            counts = count_in(nodes, own[counted])
            yield np.bincount(own[counted], values[other[counted]], len(nodes)) / np.where(counts, counts, np.nan)


def follows_row_order(values: Floats) -> bool:
    known = values[~np.isnan(values)]
    ranks = np.unique(known, return_inverse=True)[1]
    if len(known) < 20 or not ranks[1:].std() or not ranks[:-1].std():
        return False
    return bool(np.corrcoef(ranks[1:], ranks[:-1])[0, 1] > max(0.15, 4 / np.sqrt(len(known))))


def adjacent(values: Floats, blocks: Positions) -> list[Floats]:
    """The line between the known values around each row, those values, and how far away they are.

    A known row looks past its own block, so that it sees as little as a real hole does.
    """
    rows, known = np.arange(len(values)), np.flatnonzero(~np.isnan(values))
    first = np.where(np.isnan(values), rows, np.searchsorted(blocks, blocks))
    last = np.where(np.isnan(values), rows, np.searchsorted(blocks, blocks, "right") - 1)
    before, after = np.searchsorted(known, first) - 1, np.searchsorted(known, last, "right")
    places, numbers = np.append(known, np.nan), np.append(values[known], np.nan)
    back, forth, previous, following = rows - places[before], places[after] - rows, numbers[before], numbers[after]
    line = (previous * forth + following * back) / (back + forth)
    return [np.where(np.isnan(line), np.fmax(previous, following), line), previous, following, back, forth]
