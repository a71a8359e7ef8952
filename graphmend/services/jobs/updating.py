"""Bringing a store up to date with sources whose elements have been matched to its own."""

import logging

import polars as pl
from msgspec.structs import replace

from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.decision import REVIEWED
from graphmend.graph_schema.model.journal import CHANGE_PROPERTIES, IS_REVIEWED
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.rules.text import rule_id
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import Catalog, read_set_aside, update_graph
from graphmend.graph_schema.store.journal.changes.makers import with_ids
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.provenance import read_decisions
from graphmend.graph_schema.store.journal.rules import read_rule_texts, read_rules, rule_table
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.rows import read_rows
from graphmend.graph_schema.store.updates import GraphUpdate, KeptTable, RecordChanges
from graphmend.loaders.changes.carried_changes import carry_changes
from graphmend.loaders.changes.carrying import CARRIED, Carried, carry, decided_blanks
from graphmend.loaders.changes.set_aside import SetAside
from graphmend.loaders.changes.summary import SourceChanges, compare, describe_decision
from graphmend.loaders.changes.tables import Matches, same_link
from graphmend.loaders.dataset import Dataset
from graphmend.rule_miner import mining
from graphmend.rule_miner.renaming import NewNames, renamed_rule

log = logging.getLogger(__name__)


def update_store(
    store: Store, catalog: Catalog, old: Dataset, new: Dataset, matches: Matches, config: Config, digest: str
) -> SourceChanges:
    imputations = read_decisions(store, catalog.schema, CARRIED)
    if blanks := decided_blanks(matches, imputations):
        new = new.with_blanks(blanks)
        matches = {label: match.with_table(new.tables[match.label]) for label, match in matches.items()}
    rules, unfit_rules = _rule_changes(store, _new_names(catalog.schema, new.graph.schema, matches), new.graph)
    stored, tags = read_rows(store, old.graph)
    changes = read_changes(store)
    others = carry_changes(old, new, matches, stored, changes)
    carried = carry(old, new, matches, others.stored, tags, imputations)
    lost_decisions = (*carried.lost, *others.lost)
    update = GraphUpdate(
        stored,
        new.graph.with_frames(carried.frames),
        tags,
        carried.tags(),
        {label: KeptTable(match.label, match.columns, match.rows) for label, match in matches.items()},
        {
            "Imputation": _imputation_changes(store, new.graph.schema, imputations, carried),
            "GraphmendChange": _record_changes(store, new.graph.schema, changes, others.kept),
            "GddRule": rules,
        },
    )
    aside = SetAside([*SetAside.from_json(read_set_aside(store)).columns, *carried.waiting, *others.waiting]).as_json()
    update_graph(store, update, catalog, config, digest, [source.stored() for source in new.sources], aside)
    for lost in lost_decisions:
        log.info("The decision on %s no longer holds: %s", describe_decision(lost), lost.cause)
    kept = imputations.filter(
        pl.col("status").is_in(REVIEWED), ~pl.col("id").is_in(update.records["Imputation"].dropped)
    )
    kept_count = len(kept) + len(others.kept.filter(IS_REVIEWED))
    summary = compare(old, new, matches)
    return replace(summary, kept_decisions=kept_count, lost_decisions=lost_decisions, unfit_rules=unfit_rules)


def _record_changes(store: Store, schema: Schema, earlier: pl.DataFrame, kept: pl.DataFrame) -> RecordChanges:
    names = CHANGE_PROPERTIES.names()
    moved = with_ids(store, schema, kept.with_columns(was="id")).select("was", *names)
    moved = moved.join(earlier.with_columns(was="id"), on=["was", *names], how="anti", nulls_equal=True)
    return RecordChanges(earlier.join(kept, on="id", how="anti")["id"].to_list(), [moved])


def _imputation_changes(store: Store, schema: Schema, earlier: pl.DataFrame, carried: Carried) -> RecordChanges:
    rewritten, dropped = [], earlier.select(was="id")
    for field, cells in carried.records.items():
        dropped = dropped.join(cells, on="was", how="anti")
        cells = cells.with_columns(id=layout_of(schema).cell_id())
        as_stored = cells.select("was").join(earlier.with_columns(was="id"), "was", "left", maintain_order="left")
        if "value" not in cells.columns:
            cells = cells.filter(pl.any_horizontal(cells[name].ne_missing(as_stored[name]) for name in cells.columns))
        if store.keeps_types:
            table = schema.tables[field.label]
            types = {"key": table.type_of(table.identity), "value": schema.type_of(field)}
            cells = cells.with_columns(of.from_text(cells[name]) for name, of in types.items() if name in cells.columns)
        rewritten.append(cells)
    return RecordChanges(dropped["was"].to_list(), rewritten)


def _new_names(before: Schema, after: Schema, matches: Matches) -> NewNames:
    links = {link: same_link(link, matches, after) for link in before.foreign_keys}
    return NewNames(
        before,
        {label: match.label for label, match in matches.items()},
        {Field(label, was): now for label, match in matches.items() for was, now in match.columns.items()},
        {(link.source, link.type): now.type for link, now in links.items() if now},
    )


def _rule_changes(store: Store, names: NewNames, new: Snapshot) -> tuple[RecordChanges, tuple[str, ...]]:
    """Rules get the new names and are measured again. One that no longer fits is retired, if it is not a user's."""
    graph, taken = EncodedGraph(new), read_rule_texts(store).keys()
    kept, retired = {}, []
    for record in read_rules(store):
        was, renamed = rule_id(record.rule), replace(record, rule=renamed_rule(record.rule, names))
        if rule_id(renamed.rule) in taken - {was}:  # a retired rule that imputations cite has that id
            renamed = record
        if fitted := mining.carried_over(graph, renamed):
            kept[was] = fitted
        else:
            log.info("The rule %s no longer fits the data", was)
            retired.append(record)
    rows = rule_table(list(kept.values())).with_columns(was=pl.Series(list(kept), dtype=pl.String))
    gone = rule_table(retired).select("id", was="id", retired=True)
    return RecordChanges([], [rows, gone]), tuple(rule_id(record.rule) for record in retired if not record.enabled)
