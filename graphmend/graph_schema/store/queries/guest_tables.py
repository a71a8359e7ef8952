"""The same Cypher in a guest graph, where a label may span tables and a link may run backwards."""

import polars as pl

from graphmend.graph_schema.model.schema import GUEST_KEY, INFERRED, Field, Link, Schema, Table
from graphmend.graph_schema.rules.rule import Value
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts.guest.elements import Elements, own_labels
from graphmend.graph_schema.store.layouts.guest.natives import LONGEST_LIST, NATIVES
from graphmend.graph_schema.store.queries.evidence import Evidence
from graphmend.graph_schema.store.queries.tables import Match, Tables

JSON_TEXT = r"""'"' + replace(replace(item, '\\', '\\\\'), '"', '\\"') + '"'"""


def tables_in(store: Store, schema: Schema, evidence: Evidence | None) -> Tables:
    return (GuestTables if any(table.guest for table in schema.tables.values()) else Tables)(store, schema, evidence)


class GuestTables(Tables):
    def step(self, link: Link, source: str, edge: str, target: str) -> Match:
        """A node with several such relationships has no value."""
        guest, quote = self.schema.tables[link.source].guest, self.dialect.name
        assert guest is not None
        step = guest.steps[link.columns[0]]

        def hop(var: str, end: str) -> str:
            relationship = f"-[{var}:{quote(step.type)}]-"
            return f"({source})<{relationship}({end})" if step.incoming else f"({source}){relationship}>({end})"

        is_alone = f"COUNT {{ {hop('', '')} }} = 1"
        is_theirs_alone = f"NOT EXISTS {{ {hop('other', '')} WHERE other <> {edge} AND other.{INFERRED} IS NULL }}"
        tests = [f"({is_alone} OR ({edge}.{INFERRED} IS NULL AND {is_theirs_alone}))"]
        tests += [self._is_evidence(link, source, edge)] if self.evidence else []
        return Match(hop(edge, f"{target}:{quote(link.target)}"), tests + self._is_in(link.target, target))

    def link_in(self, field: Field) -> Link | None:
        return next(iter(self.schema.links_through(field)), None)

    def place(self, var: str) -> str:
        return f"elementId({var})"

    def has_key(self, table: Table, var: str, key: Value) -> str:
        if table.identity != GUEST_KEY:
            return super().has_key(table, var, key)
        places = Elements(self.store, table).locate(pl.DataFrame({"key": [key]}))["place"].drop_nulls()
        return f"{self.place(var)} IN [{', '.join(map(self.constant, places)) or self.constant('')}]"

    def address(self, table: Table, var: str) -> tuple[str, str]:
        return self._stored(Field(table.label, table.identity), var), "key"

    def _is_row(self, table: Table, var: str, ends: list[str]) -> list[str]:
        if not table.relationship:
            return self._is_in(table.label, var)
        tests = [test for link, end in zip(table.ends, ends, strict=True) for test in self._is_in(link.target, end)]
        return [*tests, f"{var}.{INFERRED} IS NULL"] if self.evidence else tests

    def _is_in(self, label: str, var: str) -> list[str]:
        """A node with this label may belong to another table, or have the label only from graphmend."""
        is_added = f"{var}.{INFERRED} IS :: LIST<STRING> NOT NULL AND {self.constant(':' + label)} IN {var}.{INFERRED}"
        others = [table.guest for table in self.schema.tables.values() if table.guest and table.label != label]
        tests = [f"NOT ({is_added})"]
        for labels in (labels for guest in others for labels in guest.label_sets if label in labels):
            has_all = f"{var}:{':'.join(map(self.dialect.name, labels))}"
            listed, own = f"[{', '.join(map(self.constant, labels))}]", own_labels(var)
            tests.append(f"NOT ({has_all} AND size({own}) = {len(labels)} AND all(l IN {own} WHERE l IN {listed}))")
        return tests

    def _stored(self, field: Field, var: str) -> str:
        """As `Native.column` spells it."""
        guest, quote = self.schema.tables[field.label].guest, self.dialect.name
        assert guest is not None
        value = f"{var}.{quote(field.name)}"
        if field.name == GUEST_KEY:
            name = f"toStringOrNull({var}.{quote(guest.name)}), " if guest.name else ""
            return f"coalesce({value}, {name}{self.place(var)})"
        cypher_type = guest.cypher_types[field.name]
        native, fits = NATIVES[cypher_type], f"{value} IS :: {cypher_type}"
        if cypher_type.startswith("LIST"):
            fits = f"CASE WHEN {fits} THEN size({value}) <= {LONGEST_LIST} END"
        elif native.is_disguised:
            value = native.reading.format(value)
        if native.items is not None:
            item = JSON_TEXT if native.items == pl.String else "toString(item)"
            value = f"'[' + substring(reduce(text = '', item IN {value} | text + ',' + {item}), 1) + ']'"
        return f"CASE WHEN {fits} THEN {value} END"
