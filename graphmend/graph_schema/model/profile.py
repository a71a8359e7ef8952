"""What each property holds: its kind, its domain, and the shape of its holes."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config, Kind
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.graph_schema.model.snapshot import Positions, Snapshot

CODE_WORDS = frozenset(
    {"id", "key", "code", "no", "nr", "number", "ref", "uuid", "zip", "postcode", "phone", "fax", "index"}
)
"""A name that ends in one of these holds labels, even if they are spelled with digits."""
FEW_VALUES = 40
MOST_DECIMALS = 15
UNIQUE_FROM = 50
"""Fewer values than this may all differ by chance."""


@dataclass(frozen=True)
class PropertyProfile:
    type: ValueType
    kind: Kind
    known: int
    distinct: int
    holes: int
    longest_run: int
    """The most holes in consecutive rows."""
    unique: bool
    decimals: int
    """The precision of a number."""
    tolerance: float

    @property
    def is_continuous(self) -> bool:
        """A quantity with few values, such as a can's size, behaves more like a label."""
        return self.kind.is_quantity and self.distinct > FEW_VALUES


Profile = dict[Field, PropertyProfile]


def words_of(name: str) -> list[str]:
    """Split a column name at punctuation and changes of case.

    >>> words_of("SupportRepID"), words_of("home_team_id")
    (['support', 'rep', 'id'], ['home', 'team', 'id'])
    """
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return re.findall(r"[^\W_]+", spaced.lower())


def is_code_name(name: str) -> bool:
    return bool(CODE_WORDS.intersection(words_of(name)[-1:]))


def run_lengths(positions: Positions) -> Positions:
    """The lengths of the runs of consecutive positions."""
    starts = np.flatnonzero(np.diff(positions, prepend=-2) != 1)
    return np.diff(starts, append=len(positions))


def profile(snapshot: Snapshot, config: Config) -> Profile:
    """It has what identifies each linked node too, which is the row where no single property is the key."""
    schema = snapshot.schema
    identities = [Field(link.target, schema.tables[link.target].identity) for link in schema.links]
    return {field: _profile(snapshot, field, config) for field in dict.fromkeys([*schema.fields, *identities])}


def _profile(snapshot: Snapshot, field: Field, config: Config) -> PropertyProfile:
    value_type, declared = snapshot.schema.type_of(field), config.column(field)
    known, holes = snapshot.values(field).drop_nulls(), snapshot.holes(field)
    distinct = known.unique()
    decimals = _decimals(distinct) if value_type is ValueType.REAL else 0
    kind = declared.kind or _kind(snapshot, field, len(known), len(distinct), decimals)
    if (kind.is_quantity or declared.tolerance) and not value_type.is_number:
        raise InputError(f"{field} holds {value_type} values. Only numbers can be whole or real, or have a tolerance.")
    return PropertyProfile(
        type=value_type,
        kind=kind,
        known=len(known),
        distinct=len(distinct),
        holes=len(holes),
        longest_run=int(run_lengths(holes).max(initial=0)),
        unique=snapshot.schema.tables[field.label].identity == field.name
        or (len(distinct) == len(known) >= UNIQUE_FROM and kind in (Kind.IDENTIFIER, Kind.TEXT)),
        decimals=decimals,
        tolerance=declared.tolerance or 0.0,
    )


def _kind(snapshot: Snapshot, field: Field, known: int, distinct: int, decimals: int) -> Kind:
    schema = snapshot.schema
    value_type = schema.type_of(field)
    if schema.tables[field.label].identity == field.name:
        return Kind.IDENTIFIER
    if value_type.is_time:
        return Kind.DATE
    if schema.identity_link(field) or (is_code_name(field.name) and not decimals):
        return Kind.IDENTIFIER if distinct == known else Kind.CATEGORY
    if value_type is ValueType.BOOLEAN or (distinct == 2 and known >= 10 and not value_type.is_number):
        return Kind.FLAG
    if value_type.is_number:
        if distinct == 2 and set(snapshot.values(field).drop_nulls().unique()) == {0, 1}:
            return Kind.FLAG
        return Kind.REAL if decimals else Kind.WHOLE
    return Kind.TEXT if distinct > 0.3 * known else Kind.CATEGORY


def _decimals(distinct: pl.Series) -> int:
    """The fewest decimals that spell every value, overlooking the noise that binary arithmetic leaves."""
    numbers = distinct.to_numpy()
    numbers = numbers[np.abs(numbers) < 2.0**53]
    for decimals in range(MOST_DECIMALS):
        numbers = numbers[~np.isclose(numbers.round(decimals), numbers, rtol=1e-14, atol=0)]
        if not len(numbers):
            return decimals
    return max(MOST_DECIMALS, MOST_DECIMALS - int(np.log10(np.abs(numbers).min())))
