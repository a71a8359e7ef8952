"""The verdict on each blank. The tests run in order, and each judges only the blanks that the earlier ones leave."""

import logging
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Mask, count_in
from graphmend.graph_schema.model.config import declared_values
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.model.verdict import ColumnVerdict, Verdict
from graphmend.imputer.context import Context, Judged, in_parallel
from graphmend.imputer.questions.blanks.batches import (
    LARGEST_BATCH,
    batch_rows,
    held_by_links,
    late_rows,
    shares_a_status,
)
from graphmend.imputer.questions.blanks.crowds import find_crowds, untried_groups
from graphmend.imputer.questions.blanks.splits import listed
from graphmend.imputer.questions.blanks.together import blank_together, given_by_agreement

log = logging.getLogger(__name__)

FEW = 0.1
"""The share of a column up to which blanks that nothing explains count as lost."""
MOST_OF_A_SHORT_COLUMN = 0.2
"""A column with few rows passes `FEW` by luck, so it gets some slack."""
MOST_GUESSED = 2_000
"""More meant blanks than this get no best value, since thousands of guesses would help nobody."""
LEAST_REVIEWED, AGREEING_REVIEWS = 5, 0.9
"""Fewer decisions, or more mixed ones, are about single cells and not the column."""
LISTED_COLUMNS = 3
"""More would not be read."""


class _Part(NamedTuple):
    rows: Mask
    verdict: Verdict
    evidence: str


def judged_holes(context: Context, field: Field) -> list[Judged]:
    """The run's holes, in parts that each have one verdict. All of the column's blanks are evidence for it."""
    if field not in context.judged:
        holes, found = context.holes(field), []
        for rows, verdict, evidence in _parts(context, field) if len(holes) else ():
            if (inside := rows[holes]).any():
                found.append(_as_reviewed(context, field, Judged(holes[inside], verdict, evidence)))
            if not len(holes := holes[~inside]):
                break
        context.judged[field] = found
    return context.judged[field]


def column_verdicts(context: Context) -> list[ColumnVerdict]:
    """Each of a column's verdicts once, with the evidence that covers the most holes."""
    fields, found = [field for field in context.schema.fields if context.profile[field].holes], []
    for field, parts in zip(fields, in_parallel(partial(judged_holes, context), fields), strict=True):
        for verdict in Verdict:
            if alike := [part for part in parts if part.verdict is verdict]:
                largest, holes = max(alike, key=lambda part: len(part.holes)), sum(len(part.holes) for part in alike)
                others = f" Other causes explain {holes - len(largest.holes):,} more." if alike[1:] else ""
                found.append(ColumnVerdict(field, verdict, holes, largest.evidence + others))
                log.info("%s: %d blanks are %s. %s", field, holes, verdict, found[-1].evidence)
    return found


def holes_with(context: Context, field: Field, verdict: Verdict) -> Positions:
    parts = [part.holes for part in judged_holes(context, field) if part.verdict is verdict]
    return np.sort(np.concatenate([context.holes(field)[:0], *parts]))


def asked_holes(context: Context, field: Field) -> Positions:
    """The holes that the engines are asked about."""
    declared, holes = context.config.column(field), context.holes(field)
    if declared.blanks == "meant" or declared.blank_is is not None or not context.profile[field].known:
        return holes[:0]
    meant = holes_with(context, field, Verdict.MEANT)
    return np.setdiff1d(holes, meant, assume_unique=True) if len(meant) > MOST_GUESSED else holes


