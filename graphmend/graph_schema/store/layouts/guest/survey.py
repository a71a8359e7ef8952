"""Describing the owner's graph as tables and links."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import UNSET
from msgspec.structs import replace

from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.model.duplicates import SAME_AS
from graphmend.graph_schema.model.profile import words_of
from graphmend.graph_schema.model.schema import (
    GUEST_KEY,
    IMPUTED,
    INFERRED,
    OWN_LABELS,
    ROW,
    GuestTable,
    Link,
    Relationship,
    Schema,
    Step,
    Table,
    ValueType,
)
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts.guest.elements import own_labels
from graphmend.graph_schema.store.layouts.guest.labels import Census, LabelSet, choose_tables
from graphmend.graph_schema.store.layouts.guest.naming import with_name
from graphmend.graph_schema.store.layouts.guest.natives import NATIVES, usual_type
from graphmend.graph_schema.store.layouts.guest.presence import has_moved_in

MARKS = (IMPUTED, INFERRED, GUEST_KEY)
"""The properties that graphmend puts on the owner's nodes and relationships."""
IS_MERGE = f"(n:{SAME_AS} AND n.{INFERRED} IS NOT NULL AND n.entity IS NOT NULL)"
"""Whether a relationship is one by which graphmend ties duplicates."""
KEY_WORDS = {"id", "uuid", "key"}
TO_ONE = 0.95
"""A relationship type is a foreign key if this share of the nodes that have it have just one."""


def survey(store: Store) -> Schema:
    is_first_visit = not has_moved_in(store)
    groups = {
        labels: census
        for (labels,), census in _count(store, "(n)", [own_labels("n")]).items()
        if not set(labels) & set(OWN_LABELS)
    }
    edges = _count(store, f"(a)-[n]->(b) WHERE NOT {IS_MERGE}", ["[type(n)]", own_labels("a"), own_labels("b")])
    if is_first_visit:
        _refuse_marks(store, [*groups.values(), *edges.values()])
    bare = groups.pop((), None)
    table_of = choose_tables(groups)
    tables = {}
    for label in sorted(set(table_of.values())):
        label_sets = tuple(sorted(labels for labels in groups if table_of[labels] == label))
        census = Census.joined(groups[labels] for labels in label_sets)
        tables[label] = _keyed(store, _table(label, census, label_sets), census)

    parts = defaultdict(list)
    for ((edge_type,), start, end), census in edges.items():
        if start in table_of and end in table_of:
            parts[edge_type, table_of[start], table_of[end]].append(census)
    kinds = {Relationship(*kind): Census.joined(parts[kind]) for kind in sorted(parts)}
    links = []
    for edge, step in _to_one(store, kinds, table_of):
        del kinds[edge]
        links.append(_add_link(tables, edge, step))
    for edge, census in kinds.items():
        is_plain = edge.type not in tables and sum(other.type == edge.type for other in kinds) == 1
        label = _unused(edge.type if is_plain else f"{edge.start}_{edge.type}_{edge.end}", tables)
        tables[label] = replace(_with_guest_key(_table(label, census, ())), relationship=edge)
    unlabelled = with_name(store, _with_guest_key(_table("", bare, ((),))), bare) if bare else UNSET
    return Schema(tables, tuple(links), unlabelled=unlabelled)


def _count(store: Store, pattern: str, grouping: list[str]) -> dict[tuple[LabelSet, ...], Census]:
    """The empty name, which no property can have, counts the elements themselves."""
    found: dict[tuple[LabelSet, ...], Census] = defaultdict(Census)
    statement = f"MATCH {pattern} UNWIND keys(n) + '' AS name RETURN {', '.join(grouping)}, name, "
    for *group, name, of, count in store.run(statement + "CASE WHEN name <> '' THEN valueType(n[name]) END, count(*)"):
        census = found[tuple(tuple(sorted(names)) for names in group)]
        if name:
            census.types.setdefault(name, Counter())[of.replace(" NOT NULL", "")] += count
        else:
            census.size += count
    return dict(found)


