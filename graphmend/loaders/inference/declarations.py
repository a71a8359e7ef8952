"""What sources declare about their tables, in the graph's own names."""

from msgspec.structs import replace

from graphmend.graph_schema.model.config import Config, LinkConfig
from graphmend.graph_schema.model.schema import Link, Relationship, Table
from graphmend.graph_schema.model.snapshot import Positions, look_up
from graphmend.loaders.names import RESERVED_LABELS, as_label, unused
from graphmend.loaders.sources import SourceTable


def with_declared_keys(config: Config, tables: dict[str, SourceTable]) -> Config:
    """Add the keys and links that sources declare, where the user declares none."""
    merged = dict(config.tables)
    for label, table in tables.items():
        own = config.table(label)
        if own.key is None and table.raw.key is not None:
            own = replace(own, key=table.properties(table.raw.key))
        if own.links is None and table.raw.links is not None:
            own = replace(own, links=tuple(_renamed(tables, table, link) for link in table.raw.links))
        merged[label] = own
    return replace(config, tables=merged)


def nesting_links(tables: dict[str, SourceTable]) -> list[Link]:
    found = [(label, _renamed(tables, t, link)) for label, t in tables.items() for link in t.raw.parent_links]
    return [Link(label, "", link.to, link.columns, link.key or ()) for label, link in found]


def with_relationships(tables: dict[str, SourceTable]) -> tuple[dict[str, Table], dict[Link, Positions]]:
    """Each table, marked if its rows are relationships, and the nodes at the ends of those."""
    marked = {label: table.table for label, table in tables.items()}
    taken = [*RESERVED_LABELS, *(label for label, table in tables.items() if not table.raw.edges)]
    ends = {}
    for label, table in tables.items():
        if edges := table.raw.edges:
            start, end = _named(tables, table, edges.start.table), _named(tables, table, edges.end.table)
            edge = Relationship(as_label(edges.type), start.layout.label, end.layout.label)
            clashes = [t.relationship.type for t in marked.values() if t.relationship and _clash(t, table.table, edge)]
            marked[label] = replace(marked[label], relationship=replace(edge, type=unused(edge.type, taken + clashes)))
            for link, side, nodes in zip(marked[label].ends, (edges.start, edges.end), (start, end), strict=True):
                assert nodes.raw.ids is not None
                ends[link] = look_up(side.ids.to_frame(), nodes.raw.ids.to_frame())
    return marked, ends


def _clash(earlier: Table, table: Table, edge: Relationship) -> bool:
    """Tables share a relationship type only if they join other labels, and agree on their common properties."""
    assert earlier.relationship
    if (earlier.relationship.start, earlier.relationship.end) == (edge.start, edge.end):
        return True
    known = {name.lower(): (name, of) for name, of in earlier.properties.items()}
    disagree = any(known.get(name.lower(), (name, of)) != (name, of) for name, of in table.properties.items())
    return disagree or earlier.relationship.type != edge.type


def _renamed(tables: dict[str, SourceTable], table: SourceTable, link: LinkConfig) -> LinkConfig:
    target = _named(tables, table, link.to)
    return LinkConfig(table.properties(link.columns), target.layout.label, target.properties(link.key or ()))


def _named(tables: dict[str, SourceTable], asking: SourceTable, name: str) -> SourceTable:
    """A name means a table of the same file, or else one of the same format."""
    return max(
        (table for table in tables.values() if table.raw.name == name and not table.raw.edges),
        key=lambda table: (table.part is asking.part, type(table.part.format) is type(asking.part.format)),
    )
