"""Every relationship, label and member of a list, in whichever way a graph keeps it."""

from collections.abc import Iterator

import polars as pl

from graphmend.graph_schema.model.facts import FACT, as_facts
from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.schema import Field, Link, Schema, ValueType, to_text
from graphmend.graph_schema.model.snapshot import Positions, Snapshot
from graphmend.graph_schema.model.vocabulary import RESOURCE

UNIQUE_PAIRS = 0.99
"""A table in which pairs repeat more often lists events, such as visits, and no links."""
LISTS = {ValueType.TEXT: r'"(?:[^"\\]|\\.)*"', ValueType.INTEGER: r"-?(?:0|[1-9]\d{0,17})"}
"""How JSON spells the members that a list in a cell of text may have."""


def all_facts(snapshot: Snapshot) -> pl.DataFrame:
    """`FACTS`. Foreign keys are left out, since their blanks are holes, unless most of a guest table lacks them."""
    schema, parts = snapshot.schema, [snapshot.facts]
    for label, table in schema.tables.items():
        if ends := table.ends or link_table_ends(snapshot, label):
            name = table.relationship.type if table.relationship else label
            parts.append(_between(snapshot, name, *((end.target, snapshot.parents[end]) for end in ends)))
    parts += [facts_along(snapshot, link) for link in schema.foreign_keys if is_optional(snapshot, link)]
    parts += _members_in_cells(snapshot)
    return pl.concat(parts).select(FACT).unique(maintain_order=True)


def is_optional(snapshot: Snapshot, link: Link) -> bool:
    """Whether it is a guest's foreign key that most of its table lacks."""
    is_guests = link.columns and snapshot.schema.tables[link.source].guest
    return bool(is_guests and 2 * (snapshot.parents[link] >= 0).sum() <= len(snapshot.parents[link]))


def facts_along(snapshot: Snapshot, link: Link) -> pl.DataFrame:
    parents = snapshot.parents[link]
    sides = [(link.source, pl.int_range(len(parents), eager=True).to_numpy()), (link.target, parents)]
    if guest := snapshot.schema.tables[link.source].guest:
        step = guest.steps[link.columns[0]]
        return _between(snapshot, step.type, *(sides[::-1] if step.incoming else sides))
    return _between(snapshot, link.type, *sides)


def joining_keys(schema: Schema, label: str) -> list[Link]:
    """The two foreign keys of a loaded table that may be a link table: it has no more, and nothing points at it."""
    links, table = [link for link in schema.foreign_keys if link.source == label], schema.tables[label]
    is_plain = len(links) == 2 and not (table.guest or schema.linked_to(label))
    if not is_plain or set(links[0].columns) & set(links[1].columns):
        return []
    return sorted(links, key=lambda link: list(table.properties).index(link.columns[0]))


def link_table_ends(snapshot: Snapshot, label: str) -> list[Link]:
    """Those, if the rows are pairs that do not repeat."""
    if not (links := joining_keys(snapshot.schema, label)):
        return []
    pairs = pl.DataFrame({"start": snapshot.parents[links[0]], "end": snapshot.parents[links[1]]})
    pairs = pairs.filter(pl.col("start") >= 0, pl.col("end") >= 0)
    return links if pairs.n_unique() >= UNIQUE_PAIRS * len(pairs) > 0 else []


def member_type(snapshot: Snapshot, field: Field) -> ValueType | None:
    """If each value of a loaded column is a list, as JSON spells it."""
    values, table = snapshot.values(field), snapshot.schema.tables[field.label]
    if values.dtype != pl.String or table.guest or table.relationship or not values.count():
        return None
    if (snapshot.schema.vocabulary and field.label == RESOURCE) or not values.str.starts_with("[").all():
        return None
    fitting = (of for of, item in LISTS.items() if values.str.contains(rf"^\[ *({item} *(, *{item} *)*)?\]$").all())
    return next(fitting, None)


def _members_in_cells(snapshot: Snapshot) -> Iterator[pl.DataFrame]:
    for field in snapshot.schema.fields:
        if of := member_type(snapshot, field):
            try:
                lists = snapshot.values(field).str.json_decode(pl.List(of.dtype))
            except pl.exceptions.PolarsError:  # an escape that JSON does not have
                continue
            keys = snapshot.keys(field.label, pl.int_range(len(lists), eager=True).to_numpy())
            pairs = pl.DataFrame({"start": keys, "end": lists}).explode("end").drop_nulls()
            yield as_facts(pairs.with_columns(to_text(pairs["end"])), Form.MEMBER, *field)


def _between(snapshot: Snapshot, name: str, *ends: tuple[str, Positions]) -> pl.DataFrame:
    (start, starts), (end, targets) = ends
    is_whole = (starts >= 0) & (targets >= 0)
    pairs = pl.DataFrame(
        {"start": snapshot.keys(start, starts[is_whole]), "end": snapshot.keys(end, targets[is_whole])}
    )
    return as_facts(pairs.drop_nulls(), Form.RELATIONSHIP, start, name, end)