def _parts(context: Context, field: Field) -> Iterator[_Part]:
    """They may overlap, and the first that holds a row counts. The last holds all rows."""
    declared, described = context.config.column(field), context.profile[field]
    everything = np.ones(context.graph.size(field.label), bool)
    for name, given in declared.meant_if.items():
        other = Field(field.label, name)
        values = declared_values(context.schema, other, given)
        # Where the condition's own cell is blank, nobody can tell that this one is not meant.
        holds = context.graph.snapshot.values(other).is_in(values.implode()).fill_null(True).to_numpy()
        named = listed(to_text(values).drop_nulls().extend_constant("blank", 1), np.arange(values.count() + 1))
        yield _Part(holds, Verdict.MEANT, f"You said that blanks are meant where {name} is {named}.")
    if declared.blanks == "meant":
        yield _Part(everything, Verdict.MEANT, "You said that this column's blanks are meant.")
    elif declared.blank_is is not None:
        yield _Part(everything, Verdict.MISSING, f"You said that a blank here stands for {declared.blank_is}.")
    elif declared.blanks == "missing":
        yield _Part(everything, Verdict.MISSING, "You said that this column's blanks have a true value.")
    elif declared.meant_if:
        yield _Part(everything, Verdict.MISSING, "You said when a blank here is meant, and these are not.")
    elif not described.known:
        yield _Part(everything, Verdict.MEANT, "No row has a value in this column.")
    elif described.distinct == 1:
        value = listed(context.graph.column(field).domain.values, np.arange(1))
        yield _Part(
            everything, Verdict.MEANT, f"The column holds nothing but {value}, so a blank may mean anything else."
        )
    else:
        yield from _inferred_parts(context, field)


def _inferred_parts(context: Context, field: Field) -> Iterator[_Part]:
    is_blank = context.graph.snapshot.blanks(field)
    for verdict, positions in sorted(context.graph.snapshot.kept_verdicts.get(field, {}).items()):
        is_kept = np.isin(np.arange(len(is_blank)), positions)
        yield _Part(is_kept, verdict, "An earlier run judged so, and the row has not changed since.")
        is_blank = is_blank & ~is_kept
    is_cell = is_blank | context.graph.column(field).known
    late = list(late_rows(context, field, is_blank))
    is_late = np.any([np.zeros_like(is_blank), *(rows for rows, _ in late)], axis=0)
    came_at_once = is_late | batch_rows(context, field, is_blank)
    in_batch = held_by_links(context, field, came_at_once & (came_at_once.mean() <= LARGEST_BATCH))
    in_batch &= not shares_a_status(context, field, in_batch)
    tops = _tops_of_hierarchy(context, field, is_blank)
    crowds = list(find_crowds(context, field, is_blank, is_cell & ~in_batch & ~is_late & ~tops))

    if (entities := context.graph.snapshot.entities.get(field.label)) is not None:
        has_twin = count_in(entities, entities[context.graph.column(field).known]) > 0
        yield _Part(has_twin, Verdict.MISSING, "A duplicate of the record has a value here.")

    # What explains blanks outside a batch explains those inside it too.
    is_open = is_cell & ~tops
    for crowd in (crowd for crowd in crowds if crowd.is_exact):
        yield _Part(crowd.rows, Verdict.MEANT, _in_crowd(crowd.rows & is_open, is_blank, crowd.condition))
        is_open = is_open & ~crowd.rows
    yield _Part(tops, Verdict.MEANT, "Other rows name these as their parent, and the top of a hierarchy has none.")
    yield _Part(in_batch, Verdict.MISSING, "They came in one batch, and linked records hold their values.")
    is_open &= ~in_batch & ~is_late
    for rows, when in late:
        yield _Part(rows, Verdict.UNCLEAR, f"They come {when}, so their values may not exist yet.")
    among_marks = "Cells like them hold a mark such as a dash in place of a value, and so may these."
    yield _Part(_among_kept_marks(context, field), Verdict.UNCLEAR, among_marks)

    together = blank_together(context, field, is_blank, is_open)
    if together.others:
        others = _some([other.name for other in together.others])
        is_given, term = given_by_agreement(context, field, together)
        if (together.rows & is_blank).sum() <= is_open.sum() / 2:
            given = f"They were lost together with {others}, and rows with the same {term} give them."
            yield _Part(is_given, Verdict.MISSING, given)
        yield _Part(together.rows, Verdict.UNCLEAR, f"The same rows also lack {others}, which may have one cause.")
        is_open &= ~together.rows
    for crowd in (crowd for crowd in crowds if not crowd.is_exact):
        yield _Part(crowd.rows, Verdict.UNCLEAR, _in_crowd(crowd.rows & is_cell, is_blank, crowd.condition))
    for _, rows, condition in untried_groups(context, field, is_blank & is_open):
        yield _Part(rows, Verdict.UNCLEAR, f"No row where {condition} has a value in this column.")
    is_fair = context.graph.snapshot.sampled.get(field.label, is_cell)
    yield _the_rest(is_blank & is_fair, is_open & is_fair, is_cell & is_fair, tops)


