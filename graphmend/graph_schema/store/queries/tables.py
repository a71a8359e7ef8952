"""The Cypher for the rows, links and values of a schema's tables, in a graph that graphmend loaded."""

import sys
from typing import NamedTuple

from graphmend.graph_schema.model.all_facts import joining_keys
from graphmend.graph_schema.model.schema import IMPUTED, INFERRED, ROW, Field, Link, Schema, Table, ValueType
from graphmend.graph_schema.rules.rule import Value
from graphmend.graph_schema.store.backends.server.types import TYPE_NAMES
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.queries.evidence import Evidence


class Match(NamedTuple):
    pattern: str
    tests: list[str]

    def __str__(self) -> str:
        return f"MATCH {self.pattern}{' WHERE ' * bool(self.tests)}{' AND '.join(self.tests)}"


class Tables:
    """It writes one query, or the few that make one count. Variables come quoted."""

    def __init__(self, store: Store, schema: Schema, evidence: Evidence | None) -> None:
        """Without `evidence` the query is printed: it reads the graph as it stands, and has no parameters."""
        self.store, self.schema, self.evidence, self.dialect = store, schema, evidence, store.dialect
        self.parameters: dict[str, object] = {}
        self._names: dict[object, str] = {}

    def constant(self, value: Value) -> str:
        return self.parameter((type(value), value), value) if self.evidence else self.dialect.literal(value)

    def parameter(self, meaning: object, value: object) -> str:
        """One meaning has one name, so that sides that read the same have the same text."""
        name = self._names.setdefault(meaning, f"p{len(self._names)}")
        self.parameters[name] = value
        return f"${name}"

    def rows(self, table: Table, var: str, ends: list[str]) -> Match:
        """For a table of relationships, it binds their `ends` too."""
        quote, edge = self.dialect.name, table.relationship
        pattern = f"({var}:{quote(table.label)})"
        if edge:
            pattern = f"({ends[0]}:{quote(edge.start)})-[{var}:{quote(edge.type)}]->({ends[1]}:{quote(edge.end)})"
        return Match(pattern, self._is_row(table, var, ends))

    def step(self, link: Link, source: str, edge: str, target: str) -> Match:
        """Along a foreign key."""
        pattern = f"({source})-[{edge}:{self.dialect.name(link.type)}]->({target}:{self.dialect.name(link.target)})"
        return Match(pattern, [self._is_evidence(link, source, edge)] if self.evidence else [])

    def link_in(self, field: Field) -> Link | None:
        """The link that a column stands for, if that column is no stored property."""
        return None

    def place(self, var: str) -> str:
        """What tells an element from the others of its table, as `Cells.locate` gives it."""
        return f"{var}.{ROW}"

    def has_key(self, table: Table, var: str, key: Value) -> str:
        return f"{self.value(Field(table.label, table.identity), var)} = {self.constant(key)}"

    def address(self, table: Table, var: str) -> tuple[str, str]:
        """How people name an element, and a word for that."""
        return self.place(var), "row"

    def value(self, field: Field, var: str) -> str:
        """Null where a snapshot has no value."""
        value = self._stored(field, var)
        if self.evidence is None or field.name == ROW:
            return value
        if self.schema.type_of(field) is ValueType.REAL:  # adding 0 makes one group of 0.0 and -0.0
            value = f"CASE WHEN abs({value}) <= {self.dialect.literal(sys.float_info.max)} THEN {value} + 0.0 END"
        if self.evidence.is_written(field):
            is_tagged = f"coalesce({self.constant(field.name)} IN {var}.{IMPUTED}, false)"
            behind = self._behind_tag(field, var, is_tagged)
            value = f"CASE WHEN NOT {is_tagged} THEN {value} {f'ELSE {behind}' if behind else ''} END"
        if len(placeholders := self.evidence.placeholders(field)):
            listed = self.parameter(("placeholders", field), placeholders.to_list())
            value = f"CASE WHEN NOT ({value} IN {listed}) THEN {value} END"
        return value

    def _is_row(self, table: Table, var: str, ends: list[str]) -> list[str]:
        """The rows that graphmend adds to a table of links have negative numbers."""
        can_grow = table.relationship or joining_keys(self.schema, table.label)
        return [f"{var}.{ROW} > 0"] if self.evidence and can_grow else []

    def _stored(self, field: Field, var: str) -> str:
        value = f"{var}.{self.dialect.name(field.name)}"
        if not (self.evidence and self.store.is_shared) or field.name == ROW:
            return value
        return f"CASE WHEN {value} IS :: {TYPE_NAMES[self.schema.type_of(field)]} THEN {value} END"

    def _behind_tag(self, field: Field, var: str, is_tagged: str) -> str | None:
        assert self.evidence
        if (cells := self.evidence.behind_tags(field)) is None:
            return None
        if self.store.is_shared:
            by_place = dict(zip(map(str, cells["place"]), cells["value"], strict=True))
            return f"{self.parameter(('values', field), by_place)}[toString({self.place(var)})]"
        # Ladybug takes no map as a parameter. A null skips the search of the list, and no list has an item 0.
        places, values = (self.parameter((name, field), cells[name].to_list()) for name in ("place", "value"))
        position = f"list_position({places}, CASE WHEN {is_tagged} THEN {self.place(var)} END)"
        return f"list_extract({values}, nullif({position}, 0))"

    def _is_evidence(self, link: Link, source: str, edge: str) -> str:
        return f"({' OR '.join([f'{edge}.{INFERRED} IS NULL', *self._is_accepted(link, source)])})"

    def _is_accepted(self, link: Link, source: str) -> list[str]:
        """The test for a relationship that a person chose, if there is any."""
        assert self.evidence
        found = (self.evidence.behind_tags(Field(link.source, name)) for name in link.columns)
        places = [place for cells in found if cells is not None for place in cells.filter("is_accepted")["place"]]
        return [f"{self.place(source)} IN {self.parameter(('accepted', link), places)}"] if places else []