def _refuse_marks(store: Store, censuses: list[Census]) -> None:
    used = sorted({name for census in censuses for name in census.types if name in MARKS})
    if used and not has_moved_in(store):  # another run may have moved in during the count
        raise StoreError(
            f"{store.location} already uses the property {used[0]}, which graphmend needs to mark its own work. "
            "Rename that property, or clean a copy of the graph."
        )


def _table(label: str, census: Census, label_sets: tuple[LabelSet, ...]) -> Table:
    names = sorted(census.types.keys() - {ROW, *MARKS})
    types = {name: usual for name in names if (usual := usual_type(census.types[name]))}
    return Table(
        label, {name: NATIVES[of].column_type for name, of in types.items()}, guest=GuestTable(label_sets, types)
    )


def _with_guest_key(table: Table) -> Table:
    return replace(table, properties={GUEST_KEY: ValueType.TEXT} | table.properties, key=(GUEST_KEY,))


def _keyed(store: Store, table: Table, census: Census) -> Table:
    """A key has a uniqueness constraint or a name such as `id`, and every node of the label has a different one."""
    constrained = store.run(
        "SHOW CONSTRAINTS YIELD type, entityType, labelsOrTypes, properties "
        "WHERE entityType = 'NODE' AND labelsOrTypes = [$label] AND type =~ '.*(UNIQUENESS|KEY)' RETURN properties",
        label=table.label,
    )
    merits = {
        name: (([name],) in constrained, bool(KEY_WORDS.intersection(words_of(name)[-1:])))
        for name in table.properties
        if census.size in (census.types[name]["STRING"], census.types[name]["INTEGER"])
    }
    quote = store.dialect.name
    for name in sorted(merits, key=lambda name: (merits[name], -len(name)), reverse=True):
        all_differ = f"MATCH (n:{quote(table.label)}) RETURN count(DISTINCT n.{quote(name)}) = count(*)"
        if any(merits[name]) and store.run(all_differ)[0][0]:
            return replace(table, key=(name,))
    return with_name(store, _with_guest_key(table), census)


def _to_one(
    store: Store, kinds: dict[Relationship, Census], table_of: dict[LabelSet, str]
) -> Iterator[tuple[Relationship, Step]]:
    """The kinds without properties of which a node has one, in either direction. Each leads to a single table."""
    plain = [edge for edge, census in kinds.items() if not census.types.keys() - set(MARKS)]
    plain.sort(key=lambda edge: -kinds[edge].size)
    for incoming, arrow in ((False, "-[r]->"), (True, "<-[r]-")):
        having: Counter[tuple[str | None, str]] = Counter()
        single = having.copy()
        for labels, edge_type, nodes, singles in store.run(
            f"MATCH (n){arrow}() WHERE r.{INFERRED} IS NULL WITH n, type(r) AS type, count(*) AS degree "
            f"RETURN {own_labels('n')}, type, count(*), count(CASE degree WHEN 1 THEN 1 END)"
        ):
            having[table_of.get(tuple(sorted(labels))), edge_type] += nodes
            single[table_of.get(tuple(sorted(labels))), edge_type] += singles
        for edge in list(plain):
            source = (edge.end if incoming else edge.start, edge.type)
            if single.pop(source, 0) >= TO_ONE * having[source] > 0:
                plain.remove(edge)
                yield edge, Step(edge.type, incoming)


def _add_link(tables: dict[str, Table], edge: Relationship, step: Step) -> Link:
    source, target = (tables[edge.end], tables[edge.start]) if step.incoming else (tables[edge.start], tables[edge.end])
    assert source.guest is not None
    link_type = f"{edge.type}_reversed" if step.incoming else edge.type
    column = _unused(link_type, source.properties)
    tables[source.label] = replace(
        source,
        properties=source.properties | {column: target.type_of(target.identity)},
        guest=replace(source.guest, steps=source.guest.steps | {column: step}),
    )
    return Link(source.label, link_type, target.label, (column,), target.key)


def _unused(name: str, taken: dict[str, Table] | dict[str, ValueType]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name