def _the_rest(is_blank: Mask, is_open: Mask, is_cell: Mask, tops: Mask) -> _Part:
    everything, blanks, size = np.ones(len(is_blank), bool), int((is_blank & is_open).sum()), max(is_open.sum(), 1)
    counted = f"{blanks:,} of {'the' if size == is_cell.sum() else 'the other'} {size:,} rows"
    are = "is" if blanks == 1 else "are"
    if tops.sum() > max(blanks, 1):
        return _Part(everything, Verdict.UNCLEAR, "The hierarchy has several tops, and these may be more of them.")
    most_of_all = min(FEW + 2 * np.sqrt(FEW * (1 - FEW) / is_cell.sum()), MOST_OF_A_SHORT_COLUMN)
    # Where many blanks have a cause, the others get no benefit of the doubt.
    if is_blank.sum() <= most_of_all * is_cell.sum() or (blanks + 1) / (size + 2) <= FEW:
        return _Part(everything, Verdict.MISSING, f"Only {counted} {are} blank, for no cause that shows.")
    return _Part(everything, Verdict.UNCLEAR, f"{counted} {are} blank: too many to assume that they were lost.")


def _among_kept_marks(context: Context, field: Field) -> Mask:
    """The rows whose like often hold a kept mark. It is never proposed, so no confidence allows for it."""
    kept = context.schema.tables[field.label].kept_rows.get(field.name, ())
    known = context.graph.column(field).known
    is_kept, crowded = np.isin(context.graph.snapshot.rows(field.label), kept) & ~known, np.zeros_like(known)
    for crowd in find_crowds(context, field, is_kept, is_kept | known) if kept else ():
        crowded |= crowd.rows
    are_common = (is_kept & ~crowded).sum() > FEW * ((is_kept | known) & ~crowded).sum()
    return np.ones_like(crowded) if are_common else crowded


def _tops_of_hierarchy(context: Context, field: Field, is_blank: Mask) -> Mask:
    tops = np.zeros(len(is_blank) + 1, bool)
    for link in context.schema.links_through(field):
        if link.target == field.label:
            tops[context.graph.snapshot.parents[link]] = True
    return tops[:-1] & is_blank


def _as_reviewed(context: Context, field: Field, part: Judged) -> Judged:
    """A person who has decided several of a column's unclear blanks alike has answered the question."""
    accepted, rejected = context.graph.snapshot.reviewed.get(field, (0, 0))
    most = max(accepted, rejected)
    if part.verdict is not Verdict.UNCLEAR or most < max(LEAST_REVIEWED, AGREEING_REVIEWS * (accepted + rejected)):
        return part
    if accepted > rejected:
        return Judged(part.holes, Verdict.MISSING, f"A person gave {accepted:,} such blanks a value in a review.")
    return Judged(part.holes, Verdict.MEANT, f"A person left {rejected:,} such blanks empty in a review.")


def _in_crowd(rows: Mask, is_blank: Mask, condition: str) -> str:
    blanks, size = int((rows & is_blank).sum()), int(rows.sum())
    return (
        f"The column is blank in {'all' if blanks == size else f'{blanks:,} of the'} {size:,} rows where {condition}."
    )


def _some(names: list[str]) -> str:
    shown = names[:LISTED_COLUMNS] + ([f"{len(names) - LISTED_COLUMNS} more"] if names[LISTED_COLUMNS:] else [])
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
