"""The shape of a graph: its tables of nodes or relationships, their properties, and the links between them."""

from enum import StrEnum
from typing import NamedTuple

import polars as pl
from msgspec import UNSET, Struct, UnsetType

from graphmend.graph_schema.model.vocabulary import RELATED, RESOURCE, Vocabulary

ROW = "_row"
"""The property that holds an element's place in its file, from 1. It identifies the element within its label."""
IMPUTED = "_imputed"
INFERRED = "_inferred"
GUEST_KEY = "_graphmend_id"
"""The key of a guest table that has none. An element holds it only once graphmend has changed that element."""

OWN_LABELS = (
    *("Imputation", "GraphmendChange", "GddRule", "CleaningRun"),
    *("GraphmendStore", "GraphmendSource", "GraphmendModel"),
)
OWN_TYPES = ("HAS_IMPUTATION", "BY_RULE", "IN_RUN", "FROM_EVIDENCE")


class ValueType(StrEnum):
    """How a property's values are stored."""

    TEXT = "text"
    INTEGER = "integer"
    REAL = "real"
    DATE = "date"
    DATETIME = "datetime"
    BOOLEAN = "boolean"

    @property
    def dtype(self) -> pl.DataType:
        return _DTYPES[self]

    @property
    def is_number(self) -> bool:
        return self in (ValueType.INTEGER, ValueType.REAL)

    @property
    def is_time(self) -> bool:
        return self in (ValueType.DATE, ValueType.DATETIME)

    @property
    def example(self) -> str:
        """What a user must type for `from_text` to read it."""
        return _EXAMPLES[self]

    def from_text(self, text: pl.Series) -> pl.Series:
        """Reverse `to_text`. Text that is no value of this type becomes null."""
        if self is ValueType.BOOLEAN:
            return text.replace_strict({"true": True, "false": False}, default=None, return_dtype=pl.Boolean)
        if self is ValueType.DATE:
            return text.str.to_date("%Y-%m-%d", strict=False)
        if self is ValueType.DATETIME:
            return text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
        return text.cast(self.dtype, strict=False)


_DTYPES: dict[ValueType, pl.DataType] = {
    ValueType.TEXT: pl.String(),
    ValueType.INTEGER: pl.Int64(),
    ValueType.REAL: pl.Float64(),
    ValueType.DATE: pl.Date(),
    ValueType.DATETIME: pl.Datetime("us"),
    ValueType.BOOLEAN: pl.Boolean(),
}
_EXAMPLES = {
    ValueType.TEXT: "some text",
    ValueType.INTEGER: "a whole number, such as 42",
    ValueType.REAL: "a number, such as 3.5",
    ValueType.DATE: "a date, such as 2024-03-31",
    ValueType.DATETIME: "a time, such as 2024-03-31 18:30:00",
    ValueType.BOOLEAN: "true or false",
}


def to_text(values: pl.Series) -> pl.Series:
    """Spell values of any type in one lossless way, so that a single column can hold those of many properties."""
    if isinstance(values.dtype, pl.Datetime):
        return values.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    return values.cast(pl.String)


class Field(NamedTuple):
    """One property of one label."""

    label: str
    name: str

    def __str__(self) -> str:
        return f"{self.label}.{self.name}"


class Link(Struct, frozen=True, cache_hash=True):
    """A step from an element to at most one node: a foreign key, or one end of a relationship table."""

    source: str
    type: str
    target: str
    columns: tuple[str, ...] = ()
    target_columns: tuple[str, ...] = ()


Path = tuple[Link, ...]
BETWEEN_RESOURCES = Link(RESOURCE, RELATED, RESOURCE)
"""Stands for all the relationships of a graph of triples, though a node may have many."""


class Relationship(Struct, frozen=True):
    """Marks a table whose rows are relationships, which may be many to many and have properties."""

    type: str
    start: str
    end: str


class Step(Struct, frozen=True):
    """The relationships that a guest table presents as a foreign-key column."""

    type: str
    incoming: bool = False


class GuestTable(Struct, frozen=True):
    """Where a table's rows and columns are in a graph that graphmend did not load."""

    label_sets: tuple[tuple[str, ...], ...]
    """The nodes that have exactly one of these sets of labels are its rows."""
    cypher_types: dict[str, str]
    steps: dict[str, Step] = {}
    name: str = ""
    """The property by which people know the nodes, if they have no key."""

    @property
    def lists(self) -> dict[str, ValueType]:
        """The properties whose members count one by one, with the type of those."""
        members = {"LIST<STRING>": ValueType.TEXT, "LIST<INTEGER>": ValueType.INTEGER}
        return {name: members[of] for name, of in self.cypher_types.items() if of in members}


class Table(Struct, frozen=True):
    """The nodes of one label, or the relationships of one type between two labels."""

    label: str
    properties: dict[str, ValueType]
    key: tuple[str, ...] = ()
    relationship: Relationship | None = None
    unread_rows: tuple[int, ...] = ()
    """Rows that did not fit the columns of their file. They keep their place, and have no values and no holes."""
    guest: GuestTable | None = None
    kept_rows: dict[str, tuple[int, ...]] = {}
    """By property, the rows where a blank is no hole, because its file cannot take a value there."""

    @property
    def identity(self) -> str:
        """The property that names an element to users: its key, or its row where no single property is the key."""
        return self.key[0] if len(self.key) == 1 else ROW

    @property
    def ends(self) -> tuple[Link, ...]:
        if self.relationship is None:
            return ()
        return Link(self.label, "_start", self.relationship.start), Link(self.label, "_end", self.relationship.end)

    def type_of(self, name: str) -> ValueType:
        return ValueType.INTEGER if name == ROW else self.properties[name]


class Schema(Struct, frozen=True):
    tables: dict[str, Table]
    foreign_keys: tuple[Link, ...] = ()
    revision: int = 0
    """How often a load has updated the graph. A row of another revision may be another element."""
    vocabulary: Vocabulary | UnsetType = UNSET
    """Set if the graph was loaded from triples."""
    unlabelled: Table | UnsetType = UNSET
    """A guest graph's nodes that have no label. Its label is empty, and a snapshot has them only in its facts."""

    @property
    def links(self) -> tuple[Link, ...]:
        return self.foreign_keys + tuple(end for table in self.tables.values() for end in table.ends)

    @property
    def node_labels(self) -> list[str]:
        """Without the tables that hold relationships."""
        return [label for label, table in self.tables.items() if not table.relationship]

    @property
    def fields(self) -> list[Field]:
        return [Field(label, name) for label, table in self.tables.items() for name in table.properties]

    def type_of(self, field: Field) -> ValueType:
        return self.tables[field.label].type_of(field.name)

    def links_from(self, label: str) -> list[Link]:
        return [link for link in self.links if link.source == label]

    def linked_to(self, label: str) -> set[str]:
        """The properties that foreign keys point at."""
        return {name for link in self.foreign_keys if link.target == label for name in link.target_columns}

    def links_through(self, field: Field) -> list[Link]:
        """The foreign keys that this property is part of."""
        return [link for link in self.foreign_keys if link.source == field.label and field.name in link.columns]

    def identity_link(self, field: Field) -> Link | None:
        """The link whose target's identity this property holds, if there is one."""
        links = self.links_through(field)
        return next((link for link in links if link.target_columns == (self.tables[link.target].identity,)), None)
