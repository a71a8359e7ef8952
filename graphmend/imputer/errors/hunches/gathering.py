"""All the hunches about a table's cells."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Floats
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.profile import is_code_name
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.imputer.errors.case import Case, distinct_texts
from graphmend.imputer.errors.hunches.contradictions import contradictions
from graphmend.imputer.errors.hunches.garbled import garbled
from graphmend.imputer.errors.hunches.hunch import Hunch, about_cells, about_values
from graphmend.imputer.errors.hunches.misplaced import misplaced
from graphmend.imputer.errors.hunches.near_misses import Screened
from graphmend.imputer.errors.hunches.notations import date_notations, number_notations
from graphmend.imputer.errors.hunches.outliers import date_outliers, off_the_globe, outliers
from graphmend.imputer.errors.hunches.references import dangling, defaults
from graphmend.imputer.errors.hunches.strays import marked_values, marks, units
from graphmend.imputer.errors.hunches.typos import Typos
from graphmend.imputer.errors.hunches.variants import variants

ODDS_OF_PLACEHOLDER, ODDS_OF_COMMON_PLACEHOLDER, FEW_PLACEHOLDERS = 200.0, 4.0, 0.1
"""In more of a column than this share, "unknown" may be the answer, just as so many blanks may be meant."""
USUAL_TYPOS, MOST_USUAL_TYPOS = 0.5, 0.002
"""In a column of a table that has shown none: how many, and at most what share of its cells."""
FROM_OTHER_COLUMNS = 0.3
"""The weight of the typos that the table's other columns have on average."""
MOSTLY_NUMBERS = 0.9


def lasting_hunches(case: Case, fields: list[Field]) -> dict[Field, pl.DataFrame]:
    """Those that no later pass changes. The fields are of one label, and only placeholders are set aside yet."""
    graph, profile = case.observed, case.context.profile
    texts = {f: graph.column(f) for f in fields if graph.schema.type_of(f) is ValueType.TEXT}
    marked = {field: marked_values(distinct_texts(column), case.counts(field)) for field, column in texts.items()}
    numbers = {field: values for field in fields if (values := _quantities(case, field)) is not None}
    moved = list(misplaced({field.name: column for field, column in texts.items()}))
    found = {}
    for field in fields:
        column, counts = graph.column(field), case.counts(field)
        of_values: list[Hunch] = []
        if field in texts:
            distinct = distinct_texts(column)
            of_values += [*garbled(distinct, counts), *units(distinct, counts)]
            of_values += [*date_notations(distinct, counts), *number_notations(distinct, counts)]
            of_values += marks(marked[field], pl.concat(marked.values())) if len(marked[field]) else []
        if links := [link for link in graph.schema.links_through(field) if len(link.columns) == 1]:
            of_values += dangling(graph, links[0])
        elif profile[field].kind in (Kind.CATEGORY, Kind.TEXT):
            of_values += defaults(case.cleaned, field)
        of_cells = [hunch for name, hunch in moved if name == field.name]
        of_cells += _placeholders(case, field)
        if field in numbers:
            of_cells += off_the_globe(numbers[field], field.name)
            of_cells += outliers(numbers[field], [other for name, other in numbers.items() if name != field])
        if profile[field].type.is_time:
            of_cells += date_outliers(case.cleaned.column(field).numbers)
        if profile[field].kind is Kind.FLAG:
            of_cells += contradictions(case.cleaned.column(field), {f.name: numbers[f] for f in numbers if f != field})
        found[field] = pl.concat([about_values(of_values, column), about_cells(of_cells)])
    return found


def spelling_hunches(case: Case, field: Field) -> pl.DataFrame:
    """These grow stronger as passes find the table's typos."""
    return about_values(_misspelt(case, field), case.observed.column(field))


def _placeholders(case: Case, field: Field) -> Iterator[Hunch]:
    cells = case.set_aside.get(field, np.zeros(0, np.int64))
    is_common = len(cells) > max(FEW_PLACEHOLDERS * case.observed.size(field.label), 1)
    odds = ODDS_OF_COMMON_PLACEHOLDER if is_common else ODDS_OF_PLACEHOLDER
    return (Hunch(cell, None, Fault.PLACEHOLDER, odds, None, 1.0) for cell in cells.tolist())


def _misspelt(case: Case, field: Field) -> Iterator[Hunch]:
    schema, column = case.context.schema, case.observed.column(field)
    if schema.type_of(field) is not ValueType.TEXT or schema.links_through(field):
        return
    texts, trusted = distinct_texts(column), case.counts(field)
    counts = np.bincount(column.codes[column.known], minlength=len(texts)).astype(float)
    is_free_text = case.context.profile[field].kind in (Kind.TEXT, Kind.IDENTIFIER)
    # Most columns are the same in every pass, and in every round of planted errors.
    yield from column.domain.remember(
        ("variants", trusted.tobytes(), is_free_text), lambda _: list(variants(texts, trusted, is_free_text))
    )
    in_table = case.known_errors_per_column(field.label, Fault.TYPO)
    usual = min(USUAL_TYPOS, MOST_USUAL_TYPOS * counts.sum())
    expected = max(case.known_errors(field, Fault.TYPO) - 1, usual, FROM_OTHER_COLUMNS * in_table)
    habits = case.habits_of(field)
    screened = column.domain.remember(
        ("typos", counts.tobytes(), trusted.tobytes(), *habits.stuck_keys),
        lambda _: Screened.of(texts, counts, trusted, habits.stuck_keys),
    )
    yield from Typos(counts.sum(), expected / max(counts.sum(), 1), habits).among(screened)


def _quantities(case: Case, field: Field) -> Floats | None:
    """One slip makes a column text, and its other cells are still numbers."""
    described, column = case.context.profile[field], case.cleaned.column(field)
    if described.kind.is_quantity:
        return column.numbers
    if described.type is not ValueType.TEXT or is_code_name(field.name) or case.context.schema.links_through(field):
        return None
    numbers = column.numbers
    return numbers if np.isfinite(numbers).sum() >= MOSTLY_NUMBERS * described.known else None
