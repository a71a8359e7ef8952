"""From typed tables to a graph: keys and links as declared, and otherwise as inferred."""

import polars as pl
from msgspec.structs import replace

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import FILE_NAME, Config, LinkConfig
from graphmend.graph_schema.model.schema import ROW, Link, Schema, Table
from graphmend.graph_schema.model.snapshot import Positions, Snapshot, pick, resolve
from graphmend.graph_schema.spill import batches_of, gathered
from graphmend.loaders.inference.keys import KeyColumn, composite_key, is_key, key_like_columns, single_key
from graphmend.loaders.inference.links import composite_links, infer_links, rests_on_range
from graphmend.loaders.names import link_type


def build_graph(
    tables: dict[str, Table],
    frames: dict[str, pl.DataFrame],
    ends: dict[Link, Positions],
    nesting: list[Link],
    config: Config,
) -> Snapshot:
    config.check_names(Schema(tables))
    nodes = {label: table for label, table in tables.items() if not table.relationship}
    edge_types = [table.relationship.type for table in tables.values() if table.relationship]
    read = {label: _readable_rows(table, frames[label]) for label, table in nodes.items()}
    columns = {label: key_like_columns(label, frame) for label, frame in read.items()}
    open_labels = [label for label in nodes if config.table(label).links is None]
    links = infer_links([column for found in columns.values() for column in found], set(open_labels))
    nested = {(link.source, link.columns) for link in nesting}
    links = [link for link in links if (link.source, link.columns) not in nested]
    links += [link for link in nesting if link.source in open_labels]
    keys: dict[str, tuple[str, ...]] = dict.fromkeys(tables, ())
    for label, frame in read.items():
        if (key := config.table(label).key) is not None:
            keys[label] = _existing(tables[label], key)
        else:
            own_links = [link for link in links if link.source == label]
            keys[label] = single_key(frame, columns[label], links) or composite_key(frame, own_links)
    links += [link for label in open_labels for link in composite_links(read, keys, label)]
    links += [_declared(nodes, keys, label, link) for label in nodes for link in config.table(label).links or ()]
    named: list[Link] = []
    for link in links:
        taken = [*tables, *edge_types, *(other.type for other in named if other.source == link.source)]
        named.append(replace(link, type=link_type(link.columns, link.target, taken)))
    # A key with blanks or repeats can be pointed at, but cannot name each row.
    keyed = {
        label: replace(t, key=keys[label]) if keys[label] and is_key(frames[label], keys[label]) else t
        for label, t in tables.items()
    }
    parents = {link: resolve(link, frames[link.source], frames[link.target]) for link in named}
    return Snapshot(Schema(keyed, tuple(named)), frames, parents | ends)


def irregularities(graph: Snapshot, config: Config) -> list[str]:
    """Repeated keys, repeated rows, doubtful links and links to nothing. All are kept, but users should know."""
    notes = []
    for label, frame in graph.frames.items():
        table = graph.schema.tables[label]
        if (key := config.table(label).key) and not table.key and len(frame):
            notes.append(f"{label}: {', '.join(key)} is declared as the key, but has blanks or repeats.")
        if not (table.key or table.relationship) and (repeats := _repeats(_readable_rows(table, frame).drop(ROW))):
            notes.append(f"{label}: {repeats:,} rows repeat an earlier row.")
    for label, key in dict.fromkeys((link.target, link.target_columns) for link in graph.schema.foreign_keys):
        if repeats := _repeats(pick(graph.frames[label], key).drop_nulls()):
            notes.append(f"{label}: {repeats:,} rows repeat an earlier {', '.join(key)}; links lead to the first.")
    for link in graph.schema.foreign_keys:
        if config.table(link.source).links is None and len(link.columns) == 1:
            child = KeyColumn(link.source, graph.frames[link.source].get_column(link.columns[0]))
            parent = KeyColumn(link.target, graph.frames[link.target].get_column(link.target_columns[0]))
            if rests_on_range(child, parent):
                notes.append(
                    f"{link.source}.{child.name} is linked to {link.target}.{parent.name} only because its numbers "
                    f"fit that range. If that is chance, set the links of {link.source} in {FILE_NAME}."
                )
        unlinked = pick(graph.frames[link.source], link.columns).filter(graph.parents[link] < 0).drop_nulls()
        if len(unlinked):
            notes.append(
                f"{link.source}.{', '.join(link.columns)}: {len(unlinked):,} rows name no row of {link.target}."
            )
    return notes


def _readable_rows(table: Table, frame: pl.DataFrame) -> pl.DataFrame:
    return gathered(frame, (~frame[ROW].is_in(table.unread_rows)).arg_true()) if table.unread_rows else frame


def _repeats(frame: pl.DataFrame) -> int:
    return len(frame) - pl.concat(batch.hash_rows() for batch in batches_of(frame)).n_unique()


def _declared(tables: dict[str, Table], keys: dict[str, tuple[str, ...]], label: str, link: LinkConfig) -> Link:
    if link.to not in tables:
        raise InputError(f"{FILE_NAME} links {label} to {link.to!r}. Use one of: {', '.join(tables)}.")
    key = _existing(tables[link.to], link.key or keys[link.to])
    if not key or len(key) != len(link.columns):
        raise InputError(f"The link from {label} to {link.to} needs a `key` with as many columns as it has itself.")
    return Link(label, "", link.to, _existing(tables[label], link.columns), key)


def _existing(table: Table, columns: tuple[str, ...]) -> tuple[str, ...]:
    for name in set(columns) - table.properties.keys():
        raise InputError(
            f"{FILE_NAME} names the column {name!r} of {table.label}. Use one of: {', '.join(table.properties)}."
        )
    return columns
