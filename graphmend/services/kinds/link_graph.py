"""Between a snapshot and the search for links, which knows nodes, types and values only by number."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Self

import polars as pl

from graphmend.graph_schema.model.all_facts import all_facts, facts_along, joining_keys, link_table_ends
from graphmend.graph_schema.model.facts import FACT, as_facts
from graphmend.graph_schema.model.links import TRIPLES, Form, LinkGraph, Predicate
from graphmend.graph_schema.model.schema import GUEST_KEY, ROW, Field, Link, Schema, ValueType, to_text
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.model.vocabulary import CLASSES, RESOURCE
from graphmend.graph_schema.store.journal.changes.links import AS_FACT
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.services.link_names import LABEL

KIND = ["form", "start_table", "type", "end_table"]
MOST_BRIDGING_ROWS = 20_000
"""Each becomes a node, and the paths through them grow with their square."""
NEARLY_ALL_DIFFER = 0.9
"""A property with this share of distinct values tells nothing about any other node."""


@dataclass(frozen=True)
class Numbered:
    snapshot: Snapshot
    kinds: pl.DataFrame
    """The `KIND` of each sort of link that the graph has, and may gain more of."""
    graph: LinkGraph
    nodes: pl.DataFrame
    """Each `table`, `key` and `row`, and the `node` that it is in the graph. One that is in no frame has the row 0."""

    @classmethod
    def of(cls, snapshot: Snapshot, added: pl.DataFrame, named: Collection[str] = ()) -> Self | None:
        """Without the `added` facts. None for a graph that has no links to ask about, as most tables have not.

        The properties that users' rules have `named` are read even if they would tell the miner nothing.
        """
        schema, asked = snapshot.schema, all_facts(snapshot).join(added, FACT, "anti", maintain_order="left")
        if not has_links(schema, asked):
            return None
        tables = _with_parents(schema, {*asked["start_table"], *asked["end_table"]} & schema.tables.keys())
        bridges = _bridges(snapshot, asked, tables)
        keys = {
            label: to_text(snapshot.values(Field(label, schema.tables[label].identity)))
            for label in dict.fromkeys([*tables, *(link.source for link in bridges)])
        }
        nodes = _nodes(snapshot, keys, asked)
        described = _evidence(snapshot, {label: keys[label] for label in tables}, asked, named)
        bridging = (facts_along(snapshot, link) for link in bridges)
        evidence = pl.concat([asked.clear(), *_table_names(schema, keys), *described, *bridging])
        facts = pl.concat([asked.with_columns(is_asked=True), evidence.with_columns(is_asked=False)])
        predicates = [
            _predicate(form, name, of, part)
            for (form, name, of), part in _by_predicate(schema, _with_nodes(facts, nodes))
        ]
        graph = LinkGraph(nodes["key"].to_list(), predicates, _borrowed(snapshot, nodes))
        return cls(snapshot, asked.select(KIND).unique(), graph, nodes)

    def triples(self, facts: pl.DataFrame) -> pl.DataFrame:
        """Those of the `FACTS` that the graph has numbers for, as `TRIPLES`."""
        parts, facts = [TRIPLES.to_frame()], _with_nodes(facts, self.nodes)
        for number, predicate in enumerate(self.graph.predicates if len(facts) else ()):
            own = facts.filter(form=predicate.form, type="" if predicate.form is Form.LABEL else predicate.name)
            if predicate.form is not Form.RELATIONSHIP:
                places = {value: place for place, value in enumerate(predicate.values)}
                own = own.with_columns(
                    end_node=pl.col("end").replace_strict(places, default=None, return_dtype=pl.Int64)
                )
            parts.append(own.select(pl.lit(number, pl.Int64).alias("predicate"), "start_node", "end_node").drop_nulls())
        return pl.concat(parts)

    def as_records(self, found: pl.DataFrame) -> pl.DataFrame:
        """Add the columns by which a `GraphmendChange` names a link to a frame that has those of `TRIPLES`."""
        forms = pl.Series([predicate.form.value for predicate in self.graph.predicates]).gather(found["predicate"])
        is_edge = forms == Form.RELATIONSHIP.value
        start, end = self.nodes[found["start_node"]], self.nodes[found["end_node"] * is_edge]
        return found.with_columns(
            fault=forms,
            method="path",
            label=start["table"],
            row=start["row"],
            key=start["key"],
            property=pl.when(forms == Form.LABEL.value).then(pl.lit("")).otherwise("type"),
            other_label=pl.when(is_edge).then(end["table"]),
            other_row=pl.when(is_edge).then(end["row"]),
            other_key=pl.when(is_edge).then(end["key"]),
            value=pl.when(~is_edge).then("end"),
        )

    def with_a_place(self, records: pl.DataFrame) -> pl.DataFrame:
        """Those that the graph could hold. Tables take a link only between the tables that have such, and in a list."""
        schema, facts = self.snapshot.schema, records.select(**AS_FACT)
        has_place = facts.join(self.kinds.with_columns(has=True), KIND, "left", maintain_order="left")[
            "has"
        ].is_not_null()
        if not layout_of(schema).has_files:
            return records.filter(has_place | (facts["form"] != Form.MEMBER.value))
        for label, name in self.kinds.filter(form=Form.MEMBER).select("start_table", "type").rows():
            if name in schema.tables[label].properties:  # its blanks are holes
                blanks = self.snapshot.frames[label][ROW].filter(self.snapshot.values(Field(label, name)).is_null())
                has_place &= ~(
                    (records["label"] == label) & (records["property"] == name) & records["row"].is_in(blanks.implode())
                )
        return records.filter(has_place)


def has_links(schema: Schema, facts: pl.DataFrame) -> bool:
    """Where each node has one label and no more, the labels are only the names of tables."""
    are_names = (facts["form"] == Form.LABEL.value).all() and facts.select("start_table", "start").is_unique().all()
    return not (facts.is_empty() or (are_names and not schema.vocabulary))


def _with_parents(schema: Schema, labels: set[str]) -> list[str]:
    more = {link.target for link in schema.foreign_keys if link.source in labels} - labels
    return _with_parents(schema, labels | more) if more else [label for label in schema.tables if label in labels]


def _bridges(snapshot: Snapshot, asked: pl.DataFrame, read: list[str]) -> list[Link]:
    """The foreign keys of other tables that name both ends of a link, as an order does a customer and a product."""
    schema, found = snapshot.schema, []
    ends = asked.filter(form=Form.RELATIONSHIP).select("start_table", "end_table").unique().sort(pl.all()).rows()
    for label in (label for label in schema.node_labels if label not in read and not link_table_ends(snapshot, label)):
        for pair in ends if len(snapshot.frames[label]) <= MOST_BRIDGING_ROWS else ():
            links = [link for link in schema.links_from(label) if link.target in pair]
            found += links if Counter(pair) <= Counter(link.target for link in links) else []
    return list(dict.fromkeys(found))


def _nodes(snapshot: Snapshot, keys: dict[str, pl.Series], facts: pl.DataFrame) -> pl.DataFrame:
    parts = [snapshot.frames[label].select(table=pl.lit(label), key=keys[label], row=ROW) for label in keys]
    parts += [
        part.select(table=f"{end}_table", key=end, row=pl.lit(0, pl.Int64))
        for part, end in ((facts, "start"), (facts.filter(form=Form.RELATIONSHIP), "end"))
    ]
    nodes = pl.concat(parts).drop_nulls().unique(["table", "key"], keep="first", maintain_order=True)
    return nodes.with_columns(node=pl.int_range(pl.len()))


def _borrowed(snapshot: Snapshot, nodes: pl.DataFrame) -> list[int]:
    found = nodes.filter(row=0)["node"].to_list() if snapshot.is_excerpt else []
    for label, is_borrowed in snapshot.borrowed.items():
        rows = snapshot.frames[label][ROW].filter(is_borrowed)
        found += nodes.filter(pl.col("row").is_in(rows.implode()), table=label)["node"].to_list()
    return found


def _table_names(schema: Schema, keys: dict[str, pl.Series]) -> Iterator[pl.DataFrame]:
    """Those of loaded tables, as labels."""
    for label, own in keys.items():
        if not (schema.tables[label].guest or (schema.vocabulary and label == RESOURCE)):
            yield as_facts(own.to_frame("start").with_columns(end=pl.lit(label)), Form.LABEL, label)


def _evidence(
    snapshot: Snapshot, keys: dict[str, pl.Series], asked: pl.DataFrame, named: Collection[str]
) -> Iterator[pl.DataFrame]:
    """Single values and foreign keys."""
    schema = snapshot.schema
    lists = set(asked.filter(form=Form.MEMBER).select("start_table", "type").unique().rows())
    for label, own in keys.items():
        table, has_classes = schema.tables[label], bool(schema.vocabulary) and label == RESOURCE
        yield from (facts_along(snapshot, link) for link in schema.links_from(label))
        left_out = {*table.key, GUEST_KEY, *[CLASSES] * has_classes}
        for field in (Field(label, name) for name in table.properties if name not in left_out - {*named}):
            values = snapshot.values(field)
            is_shared = values.drop_nulls().n_unique() < NEARLY_ALL_DIFFER * values.count()
            if field not in lists and (field.name in named or (is_shared and not schema.links_through(field))):
                yield as_facts(pl.DataFrame({"start": own, "end": to_text(values)}).drop_nulls(), Form.VALUE, *field)


def _with_nodes(facts: pl.DataFrame, nodes: pl.DataFrame) -> pl.DataFrame:
    for end in ("start", "end"):
        named = nodes.select(pl.col("table").alias(f"{end}_table"), pl.col("key").alias(end), **{f"{end}_node": "node"})
        facts = facts.join(named, on=[f"{end}_table", end], how="left", maintain_order="left")
    return facts.drop_nulls("start_node")


def _by_predicate(schema: Schema, facts: pl.DataFrame) -> list[tuple[tuple[str, ...], pl.DataFrame]]:
    """By form, name and type of value. Tables share a predicate where those agree."""
    kinds = facts.select("form", "start_table", "type").unique()
    types = pl.Series([_value_type(schema, *kind).value for kind in kinds.rows()], dtype=pl.String)
    facts = facts.join(kinds.with_columns(value_type=types), kinds.columns, maintain_order="left")
    return sorted(facts.partition_by("form", "type", "value_type", as_dict=True).items(), key=lambda item: item[0])


def _value_type(schema: Schema, form: str, label: str, name: str) -> ValueType:
    table = schema.tables.get(label) or schema.unlabelled
    if form == Form.VALUE and table:
        return table.properties[name]
    if form == Form.MEMBER and table and table.guest:
        return table.guest.lists.get(name, ValueType.TEXT)
    is_listed = form == Form.MEMBER and schema.vocabulary and label == RESOURCE
    return ValueType(schema.vocabulary.member_types[name]) if is_listed and schema.vocabulary else ValueType.TEXT


def _predicate(form: str, name: str, value_type: str, facts: pl.DataFrame) -> Predicate:
    values, ends = pl.Series(dtype=pl.String), facts["end_node"]
    if form != Form.RELATIONSHIP:
        values = facts["end"].unique().sort()
        ends = values.search_sorted(facts["end"]).cast(pl.Int64)
    is_asked = form != Form.VALUE and facts["is_asked"].any()
    starts = facts["start_node"].to_numpy()
    return Predicate(
        Form(form), name or LABEL, starts, ends.to_numpy(), values.to_list(), ValueType(value_type), is_asked
    )


def lacks_own_key(schema: Schema, name: str) -> bool:
    """Whether the type is a link table that numbers its rows, so that graphmend cannot make a whole one."""
    links = joining_keys(schema, name) if name in schema.tables else []
    return bool(links) and not {*schema.tables[name].key} <= {column for link in links for column in link.columns}
