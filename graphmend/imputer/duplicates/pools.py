"""A pool is the records that are compared with each other: those of a label, or of two that hold the same things."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.profile import is_code_name, words_of
from graphmend.graph_schema.model.schema import Field, ValueType, to_text
from graphmend.imputer.context import Context
from graphmend.imputer.duplicates.meanings import SERIAL_WORDS, is_bookkeeping, is_changeable
from graphmend.imputer.duplicates.traits import Form, Trait

MOST_TRAITS = 24
"""Of a wider table the most varied are compared. They settle it, and the others would only cost time."""
NAMING_SHARE, MANY_NAMES = 0.1, 300
"""A column of words names things if this share of its values differ, or this many do."""
NAMING_CODE_SHARE = 0.5
"""A code that repeats more often refers to something else, such as a flight's plane."""
SHORTEST_NAME = 4
"""Shorter values, on average, are grades and abbreviations."""


@dataclass(frozen=True)
class Pool:
    labels: tuple[str, ...]
    sizes: tuple[int, ...]
    """Records are numbered through the labels, one after the other."""
    traits: list[Trait]
    is_numbered: bool = False
    """Whether each record was given an id, which is no trait."""
    share: float = 1
    """Of all such records. A part of a graph has each with those that are like it."""

    @property
    def size(self) -> int:
        return sum(self.sizes)

    @property
    def is_across(self) -> bool:
        """Only pairs with a record from each label count."""
        return len(self.labels) > 1

    @property
    def pairs(self) -> float:
        """Those that its records are in, in the whole graph."""
        return (self.sizes[0] * self.sizes[1] if self.is_across else self.size * (self.size - 1) / 2) / self.share

    def __str__(self) -> str:
        return " and ".join(self.labels)


def pool_of(context: Context, label: str) -> Pool:
    fields = [Field(label, name) for name in context.schema.tables[label].properties]
    serials = [field for field in fields if _is_serial(context, field)]
    traits = [
        Trait.of((field.name,), _form(context, field), context.graph.column(field))
        for field in fields
        if context.profile[field].known and not is_bookkeeping(field.name) and field not in serials
    ]
    traits = [trait for trait in traits if len(trait.values)]
    return Pool((label,), (context.graph.size(label),), traits, bool(serials), context.graph.snapshot.share(label))


def narrowed(pool: Pool) -> list[Trait]:
    """The traits that are worth a close look."""
    varied = [trait for trait in pool.traits if len(trait.values) > 1]
    kept = sorted(varied, key=lambda trait: (not names_things(trait), -len(trait.values)))[:MOST_TRAITS]
    return [trait for trait in varied if trait in kept]


def names_things(trait: Trait) -> bool:
    """Without such a column, rows are measurements or answers, and being alike does not make them one."""
    known, different = int(trait.counts.sum()), len(trait.values)
    if trait.form is not Form.TEXT or different < 2 or trait.lengths.mean() < SHORTEST_NAME:
        return False
    if not trait.is_coded:
        return different >= min(NAMING_SHARE * known, MANY_NAMES)
    has_letters = trait.unspaced.str.contains(r"\p{L}").sum() > different / 2
    return different >= NAMING_CODE_SHARE * known and (has_letters or is_code_name(trait.name))


def _form(context: Context, field: Field) -> Form:
    described = context.profile[field]
    if context.schema.links_through(field):
        return Form.REFERENCE
    if described.type.is_time:
        return Form.TIME
    is_code = described.kind in (Kind.IDENTIFIER, Kind.CATEGORY)
    return Form.NUMBER if described.type.is_number and not is_code else Form.TEXT


def _is_serial(context: Context, field: Field) -> bool:
    """A number or code that each record was given, so that it differs between duplicates too.

    A key that belongs to the thing, as a passport number or a plane's registration does, is evidence.
    """
    described, domain = context.profile[field], context.graph.column(field).domain
    if described.distinct < max(described.known, 2) or context.schema.links_through(field) or is_changeable(field.name):
        return False
    if SERIAL_WORDS.intersection(words_of(field.name)[-1:]):
        return True
    is_key = context.schema.tables[field.label].identity == field.name
    if is_key and is_code_name(field.name):
        return True
    if described.known < context.graph.size(field.label) or not (is_key or described.type is ValueType.INTEGER):
        return False
    counted = to_text(domain.values).str.extract(r"^[^\d\s]*(\d{1,18})$").cast(pl.Int64, strict=False).to_numpy()
    numbered = described.distinct / context.graph.snapshot.share(field.label)
    return bool(np.ptp(counted) < 2 * numbered)  # as 1, 2, 3 or C001, C002, C003 are, gaps allowed
