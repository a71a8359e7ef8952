"""Adding a relationship, a label or a list's member, marked as graphmend's, and taking exactly that away again."""

from graphmend.graph_schema.model.all_facts import joining_keys
from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.schema import Schema, ValueType
from graphmend.graph_schema.model.vocabulary import LABELS, RESOURCE
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.links import relationships
from graphmend.graph_schema.store.links.lists import Labels, Members, MembersInText
from graphmend.graph_schema.store.links.writer import LinkWriter, Nodes

__all__ = ["LinkWriter", "writer_for"]


def writer_for(store: Store, schema: Schema, form: str, table: str, name: str, other: str) -> LinkWriter | None:
    """For the links of one form and type between two tables. None if the graph has no place for such."""
    tables = schema.tables | ({"": schema.unlabelled} if schema.unlabelled else {})
    if table not in tables or (form == Form.RELATIONSHIP and other not in tables):
        return None
    start, vocabulary = Nodes(store, schema, tables[table]), table == RESOURCE and schema.vocabulary
    guest = start.table.guest
    if form == Form.LABEL:
        if not (guest or vocabulary):
            return None
        return Labels(start) if store.is_shared else Members(start, "", LABELS, ValueType.TEXT)
    if form == Form.MEMBER:
        lists = guest.lists if guest else vocabulary.member_types if vocabulary else {}
        if name in lists:
            return Members(start, name, name, ValueType(lists[name]))
        return MembersInText(start, name) if name in start.table.properties and not (guest or vocabulary) else None
    end = Nodes(store, schema, tables[other])
    if not layout_of(schema).has_files or (vocabulary and other == RESOURCE and name in vocabulary.types):
        return relationships.plain(start, end, name)
    if name in tables and [link.target for link in joining_keys(schema, name)] == [table, other]:
        return relationships.as_rows(start, end, tables[name], joining_keys(schema, name))
    edges = (t.relationship for t in tables.values() if t.relationship)
    is_known = any((edge.start, edge.type, edge.end) == (table, name, other) for edge in edges)
    return relationships.in_table(start, end, name) if is_known else None
