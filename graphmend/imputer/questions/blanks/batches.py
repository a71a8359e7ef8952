"""Blanks that came at one time: a batch or an outage, and the rows after the last known date."""

from collections.abc import Iterator

import numpy as np

from graphmend.graph_schema.columns.coded import Mask
from graphmend.graph_schema.model.profile import run_lengths, words_of
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.questions.blanks.crowds import NEARLY_ALWAYS, untried_groups
from graphmend.imputer.questions.blanks.splits import in_order_of, listed, times_of
from graphmend.rule_miner.matching.expectation import Expectation, expectations
from graphmend.rule_miner.matching.plan import plan
from graphmend.rule_miner.search.copies import copy_leads

BY_CHANCE = 0.001
"""Random blanks must make such a run less often than this."""
ROWS_PER_BATCH_ROW, SHORTEST_BATCH = 50, (8, 200)
"""A batch is at least a fiftieth of the rows, within these bounds. The lines of one cancelled order are no batch."""
MOST_BATCHES = 3
"""More long runs than this are a pattern in the data, and no accident."""
LONGER_BY = 4
"""Than any other run. Where runs of that length are common, they are groups of rows that lack the value."""
ORIGIN_WORDS = frozenset({"batch", "source", "origin", "import", "load", "upload", "export", "file", "feed", "system"})
COPIED = 0.9
"""The share of known cells that a linked record must hold too."""
LARGEST_BATCH = 0.5
"""As a share of the rows. Where most of them lack the value, that is the usual state."""
IN_ORDER = 0.9
"""The share of rows that are no earlier than the one before, in a file that is in order of time but for stragglers."""


def batch_rows(context: Context, field: Field, is_blank: Mask) -> Mask:
    """The blanks in the few long runs of the order in which the rows came. Most rows must lie outside them."""
    in_batch, rate = np.zeros(len(is_blank), bool), is_blank.mean()
    shortest = max(
        np.clip(len(is_blank) / ROWS_PER_BATCH_ROW, *SHORTEST_BATCH), np.log(BY_CHANCE / len(is_blank)) / np.log(rate)
    )
    for order in _orders_of_arrival(context, field) if is_blank.sum() >= shortest else ():
        places = np.flatnonzero(is_blank[order])
        lengths = run_lengths(places)
        usual = np.sort(lengths)[-MOST_BATCHES - 1] if len(lengths) > MOST_BATCHES else 0
        in_batch[order[places[np.repeat(lengths >= max(shortest, LONGER_BY * usual), lengths)]]] = True
    return in_batch if in_batch.mean() <= LARGEST_BATCH else np.zeros_like(in_batch)


def _orders_of_arrival(context: Context, field: Field) -> Iterator[Positions]:
    """A file may be sorted by the very status that explains its blanks. A key that counts the rows then shows it."""
    table = context.schema.tables[field.label]
    if table.type_of(table.identity) is ValueType.INTEGER:
        yield np.argsort(context.graph.snapshot.values(Field(field.label, table.identity)).to_numpy(), kind="stable")
    else:
        yield np.arange(context.graph.size(field.label))
    yield from (in_order_of(context, time) for time in times_of(context, field.label) if time != field)


def late_rows(context: Context, field: Field, is_blank: Mask) -> Iterator[tuple[Mask, str]]:
    """The blanks after the last known cell in time, if chance gives fewer, with what completes "They come ..."."""
    is_known, fewest = context.graph.column(field).known, max(2, np.log(BY_CHANCE) / np.log(is_blank.mean()))
    for time in times_of(context, field.label):
        codes, domain = context.graph.column(time)
        last = codes[is_known].max()
        if last >= 0 and (is_late := is_blank & (codes > last)).sum() >= fewest:
            yield is_late, f"after the last {time.name} that has a value here ({listed(domain.values, last[None])})"
        # A row with no date of its own is as late as its place in a file that is in order of time.
        dated = codes[codes >= 0]
        is_late = is_blank & (codes < 0) & (np.arange(len(codes)) > np.flatnonzero(is_known)[-1])
        if is_late.sum() >= fewest and (np.diff(dated) >= 0).mean() > IN_ORDER:
            yield is_late, f"at the end of the table, after the last known {time.name}"


def shares_a_status(context: Context, field: Field, in_batch: Mask) -> bool:
    """Whether the run is the rows of one status in a file that is sorted by it. Where rows came from is no status."""
    untried = untried_groups(context, field, in_batch) if in_batch.any() else ()
    return any(
        rows.sum() >= NEARLY_ALWAYS * in_batch.sum() and not ORIGIN_WORDS.intersection(words_of(term.name))
        for term, rows, _ in untried
    )


def held_by_links(context: Context, field: Field, is_asked: Mask) -> Mask:
    """Those of the cells whose value a linked record holds as its own."""
    is_held, cells = np.zeros(len(is_asked), bool), np.flatnonzero(is_asked)
    for expectation in context.once("linked copies", lambda: _linked_copies(context)) if len(cells) else ():
        if expectation.field == field:
            is_held[cells[expectation.votes(context.graph, cells).cells]] = True
    return is_held


def _linked_copies(context: Context) -> list[Expectation]:
    """They are found here and not among the rules, so that a verdict is the same before anything is mined."""
    if not context.shapes:
        return []
    leads = copy_leads(context.search, lambda share, chance: (share >= COPIED) & (1 - share < (1 - chance) / 2))
    return [way for lead in leads for way in expectations(plan(context.schema, lead.dependency)) if way.is_copy]
